//! Errors as Iceberg's clients read them: they choose an exception by `code`, and then by `type`.

use axum::http::StatusCode;
use serde_json::{Value as Json, json};
use txnstore::ErrorKind;

use crate::http::refusal::{Fault, Refusal};

pub const NO_SUCH_WAREHOUSE: &str = "NoSuchWarehouseException";
pub const NO_SUCH_NAMESPACE: &str = "NoSuchNamespaceException";
pub const NO_SUCH_TABLE: &str = "NoSuchTableException";

pub fn shape(Refusal { status, error, fault }: &Refusal) -> (StatusCode, Json) {
    let (status, exception) = match (error.kind(), fault) {
        _ if *status == StatusCode::NOT_ACCEPTABLE => (*status, "UnsupportedOperationException"),
        (ErrorKind::NotFound, Some(Fault::Missing(exception))) => (*status, *exception),
        (ErrorKind::NotFound, _) => (*status, "NotFoundException"),
        (ErrorKind::Unauthenticated, _) => (*status, "NotAuthorizedException"),
        (ErrorKind::PermissionDenied, _) => (*status, "ForbiddenException"),
        (ErrorKind::InvalidArgument | ErrorKind::LimitExceeded | ErrorKind::Unmodifiable, _) => {
            (StatusCode::BAD_REQUEST, "BadRequestException")
        }
        (ErrorKind::Unavailable | ErrorKind::TxnAborted | ErrorKind::OutcomeUnknown, _) => {
            (StatusCode::SERVICE_UNAVAILABLE, "ServiceUnavailableException")
        }
        _ => (StatusCode::INTERNAL_SERVER_ERROR, "ServiceFailureException"),
    };
    (status, json!({"error": {"message": error.message(), "type": exception, "code": status.as_u16()}}))
}
