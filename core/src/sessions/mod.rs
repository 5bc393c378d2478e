//! What a store's handles do between operations: a transaction's life, waiting for locks, and heartbeats.
//!
//! It is written once, as `async fn`s that need no runtime, over a [`Platform`]. The blocking handles drive it with
//! [`block_on`], and a browser from its event loop. A future must be driven to its end, since nothing here
//! cleans up in `Drop`; a call is stopped through its [`Task`](crate::interrupt::Task) instead.

mod blocking;
mod chore;
mod ending;
mod inspection;
mod keeper;
mod opener;
mod reads;
mod session;
mod steps;
mod turns;
mod waiting;
mod write;
mod write_dirs;
mod writes;

use std::time::Duration;

pub use self::blocking::{Blocking, block_on};
pub use self::chore::Errand;
pub use self::inspection::{Inspector, Recorded, Sizes, Step};
pub use self::opener::{Opener, TransactionOptions};
pub use self::reads::Answers;
pub use self::session::{Session, When};
pub use self::steps::{Elsewhere, HeldTurn};
pub(crate) use self::steps::{Kept, KeptOpener, KeptSession};
use self::turns::Turn;
pub use self::waiting::LockOptions;
pub use self::write::{Write, WriteSpec};
pub use self::write_dirs::WriteDir;
use crate::error::Result;
use crate::operations::AsyncOps;

/// How a host reaches its store, keeps time and works in the background.
#[expect(async_fn_in_trait, reason = "a future stays on the thread that made it")]
pub trait Platform: AsyncOps + Sized {
    /// The full path or URL of a location as operations give it, or of a path inside one.
    fn resolve(&self, location: &str) -> String;

    fn is_closed(&self) -> bool;

    /// Tells the call that is running from all others that have not ended.
    fn caller() -> u64;

    /// Gives the time since it was started, which never goes back.
    fn stopwatch() -> impl Fn() -> Duration;

    /// Fails if the host can no longer keep time.
    async fn sleep(pause: Duration) -> Result<()>;

    /// Starts it beside the caller, and tells whether it could.
    fn spawn(errand: Errand<Self>) -> bool;
}
