//! Finding the files that another writer has put in a [`WriteDir`]. What has been recorded cannot be
//! taken back, so each look also makes sure that those files are as they were.

use std::collections::BTreeMap;
use std::fmt;
use std::pin::Pin;
use std::sync::Mutex;

use super::{Platform, Session, WriteDir};
use crate::error::{Error, Result};
use crate::operations::{AddFiles, DataFile, TableInfo};
use crate::sync::lock;
use crate::values::Schema;

/// The sizes of files, by name.
pub type Sizes = BTreeMap<String, u64>;

/// Work of a host's that may have to wait.
pub type Step<'a, T> = Pin<Box<dyn Future<Output = Result<T>> + 'a>>;

/// The records of some files, and the columns that they add or type.
pub type Recorded = (Vec<DataFile>, Option<Schema>);

/// A host's way to look in a [`WriteDir`].
pub trait Inspector: fmt::Debug + Send + Sync {
    /// Where the other writer puts its files.
    fn path(&self) -> String;

    fn data_files(&self) -> Step<'_, Sizes>;

    /// Of a file's bytes.
    fn hash<'a>(&'a self, name: &'a str, size: u64) -> Step<'a, u64>;

    /// Fails unless these files are there, with these sizes.
    fn require_present<'a>(&'a self, files: &'a [DataFile]) -> Step<'a, ()>;

    /// Checks files that were found, puts them in place, and takes their records.
    fn take_found<'a>(&'a self, table: TableInfo, files: &'a Sizes) -> Step<'a, Recorded>;

    /// Puts files in place whose records the caller gave.
    fn take_named(&self, table: TableInfo, files: Vec<DataFile>) -> Step<'_, Recorded>;
}

/// A directory that can be looked in, with the files of it that have been recorded.
#[derive(Debug)]
pub(super) struct Watched {
    pub inspector: Box<dyn Inspector>,
    found: Mutex<BTreeMap<String, Found>>,
}

#[derive(Clone, Copy, Debug)]
struct Found {
    size: u64,
    /// A commit that succeeds has no use for one.
    hash: Option<u64>,
}

impl Watched {
    pub fn new(inspector: Box<dyn Inspector>) -> Self {
        Self { inspector, found: Mutex::default() }
    }

    /// The new ones among all the files that are to count.
    fn not_yet_found(&self, directory: &WriteDir, mut all: Sizes) -> Result<Sizes> {
        let found = lock(&self.found);
        if let Some((name, _)) = found.iter().find(|(name, file)| all.get(*name) != Some(&file.size)) {
            return Err(self.too_late(name, "was changed, removed or left out"));
        }
        all.retain(|name, _| !found.contains_key(name));
        match all.keys().next() {
            Some(name) if directory.is_closed => {
                let why = "it came after the transaction had overwritten its partition; fill a directory before \
                           that, or ask for one after";
                Err(self.refusal(name, why))
            }
            // Its writer may have meant to read the rows that the directory replaces, and was shown its own.
            Some(name) if directory.overwrites() && !found.is_empty() => Err(self.too_late(name, "joined other files")),
            _ => Ok(all),
        }
    }

    /// Notes what the recorded files hold, so that a change to one shows.
    pub async fn hash_found(&self) -> Result<()> {
        let found = lock(&self.found).clone();
        for (name, Found { size, .. }) in found.into_iter().filter(|(_, file)| file.hash.is_none()) {
            let hash = Some(self.inspector.hash(&name, size).await?);
            lock(&self.found).insert(name, Found { size, hash });
        }
        Ok(())
    }

    /// A file that is written again with other values often has the same size.
    pub async fn require_same_bytes(&self) -> Result<()> {
        let found = lock(&self.found).clone();
        for (name, Found { size, hash }) in found {
            if hash.is_some() && hash != Some(self.inspector.hash(&name, size).await?) {
                return Err(self.too_late(&name, "was changed"));
            }
        }
        Ok(())
    }

    fn too_late(&self, name: &str, what: &str) -> Error {
        let why = format!(
            "it {what} after the transaction had recorded the directory's files, as a read, an edit, an overwrite \
             or an attempt to commit does; fill a directory before those"
        );
        self.refusal(name, &why)
    }

    fn refusal(&self, name: &str, why: &str) -> Error {
        let path = format!("{}/{name}", self.inspector.path());
        Error::invalid(why).about(&path).of_file(path)
    }
}

impl<P: Platform> Session<P> {
    /// Records the files that have come since the last look, and tells whether the directory has any.
    pub(super) async fn record_new_files(&self, directory: &WriteDir, watched: &Watched) -> Result<bool> {
        let present = watched.inspector.data_files().await?;
        let has_files = !present.is_empty();
        let new = watched.not_yet_found(directory, present)?;
        if !new.is_empty() {
            let table = self.table_for_write(&directory.table).await?;
            self.record_files(directory, watched.inspector.take_found(table, &new).await?).await?;
            lock(&watched.found).extend(new.into_iter().map(|(name, size)| (name, Found { size, hash: None })));
        }
        Ok(has_files)
    }

    /// Records the files that the caller names, with the caller's figures.
    pub(super) async fn record_named(
        &self,
        directory: &WriteDir,
        table: TableInfo,
        mut files: Vec<DataFile>,
    ) -> Result<()> {
        let Some(watched) = &directory.watched else { return self.record_files(directory, (files, None)).await };
        watched.inspector.require_present(&files).await?;
        let new =
            watched.not_yet_found(directory, files.iter().map(|file| (file.name.clone(), file.size)).collect())?;
        watched.require_same_bytes().await?;
        files.retain(|file| new.contains_key(&file.name));
        self.record_files(directory, watched.inspector.take_named(table, files).await?).await
    }

    async fn record_files(&self, directory: &WriteDir, (files, schema): Recorded) -> Result<()> {
        // So that the store knows of a later edit, after which no file can come.
        self.send_writes().await?;
        let files = [(directory.directory().partition.clone(), files)].into();
        let added = AddFiles { is_placed: directory.watched.is_some(), ..directory.write.adding(files, schema) };
        self.live()?.note_later_rows(&added);
        self.ops().add_files(added).await
    }
}
