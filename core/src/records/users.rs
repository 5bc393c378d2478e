//! Grants, and what each user holds against their limits.

use serde::{Deserialize, Serialize};

use super::{CatalogName, DatabaseName, TableName};
use crate::ids::{TableId, TxnId};
use crate::values::Privilege;

#[derive(Serialize, Deserialize)]
pub(crate) struct Granted {
    pub object: Object,
    pub privilege: Privilege,
    /// The last transaction that was opened before it.
    #[serde(default)]
    pub after: TxnId,
}

/// What a grant attaches to. A table's follows its id, so a rename keeps it and a drop ends it.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) enum Object {
    Store,
    Catalog(CatalogName),
    Database(DatabaseName),
    /// With no id, a name that has no records, or a dropped table.
    Table(TableName, Option<TableId>),
}

/// The numbers are part of the format.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Quota {
    // These are released as they end.
    Txns = 1,
    DeclaredTables = 2,
    LockComponents = 3,
    ReplyBytes = 4,
    StagedBytes = 8,
    // These stay counted until their room is needed, and they are found to be of no more use.
    Aborts = 5,
    Names = 6,
    Compactions = 7,
}

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Charge {
    pub amount: u64,
    /// The time and the key of a reply, whose id is only its place in line.
    pub reply: Option<(u64, String)>,
}

impl Charge {
    pub fn of(amount: usize) -> Self {
        Self { amount: amount as u64, reply: None }
    }
}
