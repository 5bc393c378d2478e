//! Keeping a store in shape: Hive's housekeeper, initiator, worker and cleaner.

pub(crate) mod analyze;
#[cfg(all(unix, feature = "threads"))]
pub(crate) mod background;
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
mod merging;
mod progress;
mod sketching;

use schemars::JsonSchema;
use serde::Serialize;
use txnstore_core::operations::{FindNeededCompactions, FindTablesToClean, Round};
use txnstore_core::{ErrorKind, Extensible, Result};

pub use self::progress::{Maintenance, Progress, Stage};
pub(crate) use self::progress::{Meter, Reporter};
use crate::Store;
use crate::files::machine;

/// How to run one round of maintenance.
#[derive(Default)]
pub struct MaintainOptions<'a> {
    /// How long replaced and dropped data is kept; by default each table's retention. With 0, every
    /// data file that no open snapshot or tag needs is deleted, and its values are taken out of the records' file.
    pub retention_ms: Option<u64>,
    /// Only these tables, and those that were dropped under their names. Every other keeps its past.
    pub tables: Option<Vec<String>>,
    /// Told of each step. An error from it stops the round.
    pub progress: Option<Reporter<'a>>,
    #[doc(hidden)]
    pub _extensible: Extensible,
}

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
    let named = options.tables.take().map(|names| FindTablesToClean { tables: Some(names), ..Default::default() });
    let table_ids = named.map(|named| store.ops().find_tables_to_clean(named)).transpose()?;
    let covered = Round { table_ids, retention_ms: options.retention_ms, ..Default::default() };
    // The round forgets a dropped table, even one whose files it must leave.
    let before =
        if covered.retention_ms == Some(0) { store.ops().find_held_back(covered.clone())? } else { Vec::new() };
    let report = round(store, &covered, options.progress)?;
    let mut held_back = store.ops().find_held_back(covered)?;
    for left in before.into_iter().filter(|held| held.location.is_some()) {
        if !held_back.contains(&left) {
            held_back.push(left);
        }
    }
    for location in held_back.iter_mut().flat_map(|held| &mut held.location) {
        *location = store.resolve(location);
    }
    Ok(Maintenance { held_back, ..report })
}

fn round(store: &Store, covered: &Round, mut progress: Option<Reporter<'_>>) -> Result<Maintenance> {
    let (mut report, retention_ms, table_ids) =
        (Maintenance::default(), covered.retention_ms, covered.table_ids.clone());
    machine::remove_orphaned_temporaries();
    housekeep(store, &mut report)?;
    let wanted = FindNeededCompactions { retention_ms, table_ids, ..Default::default() };
    compact::due(store, wanted, &mut progress, &mut report)?;
    analyze::settle(store, covered, &mut report)?;
    clean::clean(store, covered, &mut progress, &mut report)?;
    // This forgets the aborts and jobs that the cleaner has just finished with.
    housekeep(store, &mut report)?;
    if retention_ms == Some(0) {
        match store.ops().vacuum_records() {
            // It needs room, which a full disk may still lack. The next such round tries again.
            Err(error) if error.kind() == ErrorKind::Io => {
                report.failures.push(format!("cannot vacuum the records: {error}"))
            }
            outcome => drop(outcome?),
        }
    }
    Ok(report)
}

fn housekeep(store: &Store, report: &mut Maintenance) -> Result<()> {
    loop {
        let round = store.ops().housekeep()?;
        report.timed_out += round.timed_out;
        if !round.more {
            return Ok(());
        }
    }
}
