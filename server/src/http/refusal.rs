//! An error with its HTTP status.

use axum::http::header::WWW_AUTHENTICATE;
use axum::http::{HeaderValue, StatusCode};
use axum::response::{IntoResponse, Response};
use serde_json::{Value as Json, json};
use txnstore::{Error, ErrorKind};

use super::{gravitino, iceberg};

/// An error may repeat what its caller sent, and no room is taken for it. A longer one loses its context.
const LONGEST_BYTES: usize = 128 << 10;

#[derive(Clone)]
pub struct Refusal {
    pub status: StatusCode,
    pub error: Error,
    /// What the clients of Gravitino and Iceberg are told, if the route knows better than the error's kind.
    pub fault: Option<Fault>,
}

#[derive(Clone, Copy)]
pub enum Fault {
    /// With the exception for what is not there.
    Missing(&'static str),
    IllegalStatisticName,
}

impl Refusal {
    pub fn new(status: StatusCode, error: Error) -> Self {
        if json!(error).to_string().len() <= LONGEST_BYTES {
            return Self { status, error, fault: None };
        }
        Self { status, error: Error::new(error.kind(), format!("{:.1000}", error.message())), fault: None }
    }

    /// The status and body in the shape that the callers of this path expect.
    pub fn shaped_for(&self, path: &str) -> (StatusCode, Json) {
        match path {
            _ if path.starts_with(gravitino::PREFIX) => gravitino::shape(self),
            _ if path.starts_with(iceberg::PREFIX) => iceberg::shape(self),
            _ => (self.status, json!(self.error)),
        }
    }
}

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        use ErrorKind::*;
        let status = match error.kind() {
            InvalidArgument => StatusCode::BAD_REQUEST,
            Unauthenticated => StatusCode::UNAUTHORIZED,
            PermissionDenied => StatusCode::FORBIDDEN,
            NotFound | NoSuchTxn | NoSuchLock => StatusCode::NOT_FOUND,
            TxnAborted | WriteConflict | Deadlock | TxnOpen | LockTimeout => StatusCode::CONFLICT,
            AlreadyExists | Unmodifiable | StatsUnavailable => StatusCode::CONFLICT,
            LimitExceeded => StatusCode::UNPROCESSABLE_ENTITY,
            Unavailable => StatusCode::SERVICE_UNAVAILABLE,
            _ => StatusCode::INTERNAL_SERVER_ERROR,
        };
        Self::new(status, error)
    }
}

/// The body is left to `observe`, which knows the path and so the shape.
impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let mut response = self.status.into_response();
        if self.status == StatusCode::UNAUTHORIZED {
            response.headers_mut().insert(WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"));
        }
        response.extensions_mut().insert(self);
        response
    }
}
