//! The cleaner's part in the files: garbage, and the drafts of dead writers.

use std::collections::BTreeSet;

use txnstore_core::operations::{FindTablesToClean, Garbage};
use txnstore_core::sessions::block_on;
use txnstore_core::{ErrorKind, MARKS, Result};

use super::{MaintainOptions, Maintenance};
use crate::Store;
use crate::files::{DeadWriter, Removed};
use crate::write::listed;

pub(super) fn clean(store: &Store, options: &mut MaintainOptions<'_>, report: &mut Maintenance) -> Result<()> {
    let dead_writers = DeadWriter::all(store).unwrap_or_else(|error| {
        report.failures.push(format!("cannot look for the drafts of dead writers: {error}"));
        Vec::new()
    });
    let retention_ms = options.retention_ms;
    let locations: BTreeSet<_> = dead_writers.iter().flat_map(|writer| &writer.locations).cloned().collect();
    let wanted = FindTablesToClean { retention_ms, locations: locations.into_iter().collect(), ..Default::default() };
    let delete = async |garbage: &Garbage, report: &mut Maintenance| {
        let removed = delete(store, garbage)?;
        report.files_deleted += removed.files;
        report.bytes_deleted += removed.bytes;
        Ok(())
    };
    let unclean = block_on(store.opener().clean(wanted, &mut options.progress, report, delete))?;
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
