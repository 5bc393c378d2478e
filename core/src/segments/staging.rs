//! The writes of an open transaction, which become segments at its commit or debris at its abort.

use std::collections::{BTreeMap, BTreeSet};

use indexmap::IndexSet;

use crate::prelude::*;
use crate::records::{
    Debris, DirectoryName, Effect, File, RowCounts, STAGED_DELETIONS, STAGED_FILES, Selection, StagedDeletion,
    StagedEdit, StagedWrite, WRITES,
};

impl EditOperation {
    fn name(self) -> &'static str {
        match self {
            Self::Delete => "delete",
            Self::Upsert => "upsert",
            Self::Restore => "restore",
            Self::Update => "update",
            Self::Merge => "merge",
            Self::Alter => "alter",
        }
    }
}

/// All of a transaction's writes to one table. Their files are read one directory at a time, since together
/// their figures may not fit in memory.
pub(crate) struct Staged {
    txn: TxnId,
    table: TableId,
    pub writes: BTreeMap<WriteId, StagedWrite>,
    /// By partition, then write id.
    directories: Vec<(String, WriteId, Contents)>,
    /// Those of finished writes, by write id.
    pub deletions: Vec<(WriteId, StagedDeletion)>,
}

#[derive(Clone, Copy)]
pub(crate) struct Contents {
    files: u64,
    rows: u64,
}

pub(crate) fn load(db: &Db, txn: TxnId, table: TableId) -> Result<Staged> {
    let writes = WRITES.under(db, (txn, table)).to_vec()?.into_iter().map(|((.., id), write)| (id, write)).collect();
    let mut directories = Vec::new();
    for entry in STAGED_FILES.under(db, (txn, table)).iter() {
        let ((.., partition, id), files) = entry?;
        let rows = files.iter().filter_map(|file| file.row_count).fold(0, u64::saturating_add);
        directories.push((partition, id, Contents { files: files.len() as u64, rows }));
    }
    let mut deletions = Vec::new();
    for entry in STAGED_DELETIONS.under(db, (txn, table)).iter() {
        let ((.., id), of_write) = entry?;
        deletions.extend(of_write.into_iter().map(|deletion| (id, deletion)));
    }
    Ok(Staged { txn, table, writes, directories, deletions })
}

/// The name of the directories of one of a transaction's write ids.
pub(crate) fn directory_name(db: &Db, txn: TxnId, table: TableId, id: WriteId) -> Result<DirectoryName> {
    let is_overwrite = WRITES.get(db, (txn, table, id))?.is_some_and(|write| write.replaces.is_some());
    Ok(DirectoryName::written(id, is_overwrite))
}

pub(crate) fn take(db: &mut Db, txn: TxnId, table: TableId) -> Result<Staged> {
    let staged = load(db, txn, table)?;
    staged.remove(db);
    Ok(staged)
}

/// Forgets one write, and gives its directories.
pub(crate) fn discard(db: &mut Db, txn: TxnId, table: TableId, id: WriteId) -> Result<BTreeSet<String>> {
    let mut staged = load(db, txn, table)?;
    staged.writes.retain(|other, _| *other == id);
    staged.directories.retain(|(_, other, _)| *other == id);
    staged.deletions.retain(|(other, _)| *other == id);
    staged.remove(db);
    let mut debris = Debris::default();
    staged.abandon_all(&mut debris);
    Ok(debris.directories)
}

impl Staged {
    /// The files of a directory that [`Self::finished`] gave.
    pub fn files(&self, db: &Db, partition: &str, name: DirectoryName) -> Result<Vec<File>> {
        STAGED_FILES.expect(db, (self.txn, self.table, partition, name.high))
    }

    pub fn remove(&self, db: &mut Db) {
        let Self { txn, table, .. } = *self;
        self.writes.keys().for_each(|id| WRITES.remove(db, (txn, table, *id)));
        self.directories.iter().for_each(|(partition, id, _)| STAGED_FILES.remove(db, (txn, table, partition, *id)));
        self.deletions.iter().for_each(|(id, _)| STAGED_DELETIONS.remove(db, (txn, table, *id)));
    }

    fn name(&self, id: WriteId) -> DirectoryName {
        DirectoryName::written(id, self.writes.get(&id).is_some_and(|write| write.replaces.is_some()))
    }

    fn is_finished(&self, id: WriteId) -> bool {
        self.writes.get(&id).is_some_and(|write| write.is_finished)
    }

    pub fn overwrites(&self) -> impl Iterator<Item = (&Selection, CommitNumber)> {
        let finished = self.writes.values().filter(|write| write.is_finished);
        finished.filter_map(|write| write.replaces.as_ref().map(|(replaced, since)| (replaced, *since)))
    }

    /// The commits that were read by the edits which depend on the whole table.
    pub fn whole_table_reads(&self) -> impl Iterator<Item = CommitNumber> {
        let goes_row_by_row =
            |edit: &StagedEdit| matches!(edit.operation, EditOperation::Delete | EditOperation::Update);
        self.edits().filter(move |edit| !goes_row_by_row(edit)).map(|edit| edit.read_at)
    }

    fn edits(&self) -> impl Iterator<Item = &StagedEdit> {
        self.writes.values().filter(|write| write.is_finished).filter_map(|write| write.edit.as_ref())
    }

    /// The files of an edit also hold rows that it left as they were. A restore counts as an overwrite does.
    pub fn counts_its_own_rows(&self, id: WriteId) -> bool {
        let edit = self.writes.get(&id).and_then(|write| write.edit.as_ref());
        edit.is_some_and(|edit| edit.operation != EditOperation::Restore)
    }

    pub fn is_restore(&self, id: WriteId) -> bool {
        let edit = self.writes.get(&id).and_then(|write| write.edit.as_ref());
        edit.is_some_and(|edit| edit.operation == EditOperation::Restore)
    }

    /// What those writes counted. None if one changed rows, and did not say how.
    pub fn edited_rows(&self) -> Option<RowCounts> {
        self.edits().filter(|edit| edit.operation != EditOperation::Restore).try_fold(
            RowCounts::default(),
            |all, edit| {
                let own = RowCounts { inserted: edit.inserted, updated: edit.updated, deleted: edit.deleted };
                (edit.rows == 0 || own != RowCounts::default()).then_some(all + own)
            },
        )
    }

    /// What the history calls these writes, and their rows. One that did nothing is named only if all did nothing.
    pub fn summary(&self) -> (String, u64) {
        let mut written = BTreeMap::<WriteId, Vec<(&str, Contents)>>::new();
        for (partition, name, contents) in self.finished() {
            written.entry(name.high).or_default().push((partition, contents));
        }
        let (mut effective, mut idle, mut rows) = (IndexSet::new(), IndexSet::new(), 0u64);
        let mut overwritten = Vec::<&Selection>::new();
        for (id, write) in self.writes.iter().filter(|(_, write)| write.is_finished) {
            let directories = written.remove(id).unwrap_or_default();
            let counted = directories.iter().map(|(_, contents)| contents.rows).fold(0, u64::saturating_add);
            rows = rows.saturating_add(write.edit.as_ref().map_or(counted, |edit| edit.rows));
            let is_overwritten = |partition: &str| overwritten.iter().any(|replaced| replaced.matches(partition));
            let operation = match (&write.edit, &write.replaces) {
                (Some(edit), _) => edit.operation.name(),
                (None, Some((replaced, _))) => {
                    overwritten.push(replaced);
                    "overwrite"
                }
                // An overwrite that comes in pieces.
                (None, None) if !directories.is_empty() && directories.iter().all(|(name, _)| is_overwritten(name)) => {
                    "overwrite"
                }
                (None, None) => "append",
            };
            let is_idle =
                directories.is_empty() && operation != "alter" && self.deletions.iter().all(|(other, _)| other != id);
            if is_idle { &mut idle } else { &mut effective }.insert(operation);
        }
        (Vec::from_iter(if effective.is_empty() { idle } else { effective }).join("+"), rows)
    }

    /// The directories that become segments, by partition and then write id.
    pub fn finished(&self) -> impl Iterator<Item = (&str, DirectoryName, Contents)> {
        let finished = self.directories.iter().filter(|(_, id, _)| self.is_finished(*id));
        let named = finished.map(|(partition, id, contents)| (partition.as_str(), self.name(*id), *contents));
        named.filter(|(_, name, contents)| name.is_base() || contents.files > 0)
    }

    pub fn file_count(&self) -> u64 {
        self.finished().map(|(.., contents)| contents.files).sum()
    }

    /// Those that gain a segment or lose rows. One may come several times.
    pub fn partitions(&self) -> impl Iterator<Item = &str> {
        let thinned = self.deletions.iter().map(|(_, deletion)| &*deletion.partition);
        self.finished().map(|(partition, ..)| partition).chain(thinned)
    }

    pub fn add_effects(&self, effects: &mut BTreeMap<String, Effect>) {
        for (partition, name, _) in self.finished() {
            let effect = effects.entry(partition.to_owned()).or_insert(Effect::Insert);
            *effect = if name.is_base() { Effect::Change } else { *effect };
        }
        effects.extend(self.deletions.iter().map(|(_, deletion)| (deletion.partition.clone(), Effect::Change)));
    }

    pub fn abandon_all(&self, debris: &mut Debris) {
        self.abandon(debris, |_| true);
    }

    /// The writes that are unfinished, and those whose directories all stayed empty and would keep their partitions'.
    pub fn abandon_unused(&self, debris: &mut Debris) {
        let mut unused: BTreeSet<_> = self.writes.keys().copied().filter(|id| !self.is_finished(*id)).collect();
        let in_partitions = self.directories.iter().filter(|(partition, ..)| !partition.is_empty());
        unused.extend(in_partitions.filter(|(.., contents)| contents.files == 0).map(|(_, id, _)| *id));
        for (_, name, _) in self.finished() {
            unused.remove(&name.high);
        }
        debris.write_ids.extend(&unused);
        self.abandon(debris, |id| unused.contains(&id));
    }

    fn abandon(&self, debris: &mut Debris, is_abandoned: impl Fn(WriteId) -> bool) {
        for (partition, id, _) in self.directories.iter().filter(|(_, id, _)| is_abandoned(*id)) {
            debris.partitions.insert(partition.clone());
            debris.directories.insert(self.name(*id).path(partition));
        }
    }
}
