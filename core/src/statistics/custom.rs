//! A table's custom statistics. They commit with data, and each snapshot sees its own.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value as Json;

use super::named::is_as_expected;
use super::{foreign, managed, named, partitions};
use crate::catalog::cleaning;
use crate::db::vacuum;
use crate::prelude::*;
use crate::records::{CUSTOM, CustomStatistic, CustomUpdate, REPLACED_CUSTOM, STAGED_CUSTOM, Table, TableName};
use crate::segments::view::{self, TableView};
use crate::txns::touches::edit_written;
use crate::txns::{self, history, past, resolve, tags};

/// No statistic can have this value.
const REMOVED: Json = Json::Null;

fn as_of(db: &Db, table: TableId, snapshot: CommitNumber) -> Result<BTreeMap<String, CustomStatistic>> {
    let mut seen: BTreeMap<_, _> =
        CUSTOM.under(db, (table,)).to_vec()?.into_iter().map(|((_, name), stored)| (name, stored)).collect();
    for entry in REPLACED_CUSTOM.under(db, (table,)).from((table, snapshot + 1, "")).rev().iter() {
        match entry? {
            ((.., name), Some(earlier)) => seen.insert(name, earlier),
            ((.., name), None) => seen.remove(&name),
        };
    }
    Ok(seen)
}

pub(crate) fn list_statistics(db: &Db, args: TableInTxn) -> Result<Statistics> {
    let view = TableView::new(db, &args.table, args.txn_id)?;
    let mut custom = as_of(db, view.table.id, view.snapshot)?;
    if let Some(txn) = &view.txn {
        for (name, value) in STAGED_CUSTOM.get(db, (txn.id, view.table.id))?.unwrap_or_default().values {
            let old = custom.remove(&name);
            if value != REMOVED {
                custom.insert(name, CustomStatistic::new(db, value, txn.holder.author(), old.as_ref()));
            }
        }
    }
    let counts = if view.table.is_managed() { managed::counts } else { foreign::counts };
    let (counts, changed_at) = counts(db, &view)?;
    let mut statistics = named::reserved(db, &view.table, counts, changed_at)?;
    statistics.extend(custom.into_iter().map(|(name, stored)| stored.named(name)));
    Ok(statistics)
}

pub(crate) fn update_statistics(db: &mut Db, args: UpdateStatistics) -> Result<()> {
    named::check_values(&args.values)?;
    args.expect.iter().try_for_each(named::check_expected)?;
    let txn = txns::optional(db, args.txn_id)?;
    let table = resolve::for_write(db, &TableName::parse(&args.table)?, txn.as_ref())?;
    let Some(txn) = txn else {
        let mut update = CustomUpdate::default();
        update.add(args.values, args.expect);
        update.check(db, &table)?;
        let commit = history::record_catalog_change(db, table.id, "update_statistics")?;
        return update.apply(db, table.id, db.caller.user.clone(), commit, false);
    };
    let mut staged = STAGED_CUSTOM.get(db, (txn.id, table.id))?.unwrap_or_default();
    staged.add(args.values, args.expect);
    stage(db, txn.id, table.id, &staged)
}

/// A statistic that was committed with rows, such as a loader's position, describes them, so it goes back with them.
pub(crate) fn restore_statistics(db: &mut Db, args: RestoreStatistics) -> Result<()> {
    let (name, txn) = (TableName::parse(&args.table)?, txns::require_open(db, args.txn_id)?);
    let table = resolve::for_write(db, &name, Some(&txn))?.id;
    view::require_reachable(db, &name, table, args.at)?;
    let (mut names, released) = (BTreeSet::new(), past::get(db, table)?.released);
    for key in REPLACED_CUSTOM.under(db, (table,)).from((table, args.at + 1, "")).keys() {
        let (_, commit, name) = key?;
        // What was replaced after a tag is gathered under one commit, which then tells nothing.
        let came_with_rows = || match commit <= released {
            true => Ok(CUSTOM.get(db, (table, &name))?.is_none_or(|now| now.with_rows_at > args.at)),
            false => history::set_only_statistics(db, commit, table).map(|only| !only),
        };
        if !names.contains(&name) && came_with_rows()? {
            names.insert(name);
        }
    }
    if names.is_empty() {
        return Ok(());
    }
    let (mut then, mut staged) =
        (as_of(db, table, args.at)?, STAGED_CUSTOM.get(db, (txn.id, table))?.unwrap_or_default());
    for name in names {
        let value = then.remove(&name).map_or(REMOVED, |stored| stored.value);
        staged.values.insert(name, value);
    }
    stage(db, txn.id, table, &staged)
}

fn expectations(expect: Option<Expected>) -> impl Iterator<Item = (String, Option<Json>)> {
    expect.into_iter().flatten().map(|(name, value)| (name, value.map(|value| value.0)))
}

pub(super) fn stage(db: &mut Db, txn: TxnId, table: TableId, update: &CustomUpdate) -> Result<()> {
    STAGED_CUSTOM.put(db, (txn, table), update);
    edit_written(db, txn, table, |written| written.has_custom = true)
}

pub(crate) fn drop_statistics(db: &mut Db, args: DropStatistics) -> Result<bool> {
    let names = named::droppable(&args.names)?;
    args.expect.iter().try_for_each(named::check_expected)?;
    let table = resolve::for_write(db, &TableName::parse(&args.table)?, None)?;
    CustomUpdate { expect: expectations(args.expect).collect(), ..CustomUpdate::default() }.check(db, &table)?;
    let (table, mut commit) = (table.id, None);
    for name in names {
        if let Some(old) = CUSTOM.take(db, (table, name))? {
            let number = commit.map_or_else(|| history::record_catalog_change(db, table, "drop_statistics"), Ok)?;
            replace(db, table, *commit.insert(number), name, Some(old))?;
        }
    }
    Ok(commit.is_some())
}

pub(crate) fn staged(db: &Db, txn: TxnId, table: TableId) -> Result<CustomUpdate> {
    STAGED_CUSTOM.expect(db, (txn, table))
}

pub(crate) fn unstage(db: &mut Db, txn: TxnId, table: TableId) {
    STAGED_CUSTOM.remove(db, (txn, table));
}

impl CustomUpdate {
    pub fn add(&mut self, values: StatisticValues, expect: Option<Expected>) {
        for (name, expected) in expectations(expect) {
            // One that the transaction's own earlier value meets has nothing left to test.
            if expected.is_none() || !is_as_expected(self.values.get(&name), expected.as_ref()) {
                self.expect.push((name, expected));
            }
        }
        self.values.extend(values.into_iter().map(|(name, value)| (name, value.0)));
    }

    pub fn check(&self, db: &Db, table: &Table) -> Result<()> {
        for (name, expected) in &self.expect {
            let found = CUSTOM.get(db, (table.id, name))?.map(|stored| stored.value);
            named::require_as_expected(table, "", name, found.as_ref(), expected.as_ref())?;
        }
        partitions::check(db, table, &self.partitions)
    }

    pub fn apply(
        self,
        db: &mut Db,
        table: TableId,
        user: Option<String>,
        commit: CommitNumber,
        has_rows: bool,
    ) -> Result<()> {
        let oldest = past::release(db, table)?;
        prune(db, table, oldest, 2 * self.values.len())?;
        for (name, value) in self.values {
            let old = CUSTOM.get(db, (table, &name))?;
            if value == REMOVED {
                CUSTOM.remove(db, (table, &name));
            } else {
                let new = CustomStatistic::new(db, value, user.clone(), old.as_ref());
                let with_rows_at = if has_rows { commit } else { new.with_rows_at };
                CUSTOM.put(db, (table, &name), &CustomStatistic { with_rows_at, ..new });
            }
            replace(db, table, commit, &name, old)?;
        }
        partitions::apply(db, table, self.partitions, user)
    }
}

fn replace(db: &mut Db, table: TableId, commit: CommitNumber, name: &str, old: Option<CustomStatistic>) -> Result<()> {
    REPLACED_CUSTOM.put(db, (table, commit, name), &old);
    cleaning::clean_after(db, table, commit)
}

/// The oldest commit whose replaced values are still kept, and not for a tag.
pub(crate) fn first_replacement(db: &Db, table: TableId) -> Result<Option<CommitNumber>> {
    let first_from = |commit| REPLACED_CUSTOM.under(db, (table,)).from((table, commit, "")).keys().next().transpose();
    past::first_untagged(db, table, |commit| Ok(first_from(commit)?.map(|(_, commit, _)| commit)))
}

/// Forgets the values that were replaced up to a snapshot. Those that a tag sees count as replaced just after it.
pub(crate) fn prune(db: &mut Db, table: TableId, through: CommitNumber, mut limit: usize) -> Result<()> {
    while let Some(commit) = first_replacement(db, table)?.filter(|commit| *commit <= through && limit > 0) {
        let after_tag = tags::last_before(db, table, commit)?.map(|(tagged, _)| tagged + 1);
        let replaced = REPLACED_CUSTOM.under(db, (table, commit)).iter().take(limit);
        for ((.., name), old) in replaced.collect::<Result<Vec<_>>>()? {
            REPLACED_CUSTOM.remove(db, (table, commit, &name));
            limit -= 1;
            match after_tag {
                Some(at) if !REPLACED_CUSTOM.contains(db, (table, at, &name))? => {
                    REPLACED_CUSTOM.put(db, (table, at, &name), &old)
                }
                _ if old.is_some() => vacuum::note_removal(db)?,
                _ => {}
            }
        }
    }
    Ok(())
}
