//! The commands and their arguments. The comments here are the help.

use std::ops::Deref;
use std::path::PathBuf;
use std::time::Duration;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, Parser, Subcommand, ValueHint};
use tracing::level_filters::LevelFilter;
use txnstore::operations::{Grant, Privilege, from_json};
use txnstore::{LockId, OpenOptions, Partition, Partitions, Result, Store, TxnId};

use super::exit;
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
    "txnstore append lake air.flights 2013.parquet --partition-by month",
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
    ])]
    Serve {
        #[command(flatten)]
        target: Target,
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
    /// Add the rows of Parquet files in one commit, making the store and the table if need be
    #[command(after_help = examples!["txnstore append lake air.flights 2013.parquet --partition-by month"])]
    Append(Append),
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

#[derive(Subcommand)]
pub enum Show {
    /// The tables, with their rows, files and size
    Tables {
        #[command(flatten)]
        target: Target,
        /// Only those of this [catalog.]database
        database: Option<String>,
    },
    /// The open and the aborted transactions
    #[command(alias = "transactions")]
    Txns(Target),
    /// Who holds which lock, who waits for whom, and since when
    Locks {
        #[command(flatten)]
        target: Target,
        /// Only those on this table
        table: Option<String>,
    },
    /// The compaction queue and its history
    Compactions(Target),
    /// Who may do what
    Grants {
        #[command(flatten)]
        target: Target,
        /// Only this user's
        user: Option<String>,
    },
}

#[derive(Subcommand)]
pub enum Token {
    /// Print a new token. The store keeps only its hash, so it cannot be shown again
    Create {
        #[command(flatten)]
        target: Target,
        /// Whose rights it carries
        user: String,
    },
    /// Revoke one token, or all of a user's
    Revoke {
        #[command(flatten)]
        target: Target,
        /// The token to revoke
        #[arg(value_name = "TOKEN", required_unless_present = "user")]
        revoked: Option<String>,
        /// Revoke all of this user's
        #[arg(long, conflicts_with = "revoked")]
        user: Option<String>,
    },
}

#[derive(Args)]
pub struct Target {
    /// The store's directory
    #[arg(value_hint = ValueHint::DirPath)]
    pub store: PathBuf,
    /// Act as this token's user
    #[arg(long, env = "TXNSTORE_TOKEN", hide_env_values = true)]
    token: Option<String>,
}

/// A store that is closed when the command is done with it.
pub struct Opened(Store);

impl Target {
    /// Fails if there is no store.
    pub fn open(&self) -> Result<Opened> {
        self.open_with(OpenOptions { create: false, ..Default::default() }).map(Opened)
    }

    pub fn open_or_create(&self) -> Result<Opened> {
        self.open_with(OpenOptions::default()).map(Opened)
    }

    pub fn open_with(&self, options: OpenOptions) -> Result<Store> {
        Store::open(&self.store, OpenOptions { token: self.token.clone(), ..options })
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

#[derive(Args)]
pub struct Append {
    #[command(flatten)]
    pub of: OneTable,
    /// Parquet files
    #[arg(required = true, value_name = "FILE")]
    pub files: Vec<PathBuf>,
    /// The partition keys of the table, if this makes it
    #[arg(long, value_name = "COLUMN", value_delimiter = ',')]
    pub partition_by: Vec<String>,
    /// Add the columns that the table lacks, where otherwise they are refused
    #[arg(long)]
    pub add_columns: bool,
    /// Shown with the commit in the table's history
    #[arg(long, value_name = "TEXT")]
    pub label: Option<String>,
}

#[derive(Args)]
pub struct Stats {
    #[command(flatten)]
    pub of: OneTable,
    /// count(*), count(COLUMN), min(COLUMN), max(COLUMN) or sum(COLUMN)
    #[arg(value_name = "EXPRESSION")]
    pub expressions: Vec<String>,
    /// Only this partition, such as year=2013/month=7
    #[arg(long, value_name = "NAME")]
    pub partition: Option<String>,
    /// Read the files whose statistics cannot answer exactly
    #[arg(long, requires = "expressions")]
    pub scan: bool,
}

#[derive(Args)]
pub struct Analyze {
    #[command(flatten)]
    pub of: OneTable,
    #[command(flatten)]
    pub partitions: SomePartitions,
}

#[derive(Args)]
pub struct Granting {
    #[command(flatten)]
    pub target: Target,
    /// As named in `token create`
    user: String,
    /// Each includes the one before
    #[arg(value_parser = PossibleValuesParser::new(["read", "modify", "admin"]).try_map(|name| from_json::<Privilege>(name.into())))]
    privilege: Privilege,
    /// On this catalog, in place of the store
    #[arg(long, value_name = "NAME", group = "object")]
    catalog: Option<String>,
    /// On this [catalog.]database
    #[arg(long, value_name = "NAME", group = "object")]
    database: Option<String>,
    /// On this [catalog.]database.table
    #[arg(long, value_name = "NAME", group = "object")]
    table: Option<String>,
}

impl Granting {
    pub fn grant(&self) -> Grant {
        let (catalog, database, table) = (self.catalog.clone(), self.database.clone(), self.table.clone());
        Grant { user: self.user.clone(), privilege: self.privilege, catalog, database, table }
    }
}

#[derive(Args)]
pub struct Compact {
    #[command(flatten)]
    pub of: OneTable,
    #[command(flatten)]
    pub partitions: SomePartitions,
    /// Merge only the deltas, and leave the base alone
    #[arg(long)]
    pub minor: bool,
}

#[derive(Args)]
pub struct Maintain {
    #[command(flatten)]
    pub target: Target,
    /// Keep replaced and dropped data for this long, in place of the store's retention_ms
    #[arg(long, value_name = "TIME", value_parser = humantime::parse_duration)]
    pub retention: Option<Duration>,
    /// Go on, round after round, until stopped
    #[arg(long)]
    pub watch: bool,
    /// The pause between rounds
    #[arg(long, value_name = "TIME", default_value = "30s", value_parser = pause, requires = "watch")]
    pub every: Duration,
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
