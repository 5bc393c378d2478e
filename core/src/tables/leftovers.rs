//! What each table has left for the cleaner, and which tables it should visit.

use std::collections::BTreeSet;

use crate::catalog::cleaning::AT_ONCE;
use crate::catalog::{cleaning, locations};
use crate::db::Findings;
use crate::prelude::*;
use crate::records::{
    CLEANING_BY_COMMIT, CLEANING_BY_TABLE, Cursor, DEBRIS, DROPPED, EMPTY_BASES, SWEPT, TABLES, Table,
};
use crate::segments;
use crate::statistics::custom;
use crate::txns::{history, pins};

/// How many tables each round visits with no cause. That finds the drafts that a power cut left with no note.
const PATROLLED: usize = 8;

/// Works out from a table's records when it is due.
pub(crate) fn refresh(db: &mut Db, table: &Table) -> Result<()> {
    cleaning::set(db, table.id, first_leftover(db, table)?)
}

fn first_leftover(db: &Db, table: &Table) -> Result<Option<CommitNumber>> {
    let id = table.id;
    let mut commits = vec![
        DROPPED.get(db, id)?.map(|dropped| dropped.commit),
        custom::first_replacement(db, id)?,
        segments::deleted::first_deletion(db, id)?,
    ];
    if table.has_its_files_cleaned() {
        let has_debris = !(DEBRIS.under(db, (id,)).is_empty()? && SWEPT.under(db, (id,)).is_empty()?);
        commits.push(has_debris.then_some(AT_ONCE));
        commits.push(segments::first_retirement(db, id)?);
        commits.push(EMPTY_BASES.under(db, (id,)).first()?.map(|((_, commit, _), _)| commit));
    }
    Ok(commits.into_iter().flatten().min())
}

/// The tables with something that is past this retention, and that no open snapshot needs.
pub(crate) fn due(db: &Db, retention_ms: u64) -> Result<BTreeSet<TableId>> {
    let end = history::first_younger_than(db, retention_ms)?;
    let mut tables = BTreeSet::new();
    for key in CLEANING_BY_COMMIT.all(db).before((end, TableId(0))).keys() {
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
