//! A write: fit the rows to the table, stage them by partition, lock, move the staged
//! directories into place, and sync.

pub(crate) mod fit;
pub(crate) mod handed_out;
pub(crate) mod input;
pub(crate) mod parquet_files;
mod spill;
mod splitter;
pub(crate) mod staging;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use txnstore_core::operations::DataFile;
use txnstore_core::{Partition, Replace, Result, Transaction, Write, WriteSpec, interrupt};

use self::fit::Fit;
use self::input::Data;
use self::splitter::{Splitter, StagedPartition};
use self::staging::Staging;
use crate::disk::{self, Syncs};

pub(crate) enum Mode {
    Append,
    Overwrite(Option<Replace>),
}

/// Gives the write, whose directories are now in place. If it fails, the transaction is as it was.
pub(crate) fn write(txn: &Transaction, table: &str, data: Data<'_>, mode: Mode, add_columns: bool) -> Result<Write> {
    let table = txn.table_for_write(table)?;
    let fit = Fit::new(&table, data.schema(), add_columns)?;
    let (overwrite, replace) = match mode {
        Mode::Append => (false, None),
        Mode::Overwrite(replace) => fit.partitioning.check_replace(replace.as_ref()).map(|()| (true, replace))?,
    };

    let mut staging = Staging::new(txn.store(), &table)?;
    let mut splitter = Splitter::new(&fit, &mut staging, table.target_file_size)?;
    data.for_each_chunk(|chunk| {
        interrupt::check()?;
        splitter.push(fit.conform(&chunk)?)
    })?;
    let staged = splitter.finish()?;

    let partitions = staged.iter().map(|partition| Partition::Name(partition.name.clone())).collect();
    let write = txn.begin_write(&table, WriteSpec { partitions, overwrite, replace })?;
    let finished = place(&write, staged).and_then(|files| txn.finish_write(&write, files, fit.declared));
    finished.inspect_err(|_| discard(&write))?;
    staging.keep();
    Ok(write)
}

fn place(write: &Write, staged: Vec<StagedPartition>) -> Result<BTreeMap<String, Vec<DataFile>>> {
    let (mut placed, mut syncs, mut staged) = (BTreeMap::new(), Syncs::default(), staged.into_iter());
    for (directory, path) in write.directories.iter().zip(paths(write)) {
        let files = match staged.next() {
            Some(staged) => disk::move_directory(&staged.directory, &path).map(|()| staged.files)?,
            // The empty base of a partition that an overwrite empties.
            None => disk::create_directory(&path).map(|()| Vec::new())?,
        };
        syncs.new_directory(
            &path,
            files.iter().map(|file| file.name.as_str()),
            Path::new(&write.root),
            directory.is_first,
        );
        placed.insert(directory.partition.clone(), files);
    }
    syncs.run().map(|()| placed)
}

fn paths(write: &Write) -> impl Iterator<Item = PathBuf> {
    write.directories.iter().map(|directory| Path::new(&write.root).join(&directory.path))
}

/// Only for a write that is certain never to commit.
pub(crate) fn discard(write: &Write) {
    paths(write).for_each(|path| disk::discard(&path, Path::new(&write.root)));
}
