//! Waiting for a lock or a commit. A grant rings the host's doorbell, which every process hears. Without one,
//! a grant in this process wakes the waiter, and one in another is seen by looking again.

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::sync::atomic::Ordering::Relaxed;
use std::thread::{self, Thread};
use std::time::Duration;

use super::Engine;
use crate::access::checks;
use crate::error::{Error, ErrorKind, Result};
use crate::host::Doorbell;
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
/// A commit rings nothing only if its process dies in between.
const PAUSE_FOR_COMMIT: Duration = Duration::from_secs(2);
/// Among this many waiters, the first looks for all, and the others sleep longer the more they are.
const CROWD: usize = 100;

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

    /// The waiter that looks for all the others, if they are a crowd.
    fn watcher(&self) -> Option<LockId> {
        let waiters = lock(&self.0);
        waiters.keys().next().copied().filter(|_| waiters.len() >= CROWD)
    }

    /// How many times longer than usual this waiter may sleep.
    fn stretch(&self, id: LockId) -> u32 {
        let waiters = lock(&self.0);
        if waiters.keys().next() == Some(&id) { 1 } else { 1 + (waiters.len() / CROWD) as u32 }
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

    pub(super) fn wake_all(&self) {
        let waiting: Vec<_> = lock(&self.waiters.0).keys().copied().collect();
        self.wake(&waiting);
    }

    pub(super) fn wait_for_lock(
        &self,
        CheckLock { lock_id, wait_ms, .. }: CheckLock,
        behalf: &Behalf,
    ) -> Result<Response> {
        let check = || {
            self.write(Call {
                behalf: behalf.clone(),
                ..Request::check_lock(CheckLock { lock_id, ..Default::default() }).into()
            })
        };
        if cfg!(target_family = "wasm") {
            // With no other thread to release the lock, the host must do the waiting.
            return check();
        }
        let deadline = Deadline::after(Duration::from_millis(wait_ms.unwrap_or_default()));
        let answer = self.waiters.while_registered(lock_id, || {
            let mut pause = FIRST_PAUSE;
            loop {
                // Before the look, so that no grant and no close can fall between the two.
                let rings = self.host.doorbell().map(|doorbell| (doorbell, doorbell.rings(lock_id)));
                if self.is_closed.load(Relaxed) {
                    return Err(Error::closed());
                }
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
                if self.waiters.watcher() == Some(lock_id) {
                    self.wake_those_with_news()?;
                }
                match rings {
                    Some((doorbell, seen)) => {
                        let stretch = self.waiters.stretch(lock_id);
                        // One that has waited long can afford to hear of an interruption a little later.
                        let slice = deadline.elapsed().clamp(interrupt::POLL, PAUSE_WITH_DOORBELL / 2) * stretch;
                        sleep_until_rung(doorbell, lock_id, seen, remaining.min(PAUSE_WITH_DOORBELL * stretch), slice)?;
                    }
                    None => thread::park_timeout(pause.min(remaining)),
                }
                pause = (pause * 5 / 4).min(LONGEST_PAUSE);
                interrupt::check()?;
            }
        });
        if let Some(successor) = self.waiters.watcher().filter(|watcher| *watcher > lock_id) {
            self.wake(&[successor]);
        }
        answer
    }

    pub(super) fn wait_for_commit(&self, call: &Call) -> Result<Response> {
        let look = || self.read(&call.behalf, |db| call.request.clone().answer(db));
        let Some(wait) = call.request.wait().filter(|_| !cfg!(target_family = "wasm")) else { return look() };
        let (deadline, mut pause) = (Deadline::after(wait), FIRST_PAUSE);
        self.waiters.while_registered(LockId::COMMITS, || {
            loop {
                // Before the look, so that no commit and no close can fall between the two.
                let rings = self.host.doorbell().map(|doorbell| (doorbell, doorbell.rings(LockId::COMMITS)));
                if self.is_closed.load(Relaxed) {
                    return Err(Error::closed());
                }
                let answer = look()?;
                let is_waiting = matches!(answer, Response::wait_for_commit(None));
                let Some(remaining) = deadline.remaining().filter(|_| is_waiting) else { return Ok(answer) };
                match rings {
                    Some((doorbell, seen)) => {
                        let at_most = remaining.min(PAUSE_FOR_COMMIT);
                        sleep_until_rung(doorbell, LockId::COMMITS, seen, at_most, 2 * interrupt::POLL)?;
                    }
                    None => thread::park_timeout(pause.min(remaining)),
                }
                pause = (pause * 5 / 4).min(LONGEST_PAUSE);
                interrupt::check()?;
            }
        })
    }

    fn wake_those_with_news(&self) -> Result<()> {
        let mut others: Vec<_> = lock(&self.waiters.0).keys().skip(1).copied().collect();
        self.read(&Behalf::default(), |db| {
            others.retain(|id| !matches!(glance(db, *id), Ok((LockState::Waiting, false))));
            Ok(())
        })?;
        self.wake(&others);
        Ok(())
    }
}

fn sleep_until_rung(
    doorbell: &dyn Doorbell,
    lock: LockId,
    seen: u32,
    at_most: Duration,
    slice: Duration,
) -> Result<()> {
    let end = Deadline::after(at_most);
    while let Some(left) = end.remaining().filter(|_| doorbell.rings(lock) == seen) {
        doorbell.wait(lock, seen, left.min(slice));
        interrupt::check()?;
    }
    Ok(())
}
