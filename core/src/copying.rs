//! Copies of the records, on every host: the first half of a backup, and those in memory of a store that cannot be written.

use std::sync::Arc;
use std::time::Duration;

use redb::StorageBackend;

use crate::db::Db;
use crate::error::{Error, Result};
use crate::host::Host;
use crate::operations::Connection;
use crate::storage::{Changes, Entry, Redb, Sharing, Storage, StoreFile, View, for_each_page};
use crate::upgrade;
use crate::upkeep::backup::{self, CopiedTable};

/// Fills a storage that has no records, and gives the tables whose files must follow. A snapshot
/// that is older must keep those files.
pub fn copy_records(source: &dyn Connection, copy: &dyn Storage, host: &dyn Host) -> Result<Vec<CopiedTable>> {
    source.export(&mut |page| put(copy, page))?;
    upgrade::finish(copy, host)?;
    let mut tables = Vec::new();
    copy.write(Duration::ZERO, &mut |view| {
        let mut db = Db::new(view, host, Arc::default())?;
        tables = backup::cut_loose(&mut db)?;
        Ok(db.into_changes())
    })?;
    // What was just removed must not stay in the file.
    copy.vacuum(Duration::ZERO).map(|()| tables)
}

fn put(storage: &dyn Storage, mut page: Vec<Entry>) -> Result<()> {
    storage.write(Duration::ZERO, &mut |_| Ok(page.drain(..).map(|(key, value)| (key, Some(value))).collect()))
}

/// The records of a file that is not to be changed.
pub enum Readable {
    /// It shows what writers go on to commit.
    InPlace(Box<StoreFile>),
    /// A copy in memory of one state, since the file is of an earlier format.
    Upgraded(Redb),
    /// The same, since the file's last writer has died. It is sound unless another came while it was made.
    Repaired(Redb),
}

impl Readable {
    pub fn open<B: StorageBackend>(
        file: impl Fn() -> Result<B>,
        sharing: Sharing,
        has_writers: bool,
        host: &dyn Host,
    ) -> Result<Self> {
        let in_memory = |source: &StoreFile| {
            let copy = Redb::in_memory()?;
            source.read(&mut |view| for_each_page(view, &mut |page| put(&copy, page)))?;
            upgrade::finish(&copy, host).map(|()| copy)
        };
        let Some(in_place) = StoreFile::open_to_read(file()?, sharing, has_writers)? else {
            return in_memory(&StoreFile::repaired_in_memory(file()?)?).map(Self::Repaired);
        };
        let mut is_older = false;
        in_place.read(&mut |view| upgrade::is_due(view).map(|found| is_older = found))?;
        if is_older { in_memory(&in_place).map(Self::Upgraded) } else { Ok(Self::InPlace(Box::new(in_place))) }
    }

    pub fn is_copy(&self) -> bool {
        !matches!(self, Self::InPlace(_))
    }
}

impl Storage for Readable {
    fn read(&self, work: &mut dyn FnMut(&dyn View) -> Result<()>) -> Result<()> {
        match self {
            Self::InPlace(file) => file.read(work),
            Self::Upgraded(copy) | Self::Repaired(copy) => copy.read(work),
        }
    }

    fn write(&self, _: Duration, _: &mut dyn FnMut(&dyn View) -> Result<Changes>) -> Result<()> {
        Err(Error::read_only())
    }

    fn is_read_only(&self) -> bool {
        true
    }
}
