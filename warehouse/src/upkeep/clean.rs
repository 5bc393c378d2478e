//! The cleaner. It deletes first and forgets after, so one that dies halfway loses track of nothing.

use std::path::Path;

use txnstore_core::operations::{ForgetGarbage, Garbage, ListGarbage};
use txnstore_core::{Result, Store};

use super::{MaintainOptions, Maintenance, Meter, Stage};
use crate::disk::{self, Removed, Syncs};
use crate::write::staging;

pub(super) fn clean(store: &Store, options: &mut MaintainOptions<'_>, report: &mut Maintenance) -> Result<()> {
    loop {
        let listing = store.ops().list_garbage(ListGarbage { retention_ms: options.retention_ms })?;
        let mut meter = Meter::new(&mut options.progress, Stage::Clean, listing.len());
        let (mut deleted, mut removed) = (Vec::new(), Removed::default());
        for garbage in listing {
            let outcome = delete(store, &garbage, &mut removed);
            meter.step_done(&garbage.table)?;
            match outcome {
                Ok(()) => deleted.push(Garbage { directories: Vec::new(), ..garbage }),
                Err(error) => report.failures.push(format!("cannot clean {}: {error}", garbage.table)),
            }
        }
        report.files_deleted += removed.files;
        report.bytes_deleted += removed.bytes;
        let more = deleted.iter().any(|garbage| garbage.more);
        store.ops().forget_garbage(ForgetGarbage { garbage: deleted })?;
        if !more {
            return Ok(());
        }
    }
}

fn delete(store: &Store, garbage: &Garbage, removed: &mut Removed) -> Result<()> {
    let Some(root) = garbage.location.as_ref().map(|location| store.resolve(location)) else { return Ok(()) };
    let (root, mut syncs) = (Path::new(&root), Syncs::default());
    for directory in
        garbage.directories.iter().map(|directory| root.join(directory)).chain(staging::orphans(store, root)?)
    {
        disk::remove_directory(&directory, root, removed)?.into_iter().for_each(|above| syncs.emptied(above));
    }
    if garbage.dropped && std::fs::remove_dir(root).is_ok() {
        root.parent().into_iter().for_each(|above| syncs.emptied(above.to_owned()));
    }
    syncs.run()
}
