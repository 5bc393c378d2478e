//! A page as the platform of the core's sessions.

use std::time::Duration;

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value as Json, json};
use txnstore_core::Result;
use txnstore_core::operations::{AsyncOps, Ops};
use txnstore_core::sessions::{Errand, Platform};
use wasm_bindgen::prelude::*;

use crate::job::{Job, Service, port, request};

#[wasm_bindgen]
extern "C" {
    /// The way from a page to its store.
    pub type Connection;

    #[wasm_bindgen(method, getter, js_name = isClosed)]
    fn has_closed(this: &Connection) -> bool;
    #[wasm_bindgen(method, getter)]
    fn root(this: &Connection) -> String;

    #[wasm_bindgen(js_namespace = performance, js_name = now)]
    fn milliseconds() -> f64;
}

impl AsyncOps for Connection {
    async fn ask<A: Serialize, R: DeserializeOwned>(
        &self,
        name: &'static str,
        arguments: A,
        _: fn(&Ops, A) -> Result<R>,
    ) -> Result<R> {
        request(Service::Store, name, json!(arguments)).await
    }
}

impl Platform for Connection {
    fn resolve(&self, location: &str) -> String {
        txnstore_core::location::resolve(&self.root(), location)
    }

    fn is_closed(&self) -> bool {
        self.has_closed()
    }

    fn caller() -> u64 {
        port().caller().into()
    }

    fn stopwatch() -> impl Fn() -> Duration {
        let start = milliseconds();
        move || Duration::from_millis((milliseconds() - start) as u64)
    }

    async fn sleep(pause: Duration) -> Result<()> {
        request(Service::Page, "sleep", json!(pause.as_millis() as u64)).await
    }

    fn spawn(errand: Errand<Self>) -> bool {
        port().spawn(Job::new(0, async {
            errand.run().await;
            Ok(Json::Null)
        }));
        true
    }
}
