//! Exact decimal numbers of more digits than any column has, since a sum outgrows its column's precision.

use std::cmp::Ordering;
use std::fmt;
use std::str::FromStr;

use num_bigint::{BigInt, Sign};

use crate::error::{Error, Result, quoted};

/// Some 190 digits, which is above what 76 digits summed over 2^64 rows can need.
const MAX_BITS: u64 = 640;
const MAX_SCALE: u8 = 190;

/// Room for every number within those limits, with its sign and its point.
const MAX_TEXT_BYTES: usize = 200;

/// A decimal number. Its text form is plain digits, with as many after the point as its scale.
#[derive(Clone, Debug)]
pub struct Decimal {
    unscaled: BigInt,
    scale: u8,
}

impl Decimal {
    /// The two's-complement integer in these little-endian bytes, divided by 10 to the `scale`.
    pub fn from_le_bytes(unscaled: &[u8], scale: u8) -> Self {
        Self { unscaled: BigInt::from_signed_bytes_le(unscaled), scale }
    }

    /// The inverse of [`Self::from_le_bytes`], in at least `width` bytes.
    pub fn to_le_bytes(&self, width: usize) -> Vec<u8> {
        let mut bytes = self.unscaled.to_signed_bytes_le();
        bytes.resize(width.max(bytes.len()), if self.unscaled.sign() == Sign::Minus { 0xff } else { 0 });
        bytes
    }

    /// The number of digits after the point.
    pub fn scale(&self) -> u8 {
        self.scale
    }

    /// The sum of two decimals of one scale.
    #[doc(hidden)]
    pub fn checked_add(&self, other: &Self) -> Option<Self> {
        let sum = Self { unscaled: &self.unscaled + &other.unscaled, scale: self.scale };
        Some(sum).filter(|sum| self.scale == other.scale && sum.reads_back())
    }

    /// Whether its text parses, as it must for a record that holds it to be read again.
    pub(crate) fn reads_back(&self) -> bool {
        self.unscaled.bits() <= MAX_BITS && self.scale <= MAX_SCALE
    }

    pub(super) fn negated(&self) -> Self {
        Self { unscaled: -&self.unscaled, scale: self.scale }
    }

    pub(super) fn times(&self, count: u64) -> Self {
        Self { unscaled: &self.unscaled * count, scale: self.scale }
    }

    /// The same number at another scale, unless that would lose a digit.
    pub(super) fn rescaled(&self, scale: u8) -> Option<Self> {
        let factor = power_of_ten(scale.abs_diff(self.scale));
        if scale >= self.scale {
            return Some(Self { unscaled: &self.unscaled * factor, scale });
        }
        (&self.unscaled % &factor == BigInt::ZERO).then(|| Self { unscaled: &self.unscaled / factor, scale })
    }

    pub(super) fn fits(&self, precision: u8) -> bool {
        self.unscaled.magnitude() < power_of_ten(precision).magnitude()
    }

    pub(super) fn to_integer(&self) -> Option<i128> {
        i128::try_from(self.rescaled(0)?.unscaled).ok()
    }
}

fn power_of_ten(exponent: u8) -> BigInt {
    BigInt::from(10).pow(exponent.into())
}

impl From<i128> for Decimal {
    fn from(integer: i128) -> Self {
        Self { unscaled: integer.into(), scale: 0 }
    }
}

impl PartialOrd for Decimal {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        if self.scale == other.scale {
            return Some(self.unscaled.cmp(&other.unscaled));
        }
        let scale = self.scale.max(other.scale);
        self.rescaled(scale)?.partial_cmp(&other.rescaled(scale)?)
    }
}

impl PartialEq for Decimal {
    fn eq(&self, other: &Self) -> bool {
        self.partial_cmp(other) == Some(Ordering::Equal)
    }
}

impl fmt::Display for Decimal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let scale = usize::from(self.scale);
        let digits = format!("{:0>1$}", self.unscaled.magnitude().to_string(), scale + 1);
        let (whole, fraction) = digits.split_at(digits.len() - scale);
        let sign = if self.unscaled.sign() == Sign::Minus { "-" } else { "" };
        write!(f, "{sign}{whole}{}{fraction}", if scale > 0 { "." } else { "" })
    }
}

impl FromStr for Decimal {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        parse(text)
            .ok_or_else(|| Error::invalid(format!("{} is not a decimal of up to {MAX_SCALE} digits", quoted(text))))
    }
}

fn parse(text: &str) -> Option<Decimal> {
    let (number, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
    let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
    let digits = whole.strip_prefix(['-', '+']).unwrap_or(whole).bytes().chain(fraction.bytes());
    if text.len() > MAX_TEXT_BYTES || !digits.clone().all(|byte| byte.is_ascii_digit()) {
        return None;
    }
    let unscaled: BigInt = format!("{whole}{fraction}").parse().ok()?;
    let scale = fraction.len() as i32 - i32::from(exponent.parse::<i16>().ok()?);
    let shift = u8::try_from(scale.unsigned_abs()).ok()?;
    let decimal = if scale >= 0 {
        Decimal { unscaled, scale: shift }
    } else {
        Decimal { unscaled: unscaled * power_of_ten(shift), scale: 0 }
    };
    Some(decimal).filter(Decimal::reads_back)
}
