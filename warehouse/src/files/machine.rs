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
    use std::path::{Component, Path, PathBuf};
    pub use std::process::id as process_id;

    pub use txnstore_core::TemporaryDirectory;
    use txnstore_core::{Error, Result};

    pub use crate::files::RealDisk as OwnDisk;
    use crate::files::failed;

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

    /// From the working directory, and with no `..`. Links are not followed, since it need not exist.
    pub fn full_path(path: &str) -> Result<String> {
        let mut full = PathBuf::new();
        for part in
            std::path::absolute(path).map_err(|cause| Error::io("find the working directory", &cause))?.components()
        {
            match part {
                Component::ParentDir => drop(full.pop()),
                part => full.push(part),
            }
        }
        full.into_os_string().into_string().map_err(|_| Error::invalid("the working directory's path is not UTF-8"))
    }

    /// A path for a directory that can later be renamed into `parent`. What a dead process left there is removed.
    pub fn hidden_directory_in(parent: &Path) -> Result<(Option<TemporaryDirectory>, PathBuf)> {
        std::fs::create_dir_all(parent).map_err(failed("create", parent))?;
        TemporaryDirectory::remove_orphans(parent);
        let temporary = TemporaryDirectory::create_in(parent)?;
        let path = temporary.path().join("unfinished");
        Ok((Some(temporary), path))
    }

    /// Gives a directory the mode of the one that it is to replace, if there is one.
    pub fn keep_mode(replaced: &Path, new: &Path) -> Result<()> {
        let mode = |path| std::fs::metadata(path).ok().map(|found| found.permissions());
        let wanted = mode(replaced).filter(|wanted| Some(wanted) != mode(new).as_ref());
        wanted.map_or(Ok(()), |mode| std::fs::set_permissions(new, mode)).map_err(failed("set the mode of", new))
    }
}

#[cfg(not(unix))]
mod wasm {
    use std::path::{Path, PathBuf};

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

        pub fn path(&self) -> &Path {
            match *self {}
        }
    }

    pub fn remove_orphaned_temporaries() {}

    pub fn real_path(_: &str) -> Option<String> {
        None
    }

    /// The host's disk knows what a relative path means.
    pub fn full_path(path: &str) -> Result<String> {
        Ok(path.to_owned())
    }

    pub fn hidden_directory_in(parent: &Path) -> Result<(Option<TemporaryDirectory>, PathBuf)> {
        Ok((None, parent.join(format!(".txnstore-unfinished-{}", now_ms()))))
    }

    pub fn keep_mode(_: &Path, _: &Path) -> Result<()> {
        Ok(())
    }
}
