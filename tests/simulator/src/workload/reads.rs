//! Reading, with every answer compared with the model's.

use txnstore::operations::AsOf;
use txnstore::{AggregateOptions, CommitNumber, ErrorKind, Result, ScanOptions, Snapshot};

use super::{Client, rows, sql};
use crate::model::Table;

impl Client {
    pub(super) fn read_present(&mut self) -> Result<()> {
        let only = self.dice.one_in(2).then(|| self.any_table());
        let snapshot = self.store.read(only.map(|name| vec![name.to_owned()]))?;
        self.read_slowly(&snapshot, only)
    }

    pub(super) fn read_past(&mut self) -> Result<()> {
        let commit = self.recent_commit();
        let by_time = self.dice.one_in(3) && commit > 0 && !self.machine.time().has_gone_back;
        let time_ms = self.model().wall_ms(commit) as i64;
        let as_of = if by_time { AsOf::Time(time_ms - self.dice.below(2) as i64) } else { AsOf::Commit(commit) };
        match self.store.read_as_of(None, as_of) {
            // The clock has just been set back, to before that time.
            Err(error)
                if error.kind() == ErrorKind::InvalidArgument && by_time && self.machine.time().has_gone_back =>
            {
                Ok(())
            }
            snapshot => self.read_slowly(&snapshot?, None),
        }
    }

    /// Or a tagged one.
    pub(super) fn recent_commit(&mut self) -> CommitNumber {
        let tagged = Vec::from_iter(self.model().tags.values().map(|tag| tag.commit));
        if !tagged.is_empty() && self.dice.one_in(3) {
            return self.dice.pick(&tagged);
        }
        let latest = self.model().latest();
        latest.saturating_sub(self.dice.below(8))
    }

    pub(super) fn read_slowly(&mut self, snapshot: &Snapshot, only: Option<&str>) -> Result<()> {
        for _ in 0..=self.dice.below(3) {
            self.dawdle();
            if self.machine.plan.has_rules && self.dice.one_in(6) {
                // The cleaner then stops at just this snapshot, between a file's being linked and its being purged.
                self.erase()?;
            }
            let name = only.unwrap_or_else(|| self.any_table());
            self.read(snapshot, name)?;
        }
        snapshot.close()
    }

    /// What a snapshot or a transaction that says it is at this commit must show.
    pub(super) fn expected(&self, name: &str, commit: CommitNumber) -> Option<Table> {
        let verdict = self.model().work(self.number).reads_at(commit);
        self.machine.judge(verdict);
        self.model().read(self.number, name, commit)
    }

    /// Passes over a table that is newer than the snapshot.
    pub(super) fn read(&mut self, snapshot: &Snapshot, name: &str) -> Result<()> {
        let (commit, selection) = (snapshot.commit_number()?, self.selection(name));
        let Some(mut expected) = self.expected(name, commit) else { return Ok(()) };
        let condition = self.dice.one_in(2).then(|| self.condition(&expected));
        if let Some(condition) = &condition {
            self.machine.trace(format!("client {}: {name} where {condition:?}", self.number));
            expected.rows.retain(|row| condition.matches(row));
        }
        let (partitions, filter) = (rows::partitions(&selection), condition.as_ref().map(sql::filter));
        let verdict = if self.dice.one_in(2) {
            let limit = self.dice.one_in(6).then(|| self.dice.below(4));
            let found = rows::scan(snapshot, name, ScanOptions { partitions, filter, limit, ..Default::default() });
            found.map(|found| match limit {
                None => rows::check_rows(name, &found, &expected, &selection),
                Some(limit) => rows::check_first_rows(name, &found, &expected, &selection, limit),
            })
        } else {
            let options = AggregateOptions { partitions, filter, may_scan: true, ..Default::default() };
            let answers = snapshot.aggregate_with(name, &rows::expressions(&expected), options);
            answers.map(|answers| rows::check_answers(name, &answers, &expected, &selection))
        };
        let is_lost = self.model().is_lost(self.number, name, commit);
        self.machine.judge(match verdict {
            Err(error) if error.kind() == ErrorKind::NotFound && is_lost => Ok(()),
            Err(error) if error.kind() == ErrorKind::NotFound => Err(format!("at commit {commit}: {error}")),
            verdict => verdict?,
        });
        Ok(())
    }

    /// From the latest statistics alone, with no snapshot.
    pub(super) fn aggregate(&mut self, name: &str) -> Result<()> {
        let selection = self.selection(name);
        let mut expressions = rows::expressions(&Default::default());
        if self.machine.plan.has_rules {
            // After a delete, one that is refused would hide the others.
            expressions = vec![self.dice.pick(&expressions)];
        }
        let answers = match self.store.table(name)?.aggregate(&expressions, rows::partitions(&selection)) {
            // An adopted file's footer holds no sum, and one that has lost rows knows little but their count.
            Err(error) if error.kind() == ErrorKind::StatsUnavailable && expressions != ["count(*)"] => return Ok(()),
            answers => answers?,
        };
        let model = self.model();
        self.machine.judge(match model.table(name, model.latest()) {
            Some(expected) => rows::check_answers(name, &answers, expected, &selection),
            None => Err(format!("{name} is not there, but has statistics")),
        });
        Ok(())
    }
}
