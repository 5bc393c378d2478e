//! The values that some rows have under one name.

use std::sync::Arc;

use arrow_array::{ArrayRef, Float64Array, Int64Array, StringArray};
use serde::Deserialize;

use super::events;
use super::sent::Sent;
use crate::columns::layouts::{first_lost, from_counts};
use crate::columns::types::to_type;
use crate::{DataType, Given, Result, Value};

/// Rows that follow one another and have the same properties: how many they are, and each name with its values.
#[derive(Deserialize)]
pub struct Run(pub(super) usize, pub(super) Vec<(String, Cells)>);

/// JavaScript says when they are all of one plain kind, which spares a look at each.
#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Cells {
    /// Those that are whole are integers, and exact.
    Numbers(Vec<Option<f64>>),
    Texts(Vec<Option<String>>),
    Any(Vec<Sent>),
    /// From a host whose values have types of their own.
    #[serde(skip)]
    Exact(Vec<Given>),
}

impl Run {
    /// Adds a row of such a host to the last run, if that has the same names.
    pub fn push_exact(runs: &mut Vec<Self>, row: Vec<(String, Given)>) {
        match runs.last_mut() {
            Some(Self(rows, named)) if named.iter().map(|(name, _)| name).eq(row.iter().map(|(name, _)| name)) => {
                *rows += 1;
                for ((_, cells), (_, value)) in named.iter_mut().zip(row) {
                    if let Cells::Exact(values) = cells {
                        values.push(value);
                    }
                }
            }
            _ => runs.push(Self(1, row.into_iter().map(|(name, value)| (name, Cells::Exact(vec![value]))).collect())),
        }
    }

    /// The number of rows that were pushed, and about how many bytes they take.
    #[cfg(feature = "threads")]
    pub(crate) fn size(&self) -> (u64, usize) {
        let bytes = |(_, cells): &(String, Cells)| match cells {
            Cells::Exact(values) => values.iter().map(Given::weight).sum(),
            _ => 0,
        };
        (self.0 as u64, self.1.iter().map(bytes).sum())
    }
}

impl Cells {
    /// The column that their values would make one by one, if they plainly fit this type or give an open one its own.
    pub(super) fn plain_column(&self, declared: &DataType) -> Option<ArrayRef> {
        match (self, declared) {
            (Self::Numbers(numbers), _) if numbers.iter().any(Option::is_some) => column_of_numbers(numbers, declared),
            (Self::Texts(texts), DataType::String | DataType::Null) if texts.iter().any(Option::is_some) => {
                Some(Arc::new(StringArray::from_iter(texts)))
            }
            _ => None,
        }
    }

    /// For a column of this type. One that has none `may_meet_sql`.
    pub(super) fn into_values(self, declared: &DataType, may_meet_sql: bool) -> Vec<Result<Given>> {
        let mut values = self.into_given(declared, may_meet_sql);
        if events::concerns(declared) {
            for value in &mut values {
                if let Ok(given) = value
                    && let Err(error) = events::read(given, declared)
                {
                    *value = Err(error);
                }
            }
        }
        values
    }

    fn into_given(self, declared: &DataType, may_meet_sql: bool) -> Vec<Result<Given>> {
        let sent = |value: Option<Value>| Sent(Ok(value.map_or(Given::Null, Given::Loose)));
        let number = |number: f64| if is_whole(number) { Value::from(number as i64) } else { Value::Float(number) };
        let values = match self {
            Self::Numbers(numbers) => numbers.into_iter().map(|cell| sent(cell.map(number))).collect(),
            Self::Texts(texts) => texts.into_iter().map(|cell| sent(cell.map(Value::String))).collect(),
            Self::Any(values) => values,
            Self::Exact(values) => return values.into_iter().map(Ok).collect(),
        };
        values.into_iter().map(|sent| if may_meet_sql { sent.keeping_digits() } else { sent }.read(declared)).collect()
    }
}

fn is_whole(number: f64) -> bool {
    number.trunc() == number
}

fn column_of_numbers(numbers: &[Option<f64>], declared: &DataType) -> Option<ArrayRef> {
    let are_whole = numbers.iter().flatten().copied().all(is_whole);
    if *declared == DataType::Float64 || (*declared == DataType::Null && !are_whole) {
        return Some(Arc::new(Float64Array::from_iter(numbers)));
    }
    let integer_type = if *declared == DataType::Null { &DataType::Int64 } else { declared };
    integer_type.integer_range().filter(|_| are_whole)?;
    let integers = Int64Array::from_iter(numbers.iter().map(|cell| cell.map(|number| number as i64)));
    // One that is out of range is left to the exact cast, which names it.
    from_counts(&integers, &to_type(integer_type)).ok().filter(|narrow| first_lost(&integers, narrow).is_none())
}
