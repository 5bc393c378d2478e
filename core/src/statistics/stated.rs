//! Figures as Hive's clients state them: piece by piece, with flags of their own choosing, and
//! often in no transaction.

use std::collections::{BTreeMap, BTreeSet};

use super::foreign::reports;
use super::write_id_view::WriteIdView;
use super::{foreign, readers};
use crate::prelude::*;
use crate::records::{Accuracy, Flagged, Report, STAGED_REPORTS, Selection, Table, Version};
use crate::segments::view::TableView;
use crate::txns::touches::edit_written;

/// The counts of rows, files and bytes, and the flags of all figures.
#[derive(Default)]
pub(crate) struct Basic {
    pub counts: [Option<u64>; 3],
    pub accuracy: Accuracy,
}

pub(crate) enum Statement<'a> {
    /// Of a table or partition that is new.
    First(Basic),
    Basic(Basic),
    /// Clears every flag but these.
    AtMost(Accuracy),
    Columns(BTreeMap<String, ColumnFigures>),
    /// The columns' figures of rows that were added.
    Added(BTreeMap<String, ColumnFigures>),
    Without(&'a BTreeSet<String>),
}

/// The transaction whose commit a statement waits for.
pub(crate) struct Writer {
    pub txn: TxnId,
    pub valid_write_ids: Option<String>,
}

impl Statement<'_> {
    fn edit(self, figures: &mut Flagged) {
        match self {
            Self::First(basic) => {
                figures.columns.clear();
                Self::Basic(basic).edit(figures);
            }
            Self::Basic(Basic { counts, accuracy }) => (figures.counts, figures.accuracy) = (counts, accuracy),
            Self::AtMost(most) => {
                figures.accuracy.basic &= most.basic;
                figures.accuracy.columns.retain(|name| most.columns.contains(name));
            }
            Self::Columns(columns) => {
                figures.accuracy.columns.extend(columns.keys().cloned());
                figures.columns.extend(columns);
            }
            Self::Added(columns) => {
                // Flags stay as they are: part of a column says nothing of the rest.
                for (name, added) in columns {
                    figures.columns.entry(name).and_modify(|old| merge(old, &added)).or_insert(added);
                }
            }
            Self::Without(names) => {
                figures.columns.retain(|name, _| !names.contains(name));
                figures.accuracy.columns.retain(|name| !names.contains(name));
            }
        }
    }
}

/// With no counts of rows to go by, estimates merge as in Hive: the larger stands.
fn merge(figures: &mut ColumnFigures, other: &ColumnFigures) {
    let distinct_count = figures.distinct_count.max(other.distinct_count);
    let avg_length = figures.avg_length.into_iter().chain(other.avg_length).reduce(f64::max);
    // Hive leaves out the bounds of a column that has no values.
    let has_no_values = |figures: &ColumnFigures| figures.distinct_count == Some(0);
    let rows = |figures: &ColumnFigures| figures.null_count.filter(|_| has_no_values(figures));
    figures.add(rows(figures), other, rows(other));
    (figures.distinct_count, figures.avg_length) = (distinct_count, avg_length);
}

fn stored(db: &Db, table: &Table, partition: &str) -> Result<Version> {
    Ok(foreign::versions(db, table, &Selection::one(partition))?.pop().unwrap_or_default().1)
}

pub(crate) fn apply(
    db: &mut Db,
    table: &Table,
    partition: &str,
    statement: Statement,
    writer: Option<&Writer>,
) -> Result<()> {
    if let Some(writer) = writer {
        return stage(db, table, partition, statement, writer);
    }
    let (old, is_first) = (stored(db, table, partition)?.figures, matches!(statement, Statement::First(_)));
    let mut new = old.clone();
    statement.edit(&mut new);
    if !is_first && (new.counts, &new.accuracy, &new.columns) == (old.counts, &old.accuracy, &old.columns) {
        return Ok(());
    }
    let commit = db.next_commit();
    let mut update = foreign::Update::begin(db, table, commit)?;
    // Rows may have been written with no word of it, so an older snapshot cannot be given these.
    update.edit(db, partition, |version| (version.figures, version.changed_at) = (new, commit))?;
    update.finish(db);
    Ok(())
}

fn stage(db: &mut Db, table: &Table, partition: &str, statement: Statement, writer: &Writer) -> Result<()> {
    let mut figures = match STAGED_REPORTS.get(db, (writer.txn, table.id, partition))? {
        Some(earlier) if earlier.mode == StatisticsMode::Replace => earlier.figures,
        _ if reports::may_have_written(db, writer.txn, table.id, partition)? => {
            Flagged { accuracy: Accuracy::default(), ..stored(db, table, partition)?.figures }
        }
        _ => stored(db, table, partition)?.figures,
    };
    statement.edit(&mut figures);
    // Hive never looks at the table's name in the list, so its clients do not all get that right.
    let is_usable = |text: &String| WriteIdView::parse(db, text, &table.name, table.id).is_ok();
    let valid_write_ids = writer.valid_write_ids.clone().filter(is_usable);
    STAGED_REPORTS.put(
        db,
        (writer.txn, table.id, partition),
        &Report { mode: StatisticsMode::Replace, figures, valid_write_ids },
    );
    edit_written(db, writer.txn, table.id, |written| written.has_reports = true)
}

/// Gives the latest figures of one table, with those flags that hold for one reader.
pub(crate) struct Reader<'a> {
    db: &'a Db<'a>,
    view: TableView<'a>,
    list: Option<WriteIdView>,
}

impl<'a> Reader<'a> {
    pub fn new(db: &'a Db<'a>, table: &str, valid_write_ids: Option<&str>) -> Result<Self> {
        let view = TableView::new(db, table, None)?;
        let list = valid_write_ids.map(|text| WriteIdView::parse(db, text, &view.name, view.table.id)).transpose()?;
        Ok(Self { db, view, list })
    }

    pub fn basic(&self, partition: &str) -> Result<Basic> {
        if self.view.table.is_managed() {
            return self.of_managed(partition);
        }
        let version = stored(self.db, &self.view.table, partition)?;
        let fits = foreign::misfit(self.db, &self.view, self.list.as_ref(), partition, &version)?.is_none();
        let Flagged { counts, accuracy, .. } = version.figures;
        Ok(Basic { counts, accuracy: if fits { accuracy } else { Accuracy::default() } })
    }

    fn of_managed(&self, partition: &str) -> Result<Basic> {
        let request = GetTableStatistics {
            table: self.view.name.to_string(),
            partition: (!partition.is_empty()).then(|| partition.into()),
            valid_write_ids: self.list.as_ref().map(|view| view.list.text.clone()),
            ..Default::default()
        };
        let found = readers::get_table_statistics(self.db, request)?;
        let columns = found.columns.iter().filter(|(_, column)| column.valid).map(|(name, _)| name.to_lowercase());
        Ok(Basic {
            counts: [found.row_count, found.file_count, found.total_size],
            accuracy: Accuracy { basic: found.valid, columns: columns.collect() },
        })
    }
}
