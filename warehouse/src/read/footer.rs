//! The figures of a file that another writer made: only those that its footer proves.

use std::collections::BTreeMap;
use std::sync::Arc;

use arrow_array::{Array, ArrayRef};
use arrow_schema::{Field, Schema as ArrowSchema};
use parquet::arrow::arrow_reader::statistics::StatisticsConverter;
use parquet::file::statistics::Statistics;
use txnstore_core::operations::ColumnFigures;
use txnstore_core::{Column, DataType, Error, Partition, Partitioning, Result, Schema, quoted};

use super::file::{KeyValues, ParquetFile};
use crate::columns::cast;
use crate::columns::figures::Tally;
use crate::columns::types::{from_arrow_schema, to_field};
use crate::columns::values::value_at;
use crate::columns::widen::holds_every;

/// Reads these columns, which also proves that their values fit the table's types.
pub(crate) fn measure<'a>(
    file: &ParquetFile,
    columns: impl Iterator<Item = &'a Column>,
    keys: &KeyValues,
) -> Result<BTreeMap<String, ColumnFigures>> {
    let fields: Vec<_> = columns.map(|column| to_field(&column.name, &column.data_type)).collect();
    let mut tally = Tally::default();
    if !fields.is_empty() {
        for batch in file.read(Arc::new(ArrowSchema::new(fields)), keys)? {
            txnstore_core::interrupt::check()?;
            tally.add(&batch?);
        }
    }
    Ok(tally.columns)
}

/// For every column in the file. One whose values might not fit the table's type is read.
pub(crate) fn figures(file: &ParquetFile, table: &Schema) -> Result<BTreeMap<String, ColumnFigures>> {
    let (mut figures, mut of_other_types) = (BTreeMap::new(), Vec::new());
    for (field, column) in file.schema().fields().iter().zip(from_arrow_schema(file.schema())?.columns()) {
        let known = table.require(&column.name)?;
        if column.data_type == DataType::Null {
            figures.insert(known.name.clone(), ColumnFigures::nulls(Some(file.rows())));
        } else if holds_every(&known.data_type, &column.data_type) {
            figures.insert(known.name.clone(), proven(file, field, known).unwrap_or_default());
        } else {
            of_other_types.push(known);
        }
    }
    figures.append(&mut measure(file, of_other_types.into_iter(), &KeyValues::new())?);
    Ok(figures)
}

fn proven(file: &ParquetFile, field: &Field, column: &Column) -> Option<ColumnFigures> {
    let (footer, groups) = (file.footer().file_metadata(), file.footer().row_groups());
    let converter = StatisticsConverter::try_new(field.name(), file.schema(), footer.schema_descr()).ok()?;
    let leaf = converter.parquet_column_index().filter(|_| !column.data_type.is_nested())?;
    let stored = to_field(&column.name, &column.data_type);
    let typed = |bounds: parquet::errors::Result<ArrayRef>| cast::lossless(&bounds.ok()?, stored.data_type()).ok();
    let bounds = typed(converter.row_group_mins(groups)).zip(typed(converter.row_group_maxes(groups)));

    let (mut figures, mut rows) = (ColumnFigures::nulls(Some(0)), 0);
    for (place, group) in groups.iter().enumerate() {
        let (statistics, group_rows) = (group.column(leaf).statistics(), u64::try_from(group.num_rows()).ok()?);
        let mut in_group = ColumnFigures::nulls(statistics.and_then(Statistics::null_count_opt));
        if let Some((statistics, (mins, maxes))) =
            statistics.filter(|statistics| has_true_order(statistics, &column.data_type)).zip(bounds.as_ref())
        {
            let may_be_cut = matches!(
                column.data_type,
                DataType::String | DataType::Json | DataType::Binary | DataType::FixedSizeBinary(_)
            );
            let bound =
                |bounds: &dyn Array, is_exact: bool| value_at(bounds, place).filter(|_| is_exact || !may_be_cut);
            (in_group.min, in_group.max) =
                (bound(mins, statistics.min_is_exact()), bound(maxes, statistics.max_is_exact()));
        }
        figures.add(Some(rows), &in_group, Some(group_rows));
        rows += group_rows;
    }
    Some(figures)
}

/// Old footers compared bytes as signed, Spark's timestamps have no order, and a float's bounds leave NaN out.
fn has_true_order(statistics: &Statistics, data_type: &DataType) -> bool {
    !statistics.is_min_max_deprecated()
        && !matches!(statistics, Statistics::Int96(_))
        && (!data_type.is_float() || statistics.nan_count_opt() == Some(0))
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
