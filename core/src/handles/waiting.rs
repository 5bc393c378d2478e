//! Waiting for a lock, and holding one that stands alone.

use std::time::Duration;

use super::Store;
use crate::error::{ErrorKind, Result};
use crate::fork::generation;
use crate::ids::{LockId, TxnId};
use crate::interrupt;
use crate::locks::heartbeats::Owner;
use crate::operations::{CheckLock, LockState, LockStatus, OneLock, OneTxn, Ops, lock_timeout_error};

impl Store {
    /// The caller's scope, once the locks that handles have given up are gone. They would pass for its own.
    pub(super) fn scope_for_lock(&self) -> Result<u64> {
        match self.keeper.end_abandoned() {
            // The caller's own request has not been sent.
            Err(error) if error.kind() == ErrorKind::OutcomeUnknown => Err(error.as_kind(ErrorKind::Unavailable)),
            Err(error) if error.retryable() => Err(error),
            _ => Ok(interrupt::scope()),
        }
    }

    /// Withdraws the request unless it is granted in time.
    pub(super) fn wait_for(
        &self,
        status: &LockStatus,
        txn: Option<TxnId>,
        timeout: Option<Duration>,
        what: &str,
    ) -> Result<()> {
        if status.state == LockState::Acquired {
            return Ok(());
        }
        let (ops, lock_id) = (self.ops(), status.lock_id);
        let wait = || {
            let wait_ms = match timeout {
                Some(timeout) => u64::try_from(timeout.as_millis()).unwrap_or(u64::MAX),
                None => ops.get_timeouts()?.lock_timeout_ms,
            };
            if wait_ms > 0
                && ops.check_lock(CheckLock { lock_id, wait_ms: Some(wait_ms), ..Default::default() })?.state
                    == LockState::Acquired
            {
                return Ok(());
            }
            match ops.peek_lock(OneLock { lock_id })? {
                seen if seen.state == LockState::Acquired => Ok(()),
                seen => Err(lock_timeout_error(what, wait_ms, &seen.blocked_by).with("txn_id", txn)),
            }
        };
        let Err(error) = wait() else { return Ok(()) };
        if let (ErrorKind::NoSuchLock, Some(txn_id)) = (error.kind(), txn) {
            // It went with its transaction, whose error says why.
            ops.get_snapshot(OneTxn { txn_id })?;
        }
        // As a task of its own, or the cancellation that ended the wait would stop this too.
        match interrupt::Task::new(interrupt::scope()).run(|| ops.unlock(OneLock { lock_id })) {
            Err(granted) if (granted.kind(), error.kind()) == (ErrorKind::TxnOpen, ErrorKind::LockTimeout) => Ok(()),
            _ => Err(error),
        }
    }

    pub(super) fn hold(&self, status: &LockStatus, timeout: Option<Duration>, what: &str) -> Result<LockGuard> {
        // Before the wait, so that closing the store withdraws the request.
        self.keeper.keep(Owner::Lock(status.lock_id));
        self.wait_for(status, None, timeout, what).inspect_err(|_| self.keeper.abandon(Owner::Lock(status.lock_id)))?;
        Ok(LockGuard { store: self.clone(), id: status.lock_id, generation: generation(), is_held: true })
    }
}

/// A lock or a mutex, held and kept alive until it is released or dropped.
#[must_use = "the lock is released when this is dropped"]
pub struct LockGuard {
    store: Store,
    id: LockId,
    generation: u64,
    is_held: bool,
}

impl LockGuard {
    /// The lock's id.
    pub fn id(&self) -> LockId {
        self.id
    }

    /// Releases it. Fails as `no_such_lock` if it was lost meanwhile, which dropping it cannot tell.
    /// A forked child leaves its parent's lock alone.
    pub fn release(mut self) -> Result<()> {
        self.end(|ops, lock| {
            // `unlock` passes over a lock that is gone. One that is still there has been held throughout.
            ops.peek_lock(lock.clone()).map_err(|error| match error.kind() {
                ErrorKind::NoSuchLock => error.about("the lock was lost, and another may have held it meanwhile"),
                _ => error,
            })?;
            ops.unlock(lock)
        })
    }

    /// For when an operation has released it.
    pub(super) fn forget(mut self) {
        self.store.keeper.forget(Owner::Lock(self.id));
        self.is_held = false;
    }

    fn end(&mut self, release: impl FnOnce(&Ops, OneLock) -> Result<()>) -> Result<()> {
        if !std::mem::take(&mut self.is_held) || self.generation != generation() || self.store.is_closed() {
            return Ok(());
        }
        let released = release(self.store.ops(), OneLock { lock_id: self.id });
        match &released {
            Err(error) if error.kind() != ErrorKind::NoSuchLock => self.store.keeper.abandon(Owner::Lock(self.id)),
            _ => self.store.keeper.forget(Owner::Lock(self.id)),
        }
        released
    }
}

impl Drop for LockGuard {
    fn drop(&mut self) {
        let _ = self.end(Ops::unlock);
    }
}
