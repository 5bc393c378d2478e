//! The commands and their arguments. The comments here are the help.

use std::path::PathBuf;
use std::time::Duration;

use clap::{Parser, Subcommand, ValueHint};
use tracing::level_filters::LevelFilter;
use txnstore::{LockId, TxnId};

use super::access::{Granting, Token};
use super::exit;
use super::history::{History, Restore};
use super::moving::Move;
use super::show::Show;
use super::stats::Stats;
use super::target::Target;
use super::upkeep::{Analyze, Backup, Compact, Maintain};
use super::write::{Adopt, Append, Delete, Upsert};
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
    /// List a table's commits, newest first
    #[command(after_help = examples!["txnstore history lake air.flights --limit 5"])]
    History(History),
    /// Add the rows of Parquet files in one commit, making the store and the table if need be
    #[command(after_help = examples!["txnstore append lake air.flights flights.parquet --partition-by month"])]
    Append(Append),
    /// Replace the rows that have the same key as a row of these files, and add the others
    #[command(after_help = examples!["txnstore upsert lake air.flights corrections.parquet --on id"])]
    Upsert(Upsert),
    /// Delete the rows that match
    #[command(after_help = examples![
        r#"txnstore delete lake air.flights "carrier = 'UA' and month <= 2""#,
        r#"txnstore delete lake air.flights '{"carrier": "UA", "month": [1, 2]}'"#,
    ])]
    Delete(Delete),
    /// Bring back a table's rows as they were, in a new commit
    #[command(after_help = examples!["txnstore restore lake air.flights 2", "txnstore restore lake air.flights 2025-03-01T08:00:00Z"])]
    Restore(Restore),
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
    #[command(after_help = examples!["txnstore check lake"])]
    Check {
        #[command(flatten)]
        target: Target,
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

pub fn pause(text: &str) -> Result<Duration, String> {
    let allowed = Duration::from_millis(1)..=Duration::from_secs(365 * 24 * 3600);
    let pause = humantime::parse_duration(text).ok().filter(|pause| allowed.contains(pause));
    pause.ok_or_else(|| "expected a time from 1ms to 365d, such as 30s or 5m".to_owned())
}
