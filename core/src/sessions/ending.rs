//! The ways in which a transaction ends.

use super::session::State;
use super::{Platform, Session};
use crate::error::{Error, ErrorKind, Reason, Result};
use crate::interrupt;
use crate::locks::heartbeats::Owner;
use crate::operations::{Commit, CommitWrites, OneTxn};

/// How often a commit whose outcome is unknown is sent.
const COMMIT_ATTEMPTS: usize = 3;

impl<P: Platform> Session<P> {
    /// Commits, with whatever is in each directory that was handed out. After an error that is not an
    /// abort, the transaction is as it was, or perhaps committed.
    pub async fn commit(&self) -> Result<Commit> {
        let _turn = self.turn().await?;
        let committed = match self.fill_write_dirs().await {
            Err(error) if !self.require_open().await.is_err_and(|ended| ended.kind().is_txn_over()) => {
                match self.doubt() {
                    Some(_) => Err(error.about("an earlier commit may have landed").as_kind(ErrorKind::OutcomeUnknown)),
                    None => Err(error),
                }
            }
            // If it has ended in the store, perhaps by an earlier attempt, the outcome is the answer.
            _ => self.send_commit().await,
        };
        if committed.as_ref().is_err_and(|error| !interrupt::is_interruption(error) && !error.is(Reason::UncheckedKeys))
        {
            self.remember_write_dirs().await?;
        }
        committed
    }

    async fn send_commit(&self) -> Result<Commit> {
        let txn_id = self.opened().await?;
        for _ in 0..COMMIT_ATTEMPTS {
            let request = match &*self.state()? {
                State { ended: Some(outcome), .. } => return outcome.clone(),
                state => {
                    debug_assert!(state.has_written || state.unsent.is_empty(), "a reader's commit is not recorded");
                    let read = state.has_overwritten.then(|| state.read.clone());
                    CommitWrites {
                        txn_id,
                        writes: state.unsent.clone(),
                        read,
                        keys: state.checked_keys.clone(),
                        ..Default::default()
                    }
                }
            };
            let error = match self.ops().commit(request).await {
                Ok(commit) => return self.end(Ok(commit)),
                Err(error) => error,
            };
            let mut state = self.state()?;
            match error.kind() {
                kind if kind.is_abort() => return self.end_locked(state, Err(error)),
                // The store keeps no outcome of a commit that wrote nothing.
                ErrorKind::NoSuchTxn if state.unknown.is_some() && !state.has_written => {
                    let (_, commit_number) = state.opened.unwrap_or_default();
                    let nothing = Commit { txn_id, commit_number, rows: 0, inserted: 0, updated: 0, deleted: 0 };
                    return self.end_locked(state, Ok(nothing));
                }
                ErrorKind::OutcomeUnknown => state.unknown = Some(error.with("txn_id", txn_id)),
                _ => return Err(state.unknown.clone().unwrap_or(error)),
            }
        }
        let unknown = self.state()?.unknown.clone();
        Err(unknown.unwrap_or_else(|| Error::new(ErrorKind::Internal, "the commit was never sent")))
    }

    /// For the end of a block that went well: commits, unless there is nothing to commit or it
    /// belongs to the process that this one was forked from. It is over afterwards, unless its keys must first be checked.
    pub async fn finish(&self) -> Result<()> {
        if self.is_inherited() {
            return Ok(());
        }
        let _turn = match self.turn().await {
            Ok(turn) => turn,
            Err(error) => return Err(self.fail(error).await),
        };
        if self.has_ended() || self.txn_id_if_opened().is_none() {
            return self.close().await;
        }
        match self.commit().await {
            Ok(_) => Ok(()),
            Err(error) if error.is(Reason::UncheckedKeys) => Err(error),
            Err(error) => Err(self.fail(error).await),
        }
    }

    /// Ends it after `error` has stopped its work, and gives the error to report.
    pub async fn fail(&self, error: Error) -> Error {
        match error.kind() {
            // Aborting now would wait as long again.
            ErrorKind::Unavailable if !interrupt::is_interruption(&error) => self.abandon(),
            ErrorKind::OutcomeUnknown if self.abort().await.is_ok() => {
                return error.about("it was then aborted").as_kind(ErrorKind::Io);
            }
            _ => drop(self.close().await),
        }
        error
    }

    /// Takes no turn, so it also ends a call that is waiting for a lock.
    pub async fn abort(&self) -> Result<()> {
        let plain = Error::new(ErrorKind::TxnAborted, "the transaction was aborted; redo the work in a new one");
        let txn_id = {
            let state = match self.live() {
                Err(_) if self.is_aborted() => return Ok(()),
                state => state?,
            };
            let Some((txn_id, _)) = state.opened else {
                let _ = self.end_locked(state, Err(plain));
                return Ok(());
            };
            txn_id
        };
        self.ops().abort_txn(OneTxn { txn_id }).await.inspect_err(|_| self.abandon())?;
        let stored = self.ops().get_snapshot(OneTxn { txn_id }).await.err().filter(|stored| stored.kind().is_abort());
        let _ = self.end(Err(stored.unwrap_or(plain)));
        Ok(())
    }

    /// Ends it without committing any write. Does nothing if it is already over, or is not ours to end.
    pub async fn close(&self) -> Result<()> {
        if self.is_inherited() || self.has_ended() || self.opener.is_closed() {
            return Ok(());
        }
        let closed = match self.commit_if_reader().await {
            Ok(false) => self.abort().await,
            committed => committed.map(drop),
        };
        match closed {
            Err(error) if error.kind().is_txn_over() => Ok(()),
            closed => closed.inspect_err(|_| self.abandon()),
        }
    }

    /// A reader commits, since that leaves no record behind.
    async fn commit_if_reader(&self) -> Result<bool> {
        let is_reader = || self.state().map(|state| state.opened.is_some() && !state.has_written);
        if !is_reader()? {
            return Ok(false);
        }
        // The call that it waits for may be a first write.
        let _turn = self.turn().await?;
        Ok(is_reader()? && self.send_commit().await.map(|_| true)?)
    }

    /// For when its last handle goes: ends it, now or as soon as that can be done, if it is still being kept alive.
    pub async fn let_go(&self) {
        let opened = self.state().ok().and_then(|state| state.opened.filter(|_| !state.is_guest));
        if opened.is_some_and(|(txn, _)| self.opener.keeper.is_keeping(Owner::Txn(txn))) {
            let _ = self.close().await;
            self.abandon();
        }
    }

    /// Leaves the abort to the keeper, for when the store cannot be written now.
    pub fn abandon(&self) {
        if let Some(txn) = self.txn_id_if_opened() {
            self.opener.keeper.abandon(Owner::Txn(txn));
        }
    }
}
