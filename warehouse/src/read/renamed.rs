//! Nested fields under the names that they have now.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, StructArray, make_array};
use arrow_schema::{DataType as Arrow, Field};
use txnstore_core::{Renames, Result};

use crate::columns::nested::{children, with_fields};
use crate::columns::unexpected;

/// Without the fields that were dropped.
pub(super) fn renamed(array: &ArrayRef, renames: &Renames) -> Result<ArrayRef> {
    let inside =
        |then: &str| renames.0.iter().find(|rename| rename.then == then).and_then(|rename| rename.inside.as_ref());
    let within =
        |part: &ArrayRef, renames: Option<&Renames>| renames.map_or(Ok(part.clone()), |renames| renamed(part, renames));
    if let Some(structs) = array.as_struct_opt() {
        let (mut fields, mut parts) = (Vec::new(), Vec::new());
        for rename in &renames.0 {
            let Some(part) = structs.column_by_name(&rename.then) else { continue };
            let part = within(part, rename.inside.as_ref())?;
            fields.push(Field::new(&rename.now, part.data_type().clone(), true));
            parts.push(part);
        }
        let renamed = StructArray::try_new_with_length(fields.into(), parts, structs.nulls().cloned(), structs.len());
        return Ok(Arc::new(renamed.map_err(unexpected)?));
    }
    let (data, [field]) = (array.to_data(), children(array.data_type())) else { return Ok(array.clone()) };
    let items = make_array(data.child_data()[0].clone());
    let items = match (array.data_type(), items.as_struct_opt()) {
        (Arrow::Map(..), Some(entries)) => {
            let pair = vec![within(entries.column(0), inside("key"))?, within(entries.column(1), inside("value"))?];
            let fields = entries.fields().iter().zip(&pair).map(|(field, part)| holding(field, part));
            Arc::new(StructArray::try_new(fields.collect(), pair, None).map_err(unexpected)?)
        }
        _ => within(&items, inside("element"))?,
    };
    let data_type = with_fields(array.data_type(), vec![holding(field, &items)].into());
    data.into_builder()
        .data_type(data_type)
        .child_data(vec![items.to_data()])
        .build()
        .map(make_array)
        .map_err(unexpected)
}

fn holding(field: &Field, values: &ArrayRef) -> Field {
    field.clone().with_data_type(values.data_type().clone())
}
