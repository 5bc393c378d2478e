//! What long work tells of itself, as it goes and at its end.

use schemars::JsonSchema;
use serde::Serialize;
use txnstore_core::operations::HeldBack;
use txnstore_core::{Result, interrupt};

/// Private, so that the reference shows what it stands for.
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
    /// The snapshots and tags that keep files which are past their retention.
    pub held_back: Vec<HeldBack>,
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
        interrupt::check()?;
        let Self { stage, done, total, .. } = *self;
        let progress = Progress { stage, table, done, total, fraction: (done as f64 + fraction) / total as f64 };
        self.reporter.as_mut().map_or(Ok(()), |report| report(&progress).map_err(interrupt::stopped_by))
    }

    pub fn step_done(&mut self, table: &str) -> Result<()> {
        self.done += 1;
        self.within_step(table, 0.0)
    }
}
