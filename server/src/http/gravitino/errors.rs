//! Errors as Gravitino's clients read them: they choose an exception by `code`, and then by `type`.

use axum::http::StatusCode;
use serde_json::{Value as Json, json};
use txnstore::{Error, ErrorKind};

use crate::http::Refusal;

/// Names the exception for an error, if it says that something is not there.
pub fn missing(exception: &'static str) -> impl Fn(Error) -> Error {
    move |error| if error.kind() == ErrorKind::NotFound { error.with("exception", exception) } else { error }
}

pub fn shape(Refusal { status, error }: &Refusal) -> (StatusCode, Json) {
    let (status, fact) = (*status, |name| error.context().get(name));
    let (status, code, exception) = match error.kind() {
        _ if status == StatusCode::METHOD_NOT_ALLOWED => (status, 1006, "UnsupportedOperationException"),
        _ if fact("illegal_name").is_some() => (StatusCode::BAD_REQUEST, 1001, "IllegalStatisticNameException"),
        ErrorKind::LimitExceeded if status != StatusCode::PAYLOAD_TOO_LARGE => {
            (StatusCode::BAD_REQUEST, 1001, "IllegalArgumentException")
        }
        ErrorKind::InvalidArgument | ErrorKind::LimitExceeded => (status, 1001, "IllegalArgumentException"),
        ErrorKind::Unmodifiable => (StatusCode::METHOD_NOT_ALLOWED, 1006, "UnmodifiableStatisticException"),
        ErrorKind::Unauthenticated => (status, 1011, "UnauthorizedException"),
        ErrorKind::PermissionDenied => (status, 1008, "ForbiddenException"),
        ErrorKind::NotFound => (status, 1003, fact("exception").and_then(Json::as_str).unwrap_or("NotFoundException")),
        _ => (status, 1002, "RuntimeException"),
    };
    (status, json!({"code": code, "type": exception, "message": error.message()}))
}
