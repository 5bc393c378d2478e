//! Making an object by an upload or a copy, whole or in parts, and never over another writer's.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use bytes::Bytes;
use object_store::Error::{AlreadyExists, NotFound, NotModified, PermissionDenied, Precondition};
use object_store::multipart::{MultipartStore, PartId};
use object_store::path::Path as Key;
use object_store::{Attribute, GetOptions, MultipartId, ObjectStore, ObjectStoreExt, PutMode, PutOptions, PutPayload};
use txnstore_core::{Error, ErrorKind, Result};

use super::answers::error_code;
use super::client::{Client, despite_cancellation, wait};
use super::options::Conditions;
use crate::files::objects::{Origin, Transfer};
use crate::files::{Part, RealDisk, disk};
use crate::parallel;

/// A larger file is sent in parts of this size.
const PART_BYTES: u64 = 8 << 20;
/// The most that Amazon copies in one request.
const LARGEST_COPY: u64 = 5_000_000_000;
const COPIED_PART_BYTES: u64 = 512 << 20;
/// Amazon's limit, which makes the parts of a huge object larger.
const MOST_PARTS: u64 = 10_000;
const PARTS_AT_ONCE: usize = 4;

/// The metadata by which we know our own objects, and its header.
const STAMP: &str = "txnstore-upload";
pub(super) const STAMP_HEADER: &str = "x-amz-meta-txnstore-upload";
const IF_ABSENT: (&str, &str) = ("if-none-match", "*");

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Outcome {
    Created,
    /// An earlier call had made it from the same file, as when a `write_dir` is recorded twice.
    Renewed,
    /// Another writer's object has the key, and is untouched.
    Taken,
}

/// The requests that make an object appear. A server may take a condition on some and not on others.
#[derive(Clone, Copy)]
enum Step {
    Put,
    Copy,
    Complete,
}

/// Sends such a request, and is told whether to make it conditional.
type SendRequest<'a> = &'a dyn Fn(bool) -> object_store::Result<()>;

struct NewObject<'a> {
    url: &'a str,
    key: Key,
    size: u64,
    /// Stands for the file that it is made from.
    origin: String,
    /// The origin, and then what stands for this one call.
    stamp: String,
}

struct Found {
    size: u64,
    stamp: String,
}

pub(super) struct Creator {
    client: Arc<Client>,
    conditions: Conditions,
    /// By [`Step`], whether the server has turned down a condition.
    lacks_condition: [AtomicBool; 3],
    parts_need_bytes: bool,
    /// Tells our files from those at the same paths on other machines.
    id: u64,
}

fn random() -> Result<u64> {
    getrandom::u64().map_err(|cause| Error::new(ErrorKind::Io, format!("cannot get randomness: {cause}")))
}

impl Creator {
    pub fn new(client: Arc<Client>, conditions: Conditions, parts_need_bytes: bool) -> Result<Self> {
        Ok(Self { client, conditions, lacks_condition: Default::default(), parts_need_bytes, id: random()? })
    }

    pub fn create(&self, transfer: &Transfer) -> Result<Outcome> {
        match &transfer.from {
            Origin::Local(path) => self.upload(path.as_deref(), &transfer.to),
            Origin::Url(from) => self.copy(from, &transfer.to),
        }
    }

    fn new_object<'a>(&self, url: &'a str, size: u64, origin: u64) -> Result<NewObject<'a>> {
        let origin = format!("{origin:016x}");
        let stamp = format!("{origin}-{:016x}", random()?);
        Ok(NewObject { url, key: self.client.key(url)?, size, origin, stamp })
    }

    fn upload(&self, path: Option<&Path>, url: &str) -> Result<Outcome> {
        let file = path.map(|path| disk::open(&RealDisk, path)).transpose()?;
        let read = |part| file.as_ref().map_or(Ok((0, Bytes::new())), |file| file.read(part));
        let (size, bytes) = read(Part::Range(0..PART_BYTES))?;
        let mut origin = DefaultHasher::new();
        (self.id, path).hash(&mut origin);
        let object = self.new_object(url, size, origin.finish())?;
        if size > PART_BYTES {
            return self.upload_parts(&object, read);
        }
        self.publish(&object, Step::Put, &|if_absent| {
            let mode = if if_absent { PutMode::Create } else { PutMode::Overwrite };
            let attributes = [(Attribute::Metadata(STAMP.into()), object.stamp.clone())].into_iter().collect();
            let options = PutOptions { mode, attributes, ..Default::default() };
            wait(self.client.s3.put_opts(&object.key, bytes.clone().into(), options)).map(drop)
        })
    }

    fn copy(&self, from: &str, to: &str) -> Result<Outcome> {
        let source = self.client.key(from)?;
        let size = self.client.run("copy", from, self.client.s3.head(&source))?.size;
        let object = self.new_object(to, size, random()?)?;
        let outcome = if size <= LARGEST_COPY {
            self.copy_whole(&source, &object)?
        } else if self.parts_need_bytes {
            self.upload_parts(&object, |part| self.client.read(from, part))?
        } else {
            self.copy_parts(&source, &object)?
        };
        if outcome == Outcome::Taken {
            return Ok(outcome);
        }
        // The commit will let the cleaner delete the original, so the server's word is not enough.
        let why = match self.find(&object.key).map_err(|cause| self.client.failure("find", to, &cause))? {
            Some(copy) if copy.size == size => return Ok(outcome),
            Some(copy) => format!("the copy has {} bytes, not {size}", copy.size),
            None => "S3 reported a copy that is not there".to_owned(),
        };
        Err(Error::new(ErrorKind::Io, format!("cannot copy {from} to {to}: {why}")).of_file(to))
    }

    fn copy_whole(&self, source: &Key, object: &NewObject<'_>) -> Result<Outcome> {
        self.publish(object, Step::Copy, &|if_absent| {
            let mut headers = vec![("x-amz-metadata-directive", "REPLACE"), (STAMP_HEADER, &object.stamp)];
            headers.extend(if_absent.then_some(IF_ABSENT));
            wait(self.client.with_headers(&headers)?.copy(source, &object.key))
        })
    }

    fn upload_parts(
        &self,
        object: &NewObject<'_>,
        read: impl Fn(Part) -> Result<(u64, Bytes)> + Sync,
    ) -> Result<Outcome> {
        self.in_parts(object, PART_BYTES, |upload, number, range| {
            let (_, bytes) = read(Part::Range(range))?;
            self.client.run("write", object.url, self.client.s3.put_part(&object.key, upload, number, bytes.into()))
        })
    }

    fn copy_parts(&self, source: &Key, object: &NewObject<'_>) -> Result<Outcome> {
        let source = self.client.copy_source(source);
        self.in_parts(object, COPIED_PART_BYTES, |upload, number, range| {
            // UploadPartCopy is UploadPart with these in place of a body.
            let range = format!("bytes={}-{}", range.start, range.end - 1);
            let headers = [("x-amz-copy-source", &*source), ("x-amz-copy-source-range", &*range)];
            self.client.run("write", object.url, async {
                self.client.with_headers(&headers)?.put_part(&object.key, upload, number, PutPayload::new()).await
            })
        })
    }

    fn in_parts(
        &self,
        object: &NewObject<'_>,
        part_bytes: u64,
        send_part: impl Fn(&MultipartId, usize, Range<u64>) -> Result<PartId> + Sync,
    ) -> Result<Outcome> {
        let (client, NewObject { url, key, size, stamp, .. }) = (&self.client, object);
        let begin = async { client.with_headers(&[(STAMP_HEADER, stamp)])?.create_multipart(key).await };
        let upload = client.run("write", url, begin)?;
        let part_bytes = part_bytes.max(size.div_ceil(MOST_PARTS));
        let parts = parallel::map(0..size.div_ceil(part_bytes) as usize, PARTS_AT_ONCE, |number| {
            let start = number as u64 * part_bytes;
            send_part(&upload, number, start..(start + part_bytes).min(*size))
        });
        let outcome = parts.and_then(|parts| {
            self.publish(object, Step::Complete, &|if_absent| {
                let s3 = client.with_headers(if_absent.then_some(IF_ABSENT).as_slice())?;
                wait(s3.complete_multipart(key, &upload, parts.clone())).map(drop)
            })
        });
        if matches!(outcome, Err(_) | Ok(Outcome::Taken)) {
            let _ = despite_cancellation(|| wait(client.s3.abort_multipart(key, &upload)));
        }
        outcome
    }

    /// Makes the object appear, unless another writer's has its key.
    fn publish(&self, object: &NewObject<'_>, step: Step, send: SendRequest<'_>) -> Result<Outcome> {
        let lacks_condition = &self.lacks_condition[step as usize];
        let is_conditional = self.conditions != Conditions::Disabled && !lacks_condition.load(Relaxed);
        let outcome = match self.try_publish(object, is_conditional, send) {
            Err(cause) if is_conditional && error_code(&cause.to_string()) == Some("NotImplemented") => {
                self.try_publish(object, false, send).inspect(|_| lacks_condition.store(true, Relaxed))
            }
            outcome => outcome,
        };
        outcome.map_err(|cause| self.client.failure("write", object.url, &cause))
    }

    fn try_publish(
        &self,
        object: &NewObject<'_>,
        is_conditional: bool,
        send: SendRequest<'_>,
    ) -> object_store::Result<Outcome> {
        if !is_conditional || self.conditions != Conditions::Honoured {
            match self.find(&object.key) {
                Ok(Some(found)) => return object.meet(&found, send),
                // S3 denies a look at a missing key to whoever may not list the whole bucket.
                Ok(None) | Err(PermissionDenied { .. }) => {}
                Err(cause) => return Err(cause),
            }
        }
        let cause = match send(is_conditional) {
            Ok(()) => return Ok(Outcome::Created),
            Err(cause) => cause,
        };
        // A request whose answer was lost is sent again, and then meets its own object, or finds its upload ended.
        let is_refused = matches!(cause, AlreadyExists { .. } | Precondition { .. } | NotModified { .. });
        if !is_refused && !matches!(cause, NotFound { .. }) {
            return Err(cause);
        }
        match self.find(&object.key) {
            Ok(Some(found)) => object.meet(&found, send),
            // What cannot be shown to be ours must not be cleaned up as ours.
            Err(_) if is_refused => Ok(Outcome::Taken),
            _ => Err(cause),
        }
    }

    fn find(&self, key: &Key) -> object_store::Result<Option<Found>> {
        match wait(self.client.s3.get_opts(key, GetOptions { head: true, ..Default::default() })) {
            Ok(found) => {
                let stamp = found.attributes.get(&Attribute::Metadata(STAMP.into())).map(|stamp| stamp.to_string());
                Ok(Some(Found { size: found.meta.size, stamp: stamp.unwrap_or_default() }))
            }
            Err(NotFound { .. }) => Ok(None),
            Err(cause) => Err(cause),
        }
    }
}

impl NewObject<'_> {
    /// Settles what becomes of it when its key holds an object already.
    fn meet(&self, found: &Found, send: SendRequest<'_>) -> object_store::Result<Outcome> {
        if found.stamp == self.stamp {
            Ok(Outcome::Created)
        } else if found.size == 0 && self.size == 0 {
            // One empty marker is as good as another.
            Ok(Outcome::Renewed)
        } else if found.stamp.starts_with(&self.origin) {
            // It is not committed yet, and the file may have changed since.
            send(false).map(|()| Outcome::Renewed)
        } else {
            Ok(Outcome::Taken)
        }
    }
}
