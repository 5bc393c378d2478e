//! `txnstore show`.

use txnstore::operations::{Blocker, LockInfo, LockState, ShowLocks, TxnState};
use txnstore::{Result, Store};

use super::Output;
use super::args::Show;
use super::output::Title::{Number, Text};
use super::words::{age, optional, time, who};
use crate::wire_name;

pub fn show(what: Show, output: Output) -> Result<()> {
    match what {
        Show::Tables { target, database } => tables(&*target.open()?, database.as_deref(), output),
        Show::Txns(target) => txns(&*target.open()?, output),
        Show::Locks { target, table } => locks(&*target.open()?, table, output),
        Show::Compactions(target) => compactions(&*target.open()?, output),
    }
}

fn tables(store: &Store, database: Option<&str>, output: Output) -> Result<()> {
    output.table(&store.tables(database)?, "No tables.", [Text("TABLE")], |name| [name.clone()])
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
    let locks = store.ops().show_locks(ShowLocks { table, ..Default::default() })?;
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
        (None, _) => format!("{}.*", lock.database),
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
