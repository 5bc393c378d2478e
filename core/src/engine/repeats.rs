//! A call that carries a `request_id` runs once, and a repeat gets the same answer.

use std::hash::Hasher;
use std::io;

use serde_json::Value as Json;
use twox_hash::XxHash64;

use crate::db::Db;
use crate::error::{Error, ErrorKind, Result, quoted};
use crate::limits;
use crate::operations::{Call, Request, Response};
use crate::records::{REPLIES, Reply};
use crate::txns::{outcomes, replies};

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
            replies::remember(db, key, &Reply { fingerprint, result: response.to_json()?, scrubbed: None })
                .map(|()| response)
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
