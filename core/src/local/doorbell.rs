//! Wakes lock waiters in any process, through futexes on a shared mapping of `txnstore.lock`.
//!
//! Only the kernel ever looks at the mapping, and nobody writes it. So it costs no disk space,
//! and a file that is cut short cannot fault the process.

use std::fs::OpenOptions;
use std::os::fd::AsRawFd;
use std::path::Path;
use std::time::Duration;

use super::lock_file::NAME;
use crate::engine::Doorbell;
use crate::ids::LockId;

const BYTES: usize = 4096;

/// The address of the mapping.
pub(super) struct Futexes(usize);

impl Futexes {
    /// `None` where the file cannot be mapped.
    pub fn map(root: &Path) -> Option<Self> {
        // A descriptor of its own, since a mapping would keep another's locks alive in a child.
        let file = OpenOptions::new().read(true).write(true).open(root.join(NAME)).ok()?;
        if file.metadata().ok()?.len() < BYTES as u64 {
            file.set_len(BYTES as u64).ok()?;
        }
        // SAFETY: this makes a new mapping, which overlaps nothing.
        let address =
            unsafe { libc::mmap(std::ptr::null_mut(), BYTES, libc::PROT_READ, libc::MAP_SHARED, file.as_raw_fd(), 0) };
        (address != libc::MAP_FAILED).then(|| Self(address as usize))
    }

    fn call(&self, lock: LockId, operation: libc::c_int, value: i32, timeout: *const libc::timespec) -> bool {
        let word = self.0 + size_of::<u32>() * (lock.0 as usize % (BYTES / size_of::<u32>()));
        // SAFETY: the word is aligned and inside the mapping, and the kernel only reads it.
        unsafe { libc::syscall(libc::SYS_futex, word, operation, value, timeout) >= 0 }
    }
}

impl Doorbell for Futexes {
    fn ring(&self, locks: &[LockId]) {
        for lock in locks {
            self.call(*lock, libc::FUTEX_WAKE, i32::MAX, std::ptr::null());
        }
    }

    fn wait(&self, lock: LockId, at_most: Duration) -> bool {
        let timeout = libc::timespec { tv_sec: at_most.as_secs() as _, tv_nsec: at_most.subsec_nanos() as _ };
        let rang = self.call(lock, libc::FUTEX_WAIT, 0, &timeout);
        if !rang && !matches!(std::io::Error::last_os_error().raw_os_error(), Some(libc::ETIMEDOUT | libc::EINTR)) {
            // Someone has changed the file, so nobody can ring.
            std::thread::sleep(at_most);
            return true;
        }
        rang
    }
}

impl Drop for Futexes {
    fn drop(&mut self) {
        // SAFETY: the mapping is this value's own, and is not used again.
        unsafe { libc::munmap(self.0 as *mut libc::c_void, BYTES) };
    }
}
