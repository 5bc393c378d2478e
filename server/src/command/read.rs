//! Reading rows: `scan`, `changes` and `wait`.

use std::time::Duration;

use clap::Args;
use serde_json::json;
use txnstore::operations::AsOf;
use txnstore::{ChangesOptions, Error, ErrorKind, Result, ScanOptions, quoted, suggestion};

use super::args::{as_of, unless_empty};
use super::print::Printing;
use super::sql::SomeRows;
use super::target::{Moment, OneTable, SomePartitions, Target};
use super::{Exit, Output};

#[derive(Args)]
pub struct Scan {
    #[command(flatten)]
    of: OneTable,
    /// Only these, in this order
    #[arg(long, value_name = "COLUMN", value_delimiter = ',')]
    columns: Vec<String>,
    #[command(flatten)]
    rows: SomeRows,
    #[command(flatten)]
    partitions: SomePartitions,
    /// Only the first so many rows
    #[arg(long, value_name = "COUNT")]
    limit: Option<u64>,
    #[command(flatten)]
    moment: Moment,
    #[command(flatten)]
    printing: Printing,
}

#[derive(Args)]
pub struct Changes {
    #[command(flatten)]
    of: OneTable,
    /// What came after this commit's number, or this time
    #[arg(long, value_name = "AS_OF", value_parser = as_of, required_unless_present = "tag")]
    since: Option<AsOf>,
    /// What came after this tag
    #[arg(long, value_name = "NAME", conflicts_with = "since")]
    tag: Option<String>,
    /// The last commit that counts; by default the latest
    #[arg(long, value_name = "AS_OF", value_parser = as_of)]
    until: Option<AsOf>,
    /// Only these of the table's columns, in this order
    #[arg(long, value_name = "COLUMN", value_delimiter = ',')]
    columns: Vec<String>,
    #[command(flatten)]
    printing: Printing,
}

#[derive(Args)]
pub struct Wait {
    #[command(flatten)]
    target: Target,
    /// A commit's number
    after: u64,
    /// Only a commit to this table counts; may be repeated
    #[arg(long = "table", value_name = "NAME")]
    tables: Vec<String>,
    /// Give up after so long, with the exit code 5
    #[arg(long, value_name = "TIME", value_parser = humantime::parse_duration)]
    timeout: Option<Duration>,
}

pub fn scan(args: Scan, output: Output) -> Result<()> {
    let Scan { of, columns, rows, partitions, limit, moment, printing } = args;
    let (columns, partitions, filter) = (unless_empty(columns), partitions.selection(), rows.filter()?);
    let store = of.target.open_to_read()?;
    let snapshot = moment.snapshot(&store, &of.table)?;
    let scan = snapshot.scan(&of.table, ScanOptions { columns, partitions, filter, limit, ..Default::default() })?;
    printing.print(&scan, output)
}

pub fn changes(Changes { of, since, tag, until, columns, printing }: Changes, output: Output) -> Result<()> {
    let store = of.target.open_to_read()?;
    let tagged = || {
        let (tags, name) = (store.tags()?, tag.unwrap_or_default());
        tags.get(&name).copied().map(AsOf::Commit).ok_or_else(|| {
            let nearest = suggestion(&name, tags.keys().map(String::as_str));
            Error::new(ErrorKind::NotFound, format!("there is no tag {}{nearest}", quoted(&name))).with("tag", &name)
        })
    };
    let options = ChangesOptions { until, columns: unless_empty(columns), ..Default::default() };
    let scan = store.table(&of.table)?.changes(since.map_or_else(tagged, Ok)?, options)?;
    printing.print(&scan, output)
}

pub fn wait(Wait { target, after, tables, timeout }: Wait, output: Output) -> Result<Exit> {
    let latest = target.open_to_read()?.wait_for_commit(after, unless_empty(tables), timeout)?;
    output.lines(&json!({"commit_number": latest}), latest.map(|commit| commit.to_string()))?;
    Ok(if latest.is_some() { Exit::Done } else { Exit::Retry })
}
