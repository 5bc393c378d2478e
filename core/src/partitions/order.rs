//! The order in which people expect partitions: by their keys' values, where names compare as text.

use std::cmp::Ordering;

use super::Partitioning;
use crate::error::Result;
use crate::values::{DataType, Value};

/// Where a partition stands among the others, or where one would.
pub(crate) struct Place {
    /// Of the leading keys. None for a name that is not made of the table's keys.
    values: Option<Vec<Option<Value>>>,
    pub name: String,
}

impl Place {
    /// NULL comes after every value, and other names after all that are made of the keys.
    pub fn is_before(&self, other: &Self) -> bool {
        let by_values = match (&self.values, &other.values) {
            (Some(a), Some(b)) => {
                let differing = a.iter().zip(b).map(|(a, b)| compare(a, b)).find(|order| order.is_ne());
                differing.unwrap_or(a.len().cmp(&b.len()))
            }
            (a, b) => a.is_none().cmp(&b.is_none()),
        };
        by_values.then_with(|| self.name.cmp(&other.name)).is_lt()
    }

    pub fn has_values_of(&self, other: &Self) -> bool {
        self.values == other.values
    }
}

fn compare(a: &Option<Value>, b: &Option<Value>) -> Ordering {
    match (a, b) {
        // Only a key with no type has values of two kinds.
        (Some(a), Some(b)) => a.partial_cmp(b).unwrap_or_else(|| a.tag().cmp(b.tag())),
        _ => a.is_none().cmp(&b.is_none()),
    }
}

/// The text `NULL` is shown in quotes. So that no two values look alike, so is that word with quotes of its own.
fn unquoted(value: &str) -> &str {
    let inner = value.strip_prefix('"').and_then(|rest| rest.strip_suffix('"'));
    inner.filter(|inner| inner.trim_matches('"') == "NULL").unwrap_or(value)
}

impl Partitioning {
    pub(crate) fn place_of_name(&self, name: &str) -> Place {
        Place { values: self.values(&name.into()).ok().map(|values| self.sortable(values)), name: name.to_owned() }
    }

    /// The place of values as a person types them: `month=2/day=14`, `month=2` or `2`. Nothing in them is escaped,
    /// but the text `NULL` is in quotes. The last key's name may be unfinished.
    pub(crate) fn place_of_typed(&self, text: &str) -> Result<Place> {
        if self.keys().is_empty() {
            return Ok(Place { values: None, name: text.to_owned() });
        }
        let (mut rest, mut values) = (text, Vec::new());
        for key in 0..self.keys().len() {
            let value = self.after_key(key, rest).unwrap_or(rest);
            // A value may hold a slash, so it ends only where the next key is named.
            let mut slashes = value.match_indices('/').map(|(at, _)| at);
            let end = slashes.find(|at| self.after_key(key + 1, &value[at + 1..]).is_some());
            rest = end.map_or("", |at| &value[at + 1..]);
            let value = end.map_or_else(|| self.without_unfinished_key(key, value), |at| &value[..at]).trim();
            values.push(match value {
                "" => break,
                "NULL" => None,
                _ => match self.typed(key, Some(unquoted(value).into()), Value::parse_in_name) {
                    Err(_) if value == text.trim() && self.begins_key(key, value) => break,
                    typed => typed?,
                },
            });
        }
        Ok(Place { values: Some(self.sortable(values)), name: String::new() })
    }

    /// `2`, from `2/` or `2/da`. In the last key's text, a slash is part of the value.
    fn without_unfinished_key<'a>(&self, key: usize, text: &'a str) -> &'a str {
        let is_text = matches!(self.keys()[key].data_type, DataType::String | DataType::Null);
        match text.rsplit_once('/') {
            Some((value, next)) if self.begins_key(key + 1, next) || (next.is_empty() && !is_text) => value,
            _ => text,
        }
    }

    fn begins_key(&self, key: usize, text: &str) -> bool {
        self.keys().get(key).is_some_and(|key| key.name.to_lowercase().starts_with(&text.trim().to_lowercase()))
    }

    /// What follows `key=`, if the text begins with this key.
    fn after_key<'a>(&self, key: usize, text: &'a str) -> Option<&'a str> {
        let (name, value) = text.split_once('=')?;
        (self.position(name.trim()) == Some(key)).then_some(value)
    }

    /// Under a key that has no type, as in a foreign table with no schema, whole numbers count as numbers.
    fn sortable(&self, mut values: Vec<Option<Value>>) -> Vec<Option<Value>> {
        for (value, key) in values.iter_mut().zip(self.keys()) {
            if key.data_type == DataType::Null
                && let Some(Value::String(text)) = value
                && let Ok(number) = text.parse()
            {
                *value = Some(Value::Integer(number));
            }
        }
        values
    }
}
