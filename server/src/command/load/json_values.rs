//! What plain JSON means in a column of some type.

use txnstore::{DataType, Given, Result, Value, quoted};

use super::notation::{Notation, is_number, number_for};
use crate::command::print;

/// Reads the text that stands for a value which JSON lacks, as it is read in CSV, and keeps every digit of a number.
/// Whatever has the wrong shape is left for the cast to refuse.
pub fn settle(given: &mut Given, declared: &DataType, notation: &Notation) -> Result<()> {
    match (&mut *given, declared) {
        (Given::Null, _) | (Given::Loose(Value::String(_)), DataType::Json) => {}
        (Given::Loose(Value::String(text)), _) if notation.is_named_null(text) => *given = Given::Null,
        (Given::Loose(Value::String(_)), DataType::Null | DataType::String) => {}
        (Given::Loose(Value::String(text)), _) if !declared.is_nested() => {
            *given = exactly(notation.value(text, declared)?);
        }
        (_, DataType::Json) => {
            let mut text = String::new();
            print::write_json(&mut text, given, &DataType::Null);
            *given = Given::Loose(Value::String(text));
        }
        // A short number, whose digits are those that its double prints as.
        (Given::Loose(Value::Float(double)), DataType::Float16 | DataType::Float32 | DataType::Decimal { .. }) => {
            *given = exactly(number_for(ryu::Buffer::new().format(*double), declared).unwrap_or(Value::Float(*double)));
        }
        // A long number, which was written with a point or an exponent.
        (Given::Value(Value::Decimal(digits)), _) if is_number(declared) || *declared == DataType::Null => {
            let float = if *declared == DataType::Null { &DataType::Float64 } else { declared };
            *given =
                exactly(number_for(&format!("{digits}e0"), float).unwrap_or_else(|| Value::Decimal(digits.clone())));
        }
        (Given::List(pairs), DataType::Map(key_type, value_type)) => {
            for pair in pairs {
                if let Given::List(pair) = pair
                    && let [key, value] = &mut pair[..]
                {
                    settle(key, key_type, notation)?;
                    settle(value, value_type, notation)?;
                }
            }
        }
        (Given::List(items), _) => {
            items.iter_mut().try_for_each(|item| settle(item, print::item_type(declared), notation))?;
        }
        (Given::Record(fields), DataType::Struct(_) | DataType::Map(..) | DataType::Null) => {
            for (name, value) in fields {
                let settled = settle(value, print::field_type(declared, name), notation);
                settled.map_err(|error| error.about(format!("field {}", quoted(name))))?;
            }
        }
        _ => {}
    }
    Ok(())
}

/// The reader of rows would take any other decimal for the nearest double.
fn exactly(value: Value) -> Given {
    if matches!(value, Value::Decimal(_)) { Given::Loose(value) } else { Given::Value(value) }
}
