//! The records of a store that is a directory, in `txnstore.redb`.

use std::fs::{self, File};
use std::io;
use std::path::Path;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use super::RECORDS_FILE;
use super::file::{LockableFile, punch_hole};
use super::file_locks::Gate;
use super::host::{fill_random, place_of};
use super::records_file::{Access, RecordsFile};
use super::reserve::Reserve;
use crate::api::Settings;
use crate::error::{Error, ErrorKind, Reason, Result};
use crate::interrupt;
use crate::storage::{
    Changes, Place, Sharing, Storage, StoreFile, View, catching_damage, format, outcome_unknown, reader_in_the_way,
};
use crate::sync::{Deadline, lock};

/// A file up to this size has every page verified when it is opened, which costs little.
const VERIFIED_BYTES: u64 = 4 << 20;

/// How often to look whether those in the way are done.
const PAUSE: Duration = Duration::from_millis(10);

/// An opener that was dropped without `close` keeps the file until its last heartbeat has ended.
const TIME_TO_LET_GO: Duration = Duration::from_millis(500);

pub(super) struct FileStorage {
    records: RecordsFile,
    sharing: Sharing,
    gate: Gate,
    reserve: Reserve,
    /// `None` after a failure, since redb must then be opened again.
    file: Mutex<Option<Arc<StoreFile>>>,
}

impl FileStorage {
    pub fn open(root: &Path, exclusive: bool, create: bool) -> Result<Self> {
        let path = root.join(RECORDS_FILE);
        if create && !path.exists() {
            create_if_missing(&path)?;
        }
        let records = RecordsFile::find(path, Access::Write)?;
        let sharing = if exclusive { Sharing::Exclusive } else { Sharing::Processes };
        let (gate, reserve) = (Gate::new(records.clone()), Reserve::of(root));
        let storage = Self { records, sharing, gate, reserve, file: Mutex::default() };
        let deadline = Deadline::after(TIME_TO_LET_GO);
        while let Err(error) = storage.file() {
            if !error.is(Reason::InUse) || deadline.remaining().is_none() {
                return Err(error);
            }
            std::thread::sleep(PAUSE);
        }
        // A store on a full disk opens all the same.
        let _ = storage.require_room();
        Ok(storage)
    }

    pub fn records(&self) -> &RecordsFile {
        &self.records
    }

    fn file(&self) -> Result<Arc<StoreFile>> {
        let mut file = lock(&self.file);
        if let Some(file) = &*file {
            return Ok(file.clone());
        }
        let opened = self.at_the_gate(patience_to_open(), || {
            let is_small = self.records.in_place()?.len() <= VERIFIED_BYTES;
            self.begin_upgrade_if_older(is_small)?;
            self.inspect(is_small)?;
            StoreFile::open(self.for_writing()?, self.sharing)
        });
        let opened = opened.map_err(|error| self.records.cannot_open(error))?;
        Ok(file.insert(Arc::new(opened)).clone())
    }

    fn for_writing(&self) -> Result<LockableFile> {
        Ok(self.records.open()?.spending(self.reserve.clone()))
    }

    /// Only in the hands of the file's sole user. Until then nothing else may be done with it, since
    /// the processes of an older release queue at another gate.
    fn begin_upgrade_if_older(&self, at_every_page: bool) -> Result<()> {
        let is_older = StoreFile::is_older(self.records.open()?)?;
        if is_older == Some(false) {
            return Ok(());
        }
        let alone = StoreFile::inspect(self.records.open()?, Sharing::Exclusive, at_every_page)
            .and_then(|_| StoreFile::open(self.for_writing()?, Sharing::Exclusive));
        let alone = match alone {
            Err(error) if error.is(Reason::InUse) => {
                let is_older = is_older.map_or_else(|| self.is_older_once_repaired(), Ok)?;
                return if is_older { Err(format::in_use_by_older_release()) } else { Ok(()) };
            }
            alone => alone?,
        };
        // An older release kept no reserve, and the first commit needs new pages.
        if self.require_room().is_err_and(|error| error.is(Reason::DiskFull)) {
            alone.lend_room(&|bytes| punch_hole(&self.records.file, bytes))?;
        }
        alone.write(Duration::ZERO, &mut |view| {
            Ok(if format::is_older(view)? { format::begin_upgrade() } else { Changes::new() })
        })
    }

    /// For a file whose writers have all died while a read-only opener has it, which cannot repair it.
    fn is_older_once_repaired(&self) -> Result<bool> {
        StoreFile::inspect(self.records.open()?, Sharing::Processes, false)?;
        let (file, mut is_older) = (StoreFile::open(self.for_writing()?, Sharing::Processes)?, false);
        file.read(&mut |view| format::is_older(view).map(|found| is_older = found)).map(|()| is_older)
    }

    fn at_the_gate<T>(&self, patience: Duration, work: impl FnOnce() -> Result<T>) -> Result<T> {
        self.gate.pass(patience, || catching_damage(work))
    }

    fn inspect(&self, at_every_page: bool) -> Result<()> {
        let inspect = |sharing| StoreFile::inspect(self.records.open()?, sharing, at_every_page);
        if at_every_page && self.sharing == Sharing::Processes {
            // redb verifies its map of free pages only for a file's sole user, which its first opener is.
            match inspect(Sharing::Exclusive) {
                Ok(true) => return Ok(()),
                Err(error) if !error.is(Reason::InUse) => return Err(error),
                _ => {}
            }
        }
        inspect(self.sharing).map(drop)
    }

    fn reopening_on_failure<T>(&self, work: impl FnOnce(&StoreFile) -> Result<T>) -> Result<T> {
        self.records.in_place()?;
        let file = self.file()?;
        let result = work(&file);
        let is_broken = |error: &Error| matches!(error.kind(), ErrorKind::Io | ErrorKind::OutcomeUnknown);
        if result.as_ref().is_err_and(is_broken) {
            lock(&self.file).take_if(|current| Arc::ptr_eq(current, &file));
        }
        result
    }

    fn as_only_writer<T>(&self, patience: Duration, work: impl FnOnce(&StoreFile) -> Result<T>) -> Result<T> {
        self.reopening_on_failure(|file| match self.sharing {
            Sharing::Exclusive => catching_damage(|| work(file)),
            Sharing::Processes => self.at_the_gate(patience, || work(file)),
        })
    }

    /// Others may write while it waits.
    fn wipe(&self, patience: Duration) -> Result<()> {
        let deadline = Deadline::after(patience);
        while !self.as_only_writer(patience, |file| file.wipe(&|bytes| punch_hole(&self.records.file, bytes)))? {
            deadline.remaining().ok_or_else(reader_in_the_way)?;
            interrupt::check()?;
            std::thread::sleep(PAUSE);
        }
        Ok(())
    }
}

/// A store appears whole, so that an empty file is known to be a damaged one. Those who create it
/// at once queue at the gate of the unfinished file, which is the store's gate once it has its name.
fn create_if_missing(path: &Path) -> Result<()> {
    let failed = |cause: io::Error| Error::io(format!("create {}", path.display()), &cause);
    let unfinished = RecordsFile::find(path.with_extension("new"), Access::Create)?;
    let mut is_renamed = false;
    let created = Gate::new(unfinished.clone()).pass(patience_to_open(), || {
        unfinished.in_place()?;
        if path.try_exists().map_err(failed)? {
            return fs::remove_file(&unfinished.path).map_err(failed);
        }
        unfinished.file.set_len(0).map_err(failed)?;
        let mut secret = [0; 8];
        fill_random(&mut secret)?;
        StoreFile::create(unfinished.open()?, u64::from_le_bytes(secret))?;
        fs::rename(&unfinished.path, path).map_err(failed)?;
        is_renamed = true;
        // The directories above may be new too; those that cannot be opened were there before.
        let directories = unfinished.directory().ancestors().map_while(|directory| File::open(directory).ok());
        directories.enumerate().try_for_each(|(level, directory)| {
            directory.sync_all().or_else(|cause| if level < 2 { Err(failed(cause)) } else { Ok(()) })
        })
    });
    // If another was first, the unfinished file has lost its name.
    if !is_renamed && path.exists() { Ok(()) } else { created }
}

/// The store's own setting cannot be read before it is open.
fn patience_to_open() -> Duration {
    Duration::from_millis(Settings::default().busy_timeout_ms)
}

impl Storage for FileStorage {
    fn place(&self) -> Result<Option<Place>> {
        place_of(self.records.directory()).map(Some)
    }

    fn verify(&self) -> Result<()> {
        // An exclusive file cannot be opened a second time.
        if self.sharing == Sharing::Exclusive {
            return Ok(());
        }
        StoreFile::verify_pages(self.records.open()?)?;
        self.at_the_gate(patience_to_open(), || self.inspect(false))
    }

    fn read(&self, work: &mut dyn FnMut(&dyn View) -> Result<()>) -> Result<()> {
        self.reopening_on_failure(|file| file.read(work))
    }

    fn write(&self, patience: Duration, work: &mut dyn FnMut(&dyn View) -> Result<Changes>) -> Result<()> {
        self.as_only_writer(patience, |file| file.write(patience, work))?;
        // Again, since it may have lost its name in the middle of the commit.
        self.records.in_place().map(drop).map_err(outcome_unknown)
    }

    fn require_room(&self) -> Result<()> {
        self.reserve.refill(&self.records.in_place()?)
    }

    fn vacuum(&self, patience: Duration) -> Result<()> {
        self.reserve.lend_to(|| match self.as_only_writer(patience, StoreFile::rewrite) {
            Err(error) if error.is(Reason::DiskFull) => {
                // The unfinished copy holds all the room that there was.
                let _ = self.wipe(patience);
                Err(error)
            }
            rewritten => rewritten.and_then(|()| self.wipe(patience)),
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
