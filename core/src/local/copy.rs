//! The file of a backup's records.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use super::host::Machine;
use super::storage::FileStorage;
use crate::db::Db;
use crate::error::Result;
use crate::handles::Store;
use crate::storage::Storage;
use crate::upgrade;
use crate::upkeep::backup::{self, CopiedTable};

impl Store {
    /// The first half of a backup: makes a store with these records in an empty directory, and
    /// gives the tables whose files must follow. A snapshot that is older must keep those files.
    #[doc(hidden)]
    pub fn copy_records(&self, directory: &Path) -> Result<Vec<CopiedTable>> {
        let (copy, mut tables) = (FileStorage::open(directory, true, true)?, Vec::new());
        self.ops().connection().export(&mut |mut page| {
            copy.write(Duration::ZERO, &mut |_| Ok(page.drain(..).map(|(key, value)| (key, Some(value))).collect()))
        })?;
        let machine = Machine::new(directory, None, None)?;
        upgrade::finish(&copy, &machine)?;
        copy.write(Duration::ZERO, &mut |view| {
            let mut db = Db::new(view, &machine, Arc::default())?;
            tables = backup::cut_loose(&mut db)?;
            Ok(db.into_changes())
        })?;
        // What was just removed must not stay in the file.
        copy.vacuum(Duration::ZERO).map(|()| tables)
    }
}
