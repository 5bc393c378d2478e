//! Figures about some rows, and how those of two sets of rows combine: counts and sums add,
//! bounds widen, and unknown absorbs.

use std::borrow::Cow;
use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Column, DataType, Schema, Value};
use crate::error::{Error, Result, quoted};
use crate::extensible::Extensible;
use crate::limits;

/// What is known of one column. A figure that is missing is unknown, unless every row is NULL.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ColumnFigures {
    pub null_count: Option<u64>,
    pub min: Option<Value>,
    pub max: Option<Value>,
    /// Whether `min` and `max` are values that the column holds. Only then do they answer aggregates.
    pub bounds_exact: bool,
    pub sum: Option<Value>,
    /// An estimate.
    pub distinct_count: Option<u64>,
    /// In bytes.
    pub max_length: Option<u64>,
    /// In bytes, over the values that are not NULL.
    pub avg_length: Option<f64>,
    pub true_count: Option<u64>,
    #[doc(hidden)]
    #[serde(skip)]
    pub _extensible: Extensible,
}

pub(crate) type FiguresByColumn = BTreeMap<String, ColumnFigures>;

/// What is known of some files.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Figures {
    pub row_count: Option<u64>,
    pub file_count: u64,
    pub total_size: u64,
    pub columns: BTreeMap<String, ColumnFigures>,
    /// Whether every column outside `columns` is all NULL. If not, nothing is known of it.
    pub all_columns: bool,
}

impl ColumnFigures {
    /// The figures of `rows` NULLs.
    #[doc(hidden)]
    pub fn nulls(rows: Option<u64>) -> Self {
        Self { null_count: rows, bounds_exact: true, ..Self::default() }
    }

    /// The figures of a partition key.
    pub(crate) fn constant(value: Option<&Value>, data_type: &DataType, rows: Option<u64>) -> Self {
        match (value, rows) {
            (None, _) | (_, Some(0)) => Self::nulls(rows),
            (Some(value), Some(rows)) if *data_type != DataType::Null => Self {
                min: Some(value.clone()),
                max: Some(value.clone()),
                sum: value.checked_times(rows),
                ..Self::nulls(Some(0))
            },
            _ => Self::default(),
        }
    }

    /// Whether the column is known to hold no value in `rows` rows.
    #[doc(hidden)]
    pub fn is_all_null(&self, rows: Option<u64>) -> bool {
        rows == Some(0) || (rows.is_some() && self.null_count == rows)
    }

    /// Whether these are bounds of text, bytes or decimals that come without the lengths or the sum that
    /// reading the values gives. Writers have put wrong ones in footers, though not for a single value.
    pub(crate) fn has_unmeasured_bounds(&self) -> bool {
        let is_unmeasured = match self.min.as_ref().or(self.max.as_ref()) {
            Some(Value::String(_) | Value::Binary(_)) => self.max_length.is_none(),
            Some(Value::Decimal(_)) => self.sum.is_none(),
            _ => false,
        };
        is_unmeasured && self.min != self.max
    }

    /// Makes these figures, of `rows` rows, those of the other rows too.
    #[doc(hidden)]
    pub fn add(&mut self, rows: Option<u64>, other: &Self, other_rows: Option<u64>) {
        let nulls = |figures: &Self, rows| if rows == Some(0) { Some(0) } else { figures.null_count };
        let sum = |a: Option<u64>, b: Option<u64>| a?.checked_add(b?);
        let null_count = sum(nulls(self, rows), nulls(other, other_rows));
        if self.is_all_null(rows) {
            self.clone_from(other);
        } else if !other.is_all_null(other_rows) {
            let values = |figures: &Self, rows: Option<u64>| Some(rows?.checked_sub(figures.null_count?)? as f64);
            self.avg_length = (|| {
                let (own, others) = (values(self, rows)?, values(other, other_rows)?);
                Some((self.avg_length? * own + other.avg_length? * others) / (own + others))
            })();
            widen(&mut self.min, other.min.as_ref(), std::cmp::Ordering::Less);
            widen(&mut self.max, other.max.as_ref(), std::cmp::Ordering::Greater);
            self.bounds_exact &= other.bounds_exact;
            self.sum = self.sum.as_ref().zip(other.sum.as_ref()).and_then(|(a, b)| a.checked_add(b));
            self.distinct_count = None;
            self.max_length = self.max_length.zip(other.max_length).map(|(a, b)| a.max(b));
            self.true_count = sum(self.true_count, other.true_count);
        }
        self.null_count = null_count;
    }

    /// What is left of these figures, of `rows` rows, once the `gone` rows are removed. `gone` were measured, and so
    /// were `seen`, which are some of those that stay. None if only a look at the others can tell.
    #[doc(hidden)]
    pub fn without(&self, rows: u64, gone: &Self, gone_rows: u64, seen: &Self) -> Option<Self> {
        let (values, gone_values) = (rows.checked_sub(self.null_count?)?, gone_rows.checked_sub(gone.null_count?)?);
        let (null_count, values_left) =
            (self.null_count?.checked_sub(gone.null_count?)?, values.checked_sub(gone_values)?);
        if values_left == 0 {
            return Some(Self::nulls(Some(null_count)));
        }
        let mut left = Self { null_count: Some(null_count), distinct_count: None, ..self.clone() };
        let extremes_stay = stays(&self.min, &gone.min, &seen.min)
            && stays(&self.max, &gone.max, &seen.max)
            && stays(&self.max_length, &gone.max_length, &seen.max_length);
        if let Some(sum) = &gone.sum {
            left.sum = Some(self.sum.as_ref()?.checked_add(&sum.negated()?)?);
        }
        if let Some(count) = gone.true_count {
            left.true_count = Some(self.true_count?.checked_sub(count)?);
        }
        if let Some(length) = gone.avg_length {
            let total = (self.avg_length? * values as f64).round() - (length * gone_values as f64).round();
            left.avg_length = Some(total.max(0.0) / values_left as f64);
        }
        (self.bounds_exact && extremes_stay).then_some(left)
    }

    /// What still holds once `gone` of the `rows` rows are removed, whichever they are. The bounds that it keeps still
    /// hold every value.
    pub(crate) fn thinned(&self, rows: Option<u64>, gone: u64) -> Self {
        let left = rows.map(|rows| rows.saturating_sub(gone));
        if gone == 0 {
            return self.clone();
        } else if self.is_all_null(rows) || left == Some(0) {
            return Self::nulls(left);
        }
        let null_count = self.null_count.filter(|nulls| *nulls == 0);
        let (min, max) = if self.bounds_exact { (self.min.clone(), self.max.clone()) } else { (None, None) };
        let constant = min.as_ref().filter(|_| null_count.is_some() && min == max);
        let sum = constant.zip(left).and_then(|(value, rows)| value.checked_times(rows));
        Self { null_count, bounds_exact: constant.is_some(), sum, min, max, ..Self::default() }
    }

    /// A caller's figures under the table's spellings, with values of the columns' types.
    pub(crate) fn normalize_all(
        given: BTreeMap<String, Self>,
        schema: &Schema,
        rows: Option<u64>,
    ) -> Result<BTreeMap<String, Self>> {
        let mut columns = BTreeMap::new();
        for (name, figures) in given {
            let about = |error: Error| error.about(format!("column {}", quoted(&name))).with("column", &name);
            let (spelt, figures) = match schema.require(&name) {
                Ok(column) => (column.name.clone(), figures.normalize(&column.data_type, rows).map_err(about)?),
                // With no schema there is no type to check them against; a key's figures are derived.
                Err(_)
                    if schema.is_empty() && figures.min.is_none() && figures.max.is_none() && figures.sum.is_none() =>
                {
                    continue;
                }
                Err(error) if schema.is_empty() => return Err(error.about("figures need a table with a schema")),
                Err(error) => return Err(error),
            };
            if columns.insert(spelt, figures).is_some() {
                return Err(about(Error::invalid("it is named twice")));
            }
        }
        Ok(columns)
    }

    fn normalize(self, data_type: &DataType, rows: Option<u64>) -> Result<Self> {
        let bound = |bound: &Option<Value>| bound.as_ref().map(|bound| bound.coerce_bound(data_type)).transpose();
        let (min, max) = (bound(&self.min)?, bound(&self.max)?);
        let sum = self.sum.as_ref().map(|sum| sum.coerce_sum(data_type)).transpose()?;
        Self { min, max, sum, ..self }.checked(rows)
    }

    /// For a foreign table with no schema: names in lower case, and values as they were given.
    pub(crate) fn normalize_untyped(
        given: BTreeMap<String, Self>,
        rows: Option<u64>,
    ) -> Result<BTreeMap<String, Self>> {
        let names = Schema::new(given.keys().map(|name| Column::new(name, DataType::Null)))?;
        let checked = names.columns().zip(given.into_values()).map(|(Column { name, .. }, figures)| {
            let about = |error: Error| error.about(format!("column {}", quoted(name))).with("column", name);
            Ok((name.to_lowercase(), figures.checked(rows).map_err(about)?))
        });
        checked.collect()
    }

    fn checked(mut self, rows: Option<u64>) -> Result<Self> {
        if self.min.as_ref().zip(self.max.as_ref()).is_some_and(|(min, max)| !min.le(max)) {
            return Err(Error::invalid("its min is above its max, or of another type"));
        }
        if rows.is_some_and(|rows| self.null_count.max(self.true_count).is_some_and(|count| count > rows)) {
            return Err(Error::invalid("it counts more values than there are rows"));
        }
        if self.avg_length.is_some_and(|length| !length.is_finite() || length < 0.0) {
            return Err(Error::invalid("its avg_length must be a number that is not negative"));
        }
        let is_huge = |value: &Value| matches!(value, Value::Decimal(decimal) if !decimal.reads_back());
        if [&self.min, &self.max, &self.sum].into_iter().flatten().any(is_huge) {
            return Err(Error::invalid("a decimal among its figures has too many digits"));
        }
        self.drop_long_bounds();
        Ok(self)
    }

    pub(crate) fn drop_long_bounds(&mut self) {
        for bound in [&mut self.min, &mut self.max] {
            bound.take_if(|bound| bound.byte_length() > limits::BOUND_BYTES);
        }
    }
}

/// Whether an extreme of all the rows is sure to be one of those that stay.
fn stays<T: PartialEq>(of_all: &Option<T>, gone: &Option<T>, seen: &Option<T>) -> bool {
    gone.is_none() || (of_all.is_some() && (gone != of_all || seen == of_all))
}

fn widen(bound: &mut Option<Value>, other: Option<&Value>, outwards: std::cmp::Ordering) {
    match other.zip(bound.as_ref()).and_then(|(other, bound)| other.partial_cmp(bound)) {
        Some(order) if order == outwards => *bound = other.cloned(),
        Some(_) => {}
        None => *bound = None,
    }
}

/// The figures of a column, given what its being missing means.
pub(crate) fn figures_of_column<'a>(
    columns: &'a FiguresByColumn,
    all_columns: bool,
    rows: Option<u64>,
    name: &str,
) -> Cow<'a, ColumnFigures> {
    columns.get(name).map_or_else(
        || Cow::Owned(if all_columns { ColumnFigures::nulls(rows) } else { ColumnFigures::default() }),
        Cow::Borrowed,
    )
}

impl Figures {
    /// The figures of no rows.
    #[doc(hidden)]
    pub fn empty() -> Self {
        Self { row_count: Some(0), file_count: 0, total_size: 0, columns: BTreeMap::new(), all_columns: true }
    }

    /// Rows, files and bytes.
    pub(crate) fn counts(&self) -> [Option<u64>; 3] {
        [self.row_count, Some(self.file_count), Some(self.total_size)]
    }

    /// The figures of a column, which are unknown or all NULL if they are not in `columns`.
    #[doc(hidden)]
    pub fn column(&self, name: &str) -> Cow<'_, ColumnFigures> {
        figures_of_column(&self.columns, self.all_columns, self.row_count, name)
    }

    /// Makes these the figures of the other files too.
    #[doc(hidden)]
    pub fn add(&mut self, other: &Self) {
        self.add_rows(other.row_count, &other.columns, other.all_columns);
        self.file_count = self.file_count.saturating_add(other.file_count);
        self.total_size = self.total_size.saturating_add(other.total_size);
    }

    /// Makes these the figures of what is left once so many rows are removed.
    pub(crate) fn remove_rows(&mut self, gone: u64) {
        self.columns.values_mut().for_each(|figures| *figures = figures.thinned(self.row_count, gone));
        self.row_count = self.row_count.map(|rows| rows.saturating_sub(gone));
    }

    pub(crate) fn add_one_file(&mut self, size: u64, rows: Option<u64>, columns: &FiguresByColumn, all_columns: bool) {
        self.add_rows(rows, columns, all_columns);
        (self.file_count, self.total_size) = (self.file_count + 1, self.total_size.saturating_add(size));
    }

    fn add_rows(&mut self, rows: Option<u64>, columns: &FiguresByColumn, all_columns: bool) {
        if rows == Some(0) {
            return;
        }
        for name in columns.keys() {
            if !self.columns.contains_key(name) {
                self.columns.insert(name.clone(), self.column(name).into_owned());
            }
        }
        for (name, figures) in &mut self.columns {
            figures.add(self.row_count, &figures_of_column(columns, all_columns, rows, name), rows);
        }
        self.all_columns &= all_columns;
        self.row_count = self.row_count.zip(rows).and_then(|(a, b)| a.checked_add(b));
    }
}
