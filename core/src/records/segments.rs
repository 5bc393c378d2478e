//! The files of managed tables, committed or staged.

use serde::{Deserialize, Serialize};

use super::{DirectoryName, Selection, StagedChanges};
use crate::ids::{CommitNumber, FileId};
use crate::values::{Checksum, EditOperation, Figures, FiguresByColumn, RowSet, SchemaVersion, SomeRows};

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Segment {
    pub name: DirectoryName,
    pub added: CommitNumber,
    pub files: Vec<File>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Retired {
    pub time_ms: u64,
    pub segment: Segment,
    /// A later commit whose changes name its files, or 0.
    #[serde(default)]
    pub changed_at: CommitNumber,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct File {
    pub name: String,
    pub size: u64,
    pub row_count: Option<u64>,
    #[serde(with = "super::figures::by_column")]
    pub columns: FiguresByColumn,
    pub all_columns: bool,
    #[serde(default)]
    pub id: FileId,
    /// That of the schema whose names it has.
    #[serde(default)]
    pub version: SchemaVersion,
    /// None if another writer made it.
    #[serde(default)]
    pub checksum: Option<Checksum>,
    /// Whether its rows are in the order that the table had in that version.
    #[serde(default)]
    pub is_sorted: bool,
}

/// A file that has lost rows.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Thinned {
    pub count: u64,
    /// When it lost the first.
    pub since_ms: u64,
    /// The commit after which no segment has it.
    pub removed_at: Option<CommitNumber>,
    pub settled: Option<Settled>,
}

/// The figures of what was left in a file when it had lost so many rows.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Settled {
    pub count: u64,
    #[serde(with = "super::figures::by_column")]
    pub columns: FiguresByColumn,
}

/// Rows that an open transaction has deleted from one file.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct StagedDeletion {
    pub partition: String,
    pub file: FileId,
    pub rows: RowSet,
    /// Those of them that come again with other values.
    #[serde(default)]
    pub updated: SomeRows,
}

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct StagedWrite {
    /// For an overwrite: what it replaces, and the commit after which others' writes there conflict.
    pub replaces: Option<(Selection, CommitNumber)>,
    /// Until its files are added a write has no effect, so one that fails halfway spoils nothing.
    pub is_finished: bool,
    pub edit: Option<StagedEdit>,
    /// None if it changes just what its files show.
    #[serde(default)]
    pub changes: Option<StagedChanges>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct StagedEdit {
    pub operation: EditOperation,
    pub rows: u64,
    pub read_at: CommitNumber,
    #[serde(default)]
    pub inserted: u64,
    #[serde(default)]
    pub updated: u64,
    #[serde(default)]
    pub deleted: u64,
}

/// What was sent ahead of its request.
#[derive(Serialize, Deserialize)]
pub(crate) enum Sent {
    File(File),
    Sketch(String),
}

impl Segment {
    pub fn size(&self) -> u64 {
        self.files.iter().fold(0, |size, file| size.saturating_add(file.size))
    }

    /// Of the files whose rows were counted.
    pub fn rows(&self) -> u64 {
        self.files.iter().filter_map(|file| file.row_count).fold(0, u64::saturating_add)
    }

    /// Whether it belongs in [`EMPTY_BASES`]. A table with no partitions keeps its base, whose name holds no value.
    pub fn is_empty_base(&self, partition: &str) -> bool {
        self.files.is_empty() && self.name.is_base() && !partition.is_empty()
    }
}

impl Figures {
    pub(crate) fn of_stored<'a>(files: impl IntoIterator<Item = &'a File>) -> Self {
        let mut figures = Self::empty();
        figures.add_stored(files);
        figures
    }

    pub(crate) fn add_stored<'a>(&mut self, files: impl IntoIterator<Item = &'a File>) {
        for file in files {
            self.add_one_file(file.size, file.row_count, &file.columns, file.all_columns);
        }
    }
}
