//! The OpenAPI document, made from the table of operations.

use std::sync::LazyLock;

use axum::response::Response;
use schemars::generate::SchemaSettings;
use serde_json::{Map, Value as Json, json};
use txnstore::operations::{Description, Request, describe};
use txnstore::{ErrorKind, Result};

use super::json_response;

const JSON: &str = "application/json";
const BINARY: &str = "application/octet-stream";

static API: LazyLock<Api> = LazyLock::new(Api::new);

struct Api {
    operations: Vec<Description>,
    schemas: Map<String, Json>,
}

pub async fn document() -> Response {
    json_response(&API.document())
}

/// The table's own copy of the name, or the core's error, which suggests the nearest.
pub fn operation_named(name: &str) -> Result<&'static str> {
    match API.operations.iter().find(|operation| operation.name == name) {
        Some(operation) => Ok(operation.name),
        None => Request::from_json(name, Json::Null).map(|request| request.name()),
    }
}

impl Api {
    fn new() -> Self {
        let settings = || SchemaSettings::draft2020_12().with(|it| it.definitions_path = "/components/schemas".into());
        let (mut given, mut answered) =
            (settings().for_deserialize().into_generator(), settings().for_serialize().into_generator());
        let operations = describe(&mut given, &mut answered);
        let error = json!({
            "type": "object",
            "required": ["kind", "message", "retryable", "context"],
            "properties": {
                "kind": answered.subschema_for::<ErrorKind>(),
                "message": {"type": "string", "description": "The cause, and what to do next."},
                "retryable": {"type": "boolean", "description": "Whether doing the same work again may succeed."},
                "context": {"type": "object", "description": "The ids and names that the message mentions."},
            },
        });
        // A type that goes both ways is described as it is given, which allows all that is answered.
        let mut schemas = answered.take_definitions(true);
        schemas.extend(given.take_definitions(true));
        schemas.insert("Error".into(), error);
        Self { operations, schemas }
    }

    fn document(&self) -> Json {
        let mut paths: Map<_, _> =
            self.operations.iter().map(|operation| (format!("/v1/{}", operation.name), path(operation))).collect();
        paths.extend(other_paths());
        json!({
            "openapi": "3.1.0",
            "info": {"title": "txnstore", "version": env!("CARGO_PKG_VERSION")},
            "security": [{"token": []}, {}],
            "paths": paths,
            "components": {
                "schemas": self.schemas,
                "responses": {"Error": content("A refusal or a fault.", json!({"$ref": "#/components/schemas/Error"}))},
                "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
            },
        })
    }
}

/// The routes that are not operations. Gravitino and Iceberg describe their own.
fn other_paths() -> Map<String, Json> {
    let route = |id: &str, summary: &str, media_type: &str| {
        let answer = json!({"description": "Done.", "content": {media_type: {}}});
        json!({"operationId": id, "summary": summary, "tags": ["other"], "responses": {"200": answer, "default": refusal()}})
    };
    let parameter = |place: &str, name: &str, description: &str| {
        let schema = json!({"type": "string"});
        json!([{"in": place, "name": name, "required": place == "path", "description": description, "schema": schema}])
    };
    let mut read = route("read_file", "A data file of a table that the caller may read.", BINARY);
    read["parameters"] = parameter("header", "Range", "One range of bytes.");
    read["responses"]["206"] = json!({"description": "That range.", "content": {BINARY: {}}});
    let mut write = route("write_file", "Puts a data file, synced, in a directory of the caller's own write.", JSON);
    write["parameters"] = parameter("header", "Txnstore-Copy-From", "The route of a file to copy, in place of a body.");
    write["requestBody"] = json!({"content": {BINARY: {}}});
    let files = json!({
        "parameters": parameter("path", "path", "The table's location, and then the path inside it."),
        "get": read,
        "put": write,
        "delete": route("delete_file", "Deletes data that was never committed, or that is garbage.", JSON),
    });
    let mut health = route("health", "Whether the server can read its store.", JSON);
    health["security"] = json!([]);
    let mut export = route("export_iceberg", "The `location` of Iceberg metadata, which is written if need be.", JSON);
    let arguments = json!({"table": {"type": "string"}, "txn_id": {"type": ["integer", "null"]}});
    export["requestBody"] =
        content("The arguments.", json!({"type": "object", "required": ["table"], "properties": arguments}));
    let paths = [
        ("/v1/iceberg/export", json!({"post": export})),
        ("/v1/files/{path}", files),
        ("/v1/backup/records", json!({"get": route("read_records", "The store's records, for `backup`.", BINARY)})),
        ("/health", json!({"get": health})),
        ("/metrics", json!({"get": route("metrics", "Metrics for Prometheus.", "application/openmetrics-text")})),
    ];
    paths.into_iter().map(|(path, item)| (path.to_owned(), item)).collect()
}

fn refusal() -> Json {
    json!({"$ref": "#/components/responses/Error"})
}

fn path(operation: &Description) -> Json {
    let mut arguments = operation.arguments.as_value().clone();
    if operation.writes {
        let description = "Makes the call safe to send again: for an hour, a repeat gets the first answer.";
        arguments["properties"]["request_id"] = json!({"type": ["string", "null"], "description": description});
    }
    json!({"post": {
        "operationId": operation.name,
        "summary": operation.doc.split_whitespace().collect::<Vec<_>>().join(" "),
        "tags": [if operation.writes { "writes" } else { "reads" }],
        "requestBody": content("The arguments.", arguments),
        "responses": {
            "200": content("The result.", operation.result.as_value().clone()),
            "default": refusal(),
        },
    }})
}

fn content(description: &str, schema: Json) -> Json {
    json!({"description": description, "content": {JSON: {"schema": schema}}})
}
