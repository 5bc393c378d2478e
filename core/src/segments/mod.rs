//! The data of managed tables. A segment is one committed directory of a partition, and is
//! visible at snapshot S if it was added at or before S and removed after it.

pub(crate) mod adoption;
pub(crate) mod api;
pub(crate) mod check;
pub(crate) mod directories;
pub(crate) mod file_access;
pub(crate) mod files;
pub(crate) mod garbage;
pub(crate) mod publish;
pub(crate) mod reported;
pub(crate) mod schedule;
pub(crate) mod sent_figures;
pub(crate) mod staging;
pub(crate) mod view;
pub(crate) mod writes;

use serde::{Deserialize, Serialize};

use self::api::{DataFile, Directory};
use self::directories::DirectoryName;
use crate::catalog::selection::{Selection, Span};
use crate::catalog::{TABLES, join};
use crate::db::{Cursor, Db, Shelf, Tag};
use crate::error::Result;
use crate::ids::{CommitNumber, TableId, WriteId};

/// By partition and highest write id. The live segments of a partition cover no id twice.
pub(crate) const LIVE: Shelf<(TableId, String, WriteId), Segment> = Shelf::new(Tag::Segments);

/// By the commit that removed them, so that a recent snapshot pays only for recent changes.
pub(crate) const RETIRED: Shelf<(TableId, CommitNumber, String, WriteId), Retired> = Shelf::new(Tag::RetiredSegments);

/// The live bases of partitions that hold no file, by the commit that added them. Such a base only hides what
/// it replaced from Hive's readers, and goes once that has gone.
pub(crate) const EMPTY_BASES: Shelf<(TableId, CommitNumber, String), DirectoryName> = Shelf::new(Tag::EmptyBases);

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Segment {
    pub name: DirectoryName,
    pub added: CommitNumber,
    pub files: Vec<DataFile>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Retired {
    pub time_ms: u64,
    pub segment: Segment,
}

impl Segment {
    pub fn size(&self) -> u64 {
        self.files.iter().fold(0, |size, file| size.saturating_add(file.size))
    }

    /// Whether it belongs in [`EMPTY_BASES`]. A table with no partitions keeps its base, whose name holds no value.
    fn is_empty_base(&self, partition: &str) -> bool {
        self.files.is_empty() && self.name.is_base() && !partition.is_empty()
    }

    pub fn without_figures(mut self) -> Self {
        self.files.iter_mut().for_each(|file| (file.columns, file.all_columns) = Default::default());
        self
    }

    pub fn into_directory(self, partition: String) -> Directory {
        Directory { path: self.name.path(&partition), partition, files: self.files }
    }
}

impl Directory {
    /// The path of one of its files, from the table's directory.
    pub fn path_of(&self, file: &DataFile) -> String {
        join(&self.path, &file.name)
    }
}

impl DirectoryName {
    /// Its path from the table's directory.
    pub(crate) fn path(&self, partition: &str) -> String {
        if self.is_adopted() { String::new() } else { join(partition, &self.to_string()) }
    }
}

/// The live segments of some partitions, by partition and then write id.
pub(crate) fn live<'a>(
    db: &'a Db,
    table: TableId,
    selection: &'a Selection,
) -> impl Iterator<Item = Result<(String, Segment)>> + 'a {
    let scan = move |span| match span {
        Span::Exactly(name) => LIVE.under(db, (table, &name)).iter(),
        Span::StartingWith(text) => LIVE.under_text(db, (table, &text)).iter(),
    };
    let found = selection
        .spans()
        .into_iter()
        .flat_map(scan)
        .map(|entry| entry.map(|((_, partition, _), segment)| (partition, segment)));
    found.filter(|entry| entry.as_ref().map_or(true, |(partition, _)| selection.matches(partition)))
}

pub(crate) fn live_in(db: &Db, table: TableId, partition: &str) -> Result<Vec<Segment>> {
    LIVE.under(db, (table, partition)).iter().map(|entry| Ok(entry?.1)).collect()
}

pub(crate) fn add(db: &mut Db, table: TableId, partition: &str, segment: &Segment) -> Result<()> {
    LIVE.put(db, (table, partition, segment.name.high), segment);
    index_if_empty(db, table, partition, segment)
}

fn index_if_empty(db: &mut Db, table: TableId, partition: &str, segment: &Segment) -> Result<()> {
    if segment.is_empty_base(partition) {
        EMPTY_BASES.put(db, (table, segment.added, partition), &segment.name);
        schedule::clean_after(db, table, segment.added)?;
    }
    Ok(())
}

pub(crate) fn retire(
    db: &mut Db,
    table: TableId,
    partition: &str,
    segment: Segment,
    commit: CommitNumber,
) -> Result<()> {
    LIVE.remove(db, (table, partition, segment.name.high));
    if segment.is_empty_base(partition) {
        EMPTY_BASES.remove(db, (table, segment.added, partition));
    }
    RETIRED.put(db, (table, commit, partition, segment.name.high), &Retired { time_ms: db.now, segment });
    schedule::clean_after(db, table, commit)
}

/// The oldest commit whose replaced segments are still kept.
pub(crate) fn first_retirement(db: &Db, table: TableId) -> Result<Option<CommitNumber>> {
    RETIRED.under(db, (table,)).keys().next().map(|key| Ok(key?.1)).transpose()
}

/// Whether a partition's directory is certain to be there, and to stay while a writer has its lock.
fn has_directory(db: &Db, table: TableId, partition: &str) -> Result<bool> {
    // Adopted files may lie under another spelling of the partition's name.
    let written = LIVE.under(db, (table, partition)).from((table, partition, 1)).keys().take(2);
    Ok(match written.collect::<Result<Vec<_>>>()?.as_slice() {
        [] => false,
        [(.., only)] => !LIVE.expect(db, (table, partition, *only))?.is_empty_base(partition),
        _ => true,
    })
}

pub(crate) fn forget_table(db: &mut Db, table: TableId) -> Result<()> {
    schedule::set(db, table, None)?;
    LIVE.clear(db, (table,))?;
    EMPTY_BASES.clear(db, (table,))?;
    RETIRED.clear(db, (table,))
}

/// For the upgrade.
pub(crate) fn index_live(db: &mut Db, cursor: Cursor) -> Result<Option<Cursor>> {
    LIVE.walk(db, cursor, |db, (table, partition, _), segment| {
        if segment.name.is_adopted() {
            adoption::nominate_if_crowded(db, &TABLES.expect(db, table)?, &partition, &segment)?;
        }
        index_if_empty(db, table, &partition, &segment)
    })
}
