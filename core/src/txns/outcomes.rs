//! How transactions ended, kept for an hour so that asking again gives the same answer.

use super::{REMEMBERED_MS, debris};
use crate::db::vacuum;
use crate::prelude::*;
use crate::records::{ABORTED, Charge, Cursor, DEADLOCKED, Ended, OUTCOMES, Outcome, Txn};

pub(crate) fn record(db: &mut Db, txn: &Txn, outcome: Outcome) {
    debug_assert!(!OUTCOMES.contains(db, txn.id).unwrap_or_default(), "a transaction ends once");
    OUTCOMES.put(db, txn.id, &Ended { time_ms: db.now, outcome, owner: txn.holder.owner.clone() });
}

/// Whose it was, if its outcome is still known.
pub(crate) fn owner(db: &Db, id: TxnId) -> Result<Option<Option<String>>> {
    Ok(OUTCOMES.get(db, id)?.map(|ended| ended.owner))
}

pub(crate) fn get(db: &Db, id: TxnId) -> Result<Option<Outcome>> {
    Ok(OUTCOMES.get(db, id)?.map(|ended| ended.outcome))
}

pub(super) fn forget(db: &mut Db, id: TxnId) -> Result<()> {
    if let Some(Ended { outcome: Outcome::Aborted(_, locks), .. }) = OUTCOMES.take(db, id)? {
        locks.into_iter().for_each(|lock| DEADLOCKED.remove(db, lock));
    }
    Ok(())
}

pub(crate) fn why_not_open(db: &Db, id: TxnId) -> Result<Error> {
    let (kind, message) = match get(db, id)? {
        Some(Outcome::Aborted(reason, _)) => return Ok(reason.into()),
        Some(Outcome::Committed(_)) => {
            (ErrorKind::NoSuchTxn, format!("{id} has already committed; open a new transaction"))
        }
        None if ABORTED.contains(db, id)? => {
            (ErrorKind::TxnAborted, format!("{id} was aborted; redo the work in a new transaction"))
        }
        None if (1..=db.counters.txn).contains(&id.0) => {
            (ErrorKind::NoSuchTxn, format!("{id} has ended; open a new transaction"))
        }
        None => (ErrorKind::NoSuchTxn, format!("{id} was never opened")),
    };
    Ok(Error::new(kind, message).with("txn_id", id))
}

/// Ids end nearly in order, so only the lowest need be looked at.
pub(crate) fn prune(db: &mut Db, limit: usize) -> Result<usize> {
    let is_due = |entry: &Result<(TxnId, Ended)>| {
        entry.as_ref().map_or(true, |(_, ended)| db.is_older(ended.time_ms, REMEMBERED_MS))
    };
    let due = OUTCOMES.all(db).iter().take(limit).take_while(is_due).collect::<Result<Vec<_>>>()?;
    for (id, ended) in &due {
        forget(db, *id)?;
        if let Outcome::Aborted(..) = ended.outcome {
            delist_if_clean(db, *id)?;
        }
    }
    Ok(due.len())
}

/// Takes the details out of the reasons that may name a partition.
pub(crate) fn scrub(db: &mut Db, cursor: Cursor) -> Result<Option<Cursor>> {
    OUTCOMES.walk(db, cursor, |db, id, mut ended| {
        if let Outcome::Aborted(reason, _) = &mut ended.outcome
            && reason.kind == ErrorKind::WriteConflict
        {
            let message = format!("{id} was aborted: it lost a write conflict; redo the work in a new transaction");
            if reason.message != message {
                *reason = (&Error::new(ErrorKind::WriteConflict, message).with("txn_id", id)).into();
                OUTCOMES.put(db, id, &ended);
                vacuum::note_removal(db)?;
            }
        }
        Ok(())
    })
}

pub(crate) fn delist_if_clean(db: &mut Db, id: TxnId) -> Result<bool> {
    let is_clean = !debris::is_left_by(db, id)?;
    if is_clean {
        ABORTED.remove(db, id);
    }
    Ok(is_clean)
}

/// Forgets an abort and its reason, unless it left something to clean. Tells whether it is gone.
pub(crate) fn forget_if_clean(db: &mut Db, id: u64, _: &Charge) -> Result<bool> {
    let id = TxnId(id);
    let is_clean = delist_if_clean(db, id)?;
    if is_clean {
        forget(db, id)?;
    }
    Ok(is_clean)
}

/// Takes the aborts that left nothing off the lists. Their reasons stay for the rest of the hour.
pub(crate) fn delist_cleaned(db: &mut Db, cursor: Cursor) -> Result<Option<Cursor>> {
    ABORTED.walk(db, cursor, |db, id, _| delist_if_clean(db, id).map(drop))
}

pub(crate) fn clean_empty_aborted_txns(db: &mut Db) -> Result<()> {
    for id in ABORTED.all(db).key_list()? {
        forget_if_clean(db, id.0, &Charge::default())?;
    }
    Ok(())
}
