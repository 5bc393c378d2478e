//! A host's values, before they meet a column's type.

use arrow_array::Array;
use arrow_array::cast::AsArray;
use arrow_schema::DataType as Arrow;
use txnstore_core::{DataType, Error, Result, Value};

use super::nested::{Lists, decoded, item_field};
use super::values::{NANOS_PER_DAY, read};

/// A host's value, before it meets a column's type.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Given {
    /// NULL.
    #[default]
    Null,
    /// From a host with rich types, so it is just what it says.
    Value(Value),
    /// From a host with few types, so the column's type settles what it means.
    Loose(Value),
    /// A float of 32 bits or fewer, widened. To a decimal it means the digits that it printed as before.
    Narrow(Value),
    /// A list, or a map as a list of pairs.
    List(Vec<Given>),
    /// A struct, or a map whose keys are text.
    Record(Vec<(String, Given)>),
    /// A map.
    Map(Vec<(Given, Given)>),
}

impl Given {
    /// One row of any Arrow array.
    pub fn from_arrow(array: &dyn Array, row: usize) -> Result<Self> {
        if row >= array.len() {
            return Err(Error::invalid(format!("an array of {} values has no row {row}", array.len())));
        }
        let one = decoded(&array.slice(row, 1))?;
        Ok(match one.data_type() {
            _ if one.is_null(0) => Self::Null,
            Arrow::Struct(fields) => {
                let mut record = Vec::new();
                for (field, child) in fields.iter().zip(one.as_struct().columns()) {
                    record.push((field.name().clone(), Self::from_arrow(child, 0)?));
                }
                Self::Record(record)
            }
            Arrow::Map(..) => {
                let entries = one.as_map().value(0);
                let (keys, values) =
                    (Self::all_from_arrow(entries.column(0))?, Self::all_from_arrow(entries.column(1))?);
                Self::Map(keys.into_iter().zip(values).collect())
            }
            list if item_field(list).is_some() => Self::List(Self::all_from_arrow(&Lists::split(&one)?.1)?),
            Arrow::Float16 | Arrow::Float32 => Self::from(read(&one, 0)?).narrow(),
            _ => read(&one, 0)?.into(),
        })
    }

    /// Marks this float, or those in these lists, as [`Self::Narrow`].
    pub fn narrow(self) -> Self {
        match self {
            Self::Value(float @ Value::Float(_)) => Self::Narrow(float),
            Self::List(items) => Self::List(items.into_iter().map(Self::narrow).collect()),
            other => other,
        }
    }

    /// The double that prints as this float32 does. Widened, 0.1 would print as 0.10000000149011612.
    pub fn printed(float: f32) -> f64 {
        format!("{float:e}").parse().unwrap_or(float.into())
    }

    /// Its value, unless it is NULL or nested.
    pub(crate) fn single(&self) -> Option<&Value> {
        match self {
            Self::Value(value) | Self::Loose(value) | Self::Narrow(value) => Some(value),
            _ => None,
        }
    }

    pub(crate) fn all_from_arrow(array: &dyn Array) -> Result<Vec<Self>> {
        (0..array.len()).map(|row| Self::from_arrow(array, row)).collect()
    }

    /// About how many bytes it takes in a column.
    #[cfg(feature = "threads")]
    pub(crate) fn weight(&self) -> usize {
        let inside = match (self, self.single()) {
            (Self::List(items), _) => items.iter().map(Self::weight).sum(),
            (Self::Record(fields), _) => fields.iter().map(|(name, value)| name.len() + value.weight()).sum(),
            (Self::Map(entries), _) => entries.iter().map(|(key, value)| key.weight() + value.weight()).sum(),
            (_, Some(Value::String(text))) => text.len(),
            (_, Some(Value::Binary(bytes))) => bytes.len(),
            _ => 0,
        };
        size_of::<u64>() + inside
    }

    pub(crate) fn is_null(&self) -> bool {
        matches!(self, Self::Null)
    }

    /// The key and the value of an entry of a map that is given as a list. PyArrow gives each as a
    /// list of two, and Polars as a record.
    pub(crate) fn as_pair(&self) -> Option<(&Self, &Self)> {
        match self {
            Self::List(pair) if pair.len() == 2 => Some((&pair[0], &pair[1])),
            Self::Record(pair) if pair.len() == 2 && pair[0].0 == "key" && pair[1].0 == "value" => {
                Some((&pair[0].1, &pair[1].1))
            }
            _ => None,
        }
    }

    /// The error for a value whose shape is not that of type `to`.
    pub(crate) fn misfit(&self, to: &DataType) -> Error {
        let what = match self {
            Self::Value(value) | Self::Loose(value) | Self::Narrow(value) => return value.misfit(to),
            Self::Null => "null",
            Self::List(_) => "a list",
            Self::Record(_) | Self::Map(_) => "a mapping",
        };
        let hint = if *to == DataType::Json { "; give JSON as text" } else { "" };
        Error::invalid(format!("{what} is not a value of type {to}{hint}"))
    }
}

impl From<Option<Value>> for Given {
    fn from(value: Option<Value>) -> Self {
        value.map_or(Self::Null, Self::Value)
    }
}

/// What a loose value means in a column of this type. It undoes the forms in which a scan gives
/// such a host the types that it lacks.
pub(crate) fn settle(loose: Value, declared: &DataType) -> Result<Value> {
    Ok(match (loose, declared) {
        (Value::String(text), DataType::Decimal { .. } | DataType::Time(_)) => Value::parse(&text, declared)?,
        (Value::Integer(nanos), DataType::Duration(_)) => Value::Duration(nanos),
        (number @ (Value::Float(_) | Value::Decimal(_)), DataType::Duration(_)) => {
            number.to_integer().map_or(number, Value::Duration)
        }
        (Value::Timestamp { nanos, .. }, DataType::Date) if nanos % NANOS_PER_DAY == 0 => {
            Value::Timestamp { nanos, zoned: false }
        }
        (timestamp @ Value::Timestamp { .. }, DataType::Date) => {
            return Err(Error::invalid(format!("{timestamp} is not a date, at midnight in UTC")));
        }
        (Value::Timestamp { nanos, .. }, DataType::Timestamp(_, None)) => Value::Timestamp { nanos, zoned: false },
        (value, _) => value,
    })
}
