//! The core for browsers. One module serves in two roles, each in an instance of its own, so that a
//! trap in one leaves the other be:
//!
//! - A `Database` runs operations on the store's file, in the owner's worker.
//! - A `Handle` and its `Job`s are the core's sessions, in the page.

mod backup;
mod database;
mod files;
mod host;
mod job;
mod methods;
mod page;

use serde_json::json;
use txnstore_core::Error;
use txnstore_js::Arguments;
use wasm_bindgen::prelude::*;

use self::host::World;

/// Tells `listener` the message of a panic, which is otherwise lost in the trap.
#[wasm_bindgen(js_name = reportPanics)]
pub fn report_panics(listener: World) {
    std::panic::set_hook(Box::new(move |panic| listener.report_panic(&panic.to_string())));
}

/// Runs a function that needs no store.
#[wasm_bindgen]
pub fn compute(name: &str, arguments: &str) -> Result<String, String> {
    let result = Arguments::parse(arguments).and_then(|given| txnstore_js::hive_rule(name, given));
    result.map(|json| json.to_string()).map_err(thrown)
}

#[wasm_bindgen(js_name = refusalOfList)]
pub fn refusal_of_list(length: usize, is_in_filter: bool) -> Option<String> {
    txnstore_js::refusal_of_list(length, is_in_filter)
}

/// Results cross as JSON, and so do errors, which are thrown.
fn thrown(error: Error) -> String {
    json!(error).to_string()
}

fn parse(json: &str) -> Result<serde_json::Value, Error> {
    serde_json::from_str(json).map_err(|cause| Error::invalid(format!("unreadable arguments: {cause}")))
}
