//! Forgetting the records of things that their engine has dropped.

use std::collections::BTreeSet;

use super::initiator;
use crate::catalog::lookup;
use crate::db::Budget;
use crate::prelude::*;
use crate::records::{CANDIDATES, DatabaseName, JOBS, JOBS_BY_TARGET, TOUCHES, TXN_TABLES, TableName, WATCHED};
use crate::statistics::foreign;
use crate::txns::debris;

pub(crate) fn cleanup_records(db: &mut Db, args: CleanupRecords) -> Result<()> {
    let tables = match (args.database.as_deref(), &args.table) {
        (database, Some(table)) => lookup::any(db, &TableName::parse_in(database, table)?)?.into_iter().collect(),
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
        let is_gone = |partition: &str| only.as_ref().is_none_or(|only| only.contains(partition));
        if table.is_managed() {
            // Its files are still there, so all that its own workers and cleaner go by must stay.
            forget_jobs(db, table.id, |partition, state| is_gone(partition) && state != CompactionState::Working)?;
        } else {
            foreign::emptied(db, &table, only.as_ref())?;
            forget_foreign(db, table.id, is_gone)?;
        }
    }
    Ok(())
}

fn forget_foreign(db: &mut Db, table: TableId, is_gone: impl Fn(&str) -> bool) -> Result<()> {
    forget_jobs(db, table, |partition, _| is_gone(partition))?;
    initiator::withdraw(db, table, "", |partition, _| is_gone(partition))?;
    debris::forget_partitions(db, table, |_, _, partition| is_gone(partition))?;
    for (txn, _) in TXN_TABLES.all(db).key_list()?.into_iter().filter(|(_, written)| *written == table) {
        for (.., partition) in TOUCHES.under(db, (txn, table)).key_list()? {
            if is_gone(&partition) {
                TOUCHES.remove(db, (txn, table, &partition));
            }
        }
        if TOUCHES.under(db, (txn, table)).is_empty()? && TXN_TABLES.expect(db, (txn, table))?.is_nothing() {
            TXN_TABLES.remove(db, (txn, table));
        }
    }
    Ok(())
}

fn forget_jobs(db: &mut Db, table: TableId, is_forgotten: impl Fn(&str, CompactionState) -> bool) -> Result<()> {
    for ((_, partition, id), state) in JOBS_BY_TARGET.under(db, (table,)).to_vec()? {
        if is_forgotten(&partition, state) {
            JOBS.expect(db, id)?.remove(db);
        }
    }
    Ok(())
}

/// Forgets a dropped table's jobs and candidates. False if the budget ran out first.
pub(crate) fn forget_within(db: &mut Db, table: TableId, budget: &Budget) -> Result<bool> {
    while let Some(((.., id), _)) = JOBS_BY_TARGET.under(db, (table,)).first()? {
        JOBS.expect(db, id)?.remove(db);
        if budget.is_spent(db) {
            return Ok(false);
        }
    }
    Ok(WATCHED.tag.clear_table(db, table, budget)? && CANDIDATES.tag.clear_table(db, table, budget)?)
}

/// For a managed partition that has no segment left, and so no worker.
pub(crate) fn forget_partition(db: &mut Db, table: TableId, partition: &str) -> Result<()> {
    for ((.., id), state) in JOBS_BY_TARGET.under(db, (table, partition)).to_vec()? {
        if state != CompactionState::Working {
            JOBS.expect(db, id)?.remove(db);
        }
    }
    initiator::withdraw(db, table, partition, |_, _| true)
}
