//! Directories that were handed to other writers: checking, syncing and recording what they put there.

use std::collections::BTreeMap;
use std::fmt;
use std::hash::{DefaultHasher, Hasher};
use std::path::PathBuf;

use txnstore_core::operations::{DataFile, TableInfo, WriteDirectory};
use txnstore_core::sessions::{Inspector, Recorded, Sizes, Step};
use txnstore_core::{Error, Partition, Reason, Result, Schema, WriteDir, interrupt, quoted};

use super::fit;
use super::inspect::{columns_with_keys, inspect, refusal};
use crate::files::{Drafts, Entry, EntryKind, Files, Home, Part, Placement};
use crate::read::file::ParquetFile;
use crate::{Store, other_formats};

const HASHED_AT_ONCE: u64 = 8 << 20;
const PARQUET_MAGIC: &[u8] = b"PAR1";

/// Where on this machine the files of a [`WriteDir`] are put.
pub struct HandedOut {
    home: Home,
    pub(crate) path: PathBuf,
    directory: WriteDirectory,
    /// As the caller gave it.
    partition: Partition,
    _drafts: Option<Drafts>,
}

impl fmt::Debug for HandedOut {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.path.fmt(f)
    }
}

impl Inspector for HandedOut {
    fn path(&self) -> String {
        self.path.to_string_lossy().into_owned()
    }

    /// As in Hive, a name that begins with `_` or `.` is no data.
    fn data_files(&self) -> Step<'_, Sizes> {
        Box::pin(async {
            let mut sizes = Sizes::new();
            for Entry { name, kind } in self.entries()? {
                let refuse = |why: &str| Err(refusal(Error::invalid(why), &self.path.join(&name)));
                match (name.to_str(), kind) {
                    (Some(name), _) if name.starts_with(['_', '.']) => {
                        other_formats::refuse_records(name, &self.path.join(name))?
                    }
                    (Some(name), _) if self.home.files.local.is_unfinished(name) => {}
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
        })
    }

    fn hash<'a>(&'a self, name: &'a str, size: u64) -> Step<'a, u64> {
        Box::pin(async move {
            let file = self.home.files.local.open(&self.path.join(name).to_string_lossy())?;
            let mut hasher = DefaultHasher::new();
            for start in (0..size).step_by(HASHED_AT_ONCE as usize) {
                interrupt::check()?;
                hasher.write(&file.read(Part::Range(start..start + HASHED_AT_ONCE))?.1);
            }
            Ok(hasher.finish())
        })
    }

    fn require_present<'a>(&'a self, files: &'a [DataFile]) -> Step<'a, ()> {
        Box::pin(async move {
            let present: BTreeMap<_, _> = self.entries()?.into_iter().map(|entry| (entry.name, entry.kind)).collect();
            for file in files {
                let name = quoted(&file.name);
                match present.get(std::ffi::OsStr::new(&file.name)) {
                    Some(EntryKind::File(size)) if *size == file.size => {}
                    Some(EntryKind::File(size)) => {
                        return Err(Error::invalid(format!("the file {name} has {size} bytes, not {}", file.size)));
                    }
                    _ => return Err(Error::invalid(format!("there is no file {name} in {}", self.path.display()))),
                }
            }
            Ok(())
        })
    }

    fn take_found<'a>(&'a self, mut table: TableInfo, found: &'a Sizes) -> Step<'a, Recorded> {
        Box::pin(async move {
            let (mut files, mut declared, may_add_columns) = (Vec::new(), None, table.schema.is_empty());
            for name in found.keys() {
                let inspected = self
                    .open(name)
                    .and_then(|file| inspect(&file, name.clone(), &mut table, &self.partition, may_add_columns));
                let (file, columns) = inspected.map_err(|error| refusal(error, &self.path.join(name)))?;
                for column in columns.iter().flat_map(Schema::columns) {
                    declared.get_or_insert_with(Schema::default).set(column.clone())?;
                }
                files.push(file);
            }
            self.place(&files).map(|()| (files, declared))
        })
    }

    fn take_named(&self, table: TableInfo, files: Vec<DataFile>) -> Step<'_, Recorded> {
        Box::pin(async move {
            // The caller's figures are no proof that a file keeps the table's rules, or lacks a column that was dropped.
            if !table.not_null.is_empty() || table.lineage.version > 0 {
                return self
                    .take_found(table, &files.iter().map(|file| (file.name.clone(), file.size)).collect())
                    .await;
            }
            // A table with no schema takes that of the first file, if that is Parquet.
            let first = files.first().filter(|_| table.schema.is_empty()).and_then(|file| self.open(&file.name).ok());
            let declared = first
                .map(|file| fit::merge(&table, &columns_with_keys(&file, &table, &self.partition)?, true))
                .transpose()?;
            self.place(&files).map(|()| (files, declared.and_then(|(_, declared)| declared)))
        })
    }
}

impl HandedOut {
    pub(crate) fn new(home: Home, given: &WriteDir) -> Result<Self> {
        let (mut drafts, directory) = (Drafts::new(&home)?, given.directory().clone());
        let path = home.hand_out(&directory.path, &mut drafts)?;
        Ok(Self { path, home, directory, partition: given.partition.clone(), _drafts: Some(drafts) })
    }

    /// One that a page has made in the table at this location.
    pub fn existing(store: &Store, location: &str, directory: WriteDirectory, partition: Partition) -> Result<Self> {
        let home = store.home(location)?;
        Ok(Self { path: home.resolve(&directory.path).into(), home, directory, partition, _drafts: None })
    }

    /// Fails unless those files that are Parquet fit the table, as the files that are found must.
    pub fn require_fitting(&self, mut table: TableInfo, files: &[DataFile]) -> Result<()> {
        let may_add_columns = table.schema.is_empty();
        for DataFile { name, .. } in files {
            let path = self.path.join(name);
            let (_, start) = self.home.files.local.open(&path.to_string_lossy())?.read(Part::Range(0..4))?;
            if start != PARQUET_MAGIC {
                continue;
            }
            let fit = |file| inspect(&file, name.clone(), &mut table, &self.partition, may_add_columns);
            match self.open(name).and_then(fit) {
                Err(error) if !error.is(Reason::OutOfReach) => return Err(refusal(error, &path)),
                _ => {}
            }
        }
        Ok(())
    }

    fn place(&self, files: &[DataFile]) -> Result<()> {
        let place = &self.directory;
        self.home.place(&[Placement::of(&place.path, place.is_first, Some(self.path.clone()), files)])
    }

    fn entries(&self) -> Result<Vec<Entry>> {
        self.home.files.local.list(&self.path.to_string_lossy())
    }

    fn open(&self, name: &str) -> Result<ParquetFile> {
        ParquetFile::open(&Files::on(self.home.files.local.clone()), &self.path.join(name).to_string_lossy())
    }
}
