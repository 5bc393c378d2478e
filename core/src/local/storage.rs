//! The records of a store that is a directory, in `txnstore.redb`.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use redb::{Builder, ConcurrencyMode};

use super::file::LockableFile;
use super::lock_file::Gate;
use crate::engine::without_panic;
use crate::error::{Error, ErrorKind, Result};
use crate::settings::Settings;
use crate::storage::{Changes, Redb, Storage, View, check_read_only, open_error};
use crate::sync::lock;

pub(super) const FILE_NAME: &str = "txnstore.redb";
const CACHE_BYTES: usize = 64 << 20;

/// A file up to this size has every page verified when it is opened, which costs little.
const VERIFIED_BYTES: u64 = 4 << 20;

pub(super) struct FileStorage {
    path: PathBuf,
    exclusive: bool,
    gate: Gate,
    /// `None` after a failure, since redb must then be opened again.
    redb: Mutex<Option<Arc<Redb>>>,
}

impl FileStorage {
    pub fn open(root: &Path, exclusive: bool, create: bool) -> Result<Self> {
        let storage = Self { path: root.join(FILE_NAME), exclusive, gate: Gate::new(root), redb: Mutex::default() };
        if create && !storage.path.exists() {
            storage.gate.pass(patience_to_open(), || storage.create_if_missing(root))?;
        }
        storage.redb()?;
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
        drop(Redb::on_backend(LockableFile::open(&unfinished, false)?)?);
        fs::rename(&unfinished, &self.path).map_err(failed)?;
        // The directories above may be new too; those that cannot be opened were there before.
        root.ancestors().map_while(|directory| File::open(directory).ok()).enumerate().try_for_each(
            |(level, directory)| {
                directory.sync_all().or_else(|cause| if level < 2 { Err(failed(cause)) } else { Ok(()) })
            },
        )
    }

    fn redb(&self) -> Result<Arc<Redb>> {
        let mut redb = lock(&self.redb);
        if let Some(redb) = &*redb {
            return Ok(redb.clone());
        }
        let opened = self.gate.pass(patience_to_open(), || without_panic(ErrorKind::Corrupted, || self.open_redb()));
        let opened = opened
            .map_err(|error| error.about(format!("cannot open {}", self.path.display())).with("path", &self.path))?;
        Ok(redb.insert(Arc::new(opened)).clone())
    }

    fn builder(&self) -> Builder {
        let mode = if self.exclusive { ConcurrencyMode::ExclusiveWriter } else { ConcurrencyMode::MultiWriter };
        let mut builder = Builder::new();
        builder.set_concurrency_mode(mode).set_cache_size(CACHE_BYTES);
        builder
    }

    fn look(&self, at_every_page: bool) -> Result<()> {
        let file = LockableFile::open(&self.path, false)?;
        match self.builder().set_check_integrity_on_open(at_every_page).open_read_only_with_backend(file) {
            Ok(database) => check_read_only(&database),
            // Its last user died. Opening it for writing verifies and repairs it.
            Err(redb::DatabaseError::RepairAborted) => Ok(()),
            Err(cause) => Err(open_error(cause)),
        }
    }

    fn open_redb(&self) -> Result<Redb> {
        // Opening for writing changes the file, so one that will be refused is first only read.
        self.look(fs::metadata(&self.path).is_ok_and(|file| file.len() <= VERIFIED_BYTES))?;
        Redb::existing(self.builder().create_with_backend(LockableFile::open(&self.path, false)?).map_err(open_error)?)
    }

    fn reopening_on_failure(&self, work: impl FnOnce(&Redb) -> Result<()>) -> Result<()> {
        let redb = self.redb()?;
        let result = work(&redb);
        let is_broken = |error: &Error| matches!(error.kind(), ErrorKind::Io | ErrorKind::OutcomeUnknown);
        if result.as_ref().is_err_and(is_broken) {
            lock(&self.redb).take_if(|current| Arc::ptr_eq(current, &redb));
        }
        result
    }
}

/// The store's own setting cannot be read before it is open.
fn patience_to_open() -> Duration {
    Duration::from_millis(Settings::default().busy_timeout_ms)
}

impl Storage for FileStorage {
    fn verify(&self) -> Result<()> {
        // An exclusive file cannot be opened a second time.
        if self.exclusive { Ok(()) } else { without_panic(ErrorKind::Corrupted, || self.look(true)) }
    }

    fn read(&self, work: &mut dyn FnMut(&dyn View) -> Result<()>) -> Result<()> {
        self.reopening_on_failure(|redb| redb.read(work))
    }

    fn write(&self, patience: Duration, work: &mut dyn FnMut(&dyn View) -> Result<Changes>) -> Result<()> {
        self.reopening_on_failure(|redb| match self.exclusive {
            true => redb.write(patience, work),
            false => self.gate.pass(patience, || redb.write(patience, work)),
        })
    }
}
