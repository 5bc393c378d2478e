//! Blocking handles whose sessions are kept elsewhere.
//!
//! A browser keeps its sessions in the page, and runs each data call in an instance of its own. That instance's
//! handles send their steps to the page by name. This is the table of those steps, and both ends of the way.

use std::collections::BTreeMap;
use std::marker::PhantomData;
use std::sync::Arc;
use std::time::Duration;

use serde::de::DeserializeOwned;
use serde_json::{Value as Json, json};

use super::{Blocking, Opener, Platform, Session, TransactionOptions, When, Write, WriteSpec, block_on};
use crate::error::{Carried, Error, ErrorKind, Result};
use crate::ids::{CommitNumber, TableId, TxnId};
use crate::operations::{
    AggregatePlan, CheckedKeys, Commit, DataFile, Effects, FileListing, KeyedFiles, ListFiles, TableInfo, from_json,
};
use crate::partitions::Partitions;
use crate::values::{Schema, SchemaVersion};

/// The way to an opener or a session that is kept elsewhere. Dropping one that was opened lets go of its session.
pub trait Elsewhere: Send + Sync {
    /// Has it run by [`Opener::step`] or [`Session::step`].
    fn step(&self, name: &str, arguments: Json) -> Result<Json>;

    /// Has it run by [`Opener::open_step`].
    fn open(&self, name: &str, arguments: Json) -> Result<Arc<dyn Elsewhere>>;
}

fn send<R: DeserializeOwned>(to: &dyn Elsewhere, name: &str, arguments: Vec<Json>) -> Result<R> {
    let unreadable = |cause| Error::new(ErrorKind::Internal, format!("the answer to the step {name}: {cause}"));
    serde_json::from_value(to.step(name, arguments.into())?).map_err(unreadable)
}

fn no_such_step(name: &str) -> Error {
    Error::new(ErrorKind::Internal, format!("the step {name} cannot be taken from elsewhere"))
}

/// What is behind a blocking handle.
#[derive(Clone)]
pub(crate) enum Kept<T> {
    Here(T),
    Elsewhere(Arc<dyn Elsewhere>),
}

impl<T> Kept<T> {
    #[inline(always)]
    fn place(&self) -> Kept<&T> {
        match self {
            // This leaves the sessions' code out of the browser's second module.
            Self::Here(_) if cfg!(all(target_family = "wasm", feature = "sessions-elsewhere")) => unreachable!(),
            Self::Here(here) => Kept::Here(here),
            Self::Elsewhere(there) => Kept::Elsewhere(there.clone()),
        }
    }
}

pub(crate) type KeptSession = Kept<Session<Blocking>>;
pub(crate) type KeptOpener = Kept<Arc<Opener<Blocking>>>;

macro_rules! steps {
    ($kept:ty, $keeper:ident as $receiver:ty {$(
        $name:ident($($argument:ident: $(&$borrowed:ident)? $($owned:path)?),*) -> $result:ty;
    )*}) => {
        impl $kept {$(
            pub fn $name(&self, $($argument: $(&$borrowed)? $($owned)?),*) -> Result<$result> {
                match self.place() {
                    Kept::Here(here) => block_on(here.$name($($argument),*)),
                    Kept::Elsewhere(there) => send(&*there, stringify!($name), vec![$(json!($argument)),*]),
                }
            }
        )*}

        impl<P: Platform> $keeper<P> {
            /// Takes a step that a handle elsewhere has sent.
            pub async fn step(self: $receiver, name: &str, arguments: Json) -> Result<Json> {
                let mut arguments = from_json::<Vec<Json>>(arguments)?.into_iter();
                match name {
                    $(stringify!($name) => {
                        $(let $argument: $(<$borrowed as ToOwned>::Owned)? $($owned)? =
                            from_json(arguments.next().unwrap_or_default())?;)*
                        Ok(json!(self.$name($(steps!(@lend $argument $($borrowed)?)),*).await?))
                    })*
                    _ => Err(no_such_step(name)),
                }
            }
        }
    };
    (@lend $argument:ident $borrowed:ident) => { &$argument };
    (@lend $argument:ident) => { $argument };
}

steps!(KeptSession, Session as &Self {
    txn_id() -> TxnId;
    commit_number() -> CommitNumber;
    require_open() -> ();
    list_files(request: ListFiles) -> FileListing;
    partitions(table: &str) -> Vec<String>;
    plan_aggregate(table: &str, expressions: Vec<String>, partitions: Option<Partitions>) -> AggregatePlan;
    table_info(table: &str) -> TableInfo;
    table_for_changes(table: &str) -> (TableId, CommitNumber);
    table_for_write(table: &str) -> TableInfo;
    table_for_edit(table: &str) -> TableInfo;
    begin_write(table: &TableInfo, spec: WriteSpec) -> Write;
    begin_edit(table: &TableInfo, locked: Option<Partitions>, fitted: Option<SchemaVersion>) -> (CommitNumber, TableInfo);
    files_for_write(request: ListFiles) -> FileListing;
    finish_write(write: &Write, files: BTreeMap<String, Vec<DataFile>>, schema: Option<Schema>, effects: Option<Effects>) -> ();
    lock_keys() -> Vec<KeyedFiles>;
    confirm_keys(checked: Vec<CheckedKeys>) -> ();
    restore_statistics(table: &str, at: CommitNumber) -> ();
    commit() -> Commit;
    close() -> ();
    hold_turn() -> bool;
    end_turn() -> ();
    has_aborted() -> bool;
    explained(error: Carried) -> Carried;
    failed(error: Carried) -> Carried;
});

steps!(KeptOpener, Opener as &Arc<Self> {
    keep_txn(txn: TxnId) -> ();
    stop_keeping(txn: TxnId, aborts: bool) -> ();
    end_abandoned() -> ();
    pause(time: Duration) -> ();
});

/// Those of the steps that only give another method the form of one.
impl<P: Platform> Session<P> {
    /// Takes the turn until [`Self::end_turn`]. False if the caller had it already, or needs none.
    async fn hold_turn(&self) -> Result<bool> {
        Ok(self.turn().await?.keep())
    }

    async fn end_turn(&self) -> Result<()> {
        self.turns.leave(P::caller());
        Ok(())
    }

    async fn has_aborted(&self) -> Result<bool> {
        Ok(self.is_aborted())
    }

    async fn explained(&self, error: Carried) -> Result<Carried> {
        Ok(self.explain(error.into()).await.into())
    }

    async fn failed(&self, error: Carried) -> Result<Carried> {
        Ok(self.fail(error.into()).await.into())
    }
}

impl<P: Platform> Opener<P> {
    /// Opens the session that a handle elsewhere has asked for.
    pub async fn open_step(self: &Arc<Self>, name: &str, arguments: Json) -> Result<Session<P>> {
        match name {
            "read" => {
                let (tables, when) = from_json(arguments)?;
                self.read(tables, when).await
            }
            "transaction" => {
                let (tables, lock, partitions, timeout, label) = from_json(arguments)?;
                let options = TransactionOptions { tables, lock, partitions, timeout, label, ..Default::default() };
                self.transaction(options).await
            }
            _ => Err(no_such_step(name)),
        }
    }

    async fn pause(&self, time: Duration) -> Result<()> {
        P::sleep(time).await
    }
}

impl KeptOpener {
    pub fn read(&self, tables: Option<Vec<String>>, when: When) -> Result<KeptSession> {
        match self.place() {
            Kept::Here(here) => block_on(here.read(tables, when)).map(Kept::Here),
            Kept::Elsewhere(there) => there.open("read", json!((tables, when))).map(Kept::Elsewhere),
        }
    }

    pub fn transaction(&self, options: TransactionOptions) -> Result<KeptSession> {
        match self.place() {
            Kept::Here(here) => block_on(here.transaction(options)).map(Kept::Here),
            Kept::Elsewhere(there) => {
                let TransactionOptions { tables, lock, partitions, timeout, label, _extensible } = options;
                there.open("transaction", json!((tables, lock, partitions, timeout, label))).map(Kept::Elsewhere)
            }
        }
    }
}

impl KeptSession {
    /// For the calls that no data call makes.
    pub fn here(&self) -> Result<&Session<Blocking>> {
        match self.place() {
            Kept::Here(session) => Ok(session),
            Kept::Elsewhere(_) => Err(no_such_step("that was asked for")),
        }
    }

    pub fn turn(&self) -> Result<HeldTurn<'_>> {
        Ok(HeldTurn(self.hold_turn()?.then_some(self), PhantomData))
    }
}

/// While it is held, no other call on the transaction runs.
#[must_use = "the turn ends when this is dropped"]
pub struct HeldTurn<'a>(Option<&'a KeptSession>, OnOneThread);

/// A turn belongs to the thread that took it.
type OnOneThread = PhantomData<*const ()>;

impl Drop for HeldTurn<'_> {
    fn drop(&mut self) {
        // If the way is broken, its other end sees to this.
        let _ = self.0.map(KeptSession::end_turn);
    }
}
