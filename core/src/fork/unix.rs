//! File locks belong to the open file description, which a child shares with
//! its parent, so the child's copies are pointed at `/dev/null` before it runs any other code.

use std::cell::Cell;
use std::collections::BTreeSet;
use std::fs::{File, OpenOptions};
use std::io;
use std::os::fd::{AsRawFd, RawFd};
use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, Once};

use crate::sync::lock;

static DESCRIPTORS: Mutex<BTreeSet<RawFd>> = Mutex::new(BTreeSet::new());
static GENERATION: AtomicU64 = AtomicU64::new(0);

thread_local! {
    static HELD_ACROSS_FORK: Cell<Option<MutexGuard<'static, BTreeSet<RawFd>>>> = const { Cell::new(None) };
}

/// Differs in a child from what it was in its parent.
pub(crate) fn generation() -> u64 {
    GENERATION.load(Relaxed)
}

/// Runs `work`, which must be short, at a moment when no thread forks. So a child never
/// inherits a mutex that is only ever taken in here.
pub(crate) fn between_forks<T>(work: impl FnOnce() -> T) -> T {
    let _no_fork = descriptors();
    work()
}

fn descriptors() -> MutexGuard<'static, BTreeSet<RawFd>> {
    static HANDLERS: Once = Once::new();
    HANDLERS.call_once(|| {
        // SAFETY: the handlers are plain functions that last as long as this library is loaded.
        unsafe { libc::pthread_atfork(Some(before_fork), Some(in_parent), Some(in_child)) };
    });
    lock(&DESCRIPTORS)
}

/// Opens a file that no child process can use. The guard must be dropped just before the file is.
pub(crate) fn open(path: &Path, options: &OpenOptions) -> io::Result<(Uninherited, File)> {
    let mut descriptors = descriptors();
    let file = options.open(path)?;
    descriptors.insert(file.as_raw_fd());
    Ok((Uninherited(file.as_raw_fd()), file))
}

#[derive(Debug)]
pub(crate) struct Uninherited(RawFd);

impl Drop for Uninherited {
    fn drop(&mut self) {
        descriptors().remove(&self.0);
    }
}

extern "C" fn before_fork() {
    HELD_ACROSS_FORK.set(Some(lock(&DESCRIPTORS)));
}

extern "C" fn in_parent() {
    HELD_ACROSS_FORK.take();
}

extern "C" fn in_child() {
    GENERATION.fetch_add(1, Relaxed);
    let Some(descriptors) = HELD_ACROSS_FORK.take() else { return };
    // SAFETY: these calls are async-signal-safe. The descriptors stay open, and what owns them is
    // leaked by the child. Each is closed first, so that `open` succeeds even at the limit of files.
    unsafe {
        for &descriptor in descriptors.iter() {
            libc::close(descriptor);
            let null = libc::open(c"/dev/null".as_ptr(), libc::O_RDONLY | libc::O_CLOEXEC);
            if null != descriptor && null >= 0 {
                libc::dup2(null, descriptor);
                libc::close(null);
            }
        }
    }
}
