//! A table as a list of rows, and what each kind of write does to one.

use std::collections::{BTreeMap, BTreeSet};

use txnstore::CommitNumber;
use txnstore::operations::Commit;

use super::edits::Fate;
use super::{Alter, Condition, Definition, Merge, PARTITIONS, Update};
use crate::{Verdict, ensure};

/// `id` is what edits go by, `p` the partition, and `v` tells a row from others, and from what it was before an edit.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Row {
    pub v: i64,
    pub id: i64,
    pub p: i64,
    /// Its values, other than NULL, in the columns that were added.
    pub added: BTreeMap<String, i64>,
}

impl Row {
    pub fn value(&self, column: &str) -> Option<i64> {
        match column {
            "v" => Some(self.v),
            "id" => Some(self.id),
            "p" => Some(self.p),
            added => self.added.get(added).copied(),
        }
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Table {
    pub is_partitioned: bool,
    pub definition: Definition,
    /// Its own, which no restore takes back.
    pub retention_ms: Option<u64>,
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
    DeleteWhere(Condition),
    DeleteKeys(BTreeSet<i64>),
    Update(Update),
    Upsert(Vec<Row>),
    Merge(Merge),
    Restore {
        commit: CommitNumber,
        schema: bool,
    },
    Alter(Alter),
    /// Sets the table's own retention, or removes it.
    Retain(Option<u64>),
    /// An append that widens the columns which are too narrow for it.
    Widen(Vec<Row>),
    /// An overwrite of every row, whose columns become the table's.
    ReplaceSchema(Vec<Row>),
}

impl Intent {
    /// Whether it reads the rows at its transaction's snapshot.
    pub(super) fn is_edit(&self) -> bool {
        !matches!(self, Self::Append(_) | Self::Overwrite(..) | Self::Restore { .. })
    }

    /// The rows that it is given.
    pub(super) fn data(&self) -> &[Row] {
        match self {
            Self::Append(rows) | Self::Overwrite(_, rows) | Self::Upsert(rows) => rows,
            Self::Widen(rows) | Self::ReplaceSchema(rows) | Self::Merge(Merge { rows, .. }) => rows,
            _ => &[],
        }
    }

    /// Whether it is planned afresh once it has its lock, so that no alter can make it conflict.
    pub(super) fn follows_alters(&self) -> bool {
        matches!(
            self,
            Self::Delete(..)
                | Self::DeleteWhere(_)
                | Self::Update(_)
                | Self::Restore { .. }
                | Self::Alter(_)
                | Self::Retain(_)
        )
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Counts {
    pub inserted: u64,
    pub updated: u64,
    pub deleted: u64,
}

impl Counts {
    pub fn of(commit: &Commit) -> Self {
        Self { inserted: commit.inserted, updated: commit.updated, deleted: commit.deleted }
    }

    pub fn add(&mut self, other: Self) {
        self.inserted += other.inserted;
        self.updated += other.updated;
        self.deleted += other.deleted;
    }
}

/// A write, as worked out from the rows that its transaction saw.
#[derive(Clone, Debug)]
pub(super) struct Change {
    pub replaces: Selection,
    pub adds: Vec<Row>,
    /// Where no row may have changed since it looked.
    pub relies_on: Selection,
    /// Those that it adds even if it writes no value there.
    pub columns: BTreeSet<String>,
    /// Of an edit. Any other write inserts all that it adds, and deletes all that it replaces.
    pub counts: Option<Counts>,
    /// The table's new one, which its rows are in.
    pub definition: Option<Definition>,
    /// Its new retention.
    pub retention_ms: Option<Option<u64>>,
}

impl Table {
    pub fn added_columns(&self) -> Vec<String> {
        self.definition.added.keys().cloned().collect()
    }

    pub fn selected(&self, selection: &Selection) -> Vec<Row> {
        let mut rows: Vec<_> = self.rows.iter().filter(|row| selects(selection, row)).cloned().collect();
        rows.sort();
        rows
    }

    /// `past` gives this table as it was at a commit.
    pub(super) fn work_out(&self, intent: Intent, past: impl FnOnce(CommitNumber) -> Table) -> Verdict<Change> {
        let replacing = |replaces: Selection, adds| Change {
            relies_on: replaces.clone(),
            replaces,
            adds,
            columns: BTreeSet::new(),
            counts: None,
            definition: None,
            retention_ms: None,
        };
        let deleted_if = |matches| if matches { Fate::Deleted } else { Fate::Kept };
        Ok(match intent {
            Intent::Append(rows) => replacing(Some(BTreeSet::new()), rows),
            Intent::Overwrite(selection, rows) => replacing(selection, rows),
            Intent::Restore { commit, schema: false } => replacing(None, self.definition.rows_of(&past(commit))),
            Intent::Restore { commit, schema: true } => {
                let Table { definition, rows, .. } = past(commit);
                let definition = Some(Definition { columns_made: self.definition.columns_made, ..definition });
                Change { definition, ..replacing(None, rows) }
            }
            Intent::Alter(alter) => {
                let new = self.definition.altered(&alter)?;
                let rows = new.rows_of(self);
                Change { definition: Some(new), counts: Some(Counts::default()), ..replacing(None, rows) }
            }
            Intent::Retain(ms) => Change { retention_ms: Some(ms), ..replacing(Some(BTreeSet::new()), Vec::new()) },
            Intent::Widen(rows) => {
                let definition = Some(self.definition.widened_for(&rows)).filter(|new| *new != self.definition);
                Change { definition, ..replacing(Some(BTreeSet::new()), rows) }
            }
            Intent::ReplaceSchema(rows) => {
                Change { definition: Some(self.definition.replaced_by(&rows)), ..replacing(None, rows) }
            }
            Intent::Delete(selection, ids) => {
                let fate = |row: &Row| deleted_if(selects(&selection, row) && ids.contains(&row.id));
                self.edit(selection.clone(), fate, Vec::new())
            }
            Intent::DeleteWhere(condition) => {
                self.edit(self.reach(&condition), |row| deleted_if(condition.matches(row)), Vec::new())
            }
            Intent::DeleteKeys(ids) => self.edit(None, |row| deleted_if(ids.contains(&row.id)), Vec::new()),
            Intent::Update(update) => {
                let fate = |row: &Row| {
                    if update.condition.matches(row) { Fate::Updated(update.new_row(row)) } else { Fate::Kept }
                };
                self.edit(self.reach(&update.condition), fate, Vec::new())
            }
            Intent::Upsert(rows) => self.upsert(rows)?,
            Intent::Merge(merge) => Change {
                columns: merge.columns(),
                ..self.edit(None, |row| merge.fate(row), merge.inserted(&self.rows))
            },
        })
    }

    /// The partitions in which a row could match.
    fn reach(&self, condition: &Condition) -> Selection {
        self.is_partitioned.then(|| (0..PARTITIONS as i64).filter(|p| condition.may_match_in(*p)).collect())
    }

    /// Of the rows that have one key, the first is updated and the others are deleted.
    fn upsert(&self, rows: Vec<Row>) -> Verdict<Change> {
        for (old, new) in self.rows.iter().flat_map(|old| rows.iter().map(move |new| (old, new))) {
            let erases = old.id == new.id && old.added.keys().any(|column| !new.added.contains_key(column));
            ensure!(!erases, "an upsert put {new:?} in the place of {old:?}");
        }
        let (mut matched, inserted): (Vec<_>, Vec<_>) =
            rows.iter().cloned().partition(|new| self.rows.iter().any(|old| old.id == new.id));
        let fate = |old: &Row| match matched.iter().position(|new| new.id == old.id) {
            Some(place) => Fate::Updated(matched.remove(place)),
            None if rows.iter().any(|new| new.id == old.id) => Fate::Deleted,
            None => Fate::Kept,
        };
        Ok(self.edit(None, fate, inserted))
    }

    fn edit(&self, relies_on: Selection, mut fate: impl FnMut(&Row) -> Fate, inserted: Vec<Row>) -> Change {
        let mut counts = Counts { inserted: inserted.len() as u64, ..Counts::default() };
        let (mut adds, mut kept, mut hit) = (inserted, Vec::new(), BTreeSet::new());
        for row in &self.rows {
            match fate(row) {
                Fate::Kept => {
                    kept.push(row.clone());
                    continue;
                }
                Fate::Updated(new) => {
                    adds.push(new);
                    counts.updated += 1;
                }
                Fate::Deleted => counts.deleted += 1,
            }
            hit.insert(row.p);
        }
        let replaces = (self.is_partitioned || hit.is_empty()).then_some(hit);
        adds.extend(kept.into_iter().filter(|row| selects(&replaces, row)));
        Change {
            replaces,
            adds,
            relies_on,
            columns: BTreeSet::new(),
            counts: Some(counts),
            definition: None,
            retention_ms: None,
        }
    }

    /// Gives what its commit must count for it.
    pub(super) fn apply(&mut self, change: &Change) -> Counts {
        let before = self.rows.len();
        self.rows.retain(|row| !selects(&change.replaces, row));
        let deleted = (before - self.rows.len()) as u64;
        self.rows.extend(change.adds.iter().cloned());
        if let Some(new) = &change.definition {
            self.definition.clone_from(new);
        }
        self.retention_ms = change.retention_ms.unwrap_or(self.retention_ms);
        for name in change.adds.iter().flat_map(|row| row.added.keys()).chain(&change.columns) {
            self.definition.add(name, false);
        }
        change.counts.unwrap_or(Counts { inserted: change.adds.len() as u64, updated: 0, deleted })
    }
}
