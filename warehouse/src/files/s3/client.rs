//! `object_store`'s client for one bucket, made to block, and its errors put in our words.

use bytes::Bytes;
use object_store::aws::{AmazonS3, AmazonS3Builder};
use object_store::path::Path as Key;
use object_store::{ClientOptions, GetOptions, GetRange, ObjectStore, ObjectStoreExt};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use txnstore_core::{Error, ErrorKind, Result, interrupt, quoted};
use ureq::http::{HeaderMap, HeaderValue};

use super::answers::{INCOMPLETE_ANSWER, INCOMPLETE_LISTING, error_code};
use super::options::Settings;
use super::transport::Transport;
use crate::files::Part;

const ESCAPED_IN_KEYS: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'-').remove(b'.').remove(b'_').remove(b'~');

pub(super) struct Client {
    bucket: String,
    pub s3: AmazonS3,
    builder: AmazonS3Builder,
    secrets: Vec<String>,
}

impl Client {
    pub fn new(bucket: &str, settings: Settings) -> Result<Self> {
        let Settings { builder, network, secrets, .. } = settings;
        let build = |builder: &AmazonS3Builder| {
            builder
                .clone()
                .build()
                .map_err(|cause| Error::invalid(without(&secrets, format!("cannot use S3: {cause}"))))
        };
        let transport = Transport::new(&network)?;
        let builder = builder.with_bucket_name(bucket).with_http_connector(transport.clone());
        // Only a client that is built tells which credentials it has found.
        let credentials = build(&builder)?.credentials().clone();
        let builder =
            builder.with_credentials(credentials.clone()).with_http_connector(transport.signing_with(credentials));
        Ok(Self { bucket: bucket.to_owned(), s3: build(&builder)?, builder, secrets })
    }

    /// One that also sends and signs these headers, for what `object_store` has no argument for.
    /// It shares this one's connections and credentials.
    pub fn with_headers(&self, headers: &[(&'static str, &str)]) -> object_store::Result<AmazonS3> {
        let mut all = HeaderMap::new();
        for (name, value) in headers {
            all.insert(*name, HeaderValue::from_str(value).map_err(generic)?);
        }
        let options = ClientOptions::new().with_allow_http(true).with_default_headers(all);
        self.builder.clone().with_client_options(options).build()
    }

    pub fn key(&self, url: &str) -> Result<Key> {
        let key = Key::parse(url.get("s3://".len() + self.bucket.len() + 1..).unwrap_or_default());
        key.map_err(|cause| Error::invalid(format!("{} cannot name an object: {cause}", quoted(url))))
    }

    /// How a request to copy it names an object.
    pub fn copy_source(&self, key: &Key) -> String {
        format!("{}/{}", self.bucket, utf8_percent_encode(key.as_ref(), ESCAPED_IN_KEYS))
    }

    pub fn read(&self, url: &str, part: Part) -> Result<(u64, Bytes)> {
        let range = Some(match part {
            Part::Last(count) => GetRange::Suffix(count),
            Part::Range(range) => GetRange::Bounded(range),
        });
        let key = self.key(url)?;
        self.run("read", url, async {
            match self.s3.get_opts(&key, GetOptions { range, ..Default::default() }).await {
                Ok(found) => Ok((found.meta.size, found.bytes().await?)),
                // No range of an empty object can be asked for.
                Err(cause) if ["416 Range", "non-partial"].iter().any(|sign| cause.to_string().contains(sign)) => {
                    let size = self.s3.head(&key).await?.size;
                    if size == 0 { Ok((0, Bytes::new())) } else { Err(cause) }
                }
                Err(cause) => Err(cause),
            }
        })
    }

    pub fn run<T>(&self, action: &str, url: &str, work: impl Future<Output = object_store::Result<T>>) -> Result<T> {
        wait(work).map_err(|cause| self.failure(action, url, &cause))
    }

    pub fn failure(&self, action: &str, url: &str, cause: &object_store::Error) -> Error {
        if let Err(interruption) = interrupt::check() {
            return interruption;
        }
        let (kind, why) = explain(cause);
        Error::new(kind, format!("cannot {action} {url}: {}", without(&self.secrets, why))).of_file(url)
    }
}

pub(super) fn wait<T>(work: impl Future<Output = object_store::Result<T>>) -> object_store::Result<T> {
    // It only times the pauses between retries.
    tokio::runtime::Builder::new_current_thread().enable_time().build().map_err(generic)?.block_on(work)
}

/// Runs a clean-up as a task of its own, or the cancellation that ended the work would stop this too.
pub(super) fn despite_cancellation<T>(clean_up: impl FnOnce() -> T) -> T {
    interrupt::Task::new(interrupt::new_scope()).run(clean_up)
}

fn generic(cause: impl std::error::Error + Send + Sync + 'static) -> object_store::Error {
    object_store::Error::Generic { store: "S3", source: Box::new(cause) }
}

fn without(secrets: &[String], text: String) -> String {
    // One that short is no secret, and hiding it would garble the message.
    secrets.iter().filter(|secret| secret.len() >= 8).fold(text, |text, secret| text.replace(secret, "<hidden>"))
}

/// Of an answer's body only the code is shown, since the rest can quote the request's credentials.
fn explain(cause: &object_store::Error) -> (ErrorKind, String) {
    let text = cause.to_string();
    let code = error_code(&text);
    let said =
        code.map_or_else(|| text.split('<').next().unwrap_or_default().to_owned(), |code| format!("S3 says {code}"));
    match (cause, code) {
        (_, Some("NoSuchBucket")) => (ErrorKind::InvalidArgument, "there is no such bucket".into()),
        (_, Some(INCOMPLETE_ANSWER)) => (ErrorKind::Io, "the answer is cut short, or is not from S3".into()),
        (_, Some(INCOMPLETE_LISTING)) => {
            (ErrorKind::Io, "the server gives only a part of the listing; does it lack ListObjectsV2?".into())
        }
        (object_store::Error::NotFound { .. }, _) => (ErrorKind::NotFound, "there is no such object".into()),
        (_, Some("InvalidAccessKeyId")) => (ErrorKind::Unauthenticated, format!("the access key is unknown ({said})")),
        (_, Some("SignatureDoesNotMatch")) => (ErrorKind::Unauthenticated, format!("the secret key is wrong ({said})")),
        (object_store::Error::Unauthenticated { .. }, _) | (_, Some("ExpiredToken" | "InvalidToken")) => {
            (ErrorKind::Unauthenticated, format!("the credentials were refused ({said})"))
        }
        (object_store::Error::PermissionDenied { .. }, _) | (_, Some("AccessDenied")) => {
            (ErrorKind::PermissionDenied, format!("these credentials may not do it ({said})"))
        }
        _ => (ErrorKind::Io, said),
    }
}
