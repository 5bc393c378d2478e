//! A write: fit the rows to the table, draft their files by partition, lock, and put the drafts in place.

mod column_orders;
pub(crate) mod drafted;
pub(crate) mod fit;
pub(crate) mod handed_out;
pub(crate) mod input;
pub(crate) mod inspect;
pub(crate) mod listed;
pub(crate) mod parquet_files;
pub(crate) mod spill;
mod splitter;

use std::collections::BTreeMap;
use std::path::PathBuf;

use arrow_array::RecordBatch;
use txnstore_core::operations::{DataFile, Edit, TableInfo};
use txnstore_core::{Partition, Partitions, Replace, Result, Schema, Transaction, Write, WriteSpec};

use self::drafted::{Drafted, draft_and_take_turn};
use self::fit::Fit;
use self::input::{Data, Gathered};
use self::splitter::Splitter;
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
}

/// Takes rows that have the table's columns.
pub(crate) type Sender<'a> = &'a mut dyn FnMut(RecordBatch) -> Result<()>;

/// Writes to drafts the rows that `produce` sends.
pub(crate) fn draft(
    table: &TableInfo,
    fit: &Fit,
    drafts: &mut Drafts,
    produce: impl FnOnce(Sender<'_>) -> Result<()>,
) -> Result<Vec<Content>> {
    let (volume, mut gathered) = (drafts.volume.clone(), Gathered::new(&fit.arrow));
    let mut splitter = Splitter::new(fit, drafts, table.target_file_size)?;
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
    files: BTreeMap<String, Vec<DataFile>>,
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
    let (mut files, mut placements, mut contents) = (BTreeMap::new(), Vec::new(), contents.into_iter());
    for directory in &write.directories {
        // Those at the end are the empty bases of the partitions that an overwrite empties.
        let Content { draft, written, carried, .. } = contents.next().unwrap_or_default();
        let (mut placement, mut all) =
            (Placement::of(&directory.path, directory.is_first, draft, &written), Vec::new());
        for (from, file) in carried {
            let name = format!("kept-{:05}.parquet", all.len());
            placement.carried.push((from, name.clone()));
            all.push(DataFile { name, ..file });
        }
        all.extend(written);
        files.insert(directory.partition.clone(), all);
        placements.push(placement);
    }
    let placed = Placed { home, write: Some(write), files };
    home.place(&placements).map(|()| placed)
}

impl Placed<'_> {
    /// Makes it part of the transaction, with the columns that it adds or types.
    pub fn finish(mut self, txn: &Transaction, declared: Option<Schema>) -> Result<Option<Write>> {
        self.write
            .iter()
            .try_for_each(|write| txn.finish_write(write, std::mem::take(&mut self.files), declared.clone()))?;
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
    place(txn, home, table, contents, mode, None)?.finish(txn, fit.declared)
}

/// Only for a write that is certain never to commit.
pub(crate) fn discard(home: &Home, write: &Write) {
    home.discard(write.directories.iter().map(|directory| directory.path.clone()));
}
