//! The part of a store's file that is redb's.

use std::io;
use std::ops::Bound;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};

use redb::{BackendError, StorageBackend};

use super::journal::JOURNAL_END;
use crate::error::{Error, ErrorKind, Result, is_disk_full};
use crate::storage::redb::{NoRoomForPage, backend_failure};

type Outcome<T = ()> = Result<T, BackendError>;

/// Whoever reads redb's commit `n` locks this byte plus `n`, as its design document says.
const FIRST_PIN: u64 = (1 << 62) + 1024;

/// redb's locks stand for no bytes, so they keep their places.
#[derive(Clone, Debug)]
pub(super) struct Pages {
    file: Arc<dyn StorageBackend>,
    /// The highest byte that redb has locked to share.
    latest_pin: Arc<AtomicU64>,
}

impl Pages {
    pub fn of(file: &Arc<dyn StorageBackend>) -> Self {
        Self { file: file.clone(), latest_pin: Arc::default() }
    }

    /// Whether another opener reads an earlier commit than the latest that was read here.
    pub fn has_older_reader_elsewhere(&self) -> Result<bool> {
        match self.latest_pin.load(SeqCst) {
            ..=FIRST_PIN => Err(Error::new(ErrorKind::Internal, "redb does not show which commits are being read")),
            latest => {
                self.file.query_lock_range(Bound::Included(FIRST_PIN), Bound::Excluded(latest)).map_err(backend_failure)
            }
        }
    }

    fn note_pin(&self, start: Bound<u64>) {
        if let Bound::Included(byte) = start {
            self.latest_pin.fetch_max(byte, SeqCst);
        }
    }
}

impl StorageBackend for Pages {
    fn len(&self) -> Outcome<u64> {
        Ok(self.file.len()?.saturating_sub(JOURNAL_END))
    }

    fn read(&self, offset: u64, out: &mut [u8]) -> Outcome {
        self.file.read(offset.saturating_add(JOURNAL_END), out)
    }

    fn set_len(&self, len: u64) -> Outcome {
        self.file.set_len(len + JOURNAL_END)
    }

    fn sync_data(&self) -> Outcome {
        self.file.sync_data()
    }

    fn write(&self, offset: u64, data: &[u8]) -> Outcome {
        self.file.write(offset + JOURNAL_END, data).map_err(|cause| match cause {
            BackendError::Io(cause) if offset > 0 && is_disk_full(&cause) => {
                io::Error::other(NoRoomForPage(cause)).into()
            }
            cause => cause,
        })
    }

    fn close(&self) -> Outcome {
        self.file.close()
    }

    fn try_lock_range(&self, start: Bound<u64>, end: Bound<u64>) -> Outcome<bool> {
        self.file.try_lock_range(start, end)
    }

    fn try_lock_shared_range(&self, start: Bound<u64>, end: Bound<u64>) -> Outcome<bool> {
        self.note_pin(start);
        self.file.try_lock_shared_range(start, end)
    }

    fn lock_range(&self, start: Bound<u64>, end: Bound<u64>) -> Outcome {
        self.file.lock_range(start, end)
    }

    fn lock_shared_range(&self, start: Bound<u64>, end: Bound<u64>) -> Outcome {
        self.note_pin(start);
        self.file.lock_shared_range(start, end)
    }

    fn unlock_range(&self, start: Bound<u64>, end: Bound<u64>) -> Outcome {
        self.file.unlock_range(start, end)
    }

    fn query_lock_range(&self, start: Bound<u64>, end: Bound<u64>) -> Outcome<bool> {
        self.file.query_lock_range(start, end)
    }
}
