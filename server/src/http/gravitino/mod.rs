//! Apache Gravitino's REST routes for statistics, and those that its clients call on the way to them.

mod catalog;
mod errors;
mod statistics;
mod types;

use axum::Extension;
use axum::extract::{Request, State};
use axum::http::header::ACCEPT;
use axum::http::{HeaderMap, Method, StatusCode};
use axum::response::{IntoResponse, Response};
use serde_json::Value as Json;
use txnstore::operations::{JsonText, Ops};
use txnstore::{Error, ErrorKind, Result, quoted};

use self::errors::refusal;
pub use self::errors::shape;
use super::answer::to_json;
use super::body::JsonBody;
use super::observe::RouteName;
use super::{Caller, Identified, Refusal, Shared};

pub const PREFIX: &str = "/api/";

/// What a path names. Catalogs, databases and tables are under txnstore's names for them.
#[derive(Clone)]
enum Resource {
    Version,
    Metalake(String),
    Catalog(String),
    Schema(String),
    Table(String),
    Statistics(String),
    PartitionStatistics(String),
}

pub async fn call(
    State(service): Shared,
    Extension(Caller { store, account }): Identified,
    request: Request,
) -> Result<Response, Refusal> {
    check_version(request.headers())?;
    let resource = Resource::at(request.uri().path(), &service.options.metalake)?;
    let (method, uri, name) = (request.method().clone(), request.uri().clone(), resource.name());
    let takes_body = matches!(resource, Resource::Statistics(_) | Resource::PartitionStatistics(_));
    let body = match method {
        Method::GET => None,
        Method::PUT | Method::POST if takes_body => Some(JsonBody::read(request, &service, &account).await?),
        _ => return Err(super::wrong_method(method, uri).await),
    };
    let (asked, missing) = (method.clone(), resource.exception_if_missing());
    let refuse = move |error| refusal(error, &asked, missing);
    let answer = service.answer(&account, body.as_ref().map_or(0, |body| body.length), move || {
        let (query, body) = (uri.query().unwrap_or_default(), body.as_ref().map(JsonBody::text));
        let mut reply = resource.clone().answer(store.ops(), &method, query, body)?;
        reply["code"] = 0.into();
        to_json(&reply)
    });
    Ok((Extension(RouteName(name)), answer.await.map_err(refuse)).into_response())
}

/// Python's client closes with this, and fails unless it succeeds.
pub fn is_farewell(method: &Method, path: &str) -> bool {
    method == "CLOSE" && path == "/"
}

fn check_version(headers: &HeaderMap) -> Result<(), Refusal> {
    let accepted = headers.get(ACCEPT).and_then(|value| value.to_str().ok()).unwrap_or_default();
    match accepted.split_once("vnd.gravitino.v") {
        Some((_, version)) if !version.starts_with("1+") => Err(Refusal::new(
            StatusCode::NOT_ACCEPTABLE,
            Error::invalid("this server speaks only version 1 of the API"),
        )),
        _ => Ok(()),
    }
}

impl Resource {
    fn at(path: &str, own_metalake: &str) -> Result<Self, Refusal> {
        let segments =
            path.trim_end_matches('/').split('/').skip(2).map(super::decode_segment).collect::<Result<Vec<_>>>()?;
        let segments: Vec<&str> = segments.iter().map(String::as_str).collect();
        let unknown = || Error::new(ErrorKind::NotFound, format!("txnstore has no Gravitino route {}", quoted(path)));
        let (metalake, within) = match segments[..] {
            ["version"] => return Ok(Self::Version),
            ["metalakes", metalake, ref within @ ..] => (metalake, within),
            _ => return Err(unknown().into()),
        };
        if metalake != own_metalake {
            let message =
                format!("there is no metalake {}; this server's is {}", quoted(metalake), quoted(own_metalake));
            return Err(refusal(Error::new(ErrorKind::NotFound, message), &Method::GET, "NoSuchMetalakeException"));
        }
        Ok(match *within {
            [] => Self::Metalake(metalake.to_owned()),
            ["catalogs", catalog] => Self::Catalog(join(&[catalog])?),
            ["catalogs", catalog, "schemas", schema] => Self::Schema(join(&[catalog, schema])?),
            ["catalogs", catalog, "schemas", schema, "tables", table] => Self::Table(join(&[catalog, schema, table])?),
            ["objects", kind, name, "statistics"] => Self::Statistics(table_named(kind, name)?),
            ["objects", kind, name, "statistics", "partitions"] => Self::PartitionStatistics(table_named(kind, name)?),
            _ => return Err(unknown().into()),
        })
    }

    fn name(&self) -> &'static str {
        match self {
            Self::Statistics(_) => "gravitino_statistics",
            Self::PartitionStatistics(_) => "gravitino_partition_statistics",
            _ => "gravitino_catalog",
        }
    }

    fn exception_if_missing(&self) -> &'static str {
        match self {
            Self::Catalog(_) => "NoSuchCatalogException",
            Self::Schema(_) => "NoSuchSchemaException",
            Self::Table(_) => "NoSuchTableException",
            _ => "NoSuchMetadataObjectException",
        }
    }

    fn answer(self, ops: &Ops, method: &Method, query: &str, body: Option<&JsonText>) -> Result<Json> {
        match (self, method) {
            (Self::Version, _) => Ok(catalog::version()),
            (Self::Metalake(name), _) => Ok(catalog::metalake(&name)),
            (Self::Catalog(name), _) => catalog::catalog(ops, &name),
            (Self::Schema(name), _) => catalog::schema(ops, &name),
            (Self::Table(name), _) => catalog::table(ops, name),
            (Self::Statistics(table), &Method::GET) => statistics::list(ops, table),
            (Self::Statistics(table), &Method::PUT) => statistics::update(ops, table, body),
            (Self::Statistics(table), _) => statistics::drop(ops, table, body),
            (Self::PartitionStatistics(table), &Method::GET) => statistics::list_partitions(ops, table, query),
            (Self::PartitionStatistics(table), &Method::PUT) => statistics::update_partitions(ops, table, body),
            (Self::PartitionStatistics(table), _) => statistics::drop_partitions(ops, table, body),
        }
    }
}

fn join(parts: &[&str]) -> Result<String> {
    match parts.iter().find(|part| part.contains('.') || **part == "*") {
        Some(part) => Err(Error::invalid(format!("{} cannot be a part of a name", quoted(part)))),
        None => Ok(parts.join(".")),
    }
}

fn table_named(kind: &str, name: &str) -> Result<String, Refusal> {
    let parts: Vec<_> = name.split('.').collect();
    let expected = match kind.to_lowercase().as_str() {
        "metalake" | "catalog" | "role" | "tag" | "policy" | "job" | "job_template" => 1,
        "schema" => 2,
        "table" | "view" | "fileset" | "topic" | "model" | "function" => 3,
        "column" => 4,
        _ => return Err(Error::invalid(format!("{} is not a type of object", quoted(kind))).into()),
    };
    if parts.len() != expected {
        return Err(Error::invalid(format!("{} is not the full name of a {kind}", quoted(name))).into());
    }
    if !kind.eq_ignore_ascii_case("table") {
        return Err(Refusal::new(StatusCode::METHOD_NOT_ALLOWED, Error::invalid("only tables have statistics")));
    }
    Ok(join(&parts)?)
}
