//! The life of the transaction behind a [`Snapshot`](super::Snapshot) or a
//! [`Transaction`](super::Transaction).
//!
//! A call holds the transaction's turn while it talks to the store. The state is locked only for a
//! moment, so that an abort can end a call that is waiting.

use std::sync::{Arc, Mutex, MutexGuard};

use super::turns::{Turn, Turns};
use super::{Store, TransactionOptions, WriteDir};
use crate::error::{Error, ErrorKind, Result};
use crate::fork::generation;
use crate::ids::{CommitNumber, TxnId};
use crate::locks::heartbeats::Owner;
use crate::operations::{AddFiles, AsOf, Begin, Commit, CommitWrites, LockState, OneTxn, ReadSet};
use crate::records::TableName;
use crate::sync::lock;
use crate::{interrupt, limits};

/// How often a commit whose outcome is unknown is sent.
const COMMIT_ATTEMPTS: usize = 3;

pub(super) enum Purpose {
    /// It only reads, at this point or in the present.
    Read(Option<AsOf>),
    Write,
}

pub(super) struct Session {
    pub store: Store,
    pub options: TransactionOptions,
    purpose: Purpose,
    generation: u64,
    turns: Turns,
    state: Mutex<State>,
}

#[derive(Default)]
pub(super) struct State {
    pub opened: Option<(TxnId, CommitNumber)>,
    /// Whether a request that moves the snapshot has gone unanswered.
    pub may_have_moved: bool,
    /// The commit, or the error that using it now gives.
    ended: Option<Result<Commit>>,
    /// The error of a commit that may have landed. Only the outcome itself takes its place.
    unknown: Option<Error>,
    pub read: ReadSet,
    pub has_written: bool,
    pub has_overwritten: bool,
    /// Finished writes that the store has not been told of, which travel with the commit.
    pub unsent: Vec<AddFiles>,
    /// Whether the caller has the transaction's id, and so may use it in operations, which must see every write.
    pub id_is_known: bool,
    pub write_dirs: Vec<WriteDir>,
    /// Whether another handle keeps the transaction alive, and ends it.
    pub is_guest: bool,
}

impl Session {
    pub fn new(store: &Store, options: TransactionOptions, purpose: Purpose) -> Result<Arc<Self>> {
        if store.is_closed() {
            return Err(Error::closed());
        }
        limits::check_optional_text("label", options.label.as_deref())?;
        options.tables.iter().flatten().try_for_each(|name| TableName::parse(name).map(drop))?;
        let (turns, state) = Default::default();
        Ok(Arc::new(Self { store: store.clone(), options, purpose, generation: generation(), turns, state }))
    }

    /// Whether it came through a `fork`, in which case it is the parent's to use and to end.
    pub fn is_inherited(&self) -> bool {
        self.generation != generation()
    }

    pub fn state(&self) -> Result<MutexGuard<'_, State>> {
        if self.is_inherited() {
            let message = "this transaction belongs to the process that this one was forked from; open another here";
            return Err(Error::invalid(message));
        }
        Ok(lock(&self.state))
    }

    /// The state, unless the transaction has ended.
    pub fn live(&self) -> Result<MutexGuard<'_, State>> {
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
    pub fn doubt(&self) -> Option<Error> {
        self.live().ok()?.unknown.clone()
    }

    /// Waits for the calls that came before. Reads of a snapshot cannot disturb each other, so they do not wait.
    pub fn turn(&self) -> Result<Turn<'_>> {
        drop(self.state()?);
        match self.purpose {
            Purpose::Read(_) => Ok(Turn::NOT_NEEDED),
            Purpose::Write => self.turns.take(),
        }
    }

    pub fn has_turn(&self) -> bool {
        matches!(self.purpose, Purpose::Read(_)) || self.turns.is_callers()
    }

    /// Fails if it was aborted while the store was answering.
    pub fn note_opened(&self, txn_id: TxnId, snapshot: CommitNumber) -> Result<()> {
        let mut state = self.state()?;
        debug_assert!(state.opened.is_none_or(|(opened, _)| opened == txn_id), "a session has one transaction");
        (state.opened, state.may_have_moved) = (Some((txn_id, snapshot)), false);
        if !state.is_guest {
            self.store.keeper.keep(Owner::Txn(txn_id));
        }
        drop(state);
        self.live().map(drop).inspect_err(|_| self.abandon())
    }

    /// The transaction, opened now if it has not been.
    pub fn opened(&self) -> Result<TxnId> {
        if let Some((txn_id, _)) = self.state()?.opened {
            return Ok(txn_id);
        }
        let _turn = self.turn()?;
        if let Some((txn_id, _)) = self.live()?.opened {
            return Ok(txn_id);
        }
        let TransactionOptions { tables, lock, partitions, timeout, label, .. } = self.options.clone();
        let what = tables.as_deref().unwrap_or_default().join(", ");
        let as_of = if let Purpose::Read(as_of) = self.purpose { as_of } else { None };
        let scope = if lock.is_some() { self.store.scope_for_lock()? } else { interrupt::scope() };
        let request = Begin { tables, lock, partitions, label, as_of, scope: Some(scope), ..Default::default() };
        let begun = self.store.ops().begin(request)?;
        let txn_id = begun.txn_id;
        self.note_opened(txn_id, begun.snapshot)?;
        if let Some(status) = begun.lock.filter(|status| status.state == LockState::Waiting) {
            self.store.wait_for(&status, Some(txn_id), timeout, &what)?;
            self.note_opened(txn_id, self.store.ops().get_snapshot(OneTxn { txn_id })?)?;
        }
        Ok(txn_id)
    }

    /// The transaction and its snapshot, which from now on stays where it is.
    pub fn fix_snapshot(&self) -> Result<(TxnId, CommitNumber)> {
        debug_assert!(self.has_turn());
        let txn_id = self.opened()?;
        if self.live().is_ok_and(|state| state.may_have_moved) {
            self.note_opened(txn_id, self.store.ops().get_snapshot(OneTxn { txn_id })?)?;
        }
        let mut state = self.state()?;
        let (_, snapshot) = state.opened.unwrap_or_default();
        Ok((txn_id, *state.read.snapshot.get_or_insert(snapshot)))
    }

    pub fn send_writes(&self) -> Result<()> {
        debug_assert!(self.has_turn());
        while let Some(write) = self.state().map(|state| state.unsent.first().cloned())? {
            self.store.ops().add_files(write)?;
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
    pub fn end(&self, outcome: Result<Commit>) -> Result<Commit> {
        self.end_locked(self.state()?, outcome)
    }

    fn end_locked(&self, mut state: MutexGuard<'_, State>, outcome: Result<Commit>) -> Result<Commit> {
        state.opened.iter().for_each(|(txn, _)| self.store.keeper.forget(Owner::Txn(*txn)));
        state.unsent.clear();
        let outcome = state.ended.get_or_insert(outcome).clone();
        // Dropping one may delete a temporary directory, which the state need not wait for.
        let _write_dirs = std::mem::take(&mut state.write_dirs);
        drop(state);
        outcome
    }

    /// After an error that is not an abort, the transaction is as it was, or perhaps committed.
    pub fn commit(&self) -> Result<Commit> {
        let _turn = self.turn()?;
        let txn_id = self.opened()?;
        for _ in 0..COMMIT_ATTEMPTS {
            let state = self.state()?;
            if let Some(outcome) = &state.ended {
                return outcome.clone();
            }
            let (has_written, (_, snapshot)) = (state.has_written, state.opened.unwrap_or_default());
            let read = state.has_overwritten.then(|| state.read.clone());
            let request = CommitWrites { txn_id, writes: state.unsent.clone(), read, ..Default::default() };
            debug_assert!(has_written || request.writes.is_empty(), "a reader's commit is not recorded");
            drop(state);
            let error = match self.store.ops().commit(request) {
                Ok(commit) => return self.end(Ok(commit)),
                Err(error) => error,
            };
            let unknown = self.state()?.unknown.clone();
            match error.kind() {
                kind if kind.is_abort() => return self.end(Err(error)),
                // The store keeps no outcome of a commit that wrote nothing.
                ErrorKind::NoSuchTxn if unknown.is_some() && !has_written => {
                    return self.end(Ok(Commit { txn_id, commit_number: snapshot, rows: 0 }));
                }
                ErrorKind::OutcomeUnknown => self.state()?.unknown = Some(error.with("txn_id", txn_id)),
                _ => return Err(unknown.unwrap_or(error)),
            }
        }
        Err(self
            .state()?
            .unknown
            .clone()
            .unwrap_or_else(|| Error::new(ErrorKind::Internal, "the commit was never sent")))
    }

    /// Takes no turn, so it also ends a call that is waiting for a lock.
    pub fn abort(&self) -> Result<()> {
        let state = match self.live() {
            Err(_) if self.is_aborted() => return Ok(()),
            state => state?,
        };
        let plain = Error::new(ErrorKind::TxnAborted, "the transaction was aborted; redo the work in a new one");
        let Some((txn_id, _)) = state.opened else {
            let _ = self.end_locked(state, Err(plain));
            return Ok(());
        };
        drop(state);
        let ops = self.store.ops();
        ops.abort_txn(OneTxn { txn_id }).inspect_err(|_| self.abandon())?;
        let stored = ops.get_snapshot(OneTxn { txn_id }).err().filter(|stored| stored.kind().is_abort());
        let _ = self.end(Err(stored.unwrap_or(plain)));
        Ok(())
    }

    /// Ends it without committing any write. Does nothing if it is already over, or is not ours to end.
    pub fn close(&self) -> Result<()> {
        if self.is_inherited() || self.has_ended() || self.store.is_closed() {
            return Ok(());
        }
        match self.commit_if_reader().and_then(|is_reader| if is_reader { Ok(()) } else { self.abort() }) {
            Err(error) if error.kind().is_txn_over() => Ok(()),
            closed => closed.inspect_err(|_| self.abandon()),
        }
    }

    /// A reader commits, since that leaves no record behind.
    fn commit_if_reader(&self) -> Result<bool> {
        let is_reader = || self.state().map(|state| state.opened.is_some() && !state.has_written);
        if !is_reader()? {
            return Ok(false);
        }
        // The call that it waits for may be a first write.
        let _turn = self.turn()?;
        Ok(is_reader()? && self.commit().map(|_| true)?)
    }

    /// Leaves the abort to the keeper's thread, for when the store cannot be written now.
    pub fn abandon(&self) {
        if let Ok(Some((txn, _))) = self.state().map(|state| state.opened) {
            self.store.keeper.abandon(Owner::Txn(txn));
        }
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        let opened = self.state().ok().and_then(|state| state.opened.filter(|_| !state.is_guest));
        if opened.is_some_and(|(txn, _)| self.store.keeper.is_keeping(Owner::Txn(txn))) {
            let _ = self.close();
            self.abandon();
        }
    }
}
