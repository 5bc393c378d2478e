//! A table's past: `history`, `restore` and `tag`.

use clap::Args;
use serde_json::json;
use txnstore::operations::{AsOf, CreateTag};
use txnstore::{RestoreOptions, Result};

use super::args::{as_of, unless_empty};
use super::output::Title::{Number, Text};
use super::target::{OneTable, Target};
use super::words::{number, optional, time};
use super::write::{Change, report};
use super::{Output, progress};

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
    change: Change,
    /// A commit's number as `history` lists it, or a time with its zone
    #[arg(value_parser = as_of, required_unless_present = "tag")]
    as_of: Option<AsOf>,
    /// In place of a commit or a time
    #[arg(long, value_name = "NAME", conflicts_with = "as_of")]
    tag: Option<String>,
    /// Also bring back the columns, the key and the other rules of that moment
    #[arg(long)]
    schema: bool,
}

#[derive(Args)]
pub struct Tag {
    #[command(flatten)]
    target: Target,
    /// Such as 2025-q1; `show tags` lists them
    name: String,
    /// A commit's number or a time; by default the latest commit
    #[arg(long, value_parser = as_of)]
    as_of: Option<AsOf>,
    /// Keep only this table; may be repeated
    #[arg(long = "table", value_name = "NAME")]
    tables: Vec<String>,
    /// Also keep every later change, for a reader of `changes`
    #[arg(long)]
    hold_history: bool,
    /// Move the tag if it is there already
    #[arg(long)]
    replace: bool,
    /// Remove the tag
    #[arg(long, conflicts_with_all = ["as_of", "tables", "hold_history", "replace"])]
    drop: bool,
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

pub fn restore(Restore { change, as_of, tag, schema }: Restore, output: Output) -> Result<()> {
    let store = change.of.target.open()?;
    let (table, options) = (change.table(&store)?, RestoreOptions { schema, ..Default::default() });
    let commit = progress::spinning(output, format!("restore {}", change.of.table), || match as_of {
        Some(as_of) => table.restore_with(as_of, options),
        None => table.restore_tag(&tag.unwrap_or_default(), options),
    })?;
    report(&commit, format!("Restored {}", change.of.table), output)
}

pub fn tag(Tag { target, name, as_of, tables, hold_history, replace, drop }: Tag, output: Output) -> Result<()> {
    let store = target.open()?;
    if drop {
        store.drop_tag(&name)?;
        return output.line(&json!({"dropped": name}), format!("Dropped the tag {name}."));
    }
    let tables = unless_empty(tables);
    let commit =
        store.tag(CreateTag { name: name.clone(), as_of, tables, hold_history, replace, ..Default::default() })?;
    output.line(&json!({"name": name, "commit_number": commit}), format!("Tagged commit {commit} as {name}."))
}
