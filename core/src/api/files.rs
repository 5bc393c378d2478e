use std::borrow::Cow;
use std::collections::BTreeMap;

use super::{Effects, FileState, LockStatus, ReadSet, Reader, TableInfo};
use crate::error::{Error, Result, quoted};
use crate::extensible::{arguments, results, words};
use crate::ids::{CommitNumber, LockId, TableId, TxnId, WriteId};
use crate::location::join;
use crate::partitions::{Partition, Partitions, Replace};
use crate::values::{ColumnFigures, EditOperation, Figures, Schema, SchemaVersion, figures_of_column};

words!(
    pub enum FileAction {
        #[default]
        Read,
        Write,
        Delete,
    }
);

arguments!(
    /// A data file and what is known of its rows.
    #[derive(PartialEq)]
    pub struct DataFile {
        /// One path component; or, for an adopted file, its path in the table's directory.
        pub name: String,
        /// In bytes.
        pub size: u64,
        pub row_count: Option<u64>,
        #[serde(default)]
        pub columns: BTreeMap<String, ColumnFigures>,
        /// Tells that the file holds no column outside `columns`, so that every other one is NULL in it.
        #[serde(default)]
        pub all_columns: bool,
        #[doc(hidden)]
        #[schemars(skip)]
        #[serde(default, skip_serializing_if = "FileState::is_absent")]
        pub state: FileState,
    }

    pub struct BeginWrite {
        pub table: String,
        /// With none, a transaction is opened for it.
        pub txn_id: Option<TxnId>,
        /// The tables that such a transaction is limited to.
        pub tables: Option<Vec<String>>,
        /// Such a transaction's label.
        pub label: Option<String>,
        /// Refuses the write if the name has come to mean another table.
        pub table_id: Option<TableId>,
        /// The partitions that it writes. By default the only one of an unpartitioned table.
        pub partitions: Option<Vec<Partition>>,
        #[serde(default)]
        pub overwrite: bool,
        /// What an overwrite replaces. A partitioned table must say.
        pub replace: Option<Replace>,
        /// Tells that the transaction has read the table, so that an overwrite conflicts with what
        /// came after its snapshot, and not only after its lock.
        #[serde(default)]
        pub has_read: bool,
        /// What the transaction has read. If nothing, an overwrite moves its snapshot up to its lock.
        /// With it, `lock_only` is a conflict if those partitions have changed since the snapshot.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub read: Option<ReadSet>,
        /// Takes the locks and no write id, for an edit that must first read.
        #[serde(default)]
        pub lock_only: bool,
        /// Says that it is part of an edit or a restore.
        pub edit: Option<Edit>,
        /// The lock that the same call had to wait for.
        pub lock_id: Option<LockId>,
        /// Ends a new transaction when the calling process dies. The number tells its threads apart.
        pub scope: Option<u64>,
        /// That of the schema which the rows were fitted to.
        #[doc(hidden)]
        #[schemars(skip)]
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub version: Option<SchemaVersion>,
    }

    /// What a write that was worked out from the table's own rows stands for.
    pub struct Edit {
        pub operation: EditOperation,
        /// The rows that the commit and the history count for it.
        pub rows: u64,
        /// The commit that it read. A later write conflicts with it: for a delete or an update in the
        /// partitions that it replaces, and otherwise anywhere in the table.
        pub read_at: CommitNumber,
        #[serde(default)]
        pub inserted: u64,
        #[serde(default)]
        pub updated: u64,
        #[serde(default)]
        pub deleted: u64,
    }

    pub struct AddFiles {
        pub txn_id: TxnId,
        pub table_id: TableId,
        pub write_id: WriteId,
        /// By partition name, which is "" in an unpartitioned table.
        pub files: BTreeMap<String, Vec<DataFile>>,
        /// The columns written, partition keys included. The commit merges them into the table's.
        pub schema: Option<Schema>,
        /// That this process has put the files there itself, and need not look for them. No request can say so.
        #[doc(hidden)]
        #[serde(skip)]
        pub is_placed: bool,
        #[doc(hidden)]
        #[schemars(skip)]
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub effects: Option<Effects>,
    }

    /// What a later call will report.
    pub struct LocateFiles {
        pub txn_id: TxnId,
        #[serde(default)]
        pub writes: Vec<AddFiles>,
        /// A compaction's files, for each of its merges.
        #[serde(default)]
        pub outputs: Vec<Vec<DataFile>>,
        /// Also gives the files that the transaction has added already.
        #[serde(default)]
        pub added_before: bool,
    }

    /// txnstore's clients make these themselves. Each key is a digest of where in the later request its value belongs.
    pub struct SendFigures {
        pub txn_id: TxnId,
        /// The table of an analysis or an adoption.
        pub table: Option<String>,
        /// Only their figures count.
        #[serde(default)]
        pub files: BTreeMap<String, DataFile>,
        #[serde(default)]
        pub sketches: BTreeMap<String, String>,
    }

    pub struct ListFiles {
        pub table: String,
        pub txn_id: Option<TxnId>,
        pub partitions: Option<Partitions>,
        /// Lists the same table at this commit, which an open snapshot must keep from the cleaner.
        pub at: Option<CommitNumber>,
        /// Gives each file's column figures too.
        #[serde(default)]
        pub figures: bool,
        /// Gives the figures of only one share of the files: its number, and how many there are.
        #[doc(hidden)]
        #[schemars(skip)]
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub share: Option<(u64, u64)>,
        /// With none, it is refused unless the files alone are the table.
        #[doc(hidden)]
        #[schemars(skip)]
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub reader: Option<Reader>,
    }

    pub struct FindTablesToClean {
        /// How long replaced and dropped data is kept; by default each table's retention.
        pub retention_ms: Option<u64>,
        /// Adds the tables that have these locations.
        #[serde(default)]
        pub locations: Vec<String>,
        /// Gives just the tables that have these names, or had them when they were dropped.
        #[doc(hidden)]
        #[schemars(skip)]
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub tables: Option<Vec<String>>,
    }

    pub struct ListGarbage {
        /// How long replaced and dropped data is kept; by default each table's retention.
        pub retention_ms: Option<u64>,
        /// Lists one page of these, with an entry for each. By default the tables that are due, and whole commits.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub table_ids: Option<Vec<TableId>>,
        /// Leaves the past of every other table as it is.
        #[doc(hidden)]
        #[schemars(skip)]
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        pub spares_others: bool,
    }

    /// What may be deleted of one table, which may be nothing.
    #[derive(PartialEq)]
    pub struct Garbage {
        pub table_id: TableId,
        pub table: String,
        /// The table's directory, relative to the store if inside it. None if it is not txnstore's to touch.
        pub location: Option<String>,
        /// Relative to that. Some may be gone already.
        pub directories: Vec<String>,
        /// Adopted files, which have no directory of their own.
        #[serde(default)]
        pub files: Vec<String>,
        /// Aborted write ids whose writers named no directories, which must be looked for.
        #[serde(default)]
        pub unlisted: Vec<WriteId>,
        /// The last commit whose replaced data is among them.
        pub replaced_through: CommitNumber,
        /// The transactions whose aborted writes are among them.
        pub aborted: Vec<TxnId>,
        /// Those among them that were deleted before, and need no further look.
        pub swept: Vec<TxnId>,
        /// Whether the table was dropped, and this is the last of it.
        pub dropped: bool,
        /// Whether there is more than one listing holds.
        pub more: bool,
    }

    pub struct ForgetGarbage {
        /// As it was listed. Part of a commit, and an empty base, are forgotten only by their paths.
        pub garbage: Vec<Garbage>,
    }

    pub struct AuthorizeFile {
        /// A table's location, and then a path in it.
        pub path: String,
        pub action: FileAction,
    }
);

results!(
    /// A write that has its lock, or is waiting for it.
    pub struct WriteBegun {
        pub txn_id: TxnId,
        pub snapshot: CommitNumber,
        /// The store's latest commit.
        pub latest: CommitNumber,
        pub lock: Option<LockStatus>,
        /// None while the lock is waiting: once it is granted, call again with `txn_id` and `lock_id`.
        pub write_id: Option<WriteId>,
        /// The table's directory, relative to the store if inside it.
        pub location: String,
        /// One for each partition asked for, in order, and then one for each that an overwrite empties.
        pub directories: Vec<WriteDirectory>,
    }

    /// Where a write puts the files of one partition.
    pub struct WriteDirectory {
        pub partition: String,
        /// Relative to the table's directory.
        pub path: String,
        /// Whether the partition has no committed file, so that the directories above need syncing too.
        pub is_first: bool,
    }

    /// Files that must be in one directory.
    pub struct ReportedFiles {
        /// The table's directory, relative to the store if inside it.
        pub location: String,
        pub directory: Directory,
    }

    /// The data files of a table at one snapshot.
    pub struct FileListing {
        pub table: TableInfo,
        /// By partition, and within one in the order of writing.
        pub directories: Vec<Directory>,
    }

    /// The files that one write or compaction put in one partition.
    pub struct Directory {
        pub partition: String,
        /// Relative to the table's directory. Empty for adopted files.
        pub path: String,
        pub files: Vec<DataFile>,
    }
);

impl DataFile {
    /// The figures of a column, which are unknown or all NULL if the file's record lacks it.
    #[doc(hidden)]
    pub fn column(&self, name: &str) -> Cow<'_, ColumnFigures> {
        let mut figures = figures_of_column(&self.columns, self.all_columns, self.row_count, name);
        // Version 0.1.0 took such bounds from any footer, in a record of all columns.
        if self.all_columns && figures.has_unmeasured_bounds() {
            figures.to_mut().bounds_exact = false;
        }
        figures
    }

    /// Fails unless its figures prove that these columns hold no NULL.
    #[doc(hidden)]
    pub fn require_no_null<'a>(&self, columns: impl IntoIterator<Item = &'a String>, schema: &Schema) -> Result<()> {
        for name in columns.into_iter().filter(|_| self.row_count != Some(0)) {
            let name = schema.column(name).map_or(name, |column| &column.name);
            let why = match self.column(name).null_count {
                Some(0) => continue,
                Some(_) => "holds NULL there",
                None => "has no null_count for it",
            };
            let message = format!("column {} is not null, and the file {} {why}", quoted(name), quoted(&self.name));
            return Err(Error::invalid(message).with("column", name));
        }
        Ok(())
    }

    #[doc(hidden)]
    pub fn without_figures(&self) -> Self {
        Self { name: self.name.clone(), size: self.size, ..Self::default() }
    }
}

impl Figures {
    /// The figures of these files together.
    #[doc(hidden)]
    pub fn of<'a>(files: impl IntoIterator<Item = &'a DataFile>) -> Self {
        let mut figures = Self::empty();
        files.into_iter().for_each(|file| figures.add_file(file));
        figures
    }

    /// Makes these the figures of one more file too.
    #[doc(hidden)]
    pub fn add_file(&mut self, file: &DataFile) {
        self.add_one_file(file.size, file.row_count, &file.columns, file.all_columns);
    }
}

impl FileListing {
    #[doc(hidden)]
    pub fn new(table: TableInfo, directories: Vec<Directory>) -> Self {
        Self { table, directories }
    }
}

impl Directory {
    #[doc(hidden)]
    pub fn new(partition: String, path: String, files: Vec<DataFile>) -> Self {
        Self { partition, path, files }
    }

    #[doc(hidden)]
    pub fn with_files(&self, files: Vec<DataFile>) -> Self {
        Self::new(self.partition.clone(), self.path.clone(), files)
    }

    /// The path of one of its files, from the table's directory.
    pub fn path_of(&self, file: &DataFile) -> String {
        join(&self.path, &file.name)
    }
}
