//! The rows that were deleted from files which still hold them.
//!
//! A file's record has all that it has lost so far, and each commit's record has what that commit deleted. So a reader
//! pays for the deletions of live files and for those since its snapshot, as it does for segments.

use std::collections::BTreeMap;

use crate::catalog::{cleaning, lookup};
use crate::prelude::*;
use crate::records::{DELETED_ROWS, DELETIONS, File, Segment, THINNED, TableName, Thinned};
use crate::txns::{past, tags};

/// A file's deleted rows are stored in chunks of so many places, so that a deletion rewrites little.
const CHUNK_ROWS: u64 = 1 << 16;

pub(crate) type ThinnedFiles = BTreeMap<FileId, Thinned>;

pub(crate) fn is_any(db: &Db, table: TableId) -> Result<bool> {
    Ok(!THINNED.under(db, (table,)).is_empty()?)
}

pub(crate) fn count_deleted_rows(db: &Db, OneTable { table }: OneTable) -> Result<u64> {
    let (table, mut count) = (lookup::require(db, &TableName::parse(&table)?)?, 0u64);
    for entry in THINNED.under(db, (table.id,)).iter() {
        let (_, file) = entry?;
        if file.removed_at.is_none() {
            count = count.saturating_add(file.count);
        }
    }
    Ok(count)
}

/// The files of a partition that have lost rows, whether they are live or replaced.
pub(crate) fn thinned(db: &Db, table: TableId, partition: &str) -> Result<ThinnedFiles> {
    THINNED.under(db, (table, partition)).iter().map(|entry| entry.map(|((.., file), record)| (file, record))).collect()
}

pub(crate) fn live_thinned(db: &Db, table: TableId, partition: &str) -> Result<ThinnedFiles> {
    let mut files = thinned(db, table, partition)?;
    files.retain(|_, record| record.removed_at.is_none());
    Ok(files)
}

pub(crate) fn rows(db: &Db, table: TableId, file: FileId) -> Result<RowSet> {
    let mut rows = RowSet::default();
    for entry in DELETED_ROWS.under(db, (table, file)).iter() {
        rows.add(&entry?.1);
    }
    Ok(rows)
}

/// What the commits after a snapshot have deleted, by file.
pub(crate) fn since(db: &Db, table: TableId, snapshot: CommitNumber) -> Result<BTreeMap<FileId, RowSet>> {
    let mut later = BTreeMap::<_, RowSet>::new();
    for entry in DELETIONS.under(db, (table,)).from((table, snapshot + 1, 0)).iter() {
        let ((.., file), rows) = entry?;
        later.entry(file).or_default().add(&rows);
    }
    Ok(later)
}

/// Marks rows of a live file as deleted by a commit, and gives how many were not already.
pub(crate) fn delete(
    db: &mut Db,
    table: TableId,
    partition: &str,
    file: FileId,
    rows: &RowSet,
    commit: CommitNumber,
) -> Result<u64> {
    let mut by_commit = DELETIONS.get(db, (table, commit, file))?.unwrap_or_default();
    by_commit.add(rows);
    DELETIONS.put(db, (table, commit, file), &by_commit);
    cleaning::clean_after(db, table, commit)?;
    mark(db, table, partition, file, rows)
}

/// As [`delete`], where no snapshot has seen the file with these rows.
pub(crate) fn mark(db: &mut Db, table: TableId, partition: &str, file: FileId, rows: &RowSet) -> Result<u64> {
    let (mut next, mut added) = (rows.from(0).next(), 0);
    while let Some(chunk) = next.map(|row| row / CHUNK_ROWS) {
        let mut stored = DELETED_ROWS.get(db, (table, file, chunk))?.unwrap_or_default();
        let (before, end) = (stored.len(), (chunk + 1) * CHUNK_ROWS);
        rows.from(chunk * CHUNK_ROWS).take_while(|row| *row < end).for_each(|row| stored.insert(row));
        added += stored.len() - before;
        DELETED_ROWS.put(db, (table, file, chunk), &stored);
        next = rows.from(end).next().filter(|row| *row >= end);
    }
    if added > 0 {
        let first = Thinned { count: 0, since_ms: db.now, removed_at: None, settled: None };
        let record = THINNED.get(db, (table, partition, file))?.unwrap_or(first);
        THINNED.put(db, (table, partition, file), &Thinned { count: record.count + added, ..record });
    }
    Ok(added)
}

/// Notes the commit that removed a segment's files, or with none that they are live again in this one.
pub(super) fn set_removal(
    db: &mut Db,
    table: TableId,
    partition: &str,
    segment: &Segment,
    removed_at: Option<CommitNumber>,
) -> Result<()> {
    if THINNED.under(db, (table, partition)).is_empty()? {
        return Ok(());
    }
    for file in &segment.files {
        if let Some(record) = THINNED.get(db, (table, partition, file.id))? {
            THINNED.put(db, (table, partition, file.id), &Thinned { removed_at, ..record });
        }
    }
    Ok(())
}

/// For a file of a segment that this commit removed, and that is now forgotten. Another segment may have taken it over,
/// or a tag may keep it in one that was removed earlier, `still_until` that commit.
pub(crate) fn forget(
    db: &mut Db,
    key: (TableId, &str, FileId),
    removed_at: CommitNumber,
    still_until: Option<CommitNumber>,
) -> Result<()> {
    let Some(record) = THINNED.get(db, key)?.filter(|record| record.removed_at == Some(removed_at)) else {
        return Ok(());
    };
    if still_until.is_some() {
        THINNED.put(db, key, &Thinned { removed_at: still_until, ..record });
        return Ok(());
    }
    THINNED.remove(db, key);
    DELETED_ROWS.clear(db, (key.0, key.2))
}

/// The oldest commit whose deletions are still kept apart, and not for a tag.
pub(crate) fn first_deletion(db: &Db, table: TableId) -> Result<Option<CommitNumber>> {
    let first_from = |commit| DELETIONS.under(db, (table,)).from((table, commit, 0)).keys().next().transpose();
    past::first_untagged(db, table, |commit| Ok(first_from(commit)?.map(|(_, commit, _)| commit)))
}

/// Forgets which commits deleted the rows that a snapshot has lost. For a tag, they all count as the commit after it.
pub(crate) fn prune(db: &mut Db, table: TableId, through: CommitNumber, mut limit: usize) -> Result<()> {
    while let Some(commit) = first_deletion(db, table)?.filter(|commit| *commit <= through && limit > 0) {
        let tag = tags::last_before(db, table, commit)?;
        for (key, rows) in DELETIONS.under(db, (table, commit)).iter().take(limit).collect::<Result<Vec<_>>>()? {
            DELETIONS.remove(db, key);
            limit -= 1;
            if let Some((tagged, _)) = tag.filter(|(_, last_file)| key.2 <= *last_file) {
                let mut gathered = DELETIONS.get(db, (table, tagged + 1, key.2))?.unwrap_or_default();
                gathered.add(&rows);
                DELETIONS.put(db, (table, tagged + 1, key.2), &gathered);
            }
        }
    }
    Ok(())
}

/// The figures of the rows that are left in these segments, which are the partition's live ones.
pub(crate) fn figures(db: &Db, table: TableId, partition: &str, segments: &[Segment]) -> Result<Figures> {
    let (thinned, mut figures) = (thinned(db, table, partition)?, Figures::empty());
    for file in segments.iter().flat_map(|segment| &segment.files) {
        match thinned.get(&file.id) {
            Some(record) => figures.add_stored([&file.clone().without_rows(record.count, Some(record))]),
            None => figures.add_stored([file]),
        }
    }
    Ok(figures)
}

impl Thinned {
    /// Whether its figures were taken after it had lost just so many rows.
    pub fn is_settled_at(&self, count: u64) -> bool {
        self.settled.as_ref().is_some_and(|settled| settled.count == count)
    }
}

impl File {
    /// With the count and the figures of what is left once it has lost so many rows. It must not be stored so.
    pub(crate) fn without_rows(mut self, count: u64, record: Option<&Thinned>) -> Self {
        let written = self.row_count;
        for figures in self.columns.values_mut() {
            figures.bounds_exact &= !(self.all_columns && figures.has_unmeasured_bounds());
            *figures = figures.thinned(written, count);
        }
        // A file loses rows and never regains them, so their number tells which are gone.
        if let Some(settled) =
            record.and_then(|record| record.settled.as_ref()).filter(|settled| settled.count <= count)
        {
            let left_then = written.map(|rows| rows.saturating_sub(settled.count));
            let now = |(key, figures): (&String, &ColumnFigures)| {
                (key.clone(), figures.thinned(left_then, count - settled.count))
            };
            self.columns.extend(settled.columns.iter().map(now));
        }
        self.row_count = written.map(|rows| rows.saturating_sub(count));
        self
    }
}
