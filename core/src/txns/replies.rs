//! The answers that are remembered for calls with a `request_id`.

use serde::Deserialize;
use serde_json::Value as Json;

use super::REMEMBERED_MS;
use crate::db::vacuum;
use crate::prelude::*;
use crate::records::{Charge, Cursor, OPEN_TXNS, Quota, REPLIES, REPLIES_BY_AGE, Reply};
use crate::rights;

/// About what a reply's records take, beside its result and its key.
const OVERHEAD_BYTES: usize = 100;

/// A user's oldest answers give way to it, if they have too many.
pub(crate) fn remember(db: &mut Db, key: &str, reply: &Reply) -> Result<()> {
    let mut charged = None;
    if let Some(user) = db.acting_as.clone()
        && !rights::is_admin(db, &user)?
    {
        // Three records hold the key.
        let amount = (OVERHEAD_BYTES + 3 * key.len() + reply.result.to_string().len()) as u64;
        Quota::ReplyBytes.make_room(db, &user, amount, forget_charged)?;
        let id = Quota::ReplyBytes.next_id(db, &user)?;
        Quota::ReplyBytes.count(db, &user, id, Charge { amount, reply: Some((db.now, key.to_owned())) })?;
        charged = Some((user.to_string(), id));
    }
    REPLIES.put(db, key, reply);
    REPLIES_BY_AGE.put(db, (db.now, key), &charged);
    Ok(())
}

fn forget(db: &mut Db, time_ms: u64, key: &str) {
    REPLIES_BY_AGE.remove(db, (time_ms, key));
    REPLIES.remove(db, key);
}

pub(crate) fn forget_charged(db: &mut Db, _: u64, charge: &Charge) -> Result<bool> {
    if let Some((time_ms, key)) = &charge.reply {
        forget(db, *time_ms, key);
    }
    Ok(true)
}

pub(crate) fn prune(db: &mut Db, limit: usize) -> Result<usize> {
    let old = REPLIES_BY_AGE
        .all(db)
        .before((db.now.saturating_sub(REMEMBERED_MS), ""))
        .iter()
        .take(limit)
        .collect::<Result<Vec<_>>>()?;
    for ((time_ms, key), charged) in &old {
        forget(db, *time_ms, key);
        if let Some((user, id)) = charged {
            Quota::ReplyBytes.release(db, user, *id)?;
        }
    }
    Ok(old.len())
}

/// Takes out the results that name partitions, once they are of no use. A repeat still does not run.
pub(crate) fn scrub(db: &mut Db, cursor: Cursor) -> Result<Option<Cursor>> {
    REPLIES.walk(db, cursor, |db, key, reply| {
        let scrubbed = match txn_with_partitions(&reply.result) {
            Some(txn) if !OPEN_TXNS.contains(db, txn)? => {
                Reply { fingerprint: 0, result: Json::Null, scrubbed: Some(txn) }
            }
            // What is still there will be in the next listing.
            None if Vec::<Garbage>::deserialize(&reply.result).is_ok_and(|listing| !listing.is_empty()) => {
                Reply { result: Json::Array(Vec::new()), ..reply }
            }
            _ => return Ok(()),
        };
        REPLIES.put(db, &key, &scrubbed);
        vacuum::note_removal(db)
    })
}

/// The transaction that a result tells which partitions to write.
fn txn_with_partitions(result: &Json) -> Option<TxnId> {
    if let Ok(write) = WriteBegun::deserialize(result) {
        return write.directories.iter().any(|directory| !directory.partition.is_empty()).then_some(write.txn_id);
    }
    CompactionPlan::deserialize(result).ok().map(|plan| plan.txn_id)
}
