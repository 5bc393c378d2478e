//! How transactions ended, kept for an hour so that asking again gives the same answer.

use serde::{Deserialize, Serialize};

use super::abort::{self, ABORTED};
use super::api::Commit;
use super::{REMEMBERED_MS, Txn};
use crate::db::{Cursor, Db, Shelf, Tag};
use crate::error::{Error, ErrorKind, Result};
use crate::ids::{LockId, TxnId};
use crate::locks::deadlock::DEADLOCKED;
use crate::vacuum;

const OUTCOMES: Shelf<TxnId, Ended> = Shelf::new(Tag::Outcomes);

#[derive(Serialize, Deserialize)]
struct Ended {
    time_ms: u64,
    outcome: Outcome,
    owner: Option<String>,
}

#[derive(Serialize, Deserialize)]
pub(super) enum Outcome {
    Committed(Commit),
    /// Why, and the locks that it was waiting for in a deadlock.
    Aborted(Error, Vec<LockId>),
}

pub(super) fn record(db: &mut Db, txn: &Txn, outcome: Outcome) {
    OUTCOMES.put(db, txn.id, &Ended { time_ms: db.now, outcome, owner: txn.holder.owner.clone() });
}

/// Whose it was, if its outcome is still known.
pub(crate) fn owner(db: &Db, id: TxnId) -> Result<Option<Option<String>>> {
    Ok(OUTCOMES.get(db, id)?.map(|ended| ended.owner))
}

pub(super) fn get(db: &Db, id: TxnId) -> Result<Option<Outcome>> {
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
        Some(Outcome::Aborted(reason, _)) => return Ok(reason),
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
            abort::delist_if_clean(db, *id)?;
        }
    }
    Ok(due.len())
}

/// Takes the details out of the reasons that may name a partition.
pub(crate) fn scrub(db: &mut Db, cursor: Cursor) -> Result<Option<Cursor>> {
    OUTCOMES.walk(db, cursor, |db, id, mut ended| {
        if let Outcome::Aborted(reason, _) = &mut ended.outcome
            && reason.kind() == ErrorKind::WriteConflict
        {
            let message = format!("{id} was aborted: it lost a write conflict; redo the work in a new transaction");
            if reason.message() != message {
                *reason = Error::new(ErrorKind::WriteConflict, message).with("txn_id", id);
                OUTCOMES.put(db, id, &ended);
                vacuum::note_removal(db)?;
            }
        }
        Ok(())
    })
}
