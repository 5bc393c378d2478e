//! Arrow arrays from JSON values that may hold others.

use std::sync::Arc;

use arrow_array::{Array, ArrayRef, ListArray, MapArray, NullArray, StructArray, new_null_array};
use arrow_buffer::{NullBuffer, OffsetBuffer};
use arrow_schema::Field;
use indexmap::IndexMap;
use serde_json::Value as Json;
use txnstore::{Column, DataType, Error, Result, Schema, quoted, to_arrow_schema};

use super::{leaves, shared, unbuildable};

/// Begins the one key of a value that JSON lacks, so that no struct is taken for one.
pub const MARK: char = '\0';
/// Holds a `Map` as a list of its keys and values, by turns.
const MAP_KEY: &str = "\0map";

#[derive(Clone, Copy, PartialEq)]
enum Shape {
    Leaf,
    List,
    Struct,
    Map,
}

pub fn field(name: &str, array: &ArrayRef) -> Field {
    Field::new(name, array.data_type().clone(), true)
}

/// An array for each key of these objects. `what` is what a message calls a key.
pub fn fields(objects: Vec<Json>, known: &[Column], what: &str) -> Result<Vec<(String, ArrayRef)>> {
    let (count, mut by_name) = (objects.len(), IndexMap::<String, Vec<Json>>::new());
    for (row, object) in objects.into_iter().enumerate() {
        let Json::Object(object) = object else { continue };
        for (name, value) in object {
            by_name.entry(name).or_insert_with(|| vec![Json::Null; count])[row] = value;
        }
    }
    let known: IndexMap<_, _> = known.iter().map(|column| (column.name.to_lowercase(), &column.data_type)).collect();
    let build = |(name, values): (String, _)| {
        let wanted = known.get(&name.to_lowercase()).copied().unwrap_or(&DataType::Null);
        match array(values, wanted) {
            Ok(array) => Ok((name, array)),
            Err(error) => Err(error.about(format!("{what} {}", quoted(&name))).with(what, &name)),
        }
    };
    by_name.into_iter().map(build).collect()
}

fn shape(value: &Json, wanted: &DataType) -> Shape {
    match (value, wanted) {
        (Json::Array(_), _) => Shape::List,
        (Json::Object(object), _) if object.contains_key(MAP_KEY) => Shape::Map,
        (Json::Object(object), _) if object.keys().any(|key| key.starts_with(MARK)) => Shape::Leaf,
        (Json::Object(_), DataType::Map(..)) => Shape::Map,
        (Json::Object(_), DataType::Null | DataType::Struct(_)) => Shape::Struct,
        _ => Shape::Leaf,
    }
}

/// `wanted` is the table's type, or `null` if it has none yet.
fn array(values: Vec<Json>, wanted: &DataType) -> Result<ArrayRef> {
    let mut shapes = values.iter().filter(|value| !value.is_null()).map(|value| shape(value, wanted));
    let Some(first) = shapes.next() else { return Ok(shared(NullArray::new(values.len()))) };
    if shapes.any(|other| other != first) {
        return Err(Error::invalid("its values are not all arrays, all objects, all Maps or all single values"));
    }
    let nulls = || values.iter().map(|value| !value.is_null()).collect();
    match first {
        Shape::Leaf => leaves::array(values, wanted),
        Shape::List => list(nulls(), values, wanted),
        Shape::Struct => structure(nulls(), values, wanted),
        Shape::Map => map(nulls(), values, wanted),
    }
}

fn items(value: Json) -> Vec<Json> {
    match value {
        Json::Array(items) => items,
        Json::Object(mut object) => match object.swap_remove(MAP_KEY) {
            Some(entries) => items(entries),
            None => object.into_iter().flat_map(|(key, value)| [key.into(), value]).collect(),
        },
        _ => Vec::new(),
    }
}

fn list(nulls: NullBuffer, values: Vec<Json>, wanted: &DataType) -> Result<ArrayRef> {
    let lists: Vec<_> = values.into_iter().map(items).collect();
    let offsets = OffsetBuffer::from_lengths(lists.iter().map(Vec::len));
    let item = match wanted {
        DataType::List(item) | DataType::FixedSizeList(item, _) => item,
        _ => &DataType::Null,
    };
    let items = array(lists.into_iter().flatten().collect(), item)?;
    ListArray::try_new(Arc::new(field("element", &items)), offsets, items, Some(nulls)).map(shared).map_err(unbuildable)
}

fn structure(nulls: NullBuffer, values: Vec<Json>, wanted: &DataType) -> Result<ArrayRef> {
    let known = if let DataType::Struct(known) = wanted { known.as_slice() } else { &[] };
    let mut given = fields(values, known, "field")?;
    if given.is_empty() {
        // Arrow has no struct without fields, and a missing one is NULL.
        let first = known.first().ok_or_else(|| Error::invalid("an empty object has no type"))?;
        given.push((first.name.clone(), shared(NullArray::new(nulls.len()))));
    }
    let fields = given.iter().map(|(name, array)| field(name, array)).collect();
    StructArray::try_new(fields, given.into_iter().map(|(_, array)| array).collect(), Some(nulls))
        .map(shared)
        .map_err(unbuildable)
}

fn map(nulls: NullBuffer, values: Vec<Json>, wanted: &DataType) -> Result<ArrayRef> {
    let maps: Vec<_> = values.into_iter().map(items).collect();
    let offsets = OffsetBuffer::from_lengths(maps.iter().map(|entries| entries.len() / 2));
    let mut halves = [Vec::new(), Vec::new()];
    maps.into_iter().flatten().enumerate().for_each(|(place, half)| halves[place % 2].push(half));
    let [keys, values] = halves;
    if keys.iter().any(Json::is_null) {
        return Err(Error::invalid("a Map has a key that is null"));
    }
    let (key, value) = match wanted {
        DataType::Map(key, value) => (&**key, &**value),
        _ => (&DataType::Null, &DataType::Null),
    };
    let keys = if keys.is_empty() { no_keys(key)? } else { array(keys, key)? };
    let values = array(values, value)?;
    let pair = vec![field("key", &keys).with_nullable(false), field("value", &values)];
    let entries = StructArray::try_new(pair.into(), vec![keys, values], None).map_err(unbuildable)?;
    let entry = Arc::new(Field::new("key_value", entries.data_type().clone(), false));
    MapArray::try_new(entry, offsets, entries, Some(nulls), false).map(shared).map_err(unbuildable)
}

fn no_keys(wanted: &DataType) -> Result<ArrayRef> {
    let schema = to_arrow_schema(&Schema::new([Column::new("key", wanted.clone())])?);
    Ok(new_null_array(schema.field(0).data_type(), 0))
}
