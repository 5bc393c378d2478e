//! Iceberg's REST catalog, for reading, and the route by which txnstore's own clients ask for an export.

mod errors;
mod listings;

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;

use axum::Extension;
use axum::extract::{Request, State};
use axum::http::header::USER_AGENT;
use axum::http::{Method, StatusCode};
use axum::response::{IntoResponse, Response};
use serde::Deserialize;
use serde_json::{Value as Json, json};
use tokio::sync::Mutex;
use txnstore::{Error, ErrorKind, IcebergTable, IfAbsent, Result, Store, TxnId, quoted};

pub use self::errors::shape;
use self::errors::{NO_SUCH_NAMESPACE, NO_SUCH_TABLE, NO_SUCH_WAREHOUSE};
use self::listings::{CATALOG_PREFIX, Catalog, Query};
use super::answer::to_json;
use super::body::JsonBody;
use super::observe::RouteName;
use super::refusal::Fault;
use super::{Caller, Identified, Refusal, Shared, json_response};
use crate::serve::Service;
use crate::serve::memory::Account;

pub const PREFIX: &str = "/iceberg/";

/// So many exports run at once, and only one of each table, so that the others find its work done.
static TURNS: [Mutex<()>; 4] = [const { Mutex::const_new(()) }; 4];

/// What a path names.
#[derive(Clone)]
enum Resource {
    Config,
    Namespaces(Catalog),
    Namespace(Catalog, String),
    Tables(Catalog, String),
    Table(Catalog, String, String),
}

pub async fn call(
    State(service): Shared,
    Extension(Caller { store, account }): Identified,
    request: Request,
) -> Result<Response, Refusal> {
    let is_head = request.method() == Method::HEAD;
    if !is_head && request.method() != Method::GET {
        let message = "this catalog is read-only; write to its tables with txnstore's library or its command";
        return Err(Refusal::new(StatusCode::NOT_ACCEPTABLE, Error::invalid(message)));
    }
    let (resource, query) = (Resource::at(request.uri().path())?, Query::of(request.uri().query())?);
    let is_duckdb = request.headers().get(USER_AGENT).is_some_and(|agent| agent.as_bytes().starts_with(b"duckdb/"));
    let missing = resource.exception_if_missing();
    let refuse = |error: Error| Refusal { fault: Some(Fault::Missing(missing)), ..error.into() };
    let response = match resource {
        Resource::Table(catalog, database, table) if !is_head => {
            let name = catalog.table_name(&database, &table).map_err(refuse)?;
            load(&service, store, &account, name).await.map(|mut table| {
                if is_duckdb {
                    table.adapt_to_duckdb();
                }
                let location = txnstore::iceberg_uri(&table.location);
                json_response(&json!({"metadata-location": location, "metadata": table.metadata, "config": {}}))
            })
        }
        other => {
            let answer = service.answer(&account, 0, move || to_json(&other.describe(&store, &query)?)).await;
            answer.map(|answer| if is_head { StatusCode::NO_CONTENT.into_response() } else { answer.into_response() })
        }
    };
    Ok((Extension(RouteName("iceberg")), response.map_err(refuse)).into_response())
}

async fn load(service: &Arc<Service>, store: Store, account: &Account, name: String) -> Result<IcebergTable> {
    let table = name.clone();
    let load =
        move |if_absent| listings::require_managed(&store, &name).and_then(|()| store.iceberg_table(&name, if_absent));
    let look = load.clone();
    let found = match service.run(move || look(IfAbsent::GiveNone)).await? {
        None => in_turn(service, account, &table, move || load(IfAbsent::Export)).await?,
        found => found,
    };
    found.ok_or_else(|| Error::new(ErrorKind::Internal, "no export was made"))
}

/// A first export may outlast its client's patience. It goes on, so that asking again finds it.
async fn in_turn<T: Send + 'static>(
    service: &Arc<Service>,
    account: &Account,
    table: &str,
    export: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    let mut hasher = DefaultHasher::new();
    table.to_lowercase().hash(&mut hasher);
    let turn = TURNS[hasher.finish() as usize % TURNS.len()].lock().await;
    let (service, account) = (service.clone(), account.clone());
    let running = tokio::spawn(async move {
        let _until_done = turn;
        service.wait(&account, export).await
    });
    running.await.unwrap_or_else(|cause| Err(Error::new(ErrorKind::Internal, cause.to_string())))
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ExportRequest {
    table: String,
    txn_id: Option<TxnId>,
}

/// The server writes it, since metadata names files by the paths at which the server has them.
pub async fn export(
    State(service): Shared,
    Extension(Caller { store, account }): Identified,
    request: Request,
) -> Result<Response, Refusal> {
    let ExportRequest { table, txn_id } = JsonBody::read(request, &service, &account).await?.text().arguments()?;
    let name = table.clone();
    let location = in_turn(&service, &account, &name, move || store.export_iceberg(&table, txn_id)).await?;
    Ok(json_response(&json!({"location": location})))
}

impl Resource {
    fn at(path: &str) -> Result<Self, Refusal> {
        let segments =
            path.trim_end_matches('/').split('/').skip(2).map(super::decode_segment).collect::<Result<Vec<_>>>()?;
        let segments: Vec<&str> = segments.iter().map(String::as_str).collect();
        let (catalog, within) = match segments[..] {
            ["v1", "config"] => return Ok(Self::Config),
            ["v1", prefix, ref within @ ..] if prefix.starts_with(CATALOG_PREFIX) => {
                (Catalog::named(&prefix[CATALOG_PREFIX.len()..]), within)
            }
            ["v1", ref within @ ..] => (Catalog::default(), within),
            _ => (Catalog::default(), &[][..]),
        };
        Ok(match *within {
            ["namespaces"] => Self::Namespaces(catalog),
            ["namespaces", database] => Self::Namespace(catalog, database.into()),
            ["namespaces", database, "tables"] => Self::Tables(catalog, database.into()),
            ["namespaces", database, "tables", table] => Self::Table(catalog, database.into(), table.into()),
            _ => {
                let message = format!("this catalog has no route {}; /iceberg/v1/config lists them", quoted(path));
                return Err(Error::new(ErrorKind::NotFound, message).into());
            }
        })
    }

    fn exception_if_missing(&self) -> &'static str {
        match self {
            Self::Config => NO_SUCH_WAREHOUSE,
            Self::Table(..) => NO_SUCH_TABLE,
            _ => NO_SUCH_NAMESPACE,
        }
    }

    /// Of a table, only that it is there.
    fn describe(&self, store: &Store, query: &Query) -> Result<Json> {
        match self {
            Self::Config => listings::config(store, query),
            Self::Namespaces(catalog) => catalog.namespaces(store, query),
            Self::Namespace(catalog, database) => catalog.namespace(store, database),
            Self::Tables(catalog, database) => catalog.tables(store, database, query),
            Self::Table(catalog, database, table) => {
                listings::require_managed(store, &catalog.table_name(database, table)?).map(|()| Json::Null)
            }
        }
    }
}
