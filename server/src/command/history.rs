//! A table's past: `history` and `restore`.

use chrono::DateTime;
use clap::Args;
use txnstore::Result;
use txnstore::operations::AsOf;

use super::output::Title::{Number, Text};
use super::target::OneTable;
use super::words::{number, optional, time};
use super::{Output, progress, write};

#[derive(Args)]
pub struct History {
    #[command(flatten)]
    of: OneTable,
    /// At most this many
    #[arg(long, value_name = "COUNT")]
    limit: Option<u64>,
}

#[derive(Args)]
pub struct Restore {
    #[command(flatten)]
    of: OneTable,
    /// A commit's number as `history` lists it, or a time with its zone
    #[arg(value_parser = as_of)]
    as_of: AsOf,
}

fn as_of(text: &str) -> Result<AsOf, &'static str> {
    let time = || DateTime::parse_from_rfc3339(text).map(|time| AsOf::Time(time.timestamp_millis()));
    let parsed = text.parse().map(AsOf::Commit).or_else(|_| time());
    parsed.map_err(|_| "expected a commit's number, or a time such as 2025-03-01T08:00:00Z")
}

pub fn history(History { of, limit }: History, output: Output) -> Result<()> {
    let commits = of.target.open_to_read()?.table(&of.table)?.history(limit)?;
    let titles = [
        Number("COMMIT"),
        Number("TXN"),
        Text("TIME"),
        Text("OPERATION"),
        Number("ROWS"),
        Number("INSERTED"),
        Number("UPDATED"),
        Number("DELETED"),
        Text("USER"),
        Text("LABEL"),
    ];
    output.table(&commits, "No commits within the retention period.", titles, |commit| {
        [
            commit.commit_number.to_string(),
            optional(commit.txn_id.map(|txn| txn.0)),
            time(commit.time_ms),
            commit.operation.clone(),
            number(commit.rows),
            optional(commit.inserted.map(number)),
            optional(commit.updated.map(number)),
            optional(commit.deleted.map(number)),
            optional(commit.user.as_ref()),
            optional(commit.label.as_ref()),
        ]
    })
}

pub fn restore(Restore { of, as_of }: Restore, output: Output) -> Result<()> {
    let store = of.target.open()?;
    let table = store.table(&of.table)?;
    let commit = progress::spinning(output, format!("restore {}", of.table), || table.restore(as_of))?;
    write::report(&commit, format!("Restored {}", of.table), output)
}
