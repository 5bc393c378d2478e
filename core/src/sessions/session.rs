//! The transaction behind a snapshot's or a transaction's handle.
//!
//! A call holds the transaction's turn while it talks to the store. The state is locked only for a
//! moment, so that an abort can end a call that is waiting.

use std::sync::{Arc, Mutex, MutexGuard};

use serde::{Deserialize, Serialize};

use super::turns::{Turn, Turns};
use super::{Opener, Platform, TransactionOptions, WriteDir};
use crate::error::{Error, ErrorKind, Result};
use crate::fork::generation;
use crate::ids::{CommitNumber, TableId, TxnId};
use crate::locks::heartbeats::Owner;
use crate::operations::{AddFiles, AsOf, Begin, ChangeRange, CheckedKeys, Commit, LockState, OneTxn, ReadSet};
use crate::records::TableName;
use crate::sync::lock;
use crate::{interrupt, limits};

/// Where a snapshot is taken. The default is the present.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct When {
    pub as_of: Option<AsOf>,
    pub tag: Option<String>,
    /// With one of those: it is of this table alone, whatever that was called then.
    pub table_id: Option<TableId>,
    /// Just before these, so that it keeps their files.
    pub changes: Option<ChangeRange>,
}

pub(super) enum Purpose {
    Read(When),
    Write,
}

/// Whoever holds it ends it, at the latest with [`Self::let_go`] or [`Self::abandon`].
pub struct Session<P> {
    pub(super) opener: Arc<Opener<P>>,
    pub(super) options: TransactionOptions,
    purpose: Purpose,
    generation: u64,
    pub(super) turns: Turns,
    state: Mutex<State>,
}

#[derive(Default)]
pub(super) struct State {
    pub opened: Option<(TxnId, CommitNumber)>,
    /// Whether a request that moves the snapshot has gone unanswered.
    pub may_have_moved: bool,
    /// The commit, or the error that using it now gives.
    pub ended: Option<Result<Commit>>,
    /// The error of a commit that may have landed. Only the outcome itself takes its place.
    pub unknown: Option<Error>,
    pub read: ReadSet,
    pub has_written: bool,
    pub has_overwritten: bool,
    /// Finished writes that the store has not been told of, which travel with the commit.
    pub unsent: Vec<AddFiles>,
    /// Whether the caller has the transaction's id, and so may use it in operations, which must see every write.
    pub id_is_known: bool,
    pub write_dirs: Vec<WriteDir>,
    pub checked_keys: Vec<CheckedKeys>,
    /// Whether another handle keeps the transaction alive, and ends it.
    pub is_guest: bool,
}

impl<P: Platform> Session<P> {
    pub(super) fn new(opener: &Arc<Opener<P>>, options: TransactionOptions, purpose: Purpose) -> Result<Self> {
        if opener.is_closed() {
            return Err(Error::closed());
        }
        limits::check_optional_text("label", options.label.as_deref())?;
        options.tables.iter().flatten().try_for_each(|name| TableName::parse(name).map(drop))?;
        let (turns, state) = Default::default();
        Ok(Self { opener: opener.clone(), options, purpose, generation: generation(), turns, state })
    }

    pub(super) async fn opened_now(self) -> Result<Self> {
        let Err(error) = self.opened().await else { return Ok(self) };
        self.let_go().await;
        Err(error)
    }

    pub(super) fn ops(&self) -> &P {
        self.opener.ops()
    }

    /// Whether it came through a `fork`, in which case it is the parent's to use and to end.
    pub(super) fn is_inherited(&self) -> bool {
        self.generation != generation()
    }

    pub(super) fn state(&self) -> Result<MutexGuard<'_, State>> {
        if self.is_inherited() {
            let message = "this transaction belongs to the process that this one was forked from; open another here";
            return Err(Error::invalid(message));
        }
        Ok(lock(&self.state))
    }

    /// The state, unless the transaction has ended.
    pub(super) fn live(&self) -> Result<MutexGuard<'_, State>> {
        let state = self.state()?;
        match &state.ended {
            None => Ok(state),
            Some(Err(reason)) => Err(reason.clone()),
            Some(Ok(Commit { txn_id, .. })) => {
                Err(Error::new(ErrorKind::NoSuchTxn, format!("{txn_id} has ended; open a new transaction or snapshot"))
                    .with("txn_id", txn_id))
            }
        }
    }

    /// The error of a commit that may have landed, or may yet if its request is held up on the way.
    pub(super) fn doubt(&self) -> Option<Error> {
        self.live().ok()?.unknown.clone()
    }

    /// Waits for the calls that came before. Reads of a snapshot cannot disturb each other, so they do not wait.
    pub(super) async fn turn(&self) -> Result<Turn<'_>> {
        drop(self.state()?);
        match self.purpose {
            Purpose::Read(_) => Ok(Turn::NOT_NEEDED),
            Purpose::Write => self.turns.take(P::caller()).await,
        }
    }

    pub(super) fn has_turn(&self) -> bool {
        matches!(self.purpose, Purpose::Read(_)) || self.turns.is_with(P::caller())
    }

    /// Fails if it was aborted while the store was answering.
    pub(super) fn note_opened(&self, txn_id: TxnId, snapshot: CommitNumber) -> Result<()> {
        let mut state = self.state()?;
        debug_assert!(state.opened.is_none_or(|(opened, _)| opened == txn_id), "a session has one transaction");
        (state.opened, state.may_have_moved) = (Some((txn_id, snapshot)), false);
        if !state.is_guest {
            self.opener.keep(Owner::Txn(txn_id));
        }
        drop(state);
        self.live().map(drop).inspect_err(|_| self.abandon())
    }

    /// The transaction, opened now if it has not been.
    pub(super) async fn opened(&self) -> Result<TxnId> {
        if let Some((txn_id, _)) = self.state()?.opened {
            return Ok(txn_id);
        }
        let _turn = self.turn().await?;
        if let Some((txn_id, _)) = self.live()?.opened {
            return Ok(txn_id);
        }
        let TransactionOptions { tables, lock, partitions, timeout, label, .. } = self.options.clone();
        let what = tables.as_deref().unwrap_or_default().join(", ");
        let When { as_of, tag, table_id, changes } =
            if let Purpose::Read(when) = &self.purpose { when.clone() } else { When::default() };
        let scope = if lock.is_some() { self.opener.scope_for_lock().await? } else { interrupt::scope() };
        let request = Begin {
            tables,
            lock,
            partitions,
            label,
            as_of,
            tag,
            table_id,
            changes,
            scope: Some(scope),
            ..Default::default()
        };
        let begun = self.ops().begin(request).await?;
        let txn_id = begun.txn_id;
        self.note_opened(txn_id, begun.snapshot)?;
        if let Some(status) = begun.lock.filter(|status| status.state == LockState::Waiting) {
            self.opener.wait_for(&status, Some(txn_id), timeout, &what).await?;
            self.note_opened(txn_id, self.ops().get_snapshot(OneTxn { txn_id }).await?)?;
        }
        Ok(txn_id)
    }

    /// The transaction and its snapshot, which from now on stays where it is.
    pub(super) async fn fix_snapshot(&self) -> Result<(TxnId, CommitNumber)> {
        debug_assert!(self.has_turn());
        let txn_id = self.opened().await?;
        if self.live().is_ok_and(|state| state.may_have_moved) {
            self.note_opened(txn_id, self.ops().get_snapshot(OneTxn { txn_id }).await?)?;
        }
        let mut state = self.state()?;
        let (_, snapshot) = state.opened.unwrap_or_default();
        Ok((txn_id, *state.read.snapshot.get_or_insert(snapshot)))
    }

    pub(super) async fn send_writes(&self) -> Result<()> {
        debug_assert!(self.has_turn());
        while let Some(write) = self.state().map(|state| state.unsent.first().cloned())? {
            self.ops().add_files(write).await?;
            self.live()?.unsent.remove(0);
        }
        Ok(())
    }

    pub fn has_ended(&self) -> bool {
        self.state().is_ok_and(|state| state.ended.is_some())
    }

    pub fn is_aborted(&self) -> bool {
        self.state().is_ok_and(|state| matches!(state.ended, Some(Err(_))))
    }

    /// Gives the outcome, which is the first that was learnt.
    pub(super) fn end(&self, outcome: Result<Commit>) -> Result<Commit> {
        self.end_locked(self.state()?, outcome)
    }

    pub(super) fn end_locked(&self, mut state: MutexGuard<'_, State>, outcome: Result<Commit>) -> Result<Commit> {
        state.opened.iter().for_each(|(txn, _)| self.opener.keeper.forget(Owner::Txn(*txn)));
        state.unsent.clear();
        let outcome = state.ended.get_or_insert(outcome).clone();
        // Dropping one may delete a temporary directory, which the state need not wait for.
        let _write_dirs = std::mem::take(&mut state.write_dirs);
        drop(state);
        outcome
    }

    /// The transaction, if it has been opened.
    pub fn txn_id_if_opened(&self) -> Option<TxnId> {
        self.state().ok()?.opened.map(|(txn, _)| txn)
    }

    /// Fails if it has ended in any way, after which its files may be gone.
    pub async fn require_open(&self) -> Result<()> {
        let txn_id = self.opened().await?;
        drop(self.live()?);
        self.ops().get_snapshot(OneTxn { txn_id }).await.map(drop)
    }

    /// The error to report for work on files. Once the transaction is over the cleaner may take them, so its end is the cause.
    pub async fn explain(&self, error: Error) -> Error {
        if error.retryable() || self.txn_id_if_opened().is_none() {
            return error;
        }
        let ended = self.require_open().await.err();
        ended.filter(|ended| ended.kind().is_txn_over() || self.opener.is_closed()).unwrap_or(error)
    }
}
