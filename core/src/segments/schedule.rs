//! Which tables the cleaner must visit, so that it pays for what is due and not for every table.

use std::collections::BTreeSet;

use super::EMPTY_BASES;
use super::api::FindTablesToClean;
use crate::catalog::{DROPPED, TABLES, Table, locations};
use crate::check::Findings;
use crate::db::{Cursor, Db, Shelf, Tag};
use crate::error::Result;
use crate::ids::{CommitNumber, TableId};
use crate::statistics::custom;
use crate::txns::debris::{DEBRIS, SWEPT};
use crate::txns::{history, pins};

/// For each table that has something to clean: a commit no later than the first that left any of it.
const BY_TABLE: Shelf<TableId, CommitNumber> = Shelf::new(Tag::CleaningByTable);
const BY_COMMIT: Shelf<(CommitNumber, TableId), ()> = Shelf::new(Tag::CleaningByCommit);

/// For what no snapshot can see.
pub(crate) const AT_ONCE: CommitNumber = 0;

/// How many tables each round visits with no cause. That finds the drafts that a power cut left with no note.
const PATROLLED: usize = 8;

/// Has the cleaner come once this commit is past the retention, if it is not due sooner.
pub(crate) fn clean_after(db: &mut Db, table: TableId, commit: CommitNumber) -> Result<()> {
    if BY_TABLE.get(db, table)?.is_none_or(|due| commit < due) { set(db, table, Some(commit)) } else { Ok(()) }
}

pub(super) fn set(db: &mut Db, table: TableId, due: Option<CommitNumber>) -> Result<()> {
    let old = BY_TABLE.get(db, table)?;
    if old == due {
        return Ok(());
    }
    if let Some(old) = old {
        BY_TABLE.remove(db, table);
        BY_COMMIT.remove(db, (old, table));
    }
    if let Some(due) = due {
        BY_TABLE.put(db, table, &due);
        BY_COMMIT.put(db, (due, table), &());
    }
    Ok(())
}

/// Works out from a table's records when it is due.
pub(crate) fn refresh(db: &mut Db, table: &Table) -> Result<()> {
    set(db, table.id, first_leftover(db, table)?)
}

fn first_leftover(db: &Db, table: &Table) -> Result<Option<CommitNumber>> {
    let id = table.id;
    let mut commits = vec![DROPPED.get(db, id)?.map(|dropped| dropped.commit), custom::first_replacement(db, id)?];
    if table.has_its_files_cleaned() {
        let has_debris = !(DEBRIS.under(db, (id,)).is_empty()? && SWEPT.under(db, (id,)).is_empty()?);
        commits.push(has_debris.then_some(AT_ONCE));
        commits.push(super::first_retirement(db, id)?);
        commits.push(EMPTY_BASES.under(db, (id,)).first()?.map(|((_, commit, _), _)| commit));
    }
    Ok(commits.into_iter().flatten().min())
}

/// The tables with something that is past this retention, and that no open snapshot needs.
pub(super) fn due(db: &Db, retention_ms: u64) -> Result<BTreeSet<TableId>> {
    let end = history::first_younger_than(db, retention_ms)?;
    let mut tables = BTreeSet::new();
    for key in BY_COMMIT.all(db).before((end, TableId(0))).keys() {
        let (commit, table) = key?;
        if commit <= pins::oldest(db, table)? {
            tables.insert(table);
        }
    }
    Ok(tables)
}

pub(crate) fn find_tables_to_clean(db: &Db, args: FindTablesToClean) -> Result<Vec<TableId>> {
    let mut tables = due(db, args.retention_ms.unwrap_or(db.settings.retention_ms))?;
    for location in &args.locations {
        tables.extend(locations::holding(db, &format!("{location}/"))?.map(|table| table.id));
    }
    // The time picks them, so that an idle round has nothing to write.
    let start = TableId(twox_hash::XxHash64::oneshot(0, &db.now.to_be_bytes()) % db.counters.table.max(1) + 1);
    for entry in TABLES.all(db).from(start).iter().chain(TABLES.all(db).before(start).iter()).take(PATROLLED) {
        let (id, table) = entry?;
        if table.is_managed() {
            tables.insert(id);
        }
    }
    Ok(tables.into_iter().collect())
}

/// For the upgrade. The cleaner's one visit to each table also finds the drafts of format 1, which left no notes.
pub(crate) fn visit_every_table(db: &mut Db, cursor: Cursor) -> Result<Option<Cursor>> {
    TABLES.walk(db, cursor, |db, id, _| clean_after(db, id, AT_ONCE))
}

pub(super) fn check(db: &Db, findings: &mut Findings) -> Result<()> {
    let scheduled = BY_TABLE.all(db).to_vec()?.into_iter().map(|(table, commit)| (commit, table));
    findings.compare_index("tables to clean", BY_COMMIT.all(db).keys(), scheduled)?;
    for entry in TABLES.all(db).iter() {
        let (id, table) = entry?;
        if let Some(first) = first_leftover(db, &table)?
            && BY_TABLE.get(db, id)?.is_none_or(|due| due > first)
        {
            findings.add(format_args!("the cleaner does not know of all that is left in {}", table.name));
        }
    }
    Ok(())
}
