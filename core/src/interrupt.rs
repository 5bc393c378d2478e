//! Lets a host stop long waits and long work, as Python does on Ctrl-C.

use std::sync::OnceLock;
use std::time::Duration;

use crate::error::{Error, ErrorKind, Result};

/// The longest that a wait goes without asking.
pub(crate) const POLL: Duration = Duration::from_millis(50);

static IS_INTERRUPTED: OnceLock<fn() -> bool> = OnceLock::new();

/// Sets the function that tells whether the calling thread should give up. The first one set stays.
pub fn install(is_interrupted: fn() -> bool) {
    IS_INTERRUPTED.get_or_init(|| is_interrupted);
}

/// Fails if the host wants the calling thread to give up.
pub fn check() -> Result<()> {
    match IS_INTERRUPTED.get() {
        Some(is_interrupted) if is_interrupted() => {
            Err(Error::new(ErrorKind::Unavailable, "interrupted").with("interrupted", true))
        }
        _ => Ok(()),
    }
}

/// Whether this error came from [`check`].
pub fn is_interruption(error: &Error) -> bool {
    error.context().contains_key("interrupted")
}
