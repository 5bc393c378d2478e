//! The HTTP server: the operations, Gravitino's and Iceberg's routes, the console, health and metrics.

mod access;
mod answer;
mod body;
mod connection;
mod console;
mod files;
mod gravitino;
mod iceberg;
mod observe;
mod openapi;
mod operations;
mod preview;
mod refusal;
#[cfg(test)]
mod scenarios;
mod socket;
mod tls;

use std::sync::Arc;

use axum::extract::State;
use axum::http::header::CONTENT_TYPE;
use axum::http::{Method, StatusCode, Uri};
use axum::middleware::from_fn_with_state;
use axum::response::{IntoResponse, Response};
use axum::routing::{any, get, post};
use axum::{Extension, Router};
use serde_json::{Value as Json, json};
use tokio_rustls::TlsAcceptor;
use txnstore::operations::{Authorize, Privilege};
use txnstore::{Error, ErrorKind, Result, quoted};

use self::access::Caller;
use self::refusal::Refusal;
use crate::serve::{Listener, Options, Service};

type Shared = State<Arc<Service>>;
/// For the routes behind [`access::identify`].
type Identified = Extension<Caller>;

pub struct Server {
    listener: Listener,
    tls: Option<TlsAcceptor>,
}

impl Server {
    pub async fn bind(options: &Options) -> Result<Self> {
        let files = options.tls_cert.as_deref().zip(options.tls_key.as_deref());
        let tls = files.map(|(certificate, key)| tls::acceptor(certificate, key)).transpose()?;
        let listener = Listener::bind(&options.http, options).await?;
        if options.auth && tls.is_none() && !listener.address.ip().is_loopback() {
            tracing::warn!("tokens will cross the network in the clear; add --tls-cert, or put a proxy in front");
        }
        Ok(Self { listener, tls })
    }

    pub fn url(&self) -> String {
        format!("{}://{}", if self.tls.is_some() { "https" } else { "http" }, self.listener.address)
    }

    pub async fn serve(self, service: Arc<Service>) {
        let site = Arc::new(connection::Site { routes: routes(&service), tls: self.tls, service: service.clone() });
        self.listener.accept(&service, |stream, peer| site.clone().converse(stream, peer)).await;
    }
}

fn routes(service: &Arc<Service>) -> Router {
    let for_known_callers = Router::new()
        .route("/v1/{operation}", post(operations::call))
        .route("/v1/files/{*path}", get(files::read).put(files::write).delete(files::delete))
        .route("/v1/backup/records", get(files::records))
        .route("/v1/iceberg/export", post(iceberg::export))
        .route("/iceberg/{*path}", any(iceberg::call))
        .route("/api/{*path}", any(gravitino::call))
        .route("/console/preview", post(preview::rows))
        .route("/openapi.json", get(openapi::document))
        .route("/metrics", get(metrics))
        .fallback(no_such_route)
        .method_not_allowed_fallback(wrong_method)
        .layer(from_fn_with_state(service.clone(), access::identify));
    // These tell nothing of what the store holds.
    let for_anyone =
        console::routes().route("/health", get(health)).method_not_allowed_fallback(farewell_or_wrong_method);
    for_known_callers
        .merge(for_anyone)
        .layer(from_fn_with_state(service.clone(), observe::observe))
        .with_state(service.clone())
}

async fn health(State(service): Shared) -> Result<Response, Refusal> {
    let store = service.store.clone();
    match service.run(move || store.ops().count_open_txns()).await {
        Ok(_) => Ok(json_response(&json!({"status": "ok"}))),
        Err(error) => {
            tracing::error!("the store cannot be read: {error}");
            Err(Error::new(ErrorKind::Unavailable, "the store cannot be read; see the server's log").into())
        }
    }
}

async fn metrics(State(service): Shared, Extension(caller): Identified) -> Result<Response, Refusal> {
    let shared = service.clone();
    let render = move || {
        caller.store.ops().authorize(Authorize { privilege: Privilege::Read, ..Default::default() })?;
        // They count every user's transactions and locks.
        shared.metrics.render(shared.store.ops())
    };
    let page = service.run(render).await?;
    Ok(([(CONTENT_TYPE, "application/openmetrics-text; version=1.0.0; charset=utf-8")], page).into_response())
}

async fn no_such_route(uri: Uri) -> Refusal {
    Error::new(ErrorKind::NotFound, format!("there is no route {}; /openapi.json lists them", quoted(uri.path())))
        .into()
}

async fn farewell_or_wrong_method(method: Method, uri: Uri) -> Result<(), Refusal> {
    if gravitino::is_farewell(&method, uri.path()) { Ok(()) } else { Err(wrong_method(method, uri).await) }
}

async fn wrong_method(method: Method, uri: Uri) -> Refusal {
    let message = format!("{} does not take the method {}", quoted(uri.path()), quoted(method.as_str()));
    Refusal::new(StatusCode::METHOD_NOT_ALLOWED, Error::invalid(message))
}

/// A name in a path of Gravitino or Iceberg. Their Java clients write a space as `+`, and a real one as `%2B`.
fn decode_segment(segment: &str) -> Result<String> {
    let segment = segment.replace('+', " ");
    let decoded = percent_encoding::percent_decode_str(&segment).decode_utf8();
    Ok(decoded.map_err(|_| Error::invalid("a name in the path is not UTF-8"))?.into_owned())
}

fn json_response(value: &Json) -> Response {
    ([(CONTENT_TYPE, "application/json")], value.to_string()).into_response()
}
