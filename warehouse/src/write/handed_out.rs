//! Directories that were handed to other writers: checking, syncing and recording what they put there.

use std::collections::BTreeMap;
use std::fmt;
use std::hash::{DefaultHasher, Hasher};
use std::path::PathBuf;
use std::sync::{Mutex, MutexGuard, PoisonError};

use txnstore_core::operations::DataFile;
use txnstore_core::{Error, Inspector, Result, Schema, Transaction, WriteDir, interrupt, quoted};

use super::fit;
use super::inspect::{columns_with_keys, inspect, refusal};
use crate::files::{Drafts, Entry, EntryKind, Files, Home, Part, Placement};
use crate::other_formats;
use crate::read::file::ParquetFile;

/// The sizes of files, by name.
type Sizes = BTreeMap<String, u64>;

const HASHED_AT_ONCE: u64 = 8 << 20;

/// A file that has been recorded.
struct Found {
    size: u64,
    /// Of its bytes. A commit that succeeds has no use for one.
    hash: Option<u64>,
}

/// Where on this machine the files of a [`WriteDir`] are put.
pub(crate) struct HandedOut {
    home: Home,
    pub path: PathBuf,
    found: Mutex<BTreeMap<String, Found>>,
    _drafts: Drafts,
}

impl fmt::Debug for HandedOut {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.path.fmt(f)
    }
}

impl Inspector for HandedOut {
    fn record_present(&self, txn: &Transaction, directory: &WriteDir) -> Result<bool> {
        let has_files = self.record_new_files(txn, directory)?;
        self.hash_found().map(|()| has_files)
    }

    fn record_all(&self, txn: &Transaction, directory: &WriteDir) -> Result<bool> {
        let has_files = self.record_new_files(txn, directory)?;
        self.require_same_bytes().map(|()| has_files)
    }

    fn remember(&self) {
        // A file that cannot be read still has its size.
        let _ = self.hash_found();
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
        self.require_same_bytes()?;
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

    fn found(&self) -> MutexGuard<'_, BTreeMap<String, Found>> {
        self.found.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Tells whether the directory has any file.
    fn record_new_files(&self, txn: &Transaction, directory: &WriteDir) -> Result<bool> {
        let present = self.data_files()?;
        let new = self.not_yet_found(directory, &present)?;
        if !new.is_empty() {
            self.record_by_footers(txn, directory, new.keys().cloned().collect())?;
            self.found().extend(new.into_iter().map(|(name, size)| (name, Found { size, hash: None })));
        }
        Ok(!present.is_empty())
    }

    /// The new ones among all the files that are to count. What has been recorded cannot be taken back.
    fn not_yet_found(&self, directory: &WriteDir, all: &Sizes) -> Result<Sizes> {
        let found = self.found();
        if let Some((name, _)) = found.iter().find(|(name, file)| all.get(*name) != Some(&file.size)) {
            return Err(self.too_late(name, "was changed, removed or left out"));
        }
        let mut new = all.clone();
        new.retain(|name, _| !found.contains_key(name));
        match new.keys().next() {
            Some(name) if directory.is_closed => {
                let why = "it came after the transaction had overwritten its partition; fill a directory before \
                           that, or ask for one after";
                Err(refusal(Error::invalid(why), &self.path.join(name)))
            }
            // Its writer may have meant to read the rows that the directory replaces, and was shown its own.
            Some(name) if directory.overwrites() && !found.is_empty() => Err(self.too_late(name, "joined other files")),
            _ => Ok(new),
        }
    }

    fn too_late(&self, name: &str, what: &str) -> Error {
        let why = format!(
            "it {what} after the transaction had recorded the directory's files, as a read, an edit, an overwrite \
             or an attempt to commit does; fill a directory before those"
        );
        refusal(Error::invalid(why), &self.path.join(name))
    }

    fn hash_found(&self) -> Result<()> {
        for (name, file) in self.found().iter_mut().filter(|(_, file)| file.hash.is_none()) {
            file.hash = Some(self.hash(name, file.size)?);
        }
        Ok(())
    }

    /// A file that is written again with other values often has the same size.
    fn require_same_bytes(&self) -> Result<()> {
        for (name, Found { size, hash }) in self.found().iter() {
            if hash.is_some() && *hash != Some(self.hash(name, *size)?) {
                return Err(self.too_late(name, "was changed"));
            }
        }
        Ok(())
    }

    fn hash(&self, name: &str, size: u64) -> Result<u64> {
        let file = self.home.files.local.open(&self.path.join(name).to_string_lossy())?;
        let mut hasher = DefaultHasher::new();
        for start in (0..size).step_by(HASHED_AT_ONCE as usize) {
            interrupt::check()?;
            hasher.write(&file.read(Part::Range(start..start + HASHED_AT_ONCE))?.1);
        }
        Ok(hasher.finish())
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
        self.home.files.local.list(&self.path.to_string_lossy())
    }

    fn open(&self, name: &str) -> Result<ParquetFile> {
        ParquetFile::open(&Files::on(self.home.files.local.clone()), &self.path.join(name).to_string_lossy(), None)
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
