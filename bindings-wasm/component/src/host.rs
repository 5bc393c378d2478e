//! The WASI host, as the rules are told of it.

use txnstore_core::{Error, Host, OpenerId, Result, quoted};
use wasip2::clocks::wall_clock;
use wasip2::random::random;

use crate::directory::parts;

pub struct Wasi {
    /// The store's directory, unless it is in memory.
    pub root: Option<String>,
    /// Stands for this opening of the store.
    pub opener: OpenerId,
}

impl Wasi {
    pub fn new(root: Option<&str>) -> Self {
        // As a native id is: 52 bits suit every host's numbers, and 0 stands for a server's client.
        Self { root: root.map(str::to_owned), opener: OpenerId((random::get_random_u64() >> 12) + 1) }
    }
}

pub fn now_ms() -> u64 {
    let now = wall_clock::now();
    now.seconds.saturating_mul(1000).saturating_add(u64::from(now.nanoseconds) / 1_000_000)
}

impl Host for Wasi {
    fn now_ms(&self) -> u64 {
        now_ms()
    }

    fn fill_random(&self, bytes: &mut [u8]) -> Result<()> {
        bytes.fill_with(|| random::get_random_u64() as u8);
        Ok(())
    }

    /// The component is its store's only user, so every other opener has gone.
    fn is_alive(&self, opener: OpenerId) -> bool {
        opener == self.opener
    }

    fn stored_location(&self, location: &str) -> Result<String> {
        let Some(root) = &self.root else { return Ok(location.to_owned()) };
        let (root, given) = (parts(root), parts(location));
        if root.starts_with(&given) {
            return Err(Error::invalid(format!("the location {} holds the store itself", quoted(location))));
        }
        Ok(given.strip_prefix(root.as_slice()).map_or_else(|| location.to_owned(), |inside| inside.join("/")))
    }
}
