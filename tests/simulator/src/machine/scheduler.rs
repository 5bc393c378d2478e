//! Each client is a thread, since the handles block, but only the one that holds the baton runs.

use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};

use super::Machine;

pub(crate) struct Scheduler {
    baton: Mutex<Baton>,
    turns: Vec<Condvar>,
}

struct Baton {
    holder: usize,
    /// When each client can run again; never, once it has left.
    ready_at_ms: Vec<Option<u64>>,
}

impl Scheduler {
    pub fn new(clients: usize) -> Self {
        let baton = Mutex::new(Baton { holder: 0, ready_at_ms: vec![Some(0); clients] });
        Self { baton, turns: (0..clients).map(|_| Condvar::new()).collect() }
    }

    fn baton(&self) -> MutexGuard<'_, Baton> {
        self.baton.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Gives client 0 the baton, and makes this many clients ready. Only for when no thread is running.
    pub fn reset(&self, clients: usize) {
        let ready_at_ms = (0..self.turns.len()).map(|client| (client < clients).then_some(0)).collect();
        *self.baton() = Baton { holder: 0, ready_at_ms };
    }

    pub fn wait_for_turn(&self, client: usize) {
        let turn = self.turns[client].wait_while(self.baton(), |baton| baton.holder != client);
        drop(turn.unwrap_or_else(PoisonError::into_inner));
    }
}

impl Machine {
    /// Lets others run, for at least this long.
    pub fn sleep(&self, client: usize, ms: u64) {
        self.pass_baton(client, Some(self.time().true_ms + ms));
        self.scheduler.wait_for_turn(client);
    }

    pub fn leave(&self, client: usize) {
        self.pass_baton(client, None);
    }

    fn pass_baton(&self, client: usize, ready_at_ms: Option<u64>) {
        let (mut baton, mut state) = (self.scheduler.baton(), self.state());
        baton.ready_at_ms[client] = ready_at_ms;
        let Some(earliest) = baton.ready_at_ms.iter().flatten().min() else { return };
        let idle_ms = earliest.saturating_sub(state.time.true_ms);
        state.time.pass(idle_ms.max(1));
        let is_ready = |other: &usize| baton.ready_at_ms[*other].is_some_and(|at| at <= state.time.true_ms);
        let ready: Vec<_> = (0..self.plan.clients).filter(is_ready).collect();
        if !ready.contains(&client) || state.dice.one_in(self.plan.steps_per_switch) {
            baton.holder = state.dice.pick(&ready);
            self.scheduler.turns[baton.holder].notify_one();
        }
    }
}
