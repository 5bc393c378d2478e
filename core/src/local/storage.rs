//! The records of a store that is a directory, in `txnstore.redb`.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use super::file::LockableFile;
use super::host::{fill_random, place_of};
use super::lock_file::Gate;
use crate::engine::without_panic;
use crate::error::{Error, ErrorKind, Result};
use crate::settings::Settings;
use crate::storage::{Changes, Place, Sharing, Storage, StoreFile, View, format};
use crate::sync::lock;

pub(super) const FILE_NAME: &str = "txnstore.redb";

/// A file up to this size has every page verified when it is opened, which costs little.
const VERIFIED_BYTES: u64 = 4 << 20;

pub(super) struct FileStorage {
    path: PathBuf,
    sharing: Sharing,
    gate: Gate,
    /// `None` after a failure, since redb must then be opened again.
    file: Mutex<Option<Arc<StoreFile>>>,
}

impl FileStorage {
    pub fn open(root: &Path, exclusive: bool, create: bool) -> Result<Self> {
        let sharing = if exclusive { Sharing::Exclusive } else { Sharing::Processes };
        let storage = Self { path: root.join(FILE_NAME), sharing, gate: Gate::new(root), file: Mutex::default() };
        if create && !storage.path.exists() {
            storage.gate.pass(patience_to_open(), || storage.create_if_missing(root))?;
        }
        storage.file()?;
        Ok(storage)
    }

    /// A store appears whole, so that an empty file is known to be a damaged one.
    fn create_if_missing(&self, root: &Path) -> Result<()> {
        let failed = |cause: io::Error| Error::io(format!("create {}", self.path.display()), &cause);
        if self.path.try_exists().map_err(failed)? {
            return Ok(());
        }
        let unfinished = self.path.with_extension("new");
        File::create(&unfinished).map_err(failed)?;
        let mut secret = [0; 8];
        fill_random(&mut secret)?;
        StoreFile::create(LockableFile::open(&unfinished, false)?, u64::from_le_bytes(secret))?;
        fs::rename(&unfinished, &self.path).map_err(failed)?;
        // The directories above may be new too; those that cannot be opened were there before.
        root.ancestors().map_while(|directory| File::open(directory).ok()).enumerate().try_for_each(
            |(level, directory)| {
                directory.sync_all().or_else(|cause| if level < 2 { Err(failed(cause)) } else { Ok(()) })
            },
        )
    }

    fn file(&self) -> Result<Arc<StoreFile>> {
        let mut file = lock(&self.file);
        if let Some(file) = &*file {
            return Ok(file.clone());
        }
        let opened = self.at_the_gate(patience_to_open(), || {
            self.inspect(fs::metadata(&self.path).is_ok_and(|file| file.len() <= VERIFIED_BYTES))?;
            self.open_upgraded()
        });
        let opened = opened
            .map_err(|error| error.about(format!("cannot open {}", self.path.display())).with("path", &self.path))?;
        Ok(file.insert(Arc::new(opened)).clone())
    }

    /// An upgrade begins only in the hands of the file's sole user.
    fn open_upgraded(&self) -> Result<StoreFile> {
        let open = |sharing| StoreFile::open(LockableFile::open(&self.path, false)?, sharing);
        let (file, mut is_older) = (open(self.sharing)?, false);
        file.read(&mut |view| format::is_older(view).map(|found| is_older = found))?;
        if !is_older {
            return Ok(file);
        }
        drop(file);
        match open(Sharing::Exclusive) {
            Err(error) if error.kind() == ErrorKind::Unavailable => return Err(format::in_use_by_older_release()),
            alone => alone?.write(Duration::ZERO, &mut |_| Ok(format::begin_upgrade()))?,
        }
        open(self.sharing)
    }

    fn at_the_gate<T>(&self, patience: Duration, work: impl FnOnce() -> Result<T>) -> Result<T> {
        self.gate.pass(patience, || without_panic(ErrorKind::Corrupted, work))
    }

    fn inspect(&self, at_every_page: bool) -> Result<()> {
        let inspect = |sharing| StoreFile::inspect(LockableFile::open(&self.path, false)?, sharing, at_every_page);
        if at_every_page && self.sharing == Sharing::Processes {
            // redb verifies its map of free pages only for a file's sole user, which its first opener is.
            match inspect(Sharing::Exclusive) {
                Ok(true) => return Ok(()),
                Err(error) if error.kind() != ErrorKind::Unavailable => return Err(error),
                _ => {}
            }
        }
        inspect(self.sharing).map(drop)
    }

    fn reopening_on_failure(&self, work: impl FnOnce(&StoreFile) -> Result<()>) -> Result<()> {
        let file = self.file()?;
        let result = work(&file);
        let is_broken = |error: &Error| matches!(error.kind(), ErrorKind::Io | ErrorKind::OutcomeUnknown);
        if result.as_ref().is_err_and(is_broken) {
            lock(&self.file).take_if(|current| Arc::ptr_eq(current, &file));
        }
        result
    }
}

/// The store's own setting cannot be read before it is open.
fn patience_to_open() -> Duration {
    Duration::from_millis(Settings::default().busy_timeout_ms)
}

impl Storage for FileStorage {
    fn place(&self) -> Result<Option<Place>> {
        self.path.parent().map(place_of).transpose()
    }

    fn verify(&self) -> Result<()> {
        match self.sharing {
            // It cannot be opened a second time.
            Sharing::Exclusive => Ok(()),
            Sharing::Processes => without_panic(ErrorKind::Corrupted, || {
                StoreFile::verify_pages(LockableFile::open(&self.path, false)?)?;
                self.gate.pass(patience_to_open(), || self.inspect(false))
            }),
        }
    }

    fn read(&self, work: &mut dyn FnMut(&dyn View) -> Result<()>) -> Result<()> {
        self.reopening_on_failure(|file| file.read(work))
    }

    fn write(&self, patience: Duration, work: &mut dyn FnMut(&dyn View) -> Result<Changes>) -> Result<()> {
        self.reopening_on_failure(|file| match self.sharing {
            Sharing::Exclusive => without_panic(ErrorKind::Corrupted, || file.write(patience, work)),
            Sharing::Processes => self.at_the_gate(patience, || file.write(patience, work)),
        })
    }
}

impl Drop for FileStorage {
    fn drop(&mut self) {
        if let Some(file) = lock(&self.file).take().filter(|file| file.has_written()) {
            // The journal keeps its commits if this fails.
            let _ = self.at_the_gate(Duration::ZERO, || file.fold());
        }
    }
}
