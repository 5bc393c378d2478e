//! Waiting for a lock. A grant rings the host's doorbell, which every process hears. Without one,
//! a grant in this process wakes the waiter, and one in another is seen by looking again.

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::sync::atomic::Ordering::Relaxed;
use std::thread::{self, Thread};
use std::time::Duration;

use super::Engine;
use crate::access::checks;
use crate::error::{Error, ErrorKind, Result};
use crate::ids::LockId;
use crate::interrupt;
use crate::locks::requests::glance;
use crate::operations::{Behalf, Call, CheckLock, LockState, LockStatus, Request, Response};
use crate::sync::{Deadline, lock};

/// Without a doorbell, the pause between looks grows from this.
const FIRST_PAUSE: Duration = Duration::from_micros(200);
const LONGEST_PAUSE: Duration = Duration::from_millis(20);
/// Only a holder that died rings nothing, and its lock must be free within a second.
const PAUSE_WITH_DOORBELL: Duration = Duration::from_millis(400);

/// Tells waiters, in whichever process, that their request may have been granted or removed.
pub trait Doorbell: Send + Sync {
    /// Wakes those who are waiting for these requests.
    fn ring(&self, locks: &[LockId]);

    /// A number that changes whenever it rings for this request. It may also change for others.
    fn rings(&self, lock: LockId) -> u32;

    /// Sleeps for at most this long, and only while the number is still `seen`.
    fn wait(&self, lock: LockId, seen: u32, at_most: Duration);
}

#[derive(Default)]
pub(super) struct Waiters(Mutex<BTreeMap<LockId, Vec<Thread>>>);

impl Waiters {
    fn while_registered<T>(&self, id: LockId, wait: impl FnOnce() -> T) -> T {
        lock(&self.0).entry(id).or_default().push(thread::current());
        let result = wait();
        let mut waiters = lock(&self.0);
        let others: Vec<_> =
            waiters.remove(&id).into_iter().flatten().filter(|other| other.id() != thread::current().id()).collect();
        if !others.is_empty() {
            waiters.insert(id, others);
        }
        result
    }
}

impl Engine {
    pub(super) fn wake(&self, locks: &[LockId]) {
        match self.host.doorbell() {
            _ if locks.is_empty() => {}
            Some(doorbell) => doorbell.ring(locks),
            None => {
                let waiters = lock(&self.waiters.0);
                locks.iter().filter_map(|id| waiters.get(id)).flatten().for_each(Thread::unpark);
            }
        }
    }

    pub(super) fn wait_for_lock(&self, CheckLock { lock_id, wait_ms }: CheckLock, behalf: &Behalf) -> Result<Response> {
        let check = || {
            self.write(Call {
                behalf: behalf.clone(),
                ..Request::check_lock(CheckLock { lock_id, wait_ms: None }).into()
            })
        };
        if cfg!(target_family = "wasm") {
            // With no other thread to release the lock, the host must do the waiting.
            return check();
        }
        let deadline = Deadline::after(Duration::from_millis(wait_ms.unwrap_or_default()));
        self.waiters.while_registered(lock_id, || {
            let mut pause = FIRST_PAUSE;
            loop {
                // Before the look, so that no grant can fall between the two.
                let rings = self.host.doorbell().map(|doorbell| (doorbell, doorbell.rings(lock_id)));
                let state = match self
                    .read(behalf, |db| checks::own_locks(db, [lock_id]).and_then(|()| glance(db, lock_id)))?
                {
                    (state, false) => state,
                    _ => match check()? {
                        Response::check_lock(status) => status.state,
                        _ => return Err(Error::new(ErrorKind::Internal, "the answer belongs to another operation")),
                    },
                };
                let Some(remaining) = deadline.remaining().filter(|_| state == LockState::Waiting) else {
                    return Ok(Response::check_lock(LockStatus { lock_id, state }));
                };
                match rings {
                    Some((doorbell, seen)) => sleep_until_rung(doorbell, lock_id, seen, remaining, deadline.elapsed())?,
                    None => thread::park_timeout(pause.min(remaining)),
                }
                pause = (pause * 5 / 4).min(LONGEST_PAUSE);
                interrupt::check()?;
                if self.is_closed.load(Relaxed) {
                    return Err(Error::closed());
                }
            }
        })
    }
}

fn sleep_until_rung(
    doorbell: &dyn Doorbell,
    lock: LockId,
    seen: u32,
    remaining: Duration,
    waited: Duration,
) -> Result<()> {
    // One that has waited long can afford to hear of an interruption a little later.
    let (end, slice) =
        (Deadline::after(remaining.min(PAUSE_WITH_DOORBELL)), waited.clamp(interrupt::POLL, PAUSE_WITH_DOORBELL / 2));
    while let Some(left) = end.remaining().filter(|_| doorbell.rings(lock) == seen) {
        doorbell.wait(lock, seen, left.min(slice));
        interrupt::check()?;
    }
    Ok(())
}
