//! Partition names: Hive's `key=value/key=value`, with one canonical text for each value.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

use schemars::JsonSchema;
use serde::Serialize;

use crate::error::{Error, Result, quoted, suggestion};
use crate::limits;
use crate::values::{Column, DataType, Schema, Value};

pub(crate) const NULL_MARKER: &str = "__HIVE_DEFAULT_PARTITION__";

/// One partition: Hive's name for it, or a value for each key.
#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
#[serde(untagged)]
#[non_exhaustive]
pub enum Partition {
    Name(String),
    Values(BTreeMap<String, Option<Value>>),
}

impl Partition {
    /// The keys in a partition's name, in order.
    pub fn keys_in(name: &str) -> Result<Vec<String>> {
        Ok(split(name)?.into_iter().map(|(key, _)| key).collect())
    }
}

impl From<&str> for Partition {
    fn from(name: &str) -> Self {
        Self::Name(name.to_owned())
    }
}

/// A table's partition keys. An unpartitioned table has none, and its one partition is named "".
#[derive(Clone, Debug)]
pub struct Partitioning {
    /// A key whose type is not yet fixed has type `null`, and takes a value of any.
    keys: Vec<Column>,
}

impl Partitioning {
    /// These keys, typed as `schema` has them unless they are `tentative`.
    pub fn new(keys: &[String], schema: &Schema, tentative: &BTreeSet<String>) -> Self {
        let key = |name: &String| {
            let column = schema.column(name).filter(|column| !tentative.contains(&column.name));
            Column::new(name, column.map_or(DataType::Null, |column| column.data_type.clone()))
        };
        Self { keys: keys.iter().map(key).collect() }
    }

    /// The keys, in order.
    pub fn keys(&self) -> &[Column] {
        &self.keys
    }

    /// The place of the key of this name, in any case.
    pub fn position(&self, name: &str) -> Option<usize> {
        let name = name.to_lowercase();
        self.keys.iter().position(|key| key.name.to_lowercase() == name)
    }

    /// Fails if a key has a type whose values have no one text.
    pub fn check_types(&self) -> Result<()> {
        match self.keys.iter().find(|key| !key.data_type.can_partition()) {
            None => Ok(()),
            Some(Column { name, data_type }) => Err(Error::invalid(format!(
                "the partition key {} cannot be of type {data_type}; use integers, decimals, strings, booleans, dates or times",
                quoted(name)
            ))
            .with("column", name)),
        }
    }

    /// Fails unless a table of these columns has every key, and something else to put in its files.
    pub fn check_fits(&self, schema: &Schema) -> Result<()> {
        self.keys
            .iter()
            .try_for_each(|key| schema.require(&key.name).map(drop))
            .map_err(|error| error.about("a partition key must be a column"))?;
        if schema.columns().len() == self.keys.len() {
            return Err(Error::invalid("a table needs at least one column that is not a partition key"));
        }
        Ok(())
    }

    /// The name of the partition with these values, one for each key.
    pub fn name(&self, values: &[Option<Value>]) -> Result<String> {
        let segments = values.iter().enumerate().map(|(key, value)| self.segment(key, value.as_ref()));
        let name = segments.collect::<Result<Vec<_>>>()?.join("/");
        limits::check_text("the partition's name", &name, limits::TEXT_BYTES)?;
        Ok(name)
    }

    /// One `key=value`. Text is read as it is in a name.
    pub(crate) fn segment(&self, key: usize, value: Option<&Value>) -> Result<String> {
        let Column { name, data_type } = &self.keys[key];
        let text = |value: &Value| {
            let text = match (value, data_type) {
                (_, DataType::Null) if value.natural_type().can_partition() => value.partition_text(),
                (_, DataType::Null) => {
                    return Err(Error::invalid(format!("a {} cannot name a partition", value.tag())));
                }
                (Value::String(text), _) => Value::parse_in_name(text, data_type)?.partition_text(),
                _ => value.coerce(data_type)?.partition_text(),
            };
            if text == NULL_MARKER {
                return Err(Error::invalid(format!("{NULL_MARKER} stands for NULL, and cannot be a value")));
            }
            Ok(escape(&text))
        };
        let segment = value.map_or_else(|| Ok(NULL_MARKER.to_owned()), text).and_then(|text| {
            let segment = format!("{}={text}", escape(name));
            limits::check_text("its directory's name", &segment, limits::PATH_COMPONENT_BYTES).map(|()| segment)
        });
        segment.map_err(about_key(name))
    }

    /// The value of each key in a partition. Those of a key with no type yet are strings.
    pub fn values(&self, partition: &Partition) -> Result<Vec<Option<Value>>> {
        let given = match partition {
            Partition::Values(values) => values.clone().into_iter().collect(),
            Partition::Name(name) => split(name)?,
        };
        let mut values = vec![None; self.keys.len()];
        for (key, value) in given {
            let place = self.require_key(&key)?;
            let parse = if matches!(partition, Partition::Name(_)) { Value::parse_in_name } else { Value::parse };
            if values[place].replace(self.typed(place, value, parse)?).is_some() {
                return Err(Error::invalid(format!("the partition key {} is given twice", quoted(&key))));
            }
        }
        let required = |(value, key): (Option<_>, &Column)| {
            value
                .ok_or_else(|| Error::invalid(format!("the partition needs a value for the key {}", quoted(&key.name))))
        };
        values.into_iter().zip(&self.keys).map(required).collect()
    }

    /// A value in its key's type, with text read by `parse`.
    pub(super) fn typed(
        &self,
        key: usize,
        value: Option<Value>,
        parse: fn(&str, &DataType) -> Result<Value>,
    ) -> Result<Option<Value>> {
        let Column { name, data_type } = &self.keys[key];
        let typed = value.map(|value| match value {
            _ if *data_type == DataType::Null => Ok(value),
            Value::String(text) => parse(&text, data_type),
            _ => value.cast(data_type),
        });
        typed.transpose().map_err(about_key(name))
    }

    /// The canonical name of a partition.
    pub fn resolve(&self, partition: &Partition) -> Result<String> {
        self.name(&self.values(partition)?)
    }

    pub(super) fn require_key(&self, name: &str) -> Result<usize> {
        self.position(name).ok_or_else(|| {
            let names = self.keys.iter().map(|key| key.name.as_str());
            let hint = if self.keys.is_empty() {
                "; the table is not partitioned".to_owned()
            } else {
                suggestion(name, names)
            };
            Error::invalid(format!("{} is not a partition key{hint}", quoted(name))).with("column", name)
        })
    }
}

fn about_key(name: &str) -> impl Fn(Error) -> Error {
    move |error| error.about(format!("partition key {}", quoted(name))).with("column", name)
}

pub(crate) fn split(name: &str) -> Result<Vec<(String, Option<Value>)>> {
    limits::check_text("the partition's name", name, limits::TEXT_BYTES)?;
    let pair = |segment: &str| {
        let (key, value) = segment.split_once('=')?;
        Some((unescape(key)?, if value == NULL_MARKER { None } else { Some(Value::String(unescape(value)?)) }))
    };
    let pairs = name.split('/').filter(|_| !name.is_empty()).map(pair).collect::<Option<_>>();
    pairs.ok_or_else(|| Error::invalid(format!("{} is not a partition's name, key=value/key=value", quoted(name))))
}

/// A name with its keys in lower case, for where no table says how they are spelt.
pub(crate) fn fold_keys(name: &str) -> String {
    let fold = |segment: &str| match segment.split_once('=') {
        Some((key, value)) => format!("{}={value}", key.to_lowercase()),
        None => segment.to_owned(),
    };
    name.split('/').map(fold).collect::<Vec<_>>().join("/")
}

/// Escapes the characters that Hive does in a path.
pub(crate) fn escape(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for character in text.chars() {
        if character.is_ascii_control() || "\"#%'*/:=?\\{[]^".contains(character) {
            let _ = write!(escaped, "%{:02X}", u32::from(character));
        } else {
            escaped.push(character);
        }
    }
    escaped
}

/// As in Hive, a `%` without two hex digits after it stands for itself.
fn unescape(text: &str) -> Option<String> {
    String::from_utf8(percent_encoding::percent_decode_str(text).collect()).ok()
}

/// The partition as results show it: none for a whole table.
pub(crate) fn shown(partition: &str) -> Option<String> {
    (!partition.is_empty()).then(|| partition.to_owned())
}
