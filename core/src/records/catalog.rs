//! Tables, the names that they have had, and their schemas.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::TableName;
use crate::error::{Error, Result};
use crate::ids::{CommitNumber, TableId};
use crate::location::Location;
use crate::values::{Lineage, Rules, Schema};

/// The property that keeps the cleaner from a table.
pub(crate) const NO_CLEANUP: &str = "no_cleanup";

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Table {
    pub id: TableId,
    /// The latest name.
    pub name: TableName,
    pub kind: Kind,
    /// Relative to the store, if inside it.
    pub location: String,
    pub chose_location: bool,
    pub partition_keys: Vec<String>,
    pub properties: BTreeMap<String, String>,
    pub is_dropped: bool,
    pub former_names: Vec<TableName>,
    pub creator: Option<String>,
    pub created_ms: u64,
    /// For a name that was never created: that no transaction has written to it.
    #[serde(default)]
    pub is_only_named: bool,
    /// What a release must know in order to use it.
    #[serde(default)]
    pub features: BTreeSet<String>,
}

/// Those that this release knows.
const FEATURES: [&str; 4] = ["merge_on_read", "not_null", "primary_key", "schema_versions"];

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) enum Kind {
    Managed,
    Foreign,
    Unregistered,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Binding {
    pub table: TableId,
    pub from: CommitNumber,
    pub until: Option<CommitNumber>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Dropped {
    pub commit: CommitNumber,
    pub time_ms: u64,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct TableSchema {
    pub columns: Schema,
    /// The columns that have held only NULLs, which fixes no type.
    pub tentative: BTreeSet<String>,
    /// Empty in a foreign table.
    #[serde(default)]
    pub lineage: Lineage,
    #[serde(default)]
    pub rules: Rules,
}

/// Some partitions of a table, in canonical text.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) enum Selection {
    All,
    Names(BTreeSet<String>),
    /// For each key, the `key=value` segments that match; `None` for any.
    Segments(Vec<Option<BTreeSet<String>>>),
}

impl Table {
    pub fn is_managed(&self) -> bool {
        self.kind == Kind::Managed
    }

    pub fn require_managed(&self) -> Result<()> {
        if self.is_managed() {
            return self.require_known_features();
        }
        let message =
            format!("{} is a foreign table: its files are kept by its own engine, not by txnstore", self.name);
        Err(Error::invalid(message).with("table", self.name.to_string()))
    }

    /// It keeps those of its earlier schemas, which can still be read.
    pub fn note_features(&mut self, TableSchema { lineage, rules, .. }: &TableSchema) {
        let used =
            [rules.merge_on_read, !rules.not_null.is_empty(), !rules.primary_key.is_empty(), lineage.version > 0];
        self.features
            .extend(FEATURES.iter().zip(used).filter(|(_, is_used)| *is_used).map(|(name, _)| (*name).to_owned()));
    }

    pub fn require_known_features(&self) -> Result<()> {
        let Some(unknown) = self.features.iter().find(|name| !FEATURES.contains(&name.as_str())) else { return Ok(()) };
        let message = format!("{} uses the feature {unknown}, which this release lacks; upgrade txnstore", self.name);
        Err(Error::invalid(message).with("table", self.name.to_string()).with("feature", unknown))
    }

    /// How messages name a partition of this table, or with "" the table.
    pub fn describe(&self, partition: &str) -> String {
        match partition {
            "" => self.name.to_string(),
            _ => format!("partition {partition} of {}", self.name),
        }
    }

    /// Whether one of Hive's on-or-off properties, which it spells in either case, is on.
    pub fn has_flag(&self, name: &str) -> bool {
        self.properties.iter().any(|(key, value)| key.eq_ignore_ascii_case(name) && value.eq_ignore_ascii_case("true"))
    }

    /// Whether its location is relative to the store.
    pub fn is_inside(&self) -> bool {
        Location::of(&self.location) == Location::Inside
    }

    pub fn deletes_files_when_dropped(&self) -> bool {
        self.is_managed() && self.chose_location
    }

    pub fn has_its_files_cleaned(&self) -> bool {
        if self.require_known_features().is_err() {
            false
        } else if self.is_dropped {
            self.deletes_files_when_dropped()
        } else {
            self.is_managed() && !self.has_flag(NO_CLEANUP)
        }
    }
}
