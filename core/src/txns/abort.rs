//! Aborting, and forgetting an abort once nothing of it is left.

use super::api::{AbortTxns, OneTxn};
use super::outcomes::{self, Outcome};
use super::touches::{TOUCHES, TXN_TABLES};
use super::{OPEN_TXNS, Txn, debris, identity};
use crate::access::quotas::{Charge, Quota};
use crate::db::{Cursor, Db, Shelf, Tag};
use crate::error::{Error, ErrorKind, Result};
use crate::ids::TxnId;
use crate::locks::deadlock;
use crate::segments::staging;
use crate::statistics::{custom, reports};
use crate::{compaction, limits};

/// The aborted transactions that snapshots still list. An id that is not listed reads as
/// committed, so one stays here for as long as its files may exist.
pub(super) const ABORTED: Shelf<TxnId, Txn> = Shelf::new(Tag::AbortedTxns);

/// Ends a transaction as aborted, and gives the error that its owner will get from now on.
pub(crate) fn abort(db: &mut Db, txn: &Txn, cause: Error) -> Result<Error> {
    let message = format!("{} was aborted: {}; redo the work in a new transaction", txn.id, cause.message());
    let reason =
        cause.context().iter().fold(Error::new(cause.kind(), message), |reason, (key, value)| reason.with(key, value));
    let reason = reason.with("txn_id", txn.id);
    let waited_for =
        if reason.kind() == ErrorKind::Deadlock { deadlock::remember_victim(db, txn.id)? } else { Vec::new() };
    outcomes::record(db, txn, Outcome::Aborted(reason.clone(), waited_for));
    ABORTED.put(db, txn.id, txn);
    if let Some(user) = &txn.holder.owner {
        Quota::Aborts.count(db, user, txn.id.0, Charge::of(1))?;
    }
    for ((_, table), written) in TXN_TABLES.drain(db, (txn.id,))? {
        let mut left = debris::Debris { write_ids: written.write_ids, ..Default::default() };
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
    txn.close(db)?;
    // A cause with no facts to it is a plain request, which is routine.
    let level = if cause.context().is_empty() { tracing::Level::DEBUG } else { tracing::Level::INFO };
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
    abort(db, &txn, Error::new(ErrorKind::TxnAborted, why)).map(|_| true)
}

/// Names the caller, since the transaction's owner may be someone else.
fn on_request(db: &Db) -> String {
    let facts = identity(db.caller.user.as_deref(), db.caller.host.as_deref(), db.caller.pid).join(", ");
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

pub(super) fn delist_if_clean(db: &mut Db, id: TxnId) -> Result<bool> {
    let is_clean = !debris::is_left_by(db, id)?;
    if is_clean {
        ABORTED.remove(db, id);
    }
    Ok(is_clean)
}

/// Forgets an abort and its reason, unless it left something to clean. Tells whether it is gone.
pub(crate) fn forget_if_clean(db: &mut Db, id: TxnId) -> Result<bool> {
    let is_clean = delist_if_clean(db, id)?;
    if is_clean {
        outcomes::forget(db, id)?;
    }
    Ok(is_clean)
}

/// Takes the aborts that left nothing off the lists. Their reasons stay for the rest of the hour.
pub(crate) fn delist_cleaned(db: &mut Db, cursor: Cursor) -> Result<Option<Cursor>> {
    ABORTED.walk(db, cursor, |db, id, _| delist_if_clean(db, id).map(drop))
}

pub(crate) fn clean_empty_aborted_txns(db: &mut Db) -> Result<()> {
    for id in ABORTED.all(db).keys().collect::<Result<Vec<_>>>()? {
        if delist_if_clean(db, id)? {
            outcomes::forget(db, id)?;
        }
    }
    Ok(())
}
