//! The clients: each does random things through the public handles, and starts again when it dies.

mod alters;
mod catalog;
pub(crate) mod past;
mod reads;
pub(crate) mod rows;
mod sql;
mod transactions;
mod writes;

use std::collections::BTreeSet;
use std::sync::{Arc, MutexGuard};

use txnstore::operations::{CompactionType, LockType};
use txnstore::{Error, ErrorKind, MaintainOptions, Result, Store};

use crate::dice::Dice;
use crate::machine::{Machine, Process, lock};
use crate::model::{Model, PARTITIONS, Selection, Table};
use crate::{Verdict, ensure};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Action {
    Append,
    Overwrite,
    /// By a mapping, by SQL or by keys.
    Delete,
    Update,
    Upsert,
    Merge,
    Restore,
    /// By `alter`, or by a write that widens columns or replaces them.
    Alter,
    /// To an order that no file was written in.
    Reorder,
    /// Another writer fills a directory that it was handed.
    WriteDir,
    /// Several reads and writes of several tables.
    Transaction,
    Read,
    ReadPast,
    Aggregate,
    Analyze,
    Compact,
    Maintain,
    Lock,
    Rename,
    /// Drops a table, and makes or adopts another of that name.
    Recreate,
    /// Makes a tag, or moves it.
    Tag,
    DropTag,
    ReadTag,
    ReadFeed,
    /// Gives a table a retention of its own, or takes that away.
    Retain,
}

impl Action {
    #[rustfmt::skip]
    pub const WITHOUT_RULES: [Self; 18] = [
        Self::Append, Self::Overwrite, Self::Delete, Self::Update, Self::Upsert, Self::Merge, Self::Restore,
        Self::WriteDir, Self::Transaction, Self::Read, Self::ReadPast, Self::Aggregate, Self::Analyze, Self::Compact,
        Self::Maintain, Self::Lock, Self::Rename, Self::Recreate,
    ];
}

pub(crate) struct Client {
    machine: Arc<Machine>,
    number: usize,
    dice: Dice,
    process: Arc<Process>,
    store: Store,
    serial: i64,
}

/// Renames keep to a family of names, so a name tells the table's shape.
fn is_partitioned(name: &str) -> bool {
    name.starts_with("db.split")
}

impl Client {
    pub fn new(machine: &Arc<Machine>, number: usize) -> Self {
        let (process, dice) = (Process::start(machine, Some(number)), machine.state().dice.fork());
        let (store, serial) = (process.store(), 1_000_000 * process.opener.0 as i64);
        Self { machine: machine.clone(), number, dice, process, store, serial }
    }

    pub fn run(mut self) {
        for _ in 0..self.machine.plan.actions_each {
            if self.machine.has_failed() {
                break;
            }
            if !self.process.is_running() {
                self = Self::new(&self.machine, self.number);
            }
            let (action, name) = (self.dice.pick(&self.machine.plan.actions), self.any_table());
            let _ = self.perform(action, name);
        }
        self.process.kill();
    }

    /// Runs an action, and checks that what it was told is what happened.
    pub fn perform(&mut self, action: Action, name: &str) -> Result<()> {
        let (machine, process) = (self.machine.clone(), self.process.clone());
        machine.trace(format!("client {}: {action:?} {name}", self.number));
        self.model().begin_action(self.number);
        let (faults_before, scope) = (machine.state().faults_injected, self.next_serial() as u64);
        let outcome = process.act(scope, action == Action::Compact, || self.dispatch(action, name));
        let told = outcome.as_ref().map_or_else(|error| format!("{:?}", error.kind()), |()| "ok".to_owned());
        machine.trace(format!("client {}: {action:?} -> {told}", self.number));
        if process.is_running() {
            machine.count(format!("{action:?} {told}"));
            let met_faults = machine.state().faults_injected > faults_before;
            if let Err(error) = &outcome {
                machine.judge(self.check_error(error, met_faults));
            }
        }
        outcome
    }

    fn check_error(&self, error: &Error, met_faults: bool) -> Verdict {
        use ErrorKind::*;
        let is_explained = match error.kind() {
            LockTimeout | Deadlock | WriteConflict | NotFound => true,
            _ if self.model().explains_refused_transaction(self.number, error) => true,
            AlreadyExists => !error.message().contains("primary key") && !error.message().contains("column"),
            Io | Unavailable | OutcomeUnknown | TxnAborted | NoSuchLock => met_faults,
            // The name has come to mean another table.
            InvalidArgument => error.message().contains("the tables that it declared"),
            _ => false,
        };
        ensure!(is_explained, "nothing explains the error {:?}: {error}", error.kind());
        let has_committed = self.model().work(self.number).committed_as.is_some();
        ensure!(!has_committed || error.kind() == OutcomeUnknown, "a write committed, and was told: {error}");
        Ok(())
    }

    fn dispatch(&mut self, action: Action, name: &str) -> Result<()> {
        match action {
            Action::Append
            | Action::Overwrite
            | Action::Delete
            | Action::Update
            | Action::Upsert
            | Action::Merge
            | Action::Restore
            | Action::Alter
            | Action::Retain
            | Action::Reorder => self.write_once(action, name),
            Action::WriteDir => {
                let txn = self.store.transaction(Default::default())?;
                self.write_dir_in(&txn, name).and_then(|()| self.commit(&txn))
            }
            Action::Transaction => self.transact(),
            Action::Read => self.read_present(),
            Action::ReadPast => self.read_past(),
            Action::Aggregate => self.aggregate(name),
            Action::Analyze => self.store.table(name)?.analyze(rows::partitions(&self.selection(name)), None).map(drop),
            Action::Compact => {
                let depth = self.dice.pick(&[CompactionType::Minor, CompactionType::Major]);
                self.store.table(name)?.compact(depth, rows::partitions(&self.selection(name)), None).map(drop)
            }
            Action::Maintain => {
                let retention_ms = self.dice.pick(&[None, None, Some(0)]);
                let tables = (self.machine.plan.uses_the_past && self.dice.one_in(3)).then(|| vec![name.to_owned()]);
                self.store.maintain(MaintainOptions { retention_ms, tables, ..Default::default() }).map(drop)
            }
            Action::Lock => {
                use LockType::*;
                let r#type = self.dice.pick(&[SharedRead, SharedWrite, ExclusiveWrite, Exclusive]);
                let partition = self.selection(name).and_then(|values| Some(format!("p={}", values.first()?)));
                let guard = self.store.locked(name, r#type, partition.as_deref().map(Into::into), None)?;
                self.dawdle();
                guard.release()
            }
            Action::Rename => self.rename(name),
            Action::Recreate => self.recreate(name),
            Action::Tag => self.tag(name),
            Action::DropTag => self.drop_tag(),
            Action::ReadTag => self.read_tag(),
            Action::ReadFeed => self.read_feed(name),
        }
    }

    /// Cleans with no retention, in the middle of a read.
    fn erase(&self) -> Result<()> {
        self.store.maintain(MaintainOptions { retention_ms: Some(0), ..Default::default() })?;
        self.model().work(self.number).waited_through = None;
        Ok(())
    }

    fn any_retention(&mut self) -> Option<u64> {
        self.dice.pick(&[None, Some(0), Some(1_000), Some(30_000), Some(7_200_000)])
    }

    fn model(&self) -> MutexGuard<'_, Model> {
        lock(&self.machine.model)
    }

    fn latest_table(&self, name: &str) -> Table {
        let model = self.model();
        model.table(name, model.latest()).cloned().unwrap_or_default()
    }

    fn next_serial(&mut self) -> i64 {
        self.serial += 1;
        self.serial
    }

    fn any_table(&mut self) -> &'static str {
        self.dice.pick(&self.machine.plan.tables)
    }

    fn some_numbers(&mut self, below: u64) -> BTreeSet<i64> {
        (0..=self.dice.below(2)).map(|_| self.dice.below(below) as i64).collect()
    }

    fn selection(&mut self, name: &str) -> Selection {
        (is_partitioned(name) && self.dice.one_in(2)).then(|| self.some_numbers(PARTITIONS))
    }

    /// Holds on to whatever it has open, while others go on.
    fn dawdle(&mut self) {
        self.process.idle(self.dice.pick(&[0, 0, 50, 400]));
    }
}
