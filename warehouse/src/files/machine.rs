//! What the warehouse asks of an operating system besides its volumes, and what stands for that in WASM.

#[cfg(unix)]
pub(crate) use self::unix::*;
#[cfg(not(unix))]
pub(crate) use self::wasm::*;

static CLOCK: std::sync::OnceLock<fn() -> u64> = std::sync::OnceLock::new();

/// For a host in WASM, which has no clock but its own. It gives milliseconds since 1970.
pub fn tell_time_with(clock: fn() -> u64) {
    CLOCK.get_or_init(|| clock);
}

#[cfg(unix)]
mod unix {
    pub use std::process::id as process_id;

    pub use txnstore_core::TemporaryDirectory;

    pub use crate::files::RealDisk as OwnDisk;

    /// The wall clock, for SQL's `now()`.
    pub fn now_ms() -> u64 {
        std::time::UNIX_EPOCH.elapsed().map_or(0, |time| time.as_millis() as u64)
    }

    pub fn remove_orphaned_temporaries() {
        TemporaryDirectory::remove_orphans(&std::env::temp_dir());
    }

    /// With its links followed, if it is a path that exists.
    pub fn real_path(path: &str) -> Option<String> {
        std::fs::canonicalize(path).ok()?.into_os_string().into_string().ok()
    }
}

#[cfg(not(unix))]
mod wasm {
    use txnstore_core::Result;

    pub(crate) use crate::files::Nowhere as OwnDisk;

    pub fn process_id() -> u32 {
        0
    }

    pub fn now_ms() -> u64 {
        super::CLOCK.get().map_or(0, |clock| clock())
    }

    /// Only a table that is not on this machine needs one.
    pub enum TemporaryDirectory {}

    impl TemporaryDirectory {
        pub fn create() -> Result<Self> {
            Err(OwnDisk::refusal())
        }

        pub fn path(&self) -> &std::path::Path {
            match *self {}
        }
    }

    pub fn remove_orphaned_temporaries() {}

    pub fn real_path(_: &str) -> Option<String> {
        None
    }
}
