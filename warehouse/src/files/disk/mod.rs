//! File systems. Whatever has the calls of [`Disk`] is a volume, so a real disk, the simulator's and
//! WASI's share the order of renames and syncs that makes a write durable.

#[cfg(unix)]
pub(super) mod real;
mod syncs;
mod volume;

use std::ffi::OsString;
use std::io::{self, Write};
use std::path::Path;

pub(crate) use self::syncs::Syncs;
#[cfg(feature = "s3")]
pub(crate) use self::volume::open;
#[cfg(unix)]
pub(crate) use self::volume::{copy, link_or_copy, with_parents};
use super::{Entry, EntryKind, Source};

/// Each method is one call of POSIX, and fails as that does. Nothing is durable until it is synced.
pub trait Disk: Send + Sync {
    fn create_dir(&self, path: &Path) -> io::Result<()>;
    /// Fails if it is there already.
    fn create_file(&self, path: &Path) -> io::Result<Box<dyn Write + Send>>;
    fn open(&self, path: &Path) -> io::Result<Box<dyn Source>>;
    /// Does not follow a link.
    fn kind(&self, path: &Path) -> io::Result<EntryKind>;
    fn list(&self, directory: &Path) -> io::Result<Vec<Entry>>;
    /// Unlike [`Self::list`], it cannot miss an entry that is being renamed.
    fn names(&self, directory: &Path) -> io::Result<Vec<OsString>> {
        Ok(self.list(directory)?.into_iter().map(|entry| entry.name).collect())
    }
    fn rename(&self, from: &Path, to: &Path) -> io::Result<()>;
    fn hard_link(&self, from: &Path, to: &Path) -> io::Result<()>;
    fn remove_file(&self, path: &Path) -> io::Result<()>;
    fn remove_dir(&self, path: &Path) -> io::Result<()>;
    /// Makes a file's bytes, or a directory's entries, durable.
    fn sync(&self, path: &Path) -> io::Result<()>;

    /// See [`super::Volume::is_private`].
    fn is_private(&self) -> bool {
        false
    }

    /// See [`super::Volume::shows_marks`].
    fn shows_marks(&self) -> bool {
        true
    }

    /// See [`super::Volume::is_unfinished`].
    fn is_unfinished(&self, _name: &str) -> bool {
        false
    }

    /// See [`super::Volume::is_concurrent`].
    fn is_concurrent(&self) -> bool {
        true
    }
}
