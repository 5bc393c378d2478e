//! Lets a host stop long waits and long work, as Python does on Ctrl-C.

use std::cell::RefCell;
use std::future::poll_fn;
use std::pin::pin;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use crate::error::{Error, ErrorKind, Reason, Result};

/// The longest that a wait goes without asking.
pub const POLL: Duration = Duration::from_millis(50);

static IS_INTERRUPTED: OnceLock<fn() -> bool> = OnceLock::new();

/// Sets the function that tells whether the calling thread should give up. The first one set stays.
pub fn install(is_interrupted: fn() -> bool) {
    IS_INTERRUPTED.get_or_init(|| is_interrupted);
}

static ON_WAIT: OnceLock<fn(bool)> = OnceLock::new();

/// Sets the function that a thread calls with `true` before it waits for a lock, and with `false`
/// after, so that a pool need not count it as busy. The first one set stays.
pub fn on_wait(hook: fn(bool)) {
    ON_WAIT.get_or_init(|| hook);
}

/// The calling thread counts as waiting for as long as this lasts.
pub(crate) struct Waiting(());

impl Waiting {
    pub fn begin() -> Self {
        ON_WAIT.get().inspect(|hook| hook(true));
        Self(())
    }
}

impl Drop for Waiting {
    fn drop(&mut self) {
        ON_WAIT.get().inspect(|hook| hook(false));
    }
}

/// Fails if the host wants the calling thread to give up.
pub fn check() -> Result<()> {
    let is_cancelled = current(|task| task.is_cancelled.load(Relaxed)).unwrap_or_default();
    if is_cancelled || IS_INTERRUPTED.get().is_some_and(|is_interrupted| is_interrupted()) {
        return Err(stopped_by(Error::new(ErrorKind::Unavailable, "interrupted")));
    }
    Ok(())
}

/// Marks the error with which a caller stops the work, so that it is not taken for a failure of the work itself.
pub fn stopped_by(error: Error) -> Error {
    error.with("interrupted", true).because(Reason::Interrupted)
}

/// Whether this error came from [`check`] or [`stopped_by`].
pub fn is_interruption(error: &Error) -> bool {
    error.is(Reason::Interrupted)
}

thread_local!(static TASK: RefCell<Option<Task>> = const { RefCell::new(None) });

fn current<T>(look: impl FnOnce(&Task) -> T) -> Option<T> {
    TASK.try_with(|task| task.borrow().as_ref().map(look)).ok().flatten()
}

/// One call of an asynchronous host, which runs on whichever thread is free.
#[derive(Clone, Debug)]
pub struct Task {
    scope: u64,
    is_cancelled: Arc<AtomicBool>,
}

impl Task {
    /// A call made within `scope`, from [`new_scope`]. A scope takes the place of a thread: one
    /// that would wait for a lock that it holds itself gets `deadlock`.
    pub fn new(scope: u64) -> Self {
        Self { scope, is_cancelled: Arc::default() }
    }

    /// Runs `work` on this thread, as this call.
    pub fn run<T>(&self, work: impl FnOnce() -> T) -> T {
        struct Restore(Option<Task>);
        impl Drop for Restore {
            fn drop(&mut self) {
                TASK.set(self.0.take());
            }
        }
        let _outer = Restore(TASK.replace(Some(self.clone())));
        work()
    }

    /// Makes its waits and long work give up, from any thread. A lock request is withdrawn.
    pub fn cancel(&self) {
        self.is_cancelled.store(true, Relaxed);
    }
}

/// Does `work` as a task of its own, which a cancellation of the caller's does not stop.
pub(crate) async fn shielded<T>(work: impl Future<Output = T>) -> T {
    let (task, mut work) = (Task::new(scope()), pin!(work));
    poll_fn(|context| task.run(|| work.as_mut().poll(context))).await
}

/// A number that no thread or other scope of this process has.
pub fn new_scope() -> u64 {
    static LAST: AtomicU64 = AtomicU64::new(0);
    LAST.fetch_add(1, Relaxed) + 1
}

/// Tells the caller, a [`Task`] or else a thread, from the others of this process.
pub(crate) fn scope() -> u64 {
    current(|task| task.scope).unwrap_or_else(scope_of_thread)
}

pub(crate) fn scope_of_thread() -> u64 {
    thread_local!(static OF_THREAD: u64 = new_scope());
    OF_THREAD.with(|scope| *scope)
}
