//! One opener of the store. Each of its calls to the store or the disk is a step, at which others
//! may run and a fault may strike. Once it is dead, its calls fail and change nothing.

use std::sync::{Arc, Mutex, Weak};
use std::thread::{self, ThreadId};

use txnstore::interrupt::Task;
use txnstore::operations::{Connection, KeepAlive, Request};
use txnstore::{Caller, CompactionId, Engine, Host, OpenerId, Store};

use super::{Machine, lanes, lock};
use crate::plan::{Fault, TXN_TIMEOUT_MS};

const HEARTBEAT_MS: u64 = TXN_TIMEOUT_MS / 8;

pub(crate) struct Process {
    pub machine: Arc<Machine>,
    /// None for the auditor, which meets no fault and lets nobody else run.
    pub client: Option<usize>,
    pub opener: OpenerId,
    pub(super) engine: Engine,
    pub(super) thread: ThreadId,
    pub(super) this: Weak<Self>,
    pub(super) current: Mutex<Current>,
}

/// What belongs to the action that it is in.
#[derive(Default)]
pub(super) struct Current {
    task: Option<Task>,
    last_heartbeat_ms: u64,
    /// Stands in for the handles' heartbeat thread, which goes by real time.
    pub kept: KeepAlive,
    /// Whether it gives up on another worker's job, which the handles would wait out in real time.
    pub is_impatient: bool,
    /// Each time that it has found a job taken. An erasure comes back to one, after pauses in real time.
    pub jobs_found_taken: Vec<CompactionId>,
    /// How many more of its messages to the store, or their replies, are lost.
    pub outage: u64,
    pub last_lane_to_write: Option<usize>,
}

pub(super) struct Dead;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Step {
    Plain,
    /// It commits in the store.
    Writing,
    /// It also tells the store of files. Faults strike more often here, where they do the most harm.
    Publishing,
}

impl Process {
    pub fn start(machine: &Arc<Machine>, client: Option<usize>) -> Arc<Self> {
        let mut caller = Caller::default();
        let opener = {
            let mut state = machine.state();
            state.last_opener += 1;
            let opener = OpenerId(state.last_opener);
            state.running.insert(opener);
            opener
        };
        caller.opener = Some(opener);
        let engine = Engine::new(machine.records.clone(), machine.clone(), caller).expect("the records can be read");
        Arc::new_cyclic(|this| Self {
            machine: machine.clone(),
            client,
            opener,
            engine,
            thread: thread::current().id(),
            this: this.clone(),
            current: Mutex::default(),
        })
    }

    pub fn store(self: &Arc<Self>) -> Store {
        Store::on_disk(txnstore_core::Store::over(self.clone()), self.clone())
    }

    pub fn is_running(&self) -> bool {
        self.machine.is_alive(self.opener)
    }

    pub fn kill(&self) {
        self.machine.state().running.remove(&self.opener);
    }

    /// Runs one action. Whatever it leaves open gets no more heartbeats.
    pub fn act<T>(&self, scope: u64, is_impatient: bool, action: impl FnOnce() -> T) -> T {
        let (task, last_heartbeat_ms) = (Task::new(scope), self.machine.time().true_ms);
        *lock(&self.current) =
            Current { task: Some(task.clone()), last_heartbeat_ms, is_impatient, ..Current::default() };
        task.run(action)
    }

    /// Of two calls that overlapped, the one that was the last to ask for a write id.
    pub fn last_lane_to_write(&self) -> Option<usize> {
        lock(&self.current).last_lane_to_write
    }

    /// Lets time pass, with heartbeats.
    pub fn idle(&self, ms: u64) {
        let Some(client) = self.client else { return };
        lanes::step(|| self.machine.state().dice.one_in(self.machine.plan.steps_per_switch.max(2)));
        for _ in 0..ms / HEARTBEAT_MS {
            self.machine.sleep(client, HEARTBEAT_MS);
            self.heartbeat();
        }
        self.machine.sleep(client, ms % HEARTBEAT_MS);
        self.heartbeat();
    }

    fn heartbeat(&self) {
        let (now_ms, mut current) = (self.machine.time().true_ms, lock(&self.current));
        if now_ms - current.last_heartbeat_ms >= HEARTBEAT_MS && self.is_running() && !self.machine.is_disk_full() {
            current.last_heartbeat_ms = now_ms;
            let request = Request::keep_alive(current.kept.clone());
            drop(current);
            let reply = self.engine.call(request.clone().into());
            self.observe(&request, &reply);
        }
    }

    pub(super) fn trace(&self, line: std::fmt::Arguments<'_>) {
        if let Some(client) = self.client {
            self.machine.trace(format!("client {client}: {line}"));
        }
    }

    /// Gives the fault, if any, that is the step's own to act out.
    pub(super) fn step(&self, step: Step) -> Result<Option<Fault>, Dead> {
        let (machine, Some(client)) = (&self.machine, self.client) else { return Ok(None) };
        let require_running = || if self.is_running() { Ok(()) } else { Err(Dead) };
        require_running()?;
        self.idle(0);
        require_running()?;
        let Some(fault) = machine.draw_fault(if step == Step::Publishing { 5 } else { 1 }) else { return Ok(None) };
        self.trace(format_args!("FAULT {fault:?}"));
        machine.count(format!("fault {fault:?}"));
        let mut dice = {
            let mut state = machine.state();
            state.faults_injected += 1;
            state.dice.fork()
        };
        let span_ms = dice.pick(&[100, 2_000, TXN_TIMEOUT_MS + 2_000, 3 * TXN_TIMEOUT_MS]);
        match fault {
            Fault::IoError | Fault::LostMessage | Fault::Repeat => return Ok(Some(fault)),
            Fault::PowerCut if step != Step::Plain => return Ok(Some(fault)),
            Fault::PowerCut => machine.cut_power(),
            Fault::Crash => self.kill(),
            Fault::FullDisk => {
                let mut state = machine.state();
                state.disk_full_until_ms = state.time.true_ms + 1 + dice.below(100);
            }
            Fault::ClockJump => machine.state().time.jump(span_ms as i64 * dice.pick(&[-1, 1])),
            Fault::Stall => machine.sleep(client, span_ms),
            Fault::Delay => self.idle(span_ms),
            Fault::Interrupt => lock(&self.current).task.iter().for_each(Task::cancel),
        }
        require_running().map(|()| None)
    }
}
