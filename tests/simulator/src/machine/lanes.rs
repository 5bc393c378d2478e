//! Two threads of one process, for calls that overlap. Only one runs at a time, and the dice say when they swap.

use std::cell::{Cell, RefCell};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::thread;

use txnstore::interrupt::{self, Task};

#[derive(Default)]
struct Lanes {
    state: Mutex<State>,
    swapped: Condvar,
}

#[derive(Default)]
struct State {
    running: usize,
    /// A lane that has ended, or that waits for the other's call, gets no step until the other stops too.
    is_stopped: [bool; 2],
}

#[derive(Clone)]
struct Lane {
    lanes: Arc<Lanes>,
    number: usize,
}

thread_local! {
    static LANE: RefCell<Option<Lane>> = const { RefCell::new(None) };
    /// A wait has begun, and has taken no step. One for a lock takes steps, and one for the other lane only blocks.
    static MAY_BLOCK: Cell<bool> = const { Cell::new(false) };
}

impl Lane {
    fn state(&self) -> MutexGuard<'_, State> {
        self.lanes.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn hand_over(&self, stops: bool) {
        let mut state = self.state();
        (state.running, state.is_stopped[self.number]) = (1 - self.number, stops);
        self.lanes.swapped.notify_all();
    }

    fn resume(&self) {
        let state = self.lanes.swapped.wait_while(self.state(), |state| state.running != self.number);
        state.unwrap_or_else(PoisonError::into_inner).is_stopped[self.number] = false;
    }

    fn run<T>(self, work: impl FnOnce() -> T) -> T {
        struct End(Lane);
        impl Drop for End {
            fn drop(&mut self) {
                self.0.hand_over(true);
            }
        }
        self.resume();
        LANE.set(Some(self.clone()));
        let _end = End(self);
        Task::new(interrupt::new_scope()).run(work)
    }
}

/// Which of the two the calling thread is, if it is one.
pub(super) fn current() -> Option<usize> {
    LANE.with_borrow(|lane| lane.as_ref().map(|lane| lane.number))
}

/// At each step. Perhaps lets the other lane run, if it can.
pub(super) fn step(swaps: impl FnOnce() -> bool) {
    let Some(lane) = LANE.with_borrow(Clone::clone) else { return };
    MAY_BLOCK.set(false);
    if swaps() && !lane.state().is_stopped[1 - lane.number] {
        lane.hand_over(false);
        lane.resume();
    }
}

fn on_wait(begins: bool) {
    let Some(lane) = LANE.with_borrow(Clone::clone) else { return };
    MAY_BLOCK.set(begins);
    if !begins {
        lane.resume();
    }
}

/// A thread asks this before it blocks.
fn is_interrupted() -> bool {
    if MAY_BLOCK.replace(false) {
        LANE.with_borrow(|lane| lane.iter().for_each(|lane| lane.hand_over(true)));
    }
    false
}

pub(crate) fn overlap<A: Send, B: Send>(first: impl FnOnce() -> A + Send, second: impl FnOnce() -> B + Send) -> (A, B) {
    interrupt::on_wait(on_wait);
    interrupt::install(is_interrupted);
    let lanes = Arc::new(Lanes::default());
    let [one, other] = [0, 1].map(|number| Lane { lanes: lanes.clone(), number });
    thread::scope(|scope| {
        let (first, second) = (scope.spawn(|| one.run(first)), scope.spawn(|| other.run(second)));
        (first.join().expect("a call panicked"), second.join().expect("a call panicked"))
    })
}
