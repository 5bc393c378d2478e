//! The one committed version of a managed table's figures: for each partition the fold of its
//! live segments, and for the table the fold of its partitions.

pub(crate) mod analysis;
mod answers;
pub(crate) mod folds;
pub(crate) mod sketches;

use std::collections::BTreeSet;

pub(super) use self::answers::{counts, judged, plan};
use self::folds::Fold;
use crate::prelude::*;
use crate::records::{
    Counts, DirectoryName, File, MANAGED_TOTALS, ManagedTotals, PARTITION_FIGURES, PartitionFigures, Segment, Table,
};
use crate::segments::{deleted, live_in};

impl ManagedTotals {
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

pub(crate) fn totals(db: &Db, table: TableId) -> Result<ManagedTotals> {
    Ok(MANAGED_TOTALS.get(db, table)?.unwrap_or_default())
}

pub(super) fn counts_from<'a>(
    db: &'a Db,
    table: TableId,
    start: &str,
) -> impl Iterator<Item = Result<(String, Counts, CommitNumber)>> + use<'a> {
    static NO_COLUMNS: BTreeSet<String> = BTreeSet::new();
    let stored = PARTITION_FIGURES.under(db, (table,)).from((table, start)).with_figures_of(Some(&NO_COLUMNS)).iter();
    stored.map(|entry| entry.map(|((_, name), stored)| (name, stored.figures.counts(), stored.changed_at)))
}

/// One commit's changes to a table's figures.
pub(crate) struct Update {
    table: TableId,
    totals: ManagedTotals,
    /// None if the table has no partitions.
    fold: Option<Fold>,
}

impl Update {
    pub fn begin(db: &Db, table: &Table, commit: CommitNumber) -> Result<Self> {
        let totals = totals(db, table.id)?;
        let is_partitioned = !table.partition_keys.is_empty();
        let fold = is_partitioned.then(|| Fold::open(db, table.id, &totals)).transpose()?;
        Ok(Self { table: table.id, totals: ManagedTotals { changed_at: commit, ..totals }, fold })
    }

    /// A write's files join a partition, or with a base replace it.
    pub fn written(&mut self, db: &mut Db, partition: &str, name: DirectoryName, files: &[File]) -> Result<()> {
        let ((old, written_at), added) = (self.stored(db, partition)?, Figures::of_stored(files));
        let mut new = if name.is_base() { Figures::empty() } else { old.clone() };
        new.add(&added);
        let replaces = name.is_base() && old.file_count > 0;
        if replaces {
            self.fold.iter_mut().for_each(|fold| fold.retract(partition));
        }
        let whole_since = if replaces { self.totals.changed_at } else { written_at };
        sketches::note_write(db, (self.table, partition), whole_since, replaces)?;
        self.fold.iter_mut().for_each(|fold| fold.add(partition, &added));
        self.replace(db, partition, &old, new, self.totals.changed_at);
        Ok(())
    }

    /// A partition has lost so many rows, and kept its files.
    pub fn deleted(&mut self, db: &mut Db, partition: &str, rows: u64) -> Result<()> {
        if rows == 0 {
            return Ok(());
        }
        let (old, _) = self.stored(db, partition)?;
        let mut new = old.clone();
        new.remove_rows(rows);
        self.fold.iter_mut().for_each(|fold| fold.retract(partition));
        sketches::note_write(db, (self.table, partition), self.totals.changed_at, true)?;
        self.replace(db, partition, &old, new, self.totals.changed_at);
        Ok(())
    }

    /// Of the files whose rows were counted.
    pub fn rows_in(&self, db: &Db, partition: &str) -> Result<u64> {
        match self.stored(db, partition)?.0.row_count {
            Some(rows) => Ok(rows),
            None => Ok(live_in(db, self.table, partition)?.iter().map(Segment::rows).fold(0, u64::saturating_add)),
        }
    }

    /// A partition has the same rows in other files, or its files have better figures.
    pub fn refold(&mut self, db: &mut Db, partition: &str) -> Result<()> {
        let (old, rows_changed_at) = self.stored(db, partition)?;
        let new = deleted::figures(db, self.table, partition, &live_in(db, self.table, partition)?)?;
        if (old.row_count, &old.columns, old.all_columns) != (new.row_count, &new.columns, new.all_columns) {
            self.fold.iter_mut().for_each(|fold| fold.retract(partition));
        }
        self.replace(db, partition, &old, new, rows_changed_at);
        Ok(())
    }

    fn stored(&self, db: &Db, partition: &str) -> Result<(Figures, CommitNumber)> {
        let stored = PARTITION_FIGURES.get(db, (self.table, partition))?;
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
        debug_assert!(self.totals.files >= old.file_count, "the totals count every partition");
        // Rows and bytes that were stated may add up past 64 bits, and must come right again as they are taken away.
        self.totals.apply(old, u64::wrapping_sub);
        self.totals.apply(&figures, u64::wrapping_add);
        PARTITION_FIGURES.put(
            db,
            (self.table, partition),
            &PartitionFigures { changed_at: self.totals.changed_at, rows_changed_at, figures },
        );
    }

    pub fn finish(self, db: &mut Db) {
        MANAGED_TOTALS.put(db, self.table, &self.totals);
        if let Some(fold) = self.fold {
            fold.save(db, &self.totals);
        }
    }
}

/// For one that has no segment left, and so adds nothing to the totals.
pub(crate) fn forget_partition(db: &mut Db, table: TableId, partition: &str) -> Result<()> {
    PARTITION_FIGURES.remove(db, (table, partition));
    sketches::forget(db, table, partition);
    folds::forget_partition(db, table, partition)
}
