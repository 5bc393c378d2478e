use super::TableInfo;
use crate::extensible::{arguments, results};
use crate::ids::{CommitNumber, TxnId};

arguments!(
    pub struct FindExports {
        pub table: String,
        /// As this transaction sees it; with none, the latest.
        pub txn_id: Option<TxnId>,
        /// The same table at this commit, which a tag or an open snapshot must keep.
        pub at: Option<CommitNumber>,
    }

    pub struct RecordExport {
        pub table: String,
        /// The cleaner deletes the directory if this transaction ends before it is finished.
        pub txn_id: TxnId,
        /// As in `find_exports`.
        pub at: Option<CommitNumber>,
        /// The directory that an earlier call gave, once its files are durable.
        pub finished: Option<String>,
        /// That this process writes the files itself, so the right to read is enough. No request can say so.
        #[doc(hidden)]
        #[serde(skip)]
        pub is_own: bool,
    }
);

results!(
    /// What Iceberg metadata there is for one snapshot of a table.
    pub struct ExportListing {
        pub table: TableInfo,
        /// A commit at which the table was just so, which is the id of Iceberg's snapshot.
        pub commit_number: CommitNumber,
        pub time_ms: u64,
        /// Those that hold it, newest first, relative to the table's directory.
        pub directories: Vec<String>,
        /// That of an earlier snapshot, whose files a new export may share.
        pub earlier: Option<String>,
    }
);
