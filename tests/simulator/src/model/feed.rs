//! Replays a table's changes, which must lead from each of its commits to the next with no row too many.

use std::collections::BTreeSet;

use txnstore::operations::{AsOf, ChangeRange};
use txnstore::{CommitNumber, Error, TableId};

use super::{Counts, Definition, Model, Row};
use crate::machine::Time;
use crate::{Verdict, ensure};

/// The changes of a table after `since`, up to `until`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Range {
    pub table: TableId,
    pub since: CommitNumber,
    pub until: CommitNumber,
}

/// A row of the feed.
#[derive(Debug)]
pub(crate) struct Changed {
    pub commit: CommitNumber,
    pub kind: String,
    pub row: Row,
}

impl Model {
    fn range_of(&self, asked: &ChangeRange) -> Range {
        let commit = |as_of| match as_of {
            AsOf::Commit(commit) => commit,
            other => unreachable!("no client asks for the changes since {other:?}"),
        };
        Range { table: asked.table_id, since: commit(asked.since), until: asked.until.map_or(self.latest(), commit) }
    }

    /// The other table that had this one's present name at a commit.
    fn namesake(&self, id: TableId, commit: CommitNumber) -> Option<TableId> {
        let (name, _) = self.at(self.latest()).names.iter().find(|(_, named)| **named == id)?;
        self.at(commit).names.get(name).copied().filter(|other| *other != id)
    }

    /// The commit that gave a table its present name.
    pub fn named_at(&self, name: &str) -> CommitNumber {
        let id = self.at(self.latest()).names.get(name);
        (0..self.latest()).rfind(|commit| self.at(*commit).names.get(name) != id).map_or(0, |commit| commit + 1)
    }

    /// A consumer that has followed another table under this name must be told.
    pub(super) fn changes_opened(&mut self, client: usize, asked: &ChangeRange) -> Verdict {
        let range = self.range_of(asked);
        let other = self.namesake(range.table, range.since).filter(|other| !self.forgotten.contains(other));
        ensure!(other.is_none(), "{range:?} was opened, though its name was that of {other:?} then");
        // An analysis reads no column.
        let returned = self.last_return(range).filter(|_| asked.columns.is_none());
        ensure!(returned.is_none(), "{range:?} was opened, though a dropped column came back at {returned:?}");
        self.work(client).feed = Some(range);
        Ok(())
    }

    /// The last commit that counted any row of a table. A restore is passed over, since it may have changed none.
    pub fn last_change(&self, id: TableId) -> Option<CommitNumber> {
        (0..=self.latest()).rfind(|commit| {
            let version = self.at(*commit);
            !version.is_restore && version.counts.get(&id).is_some_and(|counts| *counts != Counts::default())
        })
    }

    /// For changes that were `not_found`.
    pub(super) fn check_refused_changes(&self, asked: &ChangeRange, error: &Error, now: Time) -> Verdict {
        let Range { table, since, .. } = self.range_of(asked);
        let Some(earliest) = error.context().get("oldest_commit").and_then(|commit| commit.as_u64()) else {
            ensure!(!self.is_there(table), "changes were refused, with no earliest commit: {error}");
            return Ok(());
        };
        let owed_from = self.owed_from(table, now);
        // A dropped table of that name may have been forgotten.
        let is_in_doubt = (1..owed_from).contains(&since) && !self.at(since).tables.contains_key(&table);
        if is_in_doubt || self.namesake(table, since).is_some() || !self.is_there(table) {
            ensure!(since < earliest, "the earliest commit that works is no later than {since}: {error}");
            return Ok(());
        }
        ensure!(
            since < earliest && earliest <= owed_from,
            "the changes since commit {owed_from} are owed, but: {error}"
        );
        Ok(())
    }

    /// Whether rows that the table had in this range are too wide for the columns that it has at its end.
    pub fn has_rows_too_wide(&self, Range { table, since, until }: Range) -> bool {
        let columns = Definition { not_null: BTreeSet::new(), ..self.past(table, until).definition };
        (since..until).any(|commit| columns.check_values(&columns.rows_of(&self.past(table, commit))).is_err())
    }

    /// The last commit in a range at which a restore brought back a column that the table has at its end.
    pub fn last_return(&self, Range { table, since, until }: Range) -> Option<CommitNumber> {
        let columns = self.past(table, until).definition;
        let had_dropped = |Definition { added, columns_made, .. }: &Definition| {
            columns
                .added
                .values()
                .any(|column| column.id <= *columns_made && added.values().all(|own| own.id != column.id))
        };
        let before = (since..until)
            .rfind(|commit| self.at(*commit).tables.get(&table).is_some_and(|then| had_dropped(&then.definition)));
        before.map(|commit| commit + 1)
    }

    /// For changes that were refused because a dropped column came back.
    pub(super) fn check_refused_return(&self, asked: &ChangeRange, error: &Error) -> Verdict {
        let (told, expected) = (error.context()["commit"].as_u64(), self.last_return(self.range_of(asked)));
        ensure!(told == expected, "the last return of a column was at {expected:?}, but: {error}");
        Ok(())
    }

    pub fn check_changes(&self, range: Range, added_columns: &[String], changes: Vec<Changed>) -> Verdict {
        let expected = self.past(range.table, range.until).added_columns();
        ensure!(added_columns == expected, "{range:?} has the added columns {added_columns:?}, not {expected:?}");
        let columns = self.past(range.table, range.until).definition;
        let rows_at = |commit| {
            let mut rows = columns.rows_of(&self.past(range.table, commit));
            rows.sort();
            rows
        };
        let (mut rows, mut changes) = (rows_at(range.since), changes.into_iter().peekable());
        for commit in range.since + 1..=range.until {
            let mut kinds = Vec::new();
            while let Some(Changed { kind, row, .. }) = changes.next_if(|change| change.commit == commit) {
                match (kind.as_str(), rows.binary_search(&row)) {
                    ("insert" | "update_after", Ok(place) | Err(place)) => rows.insert(place, row),
                    ("delete" | "update_before", Ok(place)) => drop(rows.remove(place)),
                    _ => return Err(format!("in {range:?}, commit {commit} has the impossible {kind} of {row:?}")),
                }
                kinds.push(kind);
            }
            let expected = rows_at(commit);
            ensure!(rows == expected, "replaying {range:?} gives {rows:?} at commit {commit}, not {expected:?}");
            self.check_counts(range.table, commit, &kinds)?;
        }
        let stray = changes.next();
        ensure!(stray.is_none(), "{stray:?} is out of order, or outside {range:?}");
        Ok(())
    }

    /// So a compaction or an alter yields nothing, and an edit just its own rows.
    fn check_counts(&self, table: TableId, commit: CommitNumber, kinds: &[String]) -> Verdict {
        let count = |kind| kinds.iter().filter(|other| *other == kind).count() as u64;
        let found = Counts { inserted: count("insert"), updated: count("update_after"), deleted: count("delete") };
        let (version, befores) = (self.at(commit), count("update_before"));
        let expected = version.counts.get(&table).copied().unwrap_or_default();
        // It leaves out the rows of the files that it keeps, and the model does not know which those are.
        let is_right = if version.is_restore {
            found.updated == 0 && found.inserted <= expected.inserted
        } else {
            found == expected
        };
        ensure!(
            is_right && befores == found.updated,
            "commit {commit} yields {found:?} and {befores} update_before, not {expected:?}"
        );
        Ok(())
    }
}
