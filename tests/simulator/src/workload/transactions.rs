//! Transactions of several calls, some of which overlap, hand out a directory or follow a rename.

use txnstore::operations::LockType;
use txnstore::{ErrorKind, Result, Transaction, TransactionOptions};

use super::writes::write;
use super::{Action, Client, PARTITIONS, catalog, is_partitioned, rows};
use crate::machine::overlap;
use crate::model::Intent;

#[derive(Clone, Copy)]
enum Call {
    Read,
    Write,
    TwoWritesAtOnce,
    WriteAndScanAtOnce,
    WriteDir,
    WriteUnderNewName,
}

const WRITES: [Action; 6] =
    [Action::Append, Action::Overwrite, Action::Delete, Action::Update, Action::Upsert, Action::Merge];

impl Client {
    pub(super) fn transact(&mut self) -> Result<()> {
        use Call::*;
        let only = self.dice.one_in(3).then(|| self.any_table());
        let lock = (only.is_some() && self.dice.one_in(2)).then_some(LockType::ExclusiveWrite);
        self.model().work(self.number).locked_first = lock.is_some();
        let tables = only.map(|name| vec![name.to_owned()]);
        let txn = self.store.transaction(TransactionOptions { tables, lock, ..Default::default() })?;
        for _ in 0..2 + self.dice.below(3) {
            let name = only.unwrap_or_else(|| self.any_table());
            #[rustfmt::skip]
            let calls = [Read, Read, Read, Write, Write, Write, TwoWritesAtOnce, WriteAndScanAtOnce, WriteDir, WriteUnderNewName];
            match self.dice.pick(&calls) {
                Read => self.read(&txn, name)?,
                Write if self.machine.plan.actions.contains(&Action::Alter) && self.dice.one_in(3) => {
                    self.alter_in(&txn, name)?;
                }
                Write => self.write_in(&txn, name)?,
                TwoWritesAtOnce => self.write_twice_at_once(&txn, name)?,
                WriteAndScanAtOnce => self.write_and_scan_at_once(&txn, name)?,
                WriteDir => self.write_dir_in(&txn, name)?,
                WriteUnderNewName => return self.finish_under_new_name(&txn, name),
            }
            self.dawdle();
        }
        if self.dice.one_in(8) { txn.abort() } else { self.commit(&txn) }
    }

    fn any_intent(&mut self, name: &str) -> Intent {
        let action = self.dice.pick(&WRITES);
        self.intent(action, name)
    }

    fn write_in(&mut self, txn: &Transaction, name: &str) -> Result<()> {
        let intent = self.any_intent(name);
        let written = write(txn, name, &intent);
        self.note(name, intent, written)
    }

    fn alter_in(&mut self, txn: &Transaction, name: &str) -> Result<()> {
        let intent = Intent::Alter(self.any_alter(name));
        self.machine.trace(format!("client {}: {name} {intent:?}", self.number));
        let written = write(txn, name, &intent);
        self.note(name, intent, written)
    }

    /// A write that fails must leave the transaction as it was.
    fn note(&mut self, name: &str, intent: Intent, written: Result<()>) -> Result<()> {
        match written {
            Ok(()) => {
                let verdict = self.model().wrote(self.number, intent);
                self.machine.judge(verdict);
            }
            Err(error)
                if matches!(error.kind(), ErrorKind::Io | ErrorKind::OutcomeUnknown | ErrorKind::LockTimeout) => {}
            Err(error) if self.is_rightly_refused(name, &intent, &error) => {}
            Err(error) => return Err(error),
        }
        Ok(())
    }

    /// They must act as if the one that was the last to ask for a write id had been made after the other.
    fn write_twice_at_once(&mut self, txn: &Transaction, name: &str) -> Result<()> {
        let (first, second) = (self.any_intent(name), self.any_intent(name));
        let written = overlap(|| write(txn, name, &first), || write(txn, name, &second));
        let mut calls = [(first, written.0), (second, written.1)];
        if self.process.last_lane_to_write() == Some(0) {
            calls.reverse();
        }
        self.machine.count("writes overlapped".to_owned());
        calls.into_iter().try_for_each(|(intent, written)| self.note(name, intent, written))
    }

    /// The scan must see all of the write, or none of it.
    fn write_and_scan_at_once(&mut self, txn: &Transaction, name: &str) -> Result<()> {
        let (commit, intent) = (txn.commit_number()?, self.any_intent(name));
        let Some(before) = self.expected(name, commit) else { return Ok(()) };
        let (written, found) = overlap(|| write(txn, name, &intent), || rows::scan(txn, name, Default::default()));
        self.note(name, intent, written)?;
        let (found, after) = (found?, self.expected(name, commit).unwrap_or_default());
        let verdict = rows::check_rows(name, &found, &before, &None);
        self.machine.judge(verdict.or_else(|_| rows::check_rows(name, &found, &after, &None)));
        Ok(())
    }

    /// Another writer fills a directory, perhaps from rows that the transaction reads once it has it.
    pub(super) fn write_dir_in(&mut self, txn: &Transaction, name: &str) -> Result<()> {
        let (p, overwrites) = (self.dice.below(PARTITIONS) as i64, self.dice.one_in(2));
        let rows = self.new_rows(&Some([p].into()), false);
        let partition = is_partitioned(name).then(|| format!("p={p}").as_str().into());
        if self.dice.one_in(3) {
            // This keeps its snapshot from moving up to the lock.
            let commit = txn.commit_number()?;
            let verdict = self.model().work(self.number).reads_at(commit);
            self.machine.judge(verdict);
            self.dawdle();
        }
        let directory = txn.write_dir(name, partition, overwrites)?;
        if self.dice.one_in(2) {
            self.read(txn, name)?;
        }
        self.write_parquet(&directory, &rows, name)?;
        let replaced = is_partitioned(name).then(|| [p].into());
        self.note(name, if overwrites { Intent::Overwrite(replaced, rows) } else { Intent::Append(rows) }, Ok(()))
    }

    /// What it has read of the table must still count.
    fn finish_under_new_name(&mut self, txn: &Transaction, name: &str) -> Result<()> {
        let new_name = catalog::other_name(&mut self.dice, name);
        self.read(txn, name)?;
        self.dawdle();
        match self.store.rename_table(name, new_name) {
            // Its own lock, or another table, is in the way.
            Err(error) if matches!(error.kind(), ErrorKind::Deadlock | ErrorKind::AlreadyExists) => {
                return self.commit(txn);
            }
            renamed => renamed?,
        }
        self.machine.count("a table was renamed in a transaction".to_owned());
        let finished = self.write_in(txn, new_name).and_then(|()| self.commit(txn));
        let _ = txn.close().and_then(|()| self.store.rename_table(new_name, name));
        finished
    }

    pub(super) fn commit(&mut self, txn: &Transaction) -> Result<()> {
        let outcome = match txn.commit() {
            Err(unknown) if unknown.kind() == ErrorKind::OutcomeUnknown => {
                txn.commit().map_err(|error| if error.kind().is_abort() { error } else { unknown })
            }
            outcome => outcome,
        };
        outcome.map(|commit| self.acknowledged(commit))
    }
}
