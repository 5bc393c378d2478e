//! Which types can meet, and the type that holds them both.

use txnstore_core::{DataType, Error, Result, TimeUnit};

use crate::columns::widen::{holds_every, widen};

/// The most digits of a decimal, which is what every computed one may have.
pub(super) const WIDEST: u8 = 76;

/// Values of one family can be compared.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Family {
    Null,
    Boolean,
    Number,
    Text,
    Bytes,
    /// A date, or a timestamp with no zone.
    Local,
    Instant,
    Time,
    Duration,
    Nested,
}

impl Family {
    pub fn of(data_type: &DataType) -> Self {
        match data_type {
            DataType::Null => Self::Null,
            DataType::Boolean => Self::Boolean,
            DataType::String | DataType::Json => Self::Text,
            DataType::Binary | DataType::FixedSizeBinary(_) | DataType::Uuid => Self::Bytes,
            DataType::Date | DataType::Timestamp(_, None) => Self::Local,
            DataType::Timestamp(..) => Self::Instant,
            DataType::Time(_) => Self::Time,
            DataType::Duration(_) => Self::Duration,
            _ if data_type.is_nested() => Self::Nested,
            _ => Self::Number,
        }
    }

    pub fn is_moment(self) -> bool {
        matches!(self, Self::Local | Self::Instant)
    }
}

pub(super) fn is_integer(data_type: &DataType) -> bool {
    data_type.integer_range().is_some()
}

pub(super) fn scale_of(data_type: &DataType) -> u8 {
    if let DataType::Decimal { scale, .. } = data_type { *scale } else { 0 }
}

/// The finer of their units. A date has the coarsest.
pub(super) fn finer_unit(a: &DataType, b: &DataType) -> TimeUnit {
    let unit = |data_type: &DataType| match data_type {
        DataType::Time(unit) | DataType::Timestamp(unit, _) | DataType::Duration(unit) => *unit,
        _ => TimeUnit::Millisecond,
    };
    std::cmp::min_by_key(unit(a), unit(b), |unit| unit.nanos())
}

/// For the values of a `case` and the like.
pub(super) fn common_type(a: &DataType, b: &DataType) -> Result<DataType> {
    if let Some(same) =
        a.unify(b).or_else(|| [a, b].into_iter().find(|wide| holds_every(wide, a) && holds_every(wide, b)).cloned())
    {
        return Ok(same);
    }
    let common = match Family::of(a) {
        family if family != Family::of(b) => None,
        Family::Number if a.is_float() || b.is_float() => Some(DataType::Float64),
        Family::Number => Some(exact_type(a, b, scale_of(a).max(scale_of(b)))),
        Family::Text => Some(DataType::String),
        Family::Bytes => Some(DataType::Binary),
        Family::Local => Some(DataType::Timestamp(finer_unit(a, b), None)),
        _ => widen(a, b),
    };
    common.ok_or_else(|| mismatch("no one type holds both", a, b))
}

/// The type of what is computed from two integers or decimals.
pub(super) fn exact_type(a: &DataType, b: &DataType, scale: u8) -> DataType {
    match holds_every(&DataType::Int64, a) && holds_every(&DataType::Int64, b) {
        true => DataType::Int64,
        false => DataType::Decimal { precision: WIDEST, scale },
    }
}

pub(super) fn mismatch(what: &str, a: &DataType, b: &DataType) -> Error {
    let advice = match (Family::of(a), Family::of(b)) {
        (Family::Local, Family::Instant) | (Family::Instant, Family::Local) => {
            "; only one has a zone, so write Z or an offset after a time, or use at time zone 'UTC'"
        }
        _ => "",
    };
    Error::invalid(format!("{what} {a} and {b}{advice}"))
}
