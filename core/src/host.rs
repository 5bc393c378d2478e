//! What the rules are told about the world outside the store.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use crate::error::{Error, Result};
use crate::ids::{LockId, OpenerId};

/// The clock, the other processes and the disk, as a rule knows them.
pub trait Host: Send + Sync {
    /// The wall clock, in milliseconds since 1970.
    fn now_ms(&self) -> u64;

    /// Whether the process that showed this sign of life may still be running.
    fn is_alive(&self, _opener: OpenerId) -> bool {
        true
    }

    /// An absolute location with its links followed, and relative to the store if it is inside it.
    fn stored_location(&self, location: &str) -> Result<String> {
        Ok(location.to_owned())
    }

    /// Fills `bytes` with randomness that is fit for secrets.
    fn fill_random(&self, _bytes: &mut [u8]) -> Result<()> {
        Err(Error::invalid("this host has no source of randomness; make the token elsewhere"))
    }

    /// How waiters hear of grants in other processes. With none, they look again and again.
    fn doorbell(&self) -> Option<&dyn Doorbell> {
        None
    }
}

/// Who is calling, for those who look at a transaction or a lock later.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Caller {
    pub user: Option<String>,
    pub host: Option<String>,
    pub pid: Option<u32>,
    pub opener: Option<OpenerId>,
}

/// Tells waiters, in whichever process, that their request may have been granted or removed.
pub trait Doorbell: Send + Sync {
    /// Wakes those who are waiting for these requests.
    fn ring(&self, locks: &[LockId]);

    /// A number that changes whenever it rings for this request. It may also change for others.
    fn rings(&self, lock: LockId) -> u32;

    /// Sleeps for at most this long, and only while the number is still `seen`.
    fn wait(&self, lock: LockId, seen: u32, at_most: Duration);
}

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
