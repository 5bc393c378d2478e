//! The page, as the way to the store and as the keeper of the sessions.

use std::sync::Arc;

use serde_json::{Value as Json, json};
use txnstore::operations::{Call, Connection, Request, Response};
use txnstore::sessions::Elsewhere;
use txnstore::{Error, ErrorKind, OpenerId, Result};

use crate::host::{Reply, ask};

pub struct Page {
    pub root: String,
}

/// Naming the operations leaves the code that reads and writes all the others out of the module.
macro_rules! send {
    ($request:expr; $($name:ident($($arguments:ident)?)),* $(,)?) => {
        match $request {
            $(Request::$name($($arguments)?) => {
                operation(stringify!($name), [$(json!($arguments))?].first())?.parsed().map(Response::$name)
            })*
            other => Err(Error::new(ErrorKind::Internal, format!("a data call cannot send {} here", other.name()))),
        }
    };
}

/// Arguments pass through the page as text, since JavaScript would round their numbers.
fn operation(name: &str, arguments: Option<&Json>) -> Result<Reply> {
    ask("operation", json!([name, arguments.unwrap_or(&Json::Null).to_string()]))
}

impl Connection for Page {
    fn call(&self, call: Call) -> Result<Response> {
        send!(call.request;
            table(given), tables(given), plan_aggregate(given), get_snapshot(given), record_analysis(given),
            create_table(given), default_location(given), authorize(given), get_ownership(given),
            find_needed_compactions(given), compact(given), claim_compaction(given), publish_compaction(given),
            mark_failed(given), find_tables_to_clean(given), list_garbage(given), forget_garbage(given),
            housekeep(), get_conf(), find_needed_analyses(given), find_stale_sketches(given), find_held_back(given),
            list_changes(given), check_snapshot(given), vacuum_records(), check_records(),
        )
    }

    fn root(&self) -> &str {
        &self.root
    }

    fn opener(&self) -> Result<Option<OpenerId>> {
        ask("opener", json!([]))?.parsed()
    }

    fn is_alive(&self, opener: OpenerId) -> bool {
        ask("isAlive", json!([opener])).and_then(|reply| reply.parsed()).unwrap_or(true)
    }

    fn is_closed(&self) -> bool {
        false
    }
}

/// One of the page's handles, by the number that it has for this call.
pub struct Kept(pub u32);

pub const STORE: u32 = 0;
/// The transaction or the snapshot that the call is made on.
pub const TARGET: u32 = 1;

impl Elsewhere for Kept {
    fn step(&self, name: &str, arguments: Json) -> Result<Json> {
        ask("step", json!([self.0, name, arguments.to_string()]))?.parsed()
    }

    fn open(&self, name: &str, arguments: Json) -> Result<Arc<dyn Elsewhere>> {
        Ok(Arc::new(Self(ask("openStep", json!([self.0, name, arguments.to_string()]))?.parsed()?)))
    }
}

impl Drop for Kept {
    fn drop(&mut self) {
        if self.0 > TARGET {
            // The page also does so when the call ends.
            let _ = ask("letGo", json!([self.0]));
        }
    }
}
