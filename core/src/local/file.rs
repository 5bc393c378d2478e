//! A file with byte-range locks that no child process inherits, and whose waits are bounded.

use std::fs::{File, Metadata, OpenOptions};
use std::io;
use std::ops::{Bound, Range, RangeBounds};
use std::path::Path;
use std::thread;
use std::time::Duration;

use redb::backends::FileBackend;
use redb::{BackendError, StorageBackend};

use super::reserve::Reserve;
use crate::error::is_disk_full;
use crate::fork::{self, Uninherited};
use crate::sync::Deadline;

/// redb waits for a lock only while another process writes the file's header, opens it or closes
/// it. Writers queue at the gate instead.
const LOCK_PATIENCE: Duration = Duration::from_secs(30);

/// Where the openers show their signs of life. No lock of redb's covers these bytes.
pub(super) const SIGNS_OF_LIFE: Range<u64> = 1 << 53..1 << 54;

#[derive(Debug)]
pub(super) struct LockableFile {
    // Declared first, so that it is dropped first.
    _uninherited: Uninherited,
    pub backend: FileBackend,
    reserve: Option<Reserve>,
}

impl LockableFile {
    pub fn open(path: &Path, writes: bool) -> io::Result<(Self, Metadata)> {
        let (uninherited, file) = fork::open(path, OpenOptions::new().read(true).write(writes))?;
        let metadata = file.metadata();
        let opened = Self { _uninherited: uninherited, backend: FileBackend::new(file), reserve: None };
        Ok((opened, metadata?))
    }

    pub fn spending(self, reserve: Reserve) -> Self {
        Self { reserve: Some(reserve), ..self }
    }

    fn taking_room(&self, write: impl Fn() -> Outcome) -> Outcome {
        loop {
            match write() {
                Err(BackendError::Io(cause))
                    if is_disk_full(&cause) && self.reserve.as_ref().is_some_and(Reserve::release_some) => {}
                outcome => return outcome,
            }
        }
    }
}

/// Gives these bytes back to the disk, so that they read as zeros. False if it cannot.
#[cfg(target_os = "linux")]
pub(super) fn punch_hole(file: &File, bytes: Range<u64>) -> bool {
    fallocate(file, libc::FALLOC_FL_PUNCH_HOLE | libc::FALLOC_FL_KEEP_SIZE, bytes).is_ok()
}

#[cfg(not(target_os = "linux"))]
pub(super) fn punch_hole(_: &File, _: Range<u64>) -> bool {
    false
}

#[cfg(target_os = "linux")]
pub(super) fn fallocate(file: &File, mode: libc::c_int, bytes: Range<u64>) -> io::Result<()> {
    let descriptor = std::os::fd::AsRawFd::as_raw_fd(file);
    // SAFETY: the descriptor is open, and the call touches no memory of this process.
    match unsafe { libc::fallocate(descriptor, mode, bytes.start as _, (bytes.end - bytes.start) as _) } {
        0 => Ok(()),
        _ => Err(io::Error::last_os_error()),
    }
}

/// For exclusive use redb locks nearly every byte. Those past the signs of life are enough, since
/// they hold the ones by which it tells who has the file open.
fn past_signs_of_life(start: Bound<u64>, end: Bound<u64>) -> Bound<u64> {
    if (start, end).contains(&SIGNS_OF_LIFE.start) { Bound::Included(SIGNS_OF_LIFE.end) } else { start }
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
        self.taking_room(|| self.backend.set_len(len))
    }

    fn sync_data(&self) -> Outcome {
        self.backend.sync_data()
    }

    fn write(&self, offset: u64, data: &[u8]) -> Outcome {
        self.taking_room(|| self.backend.write(offset, data))
    }

    fn close(&self) -> Outcome {
        self.backend.close()
    }

    fn try_lock_range(&self, start: Bound<u64>, end: Bound<u64>) -> Outcome<bool> {
        self.backend.try_lock_range(past_signs_of_life(start, end), end)
    }

    fn try_lock_shared_range(&self, start: Bound<u64>, end: Bound<u64>) -> Outcome<bool> {
        self.backend.try_lock_shared_range(past_signs_of_life(start, end), end)
    }

    fn lock_range(&self, start: Bound<u64>, end: Bound<u64>) -> Outcome {
        retry(|| self.try_lock_range(start, end))
    }

    fn lock_shared_range(&self, start: Bound<u64>, end: Bound<u64>) -> Outcome {
        retry(|| self.try_lock_shared_range(start, end))
    }

    fn unlock_range(&self, start: Bound<u64>, end: Bound<u64>) -> Outcome {
        self.backend.unlock_range(past_signs_of_life(start, end), end)
    }

    fn query_lock_range(&self, start: Bound<u64>, end: Bound<u64>) -> Outcome<bool> {
        self.backend.query_lock_range(past_signs_of_life(start, end), end)
    }
}
