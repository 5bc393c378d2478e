//! Aborting.

use super::close;
use crate::compaction;
use crate::error::Reason;
use crate::locks::deadlock;
use crate::prelude::*;
use crate::records::{ABORTED, Charge, Debris, OPEN_TXNS, Outcome, Quota, TOUCHES, TXN_TABLES, Txn};
use crate::segments::staging;
use crate::statistics::custom;
use crate::statistics::foreign::reports;
use crate::txns::{debris, outcomes};

/// Ends a transaction as aborted, and gives the error that its owner will get from now on.
pub(crate) fn abort(db: &mut Db, txn: &Txn, cause: Error) -> Result<Error> {
    let message = format!("{} was aborted: {}; redo the work in a new transaction", txn.id, cause.message());
    let reason =
        cause.context().iter().fold(Error::new(cause.kind(), message), |reason, (key, value)| reason.with(key, value));
    let reason = reason.with("txn_id", txn.id);
    let waited_for =
        if reason.kind() == ErrorKind::Deadlock { deadlock::remember_victim(db, txn.id)? } else { Vec::new() };
    outcomes::record(db, txn, Outcome::Aborted((&reason).into(), waited_for));
    ABORTED.put(db, txn.id, txn);
    if let Some(user) = &txn.holder.owner {
        Quota::Aborts.count(db, user, txn.id.0, Charge::of(1))?;
    }
    for ((_, table), written) in TXN_TABLES.drain(db, (txn.id,))? {
        let mut left = Debris { write_ids: written.write_ids, ..Default::default() };
        left.unlisted.extend(written.allocated);
        left.partitions.extend(TOUCHES.drain(db, (txn.id, table))?.into_iter().map(|((.., partition), _)| partition));
        left.partitions.extend(reports::take(db, txn.id, table)?.into_keys());
        custom::unstage(db, txn.id, table);
        staging::take(db, txn.id, table)?.abandon_all(&mut left);
        debris::record(db, table, txn.id, left)?;
    }
    if let Some(job) = txn.compaction {
        compaction::merges::abandon(db, job, txn.id)?;
    }
    close(db, txn)?;
    let level = if cause.is(Reason::Routine) { tracing::Level::DEBUG } else { tracing::Level::INFO };
    db.log(level, format_args!("aborted {}: {cause}", txn.id));
    Ok(reason)
}

/// Gives the error to report. A write conflict aborts the transaction, although the call fails.
pub(super) fn if_conflict(db: &mut Db, txn: &Txn, cause: Error) -> Result<Error> {
    if cause.kind() != ErrorKind::WriteConflict {
        return Ok(cause);
    }
    abort(db, txn, cause).inspect(|_| db.keep())
}

/// Aborts it if it is open.
pub(crate) fn abort_because(db: &mut Db, id: TxnId, why: &str) -> Result<bool> {
    let Some(txn) = OPEN_TXNS.get(db, id)? else { return Ok(false) };
    abort(db, &txn, Error::new(ErrorKind::TxnAborted, why).because(Reason::Routine)).map(|_| true)
}

/// Names the caller, since the transaction's owner may be someone else.
fn on_request(db: &Db) -> String {
    let facts = describe_client(db.caller.user.as_deref(), db.caller.host.as_deref(), db.caller.pid).join(", ");
    format!("an abort was asked for{}{facts}", if facts.is_empty() { "" } else { " by " })
}

pub(crate) fn abort_txn(db: &mut Db, OneTxn { txn_id }: OneTxn) -> Result<()> {
    if abort_because(db, txn_id, &on_request(db))? {
        return Ok(());
    }
    let ended = outcomes::why_not_open(db, txn_id)?;
    if ended.kind().is_abort() { Ok(()) } else { Err(ended) }
}

pub(crate) fn abort_txns(db: &mut Db, args: AbortTxns) -> Result<()> {
    limits::check_count("transactions", args.txn_ids.len(), limits::ITEMS)?;
    // Youngest first, so that none is granted a lock that an older one is giving up.
    let ids: std::collections::BTreeSet<_> = args.txn_ids.into_iter().collect();
    let why = on_request(db);
    ids.into_iter().rev().try_for_each(|id| abort_because(db, id, &why).map(drop))
}
