//! The calls that the keeper makes again and again. Each run is an errand of its own, so one that
//! stalls holds up neither the next nor another chore.

use std::sync::{Arc, OnceLock, Weak};
use std::time::Duration;

use super::{Opener, Platform, keeper};

const PAUSE_AFTER_FAILURE: Duration = Duration::from_millis(500);
/// Bounds the errands that a store which never answers can hold.
const MOST_STALLED: usize = 64;

/// Work that a [`Platform`] runs in the background.
pub struct Errand<P>(pub(super) Work<P>);

pub(super) enum Work<P> {
    KeepTime(Weak<Opener<P>>),
    Once(Arc<Opener<P>>, Duty, Run),
}

#[derive(Clone, Copy)]
pub(super) enum Duty {
    LearnInterval,
    Beat,
    EndAbandoned,
}

/// Whether it went well, once it has ended.
type Run = Arc<OnceLock<bool>>;

impl<P: Platform> Errand<P> {
    pub async fn run(self) {
        match self.0 {
            Work::KeepTime(opener) => keeper::keep_time(&opener).await,
            Work::Once(opener, duty, run) => _ = run.set(duty.perform(&opener).await),
        }
    }
}

impl Duty {
    async fn perform<P: Platform>(self, opener: &Opener<P>) -> bool {
        let (what, outcome) = match self {
            Self::LearnInterval => ("read the store's timeouts", opener.learn_interval().await),
            Self::Beat => ("send a heartbeat", opener.beat().await),
            Self::EndAbandoned => ("end what was given up", opener.end_abandoned().await),
        };
        match outcome {
            Err(error) if !opener.ops().is_closed() => {
                tracing::warn!(target: "txnstore", "cannot {what}, and will try again: {error}");
                false
            }
            _ => true,
        }
    }
}

#[derive(Clone, Copy)]
pub(super) struct Pace {
    /// From the start of a run that went well to the start of the next.
    pub period: Duration,
    /// How long a run may take before the next starts beside it.
    pub patience: Duration,
}

pub(super) struct Chore {
    duty: Duty,
    started_at: Duration,
    latest: Run,
    /// Weak, so that an errand which has died without a word does not count for ever.
    under_way: Vec<Weak<OnceLock<bool>>>,
}

impl Chore {
    pub fn new(duty: Duty) -> Self {
        Self { duty, started_at: Duration::ZERO, latest: Arc::new(true.into()), under_way: Vec::new() }
    }

    pub async fn start_if_due<P: Platform>(&mut self, opener: &Arc<Opener<P>>, now: Duration, pace: Pace) {
        self.under_way.retain(|run| run.upgrade().is_some_and(|run| run.get().is_none()));
        let pause = match self.latest.get() {
            None => pace.patience,
            Some(false) => PAUSE_AFTER_FAILURE.min(pace.patience),
            Some(true) => pace.period,
        };
        if now - self.started_at < pause || self.under_way.len() > MOST_STALLED {
            return;
        }
        (self.started_at, self.latest) = (now, Run::default());
        self.under_way.push(Arc::downgrade(&self.latest));
        if !P::spawn(Errand(Work::Once(opener.clone(), self.duty, self.latest.clone()))) {
            // A process that is out of threads must not lose its locks as well.
            let _ = self.latest.set(self.duty.perform(opener).await);
        }
    }
}
