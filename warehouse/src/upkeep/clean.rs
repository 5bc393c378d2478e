//! The cleaner. It deletes first and forgets after, so one that dies halfway loses track of nothing.

use txnstore_core::operations::{ForgetGarbage, Garbage, ListGarbage};
use txnstore_core::{ErrorKind, MARKS, Result};

use super::{MaintainOptions, Maintenance, Meter, Stage};
use crate::Store;
use crate::files::Removed;
use crate::write::listed;

pub(super) fn clean(store: &Store, options: &mut MaintainOptions<'_>, report: &mut Maintenance) -> Result<()> {
    loop {
        let listing =
            store.ops().list_garbage(ListGarbage { retention_ms: options.retention_ms, ..Default::default() })?;
        let mut meter = Meter::new(&mut options.progress, Stage::Clean, listing.len());
        let (mut deleted, mut removed) = (Vec::new(), Removed::default());
        for garbage in listing {
            let outcome = delete(store, &garbage).map(|more| removed += more);
            meter.step_done(&garbage.table)?;
            match outcome {
                Ok(()) => deleted.push(Garbage { directories: Vec::new(), files: Vec::new(), ..garbage }),
                Err(error) => report.failures.push(format!("cannot clean {}: {error}", garbage.table)),
            }
        }
        report.files_deleted += removed.files;
        report.bytes_deleted += removed.bytes;
        let more = deleted.iter().any(|garbage| garbage.more);
        store.ops().forget_garbage(ForgetGarbage { garbage: deleted, ..Default::default() })?;
        if !more {
            return Ok(());
        }
    }
}

fn delete(store: &Store, garbage: &Garbage) -> Result<Removed> {
    let Some(location) = &garbage.location else { return Ok(Removed::default()) };
    let home = store.home(location)?;
    let unlisted = listed::directories(store, location, &garbage.unlisted)?;
    let removed =
        home.remove(&[garbage.directories.clone(), garbage.files.clone(), unlisted, home.orphans()?].concat());
    if !garbage.dropped {
        return removed;
    }
    match removed.and_then(|removed| home.remove(&[MARKS.to_owned()]).map(|_| removed)) {
        // Nothing of it is this store's to delete.
        Err(error) if error.kind() == ErrorKind::Unmodifiable => {
            tracing::warn!(target: "txnstore", "the files of a dropped table stay: {error}");
            Ok(Removed::default())
        }
        removed => removed.and_then(|removed| home.remove_if_empty().map(|()| removed)),
    }
}
