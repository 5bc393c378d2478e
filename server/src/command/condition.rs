//! The JSON that says which rows `delete` removes.

use serde_json::{Map, Value as Json};
use txnstore::operations::from_json;
use txnstore::operations::json::{DIGITS, parse_keeping_digits};
use txnstore::{DataType, Error, Filter, Given, Result, Schema, Value, Wanted, about_column};

/// A value or a list of them for each column, still to meet the table's types.
pub struct Condition(Map<String, Json>);

impl Condition {
    pub fn parse(text: &str) -> Result<Self> {
        match parse_keeping_digits(text).map_err(|error| error.about("WHERE"))? {
            Json::Object(columns) if !columns.contains_key(DIGITS) => Ok(Self(columns)),
            _ => Err(Error::invalid(r#"WHERE: expected a JSON object of columns, such as {"id": [1, 2]}"#)),
        }
    }

    pub fn into_filter(self, schema: &Schema) -> Result<Filter> {
        let mut columns = Vec::new();
        for (name, json) in self.0 {
            let data_type = schema.column(&name).map_or(&DataType::Null, |column| &column.data_type);
            let given = given(json, data_type).map_err(|error| about_column(&name)(error).about("WHERE"))?;
            columns.push((name, Wanted::Given(given)));
        }
        Ok(Filter(columns))
    }
}

/// The type tells an object that is a struct or a map from one that is a tagged value, such as a date.
fn given(json: Json, data_type: &DataType) -> Result<Given> {
    Ok(match (json, data_type) {
        (json, DataType::List(item) | DataType::FixedSizeList(item, _)) => given(json, item)?,
        (Json::Null, _) => Given::Null,
        (Json::String(text), _) => Given::Loose(Value::String(text)),
        (Json::Array(items), _) => {
            Given::List(items.into_iter().map(|item| given(item, data_type)).collect::<Result<_>>()?)
        }
        (Json::Object(object), _) => match object.get(DIGITS).and_then(Json::as_str) {
            Some(digits) => Given::Value(number(digits, data_type)?),
            None if is_tagged(&object, data_type) => Given::Value(from_json(object.into())?),
            None => {
                let field = |(name, json): (String, Json)| given(json, part(data_type, &name)).map(|part| (name, part));
                Given::Record(object.into_iter().map(field).collect::<Result<_>>()?)
            }
        },
        (plain, _) => Given::Value(from_json(plain)?),
    })
}

fn is_tagged(object: &Map<String, Json>, data_type: &DataType) -> bool {
    let has_names = match data_type {
        DataType::Map(key, _) => matches!(**key, DataType::String | DataType::Json | DataType::Uuid),
        other => matches!(other, DataType::Struct(_)),
    };
    !has_names && object.len() == 1 && object.values().all(Json::is_string)
}

/// The type of what an object holds under this name.
fn part<'a>(data_type: &'a DataType, name: &str) -> &'a DataType {
    match data_type {
        DataType::Struct(fields) => {
            fields.iter().find(|field| field.name == name).map_or(data_type, |field| &field.data_type)
        }
        DataType::Map(_, value) => value,
        _ => data_type,
    }
}

/// A number is just what its digits say, except that for a float a fraction stands for the nearest double.
fn number(digits: &str, data_type: &DataType) -> Result<Value> {
    if let Ok(integer) = digits.parse() {
        return Ok(Value::Integer(integer));
    }
    let is_rounded = data_type.is_float() && digits.contains(['.', 'e', 'E']);
    match digits.parse::<f64>() {
        Ok(double) if is_rounded && double.is_finite() && double != 0.0 => Ok(Value::Float(double)),
        _ => digits.parse().map(Value::Decimal),
    }
}
