//! The file of a backup's records.

use std::path::Path;

use super::host::Machine;
use super::storage::FileStorage;
use crate::copying::copy_records;
use crate::error::Result;
use crate::handles::Store;
use crate::upkeep::backup::CopiedTable;

impl Store {
    /// The first half of a backup: makes a store with these records in an empty directory, and
    /// gives the tables whose files must follow. A snapshot that is older must keep those files.
    #[doc(hidden)]
    pub fn copy_records(&self, directory: &Path) -> Result<Vec<CopiedTable>> {
        let copy = FileStorage::open(directory, true, true)?;
        copy_records(self.ops().connection(), &copy, &Machine::new(directory, None, None)?)
    }
}
