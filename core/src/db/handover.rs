//! The counters of a store that takes part in a move. They alone say which copy is live.
//!
//! Until the target opens, both sides are marked as moved and hold the same random ticket, which
//! proves that they belong to one move. Each lends it a different field of its clock, so between
//! them they still have both.

use super::{Counters, Tag};
use crate::error::{Error, ErrorKind, Result};
use crate::storage::{Changes, View};

#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Ticket(u64);

impl Ticket {
    /// No clock has this bit.
    const MARK: u64 = 1 << 63;
    /// Set at the source once a second run has taken the move over, so that the first cannot undo it.
    const TAKEN_OVER: u64 = 1;

    pub fn new(random: u64) -> Self {
        Self((random | Self::MARK) & !Self::TAKEN_OVER)
    }
}

impl Counters {
    pub const KEY: &[u8] = &[Tag::Counters as u8];

    /// Even those of a store that refuses every call.
    pub fn read(view: &dyn View) -> Result<Self> {
        let Some(bytes) = view.get(Self::KEY)? else { return Ok(Self::default()) };
        rmp_serde::from_slice(&bytes).map_err(|_| Error::new(ErrorKind::Corrupted, "the store's counters are damaged"))
    }

    pub fn into_changes(self) -> Changes {
        let bytes = rmp_serde::to_vec(&self).expect("records encode into memory without fail");
        Changes::from([(Self::KEY.to_vec(), Some(bytes))])
    }

    /// For the target, while the records arrive.
    pub fn arriving(self, ticket: Ticket) -> Self {
        Self { is_moved: true, wall_ms: ticket.0, ..self }
    }

    pub fn is_arriving(self, ticket: Ticket) -> bool {
        self.is_moved && self.wall_ms == ticket.0
    }

    /// For the target, once `source` has closed.
    pub fn arrived(self, source: Self) -> Self {
        Self { is_moved: false, wall_ms: source.wall_ms, ..self }
    }

    /// For the source, once every record has arrived.
    pub fn departed(self, ticket: Ticket) -> Self {
        Self { is_moved: true, store_ms: ticket.0, ..self }
    }

    /// The move that closed this store.
    pub fn departure(self) -> Option<Ticket> {
        (self.is_moved && self.store_ms & Ticket::MARK != 0).then(|| Ticket::new(self.store_ms))
    }

    pub fn taken_over(self) -> Self {
        Self { store_ms: self.store_ms | Ticket::TAKEN_OVER, ..self }
    }

    pub fn may_return(self, ticket: Ticket) -> bool {
        self.is_moved && self.store_ms == ticket.0
    }
}
