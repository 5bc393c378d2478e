//! The figures of a file that another writer made. A footer is a claim: it is believed where its
//! writer is known to be right, and every other column is read.

use std::collections::BTreeMap;
use std::sync::Arc;

use arrow_array::{ArrayRef, RecordBatch};
use arrow_schema::{Field, Schema as ArrowSchema};
use parquet::arrow::arrow_reader::statistics::StatisticsConverter;
use parquet::file::statistics::Statistics;
use txnstore_core::operations::ColumnFigures;
use txnstore_core::{Column, DataType, Error, Partition, Partitioning, Result, Schema, quoted};

use super::file::{KeyValues, ParquetFile};
use super::writers::Writer;
use super::{int96, pages};
use crate::columns::cast;
use crate::columns::check::{admit, check};
use crate::columns::figures::Tally;
use crate::columns::types::{from_arrow_schema, to_field};
use crate::columns::values::value_at;
use crate::columns::widen::holds_every;

/// Reads these columns, which also proves that their values can be cast to the table's types.
pub(crate) fn measure<'a>(
    file: &ParquetFile,
    columns: impl Iterator<Item = &'a Column>,
    keys: &KeyValues,
) -> Result<BTreeMap<String, ColumnFigures>> {
    measure_with(file, columns, keys, |_, _| Ok(()))
}

/// Shows `look` each batch, with the number of its first row.
fn measure_with<'a>(
    file: &ParquetFile,
    columns: impl Iterator<Item = &'a Column>,
    keys: &KeyValues,
    look: impl Fn(&RecordBatch, u64) -> Result<()>,
) -> Result<BTreeMap<String, ColumnFigures>> {
    let fields: Vec<_> = columns.map(|column| to_field(&column.name, &column.data_type)).collect();
    let of_no_rows = fields.iter().map(|field| (field.name().clone(), ColumnFigures::nulls(Some(0))));
    let mut tally = Tally { rows: 0, columns: of_no_rows.collect() };
    if !fields.is_empty() {
        for batch in file.read(Arc::new(ArrowSchema::new(fields)), keys)? {
            let batch = txnstore_core::interrupt::check().and(batch)?;
            look(&batch, tally.rows)?;
            tally.add(&batch);
        }
    }
    Ok(tally.columns)
}

/// For every column in the file. Fails on a value that the table cannot hold, or a page that fails its checksum.
pub(crate) fn figures(file: &ParquetFile, table: &Schema) -> Result<BTreeMap<String, ColumnFigures>> {
    pages::require_codecs(file)?;
    let writer = if pages::may_have_checksums(file)? { Writer::Other } else { Writer::of(file.footer()) };
    let (mut figures, mut unproven) = (BTreeMap::new(), Vec::new());
    for (field, column) in file.schema().fields().iter().zip(from_arrow_schema(file.schema())?.columns()) {
        let known = table.require(&column.name)?;
        let is_believed =
            writer.is_believed_about(&column.data_type) && holds_every(&known.data_type, &column.data_type);
        match is_believed.then(|| claimed(file, field, known)).flatten() {
            Some(claimed) => drop(figures.insert(known.name.clone(), claimed)),
            None => unproven.push(known),
        }
    }
    let check_values = |batch: &RecordBatch, first_row| {
        for (column, values) in unproven.iter().zip(batch.columns()) {
            check(values, &column.data_type).map_err(|misfit| misfit.in_column(&column.name, first_row))?;
        }
        Ok(())
    };
    figures.append(&mut measure_with(file, unproven.iter().copied(), &KeyValues::new(), check_values)?);
    Ok(figures)
}

/// Counts the NULLs of those of these columns for which the footer does not.
pub(crate) fn count_nulls(
    file: &ParquetFile,
    figures: &mut BTreeMap<String, ColumnFigures>,
    table: &Schema,
    columns: &[String],
) -> Result<()> {
    let is_uncounted = |column: &&Column| figures.get(&column.name).is_some_and(|known| known.null_count.is_none());
    let mut counted =
        measure(file, columns.iter().filter_map(|name| table.column(name)).filter(is_uncounted), &KeyValues::new())?;
    figures.append(&mut counted);
    Ok(())
}

/// What the footer says of a flat column; `None` if that cannot be right.
fn claimed(file: &ParquetFile, field: &Field, column: &Column) -> Option<ColumnFigures> {
    let (footer, groups) = (file.footer().file_metadata(), file.footer().row_groups());
    let converter = StatisticsConverter::try_new(field.name(), file.schema(), footer.schema_descr()).ok()?;
    let leaf = converter.parquet_column_index().filter(|leaf| !int96::is_leaf(file.footer(), *leaf))?;
    // It counts milliseconds, which need not be whole days.
    if *field.data_type() == arrow_schema::DataType::Date64 {
        return None;
    }
    let stored = to_field(&column.name, &column.data_type);
    let typed = |bounds: parquet::errors::Result<ArrayRef>| {
        let bounds = cast::lossless(&bounds.ok()?, stored.data_type()).ok()?;
        admit(&bounds, &column.data_type).is_ok().then_some(bounds)
    };
    let (mins, maxes) = (typed(converter.row_group_mins(groups))?, typed(converter.row_group_maxes(groups))?);

    let (mut figures, mut rows) = (ColumnFigures::nulls(Some(0)), 0);
    for (place, group) in groups.iter().enumerate() {
        let (chunk, group_rows) = (group.column(leaf), u64::try_from(group.num_rows()).ok()?);
        let mut in_group = ColumnFigures::nulls(chunk.statistics().and_then(Statistics::null_count_opt));
        if chunk.statistics().is_some_and(|statistics| has_true_order(statistics, &column.data_type)) {
            (in_group.min, in_group.max) = (value_at(&mins, place), value_at(&maxes, place));
        }
        let is_reversed = in_group.min.as_ref().zip(in_group.max.as_ref()).is_some_and(|(min, max)| min > max);
        if is_reversed || chunk.num_values() != group.num_rows() || in_group.null_count > Some(group_rows) {
            return None;
        }
        figures.add(Some(rows), &in_group, Some(group_rows));
        rows += group_rows;
    }
    Some(figures)
}

/// Old footers compared bytes as signed, and a float's bounds leave NaN out.
fn has_true_order(statistics: &Statistics, data_type: &DataType) -> bool {
    !statistics.is_min_max_deprecated() && (!data_type.is_float() || statistics.nan_count_opt() == Some(0))
}

/// A file may hold its partition's keys as columns, if they agree with the partition. They are
/// read only if `figures` leave a doubt.
pub(crate) fn check_keys(
    file: &ParquetFile,
    figures: &BTreeMap<String, ColumnFigures>,
    partitioning: &Partitioning,
    partition: &Partition,
    table: &Schema,
) -> Result<()> {
    let values = partitioning.values(&Partition::Name(partitioning.resolve(partition)?))?;
    for (key, value) in partitioning.keys().iter().zip(values) {
        let nulls = Some(if value.is_some() { 0 } else { file.rows() });
        let agrees = |found: &ColumnFigures| (found.null_count, &found.min, &found.max) == (nulls, &value, &value);
        if figures.get(&key.name).is_some_and(|found| !agrees(found))
            && !measure(file, table.column(&key.name).into_iter(), &KeyValues::new())?.values().all(agrees)
        {
            return Err(Error::invalid(format!("its column {} holds values of other partitions", quoted(&key.name)))
                .with("column", &key.name));
        }
    }
    Ok(())
}
