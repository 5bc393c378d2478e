//! What every answer passes through: its error is given a shape, and it is counted and logged.

use std::time::Instant;

use axum::extract::{MatchedPath, Request, State};
use axum::http::HeaderValue;
use axum::http::header::{CACHE_CONTROL, CONTENT_LENGTH, CONTENT_TYPE, X_CONTENT_TYPE_OPTIONS};
use axum::middleware::Next;
use axum::response::Response;
use txnstore::ErrorKind;
use txnstore_client::{ECHO, ECHOED};

use super::connection::Peer;
use super::{Refusal, Shared};

/// Names an answer's route more exactly than its path's pattern does.
#[derive(Clone)]
pub struct RouteName(pub &'static str);

/// Who an answer went to.
#[derive(Clone)]
pub struct UserName(pub String);

pub async fn observe(State(service): Shared, request: Request, next: Next) -> Response {
    let (started, method, uri) = (Instant::now(), request.method().clone(), request.uri().clone());
    let pattern = request.extensions().get::<MatchedPath>().cloned();
    let peer = request.extensions().get::<Peer>().copied();
    let echo = request.headers().get(ECHO).cloned();

    let mut response = next.run(request).await;
    let error = response.extensions_mut().remove::<Refusal>().map(|refusal| {
        let (status, body) = refusal.shaped_for(uri.path());
        (*response.status_mut(), *response.body_mut()) = (status, body.to_string().into());
        response.headers_mut().remove(CONTENT_LENGTH);
        response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
        refusal.error
    });
    response.headers_mut().insert(X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    response.headers_mut().entry(CACHE_CONTROL).or_insert(HeaderValue::from_static("no-store"));
    if let Some(echo) = echo {
        response.headers_mut().insert(ECHOED, echo);
    }

    let (took, kind) = (started.elapsed(), error.as_ref().map(|error| error.kind()));
    let route = response.extensions().get::<RouteName>().map(|name| name.0);
    service.metrics.answered(route.or(pattern.as_ref().map(MatchedPath::as_str)).unwrap_or("other"), kind, took);

    macro_rules! log {
        ($level:ident) => {
            tracing::$level!(
                status = response.status().as_u16(),
                ms = took.as_micros() as f64 / 1000.0,
                peer = peer.map(|peer| tracing::field::display(peer.0)),
                user = response.extensions().get::<UserName>().map(|user| user.0.as_str()),
                error = error.as_ref().map(|error| error.message()),
                "{:.20} {:.200}",
                method.as_str(),
                uri.path(),
            )
        };
    }
    match kind {
        None => log!(debug),
        Some(ErrorKind::Internal | ErrorKind::Io | ErrorKind::Corrupted | ErrorKind::OutcomeUnknown) => log!(error),
        Some(_) => log!(info),
    }
    response
}
