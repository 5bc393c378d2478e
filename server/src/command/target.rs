//! The arguments that say what a command works on.

use std::ops::Deref;
use std::path::PathBuf;

use clap::{Args, ValueHint};
use txnstore::{OpenOptions, Partition, Partitions, Result, Store};

#[derive(Args)]
pub struct Target {
    /// The store's directory, or its server's URL
    #[arg(value_hint = ValueHint::DirPath)]
    store: PathBuf,
    /// Act as this token's user
    #[arg(long, env = "TXNSTORE_TOKEN", hide_env_values = true)]
    token: Option<String>,
}

/// A store that is closed when the command is done with it.
pub struct Opened(Store);

impl Target {
    /// Fails if there is no store.
    pub fn open(&self) -> Result<Opened> {
        self.open_with(false)
    }

    pub fn open_or_create(&self) -> Result<Opened> {
        self.open_with(true)
    }

    fn open_with(&self, create: bool) -> Result<Opened> {
        Store::open(&self.store, OpenOptions { create, token: self.token.clone(), ..Default::default() }).map(Opened)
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
