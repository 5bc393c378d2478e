//! The locks that openers hold on `txnstore.redb` itself, so that no other file can be deleted from under them.
//!
//! One byte is the gate that writers queue at, those who wait there share another, and each opener
//! holds the byte of its id as its sign of life. The bytes lie far beyond the file's end.

use std::hash::{BuildHasher, RandomState};
use std::ops::Bound::Included;
use std::sync::{Mutex, mpsc};
use std::thread;
use std::time::Duration;

use redb::{BackendError, StorageBackend};

use super::file::{LockableFile, SIGNS_OF_LIFE};
use super::records_file::{Access, RecordsFile};
use crate::error::{Error, ErrorKind, Result};
use crate::ids::OpenerId;
use crate::interrupt;
use crate::sync::{Deadline, lock};

/// Among the bytes that redb leaves to its backend, so not even an older release's exclusive use covers them.
const GATE: u64 = (1 << 62) + 960;
const WAITING: u64 = GATE + 1;

/// A busy writer is back at the gate before the kernel has woken a waiter, so this often it gives way.
const PASSES_IN_A_TURN: u32 = 32;

fn lock_error(cause: BackendError) -> Error {
    Error::new(ErrorKind::Io, format!("cannot lock the store's file: {cause}; the file system must support locks"))
}

/// Closing a file would not unlock it while a process that is being spawned holds a copy.
struct Unlocking(LockableFile);

impl Drop for Unlocking {
    fn drop(&mut self) {
        let _ = self.0.close();
    }
}

impl Unlocking {
    fn open(records: &RecordsFile) -> Result<Self> {
        records.open().map(Self)
    }

    fn try_lock(&self, byte: u64) -> Result<bool> {
        self.0.backend.try_lock_range(Included(byte), Included(byte)).map_err(lock_error)
    }

    fn queue(&self) -> Result<(), BackendError> {
        let (file, waiting) = (&self.0.backend, Included(WAITING));
        file.lock_shared_range(waiting, waiting)?;
        file.lock_range(Included(GATE), Included(GATE))?;
        file.unlock_range(waiting, waiting)
    }
}

pub(super) struct SignOfLife {
    pub id: OpenerId,
    /// None if nobody else can have the store open.
    file: Option<Unlocking>,
}

impl SignOfLife {
    #[expect(clippy::disallowed_methods, reason = "openers must differ without asking one another")]
    pub fn show(records: Option<&RecordsFile>) -> Result<Self> {
        // A child inherits its parent's seed, hence the rest. 52 bits suit every host's numbers.
        let id = (RandomState::new().hash_one((std::process::id(), std::time::SystemTime::now())) >> 12) + 1;
        let file = records.map(Unlocking::open).transpose()?;
        match &file {
            // One that only reads holds nothing that its death would have to free.
            Some(file)
                if records.is_some_and(|records| records.access != Access::Read)
                    && !file.try_lock(SIGNS_OF_LIFE.start + id)? =>
            {
                Err(Error::new(ErrorKind::Unavailable, "another program has locked the store's file"))
            }
            _ => Ok(Self { id: OpenerId(id), file }),
        }
    }

    pub fn is_alive(&self, opener: OpenerId) -> bool {
        let byte = SIGNS_OF_LIFE.start.saturating_add(opener.0);
        let is_locked = |file: &Unlocking| file.0.backend.query_lock_range(Included(byte), Included(byte));
        opener == self.id || self.file.as_ref().is_some_and(|file| is_locked(file).unwrap_or(true))
    }
}

/// Lets one process at a time write. Unlike redb's own lock, the wait for it can end.
pub(super) struct Gate {
    records: RecordsFile,
    /// With how often it has passed since it last waited.
    idle: Mutex<Option<(Unlocking, u32)>>,
}

impl Gate {
    pub fn new(records: RecordsFile) -> Self {
        Self { records, idle: Mutex::default() }
    }

    pub fn pass<T>(&self, patience: Duration, work: impl FnOnce() -> Result<T>) -> Result<T> {
        let idle = lock(&self.idle).take();
        let (file, passes) = idle.map_or_else(|| Unlocking::open(&self.records).map(|file| (file, 0)), Ok)?;
        let has_waiters = || file.0.query_lock_range(Included(WAITING), Included(WAITING)).unwrap_or(false);
        let (file, passes) = match (passes < PASSES_IN_A_TURN || !has_waiters()) && file.try_lock(GATE)? {
            true => (file, passes.saturating_add(1)),
            false => (wait_for(file, patience)?, 0),
        };
        let result = work();
        if file.0.unlock_range(Included(GATE), Included(GATE)).is_ok() {
            *lock(&self.idle) = Some((file, passes));
        }
        result
    }
}

/// The kernel's wait has no timeout, so another thread does it. If the caller has given up by
/// the time it ends, the file is dropped, which opens the gate again.
fn wait_for(file: Unlocking, patience: Duration) -> Result<Unlocking> {
    let (granted, grant) = mpsc::sync_channel(0);
    let wait = move || drop(granted.send(file.queue().map(|()| file)));
    let waiter = thread::Builder::new().name("txnstore-gate".into()).stack_size(64 << 10).spawn(wait);
    waiter.map_err(|cause| Error::io("start a thread", &cause))?;
    let deadline = Deadline::after(patience.max(interrupt::POLL));
    while let Some(remaining) = deadline.remaining() {
        match grant.recv_timeout(remaining.min(interrupt::POLL)) {
            Ok(outcome) => return outcome.map_err(lock_error),
            Err(_) => interrupt::check()?,
        }
    }
    Err(Error::new(
        ErrorKind::Unavailable,
        "another process has been in the middle of a commit for longer than busy_timeout_ms; resume it or end it",
    ))
}
