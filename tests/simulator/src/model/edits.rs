//! What an update and a merge do to each row.

use std::collections::{BTreeMap, BTreeSet};

use super::{Condition, Row};

pub(crate) const PARTITIONS: u64 = 3;

#[derive(Clone, Debug)]
pub(crate) struct Update {
    pub condition: Condition,
    /// It is added to `v`, so an update that is lost or made twice shows.
    pub step: i64,
    pub also: Option<Assignment>,
}

#[derive(Clone, Debug)]
pub(crate) enum Assignment {
    Partition(i64),
    NextPartition,
    /// An added column gets the old `v`.
    Fill(String),
    Clear(String),
}

impl Update {
    pub(super) fn new_row(&self, old: &Row) -> Row {
        let mut row = Row { v: old.v + self.step, ..old.clone() };
        match &self.also {
            None => {}
            Some(Assignment::Partition(p)) => row.p = *p,
            Some(Assignment::NextPartition) => row.p = (old.p + 1) % PARTITIONS as i64,
            Some(Assignment::Fill(column)) => drop(row.added.insert(column.clone(), old.v)),
            Some(Assignment::Clear(column)) => drop(row.added.remove(column)),
        }
        row
    }

    pub fn names(&self, column: &str) -> bool {
        self.condition.names(column)
            || matches!(&self.also, Some(Assignment::Fill(own) | Assignment::Clear(own)) if own == column)
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Merge {
    /// They repeat a key only if `latest_by_v`.
    pub rows: Vec<Row>,
    /// Whether the key is `id` and `p`, and not `id` alone.
    pub key_has_p: bool,
    pub on_match: OnMatch,
    pub inserts: bool,
    /// The ids of the rows that meet `delete_if`.
    pub gone: BTreeSet<i64>,
    pub latest_by_v: bool,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum OnMatch {
    Keep,
    TakeAll,
    /// As `TakeAll`, if that changes `p`.
    TakeAllIfMoved,
    TakeV,
    AddV,
}

pub(super) enum Fate {
    Kept,
    Updated(Row),
    Deleted,
}

impl Merge {
    fn key(&self, row: &Row) -> (i64, Option<i64>) {
        (row.id, self.key_has_p.then_some(row.p))
    }

    /// The row that counts for each key.
    fn latest(&self) -> BTreeMap<(i64, Option<i64>), &Row> {
        let mut rows = Vec::from_iter(&self.rows);
        rows.sort_by_key(|row| row.v);
        rows.into_iter().map(|row| (self.key(row), row)).collect()
    }

    /// The added columns that its data has, if it would write them.
    pub(super) fn columns(&self) -> BTreeSet<String> {
        if !self.inserts && !matches!(self.on_match, OnMatch::TakeAll | OnMatch::TakeAllIfMoved) {
            return BTreeSet::new();
        }
        self.rows.iter().flat_map(|row| row.added.keys().cloned()).collect()
    }

    pub(super) fn fate(&self, target: &Row) -> Fate {
        let Some(source) = self.latest().remove(&self.key(target)) else { return Fate::Kept };
        if self.latest_by_v && source.v <= target.v {
            return Fate::Kept;
        }
        if self.gone.contains(&source.id) {
            return Fate::Deleted;
        }
        match self.on_match {
            OnMatch::Keep => Fate::Kept,
            OnMatch::TakeAllIfMoved if source.p == target.p => Fate::Kept,
            OnMatch::TakeAll | OnMatch::TakeAllIfMoved => {
                let (mut row, given) = (source.clone(), self.columns());
                row.added.extend(target.added.clone().into_iter().filter(|(column, _)| !given.contains(column)));
                Fate::Updated(row)
            }
            OnMatch::TakeV => Fate::Updated(Row { v: source.v, ..target.clone() }),
            OnMatch::AddV => Fate::Updated(Row { v: target.v + source.v, ..target.clone() }),
        }
    }

    pub(super) fn inserted(&self, table: &[Row]) -> Vec<Row> {
        let mut unmatched = self.latest();
        for row in table {
            unmatched.remove(&self.key(row));
        }
        unmatched.into_values().filter(|row| self.inserts && !self.gone.contains(&row.id)).cloned().collect()
    }
}
