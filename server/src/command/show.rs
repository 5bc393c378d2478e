//! `txnstore show`.

use clap::Subcommand;
use serde::Serialize;
use txnstore::operations::{Blocker, LockInfo, LockState, ShowGrants, ShowLocks, TableInfo, TxnState};
use txnstore::{ErrorKind, Result, Store};

use super::output::Title::{Number, Text};
use super::target::Target;
use super::words::{age, number, optional, size, time, who};
use super::{Output, access};
use crate::wire_name;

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
    /// Who holds which lock or mutex, who waits for whom, and since when
    Locks {
        #[command(flatten)]
        target: Target,
        /// Only those on this table
        table: Option<String>,
    },
    /// The compaction queue and its history
    Compactions(Target),
    /// The tags, with the commits that they keep
    Tags(Target),
    /// Who may do what
    Grants {
        #[command(flatten)]
        target: Target,
        /// Only this user's
        user: Option<String>,
    },
}

pub fn show(what: Show, output: Output) -> Result<()> {
    match what {
        Show::Tables { target, database } => tables(&*target.open_to_read()?, database.as_deref(), output),
        Show::Txns(target) => txns(&*target.open_to_read()?, output),
        Show::Locks { target, table } => locks(&*target.open_to_read()?, table, output),
        Show::Grants { target, user } => grants(&*target.open_to_read()?, user, output),
        Show::Tags(target) => tags(&*target.open_to_read()?, output),
        Show::Compactions(target) => compactions(&*target.open_to_read()?, output),
    }
}

#[derive(Serialize)]
pub struct TableSummary {
    name: String,
    managed: bool,
    location: String,
    partition_keys: Vec<String>,
    /// These three are unknown while they are stale.
    pub row_count: Option<u64>,
    pub file_count: Option<u64>,
    total_size: Option<u64>,
}

pub fn summarize(store: &Store, name: &str) -> Result<TableSummary> {
    let table = store.table(name)?;
    let (TableInfo { name, managed, location, partition_keys, .. }, statistics) =
        (table.info()?, table.list_statistics()?);
    let [row_count, file_count, total_size] =
        ["row_count", "file_count", "total_size"].map(|name| statistics.get(name)?.value.as_ref()?.0.as_u64());
    Ok(TableSummary { name, managed, location, partition_keys, row_count, file_count, total_size })
}

fn tags(store: &Store, output: Output) -> Result<()> {
    let titles = [Text("TAG"), Number("COMMIT"), Text("TABLES"), Text("KEEPS"), Text("MADE"), Text("USER")];
    output.table(&store.ops().list_tags()?, "No tags.", titles, |tag| {
        [
            tag.name.clone(),
            tag.commit_number.to_string(),
            tag.tables.as_ref().map_or("*".to_owned(), |tables| tables.join(",")),
            if tag.hold_history { "history" } else { "commit" }.to_owned(),
            time(tag.created_ms),
            optional(tag.user.as_ref()),
        ]
    })
}

fn tables(store: &Store, database: Option<&str>, output: Output) -> Result<()> {
    let was_dropped = |summary: &Result<_>| matches!(summary, Err(error) if error.kind() == ErrorKind::NotFound);
    let summaries = store.tables(database)?.into_iter().map(|name| summarize(store, &name));
    let summaries = summaries.filter(|summary| !was_dropped(summary)).collect::<Result<Vec<_>>>()?;
    let titles = [
        Text("TABLE"),
        Text("KIND"),
        Number("ROWS"),
        Number("FILES"),
        Number("SIZE"),
        Text("PARTITIONED BY"),
        Text("LOCATION"),
    ];
    output.table(&summaries, "No tables. `txnstore append` makes one.", titles, |table| {
        [
            table.name.clone(),
            if table.managed { "managed" } else { "foreign" }.to_owned(),
            optional(table.row_count.map(number)),
            optional(table.file_count.map(number)),
            optional(table.total_size.map(size)),
            table.partition_keys.join(","),
            table.location.clone(),
        ]
    })
}

fn grants(store: &Store, user: Option<String>, output: Output) -> Result<()> {
    let titles = [Text("USER"), Text("PRIVILEGE"), Text("ON")];
    output.table(&store.ops().show_grants(ShowGrants { user, ..Default::default() })?, "No grants.", titles, |grant| {
        [grant.user.clone(), grant.privilege.to_string(), access::object(&grant.catalog, &grant.database, &grant.table)]
    })
}

fn txns(store: &Store, output: Output) -> Result<()> {
    let titles = [Number("TXN"), Text("STATE"), Text("STARTED"), Number("AGE"), Number("SILENT"), Text("WHO")];
    output.table(&store.ops().get_open_txns_info()?, "No open or aborted transactions.", titles, |txn| {
        [
            txn.id.0.to_string(),
            wire_name(&txn.state),
            time(txn.started_ms),
            age(txn.started_ms),
            optional((txn.state == TxnState::Open).then(|| age(txn.last_heartbeat_ms))),
            who(&txn.user, &txn.host, txn.pid, &txn.label),
        ]
    })
}

fn locks(store: &Store, table: Option<String>, output: Output) -> Result<()> {
    let locks = store.ops().show_locks(ShowLocks { table, mutexes: true, ..Default::default() })?;
    let titles = [
        Number("LOCK"),
        Number("TXN"),
        Text("STATE"),
        Text("TYPE"),
        Text("ON"),
        Text("SINCE"),
        Number("FOR"),
        Text("WHO"),
        Text("BLOCKED BY"),
    ];
    output.table(&locks, "No locks.", titles, |lock| {
        [
            lock.lock_id.0.to_string(),
            optional(lock.txn_id.map(|txn| txn.0)),
            wire_name(&lock.state),
            wire_name(&lock.r#type),
            target(lock),
            time(lock.since_ms),
            age(lock.since_ms),
            who(&lock.user, &lock.host, lock.pid, &lock.agent),
            lock.blocked_by.iter().map(blocker).collect::<Vec<_>>().join("; "),
        ]
    })
}

fn target(lock: &LockInfo) -> String {
    match (&lock.table, &lock.partition) {
        (Some(table), Some(partition)) => format!("{table}/{partition}"),
        (Some(table), None) => table.clone(),
        (None, _) => lock.mutex.as_ref().map_or_else(|| format!("{}.*", lock.database), |key| format!("mutex {key}")),
    }
}

fn blocker(blocker: &Blocker) -> String {
    let facts = [
        optional(blocker.txn_id.map(|txn| format!("txn {}", txn.0))),
        who(&blocker.user, &blocker.host, blocker.pid, &blocker.label),
        format!("{} {}", if blocker.state == LockState::Acquired { "held" } else { "waiting" }, age(blocker.since_ms)),
    ];
    let facts: Vec<_> = facts.into_iter().filter(|fact| !fact.is_empty()).collect();
    format!("lock {} ({})", blocker.lock_id.0, facts.join(", "))
}

fn compactions(store: &Store, output: Output) -> Result<()> {
    let titles = [
        Number("JOB"),
        Text("TABLE"),
        Text("PARTITION"),
        Text("TYPE"),
        Text("STATE"),
        Text("QUEUED"),
        Text("WORKER"),
        Text("ERROR"),
    ];
    output.table(&store.ops().show_compact()?, "No compactions.", titles, |job| {
        [
            job.id.to_string(),
            job.table.clone(),
            optional(job.partition.as_ref()),
            wire_name(&job.r#type),
            wire_name(&job.state),
            time(job.queued_ms),
            optional(job.worker_id.as_ref()),
            optional(job.error.as_ref()),
        ]
    })
}
