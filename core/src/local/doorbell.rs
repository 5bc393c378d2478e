//! Wakes lock waiters in any process, through futexes on a shared mapping of `txnstore.lock`.
//!
//! Only the kernel ever touches the mapping, so a full disk or a file that is cut short gives an
//! error and not a fault. A waiter then just sleeps until its next look, as it does if the file is deleted.

use std::fs::{File, OpenOptions};
use std::os::fd::AsRawFd;
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::time::Duration;

use crate::host::Doorbell;
use crate::ids::LockId;

const NAME: &str = "txnstore.lock";
const BYTES: usize = 4096;

pub(super) struct Futexes {
    /// A descriptor of its own, since a mapping would keep another's locks alive in a child.
    file: File,
    address: usize,
}

fn offset(lock: LockId) -> usize {
    size_of::<u32>() * (lock.0 as usize % (BYTES / size_of::<u32>()))
}

impl Futexes {
    /// `None` where the file cannot be mapped.
    pub fn map(root: &Path, rings: bool) -> Option<Self> {
        let file =
            OpenOptions::new().read(true).write(rings).create(rings).truncate(false).open(root.join(NAME)).ok()?;
        if file.metadata().ok()?.len() < BYTES as u64 {
            file.set_len(BYTES as u64).ok()?;
        }
        let access = if rings { libc::PROT_READ | libc::PROT_WRITE } else { libc::PROT_READ };
        // SAFETY: this makes a new mapping, which overlaps nothing.
        let address = unsafe { libc::mmap(std::ptr::null_mut(), BYTES, access, libc::MAP_SHARED, file.as_raw_fd(), 0) };
        (address != libc::MAP_FAILED).then(|| Self { file, address: address as usize })
    }
}

impl Doorbell for Futexes {
    fn ring(&self, locks: &[LockId]) {
        let add_one = libc::FUTEX_OP(libc::FUTEX_OP_ADD, 1, libc::FUTEX_OP_CMP_EQ, 0);
        for word in locks.iter().map(|lock| self.address + offset(*lock)) {
            // SAFETY: the word is aligned and inside the mapping, which nothing in this process refers to.
            unsafe { libc::syscall(libc::SYS_futex, word, libc::FUTEX_WAKE_OP, i32::MAX, 0usize, word, add_one) };
        }
    }

    fn rings(&self, lock: LockId) -> u32 {
        let mut word = [0; size_of::<u32>()];
        self.file.read_exact_at(&mut word, offset(lock) as u64).map_or(0, |()| u32::from_ne_bytes(word))
    }

    fn wait(&self, lock: LockId, seen: u32, at_most: Duration) {
        let timeout = libc::timespec { tv_sec: at_most.as_secs() as _, tv_nsec: at_most.subsec_nanos() as _ };
        // SAFETY: as in `ring`, and the timeout outlives the call.
        let failed =
            unsafe { libc::syscall(libc::SYS_futex, self.address + offset(lock), libc::FUTEX_WAIT, seen, &timeout) }
                < 0;
        let cause = std::io::Error::last_os_error().raw_os_error();
        if failed && !matches!(cause, Some(libc::ETIMEDOUT | libc::EINTR | libc::EAGAIN)) {
            std::thread::sleep(at_most);
        }
    }
}

impl Drop for Futexes {
    fn drop(&mut self) {
        // SAFETY: the mapping is this value's own, and is not used again.
        unsafe { libc::munmap(self.address as *mut libc::c_void, BYTES) };
    }
}
