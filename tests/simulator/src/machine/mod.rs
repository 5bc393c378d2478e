//! The simulated machine: a clock, processes, a file system and the store's file.

mod connection;
mod disk;
mod file_system;
mod lanes;
mod process;
mod records;
mod scheduler;
mod torn_file;

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex, MutexGuard, TryLockError};

use txnstore::{Host, OpenerId};

pub(crate) use self::file_system::FileSystem;
pub(crate) use self::lanes::overlap;
pub(crate) use self::process::Process;
pub(crate) use self::records::Records;
pub(crate) use self::scheduler::Scheduler;
use crate::dice::Dice;
use crate::model::Model;
use crate::plan::{Fault, Plan};
use crate::{Report, Verdict};

pub(crate) const ROOT: &str = "/lake";
const MOST_STEPS: usize = 100_000;

/// Only one thread runs at a time, so a wait here would never end. After a panic the run is over anyway.
#[track_caller]
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    match mutex.try_lock() {
        Ok(guard) => guard,
        Err(TryLockError::Poisoned(poisoned)) => poisoned.into_inner(),
        Err(TryLockError::WouldBlock) => panic!("the simulator has locked this twice"),
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Time {
    /// Time as it really passes.
    pub true_ms: u64,
    /// What the clock shows, and the sum of its forward moves.
    pub wall_ms: u64,
    pub forward_ms: u64,
    pub has_gone_back: bool,
}

impl Time {
    pub fn pass(&mut self, ms: u64) {
        self.true_ms += ms;
        self.jump(ms as i64);
    }

    pub fn jump(&mut self, ms: i64) {
        self.wall_ms = self.wall_ms.saturating_add_signed(ms);
        self.forward_ms += ms.max(0) as u64;
        self.has_gone_back |= ms < 0;
    }
}

pub(crate) struct State {
    pub dice: Dice,
    pub time: Time,
    pub running: BTreeSet<OpenerId>,
    pub last_opener: u64,
    pub faults_are_on: bool,
    pub faults_injected: u64,
    pub disk_full_until_ms: u64,
    pub report: Report,
}

pub(crate) struct Machine {
    pub plan: Plan,
    pub scheduler: Scheduler,
    pub state: Mutex<State>,
    pub files: Mutex<FileSystem>,
    pub records: Records,
    pub model: Mutex<Model>,
}

impl Machine {
    pub fn new(mut dice: Dice) -> Arc<Self> {
        let plan = Plan::new(&mut dice);
        Arc::new(Self {
            scheduler: Scheduler::new(plan.clients),
            files: Mutex::new(FileSystem::new(ROOT.as_ref())),
            records: Records::new(plan.on_redb, dice.fork()),
            model: Mutex::new(Model::new(plan.retention_ms)),
            state: Mutex::new(State {
                dice,
                time: Time { wall_ms: 1_700_000_000_000, ..Time::default() },
                running: BTreeSet::new(),
                last_opener: 0,
                faults_are_on: false,
                faults_injected: 0,
                disk_full_until_ms: 0,
                report: Report { trace: vec![format!("{plan:?}")], ..Report::default() },
            }),
            plan,
        })
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        lock(&self.state)
    }

    pub fn time(&self) -> Time {
        self.state().time
    }

    pub fn trace(&self, line: String) {
        let mut state = self.state();
        let line = format!("{:>7} {line}", state.time.true_ms);
        state.report.trace.push(line);
        if state.report.trace.len() > MOST_STEPS {
            drop(state);
            self.judge(Err(format!("the clients have not finished after {MOST_STEPS} steps")));
        }
    }

    pub fn count(&self, event: String) {
        *self.state().report.events.entry(event).or_default() += 1;
    }

    /// The first violation ends every process, and so the run.
    pub fn judge(&self, verdict: Verdict) {
        let mut state = self.state();
        if let (Err(violation), None) = (verdict, &state.report.violation) {
            state.report.violation = Some(violation);
            state.running.clear();
        }
    }

    pub fn has_failed(&self) -> bool {
        self.state().report.violation.is_some()
    }

    pub fn draw_fault(&self, weight: u64) -> Option<Fault> {
        let mut state = self.state();
        let strikes = state.faults_are_on
            && !self.plan.faults.is_empty()
            && state.dice.one_in(self.plan.steps_per_fault / weight);
        strikes.then(|| state.dice.pick(&self.plan.faults))
    }

    pub fn is_disk_full(&self) -> bool {
        let mut state = self.state();
        let is_full = state.time.true_ms < state.disk_full_until_ms;
        state.faults_injected += u64::from(is_full);
        is_full
    }

    /// Ends every process, loses some of what was not synced, and reads all that is left.
    pub fn cut_power(self: &Arc<Self>) {
        let mut dice = {
            let mut state = self.state();
            state.running.clear();
            state.dice.fork()
        };
        lock(&self.files).cut_power(&mut dice);
        self.judge(self.records.cut_power());
        self.judge(crate::audit::tables(self));
    }
}

impl Host for Machine {
    fn now_ms(&self) -> u64 {
        self.time().wall_ms
    }

    fn is_alive(&self, opener: OpenerId) -> bool {
        self.state().running.contains(&opener)
    }
}
