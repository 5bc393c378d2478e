//! Remembers the answer to each call that carries a `request_id`, so that it is safe to repeat.

use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use crate::db::{Db, Shelf, Tag};
use crate::error::{Error, Result, quoted};
use crate::limits;
use crate::operations::{Call, Request, Response};
use crate::txns::REMEMBERED_MS;

const REPLIES: Shelf<String, Reply> = Shelf::new(Tag::Replies);
const BY_AGE: Shelf<(u64, String), ()> = Shelf::new(Tag::RepliesByAge);

#[derive(Serialize, Deserialize)]
struct Reply {
    /// Tells a repeat from another request under the same id.
    fingerprint: u64,
    result: Json,
}

impl Request {
    /// Whether a `request_id` makes it safe to send again.
    pub fn takes_request_id(&self) -> bool {
        self.writes() && !matches!(self, Self::create_token(_))
    }
}

pub(super) fn apply_once(db: &mut Db, call: Call) -> Result<Response> {
    let Some(id) = &call.request_id else { return call.request.apply(db) };
    limits::check_text("request_id", id, limits::TEXT_BYTES)?;
    if !call.request.takes_request_id() {
        return Err(Error::invalid("create_token takes no request_id, since its answer must not be stored"));
    }
    let (name, user) = (call.request.name(), &db.acting_as);
    let hash = |text: String| twox_hash::XxHash64::oneshot(0, text.as_bytes());
    // Each user has ids of their own.
    let key = &format!("{:x}/{id}", hash(format!("{user:?}")));
    let arguments = match &call.request {
        // The rest is filled in from the disk, which the first attempt has changed.
        Request::create_table(definition) => definition.table.as_str().into(),
        request => request.arguments()?,
    };
    let fingerprint = hash(format!("{user:?}{name}{arguments}"));
    match REPLIES.get(db, key)? {
        Some(reply) if reply.fingerprint == fingerprint => Response::from_json(name, reply.result),
        Some(_) => Err(Error::invalid(format!("request_id {} was used for a different request", quoted(id)))),
        None => {
            let response = call.request.apply(db)?;
            REPLIES.put(db, key, &Reply { fingerprint, result: response.to_json()? });
            BY_AGE.put(db, (db.now, key), &());
            Ok(response)
        }
    }
}

pub(crate) fn prune(db: &mut Db, limit: usize) -> Result<usize> {
    let old = BY_AGE
        .all(db)
        .before((db.now.saturating_sub(REMEMBERED_MS), ""))
        .keys()
        .take(limit)
        .collect::<Result<Vec<_>>>()?;
    for (time, id) in &old {
        BY_AGE.remove(db, (*time, id));
        REPLIES.remove(db, id);
    }
    Ok(old.len())
}
