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
use txnstore_core::{ErrorKind, Extensible, Result};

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

pub(crate) type Reporter<'a> = &'a mut dyn FnMut(&Progress<'_>) -> Result<()>;

/// What a round of maintenance, or a compaction, did.
#[derive(Clone, Debug, Default, PartialEq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Maintenance {
    /// Transactions and locks that were ended, having timed out or lost their process.
    pub timed_out: u64,
    pub compactions: u64,
    /// The files that those compactions replaced.
    pub files_compacted: u64,
    pub files_written: u64,
    pub files_deleted: u64,
    pub bytes_deleted: u64,
    /// What could not be compacted or deleted, and why. The rest was still done.
    pub failures: Vec<String>,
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

/// How far long work has come.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Progress<'a> {
    pub stage: Stage,
    pub table: &'a str,
    /// The stage's steps, which are partitions or, when cleaning or backing up, tables.
    pub done: u64,
    pub total: u64,
    /// From 0 to 1, counting what is done of the current step.
    pub fraction: f64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Stage {
    Compact,
    Clean,
    Analyze,
    Backup,
}

/// The progress of one stage.
pub(crate) struct Meter<'a, 'r> {
    reporter: &'a mut Option<Reporter<'r>>,
    stage: Stage,
    done: u64,
    total: u64,
}

impl<'a, 'r> Meter<'a, 'r> {
    pub fn new(reporter: &'a mut Option<Reporter<'r>>, stage: Stage, total: usize) -> Self {
        Self { reporter, stage, done: 0, total: total as u64 }
    }

    pub fn within_step(&mut self, table: &str, fraction: f64) -> Result<()> {
        txnstore_core::interrupt::check()?;
        let Self { stage, done, total, .. } = *self;
        let progress = Progress { stage, table, done, total, fraction: (done as f64 + fraction) / total as f64 };
        self.reporter.as_mut().map_or(Ok(()), |report| report(&progress).map_err(txnstore_core::interrupt::stopped_by))
    }

    pub fn step_done(&mut self, table: &str) -> Result<()> {
        self.done += 1;
        self.within_step(table, 0.0)
    }
}

pub(crate) fn maintain(store: &Store, mut options: MaintainOptions<'_>) -> Result<Maintenance> {
    let mut report = Maintenance::default();
    machine::remove_orphaned_temporaries();
    housekeep(store, &mut report)?;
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
    // Again, to forget the aborts and jobs that the cleaner has just finished with.
    housekeep(store, &mut report)?;
    if options.retention_ms == Some(0) {
        vacuum(store, &mut report)?;
    }
    Ok(report)
}

fn vacuum(store: &Store, report: &mut Maintenance) -> Result<()> {
    match store.ops().vacuum_records() {
        // It needs room, which a full disk may still lack. The next such round tries again.
        Err(error) if error.kind() == ErrorKind::Io => {
            report.failures.push(format!("cannot vacuum the records: {error}"));
            Ok(())
        }
        outcome => outcome.map(drop),
    }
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
