//! The values that some rows have under one name.

use std::sync::Arc;

use arrow_array::{ArrayRef, Float64Array, Int64Array, StringArray};
use serde::Deserialize;

use super::sent::Sent;
use crate::columns::layouts::{first_lost, from_counts};
use crate::columns::types::to_type;
use crate::{DataType, Given, Value};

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

    pub(super) fn into_values(self) -> Vec<Sent> {
        let sent = |value: Option<Value>| Sent(Ok(value.map_or(Given::Null, Given::Loose)));
        let number = |number: f64| if is_whole(number) { Value::from(number as i64) } else { Value::Float(number) };
        match self {
            Self::Numbers(numbers) => numbers.into_iter().map(|cell| sent(cell.map(number))).collect(),
            Self::Texts(texts) => texts.into_iter().map(|cell| sent(cell.map(Value::String))).collect(),
            Self::Any(values) => values,
        }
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
