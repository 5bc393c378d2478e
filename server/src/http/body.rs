//! Reading a request's body, within limits on its size and its pace.

use std::time::Duration;

use axum::body::{Body, Bytes, HttpBody};
use axum::extract::Request;
use axum::http::StatusCode;
use axum::http::header::CONTENT_TYPE;
use http_body_util::BodyExt;
use serde_json::Value as Json;
use tokio::time::{Instant, timeout};
use txnstore::{Error, ErrorKind, Result};

use super::Refusal;
use crate::serve::Options;

/// A body that keeps coming more slowly than this has stalled too.
const LEAST_BYTES_A_SECOND: f64 = 4096.0;

/// A body as it arrives.
pub struct Incoming {
    body: Body,
    stall_timeout: Duration,
    /// How much longer the client may keep the server waiting. Each byte earns some back.
    patience: Duration,
}

impl Incoming {
    pub fn new(body: Body, options: &Options) -> Self {
        Self { body, stall_timeout: options.stall_timeout, patience: options.stall_timeout }
    }

    /// The next piece, or none at the end.
    pub async fn next(&mut self) -> Result<Option<Bytes>, Refusal> {
        let asked = Instant::now();
        let Some(frame) = timeout(self.patience, self.body.frame()).await.map_err(|_| stalled())? else {
            return Ok(None);
        };
        let frame = frame.map_err(|cause| Error::invalid(format!("the request's body is malformed: {cause}")))?;
        let piece = frame.into_data().unwrap_or_default();
        let earned = Duration::from_secs_f64(piece.len() as f64 / LEAST_BYTES_A_SECOND);
        self.patience = (self.patience.saturating_sub(asked.elapsed()) + earned).min(self.stall_timeout);
        Ok(Some(piece))
    }
}

/// A body that says it is JSON. A large one must be parsed apart, or it would hold up other connections.
pub struct JsonText(Vec<u8>);

impl JsonText {
    pub async fn read(request: Request, options: &Options) -> Result<Self, Refusal> {
        // A page of another origin cannot send this type without a leave that it is never given.
        let media_type = request.headers().get(CONTENT_TYPE).and_then(|value| value.to_str().ok()?.split(';').next());
        if !media_type.is_some_and(|media_type| media_type.trim().eq_ignore_ascii_case("application/json")) {
            let error = Error::invalid("the body must be JSON; send the header Content-Type: application/json");
            return Err(Refusal::new(StatusCode::UNSUPPORTED_MEDIA_TYPE, error));
        }
        check_size(request.body().size_hint().lower(), options)?;
        let (mut incoming, mut text) = (Incoming::new(request.into_body(), options), Vec::new());
        while let Some(piece) = incoming.next().await? {
            check_size((text.len() + piece.len()) as u64, options)?;
            text.extend_from_slice(&piece);
        }
        Ok(Self(text))
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn parse(self) -> Result<Json> {
        txnstore::operations::json::parse(self.0)
    }
}

fn check_size(bytes: u64, options: &Options) -> Result<(), Refusal> {
    let limit = (options.max_body_mib as u64) << 20;
    if bytes <= limit {
        return Ok(());
    }
    let message = format!("the body is over {} MiB; send less at once, or raise --max-body-mib", options.max_body_mib);
    Err(Refusal::new(StatusCode::PAYLOAD_TOO_LARGE, Error::new(ErrorKind::LimitExceeded, message).with("limit", limit)))
}

pub fn stalled() -> Refusal {
    let error = Error::new(ErrorKind::Unavailable, "the request stalled before it was whole; send it again");
    Refusal::new(StatusCode::REQUEST_TIMEOUT, error)
}
