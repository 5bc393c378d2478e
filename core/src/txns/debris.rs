//! What aborted writes left in a table. Until it is cleaned, their write ids read as aborted.

use std::collections::BTreeSet;

use super::{outcomes, write_ids};
use crate::catalog::cleaning;
use crate::prelude::*;
use crate::records::{DEBRIS, Debris, SWEPT, TABLES, TXN_DEBRIS};

pub(crate) fn record(db: &mut Db, table: TableId, txn: TxnId, mut debris: Debris) -> Result<()> {
    let owner = TABLES.expect(db, table)?;
    let is_nothing = debris.write_ids.is_empty() && debris.partitions.is_empty();
    if is_nothing || (owner.is_dropped && !owner.deletes_files_when_dropped()) {
        write_ids::settle(db, table, &debris.write_ids);
        return Ok(());
    }
    write_ids::mark_aborted(db, table, txn, &debris.write_ids);
    if debris.partitions.is_empty() {
        debris.partitions.insert(String::new());
    }
    if let Some(earlier) = DEBRIS.get(db, (table, txn))? {
        debris.write_ids.extend(earlier.write_ids);
        debris.unlisted.extend(earlier.unlisted);
        debris.partitions.extend(earlier.partitions);
        debris.directories.extend(earlier.directories);
    }
    db.counters.debris += 1;
    DEBRIS.put(db, (table, txn), &Debris { time_ms: db.now, serial: db.counters.debris, ..debris });
    TXN_DEBRIS.put(db, (txn, table), &());
    if owner.is_managed() {
        cleaning::clean_after(db, table, cleaning::AT_ONCE)?;
    }
    Ok(())
}

pub(super) fn is_left_by(db: &Db, txn: TxnId) -> Result<bool> {
    Ok(!TXN_DEBRIS.under(db, (txn,)).is_empty()?)
}

/// For once its files are gone.
pub(crate) fn forget(db: &mut Db, table: TableId, txn: TxnId) -> Result<Option<Debris>> {
    let Some(debris) = DEBRIS.take(db, (table, txn))? else { return Ok(None) };
    TXN_DEBRIS.remove(db, (txn, table));
    write_ids::settle(db, table, &debris.write_ids);
    if outcomes::get(db, txn)?.is_none() {
        outcomes::delist_if_clean(db, txn)?;
    }
    Ok(Some(debris))
}

/// Takes the names of partitions out of a managed table's debris, and tells whether there were any.
/// The cleaner then finds its directories by write id.
pub(crate) fn scrub(db: &mut Db, table: TableId, is_erased: impl Fn(&Db, &str) -> Result<bool>) -> Result<bool> {
    let mut was_any = false;
    for shelf in [&DEBRIS, &SWEPT] {
        for (key, mut debris) in shelf.under(db, (table,)).to_vec()? {
            let erased = debris.partitions_where(|partition| is_erased(db, partition))?;
            if !erased.is_empty() {
                debris.directories.retain(|directory| !erased.contains(partition_of(directory)));
                debris.partitions.retain(|partition| !erased.contains(partition));
                debris.partitions.insert(String::new());
                debris.unlisted.clone_from(&debris.write_ids);
                shelf.put(db, key, &debris);
                was_any = true;
            }
        }
    }
    Ok(was_any)
}

fn partition_of(directory: &str) -> &str {
    directory.rsplit_once('/').unwrap_or_default().0
}

impl Debris {
    /// Among those that it names.
    pub fn partitions_where(&self, is_wanted: impl Fn(&str) -> Result<bool>) -> Result<BTreeSet<String>> {
        let above = self.directories.iter().map(|directory| partition_of(directory));
        let mut wanted = BTreeSet::new();
        for partition in self.partitions.iter().map(String::as_str).chain(above) {
            if !partition.is_empty() && is_wanted(partition)? {
                wanted.insert(partition.to_owned());
            }
        }
        Ok(wanted)
    }
}

/// Forgets the partitions that a foreign table's engine has cleaned.
pub(crate) fn forget_partitions(
    db: &mut Db,
    table: TableId,
    is_cleaned: impl Fn(TxnId, &Debris, &str) -> bool,
) -> Result<()> {
    for ((_, txn), debris) in DEBRIS.under(db, (table,)).to_vec()? {
        let partitions: BTreeSet<_> =
            debris.partitions.iter().filter(|partition| !is_cleaned(txn, &debris, partition)).cloned().collect();
        if partitions.is_empty() {
            forget(db, table, txn)?;
        } else if partitions.len() < debris.partitions.len() {
            DEBRIS.put(db, (table, txn), &Debris { partitions, ..debris });
        }
    }
    Ok(())
}

pub(crate) fn forget_table(db: &mut Db, table: TableId) -> Result<()> {
    forget_partitions(db, table, |_, _, _| true)?;
    SWEPT.clear(db, (table,))
}
