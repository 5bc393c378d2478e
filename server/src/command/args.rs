//! The commands and their arguments. The comments here are the help.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use chrono::DateTime;
use clap::{Parser, Subcommand, ValueHint};
use tracing::level_filters::LevelFilter;
use txnstore::operations::AsOf;
use txnstore::{DataType, Error, LockId, TxnId, quoted};

use super::access::{Granting, Token};
use super::edit::{Delete, Update};
use super::exit;
use super::export::{Export, ExportIceberg};
use super::history::{History, Restore, Tag};
use super::lock::Lock;
use super::moving::Move;
use super::read::{Changes, Scan, Wait};
use super::show::Show;
use super::stats::Stats;
use super::tables::{Alter, Create};
use super::target::{OneTable, Target};
use super::upkeep::{Analyze, Backup, Compact, Maintain};
use super::write::{Adopt, Append, Merge, Overwrite, Upsert};
use crate::serve;

macro_rules! examples {
    ($($line:literal),+ $(,)?) => { concat!("Examples:", $("\n  ", $line),+) };
}

/// Transactional Parquet tables that many processes share: see a store, mend it, load it and serve it.
#[derive(Parser)]
#[command(name = "txnstore", version, max_term_width = 120, after_long_help = format!("{EXAMPLES}\n\n{}", exit::HELP))]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    #[command(subcommand)]
    pub command: Command,
    /// Write results, errors and logs as JSON, one value to a line
    #[arg(long, global = true, help_heading = "Output")]
    pub json: bool,
    /// Log to standard error from this level up: off, error, warn, info or debug
    #[arg(long, global = true, value_name = "LEVEL", env = "TXNSTORE_LOG", help_heading = "Output")]
    pub log: Option<LevelFilter>,
}

const EXAMPLES: &str = examples![
    "txnstore append lake air.flights flights.parquet --partition-by month",
    "txnstore stats lake air.flights 'count(*)' 'max(dep_delay)'",
    "txnstore scan lake air.flights --where 'dep_delay > 60' --limit 20",
    "txnstore show locks lake",
    "txnstore serve lake",
];

#[derive(Subcommand)]
pub enum Command {
    /// Serve a store over HTTP, with a console, and keep it in shape
    #[command(after_help = examples![
        "txnstore serve lake",
        "txnstore serve lake --http 0.0.0.0:8443 --auth --tls-cert chain.pem --tls-key key.pem",
        "txnstore serve postgresql://txnstore@db.internal/lake",
    ])]
    Serve {
        /// The store's directory or postgresql:// URL; the store is made if it is missing
        #[arg(value_hint = ValueHint::DirPath)]
        store: PathBuf,
        #[command(flatten)]
        options: serve::Options,
    },
    /// List what a store holds, and what is going on in it
    #[command(subcommand, after_help = examples!["txnstore show tables lake", "txnstore show locks lake --json"])]
    Show(Show),
    /// A table's columns and statistics, or exact aggregates that read no data
    #[command(after_help = examples![
        "txnstore stats lake air.flights",
        "txnstore stats lake air.flights 'count(*)' 'max(dep_delay)' --partition month=7",
    ])]
    Stats(Stats),
    /// Print a table's rows: as a table on a terminal, or as CSV, JSON or Parquet
    #[command(after_help = examples![
        "txnstore scan lake air.flights --where 'dep_delay > 60' --columns carrier,dep_delay --limit 20",
        "txnstore scan lake air.flights --format json",
    ])]
    Scan(Scan),
    /// Print the rows that commits have inserted, updated and deleted
    #[command(after_help = examples!["txnstore changes lake air.flights --since 1"])]
    Changes(Changes),
    /// Copy a table's rows to a new directory of plain Parquet
    #[command(after_help = examples!["txnstore export lake air.flights late --where 'dep_delay > 0'"])]
    Export(Export),
    /// Print the location of Iceberg metadata for a table, which other engines read
    #[command(after_help = examples!["txnstore export-iceberg lake air.flights"])]
    ExportIceberg(ExportIceberg),
    /// Wait for a later commit, and print its number
    #[command(after_help = examples!["txnstore wait lake 1 --table air.flights --timeout 1m"])]
    Wait(Wait),
    /// List a table's commits, newest first
    #[command(after_help = examples!["txnstore history lake air.flights --limit 5"])]
    History(History),
    /// Make a table, and the store if need be
    #[command(after_help = examples![
        "txnstore create lake shop.orders id=int64 day=date 'total=decimal(9,2)' --primary-key id",
    ])]
    Create(Create),
    /// Change a table's columns, rules or properties in one commit
    #[command(after_help = examples![
        "txnstore alter lake shop.orders --rename total=amount --cast 'amount=decimal(18,2)' --add note=string",
    ])]
    Alter(Alter),
    /// Drop a table; its files stay for the retention
    #[command(after_help = examples!["txnstore drop lake shop.orders"])]
    Drop(OneTable),
    /// Add the rows of files in one commit, making the store and the table if need be
    #[command(after_help = examples![
        "txnstore append lake air.flights flights.parquet --partition-by month",
        "txnstore append lake air.planes planes.csv --null NA",
    ])]
    Append(Append),
    /// Replace a table's rows, or those of some partitions, with the rows of these files
    #[command(after_help = examples!["txnstore overwrite lake air.flights flights.parquet --dynamic"])]
    Overwrite(Overwrite),
    /// Replace the rows that have the same key as a row of these files, and add the others
    #[command(after_help = examples!["txnstore upsert lake air.flights corrections.parquet --on id"])]
    Upsert(Upsert),
    /// Update or delete the rows that have the same key as a row of these files, and insert the others
    #[command(after_help = examples![
        r#"txnstore merge lake air.flights events.jsonl --on id --delete-if "source.op = 'D'" --latest-by lsn"#,
    ])]
    Merge(Merge),
    /// Set some columns of the rows that match
    #[command(after_help = examples!["txnstore update lake air.flights --set 'dep_delay=dep_delay + 1' --where 'id = 3'"])]
    Update(Update),
    /// Delete the rows that match
    #[command(after_help = examples![
        r#"txnstore delete lake air.flights "carrier = 'UA' and month <= 2""#,
        r#"txnstore delete lake air.flights '{"carrier": "UA", "month": [1, 2]}'"#,
    ])]
    Delete(Delete),
    /// Bring back a table's rows as they were, in a new commit
    #[command(after_help = examples!["txnstore restore lake air.flights 2", "txnstore restore lake air.flights 2025-03-01T08:00:00Z"])]
    Restore(Restore),
    /// Keep a commit under a name, whatever the retention, or drop such a tag
    #[command(after_help = examples!["txnstore tag lake 2025-q1", "txnstore tag lake 2025-q1 --drop"])]
    Tag(Tag),
    /// Run a command while a mutex or a table's lock is held, and stop it if that is lost
    #[command(after_help = examples![
        "txnstore lock lake nightly --timeout 0s -- sh -c 'echo only one at a time'",
        "txnstore lock lake air.flights --table --type exclusive_write -- ls lake",
    ])]
    Lock(Lock),
    /// Make a table of the Parquet files that are in a directory, without copying them
    #[command(after_help = examples!["txnstore adopt lake air.archive archive --partition-by month"])]
    Adopt(Adopt),
    /// Abort transactions, which frees their locks
    #[command(after_help = examples!["txnstore abort lake 7 8"])]
    Abort {
        #[command(flatten)]
        target: Target,
        /// As `show txns` lists them
        #[arg(required = true, value_name = "TXN_ID", value_parser = |text: &str| id(text, "txnid:").map(TxnId))]
        txn_ids: Vec<TxnId>,
    },
    /// Free a lock that no transaction holds, or withdraw one that is waiting
    #[command(after_help = examples!["txnstore unlock lake 3"])]
    Unlock {
        #[command(flatten)]
        target: Target,
        /// As `show locks` lists it
        #[arg(value_parser = |text: &str| id(text, "lockid:").map(LockId))]
        lock_id: LockId,
    },
    /// Merge a table's small files now; it blocks no reader and no writer
    #[command(after_help = examples!["txnstore compact lake air.flights --partition month=7"])]
    Compact(Compact),
    /// Take a table's statistics from its files again, and estimate its distinct counts
    #[command(after_help = examples!["txnstore analyze lake air.flights"])]
    Analyze(Analyze),
    /// End what has timed out, compact what needs it, and delete what nobody can see
    #[command(after_help = examples!["txnstore maintain lake --retention 0s", "txnstore maintain lake --watch --every 5m"])]
    Maintain(Maintain),
    /// Check the records against one another, and each data file against its record
    #[command(after_help = examples!["txnstore check lake", "txnstore check lake --deep"])]
    Check {
        #[command(flatten)]
        target: Target,
        /// Also read every byte of the live files
        #[arg(long)]
        deep: bool,
    },
    /// Copy a store, as of one moment, while it is in use
    #[command(after_help = examples!["txnstore backup lake lake-copy"])]
    Backup(Backup),
    /// Take over the tables' locations after a move to another disk, or after older records were put back
    #[command(after_help = examples!["txnstore claim lake"])]
    Claim {
        #[command(flatten)]
        target: Target,
    },
    /// Move a store's records from a directory to PostgreSQL, or back, with every id intact
    #[command(after_help = examples!["txnstore move lake postgresql://txnstore@db.internal/lake"])]
    Move(Move),
    /// Make and revoke the tokens that `serve --auth` asks for
    #[command(subcommand, after_help = examples!["txnstore token create lake ada", "txnstore token revoke lake --user ada"])]
    Token(Token),
    /// Give a user a privilege on the store, or on a part of it
    #[command(after_help = examples!["txnstore grant lake ada admin", "txnstore grant lake etl modify --database air"])]
    Grant(Granting),
    /// Take a privilege back, with those that include it
    #[command(after_help = examples!["txnstore revoke lake etl modify --database air"])]
    Revoke(Granting),
    /// Run any operation, and print its result as JSON
    #[command(after_help = examples![r#"txnstore call lake open_txns '{"count": 2}'"#, "txnstore call lake get_conf"])]
    Call {
        #[command(flatten)]
        target: Target,
        /// Such as open_txns or set_conf
        operation: String,
        /// An object of its arguments, or - to read one from standard input
        #[arg(value_name = "JSON")]
        arguments: Option<String>,
    },
    /// Print a script that completes these commands in a shell
    #[command(after_help = examples!["source <(txnstore completions bash)"])]
    Completions { shell: clap_complete::Shell },
}

/// An id, bare or as messages write it.
fn id(text: &str, prefix: &str) -> Result<u64, String> {
    text.strip_prefix(prefix).unwrap_or(text).parse().map_err(|_| format!("expected a number, such as 7 or {prefix}7"))
}

pub fn as_of(text: &str) -> Result<AsOf, &'static str> {
    let time = || DateTime::parse_from_rfc3339(text).map(|time| AsOf::Time(time.timestamp_millis()));
    let parsed = text.parse().map(AsOf::Commit).or_else(|_| time());
    parsed.map_err(|_| "expected a commit's number, or a time such as 2025-03-01T08:00:00Z")
}

/// `name=value`, or as SQL has it `name = value`.
pub fn pair(text: &str) -> Result<(String, String), &'static str> {
    let (name, value) = text.split_once('=').ok_or("expected a name, an = and then the rest")?;
    Ok((name.trim().to_owned(), value.trim().to_owned()))
}

pub fn typed_column(text: &str) -> Result<(String, DataType), String> {
    let (name, data_type) = pair(text).map_err(|_| "expected a column and its type, such as id=int64")?;
    Ok((name, data_type.parse().map_err(|error: Error| error.message().to_owned())?))
}

/// The pairs that an option was given, unless a name comes twice.
pub fn distinct<T>(
    option: &str,
    pairs: impl IntoIterator<Item = (String, T)>,
) -> txnstore::Result<BTreeMap<String, T>> {
    let mut all = BTreeMap::new();
    for (name, value) in pairs {
        if all.insert(name.clone(), value).is_some() {
            return Err(Error::invalid(format!("{option}: {} is given twice", quoted(&name))));
        }
    }
    Ok(all)
}

/// An option that was left out stands for all.
pub fn unless_empty(names: Vec<String>) -> Option<Vec<String>> {
    Some(names).filter(|names| !names.is_empty())
}

pub fn pause(text: &str) -> Result<Duration, String> {
    let allowed = Duration::from_millis(1)..=Duration::from_secs(365 * 24 * 3600);
    let pause = humantime::parse_duration(text).ok().filter(|pause| allowed.contains(pause));
    pause.ok_or_else(|| "expected a time from 1ms to 365d, such as 30s or 5m".to_owned())
}
