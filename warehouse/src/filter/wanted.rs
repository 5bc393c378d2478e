//! A value that a caller gave by name, which may be a list of values, in the table's own types.

use std::borrow::Cow;
use std::collections::HashSet;
use std::mem::discriminant;

use arrow_array::{Array, ArrayRef};
use txnstore_core::{DataType, Error, Result, Value, limits};

use crate::columns::build::column_for_filter;
use crate::columns::cast;
use crate::columns::given::Given;
use crate::columns::misfit::Misfit;
use crate::columns::types::from_type;
use crate::columns::values::value_at;
use crate::interchange::events;
use crate::interchange::sent::read_by_type;

/// A mapping with this one key holds a list of values beyond doubt, unless the column's own values are mappings.
const ANY_OF: &str = "any_of";

/// What a column may hold, or the value of a parameter.
#[derive(Clone, Debug)]
pub enum Wanted {
    /// One value, or a list of them.
    Given(Given),
    /// The same from a host with few types, whose objects need a type to be read.
    Sent(Given),
    /// One value, even if it is a list.
    One(Given),
    /// Each of these, even if together they have the shape of one value.
    Values(Vec<Given>),
    /// The values in these chunks, which are of any type that casts to the column's, or the items of one list.
    Column(Vec<ArrayRef>),
}

/// How a value of type `json` is given.
#[derive(Clone, Copy, PartialEq)]
enum Json {
    Text,
    /// As text, or as what its text would hold, which may be a list.
    Parsed,
}

impl Wanted {
    /// All of it as one value, for a column of this type.
    pub(crate) fn one(&self, data_type: &DataType) -> Result<Given> {
        let given = match self {
            Self::Given(given) | Self::One(given) => given.clone(),
            Self::Sent(sent) => typed(sent, data_type)?,
            Self::Values(values) => Given::List(values.clone()),
            Self::Column(chunks) => Given::List(rows_of(chunks)?),
        };
        Ok(untagged(&given, data_type))
    }

    /// Whether it may be as a JSON parser gives it. A typed column or scalar is only cast.
    fn is_parsed(&self) -> bool {
        matches!(self, Self::Given(_) | Self::Sent(_))
    }

    /// Reads one of its values as in a row.
    pub(crate) fn as_in_row(&self, given: &mut Given, data_type: &DataType) -> Result<()> {
        if self.is_parsed() && events::concerns(data_type) { events::read(given, data_type) } else { Ok(()) }
    }

    pub(crate) fn is_text(&self) -> bool {
        matches!(self, Self::Given(given) | Self::Sent(given) | Self::One(given) if matches!(given.single(), Some(Value::String(_))))
    }

    /// Each value that it offers a column of this type.
    pub(crate) fn values(&self, data_type: &DataType) -> Result<Vec<Given>> {
        self.offered(data_type, Json::Text)
    }

    fn offered(&self, data_type: &DataType, json: Json) -> Result<Vec<Given>> {
        let values = match self {
            Self::Given(given) => Cow::Borrowed(one_or_many(given, data_type, json)?),
            Self::Sent(sent) => return Self::Given(typed(sent, data_type)?).offered(data_type, json),
            Self::One(given) => Cow::Borrowed(std::slice::from_ref(given)),
            Self::Values(values) => Cow::Borrowed(values.as_slice()),
            Self::Column(chunks) if holds_items(chunks, data_type) => {
                Cow::Owned(one_or_many(&Given::List(rows_of(chunks)?), data_type, json)?.to_vec())
            }
            Self::Column(chunks) => Cow::Owned(rows_of(chunks)?),
        };
        limits::check_filter_values(values.len())?;
        Ok(values.iter().map(|given| untagged(given, data_type)).collect())
    }

    pub(super) fn chunks(&self, data_type: &DataType) -> Result<Vec<ArrayRef>> {
        let is_open = data_type.contains(&|part| *part == DataType::Null);
        let may_round = data_type.contains(&|part| matches!(part, DataType::Float16 | DataType::Float32));
        if let Self::Column(chunks) = self
            && !is_open
            && !may_round
            && !holds_items(chunks, data_type)
        {
            limits::check_filter_values(chunks.iter().map(|chunk| chunk.len()).sum())?;
            return chunks.iter().map(|chunk| cast::exact(chunk, data_type).map_err(Misfit::without_row)).collect();
        }
        let mut values = self.offered(data_type, if self.is_parsed() { Json::Parsed } else { Json::Text })?;
        values.iter_mut().try_for_each(|given| self.as_in_row(given, data_type))?;
        if is_open {
            values.retain(|value| !fills_open_part(value, data_type));
        }
        Ok(vec![column_for_filter(values, data_type).map_err(Misfit::without_row)?])
    }

    /// For a column that has held nothing but NULL, and whose type may yet change.
    pub(super) fn only_nulls(&self, data_type: &DataType) -> Result<Vec<ArrayRef>> {
        let mut values = self.values(data_type)?;
        values.retain(Given::is_null);
        Ok(vec![column_for_filter(values, data_type).map_err(Misfit::without_row)?])
    }

    /// The distinct values for a partition key. Text is read as in any selection of partitions.
    pub(super) fn key_values(&self, data_type: &DataType) -> Result<Vec<Option<Value>>> {
        let is_text = |chunk: &ArrayRef| matches!(from_type(chunk.data_type(), 0), Ok(DataType::String));
        let mut values = Vec::new();
        match self {
            Self::Column(chunks) if *data_type != DataType::Null && !chunks.iter().any(is_text) => {
                for chunk in self.chunks(data_type)? {
                    values.extend((0..chunk.len()).map(|row| value_at(&chunk, row)));
                }
            }
            _ => {
                for given in self.values(data_type)? {
                    values.push(key_value(given, data_type)?);
                }
            }
        }
        let mut seen = HashSet::new();
        values.retain(|value| seen.insert(value.as_ref().map(|value| (discriminant(value), value.to_string()))));
        Ok(values)
    }
}

fn rows_of(chunks: &[ArrayRef]) -> Result<Vec<Given>> {
    limits::check_filter_values(chunks.iter().map(|chunk| chunk.len()).sum())?;
    Ok(chunks.iter().map(|chunk| Given::all_from_arrow(chunk)).collect::<Result<Vec<_>>>()?.concat())
}

/// Whether it is a list of values whose JSON is text, as a scan gives it. That is never taken for one JSON array.
fn lists_json_texts(given: &Given, data_type: &DataType) -> bool {
    let are_values = |items: &[Given]| items.iter().all(|item| has_shape(item, data_type, Json::Text));
    matches!(given, Given::List(items) if are_values(items) && is_only_text(given))
}

fn is_only_text(given: &Given) -> bool {
    match given {
        Given::List(items) => items.iter().all(is_only_text),
        other => matches!(other, Given::Null | Given::Value(Value::String(_)) | Given::Loose(Value::String(_))),
    }
}

fn typed(sent: &Given, data_type: &DataType) -> Result<Given> {
    let mut given = sent.clone();
    // Where there is no type to go by, an object that looks like a tagged value is one.
    read_by_type(&mut given, if *data_type == DataType::Null { &DataType::String } else { data_type }).map(|()| given)
}

fn key_value(given: Given, data_type: &DataType) -> Result<Option<Value>> {
    match (given, data_type) {
        (Given::Null, _) => Ok(None),
        (Given::Value(value) | Given::Loose(value) | Given::Narrow(value), DataType::Null) => Ok(Some(value)),
        (_, DataType::Null) => Err(Error::invalid("a list or a mapping cannot name a partition")),
        (Given::Value(Value::String(text)) | Given::Loose(Value::String(text)), _) => {
            Value::parse(&text, data_type).map(Some)
        }
        (given, _) => Ok(value_at(&column_for_filter(vec![given], data_type).map_err(Misfit::without_row)?, 0)),
    }
}

/// Reads a value in the form that operations give it, such as `{"date": "2013-01-01"}`. In a nested column a struct
/// or a map may look like one, and in a `json` column an object may.
fn untagged(given: &Given, data_type: &DataType) -> Given {
    if let Given::Record(fields) = given
        && let [(tag, Given::Value(Value::String(text)) | Given::Loose(Value::String(text)))] = fields.as_slice()
        && !data_type.is_nested()
        && *data_type != DataType::Json
        && let Ok(value) = Value::from_tagged(tag, text)
    {
        return Given::Value(value);
    }
    given.clone()
}

/// Whether the chunks are too shallow to be a column of this type. Polars gives one list as a series of its items.
fn holds_items(chunks: &[ArrayRef], data_type: &DataType) -> bool {
    let Some(Ok(given)) = chunks.first().map(|chunk| from_type(chunk.data_type(), 0)) else { return false };
    let ((given_depth, given_item), (depth, item)) = (innermost_item(&given), innermost_item(data_type));
    // NULLs of no type may stand for lists, unless they are what the column's lists hold.
    given_depth < depth && (*given_item != DataType::Null || *item == DataType::Null)
}

/// How many lists deep a type is, and what they hold. A map counts as a list.
fn innermost_item(data_type: &DataType) -> (usize, &DataType) {
    match data_type {
        DataType::List(item) | DataType::FixedSizeList(item, _) => {
            let (depth, item) = innermost_item(item);
            (depth + 1, item)
        }
        DataType::Map(key, _) => (1, key),
        other => (0, other),
    }
}

/// A list is a list of values, unless its shape is that of one value. If it may be either, it is refused.
fn one_or_many<'a>(given: &'a Given, data_type: &DataType, json: Json) -> Result<&'a [Given]> {
    let is_list = matches!(data_type, DataType::List(_) | DataType::FixedSizeList(..));
    let json = if lists_json_texts(given, data_type) { Json::Text } else { json };
    match given {
        Given::Record(fields) if is_list || !data_type.is_nested() => match fields.as_slice() {
            [(key, Given::List(values))] if key == ANY_OF => Ok(values),
            _ => Ok(std::slice::from_ref(given)),
        },
        Given::List(values) if !has_shape(given, data_type, json) => Ok(values),
        Given::List(values) if values.iter().all(|value| has_shape(value, data_type, json)) => {
            let remedy = match is_list || *data_type == DataType::Json {
                true => format!(r#"write {{"{ANY_OF}": [value, ...]}}"#),
                false => "write each map as a mapping, such as {} for an empty one".to_owned(),
            };
            Err(Error::invalid(format!("this list may be one value of type {data_type} or a list of them; {remedy}")))
        }
        one => Ok(std::slice::from_ref(one)),
    }
}

/// Whether its lists and mappings are where a value of this type has them.
fn has_shape(given: &Given, data_type: &DataType, json: Json) -> bool {
    let has_shape = |given: &Given, data_type: &DataType| has_shape(given, data_type, json);
    match (given, data_type) {
        (Given::Null, _) => true,
        (_, DataType::Json) if json == Json::Parsed => true,
        (Given::List(items), DataType::List(item)) => items.iter().all(|given| has_shape(given, item)),
        (Given::List(items), DataType::FixedSizeList(item, size)) => {
            usize::try_from(*size) == Ok(items.len()) && items.iter().all(|given| has_shape(given, item))
        }
        (Given::List(pairs), DataType::Map(key, value)) => pairs.iter().all(|pair| {
            pair.as_pair().is_some_and(|(its_key, its_value)| has_shape(its_key, key) && has_shape(its_value, value))
        }),
        (Given::Record(_) | Given::Map(_), DataType::Struct(_) | DataType::Map(..)) => true,
        (Given::Value(_) | Given::Loose(_) | Given::Narrow(_), _) => !data_type.is_nested(),
        _ => false,
    }
}

/// Whether it has a value where the column has no type yet, and so has held only NULL. No row has such a value.
fn fills_open_part(given: &Given, data_type: &DataType) -> bool {
    match (given, data_type) {
        (Given::Null, _) => false,
        (_, DataType::Null) => true,
        (Given::List(items), DataType::List(item) | DataType::FixedSizeList(item, _)) => {
            items.iter().any(|given| fills_open_part(given, item))
        }
        (Given::Record(record), DataType::Struct(fields)) => record.iter().any(|(name, given)| {
            fields.iter().any(|field| field.name == *name && fills_open_part(given, &field.data_type))
        }),
        (Given::Record(record), DataType::Map(key, value)) => {
            record.iter().any(|(_, given)| **key == DataType::Null || fills_open_part(given, value))
        }
        (Given::Map(entries), DataType::Map(key, value)) => entries
            .iter()
            .any(|(its_key, its_value)| fills_open_part(its_key, key) || fills_open_part(its_value, value)),
        (Given::List(pairs), DataType::Map(key, value)) => pairs
            .iter()
            .filter_map(Given::as_pair)
            .any(|(its_key, its_value)| fills_open_part(its_key, key) || fills_open_part(its_value, value)),
        _ => false,
    }
}
