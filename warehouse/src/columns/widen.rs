//! One type for a column that files hold in several.

use std::collections::BTreeMap;

use txnstore_core::{DataType, TimeUnit};

/// Whether every value of `narrow` is sure to be one of `wide`.
pub(crate) fn holds_every(wide: &DataType, narrow: &DataType) -> bool {
    use DataType::*;
    if let (Some(wide), Some(narrow)) = (wide.integer_range(), narrow.integer_range()) {
        return wide.contains(narrow.start()) && wide.contains(narrow.end());
    }
    match (wide, narrow) {
        (Float64, Float32 | Float16) | (Float32, Float16) => true,
        (Decimal { precision, scale }, Decimal { precision: digits, scale: fraction }) => {
            scale >= fraction && precision - scale >= digits - fraction
        }
        (Timestamp(unit, Some(_)), Timestamp(other, Some(_))) => unit == other,
        _ => wide == narrow,
    }
}

/// A type for the values of both. Unless it [`holds_every`] one, some may turn out not to fit.
pub(crate) fn widen(a: &DataType, b: &DataType) -> Option<DataType> {
    use DataType::*;
    let holds_both = |wide: &&DataType| holds_every(wide, a) && holds_every(wide, b);
    if let Some(exact) = a.unify(b).or_else(|| [a, b].into_iter().find(holds_both).cloned()) {
        return Some(exact);
    }
    let finer = |a: &TimeUnit, b: &TimeUnit| if a.nanos() < b.nanos() { *a } else { *b };
    let is_integer = |data_type: &DataType| data_type.integer_range().is_some();
    let is_number = |data_type: &DataType| data_type.is_float() || is_integer(data_type);
    Some(match (a, b) {
        _ if is_integer(a) && is_integer(b) => Int64,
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
}

/// A column's type with room for values of the `given` type too, in each part that has a wider form. A decimal gets no
/// more than so many digits, unless it has them.
pub(crate) fn wider_for(known: &DataType, given: &DataType, most_digits: u8) -> DataType {
    use DataType::*;
    let as_decimal = |data_type: &DataType| match (data_type, data_type.integer_range()) {
        (Decimal { .. }, _) => Some(data_type.clone()),
        (_, Some(range)) => Some(Decimal { precision: range.end().ilog10() as u8 + 1, scale: 0 }),
        _ => None,
    };
    let wider = match (known, given) {
        _ if known.is_nested() => {
            let (mut wider, parts) = (known.clone(), BTreeMap::from_iter(given.parts()));
            for (name, part) in known.parts() {
                if let (Some(given), Some(place)) = (parts.get(name), wider.part_mut(name)) {
                    *place = wider_for(part, given, most_digits);
                }
            }
            Some(wider)
        }
        (Null, _) | (_, Null) => None,
        (Decimal { .. }, _) | (_, Decimal { .. }) => as_decimal(known).zip(as_decimal(given)).and_then(|(own, its)| {
            let (Decimal { precision, scale }, Decimal { precision: digits, scale: fraction }) =
                (widen(&own, &its)?, own)
            else {
                return None;
            };
            Some(Decimal { precision: precision.min(most_digits).max(digits - fraction + scale).min(76), scale })
        }),
        (Date, Timestamp(_, None)) => Some(given.clone()),
        (Timestamp(own, zone), Timestamp(its, _)) => (its.nanos() < own.nanos()).then(|| Timestamp(*its, zone.clone())),
        _ => widen(known, given),
    };
    wider.unwrap_or_else(|| known.clone())
}
