//! Columns under Gravitino's names for their types.

use serde_json::{Value as Json, json};
use txnstore::{Column, DataType};

const MOST_DIGITS: u8 = 38;

pub fn column(column: &Column) -> Json {
    json!({"name": column.name, "type": data_type(&column.data_type), "nullable": true})
}

fn data_type(of: &DataType) -> Json {
    match of {
        DataType::Null => "null".into(),
        DataType::Boolean => "boolean".into(),
        DataType::Int8 => "byte".into(),
        DataType::Int16 => "short".into(),
        DataType::Int32 => "integer".into(),
        DataType::Int64 => "long".into(),
        DataType::UInt8 => "byte unsigned".into(),
        DataType::UInt16 => "short unsigned".into(),
        DataType::UInt32 => "integer unsigned".into(),
        DataType::UInt64 => "long unsigned".into(),
        DataType::Float32 => "float".into(),
        DataType::Float64 => "double".into(),
        DataType::Decimal { precision: precision @ ..=MOST_DIGITS, scale } => {
            format!("decimal({precision},{scale})").into()
        }
        DataType::String | DataType::Json => "string".into(),
        DataType::Binary => "binary".into(),
        DataType::FixedSizeBinary(length) => format!("fixed({length})").into(),
        DataType::Uuid => "uuid".into(),
        DataType::Date => "date".into(),
        DataType::Time(_) => "time".into(),
        DataType::Timestamp(_, None) => "timestamp".into(),
        DataType::Timestamp(_, Some(_)) => "timestamp_tz".into(),
        DataType::Duration(_) => "interval_day".into(),
        DataType::List(item) | DataType::FixedSizeList(item, _) => {
            json!({"type": "list", "elementType": data_type(item), "containsNull": true})
        }
        DataType::Struct(fields) => json!({"type": "struct", "fields": fields.iter().map(column).collect::<Json>()}),
        DataType::Map(key, value) => {
            json!({"type": "map", "keyType": data_type(key), "valueType": data_type(value), "valueContainsNull": true})
        }
        other => json!({"type": "external", "catalogString": other.to_string()}),
    }
}
