//! The cast of a column, the cast of one value, and a column built from a host's values all agree.

use arrow_array::{Array, ArrayRef};
use rand::rngs::Xoshiro256PlusPlus as Dice;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use txnstore_core::{DataType, Value};

use super::build::column_from_given;
use super::cast::exact;
use super::given::Given;
use super::types::to_type;
use super::values::{NANOS_PER_DAY, column_of, value_at};

const TYPES: &str = "bool int8 int16 int32 int64 uint8 uint16 uint32 uint64 float16 float32 float64 \
    decimal(3,0) decimal(5,5) decimal(18,2) decimal(38,0) decimal(38,18) decimal(38,30) decimal(76,0) decimal(76,40) \
    string json binary fixed_size_binary(3) uuid date time[ms] time[us] time[ns] duration[ms] duration[us] duration[ns] \
    timestamp[ms] timestamp[us] timestamp[ns] timestamp[ms,UTC] timestamp[ns,Asia/Tokyo]";

fn types() -> Vec<DataType> {
    TYPES.split_whitespace().map(|name| name.parse().unwrap()).collect()
}

/// Near a power of two or of ten, where types end and floats begin to skip.
fn integer(dice: &mut Dice) -> i128 {
    let round = match dice.random_range(0..4) {
        0 => 1 << [7, 8, 11, 15, 16, 24, 31, 32, 53, 60, 63, 64, 100].choose(dice).unwrap(),
        1 => 10i128.pow(dice.random_range(0..24)),
        2 => i128::from(dice.random::<i64>() >> dice.random_range(0..64)),
        _ => dice.random_range(0..100),
    };
    (round + [-1, 0, 0, 1].choose(dice).unwrap()) * [1, 1, -1].choose(dice).unwrap()
}

fn any_value(dice: &mut Dice) -> Value {
    let number = format!("{}e{}", integer(dice), [0, 0, -1, -2, -5, -18, -25, 30].choose(dice).unwrap());
    let nanos = integer(dice) % (1 << 70) * [1, 1000, 1_000_000, NANOS_PER_DAY].choose(dice).unwrap();
    let specials = [f64::NAN, f64::INFINITY, -0.0, f64::MAX, 5e-324, 0.1 + 0.2, 65_504.0, 65_520.0, 2f64.powi(-24)];
    let texts = ["", "1", "2024-01-01", "00000000-0000-0000-0000-0000000000Aa", "+0000000-0000-0000-0000-000000000000"];
    match dice.random_range(0..14) {
        0 => Value::Boolean(dice.random()),
        1 => Value::Integer(integer(dice)),
        2 => Value::Float(number.parse().unwrap()),
        3 => Value::Float(number.parse::<f32>().unwrap().into()),
        4 => Value::Float(integer(dice) as f64 / 2f64.powi(dice.random_range(0..26))),
        5 => Value::Float(*specials.choose(dice).unwrap()),
        6 | 7 => Value::Decimal(number.parse().unwrap()),
        8 => Value::from(*texts.choose(dice).unwrap()),
        9 => Value::Binary(vec![dice.random(); *[0, 3, 16].choose(dice).unwrap()]),
        10 => Value::Date(integer(dice) as i32),
        11 => Value::Time(nanos),
        12 => Value::Duration(nanos),
        _ => Value::Timestamp { nanos, zoned: dice.random() },
    }
}

/// A value has no width, and so a narrow float stands as the double that prints as it does.
fn meaning(value: &Value, from: &DataType, to: &DataType) -> Value {
    match (value, from, to) {
        (Value::Float(float), DataType::Float16 | DataType::Float32, DataType::Decimal { .. }) => {
            Value::Float((*float as f32).to_string().parse().unwrap())
        }
        _ => value.clone(),
    }
}

#[test]
fn every_route_takes_and_refuses_the_same_values() {
    let (types, mut dice) = (types(), Dice::seed_from_u64(1));
    let values_of_a_type = if std::env::var_os("TXNSTORE_SOAK").is_some() { 5000 } else { 100 };
    let (mut taken, mut refused) = (0, 0);
    for from in &types {
        let values = std::iter::repeat_with(|| any_value(&mut dice)).filter_map(|value| value.cast(from).ok());
        for value in values.take(values_of_a_type) {
            let array = column_of([None, Some(&value)].into_iter(), &to_type(from)).unwrap();
            let given = Given::from_arrow(&array, 1).unwrap();
            assert_eq!(given.single(), Some(&value), "{from}");
            for to in &types {
                let expected = meaning(&value, from, to).coerce(to).map_err(|_| Some(1.into()));
                let outcome = |column: txnstore_core::Result<ArrayRef>| match column {
                    Ok(column) => {
                        assert_eq!((column.data_type(), column.null_count()), (&to_type(to), 1));
                        Ok(value_at(&column, 1).unwrap())
                    }
                    Err(error) => Err(error.context().get("row").cloned()),
                };
                let cast = exact(&array, to).map_err(|misfit| misfit.counted_from(0));
                assert_eq!(outcome(cast), expected, "casting {value:?} from {from} to {to}");
                let built = column_from_given("c", vec![Given::Null, given.clone()], to, 0);
                assert_eq!(outcome(built), expected, "building {value:?} as {to}");
                *(if expected.is_ok() { &mut taken } else { &mut refused }) += 1;
            }
        }
    }
    assert!(taken > 10_000 && refused > 10_000, "{taken} taken, {refused} refused");
}

#[test]
fn a_float16_is_rounded_as_arrow_rounds_it() {
    let mut dice = Dice::seed_from_u64(2);
    for _ in 0..10_000 {
        // Few bits, so that many lie halfway between two values.
        let fraction =
            Value::Float(f64::from(dice.random_range(-9000..9000) | 1) / 2f64.powi(dice.random_range(1..40)));
        let by_arrow = value_at(&column_of([Some(&fraction)].into_iter(), &to_type(&DataType::Float16)).unwrap(), 0);
        let expected = by_arrow.filter(|rounded| *rounded != Value::Float(0.0));
        assert_eq!(fraction.clone().cast_for_filter(&DataType::Float16).ok(), expected, "{fraction}");
    }
}
