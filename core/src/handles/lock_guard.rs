use super::Store;
use crate::error::Result;
use crate::fork::generation;
use crate::ids::LockId;
use crate::sessions::block_on;

/// A lock or a mutex, held and kept alive until it is released or dropped.
#[must_use = "the lock is released when this is dropped"]
pub struct LockGuard {
    store: Store,
    id: LockId,
    /// That of the process which holds it, until it is released.
    holder: Option<u64>,
}

impl LockGuard {
    pub(super) fn new(store: &Store, id: LockId) -> Self {
        Self { store: store.clone(), id, holder: Some(generation()) }
    }

    /// The lock's id.
    pub fn id(&self) -> LockId {
        self.id
    }

    /// Fails as `no_such_lock` if it has been lost, as by a time-out or another's `unlock`.
    pub fn check(&self) -> Result<()> {
        self.store.require_held(self.id)
    }

    /// Releases it. Fails as `no_such_lock` if it was lost meanwhile, which dropping it cannot tell.
    /// A forked child leaves its parent's lock alone.
    pub fn release(mut self) -> Result<()> {
        if self.holder.take() == Some(generation()) { block_on(self.store.opener().release(self.id)) } else { Ok(()) }
    }
}

impl Drop for LockGuard {
    fn drop(&mut self) {
        if self.holder == Some(generation()) {
            block_on(self.store.opener().let_go_of_lock(self.id));
        }
    }
}
