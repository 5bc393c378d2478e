//! One type for a column that files hold in several.

use txnstore_core::{DataType, TimeUnit};

/// Signed or not, and the bits.
fn integer(data_type: &DataType) -> Option<(bool, u32)> {
    use DataType::*;
    let place =
        [Int8, Int16, Int32, Int64, UInt8, UInt16, UInt32, UInt64].iter().position(|other| other == data_type)?;
    Some((place < 4, 8 << (place % 4)))
}

/// Whether every value of `narrow` is sure to be one of `wide`.
pub(crate) fn holds_every(wide: &DataType, narrow: &DataType) -> bool {
    use DataType::*;
    match (wide, narrow, integer(wide).zip(integer(narrow))) {
        (.., Some(((wide_is_signed, wide), (is_signed, narrow)))) => {
            (wide_is_signed == is_signed && wide >= narrow) || (wide_is_signed && wide > narrow)
        }
        (Float64, Float32 | Float16, _) | (Float32, Float16, _) => true,
        (Decimal { precision, scale }, Decimal { precision: digits, scale: fraction }, _) => {
            scale >= fraction && precision - scale >= digits - fraction
        }
        (Timestamp(unit, Some(_)), Timestamp(other, Some(_)), _) => unit == other,
        _ => wide == narrow,
    }
}

/// A type for the values of both. Unless it [`holds_every`] one, some may turn out not to fit.
pub(crate) fn widen(a: &DataType, b: &DataType) -> Option<DataType> {
    use DataType::*;
    let finer = |a: &TimeUnit, b: &TimeUnit| {
        [TimeUnit::Nanosecond, TimeUnit::Microsecond].into_iter().find(|unit| [a, b].contains(&unit)).unwrap_or(*a)
    };
    let is_number = |data_type: &DataType| data_type.is_float() || integer(data_type).is_some();
    a.unify(b)
        .or_else(|| [a, b].into_iter().find(|wide| holds_every(wide, a) && holds_every(wide, b)).cloned())
        .or_else(|| {
            Some(match (a, b) {
                _ if integer(a).and(integer(b)).is_some() => Int64,
                // pandas writes integers with NULLs as doubles.
                _ if is_number(a) && is_number(b) => Float64,
                (Decimal { precision: p, scale: s }, Decimal { precision: q, scale: t }) => {
                    Decimal { precision: ((p - s).max(q - t) + s.max(t)).min(76), scale: *s.max(t) }
                }
                (Timestamp(x, zone), Timestamp(y, other)) if zone.is_some() == other.is_some() => {
                    Timestamp(finer(x, y), zone.clone())
                }
                (Time(x), Time(y)) => Time(finer(x, y)),
                (Duration(x), Duration(y)) => Duration(finer(x, y)),
                (List(x), List(y)) => List(widen(x, y)?.into()),
                _ => return None,
            })
        })
}
