//! The platform of every host that can block a thread.

use std::pin::pin;
use std::sync::Arc;
use std::task::{Context, Poll, Wake, Waker};
use std::thread::{self, Thread};
use std::time::Duration;

use super::{Errand, Platform};
use crate::error::{Error, ErrorKind, Result};
use crate::interrupt;
use crate::operations::{AsyncOps, Ops};
use crate::sync::Deadline;

pub struct Blocking(pub Ops);

impl AsyncOps for Blocking {
    async fn ask<A, R>(&self, _: &'static str, arguments: A, method: fn(&Ops, A) -> Result<R>) -> Result<R> {
        method(&self.0, arguments)
    }
}

impl Platform for Blocking {
    fn resolve(&self, location: &str) -> String {
        self.0.connection().resolve(location)
    }

    fn is_closed(&self) -> bool {
        self.0.connection().is_closed()
    }

    fn caller() -> u64 {
        interrupt::scope_of_thread()
    }

    fn stopwatch() -> impl Fn() -> Duration {
        let start = Deadline::after(Duration::MAX);
        move || start.elapsed()
    }

    async fn sleep(pause: Duration) -> Result<()> {
        if cfg!(target_family = "wasm") {
            return Err(Error::new(ErrorKind::Unavailable, "nothing else can run while this instance waits"));
        }
        thread::sleep(pause);
        Ok(())
    }

    fn spawn(errand: Errand<Self>) -> bool {
        // Where there are no threads, the host sends `keep_alive` itself.
        if cfg!(target_family = "wasm") {
            return false;
        }
        let spawned = thread::Builder::new().name("txnstore-heartbeat".into()).spawn(move || block_on(errand.run()));
        spawned
            .inspect_err(|cause| tracing::warn!(target: "txnstore", "cannot start a thread for heartbeats: {cause}"))
            .is_ok()
    }
}

/// Runs a future of the [`Blocking`] platform. It is ready at its first poll, unless it waits for its transaction's turn.
pub fn block_on<T>(work: impl Future<Output = T>) -> T {
    struct Unpark(Thread);
    impl Wake for Unpark {
        fn wake(self: Arc<Self>) {
            self.0.unpark();
        }
    }
    let mut work = pin!(work);
    if let Poll::Ready(outcome) = work.as_mut().poll(&mut Context::from_waker(Waker::noop())) {
        return outcome;
    }
    let waker = Waker::from(Arc::new(Unpark(thread::current())));
    loop {
        match work.as_mut().poll(&mut Context::from_waker(&waker)) {
            Poll::Ready(outcome) => return outcome,
            // An interruption wakes nobody.
            Poll::Pending => thread::park_timeout(interrupt::POLL),
        }
    }
}
