//! Reading a request's body, within limits on its size and its pace.

use axum::body::{Body, Bytes, HttpBody};
use axum::extract::Request;
use axum::http::StatusCode;
use axum::http::header::CONTENT_TYPE;
use http_body_util::BodyExt;
use txnstore::operations::JsonText;
use txnstore::{Error, ErrorKind, Result};

use super::Refusal;
use crate::serve::memory::{Account, Intake, Pace};
use crate::serve::{Options, Service};

/// A body up to this size is parsed in less time than another thread takes to wake.
const TINY_BYTES: usize = 4096;

/// A body as it arrives.
pub struct Incoming {
    body: Body,
    pace: Pace,
    intake: Intake,
}

impl Incoming {
    pub fn new(body: Body, options: &Options) -> Self {
        Self { body, pace: Pace::new(options.stall_timeout), intake: Intake::default() }
    }

    /// The next piece, or none at the end.
    pub async fn next(&mut self) -> Result<Option<Bytes>, Refusal> {
        let Some(frame) = self.pace.wait_for(self.body.frame()).await.ok_or_else(stalled)? else { return Ok(None) };
        let frame = frame.map_err(|cause| Error::invalid(format!("the request's body is malformed: {cause}")))?;
        let piece = frame.into_data().unwrap_or_default();
        self.pace.moved(piece.len(), self.intake.room.as_ref());
        Ok(Some(piece))
    }
}

/// A body of JSON, with the room that it takes.
pub struct JsonBody {
    text: JsonText,
    pub length: usize,
    _intake: Intake,
}

impl JsonBody {
    pub async fn read(request: Request, service: &Service, account: &Account) -> Result<Self, Refusal> {
        // A page of another origin cannot send this type without a leave that it is never given.
        let media_type = request.headers().get(CONTENT_TYPE).and_then(|value| value.to_str().ok()?.split(';').next());
        if !media_type.is_some_and(|media_type| media_type.trim().eq_ignore_ascii_case("application/json")) {
            let error = Error::invalid("the body must be JSON; send the header Content-Type: application/json");
            return Err(Refusal::new(StatusCode::UNSUPPORTED_MEDIA_TYPE, error));
        }
        let (options, memory, announced) = (&service.options, &*service.memory, request.body().size_hint().lower());
        check_size(announced, options)?;
        let mut incoming = Incoming::new(request.into_body(), options);
        incoming.intake = Intake::of_size(memory, account, announced as usize).await;
        let mut text = Vec::with_capacity(announced as usize);
        while let Some(piece) = incoming.next().await? {
            check_size((text.len() + piece.len()) as u64, options)?;
            incoming.intake.grow(memory, account, text.len() + piece.len()).await;
            text.extend_from_slice(&piece);
        }
        let (length, intake) = (text.len(), incoming.intake);
        let check = move || Ok(Self { text: JsonText::new(text)?, length, _intake: intake });
        // On this thread a large one would hold up other connections.
        Ok(if length <= TINY_BYTES { check()? } else { service.run(check).await? })
    }

    pub fn text(&self) -> &JsonText {
        &self.text
    }

    pub fn is_tiny(&self) -> bool {
        self.length <= TINY_BYTES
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
