//! Comparing two columns, row by row. Nothing is rounded for it, and NaN equals itself and is above every number.

use std::cmp::Ordering;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef};
use arrow_buffer::{BooleanBuffer, Buffer, i256};
use arrow_schema::DataType as Arrow;
use txnstore_core::{Decimal, Result};

use super::call::row_mask;
use crate::columns::comparable::Encoder;
use crate::columns::kernels::{digits, nanos_per_count, power_of_ten, printed_doubles};
use crate::columns::layouts::{byte_strings, counts, doubles};
use crate::columns::rounding::nearest_double;

/// Which outcomes make it true.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Comparison {
    pub less: bool,
    pub equal: bool,
    pub greater: bool,
}

impl Comparison {
    pub const EQUAL: Self = Self { less: false, equal: true, greater: false };
    pub const LESS: Self = Self { less: true, equal: false, greater: false };
    pub const GREATER: Self = Self { less: false, equal: false, greater: true };
    pub const UNEQUAL: Self = Self::EQUAL.opposite();
    pub const AT_LEAST: Self = Self::LESS.opposite();
    pub const AT_MOST: Self = Self::GREATER.opposite();

    pub const fn opposite(self) -> Self {
        Self { less: !self.less, equal: !self.equal, greater: !self.greater }
    }

    /// The rows that have one of its outcomes.
    pub(super) fn among(self, orders: &Orders) -> BooleanBuffer {
        let outcomes = [(self.less, &orders.less), (self.equal, &orders.equal), (self.greater, &orders.greater)];
        let chosen = outcomes.into_iter().filter(|(is_chosen, _)| *is_chosen);
        chosen.fold(BooleanBuffer::new_unset(orders.less.len()), |all, (_, rows)| &all | rows)
    }
}

/// The rows in which the left value is so. Where either is NULL this means nothing.
pub(crate) struct Orders {
    pub less: BooleanBuffer,
    pub equal: BooleanBuffer,
    pub greater: BooleanBuffer,
}

impl Orders {
    /// Their types are of one family. A column of one row stands for that value in every row.
    pub fn of(left: &ArrayRef, right: &ArrayRef, rows: usize) -> Result<Self> {
        let pairs = Pairs { rows, left: row_mask(left), right: row_mask(right) };
        let is_count = |data_type: &Arrow| data_type.is_integer() && *data_type != Arrow::UInt64;
        Ok(match (left.data_type(), right.data_type()) {
            (Arrow::Boolean, _) => {
                let (left, right) = (left.as_boolean(), right.as_boolean());
                pairs.order(|a, b| left.value(a).cmp(&right.value(b)))
            }
            (Arrow::Utf8 | Arrow::Binary | Arrow::FixedSizeBinary(_), _) => {
                let (left, right) = (byte_strings(left)?, byte_strings(right)?);
                pairs.order(|a, b| left.value(a).cmp(right.value(b)))
            }
            (own, other) if (is_count(own) && is_count(other)) || (own.is_temporal() && own == other) => {
                let (left, right) = (counts(left), counts(right));
                let (left, right): (&[i64], &[i64]) = (left.values(), right.values());
                pairs.order(|a, b| left[a].cmp(&right[b]))
            }
            (own, other) if own.is_temporal() => {
                let (own, other) = (i128::from(nanos_per_count(own)), i128::from(nanos_per_count(other)));
                let (left, right) = (counts(left), counts(right));
                pairs.order(|a, b| (i128::from(left.value(a)) * own).cmp(&(i128::from(right.value(b)) * other)))
            }
            (own, other) if own.is_floating() && other.is_floating() => {
                let (left, right) = (doubles(left), doubles(right));
                let (left, right): (&[f64], &[f64]) = (left.values(), right.values());
                pairs.order(|a, b| of_floats(left[a], right[b]))
            }
            (own, _) if own.is_floating() => float_with_exact(left, right, pairs),
            (_, other) if other.is_floating() => {
                let Self { less, equal, greater } = Self::of(right, left, rows)?;
                Self { less: greater, equal, greater: less }
            }
            (own, _) if own.is_numeric() => exact_numbers(left, right, pairs),
            (nested, _) => {
                let encoder = Encoder::new([nested])?;
                let encode = |column| encoder.encode(std::slice::from_ref(column));
                let (left, right) = (encode(left)?, encode(right)?);
                pairs.order(|a, b| left.row(a).cmp(&right.row(b)))
            }
        })
    }
}

/// With each side's [`row_mask`].
#[derive(Clone, Copy)]
struct Pairs {
    rows: usize,
    left: usize,
    right: usize,
}

impl Pairs {
    fn order(self, compare: impl Fn(usize, usize) -> Ordering) -> Orders {
        let (mut less, mut greater) = (Vec::new(), Vec::new());
        for start in (0..self.rows).step_by(64) {
            let (mut less_bits, mut greater_bits) = (0u64, 0u64);
            for (bit, row) in (start..self.rows.min(start + 64)).enumerate() {
                let order = compare(row & self.left, row & self.right);
                less_bits |= u64::from(order.is_lt()) << bit;
                greater_bits |= u64::from(order.is_gt()) << bit;
            }
            less.push(less_bits.to_le());
            greater.push(greater_bits.to_le());
        }
        let [less, greater] = [less, greater].map(|words| BooleanBuffer::new(Buffer::from_vec(words), 0, self.rows));
        Orders { equal: !&(&less | &greater), less, greater }
    }
}

fn of_floats(left: f64, right: f64) -> Ordering {
    left.partial_cmp(&right).unwrap_or_else(|| left.is_nan().cmp(&right.is_nan()))
}

fn exact_numbers(left: &ArrayRef, right: &ArrayRef, pairs: Pairs) -> Orders {
    let ((left, own), (right, other)) = (digits(left), digits(right));
    // What overflows on the way to the finer scale is beyond every value that has that scale.
    let scaled = |by: i8| {
        let factor = (by > 0).then(|| power_of_ten(by as u32)).flatten();
        move |value: i256| match factor {
            Some(factor) => {
                value.checked_mul(factor).unwrap_or(if value.is_negative() { i256::MIN } else { i256::MAX })
            }
            None => value,
        }
    };
    let (scale_left, scale_right) = (scaled(other - own), scaled(own - other));
    pairs.order(|a, b| scale_left(left.value(a)).cmp(&scale_right(right.value(b))))
}

/// A float means its exact value to an integer, and to a decimal the shortest one that prints as it.
fn float_with_exact(floats: &ArrayRef, exact: &ArrayRef, pairs: Pairs) -> Orders {
    let is_integer = exact.data_type().is_integer();
    let (floats, (exact, scale)) = (if is_integer { doubles(floats) } else { printed_doubles(floats) }, digits(exact));
    let nearest: Vec<f64> = exact.values().iter().map(|value| nearest_double(*value, scale as u8)).collect();
    pairs.order(|a, b| {
        let (float, value) = (floats.value(a), exact.value(b));
        of_floats(float, nearest[b]).then_with(|| match is_integer {
            true => (float as i128).cmp(&value.as_i128()),
            false => {
                let (printed, value) =
                    (format!("{float:e}").parse(), Decimal::from_le_bytes(&value.to_le_bytes(), scale as u8));
                printed.ok().and_then(|printed: Decimal| printed.partial_cmp(&value)).unwrap_or(Ordering::Equal)
            }
        })
    })
}
