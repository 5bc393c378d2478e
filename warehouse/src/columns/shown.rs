//! Values as SQL writes them, which is also how people are shown them.

use txnstore_core::{DataType, Value};

use super::given::Given;

/// An instant is in UTC.
pub(crate) fn text_of(value: &Value, data_type: &DataType) -> String {
    match value {
        Value::Float(float) if *data_type == DataType::Float64 => float_text(*float),
        Value::Float(float) => float_text(Given::printed(*float as f32)),
        Value::Timestamp { .. } => value.to_string().replace('T', " ").replace('Z', "+00"),
        Value::Duration(_) => format!("{value} s"),
        Value::Binary(bytes) if *data_type == DataType::Uuid => uuid_text(bytes),
        Value::Binary(bytes) => format!("x'{}'", String::from_iter(bytes.iter().map(|byte| format!("{byte:02x}")))),
        other => other.to_string(),
    }
}

/// As Python and DuckDB print it.
fn float_text(float: f64) -> String {
    let text = format!("{float:?}").to_ascii_lowercase();
    match text.split_once('e').and_then(|(digits, exponent)| Some((digits, exponent.parse::<i32>().ok()?))) {
        Some((digits, exponent)) => format!("{digits}e{exponent:+03}"),
        None => text,
    }
}

pub(crate) fn uuid_text(bytes: &[u8]) -> String {
    let digits = |(place, byte)| format!("{}{byte:02x}", if [4, 6, 8, 10].contains(&place) { "-" } else { "" });
    bytes.iter().enumerate().map(digits).collect()
}

/// Any value, for people. Text inside a nested one is quoted.
pub fn shown(given: &Given, data_type: &DataType) -> String {
    let inner = |given: &Given, data_type: &DataType| match given.single() {
        Some(Value::String(text)) => format!("'{}'", text.replace('\'', "''")),
        _ => shown(given, data_type),
    };
    let listed = |parts: Vec<String>| parts.join(", ");
    match (given, data_type) {
        (Given::List(items), DataType::List(item) | DataType::FixedSizeList(item, _)) => {
            format!("[{}]", listed(items.iter().map(|given| inner(given, item)).collect()))
        }
        (Given::Record(values), DataType::Struct(fields)) => {
            let field = |((name, given), field): (&(String, Given), &txnstore_core::Column)| {
                format!("{name}: {}", inner(given, &field.data_type))
            };
            format!("{{{}}}", listed(values.iter().zip(fields).map(field).collect()))
        }
        (Given::Map(entries), DataType::Map(keys, values)) => {
            let entry = |(key, value): &(Given, Given)| format!("{}: {}", inner(key, keys), inner(value, values));
            format!("{{{}}}", listed(entries.iter().map(entry).collect()))
        }
        _ => given.single().map_or_else(|| "NULL".to_owned(), |value| text_of(value, data_type)),
    }
}
