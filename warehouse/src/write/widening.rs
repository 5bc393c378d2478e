//! Finding the columns that some data needs wider. Only its values can tell, so it is read to its end first.

use arrow_array::{ArrayRef, RecordBatchIterator};
use arrow_schema::{ArrowError, Schema as ArrowSchema};
use txnstore_core::operations::TableInfo;
use txnstore_core::{Column, DataType, Result, Schema};

use super::fit::filled;
use super::input::{Data, HELD_BYTES};
use super::spill::Spill;
use crate::columns::check::admit;
use crate::columns::types::from_arrow_schema;
use crate::columns::weight;
use crate::columns::widen::wider_for;
use crate::edit::gaps::own_fields;
use crate::files::{Drafts, Home};

/// Gives the data again, and the new types of those columns.
pub(crate) fn look<'a>(table: &TableInfo, data: Data<'a>, home: &Home) -> Result<(Data<'a>, Vec<(String, DataType)>)> {
    let schema = data.schema().clone();
    let own = own_fields(&schema);
    let given = from_arrow_schema(&ArrowSchema::new(own.to_vec()))?;
    let may_widen = |column: &Column| {
        let known = table.schema.column(&column.name).filter(|known| !table.tentative_columns.contains(&known.name))?;
        (wider_for(&known.data_type, &column.data_type, 76) != known.data_type).then(|| known.clone())
    };
    let mut columns =
        Vec::from_iter(given.columns().enumerate().filter_map(|(place, column)| Some((place, may_widen(column)?))));
    if columns.is_empty() {
        return Ok((data, Vec::new()));
    }

    let (mut drafts, mut widened) = (Drafts::new(home)?, Schema::default());
    let (mut held, mut held_bytes, mut spill, mut places) = (Vec::new(), 0, None, Vec::new());
    data.for_each_chunk(|chunk, _| {
        for (place, column) in &mut columns {
            let wanted = &given.columns().nth(*place).unwrap_or(column).data_type;
            if let Some(wider) = needed(&column.data_type, wanted, chunk.column(*place)) {
                column.data_type = wider;
                widened.set(column.clone())?;
            }
        }
        held_bytes += weight::of(&chunk);
        if held_bytes <= HELD_BYTES {
            held.push(chunk);
        } else {
            let begun = spill.take().map_or_else(|| Spill::new(&mut drafts, &schema), Ok)?;
            places.push(spill.insert(begun).write_with_schema(&chunk)?);
        }
        Ok(())
    })?;
    let spilled = spill.map(Spill::finish).transpose()?;
    let read_back = places.into_iter().filter_map(move |place| {
        let _kept_until_read = &drafts;
        Some(spilled.as_ref()?.read_with_schema(place).map_err(|error| ArrowError::ExternalError(error.into())))
    });
    let again = Data::stream(RecordBatchIterator::new(held.into_iter().map(Ok).chain(read_back), schema));
    Ok((again, widened.columns().map(|column| (column.name.clone(), column.data_type.clone())).collect()))
}

/// None if the values fit as it is, or would fit no wider type either.
fn needed(known: &DataType, given: &DataType, values: &ArrayRef) -> Option<DataType> {
    // What else the data has is not for a wider type to take in.
    let fits = |data_type: &DataType| admit(values, &filled(data_type, given, true)).is_ok();
    let candidates = [38, 76].map(|most_digits| wider_for(known, given, most_digits));
    let mut wider = candidates.into_iter().filter(|_| !fits(known)).find(fits)?;
    for (path, own) in leaves(known) {
        let mut narrower = wider.clone();
        path.iter().try_fold(&mut narrower, |outer, name| outer.part_mut(name))?.clone_from(own);
        if narrower != wider && fits(&narrower) {
            wider = narrower;
        }
    }
    Some(wider)
}

/// Each with the names that lead to it.
fn leaves(data_type: &DataType) -> Vec<(Vec<&str>, &DataType)> {
    let mut found = Vec::from_iter((!data_type.is_nested()).then(|| (Vec::new(), data_type)));
    for (name, part) in data_type.parts() {
        found.extend(leaves(part).into_iter().map(|(path, leaf)| ([&[name], &path[..]].concat(), leaf)));
    }
    found
}
