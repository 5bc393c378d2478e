//! A clock for tests, which moves only when it is told to.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::Host;

/// Stands in for the wall clock, so that a test of a timeout need not sleep.
#[derive(Debug)]
pub struct ManualClock(AtomicU64);

impl ManualClock {
    /// A clock that shows this many milliseconds since 1970.
    pub fn new(now_ms: u64) -> Self {
        Self(now_ms.into())
    }

    /// Moves it forwards, or with a negative number sets it back.
    pub fn advance(&self, ms: i64) {
        self.0.store(self.now_ms().saturating_add_signed(ms), Relaxed);
    }
}

impl Host for ManualClock {
    fn now_ms(&self) -> u64 {
        self.0.load(Relaxed)
    }
}
