//! The one way in for a host: a call by its name, on a handle, with arguments that the host supplies.

use std::time::Duration;

use serde_json::{Value as Json, json};
use txnstore_core::operations::{TableInfo, from_json};
use txnstore_core::{Answers, Error, ErrorKind, Result};

use super::{DATA_CALLS, DataCall, Handle};
use crate::interchange::rows::LeftOut;
use crate::{Data, Filter, Progress, Scan, Snapshot, Store, Table, Transaction, Values};

/// What a call is made on. A snapshot and a transaction come with the name of a table.
#[derive(Clone, Copy)]
pub enum Target<'a> {
    Store(&'a Store),
    Table(&'a Table),
    Snapshot(&'a Snapshot, &'a str),
    Transaction(&'a Transaction, &'a str),
}

pub type Callback<'a> = Box<dyn FnMut(&Progress<'_>) -> Result<()> + 'a>;

/// The arguments of one call. Each is asked for once, in the order of the declaration.
pub trait Host<'a> {
    /// `None` if it was left out.
    fn plain(&mut self, name: &str) -> Option<Json>;

    /// What the host's users call an argument, for an error.
    fn spelling(&self, name: &str) -> String {
        name.to_owned()
    }

    fn rows(&mut self, target: Target<'_>, left_out: LeftOut) -> Result<Data<'a>>;

    /// `None` if it was left out.
    fn filter(&mut self, name: &str) -> Result<Option<Filter>>;

    /// Whether a filter was given as rows, which [`Self::rows`] then gives.
    fn has_rows(&self) -> bool;

    fn values(&mut self, name: &str) -> Result<Values>;

    /// For a write of a table.
    fn timeout(&mut self) -> Result<Option<Duration>>;

    fn progress(&mut self) -> Callback<'a>;
}

pub enum Outcome {
    Json(Json),
    Answers(Answers),
    Scan(Box<Scan>),
}

/// A table of its own, so that the code of the other calls is left out of the browser's module.
static IN_BROWSER: [Option<DataCall>; DATA_CALLS.len()] = {
    let (mut calls, mut place) = ([None; DATA_CALLS.len()], 0);
    while place < calls.len() {
        if DATA_CALLS[place].is_in_browser() {
            calls[place] = Some(DATA_CALLS[place]);
        }
        place += 1;
    }
    calls
};

fn find_among(mut calls: impl Iterator<Item = &'static DataCall>, name: &str) -> Result<&'static DataCall> {
    let unknown = || Error::new(ErrorKind::Internal, format!("there is no data call {name}"));
    calls.find(|call| call.name == name).ok_or_else(unknown)
}

impl DataCall {
    pub fn find(name: &str) -> Result<&'static Self> {
        find_among(DATA_CALLS.iter(), name)
    }

    pub fn find_in_browser(name: &str) -> Result<&'static Self> {
        find_among(IN_BROWSER.iter().flatten(), name)
    }

    pub fn run(&self, target: Target<'_>, host: &mut dyn Host<'_>) -> Result<Outcome> {
        let Target::Table(table) = target else { return (self.body)(target, host) };
        let Some(method) = self.method(Handle::Table) else { return Err(target.lacks(self.name)) };
        if !method.commits() {
            return match method.has_body {
                true => (self.body)(target, host),
                false => self.run(Target::Snapshot(&table.snapshot()?, table.name()), host),
            };
        }
        let label = from_json(host.plain("label").unwrap_or_default()).map_err(|error| error.about("label"))?;
        let table = table.clone().with_label(label).with_timeout(host.timeout()?);
        if method.has_body {
            return (self.body)(Target::Table(&table), host);
        }
        let commit = table.transact(|txn| self.run(Target::Transaction(txn, table.name()), host).map(drop))?;
        Ok(Outcome::Json(json!(commit)))
    }
}

impl Target<'_> {
    pub fn handle(self) -> Handle {
        match self {
            Self::Store(_) => Handle::Store,
            Self::Table(_) => Handle::Table,
            Self::Snapshot(..) => Handle::Snapshot,
            Self::Transaction(..) => Handle::Transaction,
        }
    }

    /// The definition that a write has to fit, whose types tell what a host's values mean.
    pub fn table_for_write(self) -> Result<TableInfo> {
        match self {
            Self::Table(table) => table.store().table_for_write(table.name(), None),
            Self::Transaction(txn, table) => txn.table_for_write(table),
            Self::Store(_) | Self::Snapshot(..) => Err(self.lacks("that writes")),
        }
    }

    pub(super) fn lacks(self, call: &str) -> Error {
        Error::new(ErrorKind::Internal, format!("this handle has no data call {call}"))
    }
}
