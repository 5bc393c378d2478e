//! Arithmetic. That of integers and decimals is exact or fails, and that of floats is IEEE 754's.

use arrow_buffer::i256;
use txnstore_core::{DataType, Error, Result, Value};

use super::family::{Family, WIDEST, exact_type, scale_of};
use super::functions::Definition;
use super::functions::Takes::{Integer, Number};
use super::syntax::Operator;
use crate::columns::given::Given;
use crate::columns::kernels::power_of_ten;
use crate::columns::rounding::{rounded_digits, shifter};
use crate::expression::{Call, Expr, Function, Place};

pub(super) const FUNCTIONS: &[Definition] = &[
    Definition::new("abs", &[Number], |place, arguments| map(place, arguments, f64::abs, i256::checked_abs)),
    Definition::new("floor", &[Number], |place, arguments| to_whole(place, arguments, Direction::Down)),
    Definition::new("ceil ceiling", &[Number], |place, arguments| to_whole(place, arguments, Direction::Up)),
    Definition::new("round", &[Number, Integer], round).last_is_optional(),
    Definition::new("isnan", &[Number], |place, arguments| {
        let kernel = |call: &Call<'_>| {
            let number = call.double(0);
            call.booleans(|row| Ok(number(row).is_nan()))
        };
        Expr::call(Function::new(place, kernel), arguments, DataType::Boolean)
    }),
];

pub(super) fn gives_float(operator: Operator, left: &Expr, right: &Expr) -> bool {
    left.data_type.is_float() || right.data_type.is_float() || operator == Operator::Divide
}

pub(super) fn arithmetic(place: &Place, operator: Operator, left: Expr, right: Expr) -> Result<Expr> {
    // Bounds pass through a function's first argument.
    let (left, right) = if operator == Operator::Add && left.is_constant() { (right, left) } else { (left, right) };
    let (own, other) = (left.data_type.clone(), right.data_type.clone());
    if gives_float(operator, &left, &right) {
        let is_narrow = (own.is_float() || other.is_float()) && own != DataType::Float64 && other != DataType::Float64;
        let to = if is_narrow { DataType::Float32 } else { DataType::Float64 };
        return Expr::call(Function::new(place, move |call| of_floats(call, operator)), vec![left, right], to);
    }
    let (own_scale, other_scale) = (scale_of(&own), scale_of(&other));
    let scale = if operator == Operator::Multiply { own_scale + other_scale } else { own_scale.max(other_scale) };
    if scale > WIDEST {
        return Err(Error::invalid(format!(
            "the product would have more than {WIDEST} digits after the point; round first"
        )));
    }
    let function = Function::new(place, move |call| of_exact(call, operator, [own_scale, other_scale]));
    let is_rising = matches!(operator, Operator::Add | Operator::Subtract);
    Expr::call(function.rising_if(is_rising), vec![left, right], exact_type(&own, &other, scale))
}

fn of_floats(call: &Call<'_>, operator: Operator) -> Result<arrow_array::ArrayRef> {
    let (left, right, is_narrow) = (call.double(0), call.double(1), *call.to == DataType::Float32);
    let in_width = |double: f64| if is_narrow { (double as f32).into() } else { double };
    call.floats(|row| {
        let (left, right) = (in_width(left(row)), in_width(right(row)));
        Ok(match operator {
            Operator::Add => left + right,
            Operator::Subtract => left - right,
            Operator::Multiply => left * right,
            Operator::Divide => left / right,
            Operator::Remainder => left % right,
        })
    })
}

fn of_exact(call: &Call<'_>, operator: Operator, scales: [u8; 2]) -> Result<arrow_array::ArrayRef> {
    let (left, right) = (call.digits(0), call.digits(1));
    let shift = |own: u8| if operator == Operator::Multiply { 0 } else { i32::from(scale_of(call.to) - own) };
    let [shift_left, shift_right] = scales.map(|own| shifter(shift(own)));
    call.exact(|row| {
        let (Some(left), Some(right)) = (shift_left(left(row)), shift_right(right(row))) else { return Ok(None) };
        Ok(match operator {
            Operator::Add => left.checked_add(right),
            Operator::Subtract => left.checked_sub(right),
            Operator::Multiply => left.checked_mul(right),
            _ if right == i256::ZERO => return Err(Error::invalid("there is no remainder of a division by zero")),
            _ => left.checked_rem(right),
        })
    })
}

pub(super) fn negate(place: &Place, value: Expr) -> Result<Expr> {
    match Family::of(&value.data_type) {
        Family::Null | Family::Number => map(place, vec![value], |double| -double, i256::checked_neg),
        Family::Duration => {
            let kernel = |call: &Call<'_>| {
                let nanos = call.nanos(0);
                call.times(|row| Ok(-nanos(row)))
            };
            let data_type = value.data_type.clone();
            Expr::call(Function::new(place, kernel), vec![value], data_type)
        }
        _ => Err(Error::invalid(format!("a value of type {} has no sign", value.data_type))),
    }
}

/// A float keeps its type, and any other number gets room.
fn result_type(of: &DataType, scale: u8) -> DataType {
    if of.is_float() || *of == DataType::Null { of.clone() } else { exact_type(of, of, scale) }
}

fn map(
    place: &Place,
    arguments: Vec<Expr>,
    of_float: fn(f64) -> f64,
    of_digits: fn(i256) -> Option<i256>,
) -> Result<Expr> {
    let to = result_type(&arguments[0].data_type, scale_of(&arguments[0].data_type));
    Expr::call(Function::new(place, move |call| each_number(call, &of_float, &of_digits)), arguments, to)
}

fn each_number(
    call: &Call<'_>,
    of_float: &dyn Fn(f64) -> f64,
    of_digits: &dyn Fn(i256) -> Option<i256>,
) -> Result<arrow_array::ArrayRef> {
    if call.to.is_float() {
        let number = call.double(0);
        return call.floats(|row| Ok(of_float(number(row))));
    }
    let digits = call.digits(0);
    call.exact(|row| Ok(of_digits(digits(row))))
}

#[derive(Clone, Copy, PartialEq)]
enum Direction {
    Down,
    Up,
}

fn to_whole(place: &Place, arguments: Vec<Expr>, direction: Direction) -> Result<Expr> {
    let one = power_of_ten(scale_of(&arguments[0].data_type).into()).unwrap_or(i256::ONE);
    let of_digits = move |digits: i256| {
        let (whole, rest) = (digits.checked_div(one)?, digits.checked_rem(one)?);
        Some(match direction {
            Direction::Down if rest.is_negative() => whole - i256::ONE,
            Direction::Up if rest.is_positive() => whole + i256::ONE,
            _ => whole,
        })
    };
    let (of_float, to) =
        (if direction == Direction::Down { f64::floor } else { f64::ceil }, result_type(&arguments[0].data_type, 0));
    Expr::call(
        Function::new(place, move |call| each_number(call, &of_float, &of_digits)).rising_if(true),
        arguments,
        to,
    )
}

/// A half is rounded away from zero, and a float is rounded as it prints.
fn round(place: &Place, mut arguments: Vec<Expr>) -> Result<Expr> {
    const MOST_PLACES: i128 = 400;
    let places = match arguments.drain(1..).next() {
        None => 0,
        Some(places) if places.is_always_null() => return Ok(Expr::null(DataType::Null)),
        Some(places) => match places.as_value() {
            Some(Value::Integer(places)) => places.clamp(-MOST_PLACES, MOST_PLACES) as i32,
            _ => return Err(Error::invalid("round needs a constant for its number of places")),
        },
    };
    let of = arguments[0].data_type.clone();
    let (own_scale, is_narrow) = (i32::from(scale_of(&of)), of != DataType::Float64);
    let (kept, scale) = (places.min(own_scale), places.clamp(0, own_scale));
    let (drop_digits, pad) = (shifter(kept - own_scale), shifter(scale - kept));
    let of_digits = move |digits| pad(drop_digits(digits)?);
    let of_float = move |float: f64| {
        let printed = if is_narrow { Given::printed(float as f32) } else { float };
        // A float whose digits overflow has none after the point.
        rounded_digits(printed, places).map_or(float, |digits| as_double(digits, places).copysign(float))
    };
    Expr::call(
        Function::new(place, move |call| each_number(call, &of_float, &of_digits)),
        arguments,
        result_type(&of, scale as u8),
    )
}

fn as_double(digits: i256, places: i32) -> f64 {
    match u8::try_from(places) {
        Ok(scale) => crate::columns::rounding::nearest_double(digits, scale),
        Err(_) => format!("{digits}e{}", -places).parse().unwrap_or(f64::NAN),
    }
}
