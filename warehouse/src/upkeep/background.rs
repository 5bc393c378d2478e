//! Maintenance on a thread of its own. Of all the openers that ask for it, the one that holds a mutex does it.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::SeqCst};
use std::thread;
use std::time::{Duration, Instant};

use txnstore_core::interrupt::{self, Task};
use txnstore_core::location::Location;
use txnstore_core::operations::Round;
use txnstore_core::{ErrorKind, Result, without_panic};

use crate::{Store, parallel};

const MUTEX: &str = "txnstore.maintain";

/// After a round it rests for so many times as long as that took, within these bounds, to leave writers the machine.
const REST_PER_WORK: u32 = 4;
const SHORTEST_REST: Duration = Duration::from_secs(1);
const LONGEST_REST: Duration = Duration::from_secs(10);

/// With no commit, only the passing of the retention makes work.
const IDLE: Duration = Duration::from_secs(4);

/// How long a close waits for a round that was told to stop, and for a server.
const PATIENCE: Duration = Duration::from_millis(500);

/// It takes no lock of its own, since `fork` could leave one held.
pub(crate) struct Background {
    worker: Arc<Worker>,
    /// The process that its thread runs in.
    process: AtomicU32,
}

struct Worker {
    /// An opener of its own, so that the thread does not keep the user's from being dropped.
    store: Store,
    task: Task,
    is_in_round: AtomicBool,
}

impl Background {
    pub fn new(store: Store) -> Self {
        let worker = Worker { store, task: Task::new(interrupt::new_scope()), is_in_round: AtomicBool::default() };
        Self { worker: Arc::new(worker), process: AtomicU32::default() }
    }

    /// A forked child has no such thread, and may outlive its parent.
    pub fn start_if_absent(&self) {
        let process = std::process::id();
        if self.process.swap(process, SeqCst) == process {
            return;
        }
        let (worker, thread) = (self.worker.clone(), thread::Builder::new().name("txnstore-maintain".into()));
        worker.is_in_round.store(false, SeqCst);
        if let Err(cause) = thread.stack_size(8 << 20).spawn(move || worker.task.run(|| worker.run())) {
            self.process.store(0, SeqCst);
            tracing::warn!(target: "txnstore", "cannot start a thread for maintenance: {cause}");
        }
    }

    /// Closes the store's connection too.
    pub fn stop(&self) {
        self.worker.task.cancel();
        let (is_here, since) = (self.process.swap(std::process::id(), SeqCst) == std::process::id(), Instant::now());
        let wait_while = |is_busy: &dyn Fn() -> bool| {
            while is_busy() && since.elapsed() < PATIENCE {
                thread::sleep(Duration::from_millis(1));
            }
        };
        wait_while(&|| is_here && self.worker.is_in_round.load(SeqCst));
        let store = self.worker.store.clone();
        // A server that does not answer must not delay an exit. The mutex then ends with its timeout.
        if Location::of(store.ops().connection().root()).is_url()
            && !store.is_closed()
            && let Ok(closing) = thread::Builder::new().spawn(move || store.close())
        {
            return wait_while(&|| !closing.is_finished());
        }
        self.worker.store.close();
    }
}

impl Drop for Background {
    fn drop(&mut self) {
        self.stop();
    }
}

impl Worker {
    fn run(&self) {
        let mut reported = Vec::new();
        while let Err(error) = without_panic(ErrorKind::Internal, || self.lead(&mut reported))
            && interrupt::check().is_ok()
        {
            report(vec![error.to_string()], &mut reported);
            let _ = rest(IDLE);
        }
    }

    /// Ends only with an error. The mutex is then free for an opener that may do better.
    fn lead(&self, reported: &mut Vec<String>) -> Result<()> {
        let store = &self.store;
        let mutex = store.mutex(MUTEX, Some(Duration::MAX))?;
        loop {
            mutex.check()?;
            let (seen, began) = (store.wait_for_commit(0, None, Some(Duration::ZERO))?, Instant::now());
            self.is_in_round.store(true, SeqCst);
            let round = || parallel::alone(|| super::round(store, &Round::default(), None));
            let done = interrupt::check().and_then(|()| without_panic(ErrorKind::Internal, round));
            self.is_in_round.store(false, SeqCst);
            report(done?.failures, reported);
            rest((began.elapsed() * REST_PER_WORK).clamp(SHORTEST_REST, LONGEST_REST))?;
            store.wait_for_commit(seen.unwrap_or_default(), None, Some(IDLE))?;
        }
    }
}

/// A failure that goes on is told once.
fn report(failures: Vec<String>, reported: &mut Vec<String>) {
    for failure in failures.iter().filter(|failure| !reported.contains(failure)) {
        tracing::warn!(target: "txnstore", "maintenance failed, and will be tried again: {failure}");
    }
    *reported = failures;
}

fn rest(time: Duration) -> Result<()> {
    let began = Instant::now();
    while began.elapsed() < time {
        thread::sleep(Duration::from_millis(100));
        interrupt::check()?;
    }
    Ok(())
}
