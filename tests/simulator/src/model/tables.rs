//! A table as a list of rows, and what each kind of write does to one.

use std::collections::{BTreeMap, BTreeSet};

use txnstore::CommitNumber;

use crate::{Verdict, ensure};

/// `id` is what edits go by, `p` the partition, and `v` tells a row from every other ever made.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Row {
    pub v: i64,
    pub id: i64,
    pub p: i64,
    /// Its values, other than NULL, in the columns that were added.
    pub added: BTreeMap<String, i64>,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Table {
    pub is_partitioned: bool,
    pub added_columns: BTreeSet<String>,
    pub rows: Vec<Row>,
}

/// The values of `p`; `None` for all.
pub(crate) type Selection = Option<BTreeSet<i64>>;

pub(crate) fn selects(selection: &Selection, row: &Row) -> bool {
    selection.as_ref().is_none_or(|values| values.contains(&row.p))
}

/// A write, as a user asks for it.
#[derive(Clone, Debug)]
pub(crate) enum Intent {
    Append(Vec<Row>),
    Overwrite(Selection, Vec<Row>),
    Delete(Selection, BTreeSet<i64>),
    Upsert(Vec<Row>),
    Restore(CommitNumber),
}

/// A write, as worked out from the rows that its transaction saw.
#[derive(Clone, Debug)]
pub(super) struct Change {
    pub replaces: Selection,
    pub adds: Vec<Row>,
    /// Where no row may have changed since it looked.
    pub relies_on: Selection,
}

impl Table {
    pub fn selected(&self, selection: &Selection) -> Vec<Row> {
        let mut rows: Vec<_> = self.rows.iter().filter(|row| selects(selection, row)).cloned().collect();
        rows.sort();
        rows
    }

    /// `past` gives the rows that this table had at a commit.
    pub(super) fn work_out(&self, intent: Intent, past: impl FnOnce(CommitNumber) -> Vec<Row>) -> Verdict<Change> {
        let replacing = |replaces: Selection, adds| Change { relies_on: replaces.clone(), replaces, adds };
        Ok(match intent {
            Intent::Append(rows) => replacing(Some(BTreeSet::new()), rows),
            Intent::Overwrite(selection, rows) => replacing(selection, rows),
            Intent::Restore(commit) => replacing(None, past(commit)),
            Intent::Delete(selection, ids) => {
                let kept = self.without(|row| selects(&selection, row) && ids.contains(&row.id));
                Change { relies_on: selection, ..kept }
            }
            Intent::Upsert(rows) => {
                for (old, new) in self.rows.iter().flat_map(|old| rows.iter().map(move |new| (old, new))) {
                    let erases = old.id == new.id && old.added.keys().any(|column| !new.added.contains_key(column));
                    ensure!(!erases, "an upsert put {new:?} in the place of {old:?}");
                }
                let kept = self.without(|row| rows.iter().any(|new| new.id == row.id));
                Change { adds: [kept.adds, rows].concat(), relies_on: None, ..kept }
            }
        })
    }

    fn without(&self, matches: impl Fn(&Row) -> bool) -> Change {
        let hit: BTreeSet<_> = self.rows.iter().filter(|row| matches(row)).map(|row| row.p).collect();
        let replaces = (self.is_partitioned || hit.is_empty()).then_some(hit);
        let adds = self.selected(&replaces).into_iter().filter(|row| !matches(row)).collect();
        Change { relies_on: replaces.clone(), replaces, adds }
    }

    pub(super) fn apply(&mut self, change: &Change) {
        self.rows.retain(|row| !selects(&change.replaces, row));
        self.rows.extend(change.adds.iter().cloned());
        self.added_columns.extend(change.adds.iter().flat_map(|row| row.added.keys().cloned()));
    }
}
