//! Column types, each in its one normal form.

use std::ops::RangeInclusive;

use super::Column;

/// The type of a column. Every column, and every part of a nested one, may hold NULL.
///
/// Its text form is what a schema mapping holds: `int64`, `decimal(18,2)`, `timestamp[us,UTC]`,
/// `list<string>`, `struct<a:int32,b:date>`, `map<string,float64>`.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum DataType {
    /// Only NULLs so far. It gives way to any other type.
    Null,
    Boolean,
    Int8,
    Int16,
    Int32,
    Int64,
    UInt8,
    UInt16,
    UInt32,
    UInt64,
    Float16,
    Float32,
    Float64,
    Decimal {
        precision: u8,
        scale: u8,
    },
    String,
    Json,
    Binary,
    FixedSizeBinary(i32),
    Uuid,
    Date,
    Time(TimeUnit),
    /// With a zone the values are instants; without, readings of a local clock.
    Timestamp(TimeUnit, Option<String>),
    Duration(TimeUnit),
    List(Box<DataType>),
    FixedSizeList(Box<DataType>, i32),
    Struct(Vec<Column>),
    Map(Box<DataType>, Box<DataType>),
}

/// The resolution of a time. Parquet has no seconds, so they are stored as milliseconds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TimeUnit {
    Millisecond,
    Microsecond,
    Nanosecond,
}

impl TimeUnit {
    /// The nanoseconds in one of this unit.
    #[doc(hidden)]
    pub fn nanos(self) -> i128 {
        match self {
            Self::Millisecond => 1_000_000,
            Self::Microsecond => 1_000,
            Self::Nanosecond => 1,
        }
    }
}

impl DataType {
    /// A timestamp type, with the many spellings of UTC made one.
    pub fn timestamp(unit: TimeUnit, zone: Option<&str>) -> Self {
        let is_utc = |zone: &str| ["utc", "etc/utc", "z", "+00:00"].contains(&zone.to_lowercase().as_str());
        let zone = zone.filter(|zone| !zone.is_empty()).map(|zone| if is_utc(zone) { "UTC" } else { zone });
        Self::Timestamp(unit, zone.map(str::to_owned))
    }

    /// The values of an integer type.
    #[doc(hidden)]
    pub fn integer_range(&self) -> Option<RangeInclusive<i128>> {
        let signed = |bits: u32| -(1 << (bits - 1))..=(1 << (bits - 1)) - 1;
        let unsigned = |bits: u32| 0..=(1 << bits) - 1;
        Some(match self {
            Self::Int8 => signed(8),
            Self::Int16 => signed(16),
            Self::Int32 => signed(32),
            Self::Int64 => signed(64),
            Self::UInt8 => unsigned(8),
            Self::UInt16 => unsigned(16),
            Self::UInt32 => unsigned(32),
            Self::UInt64 => unsigned(64),
            _ => return None,
        })
    }

    /// Whether this is a float of any width.
    #[doc(hidden)]
    pub fn is_float(&self) -> bool {
        matches!(self, Self::Float16 | Self::Float32 | Self::Float64)
    }

    /// Whether values of this type hold other values.
    #[doc(hidden)]
    pub fn is_nested(&self) -> bool {
        matches!(self, Self::List(_) | Self::FixedSizeList(..) | Self::Struct(_) | Self::Map(..))
    }

    /// Whether this type, or one inside it, passes a test.
    #[doc(hidden)]
    pub fn contains(&self, test: &impl Fn(&Self) -> bool) -> bool {
        test(self)
            || match self {
                Self::List(item) | Self::FixedSizeList(item, _) => item.contains(test),
                Self::Struct(fields) => fields.iter().any(|field| field.data_type.contains(test)),
                Self::Map(key, value) => key.contains(test) || value.contains(test),
                _ => false,
            }
    }

    /// The columns that a Parquet file has for it.
    pub(super) fn leaves(&self) -> usize {
        match self {
            Self::List(item) | Self::FixedSizeList(item, _) => item.leaves(),
            Self::Struct(fields) => fields.iter().map(|field| field.data_type.leaves()).sum(),
            Self::Map(key, value) => key.leaves() + value.leaves(),
            _ => 1,
        }
    }

    /// Whether a sum is the same in whatever order it is taken.
    #[doc(hidden)]
    pub fn has_exact_sum(&self) -> bool {
        self.integer_range().is_some() || matches!(self, Self::Decimal { .. })
    }

    /// Whether each value has one text, which a partition's name needs.
    pub(crate) fn can_partition(&self) -> bool {
        self.has_exact_sum()
            || matches!(
                self,
                Self::Null | Self::Boolean | Self::String | Self::Date | Self::Time(_) | Self::Timestamp(..)
            )
    }

    /// The one type that both are, where `null`, at any depth, gives way.
    #[doc(hidden)]
    pub fn unify(&self, other: &Self) -> Option<Self> {
        let inner = |a: &Self, b: &Self| a.unify(b).map(Box::new);
        Some(match (self, other) {
            (Self::Null, known) | (known, Self::Null) => known.clone(),
            (Self::List(a), Self::List(b)) => Self::List(inner(a, b)?),
            (Self::FixedSizeList(a, n), Self::FixedSizeList(b, m)) if n == m => Self::FixedSizeList(inner(a, b)?, *n),
            (Self::Map(a, x), Self::Map(b, y)) => Self::Map(inner(a, b)?, inner(x, y)?),
            (Self::Struct(a), Self::Struct(b)) if a.len() == b.len() => {
                let field = |(a, b): (&Column, &Column)| {
                    Some(Column::new(&a.name, a.data_type.unify(&b.data_type).filter(|_| a.name == b.name)?))
                };
                Self::Struct(a.iter().zip(b).map(field).collect::<Option<_>>()?)
            }
            _ => return (self == other).then(|| self.clone()),
        })
    }
}
