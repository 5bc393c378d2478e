//! The memory that clients can make the server hold: requests as they arrive, calls as they run, and answers
//! until they are read.
//!
//! What is small needs no room, and so never waits. What is of medium size waits only for its like. Room is taken
//! in that order of three, and never the other way round, so no two requests wait for each other.

mod calls;
mod counting;
mod pace;
mod pool;

use std::time::Duration;

pub use self::counting::{Counting, Mark};
pub use self::pace::Pace;
use self::pool::Pool;
pub use self::pool::{Account, Room};
use super::Options;

const MIB: usize = 1 << 20;

/// A request or an answer up to this size counts as part of its connection.
const SMALL_BYTES: usize = 32 << 10;
const MEDIUM_BYTES: usize = MIB;

/// What an answer is sent in.
const PIECE_BYTES: usize = 128 << 10;

pub struct Memory {
    requests: BySize,
    medium_calls: Pool,
    large_calls: Pool,
    answers: BySize,
    /// For the buffers of files on their way in or out.
    pub transfers: Pool,
    pub waiters: Pool,
    /// The console's scans, each of which decodes a part of a data file.
    pub previews: Pool,
    call_bytes: usize,
    body_bytes: usize,
    stall_timeout: Duration,
}

struct BySize {
    medium: Pool,
    large: Pool,
}

impl BySize {
    fn new(largest: usize) -> Self {
        Self { medium: Pool::new(32 * MIB, 16 * MIB), large: Pool::new(2 * largest, largest) }
    }

    fn pool(&self, bytes: usize) -> &Pool {
        if bytes <= MEDIUM_BYTES { &self.medium } else { &self.large }
    }
}

impl Memory {
    pub fn new(options: &Options) -> Self {
        counting::start();
        let (body_bytes, waiters) = (options.max_body_mib * MIB, options.max_waiters);
        Self {
            requests: BySize::new(body_bytes),
            medium_calls: Pool::new(8, 6),
            large_calls: Pool::new(1, 1),
            answers: BySize::new(body_bytes),
            transfers: Pool::new(64 * MIB, 48 * MIB),
            waiters: Pool::new(waiters, if options.auth { waiters.div_ceil(2) } else { waiters }),
            previews: Pool::new(2, 1),
            call_bytes: options.max_call_mib.unwrap_or(6 * options.max_body_mib.max(64)) * MIB,
            body_bytes,
            stall_timeout: options.stall_timeout,
        }
    }

    /// Gives the bytes back if there is no room for them.
    fn try_hold(&self, account: &Account, mut bytes: Vec<u8>) -> Result<Answer, Vec<u8>> {
        if bytes.len() <= SMALL_BYTES {
            return Ok(Answer::new(bytes, None, self.stall_timeout));
        }
        bytes.shrink_to_fit();
        match self.answers.pool(bytes.len()).try_take(account, bytes.len()) {
            Some(room) => Ok(Answer::new(bytes, Some(room), self.stall_timeout)),
            None => Err(bytes),
        }
    }
}

/// The room that one request has for its bytes.
#[derive(Default)]
pub struct Intake {
    bytes: usize,
    pub room: Option<Room>,
}

impl Intake {
    /// Waits for room for a request of just this size.
    pub async fn of_size(memory: &Memory, account: &Account, bytes: usize) -> Self {
        if bytes <= SMALL_BYTES {
            return Self::default();
        }
        Self { bytes, room: Some(memory.requests.pool(bytes).take(account, bytes).await) }
    }

    /// For a request of unknown size, which has this many bytes so far. It takes all that one of its class may need
    /// at once, since several that each had a part could wait for ever.
    pub async fn grow(&mut self, memory: &Memory, account: &Account, bytes: usize) {
        let most = if bytes <= MEDIUM_BYTES { MEDIUM_BYTES } else { memory.body_bytes };
        if bytes > SMALL_BYTES && self.bytes < bytes.min(most) {
            *self = Self::of_size(memory, account, most).await;
        }
    }
}

/// An answer that has yet to be sent.
pub struct Answer {
    bytes: Vec<u8>,
    room: Option<Room>,
    pace: Pace,
}

impl Answer {
    fn new(bytes: Vec<u8>, room: Option<Room>, stall_timeout: Duration) -> Self {
        Self { bytes, room, pace: Pace::new(stall_timeout) }
    }

    pub fn length(&self) -> usize {
        self.bytes.len()
    }

    /// Its bytes, if it is small enough to be left to the connection.
    pub fn into_small(self) -> Result<Vec<u8>, Self> {
        if self.room.is_none() { Ok(self.bytes) } else { Err(self) }
    }

    /// Sends it a piece at a time. False if the client has gone, or reads too slowly.
    pub async fn send(mut self, client: &mut impl Recipient) -> bool {
        let Some(room) = &self.room else { return client.send(&self.bytes).await };
        for piece in self.bytes.chunks(PIECE_BYTES) {
            if self.pace.wait_for_reader(room, client.send(piece)).await != Some(true) {
                return false;
            }
            self.pace.moved(piece.len(), Some(room));
        }
        true
    }
}

/// Where an answer goes.
pub trait Recipient {
    /// False if the client has gone.
    fn send(&mut self, piece: &[u8]) -> impl Future<Output = bool> + Send;
}
