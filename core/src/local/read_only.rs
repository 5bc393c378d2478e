//! The records of a store that is a directory, for an opener that writes nothing.

use std::fs::Metadata;
use std::ops::Bound::{Excluded, Included};
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use redb::StorageBackend;

use super::RECORDS_FILE;
use super::file::SIGNS_OF_LIFE;
use super::host::place_of;
use super::records_file::{Access, RecordsFile};
use crate::copying::Readable;
use crate::error::{Error, ErrorKind, Result};
use crate::host::ManualClock;
use crate::storage::{Changes, Place, Sharing, Storage, StoreFile, View, catching_damage};
use crate::sync::lock;

/// A copy is taken again if a writer has come in the middle of it.
const ATTEMPTS: usize = 5;

pub(super) struct ReadOnlyStorage {
    records: RecordsFile,
    /// With the file's stamp when it was opened. `None` after a failure.
    opened: Mutex<Option<(Arc<Readable>, Stamp)>>,
}

type Stamp = (u64, i64, i64);

fn stamp(file: &Metadata) -> Stamp {
    (file.len(), file.mtime(), file.mtime_nsec())
}

impl ReadOnlyStorage {
    pub fn open(root: &Path) -> Result<Self> {
        let storage =
            Self { records: RecordsFile::find(root.join(RECORDS_FILE), Access::Read)?, opened: Mutex::default() };
        storage.current().map(|_| storage)
    }

    pub fn records(&self) -> &RecordsFile {
        &self.records
    }

    fn current(&self) -> Result<Arc<Readable>> {
        let (mut opened, now) = (lock(&self.opened), stamp(&self.records.in_place()?));
        if let Some((readable, _)) = opened.as_ref().filter(|(readable, then)| !readable.is_copy() || *then == now) {
            return Ok(readable.clone());
        }
        *opened = None;
        let (readable, stamp) = self.open_anew().map_err(|error| self.records.cannot_open(error))?;
        Ok(opened.insert((Arc::new(readable), stamp)).0.clone())
    }

    fn open_anew(&self) -> Result<(Readable, Stamp)> {
        for _ in 0..ATTEMPTS {
            let before = stamp(&self.records.in_place()?);
            let signs =
                self.records.open()?.query_lock_range(Included(SIGNS_OF_LIFE.start), Excluded(SIGNS_OF_LIFE.end));
            let (has_writers, clock) = (signs.unwrap_or(false), ManualClock::new(before.1.max(0) as u64 * 1000));
            let opened =
                catching_damage(|| Readable::open(|| self.records.open(), Sharing::Processes, has_writers, &clock));
            let is_consistent = opened.as_ref().is_ok_and(|readable| !matches!(readable, Readable::Repaired(_)));
            if is_consistent || stamp(&self.records.in_place()?) == before {
                return opened.map(|readable| (readable, before));
            }
        }
        Err(Error::new(ErrorKind::Unavailable, "another process keeps changing it while it is repaired; try again"))
    }
}

impl Storage for ReadOnlyStorage {
    fn read(&self, work: &mut dyn FnMut(&dyn View) -> Result<()>) -> Result<()> {
        let result = self.current()?.read(work);
        if result.as_ref().is_err_and(|error| error.kind() == ErrorKind::Io) {
            lock(&self.opened).take();
        }
        result
    }

    fn write(&self, _: Duration, _: &mut dyn FnMut(&dyn View) -> Result<Changes>) -> Result<()> {
        Err(Error::read_only())
    }

    fn is_read_only(&self) -> bool {
        true
    }

    fn place(&self) -> Result<Option<Place>> {
        place_of(self.records.directory()).map(Some)
    }

    fn verify(&self) -> Result<()> {
        StoreFile::verify_pages(self.records.open()?)
    }
}
