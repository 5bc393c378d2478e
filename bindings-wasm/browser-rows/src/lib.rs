//! The browser's second module, which reads and writes rows. A page loads it on first use.
//!
//! An instance runs one data call at a time, in a worker. The warehouse blocks as it does anywhere, and JavaScript
//! suspends the instance until each answer has come. The sessions stay in the page, so a trap here cannot harm them.

mod calls;
mod disk;
mod host;
mod page;

use serde_json::json;
use txnstore::interrupt::{self, Task};
use txnstore::{ErrorKind, files};

use self::host::{Reply, ask};

/// Comes once. `number` tells this instance from the others of its page.
#[unsafe(no_mangle)]
extern "C" fn prepare(number: u32) {
    files::number_drafts_from(u64::from(number) << 32);
    files::tell_time_with(|| ask("now", json!([])).and_then(Reply::parsed).unwrap_or_default());
    interrupt::install(host::is_stopped);
    host::catch_traps();
}

/// Runs the call that JavaScript has ready, and tells it the outcome.
#[unsafe(no_mangle)]
extern "C" fn run() {
    let work = || Task::new(0).run(|| calls::run(ask("call", json!([]))?.parsed()?));
    // There is nobody else to tell.
    let _: Result<Reply, _> = match txnstore::without_panic(ErrorKind::Internal, work) {
        Ok(result) => ask("succeed", result),
        Err(error) => ask("fail", json!(error)),
    };
}
