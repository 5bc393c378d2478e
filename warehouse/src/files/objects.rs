//! Places that hold whole files under URLs, and have neither directories nor renames.

use std::path::PathBuf;
use std::sync::Arc;

use bytes::Bytes;
use txnstore_client::Remote;
use txnstore_core::{Error, Result, TemporaryDirectory};

use super::{EMPTY_MARKER, Filled, Home, Part, Placement, Removed, Source, failed, join};
use crate::parallel;

/// Requests in flight.
pub(super) const AT_ONCE: usize = 8;

/// Each change is durable when it returns.
pub(super) trait Objects: Send + Sync {
    /// Asks for nothing until it is read.
    fn open(self: Arc<Self>, url: &str) -> Box<dyn Source>;
    /// Makes the files of a write.
    fn fill(&self, transfers: &[Transfer]) -> Result<Filled>;
    /// The files below a directory, relative to it and in any order, with their sizes.
    fn list(&self, url: &str) -> Result<Vec<(String, u64)>>;
    fn holds_anything(&self, url: &str) -> Result<bool> {
        Ok(!self.list(url)?.is_empty())
    }
    /// A file, or all that is below a directory.
    fn remove(&self, url: &str) -> Result<Removed>;

    /// If not, the two methods below are never called.
    fn keeps_marks(&self) -> bool {
        false
    }
    fn put_mark(&self, _url: &str) -> Result<()> {
        Ok(())
    }
    fn remove_marks(&self, _urls: &[String]) -> Result<()> {
        Ok(())
    }
}

/// A file to be made.
pub(super) struct Transfer {
    pub from: Origin,
    pub to: String,
}

pub(super) enum Origin {
    Local(PathBuf),
    Url(String),
}

pub(super) fn place(objects: &dyn Objects, home: &Home, placements: &[Placement]) -> Result<Filled> {
    let (mut transfers, mut marker) = (Vec::new(), None);
    for Placement { directory, draft, written, carried, .. } in placements {
        let mut add = |from, name: &str| transfers.push(Transfer { from, to: home.resolve(&join(directory, name)) });
        if let Some(draft) = draft {
            written.iter().for_each(|name| add(Origin::Local(draft.join(name)), name));
        }
        carried.iter().for_each(|(from, name)| add(Origin::Url(home.resolve(from)), name));
        if written.is_empty() && carried.is_empty() {
            let temporary = marker.take().map_or_else(TemporaryDirectory::create, Ok)?;
            let empty = marker.insert(temporary).path().join(EMPTY_MARKER);
            std::fs::write(&empty, []).map_err(failed("create", &empty))?;
            add(Origin::Local(empty), EMPTY_MARKER);
        }
    }
    if transfers.is_empty() { Ok(Filled::Whole) } else { objects.fill(&transfers) }
}

/// Inside a store that has no directory, as one in a database may not.
pub(super) struct Nowhere;

impl Nowhere {
    pub fn refusal() -> Error {
        Error::invalid(
            "this store has no directory for its tables' files; set `warehouse` to a bucket or a shared directory \
             before creating a table, or start its servers with --directory",
        )
    }
}

impl Source for Nowhere {
    fn read(&self, _: Part) -> Result<(u64, Bytes)> {
        Err(Self::refusal())
    }
}

impl Objects for Nowhere {
    fn open(self: Arc<Self>, _: &str) -> Box<dyn Source> {
        Box::new(Self)
    }

    fn fill(&self, _: &[Transfer]) -> Result<Filled> {
        Err(Self::refusal())
    }

    fn list(&self, _: &str) -> Result<Vec<(String, u64)>> {
        Ok(Vec::new())
    }

    fn remove(&self, _: &str) -> Result<Removed> {
        Ok(Removed::default())
    }
}

/// The disk of a txnstore server.
pub(super) struct Server {
    pub remote: Arc<Remote>,
    pub acting_as: Option<String>,
}

struct ServersFile(Arc<Server>, String);

impl Source for ServersFile {
    fn read(&self, part: Part) -> Result<(u64, Bytes)> {
        self.0.remote.read_file(&self.1, self.0.acting_as.as_deref(), part).map(|(size, bytes)| (size, bytes.into()))
    }
}

impl Objects for Server {
    fn open(self: Arc<Self>, url: &str) -> Box<dyn Source> {
        Box::new(ServersFile(self, url.to_owned()))
    }

    fn fill(&self, transfers: &[Transfer]) -> Result<Filled> {
        let send = |Transfer { from, to }: &Transfer| match from {
            Origin::Local(path) => self.remote.put_file(to, self.acting_as.as_deref(), path),
            Origin::Url(url) => self.remote.copy_file(to, self.acting_as.as_deref(), url),
        };
        parallel::map(transfers, AT_ONCE, send).map(|_| Filled::Whole)
    }

    fn list(&self, _: &str) -> Result<Vec<(String, u64)>> {
        Err(Error::invalid("a server's directories are not listed to its clients"))
    }

    fn remove(&self, url: &str) -> Result<Removed> {
        self.remote.delete_files(url, self.acting_as.as_deref()).map(|(files, bytes)| Removed { files, bytes })
    }
}
