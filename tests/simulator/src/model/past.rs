//! How much of each table's past is owed: by the store's retention, by the table's own, and by tags.
//!
//! The store may keep more than it owes. What it does give must be right all the same.

use std::collections::BTreeSet;

use txnstore::operations::{AsOf, Begin, CreateTag, Garbage, ListGarbage};
use txnstore::{CommitNumber, Error, ErrorKind, TableId};

use super::{Model, Version};
use crate::machine::Time;
use crate::{Verdict, ensure};

#[derive(Clone)]
pub(crate) struct Tag {
    pub commit: CommitNumber,
    pub holds_history: bool,
    /// Those that it reads.
    tables: BTreeSet<TableId>,
    /// If it is of all tables, the last commit when it was made. It also holds the history of those that are made later.
    of_all_after: Option<CommitNumber>,
}

impl Model {
    /// By the names that they had then.
    pub fn tagged_tables(&self, tag: &Tag) -> Vec<String> {
        let names = self.at(tag.commit).names.iter();
        names.filter(|(_, id)| tag.tables.contains(id)).map(|(name, _)| name.clone()).collect()
    }

    fn last_older_than(&self, age_ms: u64, now: Time) -> CommitNumber {
        let is_old = |version: &Version| now.forward_ms - version.time.forward_ms >= age_ms;
        self.versions.iter().rposition(is_old).unwrap_or_default() as u64
    }

    fn horizon_of_the_store(&self, now: Time) -> CommitNumber {
        self.given_up.max(self.last_older_than(self.retention_ms, now))
    }

    fn horizon(&self, id: TableId, now: Time) -> CommitNumber {
        let own = self.at(self.latest()).tables.get(&id).and_then(|table| table.retention_ms);
        let by_retention = own.map_or_else(|| self.horizon_of_the_store(now), |ms| self.last_older_than(ms, now));
        by_retention.max(self.given_up_by_table.get(&id).copied().unwrap_or_default())
    }

    /// The commit from which every snapshot of a table is owed, and every change.
    pub fn owed_from(&self, id: TableId, now: Time) -> CommitNumber {
        let is_newer = |tag: &Tag| tag.of_all_after.is_some_and(|made| !self.at(made).tables.contains_key(&id));
        let holding = self.tags.values().filter(|tag| tag.holds_history && (tag.tables.contains(&id) || is_newer(tag)));
        holding.map(|tag| tag.commit).fold(self.horizon(id, now), CommitNumber::min)
    }

    fn is_owed(&self, id: TableId, commit: CommitNumber, now: Time) -> bool {
        commit >= self.owed_from(id, now)
            || self.tags.values().any(|tag| tag.commit == commit && tag.tables.contains(&id))
    }

    fn give_up(&mut self, id: TableId, before: CommitNumber) {
        let given_up = self.given_up_by_table.entry(id).or_default();
        *given_up = before.max(*given_up);
    }

    /// For just before a table gets a retention. A longer one brings nothing back.
    pub(super) fn fix_horizon(&mut self, id: TableId, now: Time) {
        self.give_up(id, self.horizon(id, now));
    }

    pub(super) fn cleaner_came(&mut self, args: &ListGarbage, garbage: &[Garbage], now: Time) {
        self.forgotten.extend(garbage.iter().filter(|garbage| garbage.dropped).map(|garbage| garbage.table_id));
        let Some(horizon) = args.retention_ms.map(|ms| self.last_older_than(ms, now)) else { return };
        if !args.spares_others {
            self.given_up = self.given_up.max(horizon);
        }
        for id in args.table_ids.iter().flatten() {
            self.give_up(*id, horizon);
        }
    }

    fn commit_to_tag(&self, args: &CreateTag) -> CommitNumber {
        match args.as_of {
            None => self.latest(),
            Some(AsOf::Commit(commit)) => commit,
            Some(other) => unreachable!("no client tags {other:?}"),
        }
    }

    /// None if one of the names was no table's.
    fn tables_to_tag(&self, args: &CreateTag) -> Option<BTreeSet<TableId>> {
        let known = &self.at(self.commit_to_tag(args)).names;
        match &args.tables {
            Some(names) => names.iter().map(|name| known.get(name).copied()).collect(),
            None => Some(known.values().copied().collect()),
        }
    }

    pub(super) fn tagged(&mut self, args: &CreateTag, commit: CommitNumber) -> Verdict {
        let (name, expected) = (&args.name, self.commit_to_tag(args));
        ensure!(commit == expected, "the tag {name} is at commit {commit}, not {expected}");
        let mut tables = self.tables_to_tag(args).ok_or("a table that was not there was tagged")?;
        // A table with a short retention can be gone from a commit that the others still have.
        tables.retain(|id| args.tables.is_some() || !self.forgotten.contains(id));
        let of_all_after = args.tables.is_none().then(|| self.latest());
        let old =
            self.tags.insert(name.clone(), Tag { commit, holds_history: args.hold_history, tables, of_all_after });
        ensure!(old.is_none() || args.replace, "the tag {name} was moved without replace");
        Ok(())
    }

    pub(super) fn check_refused_tag(&self, args: &CreateTag, error: &Error, now: Time) -> Verdict {
        let commit = self.commit_to_tag(args);
        let is_owed = |id: &TableId| match args.hold_history {
            true => commit >= self.owed_from(*id, now),
            false => self.is_owed(*id, commit, now),
        };
        let is_explained = match error.kind() {
            ErrorKind::AlreadyExists => self.tags.contains_key(&args.name) && !args.replace,
            ErrorKind::NotFound => {
                !self.tables_to_tag(args).is_some_and(|tables| tables.iter().all(is_owed))
                    || (args.tables.is_none() && commit < self.horizon_of_the_store(now))
            }
            _ => true,
        };
        ensure!(is_explained, "commit {commit} can be tagged, but: {error}");
        Ok(())
    }

    /// Checks where a snapshot is, and notes which of its tables it may refuse.
    pub(super) fn snapshot_opened(&mut self, client: usize, args: &Begin, at: CommitNumber, now: Time) -> Verdict {
        let tag = args.tag.as_ref().map(|name| self.tags.get(name).ok_or("a tag that is not there was read"));
        let tag = tag.transpose()?;
        let expected = match (tag, args.as_of) {
            (Some(tag), _) => tag.commit,
            (None, None) => self.latest(),
            (None, Some(AsOf::Commit(commit))) => commit,
            // A time then stands for more than one moment.
            (None, Some(AsOf::Time(_))) if now.has_gone_back => at.min(self.latest()),
            (None, Some(AsOf::Time(ms))) => {
                let last = self.versions.partition_point(|past| past.time.wall_ms as i64 <= ms) as u64 - 1;
                if self.stands_for(at, last, now) { at } else { last }
            }
            (None, Some(other)) => unreachable!("no client asks for {other:?}"),
        };
        ensure!(at == expected, "a snapshot as of {:?} is at commit {at}, not {expected}", args.as_of);
        if tag.is_some() || args.as_of.is_some() {
            // A time can be past the store's retention while its last commit is not. Only tables that keep more have it.
            let horizon = self.horizon_of_the_store(now);
            let is_old_time = matches!(args.as_of, Some(AsOf::Time(_))) && at <= horizon;
            let is_lost = |id: &TableId| match (tag, self.owed_from(*id, now)) {
                (Some(tag), _) => !tag.tables.contains(id),
                (None, owed_from) => at < owed_from || (is_old_time && owed_from >= horizon),
            };
            let lost = self.at(at).names.values().copied().filter(is_lost).collect();
            self.work(client).lost = lost;
        }
        Ok(())
    }

    /// Past its own retention the store knows only the commits of the tables that keep more, and those must be the same.
    fn stands_for(&self, earlier: CommitNumber, commit: CommitNumber, now: Time) -> bool {
        let may_keep_more = self.tags.values().any(|tag| tag.holds_history)
            || self.at(self.latest()).tables.values().any(|table| table.retention_ms.is_some());
        let is_same = |(name, id): (&String, &TableId)| {
            self.at(earlier).names.get(name) == Some(id)
                && self.past(*id, earlier).selected(&None) == self.past(*id, commit).selected(&None)
        };
        let mut owed = self.at(commit).names.iter().filter(|(_, id)| commit >= self.owed_from(**id, now));
        may_keep_more && earlier < commit && commit <= self.horizon_of_the_store(now) && owed.all(is_same)
    }

    /// For a snapshot that was `not_found`.
    pub(super) fn check_refused_snapshot(&self, args: &Begin, error: &Error, now: Time) -> Verdict {
        if let Some(name) = &args.tag {
            ensure!(!self.tags.contains_key(name), "the tag {name} is there, but: {error}");
        }
        let (Some(AsOf::Commit(commit)), None) = (args.as_of, &args.tables) else { return Ok(()) };
        let is_owed = match args.table_id {
            Some(id) => self.is_there(id) && self.at(commit).tables.contains_key(&id) && self.is_owed(id, commit, now),
            None => {
                commit >= self.horizon_of_the_store(now)
                    || self.at(commit).names.values().any(|id| self.is_owed(*id, commit, now))
            }
        };
        ensure!(!is_owed, "commit {commit} is within the retention or tagged, but: {error}");
        Ok(())
    }

    /// Whether the client's snapshot of the past may refuse this table.
    pub fn is_lost(&self, client: usize, name: &str, snapshot: CommitNumber) -> bool {
        self.at(snapshot).names.get(name).is_some_and(|id| self.work[&client].lost.contains(id))
    }
}
