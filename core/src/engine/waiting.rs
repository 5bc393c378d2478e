//! Waiting for a lock. A grant rings the host's doorbell, which every process hears. Without one,
//! a grant in this process wakes the waiter, and one in another is seen by looking again.

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::thread::{self, Thread};
use std::time::Duration;

use super::Engine;
use crate::error::{Error, ErrorKind, Result};
use crate::ids::LockId;
use crate::interrupt;
use crate::operations::{Behalf, Call, CheckLock, LockState, LockStatus, OneLock, Request, Response};
use crate::sync::{Deadline, lock};

/// The pause between looks grows from this, so a ring that was just missed costs a share of the wait so far.
const FIRST_PAUSE: Duration = Duration::from_micros(200);
const LONGEST_PAUSE: Duration = Duration::from_millis(20);
/// Only a holder that died rings nothing, and its lock must be free within a second.
const LONGEST_PAUSE_WITH_DOORBELL: Duration = Duration::from_millis(400);

/// Tells waiters, in whichever process, that their request may have been granted or removed.
pub trait Doorbell: Send + Sync {
    /// Wakes those who are waiting for these requests.
    fn ring(&self, locks: &[LockId]);

    /// Sleeps until it rings for this request or the time is up, and tells whether it rang. It may
    /// ring for nothing, and need not remember a ring that came before the call.
    fn wait(&self, lock: LockId, at_most: Duration) -> bool;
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
                let state = match self.read(behalf, |db| Request::peek_lock(OneLock { lock_id }).answer(db))? {
                    Response::peek_lock(seen) if !seen.needs_check => seen.state,
                    _ => match check()? {
                        Response::check_lock(status) => status.state,
                        _ => return Err(Error::new(ErrorKind::Internal, "the answer belongs to another operation")),
                    },
                };
                match deadline.remaining() {
                    Some(remaining) if state == LockState::Waiting => pause = self.pause(lock_id, pause, remaining)?,
                    _ => return Ok(Response::check_lock(LockStatus { lock_id, state })),
                }
            }
        })
    }

    /// Gives the length of the next pause.
    fn pause(&self, lock: LockId, length: Duration, remaining: Duration) -> Result<Duration> {
        let Some(doorbell) = self.host.doorbell() else {
            thread::park_timeout(length.min(remaining));
            return interrupt::check().map(|()| (length * 5 / 4).min(LONGEST_PAUSE));
        };
        let end = Deadline::after(length.min(remaining));
        while end.remaining().is_some_and(|left| !doorbell.wait(lock, left.min(interrupt::POLL))) {
            interrupt::check()?;
        }
        interrupt::check().map(|()| (length * 2).min(LONGEST_PAUSE_WITH_DOORBELL))
    }
}
