//! How slowly a client may send or read.

use std::pin::pin;
use std::time::Duration;

use tokio::time::{Instant, timeout};

use super::Room;

/// A request that keeps coming more slowly than this has stalled too.
const LEAST_BYTES_A_SECOND: f64 = 4096.0;
/// The same, for a client that holds memory which another is waiting for.
const LEAST_BYTES_A_SECOND_WHILE_WANTED: f64 = 256.0 * 1024.0;

pub struct Pace {
    stall_timeout: Duration,
    /// How much longer the client may keep the server waiting. Each byte earns some back.
    patience: Duration,
}

impl Pace {
    pub fn new(stall_timeout: Duration) -> Self {
        Self { stall_timeout, patience: stall_timeout }
    }

    /// None if the client has stalled.
    pub async fn wait_for<T>(&mut self, client: impl Future<Output = T>) -> Option<T> {
        let asked = Instant::now();
        let outcome = timeout(self.patience, client).await.ok();
        self.patience = self.patience.saturating_sub(asked.elapsed());
        outcome
    }

    /// As [`Self::wait_for`], except that a client may take its time over an answer while nobody wants its room.
    pub async fn wait_for_reader<T>(&mut self, room: &Room, client: impl Future<Output = T>) -> Option<T> {
        let mut client = pin!(client);
        loop {
            match self.wait_for(&mut client).await {
                None if !room.is_wanted() => self.patience = self.stall_timeout,
                outcome => return outcome,
            }
        }
    }

    pub fn moved(&mut self, bytes: usize, room: Option<&Room>) {
        let is_wanted = room.is_some_and(Room::is_wanted);
        let least = if is_wanted { LEAST_BYTES_A_SECOND_WHILE_WANTED } else { LEAST_BYTES_A_SECOND };
        self.patience = (self.patience + Duration::from_secs_f64(bytes as f64 / least)).min(self.stall_timeout);
    }
}
