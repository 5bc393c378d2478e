//! What Hive's clients expect to get back, beyond the core's own catalog.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct StoredDatabase {
    /// Empty, since the key has it.
    pub name: String,
    pub location: Option<String>,
    pub parameters: BTreeMap<String, String>,
    pub created_ms: u64,
    pub extra: Option<String>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct StoredColumn {
    pub name: String,
    pub r#type: String,
    pub comment: Option<String>,
}

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct TableDetails {
    pub table_type: String,
    pub owner: Option<String>,
    pub columns: Vec<StoredColumn>,
    pub partition_keys: Vec<StoredColumn>,
    pub extra: Option<String>,
}

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct StoredPartition {
    /// As the client spelt them.
    pub values: Vec<String>,
    pub location: Option<String>,
    /// None in a managed table.
    pub layout: Option<u64>,
    pub parameters: BTreeMap<String, String>,
    pub created_ms: u64,
    pub extra: Option<String>,
}
