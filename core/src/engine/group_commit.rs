//! Concurrent writers share one commit. The first becomes the leader and runs everyone's calls;
//! those who arrive meanwhile queue up for the next leader.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Condvar, Mutex, PoisonError};

use super::Engine;
use crate::db::Effects;
use crate::error::{Error, ErrorKind, Result};
use crate::interrupt;
use crate::operations::{Call, Response};
use crate::sync::lock;

pub(super) type Reply = (Result<Response>, Effects);

#[derive(Default)]
pub(super) struct Queue(Mutex<Line>);

#[derive(Default)]
struct Line {
    calls: Vec<(Call, Arc<Ticket>)>,
    has_leader: bool,
}

#[derive(Default)]
pub(super) struct Ticket {
    turn: Mutex<Option<Turn>>,
    changed: Condvar,
}

enum Turn {
    Lead,
    Done(Box<Reply>),
}

impl Ticket {
    fn tell(&self, turn: Turn) {
        *lock(&self.turn) = Some(turn);
        self.changed.notify_one();
    }

    fn wait(&self) -> Option<Turn> {
        let waited = self.changed.wait_timeout_while(lock(&self.turn), interrupt::POLL, |turn| turn.is_none());
        waited.unwrap_or_else(PoisonError::into_inner).0.take()
    }
}

impl Queue {
    /// Whether the caller is to lead.
    fn join(&self, call: Call, ticket: Arc<Ticket>) -> bool {
        let mut line = lock(&self.0);
        line.calls.push((call, ticket));
        !std::mem::replace(&mut line.has_leader, true)
    }

    pub fn take_calls(&self) -> Vec<(Call, Arc<Ticket>)> {
        std::mem::take(&mut lock(&self.0).calls)
    }

    /// Withdraws a call, unless it has been taken or its caller is about to lead.
    fn withdraw(&self, ticket: &Arc<Ticket>) -> bool {
        let mut line = lock(&self.0);
        let place = line.calls.iter().position(|(_, queued)| Arc::ptr_eq(queued, ticket));
        place.filter(|_| lock(&ticket.turn).is_none()).map(|place| line.calls.remove(place)).is_some()
    }

    fn pass_the_lead(&self) {
        let mut line = lock(&self.0);
        match line.calls.first() {
            Some((_, next)) => next.tell(Turn::Lead),
            None => line.has_leader = false,
        }
    }
}

impl Engine {
    pub(super) fn write(&self, call: Call) -> Result<Response> {
        let (ticket, queued_ms) = (Arc::new(Ticket::default()), self.host.now_ms());
        let mut turn = self.queue.join(call, ticket.clone()).then_some(Turn::Lead);
        let mut interrupted = None;
        let (result, effects) = loop {
            turn = match turn {
                Some(Turn::Done(reply)) => break *reply,
                Some(Turn::Lead) => {
                    self.lead(&ticket, queued_ms);
                    lock(&ticket.turn).take()
                }
                None => ticket.wait(),
            };
            if turn.is_none() {
                interrupted =
                    interrupted.or_else(|| interrupt::check().and_then(|()| self.has_patience(queued_ms)).err());
                if let Some(error) = interrupted.take_if(|_| self.queue.withdraw(&ticket)) {
                    return Err(error);
                }
            }
        };
        // On the caller's thread and outside every lock, since a host's logger may do anything.
        for (level, line) in effects.log {
            match level {
                tracing::Level::WARN => tracing::warn!(target: "txnstore", "{line}"),
                tracing::Level::INFO => tracing::info!(target: "txnstore", "{line}"),
                _ => tracing::debug!(target: "txnstore", "{line}"),
            }
        }
        result
    }

    fn has_patience(&self, queued_ms: u64) -> Result<()> {
        if self.host.now_ms().saturating_sub(queued_ms) <= self.busy_timeout_ms.load(Relaxed) {
            return Ok(());
        }
        Err(Error::new(ErrorKind::Unavailable, "the commit ahead of this one has taken longer than busy_timeout_ms"))
    }

    fn lead(&self, own: &Arc<Ticket>, queued_ms: u64) {
        let replies = self.run_batch(queued_ms).unwrap_or_else(|error| {
            // No call was run. The others lead in their turn, each with what is left of its patience.
            self.queue.withdraw(own);
            vec![(own.clone(), (Err(error), Effects::default()))]
        });
        for (ticket, reply) in replies {
            self.wake(&reply.1.woken);
            ticket.tell(Turn::Done(Box::new(reply)));
        }
        self.queue.pass_the_lead();
    }
}
