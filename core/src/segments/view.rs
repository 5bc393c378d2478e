//! A table as one reader sees it: its snapshot, with its own transaction's writes on top.

use std::collections::{BTreeMap, BTreeSet};

use super::deleted::{self, ThinnedFiles};
use super::staging::{self, Staged};
use crate::catalog::schemas;
use crate::prelude::*;
use crate::records::{File, Kind, PartitionFigures, RETIRED, Segment, Selection, Table, TableName, TableSchema, Txn};
use crate::txns::{self, past, pins, resolve, tags};

pub(crate) struct TableView<'a> {
    db: &'a Db<'a>,
    /// As the reader gave it, which after a rename may not be the table's latest.
    pub name: TableName,
    pub table: Table,
    pub txn: Option<Txn>,
    pub snapshot: CommitNumber,
    own: Option<Staged>,
}

/// A segment as a reader sees it.
pub(crate) struct Seen {
    pub directory: Directory,
    pub write_id: WriteId,
    /// None for one of the reader's own.
    pub added: Option<CommitNumber>,
}

/// Which figures of each file a reader wants.
#[derive(Clone, Copy)]
pub(crate) enum Wanted<'a> {
    None,
    All,
    Of(&'a [String]),
    /// Those of all the rows that it holds, even if some are deleted.
    AsWritten,
}

impl<'a> TableView<'a> {
    pub fn new(db: &'a Db<'a>, table: &str, txn: Option<TxnId>) -> Result<Self> {
        let (name, txn) = (TableName::parse(table)?, txns::optional(db, txn)?);
        let table = resolve::for_read(db, &name, txn.as_ref())?;
        Self::of(db, name, table, txn)
    }

    /// As [`Self::new`], for a name that has records but was never created too.
    pub fn of_any_name(db: &'a Db<'a>, table: &str, txn: Option<TxnId>) -> Result<Self> {
        Self::new(db, table, txn).or_else(|error| {
            let (name, txn) = (TableName::parse(table)?, txns::optional(db, txn)?);
            let table = resolve::target(db, &name, txn.as_ref())?.filter(|table| table.kind == Kind::Unregistered);
            Self::of(db, name, table.ok_or(error)?, txn)
        })
    }

    pub fn of(db: &'a Db<'a>, name: TableName, table: Table, txn: Option<Txn>) -> Result<Self> {
        table.require_known_features()?;
        let own = txn.as_ref().map(|txn| staging::load(db, txn.id, table.id)).transpose()?;
        let snapshot = txn.as_ref().map_or(db.counters.commit, |txn| txn.snapshot);
        Ok(Self { db, name, table, txn, snapshot, own: own.filter(|own| !own.writes.is_empty()) })
    }

    pub fn schema(&self) -> Result<TableSchema> {
        resolve::schema(self.db, self.table.id, self.snapshot, self.txn.as_ref())
    }

    pub fn has_own_writes(&self) -> bool {
        self.own.is_some()
    }

    /// Leaves out the writes of its transaction.
    pub fn committed(self) -> Self {
        Self { txn: None, own: None, ..self }
    }

    fn is_overwritten(&self, partition: &str) -> bool {
        self.own.iter().flat_map(Staged::overwrites).any(|(replaced, _)| replaced.matches(partition))
    }

    /// Gives `unchanged` the stored figures of each selected partition that the reader sees just
    /// as it is now, and returns the names of the others.
    pub fn split_partitions(
        &self,
        selection: &Selection,
        mut unchanged: impl FnMut(String, PartitionFigures),
    ) -> Result<BTreeSet<String>> {
        let written = self.own.iter().flat_map(Staged::partitions);
        let mut changed: BTreeSet<_> =
            written.filter(|partition| selection.matches(partition)).map(str::to_owned).collect();
        for entry in super::partitions(self.db, self.table.id, selection) {
            let (partition, stored) = entry?;
            if stored.changed_at > self.snapshot || self.is_overwritten(&partition) {
                changed.insert(partition);
            } else if !changed.contains(&partition) {
                unchanged(partition, stored);
            }
        }
        Ok(changed)
    }

    /// The visible segments of the selected partitions, one at a time and in no order. `schema` is the reader's.
    pub fn for_each_segment(
        &self,
        schema: &TableSchema,
        selection: &Selection,
        wanted: Wanted<'_>,
        mut visit: impl FnMut(Seen),
    ) -> Result<()> {
        let (id, mut files) = (self.table.id, Files::new(self, schema, wanted)?);
        let keys = match wanted {
            Wanted::None => Some(BTreeSet::new()),
            Wanted::Of(names) => Some(names.iter().map(|name| files.keys.key(name)).collect()),
            Wanted::All | Wanted::AsWritten => None,
        };
        let retired = RETIRED.under(self.db, (id,)).from((id, self.snapshot + 1, "", 0));
        let retired = retired.with_figures_of(keys.as_ref()).iter();
        // Its own deletions name the latest files. Under its lock those hold the snapshot's rows, even if compacted since.
        let edited = self.own.iter().flat_map(|own| &own.deletions).map(|(_, deletion)| &deletion.partition);
        let edited: BTreeSet<_> = edited.collect();
        let retired = retired
            .map(|entry| entry.map(|((_, _, partition, _), retired)| (partition, retired.segment)))
            .filter(|entry| !entry.as_ref().is_ok_and(|(partition, _)| edited.contains(partition)));
        for entry in super::live(self.db, id, selection, keys.as_ref()).chain(retired) {
            let (partition, segment) = entry?;
            let is_visible = segment.added <= self.snapshot || edited.contains(&partition);
            if is_visible && selection.matches(&partition) && !self.is_overwritten(&partition) {
                visit(Seen { added: Some(segment.added), ..files.seen(partition, segment)? });
            }
        }
        let Some(own) = &self.own else { return Ok(()) };
        // From the last, since a base hides what the transaction wrote there before it.
        let (written, mut replaced) = (Vec::from_iter(own.finished()), None);
        for (partition, name, _) in written.into_iter().rev() {
            if selection.matches(partition) && replaced != Some(partition) {
                replaced = name.is_base().then_some(partition);
                let segment = Segment { name, added: self.snapshot, files: own.files(self.db, partition, name)? };
                visit(files.seen(partition.to_owned(), segment)?);
            }
        }
        Ok(())
    }
}

/// Turns stored files into what the reader sees: without their deleted rows, and with figures under its names.
struct Files<'a> {
    db: &'a Db<'a>,
    table: TableId,
    keys: FigureKeys,
    wanted: Wanted<'a>,
    /// What was deleted after the snapshot, and what the reader's transaction has deleted.
    later: BTreeMap<FileId, RowSet>,
    own: BTreeMap<FileId, RowSet>,
    /// Those of the last partition. None if the table has none at all.
    thinned: Option<(Option<String>, ThinnedFiles)>,
}

impl<'a> Files<'a> {
    fn new(view: &TableView<'a>, schema: &TableSchema, wanted: Wanted<'a>) -> Result<Self> {
        let (db, table) = (view.db, view.table.id);
        let (mut own, is_any) = (BTreeMap::<_, RowSet>::new(), deleted::is_any(db, table)?);
        for (_, deletion) in view.own.iter().flat_map(|own| &own.deletions) {
            own.entry(deletion.file).or_default().add(&deletion.rows);
        }
        let later = if is_any { deleted::since(db, table, view.snapshot)? } else { BTreeMap::new() };
        Ok(Self {
            db,
            table,
            keys: schema.lineage.figure_keys(),
            wanted,
            later,
            own,
            thinned: is_any.then(Default::default),
        })
    }

    fn seen(&mut self, partition: String, segment: Segment) -> Result<Seen> {
        if let Some((loaded, thinned)) = self.thinned.as_mut().filter(|(loaded, _)| loaded.as_ref() != Some(&partition))
        {
            (*loaded, *thinned) = (Some(partition.clone()), deleted::thinned(self.db, self.table, &partition)?);
        }
        let files = segment.files.into_iter().map(|file| self.file(file)).collect::<Result<_>>()?;
        let directory = Directory { path: segment.name.path(&partition), partition, files };
        Ok(Seen { directory, write_id: segment.name.high, added: None })
    }

    fn file(&self, mut file: File) -> Result<DataFile> {
        let record = self.thinned.as_ref().and_then(|(_, thinned)| thinned.get(&file.id));
        let mut rows = if record.is_some() { deleted::rows(self.db, self.table, file.id)? } else { RowSet::default() };
        self.later.get(&file.id).into_iter().for_each(|later| rows.remove(later));
        self.own.get(&file.id).into_iter().for_each(|own| rows.add(own));

        let is_thinned = !rows.is_empty() && !matches!(self.wanted, Wanted::AsWritten);
        if matches!(self.wanted, Wanted::None) {
            file.columns.clear();
        }
        if is_thinned {
            file = file.without_rows(rows.len(), record);
        }
        let mut file = DataFile::from(file);
        file.columns = self.keys.named(file.columns);
        match self.wanted {
            Wanted::None => (file.columns, file.all_columns) = Default::default(),
            Wanted::Of(names) => {
                file.columns.retain(|name, _| names.contains(name));
                for name in names {
                    if !file.columns.contains_key(name) {
                        file.columns.insert(name.clone(), file.column(name).into_owned());
                    }
                }
                file.all_columns = false;
            }
            Wanted::All | Wanted::AsWritten => {}
        }
        file.state.has_loose_bounds = is_thinned && !record.is_some_and(|record| record.is_settled_at(rows.len()));
        file.state.deleted = rows;
        Ok(file)
    }
}

/// Fails unless the records of a table at this commit are still there.
pub(crate) fn require_reachable(db: &Db, name: &TableName, table: TableId, at: CommitNumber) -> Result<()> {
    let oldest = pins::oldest_reachable(db, table)?.max(past::get(db, table)?.released);
    if at < oldest && !tags::keep_moment(db, table, at)? && schemas::existed_at(db, table, at)? {
        return Err(past::not_kept(db, name, table, AsOf::Commit(at))?);
    }
    if at <= db.counters.commit && schemas::existed_at(db, table, at)? {
        return Ok(());
    }
    let message = format!("the table {name} cannot be read at commit {at}, or did not exist yet");
    Err(Error::no_table(name, message))
}
