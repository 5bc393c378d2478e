//! A write: fit the rows to the table, draft their files by partition, lock, and put the drafts in place.

pub(crate) mod drafted;
pub(crate) mod fit;
pub(crate) mod handed_out;
#[cfg(feature = "threads")]
pub(crate) mod held;
pub(crate) mod input;
pub(crate) mod inspect;
pub(crate) mod layout;
pub(crate) mod listed;
pub(crate) mod numbers;
pub(crate) mod parquet_files;
mod sink;
pub(crate) mod sort;
pub(crate) mod spill;
mod splitter;
pub(crate) mod unique;
pub(crate) mod updated;
pub(crate) mod widening;
#[cfg(feature = "threads")]
pub(crate) mod writer;

use std::collections::BTreeSet;
use std::path::PathBuf;

use arrow_array::RecordBatch;
use arrow_schema::SchemaRef;
use txnstore_core::operations::{DataFile, Directory, Edit, Effects, TableInfo};
use txnstore_core::{Error, ErrorKind, Partition, Partitions, Replace, Result, Schema, Transaction, Write, WriteSpec};

use self::drafted::{Drafted, draft_and_take_turn};
use self::fit::Fit;
use self::input::{Data, Gathered};
use self::sort::Sorter;
use self::splitter::Splitter;
use self::unique::{NewRows, OldFiles};
use self::updated::Updated;
use crate::columns::misfit::Misfit;
use crate::edit::alter::defining;
use crate::files::{Drafts, Home, Placement};
use crate::parallel;

/// What a write puts in one partition.
#[derive(Default)]
pub(crate) struct Content {
    pub partition: String,
    /// Where `written` are.
    pub draft: Option<PathBuf>,
    pub written: Vec<DataFile>,
    /// Committed files that it takes over unchanged, with their paths in the table.
    pub carried: Vec<(String, DataFile)>,
    /// Among the rows of `written`.
    pub updated: Updated,
}

/// Takes rows that have the table's columns.
pub(crate) type Sender<'a> = &'a mut dyn FnMut(RecordBatch) -> Result<()>;

/// Writes to drafts the rows that `produce` sends, in the table's order.
pub(crate) fn draft(
    table: &TableInfo,
    fit: &Fit,
    drafts: &mut Drafts,
    produce: impl FnOnce(Sender<'_>) -> Result<()>,
) -> Result<Vec<Content>> {
    draft_as(table, fit, &fit.arrow, drafts, Box::new(produce))
}

/// As [`draft`], for [numbered](numbers) rows. Those whose number is not 0 are updates.
pub(crate) fn draft_marked(
    table: &TableInfo,
    fit: &Fit,
    drafts: &mut Drafts,
    produce: Producer<'_>,
) -> Result<Vec<Content>> {
    draft_as(table, fit, &numbers::with_numbers(&fit.arrow), drafts, produce)
}

fn draft_as(
    table: &TableInfo,
    fit: &Fit,
    schema: &SchemaRef,
    drafts: &mut Drafts,
    produce: Producer<'_>,
) -> Result<Vec<Content>> {
    let (not_null, mut first_row) =
        (Vec::from_iter(table.not_null.iter().filter_map(|name| fit.schema.position(name))), 0);
    let produce = |send: Sender<'_>| {
        produce(&mut |batch| {
            not_null.iter().try_for_each(|column| require_no_null(&batch, *column, first_row))?;
            first_row += batch.num_rows() as u64;
            send(batch)
        })
    };
    let Some(mut sorter) = Sorter::new(schema, &fit.schema, &table.sort_by)? else {
        return split(table, fit, schema, drafts, Box::new(produce));
    };
    produce(&mut |batch| sorter.push(batch, drafts))?;
    let sorted = sorter.finish(drafts)?;
    split(table, fit, schema, drafts, Box::new(|send| sorted.send(send)))
}

fn require_no_null(batch: &RecordBatch, column: usize, first_row: u64) -> Result<()> {
    let nulls = batch.column(column).logical_nulls().filter(|nulls| nulls.null_count() > 0);
    let Some(row) = nulls.and_then(|nulls| nulls.iter().position(|is_valid| !is_valid)) else { return Ok(()) };
    let misfit = Misfit::at(row, Error::invalid("it is NULL, and the column is not null"));
    Err(misfit.in_column(batch.schema_ref().field(column).name(), first_row))
}

pub(crate) type Producer<'a> = Box<dyn FnOnce(Sender<'_>) -> Result<()> + 'a>;

fn split(
    table: &TableInfo,
    fit: &Fit,
    schema: &SchemaRef,
    drafts: &mut Drafts,
    produce: Producer<'_>,
) -> Result<Vec<Content>> {
    let (volume, mut gathered) = (drafts.volume.clone(), Gathered::new(schema));
    let mut splitter = Splitter::new(fit, drafts, table)?;
    let enough = splitter.appetite();
    let gather = |send: Sender<'_>| {
        produce(&mut |batch| if gathered.push(batch) < enough { Ok(()) } else { send(gathered.take()?) })
    };
    parallel::pipeline(&*volume, gather, |batch| splitter.push(&batch))?;
    splitter.finish(&gathered.take()?)
}

pub(crate) enum Mode {
    Append,
    Overwrite(Option<Replace>),
}

impl Mode {
    /// An overwrite of just these partitions.
    pub fn replacing(contents: &[Content]) -> Self {
        let names = contents.iter().map(|content| Partition::Name(content.partition.clone()));
        Self::Overwrite(Some(Replace::Only(Partitions::List(names.collect()))))
    }
}

/// A write whose files are durable, and that its transaction has not been told to count. Dropping it discards them.
pub(crate) struct Placed<'a> {
    home: &'a Home,
    write: Option<Write>,
    directories: Vec<Directory>,
}

/// Takes the write's locks and its write id, and fills its directories.
pub(crate) fn place<'a>(
    txn: &Transaction,
    home: &'a Home,
    table: &TableInfo,
    contents: Vec<Content>,
    mode: Mode,
    edit: Option<Edit>,
) -> Result<Placed<'a>> {
    let partitions = contents.iter().map(|content| Partition::Name(content.partition.clone())).collect();
    let spec = match mode {
        Mode::Append => WriteSpec { partitions, edit, ..Default::default() },
        Mode::Overwrite(replace) => WriteSpec { partitions, edit, overwrite: true, replace },
    };
    let write = txn.begin_write(table, spec)?;
    let (mut directories, mut placements, mut contents) = (Vec::new(), Vec::new(), contents.into_iter());
    for directory in &write.directories {
        // Those at the end are the empty bases of the partitions that an overwrite empties.
        let Content { draft, written, carried, .. } = contents.next().unwrap_or_default();
        let (mut placement, mut all) =
            (Placement::of(&directory.path, directory.is_first, draft, &written), Vec::new());
        for (from, file) in carried {
            let name = linked_name(all.len());
            placement.carried.push((from, name.clone()));
            all.push(DataFile { name, ..file });
        }
        all.extend(written);
        directories.push(Directory::new(directory.partition.clone(), directory.path.clone(), all));
        placements.push(placement);
    }
    let placed = Placed { home, write: Some(write), directories };
    home.place(&placements).map(|()| placed)
}

pub(crate) fn linked_name(number: usize) -> String {
    format!("kept-{number:05}.parquet")
}

impl Placed<'_> {
    /// `table` is as it will be.
    pub fn require_unique(&self, table: &TableInfo, old: OldFiles<'_>) -> Result<()> {
        NewRows::of(self.home, table, &self.directories)?.map_or(Ok(()), |rows| rows.require_unique(old))
    }

    /// Fails if another has deleted one of its keys since the snapshot, which would then show that key twice.
    pub fn require_unseen(&self, txn: &Transaction, table: &TableInfo, but: &BTreeSet<&String>) -> Result<()> {
        if self.write.as_ref().is_none_or(|write| write.snapshot == write.locked_at) {
            return Ok(());
        }
        match self.require_unique(table, &mut |some| unique::present_files(txn, table, some, but, false)) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => {
                let why = "has lost a key that this write adds, and that its snapshot still has; redo the transaction";
                Err(Error::new(ErrorKind::WriteConflict, format!("{} {why}", table.name)).with("table", &table.name))
            }
            other => other,
        }
    }

    fn locked_at(&self) -> u64 {
        self.write.as_ref().map_or(0, |write| write.locked_at)
    }

    /// Makes it part of the transaction, with the columns that it adds or types.
    pub fn finish(mut self, txn: &Transaction, declared: Option<Schema>, effects: Effects) -> Result<Option<Write>> {
        let Some(write) = &self.write else { return Ok(None) };
        let files = self.directories.drain(..).map(|directory| (directory.partition, directory.files)).collect();
        txn.finish_write(write, files, declared, Some(effects))?;
        Ok(self.write.take())
    }
}

impl Drop for Placed<'_> {
    fn drop(&mut self) {
        self.write.iter().for_each(|write| discard(self.home, write));
    }
}

/// An append or an overwrite. If it fails, the transaction is as it was.
pub(crate) fn write(
    txn: &Transaction,
    home: &Home,
    table: &TableInfo,
    data: Data<'_>,
    mode: Mode,
    add_columns: bool,
) -> Result<Option<Write>> {
    let check = |fit: &Fit| match &mode {
        Mode::Overwrite(replace) => fit.partitioning.check_replace(replace.as_ref()),
        Mode::Append => Ok(()),
    };
    let (Drafted { fit, contents, drafts: _drafts, .. }, _turn) =
        draft_and_take_turn(txn, home, table, data, add_columns, check)?;
    let overwrites = matches!(mode, Mode::Overwrite(_));
    let placed = place(txn, home, table, contents, mode, None)?;
    if !table.primary_key.is_empty() {
        let (new, written) = (fit.table(table), placed.directories.iter().map(|directory| &directory.partition));
        let replaced = BTreeSet::from_iter(written.filter(|_| overwrites));
        let checked = placed.require_unique(&new, &mut |some| unique::present_files(txn, table, some, &replaced, true));
        let checked = checked.map_err(|error| if overwrites { error } else { unique::suggest_upsert(error) });
        let checked = checked.and_then(|()| placed.require_unseen(txn, &new, &replaced));
        // The key may have been removed while the rows were being read.
        if checked.is_err() && !txn.table_for_write(&table.name)?.primary_key.is_empty() {
            checked?;
        }
    }
    let effects = Effects { keys_checked_at: Some(placed.locked_at()), ..Default::default() };
    placed.finish(txn, fit.declared, effects)
}

/// An overwrite of every row, after which the table has the data's columns.
pub(crate) fn replace_schema(
    txn: &Transaction,
    home: &Home,
    table: &TableInfo,
    data: Data<'_>,
) -> Result<Option<Write>> {
    let new = table.with_schema(&Fit::new(&table.without_columns(), data.schema(), true)?.schema)?;
    let (Drafted { contents, drafts: _drafts, .. }, _turn) =
        draft_and_take_turn(txn, home, &new, data, false, |_| Ok(()))?;
    let placed = place(txn, home, table, contents, Mode::Overwrite(Some(Replace::All)), None)?;
    if txn.table_for_write(&table.name)? != *table {
        let message = format!("{} was changed while its schema was being replaced; write again", table.name);
        return Err(Error::new(ErrorKind::WriteConflict, message).with("table", &table.name));
    }
    placed.require_unique(&new, &mut |_| Ok(Vec::new()))?;
    let effects = defining(new, Default::default(), placed.locked_at());
    placed.finish(txn, None, effects)
}

/// Only for a write that is certain never to commit.
pub(crate) fn discard(home: &Home, write: &Write) {
    home.discard(write.directories.iter().map(|directory| directory.path.clone()));
}
