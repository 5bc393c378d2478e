//! Directories that were handed to other writers: checking, syncing and recording what they put there.

use std::collections::BTreeMap;
use std::fmt;
use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard, PoisonError};

use txnstore_core::operations::DataFile;
use txnstore_core::{Error, Inspector, Result, Schema, Transaction, WriteDir, quoted};

use super::fit;
use super::inspect::{columns_with_keys, inspect, refusal};
use crate::files::{Drafts, Entry, EntryKind, Files, Home, Placement, local};
use crate::other_formats;
use crate::read::file::ParquetFile;

/// The sizes of files, by name.
type Sizes = BTreeMap<String, u64>;

/// Where on this machine the files of a [`WriteDir`] are put.
pub(crate) struct HandedOut {
    home: Home,
    pub path: PathBuf,
    /// The files that were found there, and that the transaction has seen since.
    found: Mutex<Sizes>,
    _drafts: Drafts,
}

impl fmt::Debug for HandedOut {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.path.fmt(f)
    }
}

impl Inspector for HandedOut {
    fn record_present(&self, txn: &Transaction, directory: &WriteDir) -> Result<bool> {
        let present = self.data_files()?;
        let new = self.not_yet_found(directory, &present)?;
        if !new.is_empty() {
            self.record_by_footers(txn, directory, new)?;
            self.found().clone_from(&present);
        }
        Ok(!present.is_empty())
    }

    fn record_all(&self, txn: &Transaction, directory: &WriteDir) -> Result<()> {
        if self.record_present(txn, directory)? { Ok(()) } else { self.record(txn, directory, Vec::new(), None) }
    }

    fn record_named(&self, txn: &Transaction, directory: &WriteDir, mut files: Vec<DataFile>) -> Result<()> {
        let table = txn.table_for_write(&directory.table)?;
        let present: BTreeMap<_, _> = self.entries()?.into_iter().map(|entry| (entry.name, entry.kind)).collect();
        for file in &files {
            let name = quoted(&file.name);
            match present.get(std::ffi::OsStr::new(&file.name)) {
                Some(EntryKind::File(size)) if *size == file.size => {}
                Some(EntryKind::File(size)) => {
                    return Err(Error::invalid(format!("the file {name} has {size} bytes, not {}", file.size)));
                }
                _ => return Err(Error::invalid(format!("there is no file {name} in {}", self.path.display()))),
            }
        }
        self.not_yet_found(directory, &files.iter().map(|file| (file.name.clone(), file.size)).collect())?;
        files.retain(|file| !self.found().contains_key(&file.name));
        // A table with no schema takes that of the first file, if that is Parquet.
        let first = files.first().filter(|_| table.schema.is_empty()).and_then(|file| self.open(&file.name).ok());
        let declared = first
            .map(|file| fit::merge(&table, &columns_with_keys(&file, &table, &directory.partition)?, true))
            .transpose()?;
        self.record(txn, directory, files, declared.and_then(|(_, declared)| declared))
    }
}

impl HandedOut {
    pub fn new(home: Home, directory: &WriteDir) -> Result<Self> {
        let mut drafts = Drafts::new(&home)?;
        let path = home.hand_out(&directory.directory().path, &mut drafts)?;
        Ok(Self { path, home, found: Mutex::default(), _drafts: drafts })
    }

    fn found(&self) -> MutexGuard<'_, Sizes> {
        self.found.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The new ones among all the files that are to count. What the transaction has seen cannot be taken back.
    fn not_yet_found(&self, directory: &WriteDir, all: &Sizes) -> Result<Vec<String>> {
        let refuse = |name: &str, what: &str| {
            let why = format!(
                "it {what} after the transaction had read its partition; fill a directory before that, or after"
            );
            Err(refusal(Error::invalid(why), &self.path.join(name)))
        };
        let found = self.found();
        if let Some((name, _)) = found.iter().find(|(name, size)| all.get(*name) != Some(size)) {
            return refuse(name, "was changed, removed or left out");
        }
        let new: Vec<_> = all.keys().filter(|name| !found.contains_key(*name)).cloned().collect();
        match new.first() {
            // Its writer may have meant to read the rows that the directory replaces, and was shown its own.
            Some(name) if directory.overwrites && !found.is_empty() => refuse(name, "joined other files"),
            _ => Ok(new),
        }
    }

    fn record_by_footers(&self, txn: &Transaction, directory: &WriteDir, names: Vec<String>) -> Result<()> {
        let mut table = txn.table_for_write(&directory.table)?;
        let (mut files, mut declared, may_add_columns) = (Vec::new(), None, table.schema.is_empty());
        for name in names {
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

    fn record(
        &self,
        txn: &Transaction,
        directory: &WriteDir,
        files: Vec<DataFile>,
        declared: Option<Schema>,
    ) -> Result<()> {
        let place = directory.directory();
        self.home.place(&[Placement::of(&place.path, place.is_first, Some(self.path.clone()), &files)])?;
        txn.record_files(directory, files, declared)
    }

    fn entries(&self) -> Result<Vec<Entry>> {
        local::list(&*self.home.files.disk, &self.path)
    }

    fn open(&self, name: &str) -> Result<ParquetFile> {
        ParquetFile::open(&Files::on(self.home.files.disk.clone()), &self.path.join(name).to_string_lossy(), None)
    }

    /// As in Hive, a name that begins with `_` or `.` is no data.
    fn data_files(&self) -> Result<Sizes> {
        let mut sizes = Sizes::new();
        for Entry { name, kind } in self.entries()? {
            let refuse = |why: &str| Err(refusal(Error::invalid(why), &self.path.join(&name)));
            match (name.to_str(), kind) {
                (Some(name), _) if name.starts_with(['_', '.']) => {
                    other_formats::refuse_records(name, &self.path.join(name))?
                }
                (Some(name), EntryKind::File(size)) => drop(sizes.insert(name.to_owned(), size)),
                (Some(_), _) => {
                    return refuse(
                        "it is not a plain file; write each partition's files straight into its own write_dir",
                    );
                }
                (None, _) => return refuse("its name is not UTF-8"),
            }
        }
        Ok(sizes)
    }
}
