//! The threads that calls run on. They are not libuv's, so a call that blocks holds up nothing of
//! Node's. Those that wait for a lock are not counted as busy, so they cannot starve its holder.

use std::cell::Cell;
use std::collections::VecDeque;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

/// Enough to fill a group commit, and few enough that their open files fit in a process.
const MOST_BUSY: usize = 32;
const LINGER: Duration = Duration::from_micros(150);
const LONGEST_IDLE: Duration = Duration::from_secs(10);
/// What a main thread has, which the nesting limits were chosen for.
const STACK_BYTES: usize = 8 << 20;

type Job = Box<dyn FnOnce() + Send>;

struct Pool {
    queue: VecDeque<Job>,
    busy: usize,
    /// Threads with no job, counting those that are still starting.
    free: usize,
    /// Whether one of those is still awake, and so needs no waking.
    has_lingerer: bool,
}

static POOL: Mutex<Pool> = Mutex::new(Pool { queue: VecDeque::new(), busy: 0, free: 0, has_lingerer: false });
static HAS_WORK: Condvar = Condvar::new();

thread_local!(static IS_POOLED: Cell<bool> = const { Cell::new(false) });

pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

pub fn run(job: impl FnOnce() + Send + 'static) {
    let mut pool = lock(&POOL);
    pool.queue.push_back(Box::new(job));
    find_thread(pool);
}

/// Tells that the calling thread begins or ends a wait for someone else's work.
pub fn note_wait(is_waiting: bool) {
    // The thread of maintenance waits too, and was never counted as busy.
    if !IS_POOLED.get() {
        return;
    }
    let mut pool = lock(&POOL);
    if is_waiting {
        pool.busy = pool.busy.saturating_sub(1);
        find_thread(pool);
    } else {
        pool.busy += 1;
    }
}

fn find_thread(mut pool: MutexGuard<'_, Pool>) {
    let runnable = pool.queue.len().min(MOST_BUSY.saturating_sub(pool.busy));
    if runnable > pool.free {
        match thread::Builder::new().name("txnstore".into()).stack_size(STACK_BYTES).spawn(work) {
            Ok(_) => pool.free += 1,
            Err(cause) => tracing::warn!("cannot start a thread, so a call waits for one to come free: {cause}"),
        }
    }
    let needs_waking = runnable > usize::from(pool.has_lingerer);
    drop(pool);
    if needs_waking {
        HAS_WORK.notify_one();
    }
}

fn work() {
    IS_POOLED.set(true);
    let mut pool = lock(&POOL);
    loop {
        let has_nothing_to_do = |pool: &mut Pool| pool.queue.is_empty() || pool.busy >= MOST_BUSY;
        let waited = HAS_WORK.wait_timeout_while(pool, LONGEST_IDLE, has_nothing_to_do);
        let (mut woken, wait) = waited.unwrap_or_else(PoisonError::into_inner);
        woken.free -= 1;
        let Some(job) = (!wait.timed_out()).then(|| woken.queue.pop_front()).flatten() else { return };
        woken.busy += 1;
        drop(woken);
        // A call reports its own panic; this only keeps the counts right.
        let _ = catch_unwind(AssertUnwindSafe(job));
        pool = lock(&POOL);
        pool.busy -= 1;
        pool.free += 1;
        if pool.busy == 0 && !pool.has_lingerer {
            pool = linger(pool);
        }
    }
}

/// A caller that awaits one call after another sends the next sooner than a sleeping thread would wake.
fn linger(mut pool: MutexGuard<'static, Pool>) -> MutexGuard<'static, Pool> {
    let started = Instant::now();
    pool.has_lingerer = true;
    while pool.queue.is_empty() && started.elapsed() < LINGER {
        drop(pool);
        thread::yield_now();
        pool = lock(&POOL);
    }
    pool.has_lingerer = false;
    pool
}
