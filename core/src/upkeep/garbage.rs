//! What the cleaner may delete: only what is known to be replaced, aborted, dropped or empty.

use super::erasure::{self, Deleted};
use crate::db::{Budget, vacuum};
use crate::prelude::*;
use crate::records::{DEBRIS, DROPPED, Debris, LIVE, SWEPT, Segment, TABLES, Table};
use crate::segments;
use crate::tables::{dropping, leftovers};
use crate::txns::{debris, exports, history, past, tags};

const TABLES_PER_PAGE: usize = 1000;

pub(crate) fn list_garbage(db: &mut Db, args: ListGarbage) -> Result<Vec<Garbage>> {
    // Before any file goes, so that no snapshot can then be opened that would need it.
    let of_the_store = args.retention_ms.filter(|_| !args.spares_others).unwrap_or(db.settings.retention_ms);
    history::advance_horizon(db, of_the_store)?;
    let is_paged = args.table_ids.is_some();
    let tables = match args.table_ids {
        Some(ids) => limits::check_count("tables in one listing", ids.len(), TABLES_PER_PAGE).map(|()| ids)?,
        None => leftovers::due(db, args.retention_ms)?.into_iter().collect(),
    };
    let (mut budget, mut listing) = (Budget::new(db), Vec::new());
    for id in tables {
        if !is_paged {
            budget = Budget::new(db);
        }
        let must_wait = budget.is_spent(db);
        let Some(table) = TABLES.get(db, id)? else { continue };
        let garbage = Garbage { table_id: id, table: table.name.to_string(), ..Garbage::default() };
        listing.push(if must_wait {
            Garbage { more: true, ..garbage }
        } else {
            if args.spares_others || past::get(db, id)?.retention_ms.is_some() {
                past::advance_horizon(db, id, args.retention_ms)?;
            }
            let (oldest_snapshot, retention_ms) =
                (past::release(db, id)?, past::retention_ms(db, id, args.retention_ms)?);
            let page = Page { garbage, retention_ms, oldest_snapshot, budget: &budget, is_paged }.fill(db, &table)?;
            if args.retention_ms == Some(0) && table.has_its_files_cleaned() && !page.more {
                erasure::forget_unwritten(db, id)?;
            }
            page
        });
    }
    Ok(listing)
}

/// One table's part of a listing. Each of its parts takes at least one record, so that it always gets on.
struct Page<'a> {
    garbage: Garbage,
    retention_ms: u64,
    oldest_snapshot: CommitNumber,
    budget: &'a Budget,
    /// Whether it may end inside a commit, or a dropped table.
    is_paged: bool,
}

impl Page<'_> {
    fn fill(mut self, db: &mut Db, table: &Table) -> Result<Garbage> {
        let id = table.id;
        let dropped = DROPPED.get(db, id)?.filter(|drop| self.is_unreachable(db, drop.commit, drop.time_ms));
        let is_gone = match dropped {
            Some(dropped) if tags::need_dropped(db, table, dropped.commit)? => {
                dropping::strip(db, id, &dropped).map(|()| false)?
            }
            other => other.is_some(),
        };
        if table.has_its_files_cleaned() {
            self.garbage.location = Some(table.location.clone());
            self.add_exports(db, id, is_gone)?;
            self.add_replaced(db, id)?;
            self.add_aborted(db, id)?;
            if is_gone {
                self.add_live(db, id)?;
            } else if !self.garbage.more {
                self.add_empty_bases(db, id)?;
            }
        }
        if !is_gone {
            self.forget_past_records(db, id)?;
        } else if !self.garbage.more {
            self.garbage.dropped = !self.is_paged || dropping::shrink(db, table, self.budget)?;
            self.garbage.more = !self.garbage.dropped;
        }
        Ok(self.garbage)
    }

    fn is_unreachable(&self, db: &Db, commit: CommitNumber, time_ms: u64) -> bool {
        commit <= self.oldest_snapshot && db.now.saturating_sub(time_ms) >= self.retention_ms
    }

    /// If so, the rest is left for the next listing.
    fn is_full(&mut self, db: &Db) -> bool {
        let is_full = self.budget.is_spent(db);
        self.garbage.more |= is_full;
        is_full
    }

    fn add(&mut self, partition: &str, segment: Segment) {
        match segment.name.is_adopted() {
            true => self.garbage.files.extend(segment.files.into_iter().map(|file| file.name)),
            false => self.garbage.directories.push(segment.name.path(partition)),
        }
    }

    fn add_exports(&mut self, db: &Db, table: TableId, is_gone: bool) -> Result<()> {
        for entry in exports::up_to(db, table, self.oldest_snapshot) {
            let (key, export) = entry?;
            if is_gone || exports::is_garbage(db, key, &export, self.oldest_snapshot)? {
                self.garbage.directories.push(export.directory);
                if self.is_paged && self.is_full(db) {
                    break;
                }
            }
        }
        Ok(())
    }

    fn add_replaced(&mut self, db: &Db, table: TableId) -> Result<()> {
        let (mut last, mut has_any, may_be_tagged) = (0, false, past::get(db, table)?.has_passed_tags);
        for entry in segments::unjudged(db, table)?.iter() {
            let ((_, commit, partition, _), retired) = entry?;
            if commit > last {
                self.garbage.replaced_through = last;
            }
            if !self.is_unreachable(db, commit.max(retired.changed_at), retired.time_ms) {
                return Ok(());
            }
            if last > 0 && (commit > last || (self.is_paged && has_any)) && self.is_full(db) {
                return Ok(());
            }
            if !(may_be_tagged && tags::need(db, table, &retired.segment, commit)?) {
                self.add(&partition, retired.segment);
                has_any = true;
            }
            last = commit;
        }
        self.garbage.replaced_through = last;
        Ok(())
    }

    fn add_aborted(&mut self, db: &Db, table: TableId) -> Result<()> {
        for entry in DEBRIS.under(db, (table,)).iter() {
            let ((_, txn), debris) = entry?;
            self.garbage.directories.extend(debris.directories);
            self.garbage.unlisted.extend(debris.unlisted);
            self.garbage.aborted.push(txn);
            if self.is_full(db) {
                return Ok(());
            }
        }
        for entry in SWEPT.under(db, (table,)).iter() {
            let ((_, txn), debris) = entry?;
            self.garbage.directories.extend(debris.directories);
            self.garbage.unlisted.extend(debris.unlisted);
            self.garbage.swept.extend(db.is_older(debris.time_ms, db.settings.txn_timeout_ms).then_some(txn));
            if self.budget.is_spent(db) {
                // The rest get their look once these are old enough to be forgotten.
                self.garbage.more |= !self.garbage.swept.is_empty();
                break;
            }
        }
        Ok(())
    }

    fn add_live(&mut self, db: &Db, table: TableId) -> Result<()> {
        for entry in LIVE.under(db, (table,)).iter() {
            let ((_, partition, _), segment) = entry?;
            self.add(&partition, segment);
            if self.is_paged && self.is_full(db) {
                break;
            }
        }
        Ok(())
    }

    fn add_empty_bases(&mut self, db: &Db, table: TableId) -> Result<()> {
        let first_retirement = segments::first_retirement(db, table)?;
        for base in segments::spare_empty_bases(db, table)? {
            let (commit, partition, name) = base?;
            if commit > self.oldest_snapshot {
                break;
            }
            // Hive's readers would see the old rows again, if it went before they are durably gone.
            if first_retirement.is_some_and(|first| first <= commit) {
                self.garbage.more |= self.garbage.replaced_through > 0;
                break;
            }
            self.garbage.directories.push(name.path(&partition));
            if self.is_paged && self.is_full(db) {
                break;
            }
        }
        Ok(())
    }

    /// They have no files, so they need not wait for a cleaner.
    fn forget_past_records(&mut self, db: &mut Db, table: TableId) -> Result<()> {
        leftovers::prune_past_records(db, table, self.oldest_snapshot, Budget::RECORDS)?;
        self.garbage.more |=
            leftovers::first_past_record(db, table)?.is_some_and(|first| first <= self.oldest_snapshot);
        Ok(())
    }
}

/// Its work is in proportion to the listing, which had a budget.
pub(crate) fn forget_garbage(db: &mut Db, args: ForgetGarbage) -> Result<()> {
    for garbage in args.garbage {
        let id = garbage.table_id;
        // Another cleaner may have been first.
        let Some(table) = TABLES.get(db, id)? else { continue };
        if garbage.dropped || !garbage.aborted.is_empty() || !garbage.swept.is_empty() {
            vacuum::note_removal(db)?;
        }
        if garbage.dropped && table.is_unreachable(db)? {
            dropping::purge(db, &table)?;
            continue;
        }
        if table.is_managed() {
            forget_aborted(db, &garbage)?;
            erasure::forget_deleted(db, &table, &Deleted::listed(&garbage))?;
        }
        leftovers::refresh(db, &table)?;
    }
    Ok(())
}

fn forget_aborted(db: &mut Db, garbage: &Garbage) -> Result<()> {
    let table = garbage.table_id;
    for txn in &garbage.swept {
        if let Some(swept) = SWEPT.take(db, (table, *txn))? {
            erasure::note_forgotten_debris(db, table, &swept)?;
        }
    }
    for txn in &garbage.aborted {
        if let Some(swept) = debris::forget(db, table, *txn)?
            && !(swept.directories.is_empty() && swept.unlisted.is_empty())
        {
            SWEPT.put(db, (table, *txn), &Debris { time_ms: db.now, ..swept });
        }
    }
    Ok(())
}
