//! Where data files are kept: on a disk, behind a server, or in a bucket. Everything else in the
//! warehouse reaches them through a table's `Home`.
//!
//! The public items are for txnstore's own server and simulator, and may change.

mod disk;
mod drafts;
pub(crate) mod local;
mod marks;
mod notes;
mod objects;
pub(crate) mod s3;
mod served;
mod sizes;

use std::io;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use bytes::Bytes;
use serde::Serialize;
use txnstore_client::Remote;
use txnstore_core::operations::DataFile;
use txnstore_core::{Error, Result, Store};

pub use self::disk::{Disk, Entry, EntryKind, RealDisk};
pub(crate) use self::drafts::Drafts;
pub(crate) use self::local::Syncs;
pub(crate) use self::marks::Survey;
pub(crate) use self::notes::DeadWriter;
use self::objects::{Nowhere, Objects, Server};
use self::s3::Buckets;
pub use self::served::{ServedPath, Upload};
use crate::parallel;
pub use txnstore_client::{Part, decode_path, encode_page};

/// Shows Hive's readers a base that has no data file. Hive 4 finds directories by their files, and
/// this is the one hidden name that it counts and does not read.
const EMPTY_MARKER: &str = "_orc_acid_version";

/// An open file.
pub trait Source: Send + Sync {
    /// The file's size, and some of its bytes: fewer than asked for if it ends first. A missing file is `not_found`.
    fn read(&self, part: Part) -> Result<(u64, Bytes)>;
}

/// The bytes of a file of this size that a part stands for.
pub fn bytes_of(part: Part, size: u64) -> Range<u64> {
    match part {
        Part::Last(count) => size.saturating_sub(count)..size,
        Part::Range(range) => range.start.min(range.end).min(size)..range.end.min(size),
    }
}

pub(crate) fn failed<'a>(action: &'a str, path: &'a Path) -> impl Fn(io::Error) -> Error + 'a {
    move |cause| Error::io(format!("{action} {}", path.display()), &cause).with("path", path)
}

/// Joins two parts of a path, of which either may be empty.
pub(crate) fn join(first: &str, second: &str) -> String {
    [first, if first.is_empty() || second.is_empty() { "" } else { "/" }, second].concat()
}

/// How much was deleted.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Removed {
    pub files: u64,
    pub bytes: u64,
}

impl std::ops::AddAssign for Removed {
    fn add_assign(&mut self, other: Self) {
        (self.files, self.bytes) = (self.files + other.files, self.bytes + other.bytes);
    }
}

/// All the places that one opener can reach.
#[derive(Clone)]
pub(crate) struct Files {
    pub disk: Arc<dyn Disk>,
    server: Option<Arc<Server>>,
    pub buckets: Arc<Buckets>,
}

impl Files {
    pub fn on(disk: Arc<dyn Disk>) -> Self {
        Self { disk, server: None, buckets: Arc::default() }
    }

    pub fn with_s3(self, options: s3::Options) -> Self {
        Self { buckets: Buckets::new(options).into(), ..self }
    }

    pub fn through(self, remote: Arc<Remote>) -> Self {
        Self { server: Some(Arc::new(Server { remote, acting_as: None })), ..self }
    }

    pub fn acting_as(&self, user: &str) -> Self {
        let limited = |server: &Arc<Server>| Server { remote: server.remote.clone(), acting_as: Some(user.to_owned()) };
        Self { server: self.server.as_ref().map(limited).map(Arc::new), ..self.clone() }
    }

    /// Whether a location is on the disk of a server, which alone can look at it.
    pub fn is_servers(&self, location: &str) -> bool {
        self.server.is_some() && !location.contains("://")
    }

    /// What holds a full path or URL; `None` for the disk.
    fn objects(&self, path: &str) -> Result<Option<Arc<dyn Objects>>> {
        match (path.split_once("://"), &self.server) {
            (None, None) => Ok(None),
            (Some(("s3", path)), _) => self.buckets.holding(path).map(Some),
            (Some(("http" | "https", _)), Some(server)) => Ok(Some(server.clone())),
            _ => Err(Error::invalid(format!("{} cannot be reached from this store", txnstore_core::quoted(path)))),
        }
    }

    pub fn open(&self, path: &str) -> Result<Box<dyn Source>> {
        match self.objects(path)? {
            Some(objects) => Ok(objects.open(path)),
            None => local::open(&*self.disk, Path::new(path)),
        }
    }

    pub fn home(&self, store: &Store, location: &str) -> Result<Home> {
        let root = store.resolve(location);
        let is_nowhere = !root.starts_with('/') && !root.contains("://");
        let objects = if is_nowhere { Some(Arc::new(Nowhere) as _) } else { self.objects(&root)? };
        Ok(Home {
            files: self.clone(),
            store: store.clone(),
            location: location.to_owned(),
            root: root.into(),
            objects,
        })
    }
}

/// One table's directory. Paths in its methods are relative to that.
#[derive(Clone)]
pub(crate) struct Home {
    pub files: Files,
    store: Store,
    location: String,
    /// A path only if there are no `objects`.
    root: PathBuf,
    objects: Option<Arc<dyn Objects>>,
}

/// A new directory, and where its files are to come from.
#[derive(Default)]
pub(crate) struct Placement {
    pub directory: String,
    /// Whether the directories above it may be new too.
    pub is_first: bool,
    /// From [`Drafts`] or [`Home::hand_out`]; none if no file was written.
    pub draft: Option<PathBuf>,
    pub written: Vec<String>,
    /// Files of the table that it takes over unchanged, and their names in it.
    pub carried: Vec<(String, String)>,
}

/// What came of making a write's directories.
#[must_use]
enum Filled {
    Whole,
    /// Another writer's file or directory has this path or URL, and is untouched.
    Taken(String),
}

impl Placement {
    pub fn of(directory: &str, is_first: bool, draft: Option<PathBuf>, written: &[DataFile]) -> Self {
        let written = written.iter().map(|file| file.name.clone()).collect();
        Self { directory: directory.to_owned(), is_first, draft, written, carried: Vec::new() }
    }
}

impl Home {
    /// A full path or URL.
    pub fn resolve(&self, path: &str) -> String {
        self.store.resolve(&join(&self.location, path))
    }

    /// Another directory, by its full path or URL.
    pub fn at(&self, location: &str) -> Result<Self> {
        self.files.home(&self.store, location)
    }

    /// A directory of this machine in which another writer can put the files of `directory`.
    pub fn hand_out(&self, directory: &str, drafts: &mut Drafts) -> Result<PathBuf> {
        if self.objects.is_some() {
            return drafts.new_directory();
        }
        let path = self.root.join(directory);
        self.unless_taken(local::take_directory(&*self.files.disk, None, &path)?).map(|()| path)
    }

    fn unless_taken(&self, filled: Filled) -> Result<()> {
        match filled {
            Filled::Whole => Ok(()),
            Filled::Taken(path) => Err(self.contest(&path)),
        }
    }

    /// Makes the directories, whole and durable.
    pub fn place(&self, placements: &[Placement]) -> Result<()> {
        self.unless_taken(match &self.objects {
            Some(objects) => objects::place(&**objects, self, placements)?,
            None => local::place(&*self.files.disk, &self.root, placements)?,
        })
    }

    /// Every file below it that is not hidden, with its size.
    pub fn walk(&self) -> Result<Vec<(String, u64)>> {
        let mut found = match &self.objects {
            Some(objects) => objects.list(&self.resolve(""))?,
            None => local::walk(&*self.files.disk, &self.root)?,
        };
        found.sort();
        Ok(found)
    }

    /// Makes files that others have written durable.
    pub fn sync<'a>(&self, paths: impl Iterator<Item = &'a str>) -> Result<()> {
        let mut syncs = Syncs::default();
        paths.filter(|_| self.objects.is_none()).for_each(|path| syncs.new_file(&self.root.join(path), &self.root));
        syncs.run(&*self.files.disk)
    }

    pub fn holds_anything(&self) -> Result<bool> {
        match &self.objects {
            Some(objects) => objects.holds_anything(&self.resolve("")),
            None => Ok(self
                .files
                .disk
                .list(&self.root)
                .map_or_else(|cause| cause.kind() != io::ErrorKind::NotFound, |all| !all.is_empty())),
        }
    }

    /// Deletes files and directories for good, if the location is the store's. Those that are gone already are passed over.
    pub fn remove(&self, paths: &[String]) -> Result<Removed> {
        if !paths.is_empty() && self.require_owned()? { self.delete(paths) } else { Ok(Removed::default()) }
    }

    fn delete(&self, paths: &[String]) -> Result<Removed> {
        let Some(objects) = &self.objects else { return local::remove(&*self.files.disk, &self.root, paths) };
        let mut removed = Removed::default();
        parallel::map(paths, objects::AT_ONCE, |path| objects.remove(&self.resolve(path)))?
            .into_iter()
            .for_each(|more| removed += more);
        Ok(removed)
    }

    /// For a writer's own directories after a failure, where the cleaner will see to whatever stays.
    pub fn discard(&self, directories: impl Iterator<Item = String>) {
        let delete = |is_lost: bool| self.delete(&directories.filter(|_| !is_lost).collect::<Vec<_>>());
        if let Err(error) = self.is_lost().and_then(delete) {
            tracing::info!(target: "txnstore", "left for the cleaner: {error}");
        }
    }

    /// Removes the directory itself, if nothing is left in it.
    pub fn remove_if_empty(&self) -> Result<()> {
        let mut syncs = Syncs::default();
        if self.objects.is_none() && self.files.disk.remove_dir(&self.root).is_ok() {
            syncs.emptied(self.root.parent().unwrap_or(&self.root));
        }
        syncs.run(&*self.files.disk)
    }
}
