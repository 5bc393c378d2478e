//! Forgetting the records of things that their engine has dropped.

use std::collections::BTreeSet;

use super::api::{CleanupRecords, CompactionState};
use super::{BY_TARGET, JOBS, initiator};
use crate::catalog::names::{DatabaseName, TableName};
use crate::catalog::{Table, lookup};
use crate::db::{Budget, Db, Tag};
use crate::error::{Error, Result};
use crate::ids::TableId;
use crate::txns::debris;
use crate::txns::touches::{TOUCHES, TXN_TABLES};
use crate::{limits, statistics};

pub(crate) fn cleanup_records(db: &mut Db, args: CleanupRecords) -> Result<()> {
    let tables = match (args.database.as_deref(), &args.table) {
        (database, Some(table)) => {
            lookup::target(db, &TableName::parse_in(database, table)?, None)?.into_iter().collect()
        }
        (Some(database), None) if args.partitions.is_none() => {
            lookup::in_database(db, &DatabaseName::parse(database)?)?
        }
        _ => return Err(Error::invalid("cleanup_records needs a database, a table, or a table and partitions")),
    };
    limits::check_count("partitions", args.partitions.as_ref().map_or(0, Vec::len), limits::ITEMS)?;
    for table in tables {
        let name = |partition| lookup::partition_name(db, Some(&table), Some(partition));
        let only = args
            .partitions
            .as_ref()
            .map(|partitions| partitions.iter().map(name).collect::<Result<BTreeSet<_>>>())
            .transpose()?;
        if !table.is_managed() {
            statistics::foreign::emptied(db, &table, only.as_ref())?;
        }
        forget_records(db, &table, |partition| only.as_ref().is_none_or(|only| only.contains(partition)))?;
    }
    Ok(())
}

fn forget_records(db: &mut Db, table: &Table, is_gone: impl Fn(&str) -> bool) -> Result<()> {
    if table.is_managed() {
        // Its files are still there, so all that its own workers and cleaner go by must stay.
        return forget_jobs(db, table.id, |partition, state| is_gone(partition) && state != CompactionState::Working);
    }
    forget_jobs(db, table.id, |partition, _| is_gone(partition))?;
    initiator::withdraw(db, table.id, "", |partition, _| is_gone(partition))?;
    debris::forget_partitions(db, table.id, |_, _, partition| is_gone(partition))?;
    for (txn, _) in
        TXN_TABLES.all(db).keys().collect::<Result<Vec<_>>>()?.into_iter().filter(|(_, written)| *written == table.id)
    {
        for ((.., partition), _) in
            TOUCHES.under(db, (txn, table.id)).to_vec()?.into_iter().filter(|((.., partition), _)| is_gone(partition))
        {
            TOUCHES.remove(db, (txn, table.id, &partition));
        }
        if TOUCHES.under(db, (txn, table.id)).is_empty()? && TXN_TABLES.expect(db, (txn, table.id))?.is_nothing() {
            TXN_TABLES.remove(db, (txn, table.id));
        }
    }
    Ok(())
}

fn forget_jobs(db: &mut Db, table: TableId, is_forgotten: impl Fn(&str, CompactionState) -> bool) -> Result<()> {
    for ((_, partition, id), state) in BY_TARGET.under(db, (table,)).to_vec()? {
        if is_forgotten(&partition, state) {
            JOBS.expect(db, id)?.remove(db);
        }
    }
    Ok(())
}

/// For a table that is being dropped.
pub(crate) fn forget_table(db: &mut Db, table: TableId) -> Result<()> {
    for job in super::in_line(db, CompactionState::Working, true).collect::<Result<Vec<_>>>()? {
        if let Some(txn) = job.claim.and_then(|claim| claim.txn).filter(|_| job.table == table) {
            crate::txns::abort::abort_because(db, txn, "the table that it was compacting was dropped")?;
        }
    }
    if !forget_within(db, table, &Budget::new(db))? {
        super::request_review(db);
    }
    Ok(())
}

/// Forgets a dropped table's jobs and candidates. False if the budget ran out first.
pub(crate) fn forget_within(db: &mut Db, table: TableId, budget: &Budget) -> Result<bool> {
    while let Some(((.., id), _)) = BY_TARGET.under(db, (table,)).first()? {
        JOBS.expect(db, id)?.remove(db);
        if budget.is_spent(db) {
            return Ok(false);
        }
    }
    Ok(Tag::WatchedCandidates.clear_table(db, table, budget)? && Tag::Candidates.clear_table(db, table, budget)?)
}

/// For a table that is being purged.
pub(crate) fn forget_rest(db: &mut Db, table: TableId) -> Result<()> {
    forget_jobs(db, table, |_, _| true)?;
    initiator::withdraw(db, table, "", |_, _| true)
}

/// For a managed partition that has no segment left, and so no worker.
pub(crate) fn forget_partition(db: &mut Db, table: TableId, partition: &str) -> Result<()> {
    for ((.., id), state) in BY_TARGET.under(db, (table, partition)).to_vec()? {
        if state != CompactionState::Working {
            JOBS.expect(db, id)?.remove(db);
        }
    }
    initiator::withdraw(db, table, partition, |_, _| true)
}
