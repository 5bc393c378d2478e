//! What each table has left for the cleaner, and which tables it should visit.

use std::collections::BTreeSet;

use crate::catalog::cleaning::AT_ONCE;
use crate::catalog::{cleaning, locations, lookup};
use crate::db::Findings;
use crate::prelude::*;
use crate::records::{
    CLEANING_BY_COMMIT, CLEANING_BY_TABLE, Cursor, DEBRIS, DROPPED, PASTS, SWEPT, TABLES, Table, TableName,
};
use crate::segments::{self, changes, deleted};
use crate::statistics::custom;
use crate::txns::{exports, history, past, pins};

/// How many tables each round visits with no cause. That finds the drafts that a power cut left with no note.
const PATROLLED: usize = 8;

/// Works out from a table's records when it is due.
pub(crate) fn refresh(db: &mut Db, table: &Table) -> Result<()> {
    cleaning::set(db, table.id, first_leftover(db, table)?)
}

fn first_leftover(db: &Db, table: &Table) -> Result<Option<CommitNumber>> {
    let (id, is_stripped) = (table.id, past::get(db, table.id)?.is_stripped);
    let mut commits =
        vec![DROPPED.get(db, id)?.filter(|_| !is_stripped).map(|dropped| dropped.commit), first_past_record(db, id)?];
    if table.has_its_files_cleaned() {
        let has_debris = !(DEBRIS.under(db, (id,)).is_empty()? && SWEPT.under(db, (id,)).is_empty()?);
        commits.push(has_debris.then_some(AT_ONCE));
        commits.push(segments::first_retirement(db, id)?);
        commits.push(exports::first_due(db, id)?);
        commits.push(segments::spare_empty_bases(db, id)?.next().transpose()?.map(|(commit, ..)| commit));
    }
    Ok(commits.into_iter().flatten().min())
}

/// The oldest commit of the records that only snapshots before it need, and that have no files.
pub(crate) fn first_past_record(db: &Db, table: TableId) -> Result<Option<CommitNumber>> {
    let firsts = [custom::first_replacement, deleted::first_deletion, changes::first, history::first_old];
    Ok(firsts.iter().map(|first| first(db, table)).collect::<Result<Vec<_>>>()?.into_iter().flatten().min())
}

/// Forgets so many of each kind of those, up to a snapshot that was released.
pub(crate) fn prune_past_records(db: &mut Db, table: TableId, through: CommitNumber, limit: usize) -> Result<()> {
    let kinds = [custom::prune, deleted::prune, changes::prune, history::prune_old];
    kinds.iter().try_for_each(|prune| prune(db, table, through, limit))
}

/// The tables with something that is past this retention, or by default their own, and that nothing holds back.
pub(crate) fn due(db: &Db, retention_ms: Option<u64>) -> Result<BTreeSet<TableId>> {
    let end = history::first_younger_than(db, retention_ms.unwrap_or(db.settings.retention_ms))?;
    let mut candidates = CLEANING_BY_COMMIT.all(db).before((end, TableId(0))).key_list()?;
    for table in PASTS.all(db).keys() {
        let table = table?;
        candidates.extend(CLEANING_BY_TABLE.get(db, table)?.filter(|commit| *commit >= end).map(|due| (due, table)));
    }
    let mut tables = BTreeSet::new();
    for (commit, table) in candidates {
        let horizon = if PASTS.contains(db, table)? { past::due_horizon(db, table, retention_ms)?.0 } else { commit };
        if commit <= pins::oldest(db, table)?.min(past::unbroken_at(db, table, horizon)?) {
            tables.insert(table);
        }
    }
    Ok(tables)
}

pub(crate) fn find_tables_to_clean(db: &Db, args: FindTablesToClean) -> Result<Vec<TableId>> {
    if let Some(names) = &args.tables {
        let named = TableName::parse_all(names)?.into_iter().map(|name| lookup::with_dropped(db, &name));
        return Ok(Vec::from_iter(BTreeSet::from_iter(named.collect::<Result<Vec<_>>>()?.concat())));
    }
    let mut tables = due(db, args.retention_ms)?;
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
    TABLES.walk(db, cursor, |db, id, _| cleaning::clean_after(db, id, AT_ONCE))
}

pub(crate) fn check(db: &Db, findings: &mut Findings) -> Result<()> {
    let scheduled = CLEANING_BY_TABLE.all(db).to_vec()?.into_iter().map(|(table, commit)| (commit, table));
    findings.compare_index("tables to clean", CLEANING_BY_COMMIT.all(db).keys(), scheduled)?;
    for entry in TABLES.all(db).iter() {
        let (id, table) = entry?;
        if let Some(first) = first_leftover(db, &table)?
            && CLEANING_BY_TABLE.get(db, id)?.is_none_or(|due| due > first)
        {
            findings.add(format_args!("the cleaner does not know of all that is left in {}", table.name));
        }
    }
    Ok(())
}
