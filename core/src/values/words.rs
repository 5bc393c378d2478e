//! The closed lists of words that calls and records share. Like the values of columns, each has one spelling for good.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Hive 4's four types of lock.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum LockType {
    /// Keeps out only `exclusive`.
    #[default]
    SharedRead,
    /// For appends: shares with reads and with other appends.
    SharedWrite,
    /// For overwrites, updates and deletes: shares only with reads.
    ExclusiveWrite,
    /// Shares with nothing.
    Exclusive,
}

/// Each includes the one before.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Privilege {
    /// Reading rows and statistics, and `shared_read` locks.
    #[default]
    Read = 1,
    /// Writes, other locks, and creating, dropping and renaming.
    Modify = 2,
    /// Granting. On the store, also tokens, settings, locations, backups and workers' operations.
    Admin = 3,
}

impl std::fmt::Display for Privilege {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(match self {
            Self::Read => "read",
            Self::Modify => "modify",
            Self::Admin => "admin",
        })
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum CompactionType {
    /// Merges deltas into a delta.
    Minor,
    /// Merges the base and the deltas into a base.
    #[default]
    Major,
}

/// The states of a job, under Hive's names.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum CompactionState {
    #[default]
    Initiated,
    Working,
    #[serde(rename = "ready for cleaning")]
    ReadyForCleaning,
    Succeeded,
    Failed,
    /// It could not be queued.
    Attempted,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum EditOperation {
    #[default]
    Delete,
    Upsert,
    Restore,
}

/// What reported figures are of.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum StatisticsMode {
    /// The rows that the transaction added.
    #[default]
    Merge,
    /// The whole, as the transaction sees it.
    Replace,
}
