//! One table's directory, on whichever volume holds it.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use txnstore_core::location::{Location, join};
use txnstore_core::operations::DataFile;
use txnstore_core::{Error, Result, Store, quoted};

use super::{Drafts, Entry, EntryKind, Files, Filled, Nowhere, Placement, Removed, Volume};

/// Paths in its methods are relative to the table.
#[derive(Clone)]
pub(crate) struct Home {
    pub files: Files,
    pub(super) store: Store,
    pub(super) location: String,
    /// Its full path or URL.
    pub(super) root: String,
    pub(super) volume: Arc<dyn Volume>,
}

impl Home {
    pub fn new(files: &Files, store: &Store, location: &str) -> Result<Self> {
        let root = store.resolve(location);
        let volume = if Location::of(&root) == Location::Inside { Arc::new(Nowhere) } else { files.volume(&root)? };
        Ok(Self { files: files.clone(), store: store.clone(), location: location.to_owned(), root, volume })
    }

    /// A full path or URL.
    pub fn resolve(&self, path: &str) -> String {
        self.store.resolve(&join(&self.location, path))
    }

    pub fn is_local(&self) -> bool {
        self.volume.is_local()
    }

    /// Another directory, by its full path or URL.
    pub fn at(&self, location: &str) -> Result<Self> {
        Self::new(&self.files, &self.store, location)
    }

    /// A directory of this machine in which another writer can put the files of `directory`.
    pub fn hand_out(&self, directory: &str, drafts: &mut Drafts) -> Result<PathBuf> {
        if !self.volume.is_local() {
            // It is passed on and listed by its name as text, which must then be the same directory.
            return drafts.new_directory().and_then(|path| match path.to_str() {
                Some(_) => Ok(path),
                None => Err(Error::invalid(format!("the path {} is not UTF-8; set TMPDIR", path.display()))),
            });
        }
        let path = Path::new(&self.root).join(directory);
        self.unless_taken(self.volume.create_directory(&path)?).map(|()| path)
    }

    fn unless_taken(&self, filled: Filled) -> Result<()> {
        match filled {
            Filled::Whole => Ok(()),
            Filled::Taken(path) => Err(self.contest(&path)),
        }
    }

    pub fn place(&self, placements: &[Placement]) -> Result<()> {
        self.unless_taken(self.volume.place(&self.root, placements)?)
    }

    /// Every file below it, in order, with its size.
    pub fn walk(&self) -> Result<Vec<(String, u64)>> {
        let mut found = self.volume.walk(&self.root)?;
        found.sort();
        Ok(found)
    }

    /// What is directly in a directory, in order.
    pub fn list(&self, directory: &str) -> Result<Vec<Entry>> {
        let mut entries = self.volume.list(&self.resolve(directory))?;
        entries.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(entries)
    }

    /// The directories of all writes and compactions, whoever made them, in a partition or with `""` in any.
    pub fn write_directories(&self, partition: &str) -> Result<Vec<String>> {
        Ok(self.volume.write_directories(&self.resolve(partition))?.iter().map(|path| join(partition, path)).collect())
    }

    /// Fails unless each is a plain file of its size in this directory.
    pub fn require_files<'a>(&self, directory: &str, files: impl IntoIterator<Item = &'a DataFile>) -> Result<()> {
        let (names, sizes): (Vec<_>, Vec<_>) = files.into_iter().map(|file| (&*file.name, file.size)).unzip();
        let found = self.volume.find(&self.resolve(directory), &names)?;
        for ((name, reported), found) in names.iter().zip(sizes).zip(found) {
            let path = || quoted(&join(directory, name));
            let why = match found {
                Some(EntryKind::File(size)) if size == reported => continue,
                Some(EntryKind::File(size)) => format!("the file {} has {size} bytes, not {reported}", path()),
                _ => format!("there is no file {} in the table's location; write it first", path()),
            };
            return Err(Error::invalid(why));
        }
        Ok(())
    }

    pub fn sync<'a>(&self, paths: impl Iterator<Item = &'a str>) -> Result<()> {
        self.volume.sync(&self.root, &paths.collect::<Vec<_>>())
    }

    pub fn holds_anything(&self) -> Result<bool> {
        self.volume.holds_anything(&self.root)
    }

    /// Deletes files and directories for good, if the location is the store's.
    pub fn remove(&self, paths: &[String]) -> Result<Removed> {
        if paths.is_empty() || !self.require_owned()? {
            return Ok(Removed::default());
        }
        self.volume.remove(&self.root, paths)
    }

    /// For a writer's own directories after a failure, where the cleaner will see to whatever stays.
    pub fn discard(&self, directories: impl Iterator<Item = String>) {
        let delete = |is_lost: bool| self.volume.remove(&self.root, &Vec::from_iter(directories.filter(|_| !is_lost)));
        if let Err(error) = self.is_lost().and_then(delete) {
            tracing::info!(target: "txnstore", "left for the cleaner: {error}");
        }
    }

    pub fn remove_if_empty(&self) -> Result<()> {
        self.volume.remove_if_empty(&self.root)
    }
}
