//! What is certain about a column in a file or in a row group.

use arrow_buffer::BooleanBuffer;
use arrow_schema::Schema as ArrowSchema;
use parquet::arrow::arrow_reader::statistics::StatisticsConverter;
use parquet::file::statistics::Statistics;
use txnstore_core::operations::{ColumnFigures, DataFile};
use txnstore_core::{Column, DataType, Result, Value};

use super::file::{KeyValues, ParquetFile};
use super::irregular::is_misleading;
use super::writers::Writer;
use crate::columns::cast;
use crate::columns::types::{from_arrow_schema, to_field, to_type};
use crate::columns::values::{column_of, value_at};
use crate::columns::widen::holds_every;
use crate::expression::bounds::{Bounds, Verdict};
use crate::filter::Predicate;

/// `facts` gives those of a column in each of `count` files or row groups.
pub(super) fn judge(
    predicate: &Predicate,
    count: usize,
    facts: impl Fn(&Column) -> Vec<Facts>,
) -> Result<Vec<Verdict>> {
    let bounds = predicate.columns.iter().map(|column| bounds_of(&facts(column), &column.data_type));
    predicate.judge(&bounds.collect::<Result<Vec<_>>>()?, count)
}

fn bounds_of(all: &[Facts], data_type: &DataType) -> Result<Bounds> {
    let bound = |pick: fn(&Facts) -> &Option<Value>| {
        // A caller's bound for bytes of a fixed size may have been cut short.
        let typed =
            |facts: &Facts| pick(facts).as_ref().filter(|_| facts.has_values != Some(false))?.coerce(data_type).ok();
        column_of(Vec::from_iter(all.iter().map(typed)).iter().map(Option::as_ref), &to_type(data_type))
    };
    let may =
        |pick: fn(&Facts) -> Option<bool>| BooleanBuffer::from_iter(all.iter().map(|facts| pick(facts) != Some(false)));
    Ok(Bounds {
        low: bound(|facts| &facts.min)?,
        high: bound(|facts| &facts.max)?,
        may_be_null: may(|facts| facts.has_nulls),
        may_have_value: may(|facts| facts.has_values),
    })
}

/// Whether the bounds in a footer leave out a value that the file is known to hold, so that a reader would skip it.
pub(crate) fn has_narrow_bounds(file: &ParquetFile, record: &DataFile, column: &Column) -> bool {
    let (known, groups) =
        (Facts::of(Some(record), &KeyValues::new(), &column.name), Facts::claimed(file, column, |_| true));
    let Some(groups) = groups.filter(|groups| !groups.is_empty()) else { return false };
    let is_outside = |value: Value| {
        let is_outside = |group: &Facts| {
            group.has_values == Some(false)
                || group.min.as_ref().is_some_and(|min| value < *min)
                || group.max.as_ref().is_some_and(|max| value > *max)
        };
        groups.iter().all(is_outside)
    };
    [known.min, known.max].into_iter().flatten().any(is_outside)
}

/// In SQL's order, where NaN is above every number. Each may be unknown.
#[derive(Clone, Default)]
pub(crate) struct Facts {
    pub min: Option<Value>,
    pub max: Option<Value>,
    pub has_nulls: Option<bool>,
    pub has_values: Option<bool>,
}

impl Facts {
    pub fn of(file: Option<&DataFile>, keys: &KeyValues, column: &str) -> Self {
        if let Some(value) = keys.get(column) {
            return Self {
                min: value.clone(),
                max: value.clone(),
                has_nulls: Some(value.is_none()),
                has_values: Some(value.is_some()),
            };
        }
        let Some(file) = file else { return Self::default() };
        let ColumnFigures { null_count, min, max, bounds_exact, .. } = &*file.column(column);
        let bound = |bound: &Option<Value>| bound.clone().filter(|_| *bounds_exact || file.state.has_loose_bounds);
        Self {
            min: bound(min),
            max: bound(max),
            has_nulls: null_count.map(|nulls| nulls > 0),
            // A count of no rows may come from a footer that had its total wrong.
            has_values: null_count.zip(file.row_count.filter(|rows| *rows > 0)).map(|(nulls, rows)| nulls < rows),
        }
    }

    /// Those of a row group, with what is known only of its whole file.
    pub fn within(self, file: &Self) -> Self {
        Self {
            min: self.min.or_else(|| file.min.clone()),
            max: self.max.or_else(|| file.max.clone()),
            has_nulls: self.has_nulls.or(file.has_nulls.filter(|has| !has)),
            has_values: self.has_values.or(file.has_values.filter(|has| !has)),
        }
    }

    /// Engines disagree on where NaN sorts, so to them a file that may hold one has no bounds.
    pub fn for_any_engine(self) -> Self {
        let may_hold_nan = matches!((&self.min, &self.max), (Some(Value::Float(_)), None))
            || matches!(self.max, Some(Value::Float(max)) if max.is_nan());
        if may_hold_nan { Self { min: None, max: None, ..self } } else { self }
    }

    /// `None` if the footer is not believed about the column.
    pub fn of_row_groups(file: &ParquetFile, column: &Column) -> Option<Vec<Self>> {
        let is_believed =
            |stored: &DataType| file.is_written_as_ours() || Writer::of(file.footer()).is_believed_about(stored);
        Self::claimed(file, column, is_believed)
    }

    /// What the footer says of each row group.
    fn claimed(file: &ParquetFile, column: &Column, is_believed: impl Fn(&DataType) -> bool) -> Option<Vec<Self>> {
        let (footer, groups) = (file.footer(), file.footer().row_groups());
        let converter = StatisticsConverter::try_new(
            file.own_name(&column.name)?,
            file.schema(),
            footer.file_metadata().schema_descr(),
        )
        .ok()?;
        let leaf = converter.parquet_column_index().filter(|_| !column.data_type.is_nested())?;
        let stored = from_arrow_schema(&ArrowSchema::new(vec![converter.arrow_field().clone()])).ok()?;
        let stored = &stored.columns().next()?.data_type;
        if !is_believed(stored) || !holds_every(&column.data_type, stored) {
            return None;
        }
        let field = to_field(&column.name, &column.data_type);
        let mins = cast::lossless(&converter.row_group_mins(groups).ok()?, field.data_type()).ok()?;
        let maxes = cast::lossless(&converter.row_group_maxes(groups).ok()?, field.data_type()).ok()?;

        let mut facts = Vec::new();
        for (place, group) in groups.iter().enumerate() {
            let chunk = group.column(leaf);
            let statistics = chunk.statistics().filter(|found| !found.is_min_max_deprecated() && !is_misleading(chunk));
            let nulls = statistics.and_then(Statistics::null_count_opt);
            facts.push(Self {
                min: statistics.and_then(|_| value_at(&mins, place)),
                max: statistics.and_then(|_| value_at(&maxes, place)),
                has_nulls: nulls.map(|nulls| nulls > 0),
                has_values: nulls.map(|nulls| nulls < group.num_rows() as u64),
            });
        }
        Some(facts)
    }
}
