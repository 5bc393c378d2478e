//! Columns from a host's values, guided by the table's types.

use std::collections::HashMap;

use arrow_array::{ArrayRef, new_null_array};
use arrow_buffer::NullBuffer;
use txnstore_core::{Column, DataType, Error, Result, Value, limits, quoted};

use super::given::{Given, settle};
use super::infer::outermost_type;
use super::misfit::{Fitted, Misfit};
use super::nested::{Lists, into_struct};
use super::types::{to_field, to_type};
use super::values::column_of;

/// A column of these values. `declared` is the table's type, in which `null`, at any depth, leaves
/// the values to decide. Errors name the column, and `first_row` plus the row.
pub fn column_from_given(name: &str, values: Vec<Given>, declared: &DataType, first_row: u64) -> Result<ArrayRef> {
    exact_column(values, declared).map_err(|misfit| misfit.in_column(name, first_row))
}

pub(crate) fn exact_column(values: Vec<Given>, declared: &DataType) -> Fitted<ArrayRef> {
    Builder::new(Value::cast).build(values, declared)
}

/// As [`column_from_given`], for the values that a filter looks for.
pub(crate) fn column_for_filter(values: Vec<Given>, declared: &DataType) -> Fitted<ArrayRef> {
    Builder::new(Value::cast_for_filter).build(values, declared)
}

#[derive(Clone, Copy)]
struct Builder {
    cast: fn(Value, &DataType) -> Result<Value>,
    depth: usize,
}

impl Builder {
    fn new(cast: fn(Value, &DataType) -> Result<Value>) -> Self {
        Self { cast, depth: 0 }
    }

    fn build(self, values: Vec<Given>, declared: &DataType) -> Fitted<ArrayRef> {
        if self.depth > limits::DEPTH {
            return Err(Error::invalid(format!("its values are nested more than {} deep", limits::DEPTH)).into());
        }
        if values.iter().all(Given::is_null) {
            return Ok(new_null_array(&to_type(declared), values.len()));
        }
        let is_open = *declared == DataType::Null;
        let data_type = if is_open { &outermost_type(&values) } else { declared };
        let inner = Self { depth: self.depth + 1, ..self };
        match data_type {
            DataType::List(item) => {
                let (lists, items) = inner.items(values, data_type, item)?;
                Ok(lists.into_list(&to_field("element", item), items)?)
            }
            DataType::FixedSizeList(item, size) => {
                let (lists, items) = inner.items(values, data_type, item)?;
                lists.into_fixed_size_list(&to_field("element", item), *size, items)
            }
            DataType::Struct(fields) => inner.structs(values, data_type, fields),
            DataType::Map(key, value) => inner.maps(values, data_type, key, value),
            _ => self.singles(values, data_type, is_open),
        }
    }

    /// A type that `is_inferred` came from some of the values, so it settles the meaning of no other.
    fn singles(self, values: Vec<Given>, data_type: &DataType, is_inferred: bool) -> Fitted<ArrayRef> {
        let single = |given: Given| match given {
            Given::Null => Ok(None),
            Given::Loose(value) if !is_inferred => (self.cast)(settle(value, data_type)?, data_type).map(Some),
            Given::Narrow(Value::Float(float)) if matches!(data_type, DataType::Decimal { .. }) => {
                (self.cast)(Value::Float(Given::printed(float as f32)), data_type).map(Some)
            }
            Given::Value(value) | Given::Loose(value) | Given::Narrow(value) => (self.cast)(value, data_type).map(Some),
            nested => Err(nested.misfit(data_type)),
        };
        let mut singles = Vec::with_capacity(values.len());
        for (row, given) in values.into_iter().enumerate() {
            singles.push(single(given).map_err(|error| {
                let error = if is_inferred { error.about("no one type holds all its values exactly") } else { error };
                Misfit::at(row, error)
            })?);
        }
        Ok(column_of(singles.iter().map(Option::as_ref), &to_type(data_type))?)
    }

    fn items(self, values: Vec<Given>, list: &DataType, item: &DataType) -> Fitted<(Lists, ArrayRef)> {
        let (lists, items) = flatten(values, |given| match given {
            Given::List(items) => Ok(items),
            other => Err(other.misfit(list)),
        })?;
        let items = self.build(items, item).map_err(|misfit| lists.blame(misfit))?;
        Ok((lists, items))
    }

    fn maps(self, values: Vec<Given>, map: &DataType, key: &DataType, value: &DataType) -> Fitted<ArrayRef> {
        let (lists, entries) = flatten(values, |given| entries(given, map))?;
        let (keys, values) = entries.into_iter().unzip();
        let keys = self.build(keys, key).map_err(|misfit| lists.blame(misfit))?;
        let values = self.build(values, value).map_err(|misfit| lists.blame(misfit))?;
        lists.into_map([&to_field("key", key), &to_field("value", value)], keys, values)
    }

    /// Fields match by name, and a missing one is NULL. With none `declared`, the values decide them.
    fn structs(self, values: Vec<Given>, data_type: &DataType, declared: &[Column]) -> Fitted<ArrayRef> {
        let (rows, nulls, mut fields) = (values.len(), nulls_of(&values), declared.to_vec());
        let mut places: HashMap<_, _> = fields.iter().map(|field| field.name.clone()).zip(0..).collect();
        let mut children = vec![vec![Given::Null; rows]; fields.len()];
        for (row, given) in values.into_iter().enumerate() {
            for (name, value) in named_fields(given, data_type).map_err(|error| Misfit::at(row, error))? {
                let place = match places.get(&name) {
                    Some(place) => *place,
                    None if !declared.is_empty() => return Err(Misfit::at(row, no_such_field(&name))),
                    None if fields.len() == limits::COLUMNS => {
                        let message = format!("its values have over {} different keys; declare a map", limits::COLUMNS);
                        return Err(Misfit::at(row, Error::invalid(message)));
                    }
                    None => {
                        places.insert(name.clone(), fields.len());
                        fields.push(Column::new(name, DataType::Null));
                        children.push(vec![Given::Null; rows]);
                        fields.len() - 1
                    }
                };
                if !std::mem::replace(&mut children[place][row], value).is_null() {
                    let message = format!("the field {} is given twice", quoted(&fields[place].name));
                    return Err(Misfit::at(row, Error::invalid(message)));
                }
            }
        }
        if fields.is_empty() {
            return Err(Error::invalid("an empty object has no type").into());
        }
        let mut built = Vec::with_capacity(fields.len());
        for (field, values) in fields.iter().zip(children) {
            let child = self.build(values, &field.data_type).map_err(|misfit| misfit.in_field(&field.name))?;
            built.push((to_field(&field.name, &field.data_type), child));
        }
        Ok(into_struct(built, nulls)?)
    }
}

pub(super) fn no_such_field(name: &str) -> Error {
    Error::invalid(format!("the table's struct has no field {}, and cannot gain one", quoted(name)))
}

fn nulls_of(values: &[Given]) -> Option<NullBuffer> {
    values.iter().any(Given::is_null).then(|| values.iter().map(|value| !value.is_null()).collect())
}

/// The items of all the values, one after another.
fn flatten<T>(values: Vec<Given>, items_of: impl Fn(Given) -> Result<Vec<T>>) -> Fitted<(Lists, Vec<T>)> {
    let (nulls, mut lengths, mut all) = (nulls_of(&values), Vec::with_capacity(values.len()), Vec::new());
    for (row, given) in values.into_iter().enumerate() {
        let items =
            if given.is_null() { Vec::new() } else { items_of(given).map_err(|error| Misfit::at(row, error))? };
        lengths.push(items.len());
        all.extend(items);
    }
    Ok((Lists::new(lengths, nulls)?, all))
}

fn entries(given: Given, map: &DataType) -> Result<Vec<(Given, Given)>> {
    match given {
        Given::Map(entries) => Ok(entries),
        Given::Record(fields) => {
            Ok(fields.into_iter().map(|(key, value)| (Given::Value(Value::String(key)), value)).collect())
        }
        Given::List(pairs) => {
            let entry = |pair: &Given| pair.as_pair().map(|(key, value)| (key.clone(), value.clone()));
            let entries = pairs.iter().map(entry).collect::<Option<_>>();
            entries.ok_or_else(|| Error::invalid(format!("a list is a value of type {map} only if it holds pairs")))
        }
        other => Err(other.misfit(map)),
    }
}

fn named_fields(given: Given, data_type: &DataType) -> Result<Vec<(String, Given)>> {
    match given {
        Given::Null => Ok(Vec::new()),
        Given::Record(fields) => Ok(fields),
        Given::Map(entries) if entries.is_empty() => Ok(Vec::new()),
        _ if *data_type == DataType::Struct(Vec::new()) => {
            Err(Error::invalid("no one type holds this and the mappings with text keys before it"))
        }
        other => Err(other.misfit(data_type)),
    }
}
