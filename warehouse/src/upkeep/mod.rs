//! Keeping a store in shape: Hive's housekeeper, initiator, worker and cleaner.

pub(crate) mod analyze;
#[cfg(unix)]
pub(crate) mod backup;
#[cfg(not(unix))]
pub(crate) mod backup {
    pub fn backup(
        _: &crate::Store,
        _: &std::path::Path,
        _: Option<super::Reporter<'_>>,
    ) -> crate::Result<super::Backup> {
        Err(crate::Error::invalid("this host cannot make a backup; close the store, and copy its directory"))
    }
}
pub(crate) mod check;
pub(crate) mod claim;
mod clean;
pub(crate) mod compact;

use schemars::JsonSchema;
use serde::Serialize;
use txnstore_core::operations::FindNeededCompactions;
use txnstore_core::sessions::block_on;
pub(crate) use txnstore_core::sessions::{Maintenance, Meter, Progress, Stage};
use txnstore_core::{Extensible, Result};

use crate::Store;
use crate::files::machine;

/// How to run one round of maintenance.
#[derive(Default)]
pub struct MaintainOptions<'a> {
    /// How long replaced and dropped data is kept; by default the store's setting. With 0, every
    /// data file that no open snapshot needs is deleted, and its values are taken out of the records' file.
    pub retention_ms: Option<u64>,
    /// Told of each step. An error from it stops the round.
    pub progress: Option<Reporter<'a>>,
    #[doc(hidden)]
    pub _extensible: Extensible,
}

/// Private, so that the reference shows what it stands for.
pub(crate) type Reporter<'a> = &'a mut dyn FnMut(&Progress<'_>) -> Result<()>;

/// What [`Store::backup`] copied.
#[derive(Clone, Debug, Default, PartialEq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Backup {
    /// The last commit that it holds.
    pub commit_number: u64,
    pub files: u64,
    pub bytes: u64,
}

pub(crate) fn maintain(store: &Store, mut options: MaintainOptions<'_>) -> Result<Maintenance> {
    let mut report = Maintenance::default();
    machine::remove_orphaned_temporaries();
    block_on(store.opener().housekeep(&mut report))?;
    let needed = store.ops().find_needed_compactions(FindNeededCompactions::default())?;
    let mut meter = Meter::new(&mut options.progress, Stage::Compact, needed.len());
    for request in needed {
        match compact::if_free(store, &request, &mut meter, &mut report) {
            Err(error) if compact::is_own_failure(&error) => {
                report.failures.push(format!("cannot compact {}: {error}", request.table))
            }
            outcome => drop(outcome?),
        }
        meter.step_done(&request.table)?;
    }
    clean::clean(store, &mut options, &mut report)?;
    block_on(store.opener().finish_maintenance(options.retention_ms, &mut report)).map(|()| report)
}
