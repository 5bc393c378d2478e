//! The counters of a store that takes part in a move. They alone say which copy is live.
//!
//! Until the target opens, both sides are marked as moved and hold the same random ticket, which
//! proves that they belong to one move.

use crate::error::{Error, ErrorKind, Result};
use crate::records::{COUNTERS, Counters, Side, Ticket};
use crate::storage::{Changes, View};

impl Counters {
    pub const KEY: &[u8] = &[COUNTERS.tag.byte];

    /// Even those of a store that refuses every call.
    pub fn read(view: &dyn View) -> Result<Self> {
        let Some(bytes) = view.get(Self::KEY)? else { return Ok(Self::default()) };
        super::decoding::decode(&bytes, None)
            .map_err(|_| Error::new(ErrorKind::Corrupted, "the store's counters are damaged"))
    }

    pub fn into_changes(self) -> Changes {
        let bytes = rmp_serde::to_vec(&self).expect("records encode into memory without fail");
        Changes::from([(Self::KEY.to_vec(), Some(bytes))])
    }

    fn on(self, side: Option<Side>) -> Self {
        Self { is_moved: side.is_some(), side, ..self }
    }

    pub fn arriving(self, ticket: Ticket) -> Self {
        self.on(Some(Side::Arriving(ticket)))
    }

    pub fn is_arriving(self, ticket: Ticket) -> bool {
        self.side == Some(Side::Arriving(ticket))
    }

    pub fn arrived(self) -> Self {
        self.on(None)
    }

    pub fn departed(self, ticket: Ticket) -> Self {
        self.on(Some(Side::Departed(ticket)))
    }

    /// The move that closed this store.
    pub fn departure(self) -> Option<Ticket> {
        match self.side? {
            Side::Departed(ticket) | Side::TakenOver(ticket) => Some(ticket),
            Side::Arriving(_) => None,
        }
    }

    pub fn taken_over(self, ticket: Ticket) -> Self {
        self.on(Some(Side::TakenOver(ticket)))
    }

    pub fn may_return(self, ticket: Ticket) -> bool {
        self.side == Some(Side::Departed(ticket))
    }
}
