//! Rows as a JSON parser gives them: times as ISO 8601 text, and objects where a column is `json`.

use std::fmt::Write;

use crate::{DataType, Error, Given, Result, Value, quoted};

/// Whether [`read`] can change a value of this type.
pub(crate) fn concerns(declared: &DataType) -> bool {
    declared.contains(&|part| is_time(part) || *part == DataType::Json)
}

fn is_time(declared: &DataType) -> bool {
    matches!(declared, DataType::Date | DataType::Time(_) | DataType::Timestamp(..) | DataType::Duration(_))
}

/// Turns such values, at any depth, into those of the declared type. What does not fit is left for the cast to refuse.
pub(crate) fn read(given: &mut Given, declared: &DataType) -> Result<()> {
    match (&mut *given, declared) {
        (Given::Value(Value::String(text)) | Given::Loose(Value::String(text)), _) if is_time(declared) => {
            *given = Given::Value(time_of(text, declared)?);
        }
        (Given::Null | Given::Value(Value::String(_)) | Given::Loose(Value::String(_)), _) => {}
        (other, DataType::Json) => {
            let mut text = String::new();
            write_json(other, &mut text)?;
            *given = Given::Value(Value::String(text));
        }
        (Given::List(items), DataType::List(item) | DataType::FixedSizeList(item, _)) => {
            items.iter_mut().try_for_each(|given| read(given, item))?;
        }
        (Given::Record(record), DataType::Struct(fields)) => {
            for (name, value) in record {
                if let Some(field) = fields.iter().find(|field| field.name == *name) {
                    read(value, &field.data_type).map_err(|error| error.about(format!("field {}", quoted(name))))?;
                }
            }
        }
        (_, DataType::Map(key, value)) => read_map(given, key, value)?,
        _ => {}
    }
    Ok(())
}

fn read_map(given: &mut Given, key_type: &DataType, value_type: &DataType) -> Result<()> {
    if let Given::Record(fields) = given {
        *given = Given::Map(fields.drain(..).map(|(key, value)| (Given::Value(Value::String(key)), value)).collect());
    }
    let read_entry = |key: &mut Given, value: &mut Given| read(key, key_type).and_then(|()| read(value, value_type));
    match given {
        Given::Map(entries) => entries.iter_mut().try_for_each(|(key, value)| read_entry(key, value)),
        Given::List(pairs) => pairs.iter_mut().try_for_each(|pair| match pair {
            Given::List(pair) if pair.len() == 2 => {
                read(&mut pair[0], key_type).and_then(|()| read(&mut pair[1], value_type))
            }
            _ => Ok(()),
        }),
        _ => Ok(()),
    }
}

fn time_of(text: &str, declared: &DataType) -> Result<Value> {
    let (value, example) = match declared {
        DataType::Time(_) => (Value::from_tagged("time", text).ok(), "09:30:00"),
        DataType::Duration(_) => (duration_of(text).map(Value::Duration), "PT1H30M"),
        DataType::Date => (moment_of(text), "2025-03-01"),
        _ => (moment_of(text), "2025-03-01T09:30:00Z"),
    };
    let not_iso = || format!("the text {} is not a value of type {declared}; write it as in {example}", quoted(text));
    value.ok_or_else(|| Error::invalid(not_iso()))?.local_if_due(text, declared)
}

/// A date or a timestamp. The year must be whole, so that `01-03-25` is not taken for one of the year 1.
fn moment_of(text: &str) -> Option<Value> {
    let (year, _) = text.trim_start_matches(['+', '-']).split_once('-')?;
    let tag = if text.contains(['T', ' ']) { "timestamp" } else { "date" };
    Value::from_tagged(tag, text).ok().filter(|_| year.len() >= 4)
}

/// In nanoseconds. Years and months have no fixed length, so they are refused.
fn duration_of(text: &str) -> Option<i128> {
    let (sign, unsigned) = text.strip_prefix('-').map_or((1, text), |rest| (-1, rest));
    let parts = unsigned.strip_prefix('P').filter(|parts| !parts.is_empty() && !parts.ends_with('T'))?;
    let (days, time) = parts.split_once('T').unwrap_or((parts, ""));
    let mut nanos = 0_i128;
    for (mut rest, units) in [(days, &[('W', 604_800), ('D', 86_400)][..]), (time, &[('H', 3600), ('M', 60), ('S', 1)])]
    {
        for (letter, seconds) in units {
            let Some((count, later)) = rest.split_once(*letter) else { continue };
            let is_plain = count.bytes().all(|digit| digit.is_ascii_digit() || digit == b'.');
            let Value::Duration(count) = Value::from_tagged("duration", count).ok().filter(|_| is_plain)? else {
                return None;
            };
            (nanos, rest) = (nanos.checked_add(count.checked_mul(*seconds)?)?, later);
        }
        if !rest.is_empty() {
            return None;
        }
    }
    Some(sign * nanos)
}

/// Numbers keep their digits, and dates and times become ISO text.
fn write_json(given: &Given, text: &mut String) -> Result<()> {
    match given {
        Given::Null => text.push_str("null"),
        Given::List(items) => {
            text.push('[');
            for (place, item) in items.iter().enumerate() {
                text.push_str(if place > 0 { "," } else { "" });
                write_json(item, text)?;
            }
            text.push(']');
        }
        Given::Record(fields) => write_object(&mut fields.iter().map(|(name, value)| Ok((name, value))), text)?,
        Given::Map(entries) => {
            let mut fields = entries.iter().map(|(key, value)| match key.single() {
                Some(Value::String(name)) => Ok((name, value)),
                _ => Err(Error::invalid("the keys of a JSON object must be text")),
            });
            write_object(&mut fields, text)?;
        }
        Given::Loose(Value::Float(number)) if number.is_finite() => write_loose_float(*number, text),
        Given::Value(value) | Given::Loose(value) | Given::Narrow(value) => match value {
            Value::Boolean(_) | Value::Integer(_) | Value::Decimal(_) => _ = write!(text, "{value}"),
            Value::Float(number) if number.is_finite() => _ = write!(text, "{number:?}"),
            Value::String(_) | Value::Date(_) | Value::Time(_) | Value::Timestamp { .. } => {
                write_text(&value.to_string(), text)
            }
            _ => return Err(value.misfit(&DataType::Json)),
        },
    }
    Ok(())
}

/// As `JSON.stringify` does. JavaScript sends a safe integer as an integer, so a float such as `2.0` was written so.
fn write_loose_float(number: f64, text: &mut String) {
    let is_safe_integer = number.fract() == 0.0 && number.abs() < (1_u64 << f64::MANTISSA_DIGITS) as f64;
    _ = match number.abs() {
        size if is_safe_integer || size < 1e-6 => write!(text, "{number:?}"),
        size if size < 1e21 => write!(text, "{number}"),
        _ => write!(text, "{}", format!("{number:?}").replace('e', "e+")),
    };
}

fn write_object(fields: &mut dyn Iterator<Item = Result<(&String, &Given)>>, text: &mut String) -> Result<()> {
    text.push('{');
    for (place, field) in fields.enumerate() {
        let (name, value) = field?;
        text.push_str(if place > 0 { "," } else { "" });
        write_text(name, text);
        text.push(':');
        write_json(value, text)?;
    }
    text.push('}');
    Ok(())
}

fn write_text(given: &str, text: &mut String) {
    text.push_str(&serde_json::Value::from(given).to_string());
}
