//! The closed lists of words that calls and records share. Like the values of columns, each has one spelling for good.

use crate::extensible::words;

words!(
    /// Hive 4's four types of lock.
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
    #[derive(PartialOrd, Ord)]
    pub enum Privilege {
        /// Reading rows and statistics, and `shared_read` locks.
        #[default]
        Read = 1,
        /// Writes, other locks, and creating, dropping and renaming.
        Modify = 2,
        /// Granting. On the store, also tokens, settings, locations, backups and workers' operations.
        Admin = 3,
    }

    pub enum CompactionType {
        /// Merges deltas into a delta.
        Minor,
        /// Merges the base and the deltas into a base.
        #[default]
        Major,
    }

    /// The states of a job, under Hive's names.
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

    pub enum EditOperation {
        #[default]
        Delete,
        Upsert,
        Restore,
        Update,
        Merge,
        Alter,
    }

    /// What reported figures are of.
    pub enum StatisticsMode {
        /// The rows that the transaction added.
        #[default]
        Merge,
        /// The whole, as the transaction sees it.
        Replace,
    }
);

impl std::fmt::Display for Privilege {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(match self {
            Self::Read => "read",
            Self::Modify => "modify",
            Self::Admin => "admin",
        })
    }
}
