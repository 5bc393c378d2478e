use crate::extensible::{arguments, results};
use crate::ids::{CommitNumber, CompactionId, TableId, TxnId, WriteId};

arguments!(
    /// One table, by its name, its id, its location or a compaction of it. With none of those, every managed table.
    pub struct GetOwnership {
        pub table: Option<String>,
        /// The transaction whose write the name is for.
        pub txn_id: Option<TxnId>,
        pub table_id: Option<TableId>,
        pub location: Option<String>,
        pub job: Option<CompactionId>,
    }

    pub struct ClaimLocation {
        pub location: String,
        /// The marks that are there, and the directories of writes and compactions. The handles find them.
        pub found: Option<FoundInLocation>,
    }

    pub struct FoundInLocation {
        pub marks: Vec<String>,
        /// Relative to the location.
        pub directories: Vec<String>,
    }
);

results!(
    /// What the marks in a managed table's location must agree with.
    pub struct Ownership {
        pub table_id: TableId,
        pub table: String,
        /// Relative to the store, if inside it.
        pub location: String,
        pub is_dropped: bool,
        /// The names that stand for this store there. It marks with the first.
        pub owners: Vec<String>,
        /// Whether the location is this store's if it has no mark. It is not if the store may be a copy.
        pub owns_unmarked: bool,
        pub last_write_id: WriteId,
        /// The last commit that made the table or changed its files.
        pub last_commit: CommitNumber,
    }

    /// A location that the store has taken over.
    pub struct ClaimedLocation {
        pub ownership: Ownership,
        /// The directories that are not the store's, relative to the location. It never reads or deletes them.
        pub left: Vec<String>,
    }
);
