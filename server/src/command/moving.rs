//! `move`: a store's records go from a directory to PostgreSQL, or back.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use clap::Args;
use serde_json::json;
use txnstore::storage::Storage;
use txnstore::{Destination, Error, Result, move_records, open_records};

use super::target::database_url;
use super::words::count;
use super::{Output, progress};
use crate::postgres::{Address, Records, random};

#[derive(Args)]
pub struct Move {
    /// The store's directory or postgresql:// URL, which afterwards refuses every call
    from: PathBuf,
    /// A postgresql:// URL or a directory, with no store or with one that was moved away
    to: PathBuf,
}

pub fn run(Move { from, to }: Move, output: Output) -> Result<()> {
    let records = progress::spinning(output, "move".into(), || match (database_url(&from), database_url(&to)) {
        (None, Some(url)) => into_database(&from, url),
        (Some(url), None) => into_directory(url, &to),
        _ => Err(Error::invalid("move takes one directory and one postgresql:// URL")),
    })?;
    let line = format!("Moved {}. The data files stay where they are.", count(records, "record"));
    output.line(&json!({ "records": records }), line)
}

fn into_database(directory: &Path, url: &str) -> Result<u64> {
    let (source, root) = open_records(directory, false)?;
    let target = Records::open(&Arc::new(Address::parse(url)?), true)?;
    move_records(&*source, &ToDatabase { target, root }, random()?)
}

fn into_directory(url: &str, directory: &Path) -> Result<u64> {
    let source = Records::open(&Arc::new(Address::parse(url)?), false)?.with_long_turns();
    let elsewhere = source.directory(None)?.filter(|files| directory.canonicalize().ok() != Some(files.into()));
    move_records(&source, &ToDirectory { directory, elsewhere }, random()?)
}

struct ToDatabase {
    target: Records,
    root: String,
}

impl Destination for ToDatabase {
    fn create(&self, _: &[String]) -> Result<Box<dyn Storage>> {
        self.open()
    }

    fn open(&self) -> Result<Box<dyn Storage>> {
        Ok(Box::new(self.target.clone()))
    }

    fn prepare(&self) -> Result<()> {
        self.target.directory(Some(&self.root)).map(drop)
    }
}

struct ToDirectory<'a> {
    directory: &'a Path,
    /// The source's directory, if that is another.
    elsewhere: Option<String>,
}

impl Destination for ToDirectory<'_> {
    fn create(&self, tables_inside: &[String]) -> Result<Box<dyn Storage>> {
        if let (Some(files), Some(table)) = (&self.elsewhere, tables_inside.first()) {
            return Err(Error::invalid(format!(
                "the files of {table} are inside {files}, so the records must go there"
            )));
        }
        Ok(open_records(self.directory, true)?.0)
    }

    fn open(&self) -> Result<Box<dyn Storage>> {
        Ok(open_records(self.directory, false)?.0)
    }
}
