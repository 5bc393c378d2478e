//! Column types, each in its one normal form.

use std::collections::BTreeMap;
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

    /// The types directly inside it, by the names that Parquet gives them.
    #[doc(hidden)]
    pub fn parts(&self) -> Vec<(&str, &Self)> {
        match self {
            Self::List(item) | Self::FixedSizeList(item, _) => vec![("element", item)],
            Self::Struct(fields) => fields.iter().map(|field| (&*field.name, &field.data_type)).collect(),
            Self::Map(key, value) => vec![("key", key), ("value", value)],
            _ => Vec::new(),
        }
    }

    #[doc(hidden)]
    pub fn part_mut(&mut self, name: &str) -> Option<&mut Self> {
        match (self, name) {
            (Self::List(part) | Self::FixedSizeList(part, _), "element")
            | (Self::Map(part, _), "key")
            | (Self::Map(_, part), "value") => Some(part),
            (Self::Struct(fields), _) => Some(&mut fields.iter_mut().find(|field| field.name == name)?.data_type),
            _ => None,
        }
    }

    /// Whether it holds every value of `narrow`, with the same figures, so that files of that type can stay.
    pub(crate) fn extends(&self, narrow: &Self) -> bool {
        use DataType::*;
        if let (Some(wide), Some(narrow)) = (self.integer_range(), narrow.integer_range()) {
            return wide.contains(narrow.start()) && wide.contains(narrow.end());
        }
        match (self, narrow) {
            (_, Null) | (Float64, Float32 | Float16) | (Float32, Float16) => true,
            (Decimal { precision, scale }, Decimal { precision: digits, scale: fraction }) => {
                scale == fraction && precision >= digits
            }
            (FixedSizeList(_, size), FixedSizeList(_, its)) if size != its => false,
            (List(_), List(_))
            | (FixedSizeList(..), FixedSizeList(..))
            | (Map(..), Map(..))
            | (Struct(_), Struct(_)) => {
                let own = BTreeMap::from_iter(self.parts());
                narrow.parts().into_iter().all(|(name, part)| own.get(name).is_some_and(|own| own.extends(part)))
            }
            _ => self == narrow,
        }
    }

    /// The first field of a struct, at any depth, that another type has no place for.
    pub(crate) fn first_field_missing_from(&self, other: &Self) -> Option<&str> {
        let its = BTreeMap::from_iter(other.parts());
        self.parts().into_iter().find_map(|(name, part)| match its.get(name) {
            Some(its) => part.first_field_missing_from(its),
            None => matches!(self, Self::Struct(_)).then_some(name),
        })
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

    /// As [`Self::unify`], where a struct also gains the other's fields.
    pub(crate) fn join(&self, other: &Self) -> Option<Self> {
        let inner = |a: &Self, b: &Self| a.join(b).map(Box::new);
        Some(match (self, other) {
            (Self::List(a), Self::List(b)) => Self::List(inner(a, b)?),
            (Self::FixedSizeList(a, n), Self::FixedSizeList(b, m)) if n == m => Self::FixedSizeList(inner(a, b)?, *n),
            (Self::Map(a, x), Self::Map(b, y)) => Self::Map(inner(a, b)?, inner(x, y)?),
            (Self::Struct(own), Self::Struct(its)) if own != its => {
                let mut fields = own.clone();
                for new in its {
                    match fields.iter_mut().find(|field| field.name == new.name) {
                        Some(field) => field.data_type = field.data_type.join(&new.data_type)?,
                        None => fields.push(new.clone()),
                    }
                }
                Self::Struct(fields)
            }
            _ => return self.unify(other),
        })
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
