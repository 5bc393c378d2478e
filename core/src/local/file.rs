//! A file with byte-range locks that no child process inherits, and whose waits are bounded.

use std::fs::OpenOptions;
use std::io;
use std::ops::Bound;
use std::path::Path;
use std::thread;
use std::time::Duration;

use redb::backends::FileBackend;
use redb::{BackendError, StorageBackend};

use super::fork::{self, Uninherited};
use crate::error::{Error, Result};
use crate::sync::Deadline;

/// redb waits for a lock only while another process writes the file's header, opens it or closes
/// it. Writers queue at the gate instead.
const LOCK_PATIENCE: Duration = Duration::from_secs(30);

#[derive(Debug)]
pub(super) struct LockableFile {
    // Declared first, so that it is dropped first.
    _uninherited: Uninherited,
    pub backend: FileBackend,
}

impl LockableFile {
    pub fn open(path: &Path, create: bool) -> Result<Self> {
        let opened = fork::open(path, OpenOptions::new().read(true).write(true).create(create));
        let (uninherited, file) = opened.map_err(|cause| Error::io(format!("open {}", path.display()), &cause))?;
        Ok(Self { _uninherited: uninherited, backend: FileBackend::new(file) })
    }
}

type Outcome<T = ()> = Result<T, BackendError>;

fn retry(try_lock: impl Fn() -> Outcome<bool>) -> Outcome {
    let (deadline, mut pause) = (Deadline::after(LOCK_PATIENCE), Duration::from_micros(10));
    while !try_lock()? {
        if deadline.remaining().is_none() {
            let message = "another process is stopped while it holds the store's file; resume it or end it";
            return Err(io::Error::new(io::ErrorKind::TimedOut, message).into());
        }
        thread::sleep(pause);
        pause = (pause * 2).min(Duration::from_millis(10));
    }
    Ok(())
}

impl StorageBackend for LockableFile {
    fn len(&self) -> Outcome<u64> {
        self.backend.len()
    }

    fn read(&self, offset: u64, out: &mut [u8]) -> Outcome {
        self.backend.read(offset, out)
    }

    fn set_len(&self, len: u64) -> Outcome {
        self.backend.set_len(len)
    }

    fn sync_data(&self) -> Outcome {
        self.backend.sync_data()
    }

    fn write(&self, offset: u64, data: &[u8]) -> Outcome {
        self.backend.write(offset, data)
    }

    fn close(&self) -> Outcome {
        self.backend.close()
    }

    fn try_lock_range(&self, start: Bound<u64>, end: Bound<u64>) -> Outcome<bool> {
        self.backend.try_lock_range(start, end)
    }

    fn try_lock_shared_range(&self, start: Bound<u64>, end: Bound<u64>) -> Outcome<bool> {
        self.backend.try_lock_shared_range(start, end)
    }

    fn lock_range(&self, start: Bound<u64>, end: Bound<u64>) -> Outcome {
        retry(|| self.try_lock_range(start, end))
    }

    fn lock_shared_range(&self, start: Bound<u64>, end: Bound<u64>) -> Outcome {
        retry(|| self.try_lock_shared_range(start, end))
    }

    fn unlock_range(&self, start: Bound<u64>, end: Bound<u64>) -> Outcome {
        self.backend.unlock_range(start, end)
    }

    fn query_lock_range(&self, start: Bound<u64>, end: Bound<u64>) -> Outcome<bool> {
        self.backend.query_lock_range(start, end)
    }
}
