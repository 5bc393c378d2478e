//! An answer in JSON, which may be large.

use std::io::{self, Write};

use axum::body::{Body, Bytes};
use axum::http::header::{CONTENT_LENGTH, CONTENT_TYPE};
use axum::response::{IntoResponse, Response};
use http_body_util::channel::{Channel, Sender};
use serde::Serialize;
use txnstore::{Error, ErrorKind, Result, allowance};

use crate::serve::memory::{Answer, Recipient};

/// Text that grows within the thread's allowance.
struct Text(Vec<u8>);

impl Write for Text {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.0.capacity() - self.0.len() < bytes.len() {
            allowance::check().map_err(io::Error::other)?;
            // By less than double, since what is spare counts too.
            self.0.reserve_exact(bytes.len() + self.0.len() / 4 + 1024);
        }
        self.0.extend_from_slice(bytes);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

pub fn to_json(value: &impl Serialize) -> Result<Vec<u8>> {
    let mut text = Text(Vec::new());
    serde_json::to_writer(&mut text, value).map_err(|cause| Error::new(ErrorKind::Internal, cause.to_string()))?;
    Ok(text.0)
}

impl Recipient for Sender<Bytes, Error> {
    async fn send(&mut self, piece: &[u8]) -> bool {
        self.send_data(Bytes::copy_from_slice(piece)).await.is_ok()
    }
}

impl IntoResponse for Answer {
    fn into_response(self) -> Response {
        let json = [(CONTENT_TYPE, "application/json")];
        let answer = match self.into_small() {
            Ok(bytes) => return (json, bytes).into_response(),
            Err(answer) => answer,
        };
        let ((mut sender, body), length) = (Channel::<Bytes, Error>::new(1), answer.length());
        tokio::spawn(async move {
            if !answer.send(&mut sender).await {
                sender.abort(Error::new(ErrorKind::Unavailable, "the client does not read its answer"));
            }
        });
        (json, [(CONTENT_LENGTH, length.to_string())], Body::new(body)).into_response()
    }
}
