//! Forgetting rows whose files are gone, in every record that could still tell their values.
//!
//! A value can be a bound or a sum of a replaced segment, part of a partition's name, or quoted in
//! an error. Folded figures and sketches need no care here, since the commit itself replaces them.

use std::collections::{BTreeMap, BTreeSet};

use crate::compaction::{cleanup, finished, merges};
use crate::db::{sweeps, vacuum};
use crate::prelude::*;
use crate::records::{Debris, EMPTY_BASES, EXPORTS, LIVE, PASTS, Past, RETIRED, Segment, Table};
use crate::segments::{self, deleted as deleted_rows};
use crate::statistics::managed;
use crate::txns::{debris, exports, past, tags};

/// Which of the files that no snapshot needs are gone.
pub(crate) struct Deleted<'a> {
    /// All that was replaced up to this commit.
    pub through: CommitNumber,
    /// And these directories and adopted files; none stands for all.
    pub paths: Option<BTreeSet<&'a str>>,
}

impl<'a> Deleted<'a> {
    pub fn listed(garbage: &'a Garbage) -> Self {
        let paths = garbage.directories.iter().chain(&garbage.files).map(String::as_str).collect();
        Self { through: garbage.replaced_through, paths: Some(paths) }
    }

    fn has(&self, path: &str) -> bool {
        self.paths.as_ref().is_none_or(|paths| paths.contains(path))
    }

    fn has_segment(&self, partition: &str, segment: &Segment) -> bool {
        match segment.name.is_adopted() {
            true => segment.files.iter().all(|file| self.has(&file.name)),
            false => self.has(&segment.name.path(partition)),
        }
    }
}

/// Forgets a managed table's segments whose files are gone, and the partitions that this leaves with none.
pub(crate) fn forget_deleted(db: &mut Db, table: &Table, deleted: &Deleted<'_>) -> Result<()> {
    let oldest_snapshot = past::release(db, table.id)?;
    forget_replaced(db, table.id, oldest_snapshot, deleted)?;
    for (key, export) in exports::up_to(db, table.id, oldest_snapshot).collect::<Result<Vec<_>>>()? {
        if deleted.has(&export.directory) {
            EXPORTS.remove(db, key);
        }
    }
    let vacated = forget_empty_bases(db, table.id, oldest_snapshot, deleted)?;
    if table.is_unreachable(db)? {
        forget_live(db, table.id, deleted)?;
    }
    for partition in &vacated {
        managed::forget_partition(db, table.id, partition)?;
        cleanup::forget_partition(db, table.id, partition)?;
    }
    if !vacated.is_empty() {
        debris::scrub(db, table.id, |_, partition| Ok(vacated.contains(partition)))?;
        note_forgotten_partitions(db)?;
    }
    Ok(())
}

/// Forgets the partitions that only aborted writes have named. It is left for an explicit erasure,
/// since the cleaner must then search the whole table for their directories.
pub(crate) fn forget_unwritten(db: &mut Db, table: TableId) -> Result<()> {
    let was_any = debris::scrub(db, table, |db, partition| is_absent(db, table, partition))?;
    if was_any { note_forgotten_partitions(db) } else { Ok(()) }
}

/// For debris that the cleaner has looked for once more, and forgets.
pub(crate) fn note_forgotten_debris(db: &mut Db, table: TableId, debris: &Debris) -> Result<()> {
    let absent = debris.partitions_where(|partition| is_absent(db, table, partition))?;
    if absent.is_empty() { Ok(()) } else { note_forgotten_partitions(db) }
}

fn is_absent(db: &Db, table: TableId, partition: &str) -> Result<bool> {
    LIVE.under(db, (table, partition)).is_empty()
}

fn note_forgotten_partitions(db: &mut Db) -> Result<()> {
    sweeps::request_scrub(db);
    vacuum::note_removal(db)
}

fn forget_replaced(db: &mut Db, table: TableId, oldest_snapshot: CommitNumber, deleted: &Deleted<'_>) -> Result<()> {
    let (mut keys, mut last_replaced_ms) = (Vec::new(), BTreeMap::new());
    let (past, mut judged) = (past::get(db, table)?, oldest_snapshot);
    for entry in segments::unjudged(db, table)?.before((table, oldest_snapshot + 1, "", 0)).iter() {
        let ((_, commit, partition, id), retired) = entry?;
        if past.has_passed_tags
            && retired.changed_at <= oldest_snapshot
            && tags::need(db, table, &retired.segment, commit)?
        {
            continue;
        }
        // The listing may have passed it over, for a tag that has gone since.
        let was_listed = commit <= deleted.through && !past.has_passed_tags;
        if retired.changed_at > oldest_snapshot || !(was_listed || deleted.has_segment(&partition, &retired.segment)) {
            judged = commit - 1;
            break;
        }
        // A job of the whole table reads every partition.
        last_replaced_ms.insert(String::new(), retired.time_ms);
        last_replaced_ms.insert(partition.clone(), retired.time_ms);
        keys.push((commit, partition, id, Vec::from_iter(retired.segment.files.iter().map(|file| file.id))));
    }
    if !keys.is_empty() {
        vacuum::note_removal(db)?;
    }
    if past.has_passed_tags && judged > past.judged {
        PASTS.put(db, table, &Past { judged, ..past });
    }
    keys.iter().for_each(|(commit, partition, id, _)| RETIRED.remove(db, (table, *commit, partition, *id)));
    if !keys.is_empty() && deleted_rows::is_any(db, table)? {
        let tagged = if past.has_passed_tags { replaced_files(db, table, oldest_snapshot)? } else { BTreeMap::new() };
        for (commit, partition, _, files) in &keys {
            for file in files {
                deleted_rows::forget(db, (table, partition, *file), *commit, tagged.get(file).copied())?;
            }
        }
    }
    for (partition, time_ms) in last_replaced_ms {
        finished::scrub_errors(db, table, &partition, time_ms)?;
    }
    merges::finish_cleaned(db, table, deleted.through.min(oldest_snapshot))
}

/// The files of the segments that were replaced up to a commit, each with the last commit that did so.
fn replaced_files(db: &Db, table: TableId, through: CommitNumber) -> Result<BTreeMap<FileId, CommitNumber>> {
    let (mut files, no_figures) = (BTreeMap::new(), BTreeSet::new());
    let replaced = RETIRED.under(db, (table,)).before((table, through + 1, "", 0));
    for entry in replaced.with_figures_of(Some(&no_figures)).iter() {
        let ((_, commit, ..), retired) = entry?;
        files.extend(retired.segment.files.iter().map(|file| (file.id, commit)));
    }
    Ok(files)
}

/// Of a dropped table.
fn forget_live(db: &mut Db, table: TableId, deleted: &Deleted<'_>) -> Result<()> {
    let mut keys = Vec::new();
    for entry in LIVE.under(db, (table,)).iter() {
        let ((_, partition, id), segment) = entry?;
        if !deleted.has_segment(&partition, &segment) {
            break;
        }
        keys.push((partition, id));
    }
    keys.iter().for_each(|(partition, id)| LIVE.remove(db, (table, partition, *id)));
    Ok(())
}

/// Gives the partitions that have no segment left.
fn forget_empty_bases(
    db: &mut Db,
    table: TableId,
    oldest_snapshot: CommitNumber,
    deleted: &Deleted<'_>,
) -> Result<BTreeSet<String>> {
    let end = segments::first_retirement(db, table)?.unwrap_or(CommitNumber::MAX).min(oldest_snapshot + 1);
    let mut bases = Vec::new();
    for base in segments::spare_empty_bases(db, table)? {
        let (commit, partition, name) = base?;
        if commit >= end || !deleted.has(&name.path(&partition)) {
            break;
        }
        bases.push((commit, partition, name));
    }
    let mut vacated = BTreeSet::new();
    for (commit, partition, name) in bases {
        EMPTY_BASES.remove(db, (table, commit, &partition));
        LIVE.remove(db, (table, &partition, name.high));
        if is_absent(db, table, &partition)? {
            vacated.insert(partition);
        }
    }
    Ok(vacated)
}
