//! Waiting for a lock. A grant in this process wakes the waiter; one in another is seen by
//! looking again, which writes nothing.

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::thread::{self, Thread};
use std::time::Duration;

use super::Engine;
use crate::error::Result;
use crate::ids::LockId;
use crate::interrupt;
use crate::locks::requests::peek_lock;
use crate::operations::{CheckLock, LockState, LockStatus, OneLock, Request, Response};
use crate::sync::{Deadline, lock};

const FIRST_LOOK: Duration = Duration::from_micros(200);
const LONGEST_PAUSE: Duration = Duration::from_millis(20);

#[derive(Default)]
pub(super) struct Waiters(Mutex<BTreeMap<LockId, Vec<Thread>>>);

impl Waiters {
    pub fn wake(&self, locks: &[LockId]) {
        if !locks.is_empty() {
            let waiters = lock(&self.0);
            locks.iter().filter_map(|id| waiters.get(id)).flatten().for_each(Thread::unpark);
        }
    }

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
    pub(super) fn wait_for_lock(&self, CheckLock { lock_id, wait_ms }: CheckLock) -> Result<Response> {
        let check = || self.write(Request::check_lock(CheckLock { lock_id, wait_ms: None }).into());
        if cfg!(target_family = "wasm") {
            // With no other thread to release the lock, the host must do the waiting.
            return check();
        }
        let deadline = Deadline::after(Duration::from_millis(wait_ms.unwrap_or_default()));
        self.waiters.while_registered(lock_id, || {
            let mut pause = FIRST_LOOK;
            loop {
                let seen = self.read(|db| peek_lock(db, OneLock { lock_id }))?;
                let state = match seen.needs_check.then(check).transpose()? {
                    Some(Response::check_lock(status)) => status.state,
                    _ => seen.state,
                };
                match deadline.remaining() {
                    Some(remaining) if state == LockState::Waiting => thread::park_timeout(pause.min(remaining)),
                    _ => return Ok(Response::check_lock(LockStatus { lock_id, state })),
                }
                pause = (pause * 5 / 4).min(LONGEST_PAUSE);
                interrupt::check()?;
            }
        })
    }
}
