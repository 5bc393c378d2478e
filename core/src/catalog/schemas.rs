//! A table's schema through time, and how a write's schema merges into it.

use std::cell::Cell;

use crate::prelude::*;
use crate::records::{Cursor, SCHEMAS, TABLES, Table, TableSchema};

thread_local! {
    /// An edit asks for its table's schema a dozen times.
    static LAST_DECODED: Cell<Option<(Vec<u8>, TableSchema)>> = const { Cell::new(None) };
}

pub(crate) fn as_of(db: &Db, table: TableId, snapshot: CommitNumber) -> Result<TableSchema> {
    let newest_first = SCHEMAS.under(db, (table,)).before((table, snapshot.saturating_add(1))).rev();
    let mut last = LAST_DECODED.take();
    let found = newest_first.first_value(&mut last);
    LAST_DECODED.set(last);
    Ok(found?.unwrap_or_default())
}

pub(crate) fn existed_at(db: &Db, table: TableId, snapshot: CommitNumber) -> Result<bool> {
    Ok(!SCHEMAS.under(db, (table,)).before((table, snapshot.saturating_add(1))).is_empty()?)
}

pub(crate) fn latest(db: &Db, table: TableId) -> Result<TableSchema> {
    as_of(db, table, db.counters.commit)
}

pub(crate) fn save(db: &mut Db, table: TableId, commit: CommitNumber, schema: &TableSchema) {
    SCHEMAS.put(db, (table, commit), schema);
}

/// For the upgrade: format 1 gave columns no ids.
pub(crate) fn number_columns(db: &mut Db, cursor: Cursor) -> Result<Option<Cursor>> {
    SCHEMAS.walk(db, cursor, |db, (table, commit), mut schema| {
        if TABLES.expect(db, table)?.is_managed() {
            schema.lineage = as_of(db, table, commit - 1)?.lineage;
            schema.lineage.grow(&schema.columns);
            save(db, table, commit, &schema);
        }
        Ok(())
    })
}

impl TableSchema {
    pub fn new(columns: Schema, is_all_null: impl Fn(&Column) -> bool) -> Self {
        let tentative = columns.columns().filter(|column| column.data_type == DataType::Null || is_all_null(column));
        Self { tentative: tentative.map(|column| column.name.clone()).collect(), columns, ..Self::default() }
    }

    pub fn partitioning(&self, table: &Table) -> Partitioning {
        Partitioning::new(&table.partition_keys, &self.columns, &self.tentative)
    }

    /// Takes in a write's columns. One name with two types or two spellings is a write conflict.
    pub fn merge(&mut self, written: &Self) -> Result<()> {
        written
            .columns
            .columns()
            .try_for_each(|column| self.merge_column(column, written.tentative.contains(&column.name)))
    }

    /// As [`Self::merge`], where the write wins a clash: what its transaction sees until the commit is refused.
    pub fn overlay(&mut self, written: &Self) -> Result<()> {
        written.columns.columns().try_for_each(|column| {
            self.merge_column(column, written.tentative.contains(&column.name))
                .or_else(|_| self.columns.set(column.clone()))
        })
    }

    fn merge_column(&mut self, new: &Column, is_tentative: bool) -> Result<()> {
        let Some(old) = self.columns.column(&new.name) else {
            self.tentative.extend(is_tentative.then(|| new.name.clone()));
            return self.columns.set(new.clone());
        };
        let clash = |how: String| Error::new(ErrorKind::WriteConflict, how).with("column", &old.name);
        if old.name != new.name {
            return Err(clash(format!("column {} is also written as {}", quoted(&old.name), quoted(&new.name))));
        }
        let data_type = match (old.data_type.join(&new.data_type), self.tentative.contains(&old.name), is_tentative) {
            (_, false, true) => return Ok(()),
            (_, true, false) => new.data_type.clone(),
            (Some(unified), ..) => unified,
            (None, true, true) => return Ok(()),
            (None, false, false) => {
                let (name, old, new) = (quoted(&old.name), &old.data_type, &new.data_type);
                return Err(clash(format!("column {name} has type {old}, and is also written as {new}")));
            }
        };
        if !is_tentative {
            self.tentative.remove(&new.name);
        }
        self.columns.set(Column::new(&new.name, data_type))
    }
}
