//! The second step of a write: its files, and what else it does, are staged.

use std::collections::BTreeSet;

use super::{abort, altering};
use crate::prelude::*;
use crate::records::{
    DirectoryName, File, KeyCheck, STAGED_DELETIONS, STAGED_FILES, StagedDeletion, StagedWrite, TABLES, TXN_TABLES,
    Table, TableSchema, Txn, WRITES, Written,
};
use crate::segments::sent_figures::Spot;
use crate::segments::{files, sent_figures};
use crate::txns::{self, resolve};

/// The table that these files are for, and what the transaction has written there.
pub(super) fn require_write(db: &Db, txn_id: TxnId, added: &AddFiles) -> Result<(Table, Written)> {
    let AddFiles { table_id, write_id, .. } = *added;
    let written = TXN_TABLES.get(db, (txn_id, table_id))?.filter(|written| written.write_ids.contains(&write_id));
    let written =
        written.ok_or_else(|| Error::invalid(format!("{txn_id} has no write id {write_id} of {table_id}")))?;
    let table = TABLES.expect(db, table_id)?;
    table.require_managed()?;
    limits::check_count("partitions in one write", added.files.len(), limits::ITEMS)?;
    Ok((table, written))
}

pub(crate) fn add_files(db: &mut Db, mut args: AddFiles) -> Result<()> {
    let AddFiles { txn_id, table_id, write_id, .. } = args;
    let txn = txns::require_open(db, txn_id)?;
    let (table, mut written) = require_write(db, txn_id, &args)?;
    let write = WRITES.get(db, (txn_id, table_id, write_id))?.unwrap_or_default();
    // Version 0.1.0 sends none, and knows no rules.
    let keeps_rules = write.edit.is_some() && args.effects.is_some();
    let Effects { deleted, definition, keys_checked_at, changes } = args.effects.take().unwrap_or_default();

    let mut schema = resolve::schema(db, table_id, db.counters.commit, Some(&txn))?;
    if written.version.is_none() {
        written.version = Some(schema.lineage.version);
    }
    let fitted = written.version.filter(|_| written.definition.is_none());
    let staged = altering::require_version(db, &txn, &table, &schema, fitted).and_then(|()| {
        // A caller that lost the answer sends the same again.
        let Some(new) = definition.filter(|_| !write.is_finished) else { return Ok(()) };
        altering::stage(db, &table, &schema, &write, *new, &mut written)?;
        schema = written.definition.clone().unwrap_or_default().schema;
        Ok(())
    });
    if let Err(cause) = staged {
        return Err(abort::if_conflict(db, &txn, cause)?);
    }

    let mut columns = checked_columns(args.schema.take().unwrap_or_default(), &table)?;
    schema.overlay(&TableSchema::new(columns.clone(), |_| false))?;
    schema.partitioning(&table).check_types()?;
    if !schema.columns.is_empty() {
        schema.partitioning(&table).check_fits(&schema.columns)?;
    }
    let mut adding = Adding {
        txn: &txn,
        table: &table,
        schema: &schema,
        written: &written,
        write_id,
        keeps_rules,
        all: Figures::empty(),
        has_new_files: false,
        deleted: convert_all(deleted),
    };
    args.files.into_iter().try_for_each(|(partition, files)| adding.add(db, partition, files))?;
    let Adding { all, has_new_files, deleted, .. } = adding;

    if txn.snapshot < db.counters.commit {
        // The write fitted the latest schema, and its transaction must see all that it wrote.
        let seen = resolve::schema(db, table_id, txn.snapshot, Some(&txn))?.columns;
        for column in schema.columns.columns().filter(|column| seen.column(&column.name) != Some(column)) {
            if columns.column(&column.name).is_none() && all.column(&column.name).null_count != all.row_count {
                columns.set(column.clone())?;
            }
        }
    }
    let is_all_null = |column: &Column| {
        all.row_count.is_some_and(|rows| rows > 0 && all.column(&column.name).null_count == Some(rows))
    };
    written
        .schema
        .merge(&TableSchema::new(columns, is_all_null))
        .map_err(|clash| clash.as_kind(ErrorKind::InvalidArgument))?;
    if schema.rules.primary_key.is_empty() {
        written.keys = KeyCheck::Needless;
    } else if has_new_files {
        written.keys = written.keys.and(keys_checked_at);
    }
    if !deleted.is_empty() && !write.is_finished {
        if !schema.rules.merge_on_read || write.edit.is_none() {
            return Err(Error::invalid("only an edit of a table with merge_on_read can mark rows as deleted"));
        }
        STAGED_DELETIONS.put(db, (txn_id, table_id, write_id), &deleted);
    }
    TXN_TABLES.put(db, (txn_id, table_id), &written);
    let changes = changes.filter(|_| write.edit.is_some()).map(Into::into).or(write.changes);
    WRITES.put(db, (txn_id, table_id, write_id), &StagedWrite { is_finished: true, changes, ..write });
    Ok(())
}

/// The files of one write, a directory at a time.
struct Adding<'a> {
    txn: &'a Txn,
    table: &'a Table,
    schema: &'a TableSchema,
    written: &'a Written,
    write_id: WriteId,
    /// Whether it is an edit that has checked its new rows. The figures of its old ones need not prove anything.
    keeps_rules: bool,
    all: Figures,
    has_new_files: bool,
    deleted: Vec<StagedDeletion>,
}

impl Adding<'_> {
    fn add(&mut self, db: &mut Db, partition: String, mut added: Vec<DataFile>) -> Result<()> {
        let Self { txn, table, schema, write_id, .. } = *self;
        let partitioning = schema.partitioning(table);
        sent_figures::restore(db, txn, Spot::Write { table: table.id, write_id, partition: &partition }, &mut added)?;
        let partition = partitioning.resolve(&Partition::Name(partition))?;
        let earlier = match STAGED_FILES.get(db, (txn.id, table.id, &partition, write_id))? {
            Some(files) => files,
            None if self.written.allocated == Some(write_id) => Vec::new(),
            None => {
                let place = table.describe(&partition);
                return Err(Error::invalid(format!("write id {write_id} has no directory in {place}")));
            }
        };
        let known: BTreeSet<_> = earlier.iter().map(|file| (&file.name, file.size, file.row_count)).collect();
        added.retain(|file| !known.contains(&(&file.name, file.size, file.row_count)));
        if !added.is_empty() && self.written.write_ids.last() != Some(&write_id) {
            require_unedited(db, txn.id, table, write_id, &partition)?;
        }
        self.has_new_files |= !added.is_empty();

        let (first_new, keys) = (earlier.len(), schema.lineage.figure_keys());
        let named = |mut file: File| DataFile { columns: keys.named(std::mem::take(&mut file.columns)), ..file.into() };
        let mut files = Vec::from_iter(earlier.into_iter().map(named).chain(added));
        files::normalize(
            &mut files,
            &schema.columns,
            &partitioning,
            &partition,
            DirectoryName::written(write_id, false),
        )?;
        if !self.keeps_rules {
            files[first_new..]
                .iter()
                .try_for_each(|file| file.require_no_null(&schema.rules.not_null, &schema.columns))?;
        }
        files.iter().for_each(|file| self.all.add_file(file));
        let lost_before = Vec::from_iter(files.iter_mut().map(|file| std::mem::take(&mut file.state.deleted)));
        let files = files::stored(db, files, schema);
        for (file, rows) in files.iter().zip(lost_before).filter(|(_, rows)| !rows.is_empty()) {
            let (partition, updated) = (partition.clone(), SomeRows::default());
            self.deleted.push(StagedDeletion { partition, file: file.id, rows, updated });
        }
        STAGED_FILES.put(db, (txn.id, table.id, &partition, write_id), &files);
        Ok(())
    }
}

/// A later edit has put the rows that it saw in the partition's place, so files that come now would be dropped.
/// After an alter, nothing would tell which names they have.
fn require_unedited(db: &Db, txn: TxnId, table: &Table, write_id: WriteId, partition: &str) -> Result<()> {
    for entry in WRITES.under(db, (txn, table.id)).from((txn, table.id, write_id + 1)).iter() {
        let (_, StagedWrite { replaces, is_finished, edit, .. }) = entry?;
        let is_replaced = replaces.is_some_and(|(replaced, _)| replaced.matches(partition));
        if is_finished && edit.is_some_and(|edit| is_replaced || edit.operation == EditOperation::Alter) {
            return Err(Error::invalid(format!(
                "files came to a directory of {} after {txn} had edited it; fill a directory before an edit, or ask for it after",
                table.describe(partition)
            )));
        }
    }
    Ok(())
}

fn checked_columns(columns: Schema, table: &Table) -> Result<Schema> {
    columns.check_types()?;
    match table
        .partition_keys
        .iter()
        .find_map(|key| columns.column(key).filter(|column| column.name != *key).zip(Some(key)))
    {
        Some((column, key)) => Err(Error::invalid(format!(
            "column {} must be spelt as the partition key is, {}",
            quoted(&column.name),
            quoted(key)
        ))),
        None => Ok(columns),
    }
}
