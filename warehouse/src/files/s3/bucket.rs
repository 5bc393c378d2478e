//! One bucket. Nothing here depends on a rename, or on the order of a listing.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use bytes::Bytes;
use futures_util::{StreamExt, TryStreamExt, stream};
use object_store::path::Path as Key;
use object_store::{ObjectMeta, ObjectStore, ObjectStoreExt, PutPayload};
use txnstore_core::location::join;
use txnstore_core::{Error, ErrorKind, MARKS, Result};

use super::Options;
use super::client::{Client, despite_cancellation};
use super::create::{Creator, Outcome};
use crate::files::objects::{self, AT_ONCE};
use crate::files::{Filled, Part, Placement, Removed, Source, Volume};
use crate::parallel;

/// A mark cannot be renamed, so those that it replaces are deleted once there are this many.
const SPENT_MARKS: usize = 16;

pub(super) struct Bucket {
    client: Arc<Client>,
    creator: Creator,
}

impl Bucket {
    pub fn new(name: &str, options: &Options) -> Result<Self> {
        let settings = options.settings()?;
        let (conditions, parts_need_bytes) = (settings.conditions, settings.parts_need_bytes);
        let client = Arc::new(Client::new(name, settings)?);
        Ok(Self { creator: Creator::new(client.clone(), conditions, parts_need_bytes)?, client })
    }

    fn below(&self, url: &str, at_most: usize) -> Result<Vec<ObjectMeta>> {
        let key = self.client.key(url)?;
        self.client.run("list", url, self.client.s3.list(Some(&key)).take(at_most).try_collect())
    }

    /// A file, or all that is below a directory.
    fn remove_below(&self, url: &str) -> Result<Removed> {
        let (key, mut objects) = (self.client.key(url)?, self.below(url, usize::MAX)?);
        if objects.is_empty() {
            match self.client.run("find", url, self.client.s3.head(&key)) {
                // Some servers answer for a folder as for an empty object, and no data file is empty.
                Ok(object) if object.size > 0 => objects.push(object),
                Err(error) if error.kind() != ErrorKind::NotFound => return Err(error),
                _ => return Ok(Removed::default()),
            }
        }
        let removed = Removed { files: objects.len() as u64, bytes: objects.iter().map(|object| object.size).sum() };
        self.delete(url, objects.into_iter().map(|object| object.location).collect()).map(|()| removed)
    }

    fn delete(&self, url: &str, keys: Vec<Key>) -> Result<()> {
        let deletions = self.client.s3.delete_stream(stream::iter(keys).map(Ok).boxed());
        self.client.run("delete", url, deletions.try_collect::<Vec<_>>()).map(drop)
    }
}

struct Object(Arc<Client>, String);

impl Source for Object {
    fn read(&self, part: Part) -> Result<(u64, Bytes)> {
        self.0.read(&self.1, part)
    }
}

impl Volume for Bucket {
    fn open(&self, url: &str) -> Result<Box<dyn Source>> {
        Ok(Box::new(Object(self.client.clone(), url.to_owned())))
    }

    fn place(&self, root: &str, placements: &[Placement]) -> Result<Filled> {
        let transfers = objects::transfers(placements, |path| join(root, path));
        let (created, taken) = (Mutex::new(Vec::new()), OnceLock::new());
        let sent = parallel::map(&transfers, AT_ONCE, |transfer| {
            match self.creator.create(transfer)? {
                Outcome::Created => {
                    created.lock().unwrap_or_else(PoisonError::into_inner).push(self.client.key(&transfer.to)?);
                }
                Outcome::Renewed => {}
                Outcome::Taken => {
                    // Only to stop the other transfers.
                    return Err(Error::invalid(taken.get_or_init(|| transfer.to.clone())));
                }
            }
            Ok(())
        });
        let Some(taken) = taken.get() else { return sent.map(|_| Filled::Whole) };
        let created = created.into_inner().unwrap_or_else(PoisonError::into_inner);
        if let Err(error) = despite_cancellation(|| self.delete(taken, created)) {
            tracing::warn!(target: "txnstore", "cannot leave {taken} to its writer: {error}");
        }
        Ok(Filled::Taken(taken.clone()))
    }

    fn walk(&self, url: &str) -> Result<Vec<(String, u64)>> {
        let (prefix, objects) = (self.client.key(url)?, self.below(url, usize::MAX)?);
        let inside = |object: &ObjectMeta| {
            let path = object.location.as_ref().strip_prefix(prefix.as_ref())?.trim_start_matches('/');
            (!path.is_empty()).then(|| (path.to_owned(), object.size))
        };
        let found: Vec<_> = objects.iter().filter_map(inside).collect();
        // Some tools mark a folder with an empty object of just its name.
        let folders: BTreeSet<_> =
            found.iter().flat_map(|(path, _)| path.match_indices('/').map(|(end, _)| path[..end].to_owned())).collect();
        Ok(found.into_iter().filter(|(path, size)| *size > 0 || !folders.contains(path)).collect())
    }

    fn holds_anything(&self, url: &str) -> Result<bool> {
        Ok(!self.below(url, 1)?.is_empty())
    }

    fn shows_marks(&self) -> bool {
        true
    }

    /// It follows an operation that has taken effect, so it is not cut short.
    fn put_mark(&self, root: &str, name: &str, replaced: &[String]) -> Result<()> {
        let url = format!("{root}/{MARKS}/{name}");
        let key = self.client.key(&url)?;
        despite_cancellation(|| self.client.run("write", &url, self.client.s3.put(&key, PutPayload::new())))?;
        if replaced.len() < SPENT_MARKS { Ok(()) } else { self.remove_marks(root, replaced) }
    }

    fn remove_marks(&self, root: &str, names: &[String]) -> Result<()> {
        let urls: Vec<_> = names.iter().map(|name| format!("{root}/{MARKS}/{name}")).collect();
        let keys = urls.iter().map(|url| self.client.key(url)).collect::<Result<_>>()?;
        urls.first().map_or(Ok(()), |first| self.delete(first, keys))
    }

    fn remove(&self, root: &str, paths: &[String]) -> Result<Removed> {
        objects::remove_each(paths, |path| self.remove_below(&join(root, path)))
    }
}
