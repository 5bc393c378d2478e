//! The one way to data files.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use bytes::Bytes;
use txnstore_core::location::{Part, join};
use txnstore_core::operations::DataFile;
use txnstore_core::{Error, MARKS, Result, is_write_directory};

/// Whatever keeps data files: a disk, a bucket or a server.
///
/// Each method is a whole step that may have to wait. A `root` is a table's full path or URL, and
/// the paths that come with it are relative to that. The defaults suit a store of objects, which
/// has no directories, and whose changes are durable at once.
pub trait Volume: Send + Sync {
    /// A file that is missing is `not_found`, now or when it is read.
    fn open(&self, path: &str) -> Result<Box<dyn Source>>;

    /// Every file below a directory, relative to it and in any order, with its size.
    fn walk(&self, directory: &str) -> Result<Vec<(String, u64)>>;

    /// What is directly in a directory; nothing if it is missing.
    fn list(&self, directory: &str) -> Result<Vec<Entry>> {
        let top = |(path, size): (String, u64)| match path.split_once('/') {
            Some((name, _)) => (name.into(), EntryKind::Directory),
            None => (path.into(), EntryKind::File(size)),
        };
        let entries: BTreeMap<_, _> = self.walk(directory)?.into_iter().map(top).collect();
        Ok(entries.into_iter().map(|(name, kind)| Entry { name, kind }).collect())
    }

    /// What is at each of these paths in a directory.
    fn find(&self, directory: &str, paths: &[&str]) -> Result<Vec<Option<EntryKind>>> {
        let sizes = BTreeMap::from_iter(self.walk(directory)?);
        Ok(paths.iter().map(|path| sizes.get(*path).copied().map(EntryKind::File)).collect())
    }

    fn holds_anything(&self, directory: &str) -> Result<bool> {
        Ok(!self.walk(directory)?.is_empty())
    }

    /// The directories of all writes and compactions, in this directory or in partitions below it.
    fn write_directories(&self, directory: &str) -> Result<BTreeSet<String>> {
        let of_file = |(file, _): (String, u64)| {
            let directories: Vec<_> = file.rsplit_once('/')?.0.split('/').collect();
            let depth = directories.iter().position(|name| !name.contains('='))?;
            is_write_directory(directories[depth]).then(|| directories[..=depth].join("/"))
        };
        Ok(self.walk(directory)?.into_iter().filter_map(of_file).collect())
    }

    /// Makes the directories of a write, whole and durable.
    fn place(&self, root: &str, placements: &[Placement]) -> Result<Filled>;

    /// Makes files that others have written durable.
    fn sync(&self, _root: &str, _paths: &[&str]) -> Result<()> {
        Ok(())
    }

    /// Deletes files and directories for good. Those that are gone already are passed over.
    fn remove(&self, root: &str, paths: &[String]) -> Result<Removed>;

    fn remove_if_empty(&self, _root: &str) -> Result<()> {
        Ok(())
    }

    /// Whether its files are out of every other program's reach.
    fn is_private(&self) -> bool {
        false
    }

    /// Whether marks can be read and moved from here. A server looks after those on its own disk.
    fn shows_marks(&self) -> bool {
        false
    }

    /// The names in a table's directory of marks. It must not miss one that is being replaced.
    fn marks(&self, root: &str) -> Result<Vec<String>> {
        Ok(self.walk(&join(root, MARKS))?.into_iter().map(|(name, _)| name).collect())
    }

    /// At no moment is the location without a mark. Those that it replaces may stay for a while.
    fn put_mark(&self, _root: &str, _name: &str, _replaced: &[String]) -> Result<()> {
        Ok(())
    }

    fn remove_marks(&self, _root: &str, _names: &[String]) -> Result<()> {
        Ok(())
    }

    /// Whether it is on this machine. Only such a volume takes drafts, which the next four are for.
    fn is_local(&self) -> bool {
        false
    }

    /// Makes the directories above it too.
    fn create_directory(&self, path: &Path) -> Result<Filled> {
        Err(takes_no_drafts(path))
    }

    /// Fails if it is there already. It is not durable until it is placed.
    fn create_file(&self, path: &Path) -> io::Result<Box<dyn Write + Send>> {
        Err(io::Error::other(takes_no_drafts(path)))
    }

    /// A temporary directory's path need not be text.
    fn open_draft(&self, path: &Path) -> Result<Box<dyn Source>> {
        Err(takes_no_drafts(path))
    }

    /// Deletes what it can, of something that does no harm if it stays or comes back.
    fn discard(&self, _path: &Path, _kind: EntryKind) {}

    /// Whether a file of this name is the host's own, for a write that has not ended.
    fn is_unfinished(&self, _name: &str) -> bool {
        false
    }

    /// Whether calls may come from several threads at once. If not, their order is always the same.
    fn is_concurrent(&self) -> bool {
        true
    }
}

fn takes_no_drafts(path: &Path) -> Error {
    Error::invalid(format!("{} is not on this machine", path.display()))
}

/// An open file.
pub trait Source: Send + Sync {
    /// The file's size, and some of its bytes: fewer than asked for if it ends first.
    fn read(&self, part: Part) -> Result<(u64, Bytes)>;
}

#[derive(Clone, Debug)]
pub struct Entry {
    pub name: OsString,
    pub kind: EntryKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EntryKind {
    /// With its size.
    File(u64),
    Directory,
    /// A link, a device or the like.
    Other,
}

/// A new directory, and where its files are to come from.
#[derive(Clone, Default)]
pub struct Placement {
    pub directory: String,
    /// Whether the directories above it may be new too.
    pub is_first: bool,
    /// A directory of this machine; none if no file was written.
    pub draft: Option<PathBuf>,
    pub written: Vec<String>,
    /// Files of the table that it takes over unchanged, and their names in it.
    pub carried: Vec<(String, String)>,
}

impl Placement {
    pub fn of(directory: &str, is_first: bool, draft: Option<PathBuf>, written: &[DataFile]) -> Self {
        let written = written.iter().map(|file| file.name.clone()).collect();
        Self { directory: directory.to_owned(), is_first, draft, written, carried: Vec::new() }
    }
}

/// What came of making a directory.
#[must_use]
pub enum Filled {
    Whole,
    /// Another writer's file or directory has this path or URL, and is untouched.
    Taken(String),
}

/// How much was deleted.
#[derive(Clone, Copy, Debug, Default, serde::Serialize)]
pub struct Removed {
    pub files: u64,
    pub bytes: u64,
}

impl std::ops::AddAssign for Removed {
    fn add_assign(&mut self, other: Self) {
        (self.files, self.bytes) = (self.files + other.files, self.bytes + other.bytes);
    }
}
