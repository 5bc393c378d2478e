//! The console's files, which are built into the binary.

use axum::Router;
use axum::http::header::{CONTENT_SECURITY_POLICY, CONTENT_TYPE};
use axum::routing::{MethodRouter, get};

/// Only these files run, they talk only to this server, and no other page may frame them.
const POLICY: &str = "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'";

macro_rules! files {
    ($($name:literal),+ $(,)?) => { [$(($name, include_str!(concat!("../../console/", $name)))),+] };
}

pub fn routes<S: Clone + Send + Sync + 'static>() -> Router<S> {
    let files = files![
        "api.js",
        "app.js",
        "chart.js",
        "compactions.js",
        "connection.js",
        "console.css",
        "dialog.js",
        "dom.js",
        "floats.js",
        "format.js",
        "grid.js",
        "history.js",
        "icon.svg",
        "index.html",
        "list.js",
        "locks.js",
        "partitions.js",
        "press.js",
        "preview.js",
        "statistics.js",
        "table.js",
        "tables.js",
        "tags.js",
        "transactions.js",
        "user.js",
    ];
    files.into_iter().fold(Router::new(), |routes, (name, text)| match name {
        "index.html" => routes.route("/", file(name, text)),
        _ => routes.route(&format!("/console/{name}"), file(name, text)),
    })
}

fn file<S: Clone + Send + Sync + 'static>(name: &str, text: &'static str) -> MethodRouter<S> {
    let media_type = match name.rsplit('.').next() {
        Some("html") => "text/html; charset=utf-8",
        Some("css") => "text/css; charset=utf-8",
        Some("svg") => "image/svg+xml",
        _ => "text/javascript; charset=utf-8",
    };
    get(move || async move { ([(CONTENT_TYPE, media_type), (CONTENT_SECURITY_POLICY, POLICY)], text) })
}
