//! The fold of a partitioned table's figures. Bounds cannot be narrowed again, so an overwrite
//! starts it afresh. Readers then fold the partitions themselves, until housekeeping has done so.

use crate::db::Budget;
use crate::prelude::*;
use crate::records::{
    Cursor, Folded, MANAGED_TOTALS, ManagedTotals, PARTIAL_FOLDS, PARTITION_FIGURES, TABLE_FIGURES, TABLES,
};

pub(crate) struct Fold {
    table: TableId,
    pub figures: Figures,
    /// The first partition that it lacks; none if it is whole.
    next: Option<String>,
    /// The same, as it is stored.
    stored_next: Option<String>,
}

pub(crate) fn whole(db: &Db, table: TableId) -> Result<Option<Figures>> {
    Ok(TABLE_FIGURES.get(db, table)?.map(|Folded(figures)| figures))
}

impl Fold {
    pub fn get(db: &Db, table: TableId) -> Result<Option<Self>> {
        if let Some(figures) = whole(db, table)? {
            return Ok(Some(Self { table, figures, next: None, stored_next: None }));
        }
        Ok(PARTIAL_FOLDS
            .under(db, (table,))
            .first()?
            .map(|((_, next), Folded(figures))| Self::partial(table, next, figures)))
    }

    fn partial(table: TableId, next: String, figures: Figures) -> Self {
        Self { table, figures, next: Some(next.clone()), stored_next: Some(next) }
    }

    /// For a commit to change.
    pub(super) fn open(db: &Db, table: TableId, totals: &ManagedTotals) -> Result<Self> {
        let mut fold = Self::get(db, table)?.unwrap_or_else(|| Self::partial(table, String::new(), Figures::empty()));
        if totals.figures().file_count == 0 {
            (fold.figures, fold.next) = (Figures::empty(), None);
        }
        Ok(fold)
    }

    pub fn covers(&self, partition: &str) -> bool {
        self.next.as_deref().is_none_or(|next| partition < next)
    }

    pub(super) fn add(&mut self, partition: &str, added: &Figures) {
        if self.covers(partition) {
            self.figures.add(added);
        }
    }

    /// For when the figures that a partition had no longer hold.
    pub(super) fn retract(&mut self, partition: &str) {
        if self.covers(partition) {
            (self.figures, self.next) = (Figures::empty(), Some(String::new()));
        }
    }

    pub(super) fn save(self, db: &mut Db, totals: &ManagedTotals) {
        if let Some(stored) = &self.stored_next {
            PARTIAL_FOLDS.remove(db, (self.table, stored));
        }
        if let Some(next) = &self.next {
            TABLE_FIGURES.remove(db, self.table);
            PARTIAL_FOLDS.put(db, (self.table, next), &Folded(self.figures));
        } else {
            let Figures { file_count, total_size, .. } = totals.figures();
            TABLE_FIGURES.put(db, self.table, &Folded(Figures { file_count, total_size, ..self.figures }));
        }
    }
}

/// A fold that advances moves ahead of the cursor, and one that is started afresh moves behind it.
/// So steady overwrites cannot keep a pass from ending.
pub(crate) fn refold(db: &mut Db, cursor: Cursor) -> Result<Option<Cursor>> {
    PARTIAL_FOLDS.walk(db, cursor, |db, (table, first), Folded(figures)| {
        let (mut fold, budget) = (Fold::partial(table, first.clone(), figures), Budget::new(db));
        fold.next = None;
        for entry in PARTITION_FIGURES.under(db, (table,)).from((table, &first)).iter() {
            let ((_, partition), stored) = entry?;
            if partition > first && budget.is_spent(db) {
                fold.next = Some(partition);
                break;
            }
            fold.figures.add(&stored.figures);
        }
        let totals = super::totals(db, table)?;
        fold.save(db, &totals);
        Ok(())
    })
}

/// A partial fold that stopped at this partition must not keep its name.
pub(super) fn forget_partition(db: &mut Db, table: TableId, partition: &str) -> Result<()> {
    if PARTIAL_FOLDS.take(db, (table, partition))?.is_some() {
        PARTIAL_FOLDS.put(db, (table, ""), &Folded(Figures::empty()));
    }
    Ok(())
}

/// For the upgrade: format 1 kept no record of a fold that was missing.
pub(crate) fn index_missing(db: &mut Db, cursor: Cursor) -> Result<Option<Cursor>> {
    MANAGED_TOTALS.walk(db, cursor, |db, table, _| {
        if !TABLES.expect(db, table)?.partition_keys.is_empty() && Fold::get(db, table)?.is_none() {
            PARTIAL_FOLDS.put(db, (table, ""), &Folded(Figures::empty()));
        }
        Ok(())
    })
}
