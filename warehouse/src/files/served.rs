//! A server's side of the data-file routes. The core says which paths a client may touch.

use std::io::Write;
use std::path::{Path, PathBuf};

use txnstore_core::location::{Location, join};
use txnstore_core::operations::{AuthorizeFile, FileAction};
use txnstore_core::{Error, ErrorKind, Result, quoted};

use super::disk::{Syncs, link_or_copy, with_parents};
use super::{Disk, Drafts, EntryKind, Home, Nowhere, RealDisk, Removed, Source, failed};

/// A path in a table on this disk, which the store's user may use in one way.
pub struct ServedPath {
    home: Home,
    path: String,
}

impl ServedPath {
    pub fn new(store: &crate::Store, path: &str, action: FileAction) -> Result<Self> {
        let location =
            store.ops().authorize_file(AuthorizeFile { path: path.to_owned(), action, ..Default::default() })?;
        let (home, inside) = (store.home(&location)?, path[location.len() + 1..].to_owned());
        if Location::of(&home.root) == Location::Inside && action != FileAction::Delete {
            return Err(Nowhere::refusal());
        }
        // A link could lead out of the table.
        let is_link =
            |end| RealDisk.kind(&Path::new(&home.root).join(&inside[..end])).is_ok_and(|kind| kind == EntryKind::Other);
        if Location::of(&location).is_url()
            || inside.match_indices('/').map(|(end, _)| end).chain([inside.len()]).any(is_link)
        {
            return Err(Error::new(ErrorKind::NotFound, format!("{} is not a file on this server", quoted(path))));
        }
        Ok(Self { home, path: inside })
    }

    fn full(&self) -> PathBuf {
        Path::new(&self.home.root).join(&self.path)
    }

    pub fn open(&self) -> Result<Box<dyn Source>> {
        match RealDisk.kind(&self.full()) {
            Ok(EntryKind::File(_)) => self.home.volume.open(&self.home.resolve(&self.path)),
            _ => Err(Error::new(ErrorKind::NotFound, format!("the table has no file {}", quoted(&self.path)))),
        }
    }

    pub fn remove(self) -> Result<Removed> {
        self.home.remove(&[self.path])
    }

    /// The file appears, whole, only when the upload is finished.
    pub fn upload(self) -> Result<Upload> {
        let (drafts, draft) = self.draft()?;
        let file = drafts.volume.create_file(&draft).map_err(failed("create", &draft))?;
        Ok(Upload { target: self, file, draft, _drafts: drafts })
    }

    pub fn copy_from(self, source: &Self) -> Result<()> {
        source.open()?;
        let (_drafts, draft) = self.draft()?;
        link_or_copy(&RealDisk, &source.full(), &draft).and_then(|_| self.publish(&draft))
    }

    fn draft(&self) -> Result<(Drafts, PathBuf)> {
        let mut drafts = Drafts::new(&self.home)?;
        let draft = drafts.new_directory()?.join("upload");
        Ok((drafts, draft))
    }

    fn publish(&self, draft: &Path) -> Result<()> {
        let (path, mut syncs) = (self.full(), Syncs::default());
        // First, since a repeat may replace a file that an earlier attempt has made durable.
        RealDisk.sync(draft).map_err(failed("sync", draft))?;
        self.home.require_owned()?;
        with_parents(&RealDisk, &path, &|| RealDisk.rename(draft, &path)).map_err(failed("create", &path))?;
        syncs.new_file(&path, Path::new(&self.home.root));
        syncs.run(&RealDisk)
    }
}

/// A file on its way in. Dropping it leaves nothing.
pub struct Upload {
    target: ServedPath,
    file: Box<dyn Write + Send>,
    draft: PathBuf,
    _drafts: Drafts,
}

impl Upload {
    pub fn write(&mut self, bytes: &[u8]) -> Result<()> {
        self.file.write_all(bytes).map_err(failed("write", &self.draft))
    }

    /// `store` is asked again, since the write may have ended meanwhile.
    pub fn finish(self, store: &crate::Store) -> Result<()> {
        let path = join(&self.target.home.location, &self.target.path);
        store.ops().authorize_file(AuthorizeFile { path, action: FileAction::Write, ..Default::default() })?;
        self.target.publish(&self.draft)
    }
}
