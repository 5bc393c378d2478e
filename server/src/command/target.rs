//! The arguments that say what a command works on.

use std::ops::Deref;
use std::path::{Path, PathBuf};

use clap::{Args, ValueHint};
use txnstore::operations::{AsOf, Authenticate};
use txnstore::sessions::When;
use txnstore::{OpenOptions, Partition, Partitions, Result, Snapshot, Store};

use super::args::as_of;
use crate::postgres::{self, Database, Opening};

#[derive(Args)]
pub struct Target {
    /// The store's directory, its server's URL, or its postgresql:// URL
    #[arg(value_hint = ValueHint::DirPath)]
    store: PathBuf,
    /// Act as this token's user
    #[arg(long, env = "TXNSTORE_TOKEN", hide_env_values = true)]
    token: Option<String>,
}

pub fn database_url(target: &Path) -> Option<&str> {
    target.to_str().filter(|target| postgres::is_url(target))
}

/// A store that is closed when the command is done with it.
pub struct Opened(Store);

impl Target {
    /// Fails if there is no store.
    pub fn open(&self) -> Result<Opened> {
        self.open_with(OpenOptions { create: false, ..Default::default() })
    }

    /// For a command that only looks. It changes no byte of a directory, and needs no right to.
    pub fn open_to_read(&self) -> Result<Opened> {
        self.open_with(OpenOptions { create: false, read_only: true, ..Default::default() })
    }

    pub fn open_or_create(&self) -> Result<Opened> {
        self.open_with(OpenOptions::default())
    }

    fn open_with(&self, options: OpenOptions) -> Result<Opened> {
        let (token, create) = (self.token.clone(), options.create);
        let Some(url) = database_url(&self.store) else {
            return Store::open(&self.store, OpenOptions { token, ..options }).map(Opened);
        };
        let store = Database::open(url, Opening { create, ..Default::default() })?.store();
        let store = if options.read_only { store.read_only() } else { store };
        match token {
            Some(token) => {
                store.acting_as(&store.ops().authenticate(Authenticate { token, ..Default::default() })?).map(Opened)
            }
            None => Ok(Opened(store)),
        }
    }
}

impl Deref for Opened {
    type Target = Store;

    fn deref(&self) -> &Store {
        &self.0
    }
}

impl Drop for Opened {
    fn drop(&mut self) {
        self.0.close();
    }
}

#[derive(Args)]
pub struct OneTable {
    #[command(flatten)]
    pub target: Target,
    /// [catalog.]database.table
    pub table: String,
}

#[derive(Args)]
pub struct Moment {
    /// As it was at this commit's number, or at this time
    #[arg(long, value_parser = as_of)]
    as_of: Option<AsOf>,
    /// As it was at this tag
    #[arg(long, value_name = "NAME", conflicts_with = "as_of")]
    tag: Option<String>,
}

impl Moment {
    pub fn snapshot(self, store: &Store, table: &str) -> Result<Snapshot> {
        store.read_when(Some(vec![table.to_owned()]), When { as_of: self.as_of, tag: self.tag, ..Default::default() })
    }
}

#[derive(Args)]
pub struct SomePartitions {
    /// Only this partition, such as year=2013/month=7; may be repeated
    #[arg(long = "partition", value_name = "NAME")]
    names: Vec<String>,
}

impl SomePartitions {
    pub fn selection(self) -> Option<Partitions> {
        (!self.names.is_empty()).then(|| Partitions::List(self.names.into_iter().map(Partition::Name).collect()))
    }
}
