//! Temporary directories that only their user can enter, and that do not outlast their process for long.
//!
//! Each holds a file that its process keeps locked. The kernel drops that lock when the process
//! dies, and then any other process of the same user removes the directory.

use std::fs::{self, File, OpenOptions, Permissions, TryLockError};
use std::io;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use crate::error::{Error, Result};
use crate::fork::{self, Uninherited};

const PREFIX: &str = ".txnstore-temporary-";
const LOCK: &str = ".alive";

/// Another process may take a directory for a dead one's in the moment before it is locked.
const ATTEMPTS: usize = 8;

/// Removed, with all that it holds, when dropped.
pub struct TemporaryDirectory {
    path: PathBuf,
    _lock: (Uninherited, File),
    generation: u64,
}

impl TemporaryDirectory {
    /// One in the system's temporary directory. A process's first also removes those of the dead.
    pub fn create() -> Result<Self> {
        static HAS_SWEPT: AtomicBool = AtomicBool::new(false);
        let parent = std::env::temp_dir();
        if !HAS_SWEPT.swap(true, Relaxed) {
            Self::remove_orphans(&parent);
        }
        Self::create_in(&parent)
    }

    pub fn create_in(parent: &Path) -> Result<Self> {
        let failed = |cause| Error::io(format!("create a directory in {}", parent.display()), &cause);
        for _ in 0..ATTEMPTS {
            if let Some(created) = Self::try_create_in(parent).map_err(failed)? {
                return Ok(created);
            }
        }
        Err(failed(io::Error::other("another process keeps removing it")))
    }

    fn try_create_in(parent: &Path) -> io::Result<Option<Self>> {
        let private = Permissions::from_mode(0o700);
        let directory = tempfile::Builder::new().prefix(PREFIX).permissions(private).tempdir_in(parent)?;
        let lock_path = directory.path().join(LOCK);
        let (uninherited, file) = match fork::open(&lock_path, OpenOptions::new().write(true).create_new(true)) {
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => return Ok(None),
            opened => opened?,
        };
        // Where there are no locks, nobody else gets this one either.
        let is_lost = matches!(file.try_lock(), Err(TryLockError::WouldBlock)) || !lock_path.try_exists()?;
        Ok((!is_lost).then(|| Self {
            path: directory.keep(),
            _lock: (uninherited, file),
            generation: fork::generation(),
        }))
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Removes those in `parent` that dead processes of this user left. What cannot be removed stays.
    pub fn remove_orphans(parent: &Path) {
        // SAFETY: this call has no preconditions, and cannot fail.
        let user = unsafe { libc::geteuid() };
        for entry in fs::read_dir(parent).into_iter().flatten().flatten() {
            // An entry's metadata is that of a link itself.
            let is_ours = entry.file_name().as_encoded_bytes().starts_with(PREFIX.as_bytes())
                && entry.metadata().is_ok_and(|found| found.is_dir() && found.uid() == user);
            if is_ours {
                let _ = remove_if_orphan(&entry.path());
            }
        }
    }
}

/// Neither way of removing follows a link, even one that has just taken the directory's place.
fn remove_if_orphan(directory: &Path) -> io::Result<()> {
    if fs::read_dir(directory)?.next().is_none() {
        return fs::remove_dir(directory);
    }
    match OpenOptions::new().write(true).custom_flags(libc::O_NOFOLLOW | libc::O_NONBLOCK).open(directory.join(LOCK)) {
        Ok(lock) if lock.try_lock().is_ok() => fs::remove_dir_all(directory),
        // The lock's file is the first to be made, so this one was already being removed.
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => fs::remove_dir_all(directory),
        alive => alive.map(drop),
    }
}

impl Drop for TemporaryDirectory {
    fn drop(&mut self) {
        // A forked child must leave it alone.
        if self.generation == fork::generation() {
            let _ = fs::remove_dir_all(&self.path);
        }
    }
}
