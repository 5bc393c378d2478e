//! Lets the calls on one transaction run one at a time, in the order in which they came.

use std::collections::VecDeque;
use std::sync::{Condvar, Mutex, PoisonError};
use std::thread::{self, ThreadId};

use crate::error::Result;
use crate::interrupt;
use crate::sync::lock;

#[derive(Default)]
pub(super) struct Turns {
    /// The first has its turn.
    queue: Mutex<VecDeque<ThreadId>>,
    moved_up: Condvar,
}

/// While it is held, no other thread's call on the transaction runs.
#[must_use = "the turn ends when this is dropped"]
pub struct Turn<'a>(Option<(&'a Turns, ThreadId)>);

impl Turn<'_> {
    pub(super) const NOT_NEEDED: Self = Self(None);
}

impl Turns {
    /// A thread that has its turn already goes straight on.
    pub fn take(&self) -> Result<Turn<'_>> {
        let (caller, mut queue) = (thread::current().id(), lock(&self.queue));
        if queue.front() == Some(&caller) {
            return Ok(Turn::NOT_NEEDED);
        }
        queue.push_back(caller);
        let must_wait = queue.len() > 1;
        drop(queue);
        let turn = Turn(Some((self, caller)));
        if must_wait {
            interrupt::waiting(|| self.wait_until_first(caller))?;
        }
        Ok(turn)
    }

    pub fn is_callers(&self) -> bool {
        lock(&self.queue).front() == Some(&thread::current().id())
    }

    fn wait_until_first(&self, caller: ThreadId) -> Result<()> {
        loop {
            interrupt::check()?;
            let is_behind = |queue: &mut VecDeque<ThreadId>| queue.front() != Some(&caller);
            let waited = self.moved_up.wait_timeout_while(lock(&self.queue), interrupt::POLL, is_behind);
            if !waited.unwrap_or_else(PoisonError::into_inner).1.timed_out() {
                return Ok(());
            }
        }
    }
}

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        let Some((turns, caller)) = self.0 else { return };
        let mut queue = lock(&turns.queue);
        queue.retain(|other| *other != caller);
        if !queue.is_empty() {
            turns.moved_up.notify_all();
        }
    }
}
