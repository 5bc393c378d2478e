//! Tables: their names, locations, schemas and partitions.

pub(crate) mod alter;
pub(crate) mod api;
pub(crate) mod check;
pub(crate) mod create;
pub(crate) mod locations;
pub(crate) mod lookup;
pub(crate) mod names;
mod partition_forms;
pub(crate) mod partitioning;
pub(crate) mod schemas;
pub(crate) mod selection;
pub(crate) mod uncreated;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use self::names::TableName;
use crate::db::{Db, Shelf, Tag};
use crate::error::{Error, Result};
use crate::ids::{CommitNumber, TableId};
pub(crate) use crate::location::join;

pub(crate) const TABLES: Shelf<TableId, Table> = Shelf::new(Tag::Tables);

/// Which table each name has meant, oldest first, by database and name.
const NAMES: Shelf<(String, String), Vec<Binding>> = Shelf::new(Tag::Names);

/// Names that were written to or queued for compaction, but never created.
const UNREGISTERED: Shelf<(String, String), TableId> = Shelf::new(Tag::UnregisteredNames);

/// When each dropped table that still has records was dropped.
pub(crate) const DROPPED: Shelf<TableId, Dropped> = Shelf::new(Tag::DroppedTables);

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
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) enum Kind {
    Managed,
    Foreign,
    Unregistered,
}

#[derive(Clone, Serialize, Deserialize)]
struct Binding {
    table: TableId,
    from: CommitNumber,
    until: Option<CommitNumber>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Dropped {
    pub commit: CommitNumber,
    pub time_ms: u64,
}

impl Table {
    pub fn is_managed(&self) -> bool {
        self.kind == Kind::Managed
    }

    pub fn require_managed(&self) -> Result<()> {
        if self.is_managed() {
            return Ok(());
        }
        let message =
            format!("{} is a foreign table: its files are kept by its own engine, not by txnstore", self.name);
        Err(Error::invalid(message).with("table", self.name.to_string()))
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

    fn save(&self, db: &mut Db) {
        TABLES.put(db, self.id, self);
    }
}

/// The partition as results show it: none for a whole table.
pub(crate) fn shown(partition: &str) -> Option<String> {
    (!partition.is_empty()).then(|| partition.to_owned())
}
