//! Column types, schemas, the single values that appear in statistics and partition names, and figures about them.

mod calendar;
mod coerce;
mod data_type;
mod decimal;
mod encoding;
mod figures;
mod floats;
mod lineage;
mod row_set;
mod rules;
mod schema;
mod type_text;
mod words;

use std::cmp::Ordering;

pub use self::data_type::{DataType, TimeUnit};
pub use self::decimal::Decimal;
pub use self::figures::{ColumnFigures, Figures};
pub(crate) use self::figures::{FiguresByColumn, figures_of_column};
pub(crate) use self::lineage::FigureKeys;
pub use self::lineage::{Field, Lineage, Rename, Renames, SchemaVersion};
pub use self::row_set::{RowSet, SomeRows};
pub(crate) use self::rules::Rules;
pub use self::schema::{Column, Schema};
pub use self::words::*;

/// Tells a change to any byte of a file that txnstore wrote. `docs/format.md` says how.
#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Checksum {
    /// Where the file's data ends, and the hashes of its blocks begin.
    pub data_bytes: u64,
    /// Of all the rest.
    pub hash: u32,
}

/// One value of a column that has an order. NULL is `None` wherever it can occur.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Value {
    /// A boolean.
    Boolean(bool),
    /// An integer of any width, or a sum of them.
    Integer(i128),
    /// A float of any width.
    Float(f64),
    /// A decimal, or a sum of them.
    Decimal(Decimal),
    /// Text.
    String(String),
    /// Bytes.
    Binary(Vec<u8>),
    /// Days since 1970-01-01.
    Date(i32),
    /// Nanoseconds since midnight.
    Time(i128),
    /// Nanoseconds since 1970-01-01T00:00:00.
    Timestamp {
        /// The count.
        nanos: i128,
        /// Whether it is an instant, counted in UTC, and not a reading of some local clock.
        zoned: bool,
    },
    /// Nanoseconds.
    Duration(i128),
}

impl Value {
    /// The sum of two integers or two decimals.
    pub(crate) fn checked_add(&self, other: &Self) -> Option<Self> {
        match (self, other) {
            (Self::Integer(a), Self::Integer(b)) => a.checked_add(*b).map(Self::Integer),
            (Self::Decimal(a), Self::Decimal(b)) => a.checked_add(b).map(Self::Decimal),
            // JSON makes a decimal of a sum beyond 64 bits.
            (Self::Decimal(a), Self::Integer(b)) | (Self::Integer(b), Self::Decimal(a)) => {
                a.to_integer()?.checked_add(*b).map(Self::Integer)
            }
            _ => None,
        }
    }

    /// Of an integer or a decimal.
    #[doc(hidden)]
    pub fn negated(&self) -> Option<Self> {
        match self {
            Self::Integer(value) => value.checked_neg().map(Self::Integer),
            Self::Decimal(value) => Some(Self::Decimal(value.negated())),
            _ => None,
        }
    }

    /// The sum of `count` copies of an integer or a decimal.
    pub(crate) fn checked_times(&self, count: u64) -> Option<Self> {
        match self {
            Self::Integer(value) => value.checked_mul(count.into()).map(Self::Integer),
            Self::Decimal(value) => Some(Self::Decimal(value.times(count))),
            _ => None,
        }
    }

    /// The length of text or bytes; otherwise 0.
    #[doc(hidden)]
    pub fn byte_length(&self) -> usize {
        match self {
            Self::String(text) => text.len(),
            Self::Binary(bytes) => bytes.len(),
            _ => 0,
        }
    }
}

/// SQL's order: NaN equals itself and is above every number. Values of two types have none.
impl PartialOrd for Value {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(match (self, other) {
            (Self::Boolean(a), Self::Boolean(b)) => a.cmp(b),
            (Self::Integer(a), Self::Integer(b))
            | (Self::Time(a), Self::Time(b))
            | (Self::Duration(a), Self::Duration(b)) => a.cmp(b),
            (Self::Float(a), Self::Float(b)) => a.partial_cmp(b).unwrap_or_else(|| a.is_nan().cmp(&b.is_nan())),
            (Self::Decimal(a), Self::Decimal(b)) => return a.partial_cmp(b),
            (Self::String(a), Self::String(b)) => a.cmp(b),
            (Self::Binary(a), Self::Binary(b)) => a.cmp(b),
            (Self::Date(a), Self::Date(b)) => a.cmp(b),
            (Self::Timestamp { nanos: a, zoned: x }, Self::Timestamp { nanos: b, zoned: y }) if x == y => a.cmp(b),
            _ => return None,
        })
    }
}

impl PartialEq for Value {
    fn eq(&self, other: &Self) -> bool {
        self.partial_cmp(other) == Some(Ordering::Equal)
    }
}

impl From<bool> for Value {
    fn from(value: bool) -> Self {
        Self::Boolean(value)
    }
}

impl From<i64> for Value {
    fn from(value: i64) -> Self {
        Self::Integer(value.into())
    }
}

impl From<f64> for Value {
    fn from(value: f64) -> Self {
        Self::Float(value)
    }
}

impl From<&str> for Value {
    fn from(value: &str) -> Self {
        Self::String(value.to_owned())
    }
}
