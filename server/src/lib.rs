//! The `txnstore` command and its servers.

mod command;
mod http;
mod logs;
#[cfg(test)]
#[path = "../../core/tests/player/mod.rs"]
mod player;
mod postgres;
mod printable;
mod serve;
mod signals;
mod thrift;

pub use self::command::run;
pub use self::serve::memory::Counting;
#[doc(hidden)]
pub use self::thrift::decode as decode_thrift;

/// The wall clock, in milliseconds since 1970, as the store gives its times.
fn now_ms() -> u64 {
    std::time::UNIX_EPOCH.elapsed().map_or(0, |elapsed| elapsed.as_millis() as u64)
}

/// The word that JSON has for a variant, such as `shared_write`.
fn wire_name(variant: &impl serde::Serialize) -> String {
    serde_json::to_value(variant).ok().and_then(|name| name.as_str().map(str::to_owned)).unwrap_or_default()
}
