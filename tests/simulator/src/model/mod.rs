//! What the store should hold: a full copy of every table at every commit. It shares no code with
//! the product, and knows nothing of files' contents, write ids or compaction.

mod conditions;
mod definitions;
mod edits;
mod feed;
pub(crate) mod locks;
mod past;
mod refusals;
mod replies;
mod tables;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use txnstore::{CommitNumber, TableId, TxnId};

pub(crate) use self::conditions::{Condition, Test};
pub(crate) use self::definitions::{Alter, Column, Definition};
pub(crate) use self::edits::{Assignment, Merge, OnMatch, PARTITIONS, Update};
pub(crate) use self::feed::{Changed, Range};
use self::past::Tag;
use self::tables::{Change, Counts};
pub(crate) use self::tables::{Intent, Row, Selection, Table};
use crate::machine::Time;
use crate::{Verdict, ensure};

#[derive(Clone, Default)]
struct Version {
    time: Time,
    names: BTreeMap<String, TableId>,
    /// Dropped ones too.
    tables: BTreeMap<TableId, Table>,
    /// Whether a compaction made it, which must get in no writer's way.
    is_compaction: bool,
    /// The tables that it gave a new definition.
    altered: BTreeSet<TableId>,
    /// The rows that it changed in each table.
    counts: BTreeMap<TableId, Counts>,
    is_restore: bool,
}

/// What a client has done in its current action.
#[derive(Default)]
pub(crate) struct Work {
    /// The last commit before the action.
    began_at: CommitNumber,
    /// The transaction that writes, and the table that it last asked to.
    target: Option<(TxnId, TableId)>,
    /// As the store last gave it.
    snapshot: CommitNumber,
    /// Whether it has read or edited at that snapshot, which must then stay.
    has_read: bool,
    /// Whether it has been given the chance to, even if the call then failed.
    may_have_read: bool,
    tables_read: BTreeSet<TableId>,
    /// Each with the commit whose rows it was worked out from.
    changes: Vec<(TableId, Change, CommitNumber)>,
    /// A write that commits in the same call, and so must act on the latest rows.
    pub single: Option<Intent>,
    /// The rows of a table that it is creating.
    pub adopted: Vec<Row>,
    /// Whether its transaction locked its tables before it took its snapshot.
    pub locked_first: bool,
    /// While it waits for that lock, the last commit at which it was seen to. Its snapshot can be no older.
    pub waited_through: Option<CommitNumber>,
    pub committed_as: Option<CommitNumber>,
    /// As that commit first gave them.
    counts: Counts,
    /// The tables that its snapshot of the past need not keep.
    lost: BTreeSet<TableId>,
    /// The changes that the store has opened for it.
    pub feed: Option<Range>,
}

impl Work {
    /// All that one transaction reads is one snapshot.
    pub fn reads_at(&mut self, snapshot: CommitNumber) -> Verdict {
        self.moves_to(snapshot)?;
        (self.has_read, self.may_have_read) = (true, true);
        Ok(())
    }

    fn moves_to(&mut self, snapshot: CommitNumber) -> Verdict {
        let read = std::mem::replace(&mut self.snapshot, snapshot);
        ensure!(!self.has_read || read == snapshot, "a transaction that read commit {read} is now at {snapshot}");
        Ok(())
    }

    pub fn has_writes(&self) -> bool {
        self.single.is_some() || !self.changes.is_empty()
    }
}

#[derive(Default)]
pub(crate) struct Model {
    /// By commit number.
    versions: Vec<Version>,
    work: BTreeMap<usize, Work>,
    retention_ms: u64,
    /// A cleaner with a shorter retention has given up the commits before this one.
    given_up: CommitNumber,
    /// The same for one table, by a cleaner or by an earlier retention.
    given_up_by_table: BTreeMap<TableId, CommitNumber>,
    /// Dropped tables that a cleaner has been told to delete for good.
    forgotten: BTreeSet<TableId>,
    pub tags: BTreeMap<String, Tag>,
    /// By the clock's forward moves.
    last_heard_ms: BTreeMap<TxnId, u64>,
    /// A cleaner that has stalled may yet delete any of these, so none can be given out again.
    directories_given: BTreeSet<String>,
    pub live_files: BTreeSet<PathBuf>,
}

impl Model {
    pub fn new(retention_ms: u64) -> Self {
        Self { versions: vec![Version::default()], retention_ms, ..Self::default() }
    }

    pub fn latest(&self) -> CommitNumber {
        self.versions.len() as u64 - 1
    }

    fn at(&self, commit: CommitNumber) -> &Version {
        &self.versions[commit as usize]
    }

    pub fn last_but_compactions(&self) -> CommitNumber {
        self.versions.iter().rposition(|version| !version.is_compaction).unwrap_or_default() as u64
    }

    /// Whether it has not been dropped.
    fn is_there(&self, id: TableId) -> bool {
        self.at(self.latest()).names.values().any(|named| *named == id)
    }

    pub fn names(&self) -> Vec<String> {
        self.at(self.latest()).names.keys().cloned().collect()
    }

    pub fn table(&self, name: &str, commit: CommitNumber) -> Option<&Table> {
        let version = self.versions.get(commit as usize)?;
        version.tables.get(version.names.get(name)?)
    }

    /// What the clock showed at a commit.
    pub fn wall_ms(&self, commit: CommitNumber) -> u64 {
        self.at(commit).time.wall_ms
    }

    pub fn work(&mut self, client: usize) -> &mut Work {
        self.work.entry(client).or_default()
    }

    pub fn begin_action(&mut self, client: usize) {
        self.work.insert(client, Work { began_at: self.latest(), ..Work::default() });
    }

    fn past(&self, id: TableId, commit: CommitNumber) -> Table {
        self.at(commit).tables.get(&id).cloned().unwrap_or_default()
    }

    /// A table at a commit, with the client's own changes on top.
    fn view(&self, client: usize, id: TableId, commit: CommitNumber) -> Table {
        let mut table = self.past(id, commit);
        let own = self.work[&client].changes.iter().filter(|(changed, ..)| *changed == id);
        for (_, change, _) in own {
            table.apply(change);
        }
        table
    }

    /// What the client's transaction must see under a name; nothing if its snapshot has no such table.
    pub fn read(&mut self, client: usize, name: &str, snapshot: CommitNumber) -> Option<Table> {
        let id = *self.versions.get(snapshot as usize)?.names.get(name)?;
        self.work(client).tables_read.insert(id);
        Some(self.view(client, id, snapshot))
    }

    /// For a write that has just succeeded, and so still holds its locks.
    pub fn wrote(&mut self, client: usize, intent: Intent) -> Verdict {
        let (latest, work) = (self.latest(), self.work(client));
        let Some((_, id)) = work.target else { return Ok(()) };
        let is_edit = intent.is_edit() && work.single.is_none();
        if is_edit {
            work.has_read = true;
            work.tables_read.insert(id);
        }
        let base = if is_edit { work.snapshot } else { latest };
        let change = self.view(client, id, base).work_out(intent, |commit| self.past(id, commit))?;
        self.work(client).changes.push((id, change, base));
        Ok(())
    }

    pub fn file_deleted(&self, path: &Path) -> Verdict {
        ensure!(!self.live_files.contains(path), "the live file {} was deleted", path.display());
        Ok(())
    }
}
