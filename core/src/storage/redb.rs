//! The seam on redb. Everything is in one redb table, since each further table that a commit
//! touches costs more dirty pages. redb does not test its checksums as it reads, so each value ends
//! in one of ours.

use std::time::Duration;
use std::{fmt, io};

use redb::{
    AccessGuard, BackendError, Database, DatabaseError, ReadOnlyDatabase, ReadableDatabase, ReadableTable, Table,
    TableDefinition, WriteTransaction, backends::InMemoryBackend,
};
use twox_hash::XxHash64;

use super::{Changes, Entry, Storage, View, catching_damage, format, outcome_unknown};
use crate::error::{Error, ErrorKind, Reason, Result};

const RECORDS: TableDefinition<&[u8], &[u8]> = TableDefinition::new("txnstore");
/// It is there only within a rewrite's transaction.
const COPY: TableDefinition<&[u8], &[u8]> = TableDefinition::new("copy");

/// Records in a redb database.
pub struct Redb(Option<Opened>);

enum Opened {
    ToWrite(Database),
    ToRead(ReadOnlyDatabase),
}

impl Redb {
    /// A store that keeps nothing.
    pub fn in_memory() -> Result<Self> {
        let redb = Self::new(Database::builder().create_with_backend(InMemoryBackend::new()).map_err(open_error)?);
        redb.write(Duration::ZERO, &mut |_| Ok(format::stamp())).map(|()| redb)
    }

    pub(super) fn new(database: Database) -> Self {
        Self(Some(Opened::ToWrite(database)))
    }

    pub(super) fn read_only(database: ReadOnlyDatabase) -> Self {
        Self(Some(Opened::ToRead(database)))
    }

    fn database(&self) -> Result<&Database> {
        match &self.0 {
            Some(Opened::ToWrite(database)) => Ok(database),
            Some(Opened::ToRead(_)) => Err(Error::read_only()),
            None => Err(Error::closed()),
        }
    }

    /// A commit in two phases begins only once all its pages are written, so one that lacks room for them has not landed.
    fn begin_write(&self) -> Result<WriteTransaction> {
        let mut txn = self.database()?.begin_write().map_err(failure)?;
        txn.set_two_phase_commit(true);
        Ok(txn)
    }

    /// Runs `work` while the latest commit is being read here, and no opener can make another, not even by closing.
    pub(super) fn without_writers<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        let txn = self.begin_write()?;
        let _latest = self.database()?.begin_read().map_err(failure)?;
        let result = work()?;
        txn.abort().map(|()| result).map_err(failure)
    }

    /// Moves every record to a new page, with these changes.
    pub(super) fn rewrite(&self, changes: &Changes) -> Result<()> {
        let txn = self.begin_write()?;
        let (records, mut copy) = (txn.open_table(RECORDS).map_err(failure)?, txn.open_table(COPY).map_err(failure)?);
        for entry in records.iter().map_err(failure)? {
            let (key, value) = entry.map_err(failure)?;
            copy.insert(key.value(), value.value()).map_err(failure)?;
        }
        apply(changes, &mut copy)?;
        txn.delete_table(records).and_then(|_| txn.rename_table(copy, RECORDS)).map_err(failure)?;
        txn.commit().map_err(failure)
    }

    /// For a file's only user, redb frees a commit's old pages at once, and notes that in pages which
    /// no durable commit names. After a commit that frees nothing there are none of those.
    pub(super) fn settle(&self) -> Result<()> {
        self.begin_write()?.commit().map_err(failure)
    }
}

/// Closing commits, so it panics on damage as a write does, and after any write that has panicked.
impl Drop for Redb {
    fn drop(&mut self) {
        let database = self.0.take();
        let _ = catching_damage(|| {
            drop(database);
            Ok(())
        });
    }
}

pub(super) fn read_database(
    database: &impl ReadableDatabase,
    work: &mut dyn FnMut(&dyn View) -> Result<()>,
) -> Result<()> {
    work(&Records(&database.begin_read().map_err(failure)?.open_table(RECORDS).map_err(failure)?))
}

impl Storage for Redb {
    fn read(&self, work: &mut dyn FnMut(&dyn View) -> Result<()>) -> Result<()> {
        match &self.0 {
            Some(Opened::ToRead(database)) => read_database(database, work),
            _ => read_database(self.database()?, work),
        }
    }

    fn write(&self, _: Duration, work: &mut dyn FnMut(&dyn View) -> Result<Changes>) -> Result<()> {
        let txn = self.begin_write()?;
        let mut table = txn.open_table(RECORDS).map_err(failure)?;
        let changes = work(&Records(&table))?;
        apply(&changes, &mut table)?;
        drop(table);
        if changes.is_empty() {
            return txn.abort().map_err(failure);
        }
        txn.commit().map_err(|cause| match cause.into() {
            redb::Error::Io(cause) if NoRoomForPage::behind(&cause).is_some() => failure(redb::Error::Io(cause)),
            cause => outcome_unknown(failure(cause)),
        })
    }
}

fn apply(changes: &Changes, table: &mut Table<&[u8], &[u8]>) -> Result<()> {
    for (key, value) in changes {
        match value {
            Some(value) => table.insert(key.as_slice(), [value.as_slice(), &checksum(key, value)].concat().as_slice()),
            None => table.remove(key.as_slice()),
        }
        .map_err(failure)?;
    }
    Ok(())
}

/// A full disk, met in writing any page but redb's header.
#[derive(Debug)]
pub(super) struct NoRoomForPage(pub io::Error);

impl NoRoomForPage {
    fn behind(cause: &io::Error) -> Option<&io::Error> {
        cause.get_ref()?.downcast_ref().map(|Self(cause)| cause)
    }
}

impl fmt::Display for NoRoomForPage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl std::error::Error for NoRoomForPage {}

struct Records<'a, T>(&'a T);

fn checksum(key: &[u8], value: &[u8]) -> [u8; 4] {
    (XxHash64::oneshot(XxHash64::oneshot(0, key), value) as u32).to_be_bytes()
}

fn checked(key: &[u8], stored: &[u8]) -> Result<Vec<u8>> {
    match stored.split_last_chunk() {
        Some((value, sum)) if *sum == checksum(key, value) => Ok(value.to_vec()),
        _ => Err(Error::new(ErrorKind::Corrupted, "the store is damaged: a record fails its checksum")),
    }
}

/// A rule calls these, and damage is no fault of that rule's.
impl<T: ReadableTable<&'static [u8], &'static [u8]>> View for Records<'_, T> {
    fn get(&self, key: &[u8]) -> Result<Option<Vec<u8>>> {
        catching_damage(|| self.0.get(key).map_err(failure)?.map(|value| checked(key, value.value())).transpose())
    }

    fn range(&self, start: &[u8], end: &[u8], reverse: bool, limit: usize) -> Result<Vec<Entry>> {
        catching_damage(|| {
            let mut range = self.0.range(start..end).map_err(failure)?;
            let entries = std::iter::from_fn(|| if reverse { range.next_back() } else { range.next() }).take(limit);
            let own = |(key, value): (AccessGuard<&[u8]>, AccessGuard<&[u8]>)| {
                Ok((key.value().to_vec(), checked(key.value(), value.value())?))
            };
            entries.map(|entry| own(entry.map_err(failure)?)).collect()
        })
    }
}

pub(super) fn backend_failure(cause: BackendError) -> Error {
    failure(redb::StorageError::from(cause))
}

pub(super) fn open_error(cause: DatabaseError) -> Error {
    let why = match cause {
        DatabaseError::DatabaseAlreadyOpen => "it is already open, and one of the two openers asks for exclusive use",
        DatabaseError::LockProtocolMismatch => "another release of txnstore has it open, and the two cannot share it",
        cause => return failure(cause),
    };
    Error::new(ErrorKind::Unavailable, why).because(Reason::InUse)
}

fn failure(cause: impl Into<redb::Error>) -> Error {
    match cause.into() {
        redb::Error::Io(cause) => match cause.kind() {
            io::ErrorKind::InvalidData | io::ErrorKind::UnexpectedEof => format::not_a_store(),
            io::ErrorKind::TimedOut => Error::new(ErrorKind::Unavailable, cause.to_string()),
            _ => Error::io("use the store's file", NoRoomForPage::behind(&cause).unwrap_or(&cause)),
        },
        redb::Error::TableDoesNotExist(_) | redb::Error::TableTypeMismatch(_) => format::not_a_store(),
        cause @ (redb::Error::Corrupted(_) | redb::Error::UpgradeRequired(_)) => {
            Error::new(ErrorKind::Corrupted, format!("the store's file is damaged ({cause})"))
        }
        cause => Error::new(ErrorKind::Io, format!("cannot use the store's file: {cause}")),
    }
}
