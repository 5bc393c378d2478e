//! The one way in for a host: a call by its name, on a handle, with arguments that the host supplies.

use serde_json::{Value as Json, json};
use txnstore_core::operations::TableInfo;
use txnstore_core::{Answers, Error, ErrorKind, Result};

use super::{DATA_CALLS, DataCall, Handle};
use crate::{Data, Filter, Progress, Scan, Snapshot, Store, Table, Transaction};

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

    fn rows(&mut self, target: Target<'_>) -> Result<Data<'a>>;

    /// As [`Self::rows`], where a value that a row leaves out must not be taken for NULL.
    fn keyed_rows(&mut self, target: Target<'_>) -> Result<Data<'a>> {
        self.rows(target)
    }

    fn filter(&mut self, name: &str, target: Target<'_>) -> Result<Filter>;

    fn progress(&mut self) -> Callback<'a>;
}

pub enum Outcome {
    Json(Json),
    Answers(Answers),
    Scan(Box<Scan>),
}

impl DataCall {
    pub fn find(name: &str) -> Result<&'static Self> {
        let unknown = || Error::new(ErrorKind::Internal, format!("there is no data call {name}"));
        DATA_CALLS.iter().find(|call| call.name == name).ok_or_else(unknown)
    }

    pub fn run(&self, target: Target<'_>, host: &mut dyn Host<'_>) -> Result<Outcome> {
        let is_borrowed = self.method(Handle::Table).is_some_and(|method| !method.has_body);
        let is_write = self.method(Handle::Transaction).is_some();
        match target {
            Target::Table(table) if is_borrowed && is_write => {
                let commit = table.transact(|txn| self.run(Target::Transaction(txn, table.name()), host).map(drop))?;
                Ok(Outcome::Json(json!(commit)))
            }
            Target::Table(table) if is_borrowed => self.run(Target::Snapshot(&table.snapshot()?, table.name()), host),
            _ => (self.body)(target, host),
        }
    }
}

impl Target<'_> {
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
