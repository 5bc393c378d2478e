//! A write's rows, in files that have no place yet.
//!
//! They are drafted before the write takes its transaction's turn. So writes encode side by side,
//! and the source of their rows can itself call the transaction.

use std::sync::Arc;

use arrow_array::{RecordBatch, RecordBatchIterator};
use arrow_schema::{ArrowError, Schema as ArrowSchema, SchemaRef};
use txnstore_core::operations::TableInfo;
use txnstore_core::{HeldTurn, Result, Schema, Transaction};

use super::fit::Fit;
use super::input::Data;
use super::{Content, draft};
use crate::columns::types::from_arrow_schema;
use crate::files::{Drafts, Files, Home};
use crate::read::file::{KeyValues, ParquetFile};

/// Sees each batch of a write, as it was given and as the table will have it.
pub(crate) trait Watcher {
    fn watch(&mut self, given: &RecordBatch, fitted: &RecordBatch) -> Result<()>;
}

impl Watcher for () {
    fn watch(&mut self, _: &RecordBatch, _: &RecordBatch) -> Result<()> {
        Ok(())
    }
}

pub(crate) struct Drafted<W> {
    pub fit: Fit,
    pub contents: Vec<Content>,
    pub drafts: Drafts,
    pub watcher: W,
}

/// Drafts the rows, and then waits for the transaction's turn.
pub(crate) fn draft_and_take_turn<'t, W: Watcher>(
    txn: &'t Transaction,
    home: &Home,
    table: &TableInfo,
    data: Data<'_>,
    add_columns: bool,
    new_watcher: impl Fn(&Fit) -> Result<W>,
) -> Result<(Drafted<W>, HeldTurn<'t>)> {
    let draft_as = |fit: Fit, data: Data<'_>| {
        let (mut watcher, mut drafts) = (new_watcher(&fit)?, Drafts::new(home)?);
        let contents = draft(table, &fit, &mut drafts, |send| {
            data.for_each_chunk(|chunk, first_row| {
                let batch = fit.conform(&chunk, first_row)?;
                watcher.watch(&chunk, &batch)?;
                send(batch)
            })
        })?;
        Ok::<_, txnstore_core::Error>(Drafted { fit, contents, drafts, watcher })
    };
    let given = data.schema().clone();
    let drafted = draft_as(Fit::new(table, &given, add_columns)?, data)?;
    let turn = txn.turn()?;
    let Some(declared) = &drafted.fit.declared else { return Ok((drafted, turn)) };

    // It adds or types columns, and an overlapping call may have done so first.
    let now = txn.table_for_write(&table.name)?;
    if now.id != table.id || (&now.schema, &now.tentative_columns) == (&table.schema, &table.tentative_columns) {
        return Ok((drafted, turn));
    }
    let fit = Fit::new(&now, &given, add_columns)?;
    let fitted = from_arrow_schema(&fit.arrow)?;
    if declared.columns().all(|column| fitted.column(&column.name) == Some(column)) {
        return Ok((drafted, turn));
    }
    Ok((draft_as(fit, drafted.rows(declared)?)?, turn))
}

impl<W> Drafted<W> {
    /// These columns of its rows, read back.
    pub fn rows(&self, columns: &Schema) -> Result<Data<'_>> {
        let fields = columns.columns().filter_map(|column| self.fit.arrow.column_with_name(&column.name));
        let schema: SchemaRef = Arc::new(ArrowSchema::new(fields.map(|(_, field)| field.clone()).collect::<Vec<_>>()));
        let mut paths = Vec::new();
        for Content { partition, draft, written, .. } in &self.contents {
            let names = self.fit.partitioning.keys().iter().map(|key| key.name.clone());
            let keys: KeyValues = names.zip(self.fit.partitioning.values(&partition.as_str().into())?).collect();
            let directory = draft.clone().unwrap_or_default();
            paths.extend(written.iter().map(|file| (directory.join(&file.name), keys.clone())));
        }
        let (files, of_batches) = (Files::on(self.drafts.volume.clone()), schema.clone());
        let batches = paths.into_iter().flat_map(move |(path, keys)| {
            let file = ParquetFile::open(&files, &path.to_string_lossy());
            let (batches, failure) = match file.and_then(|file| file.read(of_batches.clone(), &keys)) {
                Ok(batches) => (Some(batches), None),
                Err(error) => (None, Some(Err(error))),
            };
            batches.into_iter().flatten().chain(failure)
        });
        let batches = batches.map(|batch| batch.map_err(|error| ArrowError::ExternalError(error.into())));
        Ok(Data::stream(RecordBatchIterator::new(batches, schema)))
    }
}
