//! Lets the calls on one transaction run one at a time, in the order in which they came.

use std::collections::VecDeque;
use std::future::poll_fn;
use std::sync::Mutex;
use std::task::{Context, Poll, Waker};

use crate::error::Result;
use crate::interrupt;
use crate::sync::lock;

/// The first in the queue has its turn.
#[derive(Default)]
pub(super) struct Turns(Mutex<VecDeque<Place>>);

struct Place {
    caller: u64,
    waker: Option<Waker>,
}

/// While it is held, no other call on the transaction runs.
#[must_use = "the turn ends when this is dropped"]
pub(super) struct Turn<'a>(Option<(&'a Turns, u64)>);

impl Turn<'_> {
    pub const NOT_NEEDED: Self = Self(None);

    /// Lets it last until [`Turns::leave`]. False if there is nothing to leave.
    pub fn keep(mut self) -> bool {
        self.0.take().is_some()
    }
}

impl Turns {
    /// A caller that has its turn already goes straight on.
    pub async fn take(&self, caller: u64) -> Result<Turn<'_>> {
        if self.is_with(caller) {
            return Ok(Turn::NOT_NEEDED);
        }
        lock(&self.0).push_back(Place { caller, waker: None });
        let turn = Turn(Some((self, caller)));
        let _waiting = (!self.is_with(caller)).then(interrupt::Waiting::begin);
        poll_fn(|context| match self.is_first_or_waits(caller, context) {
            true => Poll::Ready(Ok(())),
            false => interrupt::check().map_or_else(|stopped| Poll::Ready(Err(stopped)), |()| Poll::Pending),
        })
        .await?;
        Ok(turn)
    }

    pub fn is_with(&self, caller: u64) -> bool {
        lock(&self.0).front().is_some_and(|first| first.caller == caller)
    }

    pub fn leave(&self, caller: u64) {
        let mut queue = lock(&self.0);
        queue.retain(|place| place.caller != caller);
        if let Some(next) = queue.front_mut().and_then(|first| first.waker.take()) {
            next.wake();
        }
    }

    fn is_first_or_waits(&self, caller: u64, context: &Context<'_>) -> bool {
        let mut queue = lock(&self.0);
        let Some(place) = queue.iter_mut().skip(1).find(|place| place.caller == caller) else { return true };
        place.waker = Some(context.waker().clone());
        false
    }
}

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        if let Some((turns, caller)) = self.0 {
            turns.leave(caller);
        }
    }
}
