//! Where floats meet integers, decimals and narrower floats.

use super::{DataType, Decimal};

/// The nearest value of a float type, which is an infinity beyond its range.
pub(super) fn nearest(value: f64, of: &DataType) -> f64 {
    match of {
        DataType::Float16 => nearest_float16(value),
        DataType::Float32 => f64::from(value as f32),
        _ => value,
    }
}

fn nearest_float16(value: f64) -> f64 {
    const FRACTION_BITS: i32 = 10;
    const LEAST_EXPONENT: i32 = -14;
    const LARGEST: f64 = 65_504.0;
    if !value.is_finite() {
        return value;
    }
    let exponent = (value.abs().to_bits() >> 52) as i32 - 1023;
    let step = 2f64.powi(exponent.max(LEAST_EXPONENT) - FRACTION_BITS);
    let rounded = (value / step).round_ties_even() * step;
    if rounded.abs() > LARGEST { f64::INFINITY.copysign(value) } else { rounded }
}

pub(super) fn to_integer(value: f64) -> Option<i128> {
    // Beyond this, `as` gives the nearest end of the range.
    let is_in_range = value.abs() < i128::MAX as f64;
    (is_in_range && value.fract() == 0.0).then_some(value as i128)
}

pub(super) fn from_integer(value: i128) -> Option<f64> {
    Some(value as f64).filter(|double| to_integer(*double) == Some(value))
}

pub(super) fn shortest_decimal(value: f64) -> Option<Decimal> {
    format!("{value:e}").parse().ok()
}

/// The float that prints as this decimal, or that is exactly it.
pub(super) fn from_decimal(decimal: &Decimal, of: &DataType) -> Option<f64> {
    let text = decimal.to_string();
    let (float, shortest) = match of {
        DataType::Float64 => text.parse::<f64>().map(|float| (float, format!("{float:e}"))).ok()?,
        _ => text.parse::<f32>().map(|float| (float.into(), format!("{float:e}"))).ok()?,
    };
    let is_decimal = |text: String| text.parse::<Decimal>().is_ok_and(|printed| printed == *decimal);
    // A float has as many digits after the point as it has bits after it.
    let scale = decimal.scale();
    let is_exact =
        || (float * 2f64.powi(scale.into())).fract() == 0.0 && is_decimal(format!("{float:.*}", scale.into()));
    // Hosts give an integer of over 128 bits as a decimal, and an integer is never rounded.
    let is_wide_integer = scale == 0 && decimal.to_integer().is_none();
    ((is_decimal(shortest) && !is_wide_integer) || is_exact()).then_some(float)
}
