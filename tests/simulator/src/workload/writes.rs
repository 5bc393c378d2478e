//! Each kind of write.

use std::collections::BTreeSet;
use std::path::Path;

use parquet::arrow::ArrowWriter;
use parquet::basic::Compression;
use parquet::file::properties::WriterProperties;
use txnstore::arrow_array::RecordBatch;
use txnstore::files::Disk;
use txnstore::operations::{AsOf, Commit};
use txnstore::{Error, ErrorKind, Replace, RestoreOptions, Result, Transaction, Where, WriteOptions};

use super::rows::{batch, keys, one_of, partitions};
use super::{Action, Client, PARTITIONS, alters, is_partitioned, sql};
use crate::model::{Alter, Intent, Row, Selection};

fn adding_columns() -> WriteOptions {
    WriteOptions { add_columns: true, ..Default::default() }
}

fn filter(selection: &Selection, ids: &BTreeSet<i64>) -> Where {
    let on_key = selection.iter().map(|values| ("p".to_owned(), one_of(values)));
    on_key.chain([("id".to_owned(), one_of(ids))]).collect()
}

fn replace(selection: &Selection, rows: &[Row]) -> Option<Replace> {
    let is_dynamic = *selection == Some(rows.iter().map(|row| row.p).collect());
    Some(if is_dynamic { Replace::Dynamic } else { partitions(selection).map_or(Replace::All, Replace::Only) })
}

pub(super) fn write(txn: &Transaction, name: &str, intent: &Intent) -> Result<()> {
    match intent {
        Intent::Append(rows) => txn.append(name, batch(rows, true), adding_columns()),
        Intent::Overwrite(selection, rows) => {
            txn.overwrite(name, batch(rows, true), replace(selection, rows), adding_columns())
        }
        Intent::Delete(selection, ids) => txn.delete(name, &filter(selection, ids)),
        Intent::DeleteWhere(condition) => txn.delete_where(name, sql::filter(condition)),
        Intent::DeleteKeys(ids) => txn.delete_keys(name, keys(ids)),
        Intent::Update(update) => txn.update(name, sql::assignments(update), sql::filter(&update.condition)),
        Intent::Merge(merge) => {
            txn.merge(name, sql::merge_data(merge), &sql::merge_key(merge), sql::merge_options(merge))
        }
        Intent::Upsert(rows) => txn.upsert(name, batch(rows, true), &["id".to_owned()]),
        Intent::Alter(alter) => txn.alter(name, alters::alteration(alter)),
        Intent::Restore { .. } | Intent::Retain(_) | Intent::Widen(_) | Intent::ReplaceSchema(_) => {
            unreachable!("these are transactions of their own")
        }
    }
}

/// An upsert's rows lack one of the added columns, or an edit names one that this table lacks.
fn is_refused_for_a_column(intent: &Intent, error: &Error) -> bool {
    let column = error.context().get("column").and_then(|name| name.as_str()).unwrap_or_default();
    if error.kind() != ErrorKind::InvalidArgument || !column.starts_with('c') {
        return false;
    }
    let is_unknown = error.message().contains("no column");
    match intent {
        Intent::Upsert(_) => true,
        Intent::DeleteWhere(condition) => is_unknown && condition.names(column),
        Intent::Update(update) => is_unknown && update.names(column),
        _ => false,
    }
}

impl Client {
    /// Rows with different ids, some with a value in a column that the table may not have yet.
    pub(super) fn new_rows(&mut self, selection: &Selection, may_add_column: bool) -> Vec<Row> {
        let places =
            selection.as_ref().map_or_else(|| (0..PARTITIONS as i64).collect(), |some| Vec::from_iter(some.clone()));
        let column = (may_add_column && self.dice.one_in(5)).then(|| self.any_column());
        let draws = if self.machine.plan.has_long_writes && self.dice.one_in(2) { 12 } else { 2 };
        let ids = BTreeSet::from_iter((0..draws).flat_map(|_| self.some_numbers(self.machine.plan.ids)));
        let row = |id| {
            let v = self.next_serial();
            Row { v, id, p: self.dice.pick(&places), added: column.iter().map(|name| (name.clone(), -v)).collect() }
        };
        let mut rows = Vec::from_iter(ids.into_iter().map(row));
        if self.machine.plan.has_rules {
            // Or every file would be sorted already.
            let start = self.dice.below(rows.len() as u64);
            rows.rotate_left(start as usize);
        }
        rows
    }

    pub(super) fn rows_for(&mut self, name: &str, selection: &Selection) -> Vec<Row> {
        let mut rows = self.new_rows(selection, true);
        self.follow_rules(name, &mut rows);
        rows
    }

    /// Whether a write was refused as it had to be, which leaves its transaction as it was.
    pub(super) fn is_rightly_refused(&self, name: &str, intent: &Intent, error: &Error) -> bool {
        if is_refused_for_a_column(intent, error) {
            return true;
        }
        let breaks_a_rule = self.model().explains_refused_write(self.number, name, intent, error);
        if breaks_a_rule {
            self.machine.count(format!("a rule refused a write as {:?}", error.kind()));
        }
        breaks_a_rule
    }

    /// Most have a value for each column that the table has gained.
    fn whole_rows(&mut self, name: &str) -> Vec<Row> {
        let (mut rows, is_whole, model) = (self.new_rows(&None, false), !self.dice.one_in(4), self.model());
        let added = model.table(name, model.latest()).filter(|_| is_whole).map(|table| table.added_columns());
        for row in &mut rows {
            row.added.extend(added.iter().flatten().map(|column| (column.clone(), -row.v)));
        }
        rows
    }

    pub(super) fn intent(&mut self, action: Action, name: &str) -> Intent {
        let selection = self.selection(name);
        let intent = match action {
            Action::Overwrite if self.dice.one_in(5) => Intent::Overwrite(selection, Vec::new()),
            Action::Overwrite => Intent::Overwrite(selection.clone(), self.rows_for(name, &selection)),
            Action::Delete => match self.dice.below(5) {
                0 | 1 => Intent::Delete(selection, self.some_numbers(self.machine.plan.ids)),
                2 | 3 => Intent::DeleteWhere(self.condition_for_edit(name)),
                _ => Intent::DeleteKeys(self.some_numbers(self.machine.plan.ids)),
            },
            Action::Update => Intent::Update(self.any_update(name)),
            Action::Merge => Intent::Merge(self.any_merge()),
            Action::Upsert => Intent::Upsert(self.whole_rows(name)),
            Action::Restore => Intent::Restore {
                commit: self.recent_commit(),
                schema: self.machine.plan.has_rules && self.dice.one_in(3),
            },
            Action::Reorder => Intent::Alter(Alter::SortBy(vec!["id".to_owned(), "v".to_owned()])),
            Action::Retain => Intent::Retain(self.any_retention()),
            Action::Alter => self.any_change_of_definition(name),
            _ => Intent::Append(self.rows_for(name, &selection)),
        };
        self.machine.trace(format!("client {}: {name} {intent:?}", self.number));
        intent
    }

    pub(super) fn write_once(&mut self, action: Action, name: &str) -> Result<()> {
        let (table, intent) = (self.store.table(name)?, self.intent(action, name));
        self.model().work(self.number).single = Some(intent.clone());
        let outcome = match &intent {
            Intent::Append(rows) => table.append(batch(rows, true), adding_columns()),
            Intent::Overwrite(selection, rows) => {
                table.overwrite(batch(rows, true), replace(selection, rows), adding_columns())
            }
            Intent::Delete(selection, ids) => table.delete(&filter(selection, ids)),
            Intent::DeleteWhere(condition) => table.delete_where(sql::filter(condition)),
            Intent::DeleteKeys(ids) => table.delete_keys(keys(ids)),
            Intent::Update(update) => table.update(sql::assignments(update), sql::filter(&update.condition)),
            Intent::Merge(merge) => {
                table.merge(sql::merge_data(merge), &sql::merge_key(merge), sql::merge_options(merge))
            }
            Intent::Upsert(rows) => table.upsert(batch(rows, true), &["id".to_owned()]),
            Intent::Restore { commit, schema } => {
                table.restore_with(AsOf::Commit(*commit), RestoreOptions { schema: *schema, ..Default::default() })
            }
            Intent::Alter(alter) => table.alter(alters::alteration(alter)),
            Intent::Retain(ms) => table.alter(alters::retention(*ms)),
            Intent::Widen(rows) => table.append(batch(rows, true), WriteOptions { widen: true, ..adding_columns() }),
            Intent::ReplaceSchema(rows) => {
                let options = WriteOptions { replace_schema: true, ..Default::default() };
                table.overwrite(batch(rows, true), Some(Replace::All), options)
            }
        };
        match outcome {
            Err(error) if self.is_rightly_refused(name, &intent, &error) => {
                let committed_as = self.model().work(self.number).committed_as;
                committed_as.map_or(Ok(()), |_| Err(error))
            }
            outcome => outcome.map(|commit| self.acknowledged(commit)),
        }
    }

    pub(super) fn acknowledged(&self, commit: Commit) {
        let (mut model, told) = (self.model(), commit.commit_number);
        let work = model.work(self.number);
        if work.committed_as.map_or(work.has_writes(), |number| number != told) {
            self.machine.judge(Err(format!("{} was acknowledged as commit {told}, which it is not", commit.txn_id)));
        }
    }

    /// As another program would, with no sync. It makes two row groups, so that a filter may skip one and an edit copy one.
    pub(super) fn write_parquet(&self, directory: &Path, rows: &[Row], table: &str) -> Result<()> {
        let (mut batch, mut bytes) = (batch(rows, !is_partitioned(table)), Vec::new());
        if rows[0].v % 4 != 0 {
            // An edit copies row groups only from a file whose columns are nullable, as the store's own are.
            let fields = batch.schema_ref().fields().iter().zip(batch.columns());
            let columns = fields.map(|(field, values)| (field.name(), values.clone(), true));
            batch = RecordBatch::try_from_iter_with_nullable(columns).expect("the columns are of one length");
        }
        let properties = WriterProperties::builder()
            .set_max_row_group_row_count(Some(rows.len().div_ceil(2)))
            .set_compression(Compression::SNAPPY)
            .build();
        let mut writer =
            ArrowWriter::try_new(&mut bytes, batch.schema(), Some(properties)).expect("Parquet has these types");
        writer.write(&batch).and_then(|()| writer.close()).expect("memory can be written");
        let file = self.process.create_file(&directory.join("theirs.parquet"));
        file.and_then(|mut file| file.write_all(&bytes)).map_err(|cause| Error::io("write a file", &cause))
    }
}
