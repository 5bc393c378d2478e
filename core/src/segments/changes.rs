//! The change feed: which rows of which files each commit added to a table, and which it removed.
//!
//! The rows themselves stay where they are. Their files are kept for as long as a snapshot from before the commit is.

use std::collections::{BTreeMap, BTreeSet};

use super::deleted;
use crate::catalog::{cleaning, lookup, schemas};
use crate::db::Budget;
use crate::prelude::*;
use crate::records::{
    CHANGES, Cursor, FEED_STARTS, File, LAST_CHANGES, LIVE, RETIRED, Retired, RowChange, SCHEMAS, Segment,
    StagedChanges, StagedDeletion, Table,
};
use crate::txns::past::{self, Moment};
use crate::txns::{self, pins, resolve};

const CHANGES_PER_RECORD: usize = 256;

/// One commit's changes to one table. In each write, the rows that go come before the rows that come.
#[derive(Default)]
pub(crate) struct Log {
    changes: BTreeMap<(WriteId, bool), Vec<RowChange>>,
    /// The files that edits say they have removed rows of, until they are met among those that the commit replaces.
    unseen: BTreeSet<FileId>,
}

impl Log {
    fn push(&mut self, write: WriteId, change: RowChange) {
        self.changes.entry((write, !change.is_removal)).or_default().push(change);
    }

    pub fn stated(&mut self, write: WriteId, stated: &StagedChanges) {
        self.unseen.extend(stated.removed.iter().map(|change| change.file));
        stated.removed.iter().for_each(|change| self.push(write, change.clone()));
    }

    pub fn has_seen(&mut self, replaced: &[Segment]) {
        replaced.iter().flat_map(|segment| &segment.files).for_each(|file| _ = self.unseen.remove(&file.id));
    }

    pub fn removed(&mut self, write: WriteId, deletion: &StagedDeletion) {
        let StagedDeletion { partition, file, rows, updated } = deletion.clone();
        self.push(write, RowChange { is_removal: true, partition, file, rows: SomeRows::Only(rows), updated });
    }

    pub fn added(&mut self, partition: &str, segment: &Segment, stated: Option<&StagedChanges>) {
        // They are in order, so that a wide write takes no search through them all for each file.
        let updated = stated.map_or(&[][..], |stated| &stated.updated);
        for file in segment.files.iter().filter(|file| file.row_count != Some(0)) {
            let place = updated.binary_search_by_key(&(partition, &*file.name), |(own, name, _)| (own, name));
            let updated = place.map(|place| updated[place].2.clone()).unwrap_or_default();
            self.push(segment.name.high, RowChange { updated, ..change(false, partition, file, SomeRows::all()) });
        }
    }

    /// For a base whose writer has not said what it changes. `lost` are the rows that its own files come without.
    ///
    /// With `pairs_files`, a file that is both replaced and brought back yields only the rows in which the two differ.
    pub fn replaced(
        &mut self,
        db: &Db,
        (table, partition): (TableId, &str),
        (old, new): (&[Segment], &Segment),
        lost: &[&StagedDeletion],
        pairs_files: bool,
    ) -> Result<()> {
        let identity =
            |file: &File| file.checksum.filter(|_| pairs_files).map(|sum| (sum.hash, file.size, file.version));
        let (write, thinned) = (new.name.high, deleted::thinned(db, table, partition)?);
        let lost = BTreeMap::from_iter(lost.iter().map(|deletion| (deletion.file, &deletion.rows)));
        let lost_by = |file: &File| lost.get(&file.id).copied().cloned().unwrap_or_default();
        let (mut twins, mut paired) = (BTreeMap::<_, Vec<_>>::new(), BTreeSet::new());
        for file in &new.files {
            identity(file).into_iter().for_each(|identity| twins.entry(identity).or_default().push(file));
        }
        let mut push = |is_removal, file: &File, rows: SomeRows| {
            if rows.count_among(file.row_count) != Some(0) {
                self.push(write, change(is_removal, partition, file, rows));
            }
        };
        for file in old.iter().flat_map(|segment| &segment.files) {
            let gone = thinned.contains_key(&file.id).then(|| deleted::rows(db, table, file.id));
            let gone = gone.transpose()?.unwrap_or_default();
            let Some(twin) = identity(file).and_then(|identity| twins.get_mut(&identity)?.pop()) else {
                push(true, file, SomeRows::AllBut(gone));
                continue;
            };
            paired.insert(twin.id);
            let (mut going, mut coming) = (lost_by(twin), gone.clone());
            coming.remove(&going);
            going.remove(&gone);
            push(true, file, SomeRows::Only(going));
            push(false, twin, SomeRows::Only(coming));
        }
        for file in new.files.iter().filter(|file| !paired.contains(&file.id)) {
            push(false, file, SomeRows::AllBut(lost_by(file)));
        }
        Ok(())
    }

    pub fn save(self, db: &mut Db, table: TableId, commit: CommitNumber) -> Result<()> {
        keep_compacted(db, table, self.unseen, commit)?;
        let (mut changes, mut number) = (self.changes.into_values().flatten().peekable(), 0);
        while changes.peek().is_some() {
            CHANGES.put(db, (table, commit, number), &changes.by_ref().take(CHANGES_PER_RECORD).collect());
            number += 1;
        }
        if number > 0 { cleaning::clean_after(db, table, commit) } else { Ok(()) }
    }
}

/// An edit that copies on write may have read files which a compaction has replaced since. They stay as long as its changes do.
fn keep_compacted(db: &mut Db, table: TableId, mut files: BTreeSet<FileId>, commit: CommitNumber) -> Result<()> {
    let (mut earlier, mut needed) =
        (RETIRED.under(db, (table,)).before((table, commit, "", 0)).rev().iter(), Vec::new());
    while !files.is_empty()
        && let Some((key, retired)) = earlier.next().transpose()?
    {
        if retired.segment.files.iter().filter(|file| files.remove(&file.id)).count() > 0 {
            needed.push((key, Retired { changed_at: commit, ..retired }));
        }
    }
    drop(earlier);
    needed
        .iter()
        .for_each(|((_, removed, partition, id), retired)| RETIRED.put(db, (table, *removed, partition, *id), retired));
    Ok(())
}

fn change(is_removal: bool, partition: &str, file: &File, rows: SomeRows) -> RowChange {
    RowChange { is_removal, partition: partition.to_owned(), file: file.id, rows, updated: SomeRows::default() }
}

/// The oldest commit whose changes are still kept.
pub(crate) fn first(db: &Db, table: TableId) -> Result<Option<CommitNumber>> {
    CHANGES.under(db, (table,)).keys().next().map(|key| Ok(key?.1)).transpose()
}

/// Forgets the changes up to a snapshot.
pub(crate) fn prune(db: &mut Db, table: TableId, through: CommitNumber, limit: usize) -> Result<()> {
    let due = CHANGES.under(db, (table,)).before((table, through + 1, 0)).keys().take(limit);
    for (_, commit, number) in due.collect::<Result<Vec<_>>>()? {
        CHANGES.remove(db, (table, commit, number));
        FEED_STARTS.put(db, table, &commit);
    }
    Ok(())
}

/// For the upgrade: format 1 recorded no changes.
pub(crate) fn start_feeds(db: &mut Db, cursor: Cursor) -> Result<Option<Cursor>> {
    LAST_CHANGES.walk(db, cursor, |db, table, commit| {
        FEED_STARTS.put(db, table, &commit);
        Ok(())
    })
}

fn commit_of(db: &mut Db, name: &str, as_of: AsOf, latest: CommitNumber) -> Result<CommitNumber> {
    let commit = match as_of {
        AsOf::Commit(commit) => commit,
        AsOf::Time(_) => Moment::at(db, as_of).map_err(|error| error.about(name))?.commit,
    };
    if commit > latest {
        return Err(Error::invalid(format!("{name} {as_of} is in the future; the latest is commit {latest}")));
    }
    Ok(commit)
}

/// The snapshot that keeps the files of these changes, and their last commit. No change lies between it and `since`.
pub(crate) fn open(db: &mut Db, range: ChangeRange) -> Result<(CommitNumber, CommitNumber)> {
    let table = resolve::readable(db, range.table_id)?;
    table.require_managed()?;
    let latest = range.latest.unwrap_or(CommitNumber::MAX).min(db.counters.commit);
    let since = commit_of(db, "since", range.since, latest)?;
    let until = range.until.map_or(Ok(latest), |until| commit_of(db, "until", until, latest))?;
    if until < since {
        return Err(Error::invalid(format!("until is commit {until}, which is before since, commit {since}")));
    }
    let kept_from = past::opens_from(db, table.id)?;
    require_same_table(db, &table, since, kept_from)?;
    let past_retention = CHANGES.under(db, (table.id,)).before((table.id, kept_from + 1, 0)).rev().keys().next();
    let past_retention = past_retention.transpose()?.map(|(_, commit, _)| commit);
    require_start(&table, since, past_retention.max(FEED_STARTS.get(db, table.id)?))?;
    require_no_return(db, &table, (since, until), range.columns.as_deref())?;
    Ok((since.max(kept_from), until))
}

/// A drop changes no row, and nor does the restore that undoes it. So the feed cannot tell of the values that come back.
fn require_no_return(
    db: &Db,
    table: &Table,
    (since, until): (CommitNumber, CommitNumber),
    columns: Option<&[String]>,
) -> Result<()> {
    let later = || SCHEMAS.under(db, (table.id,)).from((table.id, since + 1)).before((table.id, until + 1));
    let Some((_, last)) = later().rev().first()? else { return Ok(()) };
    let first_version = schemas::as_of(db, table.id, since)?.lineage.version;
    let is_read = |name: &str| {
        columns.is_none_or(|names| {
            names.iter().filter_map(|given| last.columns.column(given)).any(|read| read.name == name)
        })
    };
    let returns = last.lineage.fields.iter().filter_map(|field| Some((field.last_return()?, field.name()?)));
    let Some((version, column)) = returns.filter(|(version, name)| *version > first_version && is_read(name)).max()
    else {
        return Ok(());
    };
    let mut commit = until;
    for entry in later().rev().iter() {
        match entry? {
            ((_, at), schema) if schema.lineage.version >= version => commit = at,
            _ => break,
        }
    }
    let message = format!(
        "commit {commit} brought back dropped values of column {} of {}, which its changes do not show; \
         leave the column out, give an earlier until, or read the table afresh and go on from there",
        quoted(column),
        table.name
    );
    Err(Error::invalid(message).with("table", table.name.to_string()).with("column", column).with("commit", commit))
}

/// A consumer that has followed another table under this name would get a wrong copy.
fn require_same_table(db: &Db, table: &Table, since: CommitNumber, kept_from: CommitNumber) -> Result<()> {
    let (name, named_at) = (&table.name, lookup::named_at(db, table)?);
    let was = match lookup::id_as_of(db, name, since)? {
        Some(other) if other != table.id => "was",
        // A dropped table is forgotten after its retention.
        None if table.former_names.is_empty() && (1..kept_from.min(named_at.saturating_sub(1))).contains(&since) => {
            "may have been"
        }
        _ => return Ok(()),
    };
    let message = format!(
        "{name} {was} another table at commit {since}; this one got the name at commit {named_at}, \
         so read it afresh, or from since 0"
    );
    Err(Error::new(ErrorKind::NotFound, message).with("table", name.to_string()).with("oldest_commit", named_at))
}

fn require_start(table: &Table, since: CommitNumber, earliest: Option<CommitNumber>) -> Result<()> {
    let Some(earliest) = earliest.filter(|earliest| since < *earliest) else { return Ok(()) };
    let message = format!(
        "the changes of {} after commit {since} are past its retention, or were never recorded; \
         the earliest since that works is {earliest}",
        table.name
    );
    Err(Error::new(ErrorKind::NotFound, message).with("table", table.name.to_string()).with("oldest_commit", earliest))
}

pub(crate) fn list_changes(db: &Db, args: ListChanges) -> Result<ChangeListing> {
    let txn = txns::require_open(db, args.txn_id)?;
    let (Some(&[id]), Some(until)) = (txn.tables.as_deref(), txn.changes_until) else {
        return Err(Error::invalid(format!("{} was not opened on a range of changes", txn.id)));
    };
    let table = resolve::readable(db, id)?;
    pins::require_held(db, &txn, &table)?;
    let start = match args.start.as_deref() {
        Some(&[commit, number]) if commit > txn.snapshot => (id, commit, number),
        None => (id, txn.snapshot + 1, 0),
        Some(_) => return Err(Error::invalid("start is not what a page of these changes gave as next")),
    };
    let (mut page, mut next) = (Vec::new(), None);
    for entry in CHANGES.under(db, (id,)).from(start).before((id, until.max(txn.snapshot) + 1, 0)).iter() {
        let ((_, commit, number), changes) = entry?;
        if page.len() >= Budget::RECORDS {
            next = Some(vec![commit, number]);
            break;
        }
        page.extend(changes.into_iter().map(|change| (commit, change)));
    }
    let (files, mut changes) = (find_files(db, id, &page)?, Vec::new());
    for (commit, RowChange { is_removal, file, rows, updated, .. }) in page {
        let lost = || format!("the store is damaged: a file that commit {commit} changed in {} is unknown", table.name);
        let directory = files.get(&file).cloned().ok_or_else(|| Error::new(ErrorKind::Corrupted, lost()))?;
        changes.push(ChangedRows { commit, is_removal, directory, rows, updated });
    }
    Ok(ChangeListing { table: table.info(db, &table.name, schemas::as_of(db, id, until)?), until, changes, next })
}

/// Each is in a live segment, or in one that was replaced after its change or just before.
fn find_files(db: &Db, table: TableId, page: &[(CommitNumber, RowChange)]) -> Result<BTreeMap<FileId, Directory>> {
    let (mut wanted, mut partitions, mut found) = (BTreeSet::new(), BTreeSet::new(), BTreeMap::new());
    for (_, change) in page {
        wanted.insert(change.file);
        partitions.insert(&change.partition);
    }
    let no_figures = BTreeSet::new();
    let live = partitions.into_iter().flat_map(|partition| {
        let segments = LIVE.under(db, (table, partition)).rev().with_figures_of(Some(&no_figures)).iter();
        segments.map(|entry| entry.map(|((_, partition, _), segment)| (partition, segment)))
    });
    let first = page.first().map_or(0, |(commit, _)| *commit);
    let (all, first) = (|| RETIRED.under(db, (table,)).with_figures_of(Some(&no_figures)), (table, first, "", 0));
    let retired = all().from(first).iter().chain(all().before(first).rev().iter());
    let mut segments =
        live.chain(retired.map(|entry| entry.map(|((_, _, partition, _), retired)| (partition, retired.segment))));
    while !wanted.is_empty()
        && let Some((partition, segment)) = segments.next().transpose()?
    {
        for file in segment.files.into_iter().filter(|file| wanted.remove(&file.id)) {
            let (id, file) = (file.id, DataFile::from(File { all_columns: false, ..file }));
            found.insert(id, Directory::new(partition.clone(), segment.name.path(&partition), vec![file]));
        }
    }
    Ok(found)
}
