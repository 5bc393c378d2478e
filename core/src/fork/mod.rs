//! Makes `fork` safe, where there is one.

#[cfg(unix)]
mod unix;

#[cfg(unix)]
pub(crate) use self::unix::{Uninherited, between_forks, generation, open};

#[cfg(not(unix))]
pub(crate) fn generation() -> u64 {
    0
}

#[cfg(not(unix))]
pub(crate) fn between_forks<T>(work: impl FnOnce() -> T) -> T {
    work()
}
