//! The OpenAPI document, made from the table of operations.

use std::sync::LazyLock;

use axum::response::Response;
use schemars::generate::SchemaSettings;
use serde_json::{Map, Value as Json, json};
use txnstore::operations::{Description, Request, describe};
use txnstore::{ErrorKind, Result};

use super::json_response;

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
        for (name, summary) in [
            ("health", "Whether the server can read its store. Needs no token."),
            ("metrics", "Counts and gauges for Prometheus."),
        ] {
            let responses =
                json!({"200": {"description": summary}, "default": {"$ref": "#/components/responses/Error"}});
            let get = json!({"operationId": name, "summary": summary, "responses": responses});
            paths.insert(format!("/{name}"), json!({"get": get}));
        }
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
            "default": {"$ref": "#/components/responses/Error"},
        },
    }})
}

fn content(description: &str, schema: Json) -> Json {
    json!({"description": description, "content": {"application/json": {"schema": schema}}})
}
