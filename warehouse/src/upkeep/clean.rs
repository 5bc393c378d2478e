//! The cleaner. It deletes first and forgets after, so one that dies halfway loses track of nothing.

use std::collections::{BTreeSet, VecDeque};

use txnstore_core::operations::{FindTablesToClean, ForgetGarbage, Garbage, ListGarbage, Round};
use txnstore_core::{ErrorKind, MARKS, Result};

use super::{Maintenance, Meter, Reporter, Stage};
use crate::Store;
use crate::files::{DeadWriter, Removed};
use crate::write::listed;

const TABLES_PER_LISTING: usize = 64;

pub(super) fn clean(
    store: &Store,
    round: &Round,
    progress: &mut Option<Reporter<'_>>,
    report: &mut Maintenance,
) -> Result<()> {
    let (retention_ms, spares_others) = (round.retention_ms, round.table_ids.is_some());
    let dead_writers = if spares_others { Ok(Vec::new()) } else { DeadWriter::all(store) }.unwrap_or_else(|error| {
        report.failures.push(format!("cannot look for the drafts of dead writers: {error}"));
        Vec::new()
    });
    let locations: BTreeSet<_> = dead_writers.iter().flat_map(|writer| &writer.locations).cloned().collect();
    let wanted = FindTablesToClean { retention_ms, locations: locations.into_iter().collect(), ..Default::default() };
    let mut tables =
        VecDeque::from(round.table_ids.clone().map_or_else(|| store.ops().find_tables_to_clean(wanted), Ok)?);
    let (mut meter, mut unclean) = (Meter::new(progress, Stage::Clean, tables.len()), BTreeSet::new());
    // At least once, since a listing is what ends the past.
    loop {
        let table_ids = Some(tables.drain(..tables.len().min(TABLES_PER_LISTING)).collect());
        let mut deleted = Vec::new();
        for garbage in
            store.ops().list_garbage(ListGarbage { retention_ms, table_ids, spares_others, ..Default::default() })?
        {
            match delete(store, &garbage) {
                Ok(removed) => {
                    report.files_deleted += removed.files;
                    report.bytes_deleted += removed.bytes;
                }
                Err(error) => {
                    report.failures.push(format!("cannot clean {}: {error}", garbage.table));
                    meter.step_done(&garbage.table)?;
                    unclean.extend(garbage.location);
                    continue;
                }
            }
            if garbage.more {
                tables.push_back(garbage.table_id);
                meter.within_step(&garbage.table, 0.0)?;
            } else {
                meter.step_done(&garbage.table)?;
            }
            deleted.push(garbage);
        }
        store.ops().forget_garbage(ForgetGarbage { garbage: deleted, ..Default::default() })?;
        if tables.is_empty() {
            break;
        }
    }
    let is_cleaned = |writer: &DeadWriter| !writer.locations.iter().any(|location| unclean.contains(location));
    dead_writers.into_iter().filter(is_cleaned).for_each(DeadWriter::forget);
    Ok(())
}

fn delete(store: &Store, garbage: &Garbage) -> Result<Removed> {
    let Some(location) = &garbage.location else { return Ok(Removed::default()) };
    let home = store.home(location)?;
    let unlisted = listed::directories(&home, &garbage.unlisted)?;
    let removed =
        home.remove(&[garbage.directories.clone(), garbage.files.clone(), unlisted, home.orphans()?].concat());
    // The guard would do this too, but only once the table is forgotten, when a crash would leave it undone for good.
    let marks = Vec::from_iter(garbage.dropped.then(|| MARKS.to_owned()));
    match removed.and_then(|removed| home.remove(&marks).map(|_| removed)) {
        // Nothing of it is this store's to delete. A large table's garbage says `dropped` only on its last page.
        Err(error)
            if error.kind() == ErrorKind::Unmodifiable && home.ownership()?.is_none_or(|table| table.is_dropped) =>
        {
            tracing::warn!(target: "txnstore", "the files of a dropped table stay: {error}");
            Ok(Removed::default())
        }
        Ok(removed) if garbage.dropped => home.remove_if_empty().map(|()| removed),
        outcome => outcome,
    }
}
