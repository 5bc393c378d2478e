//! Who keeps files that are past their retention, so that an erasure can tell when it is not complete.

use std::collections::BTreeSet;

use crate::catalog::schemas;
use crate::prelude::*;
use crate::records::{CLEANING_BY_TABLE, DROPPED, OPEN_TXNS, PASTS, RETIRED, TABLES, TAGS, Table};
use crate::txns::tags::{self, Keeps};
use crate::txns::{past, pins};

pub(crate) fn find_held_back(db: &Db, Round { table_ids, retention_ms, .. }: Round) -> Result<Vec<HeldBack>> {
    let tables = match table_ids {
        Some(ids) => BTreeSet::from_iter(ids),
        None => CLEANING_BY_TABLE.all(db).keys().chain(PASTS.all(db).keys()).collect::<Result<_>>()?,
    };
    let mut held = Vec::new();
    for id in tables {
        if let Some(table) = TABLES.get(db, id)?.filter(Table::has_its_files_cleaned) {
            add_holders(db, &table, past::due_horizon(db, id, retention_ms)?.0, &mut held)?;
        }
    }
    Ok(held)
}

fn add_holders(db: &Db, table: &Table, horizon: CommitNumber, held: &mut Vec<HeldBack>) -> Result<()> {
    let (id, no_figures) = (table.id, BTreeSet::new());
    let overdue = || RETIRED.under(db, (id,)).before((id, horizon + 1, "", 0));
    let dropped = DROPPED.get(db, id)?.map(|dropped| dropped.commit).filter(|commit| *commit <= horizon);
    let replaced = overdue().rev().keys().next().transpose()?.map(|(_, commit, ..)| commit);
    let Some(last) = dropped.max(replaced) else { return Ok(()) };
    let holder = |commit_number, user| HeldBack {
        table: table.name.to_string(),
        commit_number,
        user,
        tag: None,
        txn_id: None,
        host: None,
        pid: None,
        label: None,
    };

    for txn in pins::holding_before(db, id, last)? {
        let txn = OPEN_TXNS.expect(db, txn)?;
        let (user, who) = (txn.holder.author(), txn.holder);
        let (txn_id, host, pid, label) = (Some(txn.id), who.host, who.pid, who.label);
        held.push(HeldBack { txn_id, host, pid, label, ..holder(txn.snapshot, user) });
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
