//! A table as one reader sees it: its snapshot, with its own transaction's writes on top.

use std::collections::{BTreeMap, BTreeSet};

use super::staging::{self, Staged};
use crate::catalog::schemas;
use crate::prelude::*;
use crate::records::{Kind, PartitionFigures, RETIRED, Segment, Selection, Table, TableName, TableSchema, Txn};
use crate::txns::{self, pins, resolve};

pub(crate) struct TableView<'a> {
    db: &'a Db<'a>,
    /// As the reader gave it, which after a rename may not be the table's latest.
    pub name: TableName,
    pub table: Table,
    pub txn: Option<Txn>,
    pub snapshot: CommitNumber,
    own: Option<Staged>,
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

    fn of(db: &'a Db<'a>, name: TableName, table: Table, txn: Option<Txn>) -> Result<Self> {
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
        let written = self.own.iter().flat_map(Staged::finished).map(|(partition, ..)| partition);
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

    /// The visible segments of each selected partition, in the order of writing.
    pub fn segments(&self, selection: &Selection, keep_figures: bool) -> Result<BTreeMap<String, Vec<Segment>>> {
        self.trimmed_segments(selection, |_, segment| if keep_figures { segment } else { segment.without_figures() })
    }

    /// Each is trimmed as soon as it is read, with its partition's name.
    fn trimmed_segments(
        &self,
        selection: &Selection,
        trim: impl Fn(&str, Segment) -> Segment,
    ) -> Result<BTreeMap<String, Vec<Segment>>> {
        let mut visible = BTreeMap::<String, Vec<Segment>>::new();
        self.for_each_segment(selection, |partition, segment| {
            let segment = trim(&partition, segment);
            visible.entry(partition).or_default().push(segment);
        })?;
        visible.values_mut().for_each(|segments| segments.sort_by_key(|segment| segment.name.high));
        Ok(visible)
    }

    /// The visible segments of the selected partitions, one at a time and in no order.
    pub fn for_each_segment(&self, selection: &Selection, mut visit: impl FnMut(String, Segment)) -> Result<()> {
        let id = self.table.id;
        let retired = RETIRED.under(self.db, (id,)).from((id, self.snapshot + 1, "", 0)).iter();
        let retired = retired.map(|entry| entry.map(|((_, _, partition, _), retired)| (partition, retired.segment)));
        for entry in super::live(self.db, id, selection).chain(retired) {
            let (partition, segment) = entry?;
            if segment.added <= self.snapshot && selection.matches(&partition) && !self.is_overwritten(&partition) {
                visit(partition, segment);
            }
        }
        let Some(own) = &self.own else { return Ok(()) };
        // From the last, since a base hides what the transaction wrote there before it.
        let (written, mut replaced) = (Vec::from_iter(own.finished()), None);
        for (partition, name, _) in written.into_iter().rev() {
            if selection.matches(partition) && replaced != Some(partition) {
                replaced = name.is_base().then_some(partition);
                let files = own.files(self.db, partition, name)?;
                visit(partition.to_owned(), Segment { name, added: self.snapshot, files });
            }
        }
        Ok(())
    }
}

/// Fails unless the records of a table at this commit are still there.
pub(crate) fn require_reachable(db: &Db, name: &TableName, table: TableId, at: CommitNumber) -> Result<()> {
    if (pins::oldest_reachable(db, table)?..=db.counters.commit).contains(&at) && schemas::existed_at(db, table, at)? {
        return Ok(());
    }
    let message = format!("the table {name} cannot be read at commit {at}, or did not exist yet");
    Err(Error::no_table(name, message))
}

pub(crate) fn list_files(db: &Db, args: ListFiles) -> Result<FileListing> {
    let mut view = TableView::new(db, &args.table, args.txn_id)?;
    view.table.require_managed()?;
    if let Some(at) = args.at {
        require_reachable(db, &view.name, view.table.id, at)?;
        view.snapshot = at;
    }
    let schema = view.schema()?;
    let selection = schema.partitioning(&view.table).select(args.partitions.as_ref())?;
    let mut directories = Vec::new();
    let visible = match args.share.filter(|_| args.figures) {
        Some(share) => view.trimmed_segments(&selection, |partition, segment| only_share(partition, segment, share))?,
        None => view.segments(&selection, args.figures)?,
    };
    for (partition, segments) in visible {
        let holding_files = segments.into_iter().filter(|segment| !segment.files.is_empty());
        directories.extend(holding_files.map(|segment| segment.into_directory(partition.clone())));
    }
    Ok(FileListing { table: view.table.info(db, &view.name, schema), directories })
}

/// Which share a file is in depends on nothing but the file, so that the shares of one snapshot make the whole.
fn only_share(partition: &str, mut segment: Segment, (share, shares): (u64, u64)) -> Segment {
    let first = twox_hash::XxHash64::oneshot(segment.name.high, partition.as_bytes());
    for (place, file) in (0..).zip(&mut segment.files) {
        if first.wrapping_add(place).checked_rem(shares) != Some(share) {
            (file.columns, file.all_columns) = Default::default();
        }
    }
    segment
}

pub(crate) fn partitions(db: &Db, args: TableInTxn) -> Result<Vec<String>> {
    let view = TableView::new(db, &args.table, args.txn_id)?;
    let mut names = BTreeSet::new();
    let changed = view.split_partitions(&Selection::All, |name, stored| {
        if stored.figures.file_count > 0 {
            names.insert(name);
        }
    })?;
    for (name, segments) in view.segments(&Selection::Names(changed), false)? {
        if segments.iter().any(|segment| !segment.files.is_empty()) {
            names.insert(name);
        }
    }
    names.remove("");
    Ok(names.into_iter().collect())
}
