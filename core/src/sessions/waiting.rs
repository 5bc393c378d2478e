//! Waiting for a lock, and holding one that stands alone.

use std::sync::Arc;
use std::time::Duration;

use super::{Opener, Platform};
use crate::error::{Error, ErrorKind, Result, quoted};
use crate::extensible::Extensible;
use crate::ids::{LockId, TxnId};
use crate::interrupt;
use crate::locks::heartbeats::Owner;
use crate::operations::{
    AcquireMutex, CheckLock, Lock, LockComponent, LockDetails, LockState, LockStatus, LockType, OneLock, OneTxn,
    lock_timeout_error,
};
use crate::partitions::Partition;

/// How to take a lock or a mutex.
#[derive(Clone, Debug, Default)]
pub struct LockOptions {
    /// How long it waits; by default the store's `lock_timeout_ms`.
    pub timeout: Option<Duration>,
    /// Shown with it, and to those who wait for it.
    pub label: Option<String>,
    #[doc(hidden)]
    pub _extensible: Extensible,
}

impl<P: Platform> Opener<P> {
    /// Takes a lock on a table or one partition, and keeps it alive.
    pub async fn locked(
        self: &Arc<Self>,
        table: &str,
        r#type: LockType,
        partition: Option<Partition>,
        LockOptions { timeout, label, .. }: LockOptions,
    ) -> Result<LockId> {
        let components = vec![LockComponent { r#type, table: Some(table.to_owned()), partition, ..Default::default() }];
        let scope = Some(self.scope_for_lock().await?);
        let request = Lock { components, agent: label, scope, ..Default::default() };
        self.hold(&self.ops().lock(request).await?, timeout, table).await
    }

    /// Takes a named mutex, and keeps it alive.
    pub async fn mutex(self: &Arc<Self>, key: &str, LockOptions { timeout, label, .. }: LockOptions) -> Result<LockId> {
        let scope = Some(self.scope_for_lock().await?);
        let status =
            self.ops().acquire_mutex(AcquireMutex { key: key.to_owned(), scope, label, ..Default::default() }).await?;
        self.hold(&status, timeout, &format!("the mutex {}", quoted(key))).await
    }

    async fn hold(self: &Arc<Self>, status: &LockStatus, timeout: Option<Duration>, what: &str) -> Result<LockId> {
        // Before the wait, so that closing the store withdraws the request.
        self.keep(Owner::Lock(status.lock_id));
        self.wait_for(status, None, timeout, what).await.inspect_err(|_| self.abandon_lock(status.lock_id))?;
        Ok(status.lock_id)
    }

    /// Fails as `no_such_lock` unless it is still held. It sends a heartbeat if one is overdue.
    pub async fn check(&self, lock_id: LockId) -> Result<()> {
        if !self.keeper.is_keeping(Owner::Lock(lock_id)) {
            let message = format!("{lock_id} is not held: it was released, or belongs to another process");
            return Err(Error::new(ErrorKind::NoSuchLock, message).with("lock_id", lock_id));
        }
        if self.unless_lost(lock_id).await?.needs_check {
            self.ops().check_lock(CheckLock { lock_id, ..Default::default() }).await.map_err(as_lost)?;
        }
        Ok(())
    }

    /// A lock that is still there has been held throughout.
    async fn unless_lost(&self, lock_id: LockId) -> Result<LockDetails> {
        self.ops().peek_lock(OneLock { lock_id }).await.map_err(as_lost)
    }

    /// Fails as `no_such_lock` if it was lost meanwhile.
    pub async fn release(&self, lock_id: LockId) -> Result<()> {
        let release = async {
            // `unlock` passes over a lock that is gone.
            self.unless_lost(lock_id).await?;
            self.ops().unlock(OneLock { lock_id }).await
        };
        self.end_lock(lock_id, release).await
    }

    /// Releases it, now or as soon as that can be done, for a holder who does not ask whether it was lost.
    pub async fn let_go_of_lock(&self, lock_id: LockId) {
        let _ = self.end_lock(lock_id, self.ops().unlock(OneLock { lock_id })).await;
    }

    /// Leaves its release to the keeper.
    pub fn abandon_lock(&self, lock: LockId) {
        self.keeper.abandon(Owner::Lock(lock));
    }

    async fn end_lock(&self, lock: LockId, release: impl Future<Output = Result<()>>) -> Result<()> {
        // Closing the store releases it, also in the middle of this.
        let released = if self.is_closed() { Ok(()) } else { release.await };
        match &released {
            Err(_) if self.is_closed() => return Ok(()),
            Err(error) if error.kind() != ErrorKind::NoSuchLock => self.abandon_lock(lock),
            _ => self.keeper.forget(Owner::Lock(lock)),
        }
        released
    }

    /// The caller's scope, once the locks that handles have given up are gone. They would pass for its own.
    pub(super) async fn scope_for_lock(&self) -> Result<u64> {
        match self.end_abandoned().await {
            // The caller's own request has not been sent.
            Err(error) if error.kind() == ErrorKind::OutcomeUnknown => Err(error.as_kind(ErrorKind::Unavailable)),
            Err(error) if error.retryable() => Err(error),
            _ => Ok(interrupt::scope()),
        }
    }

    /// Withdraws the request unless it is granted in time.
    pub(super) async fn wait_for(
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
        let wait = async {
            let wait_ms = match timeout {
                Some(timeout) => u64::try_from(timeout.as_millis()).unwrap_or(u64::MAX),
                None => ops.get_timeouts().await?.lock_timeout_ms,
            };
            let request = CheckLock { lock_id, wait_ms: Some(wait_ms), ..Default::default() };
            if wait_ms > 0 && ops.check_lock(request).await?.state == LockState::Acquired {
                return Ok(());
            }
            match ops.peek_lock(OneLock { lock_id }).await? {
                seen if seen.state == LockState::Acquired => Ok(()),
                seen => Err(lock_timeout_error(what, wait_ms, &seen.blocked_by).with("txn_id", txn)),
            }
        };
        let Err(error) = wait.await else { return Ok(()) };
        if let (ErrorKind::NoSuchLock, Some(txn_id)) = (error.kind(), txn) {
            // It went with its transaction, whose error says why.
            ops.get_snapshot(OneTxn { txn_id }).await?;
        }
        // The cancellation that ended the wait must not stop this too.
        match interrupt::shielded(ops.unlock(OneLock { lock_id })).await {
            Err(granted) if (granted.kind(), error.kind()) == (ErrorKind::TxnOpen, ErrorKind::LockTimeout) => Ok(()),
            _ => Err(error),
        }
    }
}

fn as_lost(error: Error) -> Error {
    match error.kind() {
        ErrorKind::NoSuchLock => error.about("the lock was lost, and another may have held it meanwhile"),
        _ => error,
    }
}
