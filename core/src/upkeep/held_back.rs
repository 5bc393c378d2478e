//! Who keeps files that are past their retention, so that an erasure can tell when it is not complete.

use std::collections::BTreeSet;

use crate::catalog::schemas;
use crate::compaction::initiator;
use crate::prelude::*;
use crate::records::{
    CLEANING_BY_COMMIT, DROPPED, LIVE, NO_CLEANUP, OPEN_TXNS, PASTS, RETIRED, TABLES, TAGS, Table, UNSETTLED,
};
use crate::txns::tags::{self, Keeps};
use crate::txns::{history, past, pins};

pub(crate) fn find_held_back(db: &Db, Round { table_ids, retention_ms, .. }: Round) -> Result<Vec<HeldBack>> {
    let tables = match table_ids {
        Some(ids) => BTreeSet::from_iter(ids),
        None if retention_ms == Some(0) => with_anything_unerased(db)?,
        None => with_anything_overdue(db, retention_ms)?,
    };
    let (mut held, is_erasure) = (Vec::new(), retention_ms == Some(0));
    for id in tables {
        let Some(table) = TABLES.get(db, id)? else { continue };
        if table.has_its_files_cleaned() || is_spared(&table) {
            let writers = if is_erasure { initiator::writers_before_purges(db, &table)? } else { BTreeSet::new() };
            add_holders(db, &table, past::due_horizon(db, id, retention_ms)?.0, writers, &mut held)?;
        } else if is_erasure {
            held.extend(left_behind(db, &table)?);
        }
    }
    Ok(held)
}

/// The cleaner never deletes the files of a dropped table at a chosen location.
fn left_behind(db: &Db, table: &Table) -> Result<Option<HeldBack>> {
    let is_left = table.is_managed() && !table.deletes_files_when_dropped();
    let Some(dropped) = DROPPED.get(db, table.id)?.filter(|_| is_left) else { return Ok(None) };
    if LIVE.under(db, (table.id,)).is_empty()? && RETIRED.under(db, (table.id,)).is_empty()? {
        return Ok(None);
    }
    Ok(Some(HeldBack { location: Some(table.location.clone()), ..entry(table, dropped.commit - 1, None) }))
}

fn entry(table: &Table, commit_number: CommitNumber, user: Option<String>) -> HeldBack {
    let table = table.name.to_string();
    HeldBack { table, commit_number, user, tag: None, txn_id: None, host: None, pid: None, label: None, location: None }
}

fn is_spared(table: &Table) -> bool {
    table.is_managed() && !table.is_dropped && table.has_flag(NO_CLEANUP)
}

/// Or with a past of their own. So an idle round does not pay for every table.
fn with_anything_overdue(db: &Db, retention_ms: Option<u64>) -> Result<BTreeSet<TableId>> {
    let first_young = history::first_younger_than(db, retention_ms.unwrap_or(db.settings.retention_ms))?;
    let due = CLEANING_BY_COMMIT.all(db).before((first_young.max(db.counters.horizon + 1), TableId(0)));
    due.keys().map(|key| Ok(key?.1)).chain(PASTS.all(db).keys()).collect()
}

/// Or dropped, or with a write that may keep deleted rows from being purged. It reads one record for each.
fn with_anything_unerased(db: &Db) -> Result<BTreeSet<TableId>> {
    let mut tables = with_anything_overdue(db, Some(0))?;
    tables.extend([RETIRED.tables(db)?, UNSETTLED.tables(db)?, DROPPED.all(db).key_list()?].concat());
    Ok(tables)
}

fn add_holders(
    db: &Db,
    table: &Table,
    horizon: CommitNumber,
    mut txns: BTreeSet<TxnId>,
    held: &mut Vec<HeldBack>,
) -> Result<()> {
    let (id, no_figures) = (table.id, BTreeSet::new());
    let overdue = || RETIRED.under(db, (id,)).before((id, horizon + 1, "", 0));
    let dropped = DROPPED.get(db, id)?.map(|dropped| dropped.commit).filter(|commit| *commit <= horizon);
    let replaced = overdue().rev().keys().next().transpose()?.map(|(_, commit, ..)| commit);
    let last = dropped.max(replaced).unwrap_or_default();
    let holder = |commit_number, user| entry(table, commit_number, user);

    if last > 0 {
        txns.extend(pins::holding_before(db, id, last)?);
    }
    for txn in txns {
        let txn = OPEN_TXNS.expect(db, txn)?;
        let (user, who) = (txn.holder.author(), txn.holder);
        let (txn_id, host, pid, label) = (Some(txn.id), who.host, who.pid, who.label);
        held.push(HeldBack { txn_id, host, pid, label, ..holder(txn.snapshot, user) });
    }
    if last == 0 {
        return Ok(());
    } else if is_spared(table) {
        held.push(HeldBack { label: Some(NO_CLEANUP.to_owned()), ..holder(last - 1, None) });
    }

    let (mut holding, mut moments) = (tags::before(db, id, Keeps::History, last)?, Vec::new());
    for (commit, name) in tags::before(db, id, Keeps::Moment, last)? {
        if schemas::existed_at(db, id, commit)? {
            if dropped.is_some() { &mut holding } else { &mut moments }.push((commit, name));
        }
    }
    let mut segments = overdue().with_figures_of(Some(&no_figures)).iter();
    while !moments.is_empty()
        && let Some(((_, removed, ..), retired)) = segments.next().transpose()?
    {
        let segment = retired.segment;
        let sees =
            |(commit, _): &mut (_, String)| !segment.files.is_empty() && (segment.added..removed).contains(commit);
        holding.extend(moments.extract_if(.., sees));
    }
    for (commit, name) in holding {
        let user = TAGS.expect(db, &name)?.user;
        held.push(HeldBack { tag: Some(name), ..holder(commit, user) });
    }
    Ok(())
}
