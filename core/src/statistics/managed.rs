//! The one committed version of a managed table's figures: for each partition the fold of its
//! live segments, and for the table the fold of its partitions.

use serde::{Deserialize, Serialize};

use super::api::Figures;
use super::folds::{self, Fold};
use super::foreign::Counts;
use super::sketches;
use crate::catalog::Table;
use crate::catalog::selection::{Selection, Span};
use crate::db::{Db, Shelf, Tag};
use crate::error::Result;
use crate::ids::{CommitNumber, TableId};
use crate::segments::api::DataFile;
use crate::segments::directories::DirectoryName;
use crate::segments::live_in;
use crate::segments::view::TableView;

pub(super) const PARTITIONS: Shelf<(TableId, String), PartitionFigures> = Shelf::new(Tag::PartitionFigures);

/// Apart from the columns' figures, so that `count(*)` decodes little.
pub(super) const TOTALS: Shelf<TableId, Totals> = Shelf::new(Tag::Totals);

#[derive(Serialize, Deserialize)]
pub(crate) struct PartitionFigures {
    pub changed_at: CommitNumber,
    /// Unlike `changed_at`, a compaction leaves this.
    pub rows_changed_at: CommitNumber,
    pub figures: Figures,
}

/// The counts over a table, which can be taken from as well as added to.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Totals {
    pub changed_at: CommitNumber,
    rows: u64,
    uncounted_partitions: u64,
    files: u64,
    size: u64,
}

impl Totals {
    fn apply(&mut self, figures: &Figures, operation: fn(u64, u64) -> u64) {
        self.rows = operation(self.rows, figures.row_count.unwrap_or_default());
        self.uncounted_partitions = operation(self.uncounted_partitions, figures.row_count.is_none().into());
        self.files = operation(self.files, figures.file_count);
        self.size = operation(self.size, figures.total_size);
    }

    /// With nothing known of any column.
    pub fn figures(&self) -> Figures {
        let row_count = (self.uncounted_partitions == 0).then_some(self.rows);
        Figures { row_count, file_count: self.files, total_size: self.size, all_columns: false, ..Figures::empty() }
    }
}

pub(crate) fn totals(db: &Db, table: TableId) -> Result<Totals> {
    Ok(TOTALS.get(db, table)?.unwrap_or_default())
}

/// Every selected partition that has a segment, in name order.
pub(crate) fn partitions<'a>(
    db: &'a Db,
    table: TableId,
    selection: &'a Selection,
) -> impl Iterator<Item = Result<(String, PartitionFigures)>> + 'a {
    let scan = move |span| match span {
        Span::Exactly(name) => PARTITIONS.under(db, (table, &name)).iter(),
        Span::StartingWith(text) => PARTITIONS.under_text(db, (table, &text)).iter(),
    };
    let found = selection
        .spans()
        .into_iter()
        .flat_map(scan)
        .map(|entry| entry.map(|((_, partition), stored)| (partition, stored)));
    found.filter(|entry| entry.as_ref().map_or(true, |(partition, _)| selection.matches(partition)))
}

pub(super) fn counts_from<'a>(
    db: &'a Db,
    table: TableId,
    start: &str,
) -> impl Iterator<Item = Result<(String, Counts, CommitNumber)>> + use<'a> {
    let stored = PARTITIONS.under(db, (table,)).from((table, start)).iter();
    stored.map(|entry| entry.map(|((_, name), stored)| (name, stored.figures.counts(), stored.changed_at)))
}

/// The figures of the selected rows that a reader sees.
pub(super) fn seen_by(db: &Db, view: &TableView, selection: &Selection) -> Result<Figures> {
    let sees_latest = totals(db, view.table.id)?.changed_at <= view.snapshot && !view.has_own_writes();
    if sees_latest
        && matches!(selection, Selection::All)
        && let Some(fold) = folds::whole(db, view.table.id)?
    {
        return Ok(fold);
    }
    let mut fold = Figures::empty();
    let changed = view.split_partitions(selection, |_, stored| fold.add(&stored.figures))?;
    view.for_each_segment(&Selection::Names(changed), |_, segment| {
        segment.files.iter().for_each(|file| fold.add_file(file));
    })?;
    Ok(fold)
}

/// One commit's changes to a table's figures.
pub(crate) struct Update {
    table: TableId,
    totals: Totals,
    /// None if the table has no partitions.
    fold: Option<Fold>,
}

impl Update {
    pub fn begin(db: &Db, table: &Table, commit: CommitNumber) -> Result<Self> {
        let totals = totals(db, table.id)?;
        let is_partitioned = !table.partition_keys.is_empty();
        let fold = is_partitioned.then(|| Fold::open(db, table.id, &totals)).transpose()?;
        Ok(Self { table: table.id, totals: Totals { changed_at: commit, ..totals }, fold })
    }

    /// A write's files join a partition, or with a base replace it.
    pub fn written(&mut self, db: &mut Db, partition: &str, name: DirectoryName, files: &[DataFile]) -> Result<()> {
        let ((old, _), added) = (self.stored(db, partition)?, Figures::of(files));
        let mut new = if name.is_base() { Figures::empty() } else { old.clone() };
        new.add(&added);
        if name.is_base() && old.file_count > 0 {
            self.fold.iter_mut().for_each(|fold| fold.retract(partition));
            sketches::forget(db, self.table, partition);
        }
        self.fold.iter_mut().for_each(|fold| fold.add(partition, &added));
        self.replace(db, partition, &old, new, self.totals.changed_at);
        Ok(())
    }

    /// A partition has the same rows in other files, or its files have better figures.
    pub fn refold(&mut self, db: &mut Db, partition: &str) -> Result<()> {
        let (old, rows_changed_at) = self.stored(db, partition)?;
        let new = Figures::of(live_in(db, self.table, partition)?.iter().flat_map(|segment| &segment.files));
        if (old.row_count, &old.columns, old.all_columns) != (new.row_count, &new.columns, new.all_columns) {
            self.fold.iter_mut().for_each(|fold| fold.retract(partition));
        }
        self.replace(db, partition, &old, new, rows_changed_at);
        Ok(())
    }

    fn stored(&self, db: &Db, partition: &str) -> Result<(Figures, CommitNumber)> {
        let stored = PARTITIONS.get(db, (self.table, partition))?;
        Ok(stored.map_or_else(|| (Figures::empty(), 0), |stored| (stored.figures, stored.rows_changed_at)))
    }

    fn replace(
        &mut self,
        db: &mut Db,
        partition: &str,
        old: &Figures,
        figures: Figures,
        rows_changed_at: CommitNumber,
    ) {
        self.totals.apply(old, u64::wrapping_sub);
        self.totals.apply(&figures, u64::wrapping_add);
        PARTITIONS.put(
            db,
            (self.table, partition),
            &PartitionFigures { changed_at: self.totals.changed_at, rows_changed_at, figures },
        );
    }

    pub fn finish(self, db: &mut Db) {
        TOTALS.put(db, self.table, &self.totals);
        if let Some(fold) = self.fold {
            fold.save(db, &self.totals);
        }
    }
}

/// For one that has no segment left, and so adds nothing to the totals.
pub(crate) fn forget_partition(db: &mut Db, table: TableId, partition: &str) -> Result<()> {
    PARTITIONS.remove(db, (table, partition));
    sketches::forget(db, table, partition);
    folds::forget_partition(db, table, partition)
}

pub(super) fn forget_table(db: &mut Db, table: TableId) -> Result<()> {
    TOTALS.remove(db, table);
    folds::forget_table(db, table)?;
    PARTITIONS.clear(db, (table,))
}
