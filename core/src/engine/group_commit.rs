//! Concurrent writers share one commit. The first becomes the leader and runs everyone's calls;
//! those who arrive meanwhile queue up for the next leader.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};
use std::thread::{self, Thread};

use super::Engine;
use crate::db::Effects;
use crate::error::{Error, ErrorKind, Result};
use crate::operations::{Call, Response};
use crate::sync::lock;
use crate::{allowance, interrupt};

pub(super) type Reply = (Result<Response>, Effects);

#[derive(Default)]
pub(super) struct Queue(Mutex<Line>);

#[derive(Default)]
struct Line {
    /// Each caller's calls.
    calls: Vec<(Vec<Call>, Arc<Ticket>)>,
    has_leader: bool,
}

pub(super) struct Ticket {
    turn: Mutex<Option<Turn>>,
    caller: Thread,
    /// The memory that a server allows its calls.
    pub budget: Option<allowance::Budget>,
}

enum Turn {
    Lead,
    Done(Vec<Reply>),
}

impl Ticket {
    fn tell(&self, turn: Turn) {
        *lock(&self.turn) = Some(turn);
        self.caller.unpark();
    }

    fn wait(&self) -> Option<Turn> {
        let take = || lock(&self.turn).take();
        take().or_else(|| {
            thread::park_timeout(interrupt::POLL);
            take()
        })
    }
}

impl Queue {
    /// Whether the caller is to lead.
    fn join(&self, calls: Vec<Call>, ticket: Arc<Ticket>) -> bool {
        let mut line = lock(&self.0);
        line.calls.push((calls, ticket));
        !std::mem::replace(&mut line.has_leader, true)
    }

    pub fn take_calls(&self) -> Vec<(Vec<Call>, Arc<Ticket>)> {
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
        self.write_all(vec![call])?.remove(0)
    }

    /// A result for each, or an error if none was run.
    pub(super) fn write_all(&self, calls: Vec<Call>) -> Result<Vec<Result<Response>>> {
        let budget = allowance::end_before_writing()?;
        let ticket = Arc::new(Ticket { turn: Mutex::default(), caller: thread::current(), budget });
        let (queued_ms, mut interrupted) = (self.host.now_ms(), None);
        let mut turn = self.queue.join(calls, ticket.clone()).then_some(Turn::Lead);
        let replies = loop {
            turn = match turn {
                Some(Turn::Done(replies)) => break replies,
                Some(Turn::Lead) => self.lead(&ticket, queued_ms).map(|()| lock(&ticket.turn).take())?,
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
        for (level, line) in replies.iter().flat_map(|(_, effects)| &effects.log) {
            match *level {
                tracing::Level::WARN => tracing::warn!(target: "txnstore", "{line}"),
                tracing::Level::INFO => tracing::info!(target: "txnstore", "{line}"),
                _ => tracing::debug!(target: "txnstore", "{line}"),
            }
        }
        Ok(replies.into_iter().map(|(result, _)| result).collect())
    }

    fn has_patience(&self, queued_ms: u64) -> Result<()> {
        if self.host.now_ms().saturating_sub(queued_ms) <= self.busy_timeout_ms.load(Relaxed) {
            return Ok(());
        }
        Err(Error::new(ErrorKind::Unavailable, "the commit ahead of this one has taken longer than busy_timeout_ms"))
    }

    fn lead(&self, own: &Arc<Ticket>, queued_ms: u64) -> Result<()> {
        // If no call was run, the others lead in their turn, each with what is left of its patience.
        let batch = self.run_batch(queued_ms).inspect_err(|_| _ = self.queue.withdraw(own));
        // First, so that the next batch runs while these callers are woken.
        self.queue.pass_the_lead();
        for (ticket, replies) in batch? {
            replies.iter().for_each(|(_, effects)| self.wake(&effects.woken));
            ticket.tell(Turn::Done(replies));
        }
        Ok(())
    }
}
