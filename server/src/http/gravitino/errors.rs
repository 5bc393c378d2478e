//! Errors as Gravitino's clients read them: they choose an exception by `code`, and then by `type`.

use axum::http::{Method, StatusCode};
use serde_json::{Value as Json, json};
use txnstore::{Error, ErrorKind, Reason};

use crate::http::refusal::{Fault, Refusal};

/// `missing` is the exception for what the route names.
pub fn refusal(error: Error, method: &Method, missing: &'static str) -> Refusal {
    let fault = match error.kind() {
        ErrorKind::NotFound => Some(Fault::Missing(missing)),
        // Gravitino judges a write by its name alone, and a reserved name lacks the prefix.
        ErrorKind::Unmodifiable if method == Method::PUT => Some(Fault::IllegalStatisticName),
        _ => error.is(Reason::IllegalStatisticName).then_some(Fault::IllegalStatisticName),
    };
    Refusal { fault, ..error.into() }
}

pub fn shape(Refusal { status, error, fault }: &Refusal) -> (StatusCode, Json) {
    let status = *status;
    let (status, code, exception) = match error.kind() {
        _ if status == StatusCode::METHOD_NOT_ALLOWED => (status, 1006, "UnsupportedOperationException"),
        _ if matches!(fault, Some(Fault::IllegalStatisticName)) => {
            (StatusCode::BAD_REQUEST, 1001, "IllegalStatisticNameException")
        }
        ErrorKind::LimitExceeded if status != StatusCode::PAYLOAD_TOO_LARGE => {
            (StatusCode::BAD_REQUEST, 1001, "IllegalArgumentException")
        }
        ErrorKind::InvalidArgument | ErrorKind::LimitExceeded => (status, 1001, "IllegalArgumentException"),
        ErrorKind::Unmodifiable => (StatusCode::METHOD_NOT_ALLOWED, 1006, "UnmodifiableStatisticException"),
        ErrorKind::Unauthenticated => (status, 1011, "UnauthorizedException"),
        ErrorKind::PermissionDenied => (status, 1008, "ForbiddenException"),
        ErrorKind::NotFound => match fault {
            Some(Fault::Missing(exception)) => (status, 1003, *exception),
            _ => (status, 1003, "NotFoundException"),
        },
        _ => (status, 1002, "RuntimeException"),
    };
    (status, json!({"code": code, "type": exception, "message": error.message()}))
}
