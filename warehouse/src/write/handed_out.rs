//! Directories that were handed to other writers: checking, syncing and recording what they put there.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::path::PathBuf;

use txnstore_core::operations::DataFile;
use txnstore_core::{Error, Result, Schema, Transaction, WriteDir, quoted};

use super::fit;
use super::inspect::{columns_with_keys, inspect, refusal};
use crate::files::{Drafts, Entry, EntryKind, Files, Home, Placement, local};
use crate::read::file::ParquetFile;

/// Where on this machine the files of a [`WriteDir`] are put.
pub(crate) struct HandedOut {
    home: Home,
    pub path: PathBuf,
    _drafts: Drafts,
}

impl HandedOut {
    pub fn new(home: Home, directory: &WriteDir) -> Result<Self> {
        let mut drafts = Drafts::new(&home)?;
        Ok(Self { path: home.hand_out(&directory.directory().path, &mut drafts)?, home, _drafts: drafts })
    }

    /// Records every file in the directory, with the figures that its footer proves.
    pub fn seal(&self, txn: &Transaction, directory: &WriteDir) -> Result<()> {
        let mut table = txn.table_for_write(&directory.table)?;
        let (mut files, mut declared, may_add_columns) = (Vec::new(), None, table.schema.is_empty());
        for name in self.data_file_names()? {
            let inspected = self
                .open(&name)
                .and_then(|file| inspect(&file, name.clone(), &mut table, &directory.partition, may_add_columns));
            let (file, columns) = inspected.map_err(|error| refusal(error, &self.path.join(&name)))?;
            for column in columns.iter().flat_map(Schema::columns) {
                declared.get_or_insert_with(Schema::default).set(column.clone())?;
            }
            files.push(file);
        }
        self.record(txn, directory, files, declared)
    }

    /// Records the files that the caller names, with the caller's figures.
    pub fn add_files(&self, txn: &Transaction, directory: &WriteDir, files: Vec<DataFile>) -> Result<()> {
        let table = txn.table_for_write(&directory.table)?;
        let present: HashMap<_, _> = self.entries()?.into_iter().map(|entry| (entry.name, entry.kind)).collect();
        for file in &files {
            let name = quoted(&file.name);
            match present.get(OsStr::new(&file.name)) {
                Some(EntryKind::File(size)) if *size == file.size => {}
                Some(EntryKind::File(size)) => {
                    return Err(Error::invalid(format!("the file {name} has {size} bytes, not {}", file.size)));
                }
                _ => return Err(Error::invalid(format!("there is no file {name} in {}", self.path.display()))),
            }
        }
        // A table with no schema takes that of the first file, if that is Parquet.
        let first = files.first().filter(|_| table.schema.is_empty()).and_then(|file| self.open(&file.name).ok());
        let declared = first
            .map(|file| fit::merge(&table, &columns_with_keys(&file, &table, &directory.partition)?, true))
            .transpose()?;
        self.record(txn, directory, files, declared.and_then(|(_, declared)| declared))
    }

    fn record(
        &self,
        txn: &Transaction,
        directory: &WriteDir,
        files: Vec<DataFile>,
        declared: Option<Schema>,
    ) -> Result<()> {
        let place = directory.directory();
        self.home.place(&[Placement::of(&place.path, place.is_first, Some(self.path.clone()), &files)])?;
        txn.fill(directory, files, declared)
    }

    fn entries(&self) -> Result<Vec<Entry>> {
        local::list(&*self.home.files.disk, &self.path)
    }

    fn open(&self, name: &str) -> Result<ParquetFile> {
        ParquetFile::open(&Files::on(self.home.files.disk.clone()), &self.path.join(name).to_string_lossy(), None)
    }

    /// As in Hive, a name that begins with `_` or `.` is no data.
    fn data_file_names(&self) -> Result<Vec<String>> {
        let mut names = Vec::new();
        for Entry { name, kind } in self.entries()? {
            let refuse = |why: &str| Err(refusal(Error::invalid(why), &self.path.join(&name)));
            match (name.to_str(), kind) {
                (Some(name), _) if name.starts_with(['_', '.']) => {}
                (Some(name), EntryKind::File(_)) => names.push(name.to_owned()),
                (Some(_), _) => {
                    return refuse(
                        "it is not a plain file; write each partition's files straight into its own write_dir",
                    );
                }
                (None, _) => return refuse("its name is not UTF-8"),
            }
        }
        names.sort();
        Ok(names)
    }
}
