//! txnstore as a WASI 0.2 component. It converts values and decides nothing.
//!
//! A panic would trap the instance, so nothing that a caller sends may lead to one.

// Other targets only check this crate.
#![cfg_attr(not(target_family = "wasm"), allow(dead_code))]

#[macro_use]
mod glue;
#[macro_use]
mod handles;

mod data_calls;
mod directory;
mod disk;
mod file;
mod generated;
mod heartbeats;
mod host;
mod memory;
mod records;
mod rows;
mod scan;
mod statistics;
mod store;
mod values;
mod wire;

wit_bindgen::generate!({ world: "txnstore" });

use self::exports::txnstore::store::{api, tables};

struct Component;

impl api::Guest for Component {
    type Store = store::Store;
}

#[cfg(target_family = "wasm")]
export!(Component);
