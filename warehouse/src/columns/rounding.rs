//! Between doubles and the digits of decimals, for the SQL that asks to round.

use arrow_buffer::i256;

use super::kernels::power_of_ten;

/// The powers of ten that are doubles.
const EXACT_POWERS: [f64; 23] = {
    let (mut powers, mut exponent) = ([1.0; 23], 1);
    while exponent < powers.len() {
        powers[exponent] = powers[exponent - 1] * 10.0;
        exponent += 1;
    }
    powers
};

pub(crate) fn nearest_double(digits: i256, scale: u8) -> f64 {
    match (digits.to_i128(), EXACT_POWERS.get(usize::from(scale))) {
        (Some(whole), _) if scale == 0 => i64::try_from(whole).map_or_else(|_| whole as f64, |short| short as f64),
        (Some(short), Some(power)) if short.unsigned_abs() < 1 << 53 => short as i64 as f64 / power,
        _ => format!("{digits}e-{scale}").parse().unwrap_or(f64::NAN),
    }
}

/// Moves the point this many places to the right, or with a negative number to the left, where a half is rounded away
/// from zero. Gives none if the digits overflow.
pub(crate) fn shifter(places: i32) -> impl Fn(i256) -> Option<i256> {
    let factor = power_of_ten(places.unsigned_abs());
    move |digits| match factor {
        _ if places == 0 || digits == i256::ZERO => Some(digits),
        _ if places > 0 => digits.checked_mul(factor?),
        Some(factor) => {
            let half = factor.wrapping_div(i256::from_i128(2)).wrapping_mul(digits.signum());
            digits.checked_add(half)?.checked_div(factor)
        }
        None => Some(i256::ZERO),
    }
}

/// The digits, at this scale, of the shortest decimal that prints as the double. A half is rounded away from zero.
pub(crate) fn rounded_digits(double: f64, scale: i32) -> Option<i256> {
    // Below this, multiplying errs by far less than the margin.
    const SMALL: f64 = 1e12;
    const MARGIN: f64 = 0.01;

    let scaled = usize::try_from(scale).ok().and_then(|scale| EXACT_POWERS.get(scale)).map(|power| double * power);
    if let Some(scaled) = scaled.filter(|scaled| scaled.abs() < SMALL && (scaled.fract().abs() - 0.5).abs() > MARGIN) {
        return Some(i256::from_i128((scaled.round() as i64).into()));
    }
    let printed = format!("{double:e}");
    let (significand, exponent) = printed.split_once('e')?;
    let (whole, fraction) = significand.split_once('.').unwrap_or((significand, ""));
    let digits = i256::from_i128(format!("{whole}{fraction}").parse().ok()?);
    shifter(scale + exponent.parse::<i32>().ok()? - fraction.len() as i32)(digits)
}
