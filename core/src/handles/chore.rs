//! A call that the keeper makes again and again. Each run has a thread of its own, so one that
//! stalls holds up neither the next nor another chore.

use std::sync::Arc;
use std::thread::{self, JoinHandle};
use std::time::Duration;

use super::keeper::Keeper;
use crate::error::Result;
use crate::sync::Deadline;

const PAUSE_AFTER_FAILURE: Duration = Duration::from_millis(500);
/// Bounds the threads that a store which never answers can hold.
const MOST_STALLED: usize = 64;

#[derive(Clone, Copy)]
pub(super) struct Pace {
    /// From the start of a run that went well to the start of the next.
    pub period: Duration,
    /// How long a run may take before the next starts beside it.
    pub patience: Duration,
}

pub(super) struct Chore {
    /// Follows "cannot" in the log.
    what: &'static str,
    work: fn(&Keeper) -> Result<()>,
    since_start: Deadline,
    /// The latest run, until it is seen to have ended. It gives whether it went well.
    running: Option<JoinHandle<bool>>,
    has_failed: bool,
    stalled: Vec<JoinHandle<bool>>,
}

impl Chore {
    pub fn new(what: &'static str, work: fn(&Keeper) -> Result<()>) -> Self {
        let since_start = Deadline::after(Duration::MAX);
        Self { what, work, since_start, running: None, has_failed: false, stalled: Vec::new() }
    }

    pub fn start_if_due(&mut self, keeper: &Arc<Keeper>, pace: Pace) {
        if let Some(ended) = self.running.take_if(|run| run.is_finished()) {
            self.has_failed = !ended.join().unwrap_or(false);
        }
        self.stalled.retain(|run| !run.is_finished());
        let pause = match self.running {
            Some(_) => pace.patience,
            None if self.has_failed => PAUSE_AFTER_FAILURE.min(pace.patience),
            None => pace.period,
        };
        if self.since_start.elapsed() >= pause && self.stalled.len() < MOST_STALLED {
            self.start(keeper);
        }
    }

    fn start(&mut self, keeper: &Arc<Keeper>) {
        self.stalled.extend(self.running.take());
        self.since_start = Deadline::after(Duration::MAX);
        let (what, work, keeper) = (self.what, self.work, keeper.clone());
        let run = move || match work(&keeper) {
            Err(error) if !keeper.ops.connection().is_closed() => {
                tracing::warn!(target: "txnstore", "cannot {what}, and will try again: {error}");
                false
            }
            _ => true,
        };
        match thread::Builder::new().name("txnstore-chore".into()).spawn(run.clone()) {
            Ok(running) => self.running = Some(running),
            // A process that is out of threads must not lose its locks as well.
            Err(_) => self.has_failed = !run(),
        }
    }
}
