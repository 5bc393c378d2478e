//! Remembers the answer to each call that carries a `request_id`, so that it is safe to repeat.

use std::hash::Hasher;
use std::io;

use serde::{Deserialize, Serialize};
use serde_json::Value as Json;
use twox_hash::XxHash64;

use crate::access::quotas::{Charge, Quota};
use crate::access::{self, reclaim};
use crate::db::{Cursor, Db, Shelf, Tag};
use crate::error::{Error, ErrorKind, Result, quoted};
use crate::ids::TxnId;
use crate::operations::{Call, CompactionPlan, Garbage, Request, Response, WriteBegun};
use crate::txns::{OPEN_TXNS, REMEMBERED_MS, outcomes};
use crate::{limits, vacuum};

const REPLIES: Shelf<String, Reply> = Shelf::new(Tag::Replies);
/// Each has the user that it is counted against, and the id of that charge.
const BY_AGE: Shelf<(u64, String), Option<(String, u64)>> = Shelf::new(Tag::RepliesByAge);

/// About what a reply's records take, beside its result and its key.
const OVERHEAD_BYTES: usize = 100;

#[derive(Serialize, Deserialize)]
struct Reply {
    /// Tells a repeat from another request under the same id.
    fingerprint: u64,
    result: Json,
    /// The ended transaction that the result was for, if that has been scrubbed.
    #[serde(default)]
    scrubbed: Option<TxnId>,
}

impl Request {
    /// Whether a `request_id` makes it safe to send again.
    pub fn takes_request_id(&self) -> bool {
        self.writes() && !matches!(self, Self::create_token(_))
    }
}

pub(super) fn apply_once(db: &mut Db, call: Call) -> Result<Response> {
    call.behalf.require_token(db)?;
    let Some(id) = &call.request_id else { return call.request.apply(db) };
    limits::check_text("request_id", id, limits::TEXT_BYTES)?;
    if !call.request.takes_request_id() {
        return Err(Error::invalid("create_token takes no request_id, since its answer must not be stored"));
    }
    let (name, user) = (call.request.name(), &db.acting_as);
    let hash = |text: String| XxHash64::oneshot(0, text.as_bytes());
    // Each user has ids of their own.
    let key = &format!("{:x}/{id}", hash(format!("{user:?}")));
    let fingerprint = fingerprint(&format!("{user:?}{name}"), &call.request)?;
    match REPLIES.get(db, key)? {
        Some(Reply { scrubbed: Some(txn), .. }) => Err(outcomes::why_not_open(db, txn)?),
        Some(reply) if reply.fingerprint == fingerprint => {
            // An answer that tells more than that the call took effect is only for those who still have the right.
            if !matches!(reply.result, Json::Null | Json::Bool(_)) {
                call.request.authorize(db).map_err(|error| error.about("the call has already taken effect"))?;
            }
            Response::from_json(name, reply.result)
        }
        Some(_) => Err(Error::invalid(format!("request_id {} was used for a different request", quoted(id)))),
        None => {
            let response = call.request.apply(db)?;
            remember(db, key, &Reply { fingerprint, result: response.to_json()?, scrubbed: None }).map(|()| response)
        }
    }
}

/// A hash of the request's JSON, which is never held whole.
fn fingerprint(caller_and_name: &str, request: &Request) -> Result<u64> {
    struct Hashing(XxHash64);
    impl io::Write for Hashing {
        fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
            self.0.write(bytes);
            Ok(bytes.len())
        }

        fn flush(&mut self) -> io::Result<()> {
            Ok(())
        }
    }
    let mut hashing = Hashing(XxHash64::with_seed(0));
    hashing.0.write(caller_and_name.as_bytes());
    let written = match request {
        // The rest is filled in from the disk, which the first attempt has changed.
        Request::create_table(definition) => serde_json::to_writer(&mut hashing, &definition.table),
        request => serde_json::to_writer(&mut hashing, request),
    };
    written.map(|()| hashing.0.finish()).map_err(|cause| Error::new(ErrorKind::Internal, cause.to_string()))
}

/// A user's oldest answers give way to it, if they have too many.
fn remember(db: &mut Db, key: &str, reply: &Reply) -> Result<()> {
    let mut charged = None;
    if let Some(user) = db.acting_as.clone()
        && !access::is_admin(db, &user)?
    {
        // Three records hold the key.
        let amount = (OVERHEAD_BYTES + 3 * key.len() + reply.result.to_string().len()) as u64;
        reclaim::make_room(db, Quota::ReplyBytes, &user, amount)?;
        let id = Quota::ReplyBytes.next_id(db, &user)?;
        Quota::ReplyBytes.count(db, &user, id, Charge { amount, reply: Some((db.now, key.to_owned())) })?;
        charged = Some((user.to_string(), id));
    }
    REPLIES.put(db, key, reply);
    BY_AGE.put(db, (db.now, key), &charged);
    Ok(())
}

pub(crate) fn forget(db: &mut Db, time_ms: u64, key: &str) {
    BY_AGE.remove(db, (time_ms, key));
    REPLIES.remove(db, key);
}

pub(crate) fn prune(db: &mut Db, limit: usize) -> Result<usize> {
    let old = BY_AGE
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
