//! Values as the text and the JSON that `append` reads back.

use txnstore::{DataType, Given, Value, shown};

/// ISO 8601 for dates and times, seconds for a duration, Base64 for bytes, and JSON for what is nested.
pub fn write_text(text: &mut String, given: &Given, data_type: &DataType) {
    use std::fmt::Write;
    let (Given::Value(value) | Given::Loose(value) | Given::Narrow(value)) = given else {
        return write_json(text, given, data_type);
    };
    match value {
        Value::String(own) => text.push_str(own),
        Value::Float(float) if float.is_finite() && matches!(data_type, DataType::Float16 | DataType::Float32) => {
            text.push_str(ryu::Buffer::new().format_finite(*float as f32));
        }
        Value::Float(float) if float.is_finite() => text.push_str(ryu::Buffer::new().format_finite(*float)),
        Value::Binary(_) if *data_type == DataType::Uuid => text.push_str(&shown(given, data_type)),
        other => drop(write!(text, "{other}")),
    }
}

/// A value that JSON lacks is its text. With the type `null`, it writes any JSON that was parsed.
pub fn write_json(text: &mut String, given: &Given, data_type: &DataType) {
    match (given, data_type) {
        (Given::Null, _) => text.push_str("null"),
        (Given::List(items), _) => {
            enclosed(text, ['[', ']'], items, |text, item| write_json(text, item, item_type(data_type)));
        }
        (Given::Record(fields), _) => enclosed(text, ['{', '}'], fields, |text, (name, value)| {
            write_key(text, name);
            write_json(text, value, field_type(data_type, name));
        }),
        (Given::Map(entries), DataType::Map(keys, values)) => {
            // Only text can be the key of an object.
            let is_object = **keys == DataType::String;
            enclosed(text, if is_object { ['{', '}'] } else { ['[', ']'] }, entries, |text, (key, value)| {
                text.extend((!is_object).then_some('['));
                write_json(text, key, keys);
                text.push(if is_object { ':' } else { ',' });
                write_json(text, value, values);
                text.extend((!is_object).then_some(']'));
            });
        }
        (Given::Map(_), _) => unreachable!("only a scan gives a map, with its type"),
        _ if is_bare(given) => write_text(text, given, data_type),
        _ => {
            let mut own = String::new();
            write_text(&mut own, given, data_type);
            text.push_str(&serde_json::Value::String(own).to_string());
        }
    }
}

pub fn write_key(text: &mut String, name: &str) {
    text.push_str(&serde_json::Value::from(name).to_string());
    text.push(':');
}

/// Whether it is a boolean or a finite number.
pub fn is_bare(given: &Given) -> bool {
    let (Given::Value(value) | Given::Loose(value) | Given::Narrow(value)) = given else { return false };
    match value {
        Value::Float(float) => float.is_finite(),
        other => matches!(other, Value::Boolean(_) | Value::Integer(_) | Value::Decimal(_)),
    }
}

pub fn enclosed<T>(
    text: &mut String,
    [open, close]: [char; 2],
    items: impl IntoIterator<Item = T>,
    write: impl Fn(&mut String, T),
) {
    text.push(open);
    for (place, item) in items.into_iter().enumerate() {
        text.extend((place > 0).then_some(','));
        write(text, item);
    }
    text.push(close);
}

/// `null` unless it is a list.
pub fn item_type(list: &DataType) -> &DataType {
    match list {
        DataType::List(item) | DataType::FixedSizeList(item, _) => item,
        _ => &DataType::Null,
    }
}

/// Of a struct's field, or of a map's values. `null` if there is none.
pub fn field_type<'a>(object: &'a DataType, name: &str) -> &'a DataType {
    match object {
        DataType::Map(_, values) => values,
        DataType::Struct(fields) => {
            fields.iter().find(|field| field.name == name).map_or(&DataType::Null, |field| &field.data_type)
        }
        _ => &DataType::Null,
    }
}
