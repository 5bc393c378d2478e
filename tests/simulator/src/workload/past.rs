//! Making, moving, dropping and reading tags, and reading the change feed.

use txnstore::arrow_array::cast::AsArray;
use txnstore::arrow_array::types::Int64Type;
use txnstore::operations::{AsOf, CreateTag};
use txnstore::{ChangesOptions, ErrorKind, Result, Scan};

use super::{Client, rows};
use crate::Verdict;
use crate::machine::{Machine, lock};
use crate::model::{Changed, Range};

/// Reads a scan of changes, and judges it.
pub(crate) fn replay(machine: &Machine, scan: &Scan, range: Range) -> Result<Verdict> {
    let mut columns = Vec::from_iter(rows::added_fields(&scan.schema()).map(|field| field.name().clone()));
    columns.sort();
    let changes = read_changes(scan);
    let model = lock(&machine.model);
    match changes {
        Ok(changes) => Ok(model.check_changes(range, &columns, changes)),
        Err(error) if error.kind() == ErrorKind::InvalidArgument && model.has_rows_too_wide(range) => Ok(Ok(())),
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(Err(format!("in {range:?}: {error}"))),
        Err(error) => Err(error),
    }
}

fn read_changes(scan: &Scan) -> Result<Vec<Changed>> {
    let (mut batches, mut changes) = (scan.batches()?, Vec::new());
    while let Some(batch) = batches.next_batch()? {
        let (commits, kinds) = (batch["_commit"].as_primitive::<Int64Type>(), batch["_change"].as_string::<i32>());
        for (place, row) in rows::of_batch(&batch).into_iter().enumerate() {
            changes.push(Changed { commit: commits.value(place) as u64, kind: kinds.value(place).to_owned(), row });
        }
    }
    Ok(changes)
}

impl Client {
    /// So few that a tag is often moved, or dropped under a reader.
    fn any_tag(&mut self) -> &'static str {
        self.dice.pick(&["a", "b", "c"])
    }

    pub(super) fn tag(&mut self, table: &str) -> Result<()> {
        let tag = CreateTag {
            name: self.any_tag().to_owned(),
            as_of: self.dice.one_in(3).then(|| AsOf::Commit(self.recent_commit())),
            tables: self.dice.one_in(2).then(|| vec![table.to_owned()]),
            hold_history: self.dice.one_in(5),
            replace: self.dice.one_in(2),
            ..Default::default()
        };
        self.machine.trace(format!("client {}: {tag:?}", self.number));
        self.store.tag(tag).map(drop)
    }

    pub(super) fn drop_tag(&mut self) -> Result<()> {
        let name = self.any_tag();
        self.machine.trace(format!("client {}: drops the tag {name}", self.number));
        self.store.drop_tag(name)
    }

    pub(super) fn read_tag(&mut self) -> Result<()> {
        let name = self.any_tag();
        let snapshot = self.store.read_tag(None, name)?;
        self.read_slowly(&snapshot, None)
    }

    pub(super) fn read_feed(&mut self, name: &str) -> Result<()> {
        let latest = self.model().latest();
        let since = if self.dice.one_in(4) { self.dice.below(latest + 1) } else { self.recent_commit() };
        let until = self.dice.one_in(3).then(|| AsOf::Commit(since + self.dice.below(latest - since + 1)));
        self.machine.trace(format!("client {}: changes since {since} until {until:?}", self.number));
        let options = ChangesOptions { until, ..Default::default() };
        let scan = match self.store.table(name)?.changes(AsOf::Commit(since), options) {
            // A dropped column has come back, as the model has made sure.
            Err(error) if error.kind() == ErrorKind::InvalidArgument && error.context().contains_key("commit") => {
                return Ok(());
            }
            scan => scan?,
        };
        let range = self.model().work(self.number).feed.expect("the store has opened it");
        self.dawdle();
        if self.dice.one_in(4) {
            self.erase()?;
        }
        self.machine.judge(replay(&self.machine, &scan, range)?);
        Ok(())
    }
}
