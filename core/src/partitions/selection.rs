//! Choosing some of a table's partitions.

use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::Serialize;

use super::{Partition, Partitioning};
use crate::error::{Error, Result};
use crate::limits;
use crate::location::join;
use crate::records::Selection;
use crate::values::Value;

/// Some partitions: a list of them, or those whose keys have these values.
#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
#[serde(untagged)]
#[non_exhaustive]
pub enum Partitions {
    List(Vec<Partition>),
    Matching(BTreeMap<String, OneOrMany>),
}

/// What a key may be. `None` is NULL.
#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
#[serde(untagged)]
pub enum OneOrMany {
    Many(Vec<Option<Value>>),
    One(Option<Value>),
}

/// The partitions that an overwrite replaces.
#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Replace {
    /// The whole table.
    All,
    /// Those that the new rows fall in.
    Dynamic,
    /// These, in which all the new rows must fall.
    #[serde(untagged)]
    Only(Partitions),
}

/// Where in name order to look for a selection's partitions.
pub(crate) enum Span {
    Exactly(String),
    StartingWith(String),
}

impl Span {
    /// No name in it is lower.
    pub fn first(&self) -> &str {
        let (Self::Exactly(text) | Self::StartingWith(text)) = self;
        text
    }

    pub fn holds(&self, partition: &str) -> bool {
        match self {
            Self::Exactly(name) => partition == name,
            Self::StartingWith(prefix) => partition.starts_with(prefix),
        }
    }
}

impl Partitioning {
    pub(crate) fn select(&self, partitions: Option<&Partitions>) -> Result<Selection> {
        match partitions {
            None => Ok(Selection::All),
            Some(Partitions::List(list)) => {
                limits::check_count("partitions", list.len(), limits::ITEMS)?;
                Ok(Selection::Names(list.iter().map(|partition| self.resolve(partition)).collect::<Result<_>>()?))
            }
            Some(Partitions::Matching(wanted)) => self.select_matching(wanted),
        }
    }

    /// Gives a test of whether a partition, by its name, is among these.
    pub fn selects(&self, partitions: &Partitions) -> Result<impl Fn(&str) -> bool + use<>> {
        self.select(Some(partitions)).map(|selection| move |partition: &str| selection.matches(partition))
    }

    fn select_matching(&self, wanted: &BTreeMap<String, OneOrMany>) -> Result<Selection> {
        if wanted.is_empty() {
            return Err(Error::invalid("an empty mapping selects no key; name one, or leave partitions out"));
        }
        let mut keys = vec![None; self.keys().len()];
        for (name, values) in wanted {
            let values = match values {
                OneOrMany::Many(values) => values.as_slice(),
                OneOrMany::One(value) => std::slice::from_ref(value),
            };
            limits::check_count("values", values.len(), limits::ITEMS)?;
            let key = self.require_key(name)?;
            let segment =
                |value: &Option<Value>| self.segment(key, self.typed(key, value.clone(), Value::parse)?.as_ref());
            let segments = values.iter().map(segment).collect::<Result<_>>()?;
            if keys[key].replace(segments).is_some() {
                return Err(Error::invalid(format!("the partition key {name:?} is given twice")));
            }
        }
        Ok(match leading_names(&keys) {
            (names, depth) if depth == keys.len() => Selection::Names(names.into_iter().collect()),
            _ => Selection::Segments(keys),
        })
    }

    /// Fails if an overwrite does not say which partitions it replaces, or says it wrongly.
    pub fn check_replace(&self, replace: Option<&Replace>) -> Result<()> {
        self.replaced(replace, &[]).map(drop)
    }

    /// What an overwrite replaces, given the partitions that it writes.
    pub(crate) fn replaced(&self, replace: Option<&Replace>, written: &[String]) -> Result<Selection> {
        let selection = match replace {
            Some(Replace::Only(partitions)) => self.select(Some(partitions))?,
            Some(Replace::All) => Selection::All,
            _ if self.keys().is_empty() => Selection::All,
            Some(Replace::Dynamic) => Selection::Names(written.iter().cloned().collect()),
            None => {
                return Err(Error::invalid(
                    "an overwrite of a partitioned table must say which partitions: a selection, \"dynamic\" or \"all\"",
                ));
            }
        };
        match written.iter().find(|partition| !selection.matches(partition)) {
            None => Ok(selection),
            Some(outside) => {
                let message =
                    format!("the data has rows in {outside:?}, which is not among the partitions to overwrite");
                Err(Error::invalid(message).with("partition", outside))
            }
        }
    }
}

/// Every combination of the leading keys that are given, while they stay few, and how many keys that is.
fn leading_names(keys: &[Option<BTreeSet<String>>]) -> (Vec<String>, usize) {
    let (mut names, mut depth) = (vec![String::new()], 0);
    while let Some(Some(segments)) = keys.get(depth)
        && names.len().saturating_mul(segments.len()) <= limits::ITEMS
    {
        names = names.iter().flat_map(|name| segments.iter().map(|segment| join(name, segment))).collect();
        depth += 1;
    }
    (names, depth)
}

impl Selection {
    pub fn one(partition: &str) -> Self {
        Self::Names([partition.to_owned()].into())
    }

    pub fn matches(&self, partition: &str) -> bool {
        match self {
            Self::All => true,
            Self::Names(names) => names.contains(partition),
            Self::Segments(keys) => partition
                .split('/')
                .zip(keys)
                .all(|(segment, wanted)| wanted.as_ref().is_none_or(|wanted| wanted.contains(segment))),
        }
    }

    /// They do not overlap, and hold all that matches and perhaps more.
    pub fn spans(&self) -> Vec<Span> {
        match self {
            Self::All => vec![Span::StartingWith(String::new())],
            Self::Names(names) => names.iter().cloned().map(Span::Exactly).collect(),
            Self::Segments(keys) => match leading_names(keys) {
                (_, 0) => Self::All.spans(),
                (names, _) => names.into_iter().map(|name| Span::StartingWith(name + "/")).collect(),
            },
        }
    }
}
