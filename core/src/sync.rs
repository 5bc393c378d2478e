//! Small pieces for the code that blocks a thread. No rule uses them.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

/// Locks a mutex whose contents stay sound even if a holder panicked.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The end of a wait in real time.
pub(crate) struct Deadline {
    start: Instant,
    length: Duration,
}

impl Deadline {
    #[expect(clippy::disallowed_methods, reason = "how long a thread blocks is no part of a rule")]
    pub fn after(length: Duration) -> Self {
        Self { start: Instant::now(), length }
    }

    pub fn elapsed(&self) -> Duration {
        self.start.elapsed()
    }

    /// `None` once it has passed.
    pub fn remaining(&self) -> Option<Duration> {
        self.length.checked_sub(self.start.elapsed())
    }
}
