//! What the cleaner may delete: only what is known to be replaced, aborted or dropped.

use super::api::{ForgetGarbage, Garbage, ListGarbage};
use super::{LIVE, RETIRED, Segment};
use crate::catalog::{DROPPED, TABLES, Table, alter};
use crate::compaction::merges;
use crate::db::Db;
use crate::error::Result;
use crate::ids::CommitNumber;
use crate::statistics::custom;
use crate::txns::debris::{self, DEBRIS, Debris, SWEPT};
use crate::txns::{history, pins};

/// About how many replaced directories of a table one listing holds.
const PER_LISTING: usize = 10_000;

pub(crate) fn list_garbage(db: &mut Db, args: ListGarbage) -> Result<Vec<Garbage>> {
    let retention_ms = args.retention_ms.unwrap_or(db.settings.retention_ms);
    // Before any file goes, so that no snapshot can then be opened that would need it.
    history::advance_horizon(db, retention_ms)?;
    let mut listing = Vec::new();
    for entry in TABLES.all(db).iter() {
        let (_, table) = entry?;
        if table.is_managed() || table.is_dropped {
            listing.push(garbage_of(db, &table, retention_ms)?);
        }
    }
    Ok(listing)
}

impl Garbage {
    fn add(&mut self, partition: &str, segment: Segment) {
        match segment.name.is_adopted() {
            true => self.files.extend(segment.files.into_iter().map(|file| file.name)),
            false => self.directories.push(segment.name.path(partition)),
        }
    }
}

fn garbage_of(db: &Db, table: &Table, retention_ms: u64) -> Result<Garbage> {
    let id = table.id;
    let oldest_snapshot = pins::oldest_reachable(db, id)?;
    let is_unreachable = |commit: CommitNumber, time_ms: u64| {
        commit <= oldest_snapshot && db.now.saturating_sub(time_ms) >= retention_ms
    };
    let dropped = DROPPED.get(db, id)?.is_some_and(|dropped| is_unreachable(dropped.commit, dropped.time_ms));
    let mut garbage = Garbage { table_id: id, table: table.name.to_string(), dropped, ..Garbage::default() };
    if table.is_dropped && !table.deletes_files_when_dropped() {
        return Ok(garbage);
    }
    if table.has_flag("no_cleanup") && !table.is_dropped {
        return Ok(garbage);
    }
    garbage.location = Some(table.location.clone());

    for entry in RETIRED.under(db, (id,)).iter() {
        let ((_, commit, partition, _), retired) = entry?;
        if !is_unreachable(commit, retired.time_ms) {
            break;
        }
        if garbage.directories.len() >= PER_LISTING && commit > garbage.replaced_through {
            (garbage.more, garbage.dropped) = (true, false);
            break;
        }
        garbage.add(&partition, retired.segment);
        garbage.replaced_through = commit;
    }
    for ((_, txn), debris) in DEBRIS.under(db, (id,)).to_vec()? {
        garbage.directories.extend(debris.directories);
        garbage.unlisted.extend(debris.unlisted);
        garbage.aborted.push(txn);
    }
    for ((_, txn), debris) in SWEPT.under(db, (id,)).to_vec()? {
        garbage.directories.extend(debris.directories);
        garbage.unlisted.extend(debris.unlisted);
        garbage.swept.extend(db.is_older(debris.time_ms, db.settings.txn_timeout_ms).then_some(txn));
    }
    if garbage.dropped {
        for entry in LIVE.under(db, (id,)).iter() {
            let ((_, partition, _), segment) = entry?;
            garbage.add(&partition, segment);
        }
    }
    Ok(garbage)
}

pub(crate) fn forget_garbage(db: &mut Db, args: ForgetGarbage) -> Result<()> {
    for garbage in args.garbage {
        let id = garbage.table_id;
        // Another cleaner may have been first.
        let Some(table) = TABLES.get(db, id)? else { continue };
        if garbage.dropped || garbage.replaced_through > 0 || !garbage.aborted.is_empty() {
            crate::vacuum::note_removal(db)?;
        }
        let oldest_snapshot = pins::oldest_reachable(db, id)?;
        if garbage.dropped && DROPPED.get(db, id)?.is_some_and(|dropped| dropped.commit <= oldest_snapshot) {
            alter::purge(db, &table)?;
        } else if table.is_managed() {
            custom::prune(db, id, PER_LISTING)?;
            let through = garbage.replaced_through.min(oldest_snapshot);
            for key in RETIRED.under(db, (id,)).before((id, through + 1, "", 0)).keys().collect::<Result<Vec<_>>>()? {
                RETIRED.remove(db, (id, key.1, &key.2, key.3));
            }
            merges::finish_cleaned(db, id, through)?;
            garbage.swept.iter().for_each(|txn| SWEPT.remove(db, (id, *txn)));
            for txn in garbage.aborted {
                if let Some(swept) = debris::forget(db, id, txn)?
                    .filter(|swept| !swept.directories.is_empty() || !swept.unlisted.is_empty())
                {
                    SWEPT.put(db, (id, txn), &Debris { time_ms: db.now, ..swept });
                }
            }
        }
    }
    Ok(())
}
