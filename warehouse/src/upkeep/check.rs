//! Checks the store's records against one another, and each live data file against its record.

use txnstore_core::Result;
use txnstore_core::operations::{DataFile, Directory, TableInfo};
use txnstore_core::sessions::block_on;

use crate::Store;

pub(crate) fn check(store: &Store) -> Result<Vec<String>> {
    block_on(store.opener().check(async |table: &TableInfo, directory: &Directory, record: &DataFile| {
        let problem = store.home(&table.location)?.open(directory, record).err();
        Ok(problem.map(|problem| format!("{problem}; restore the file, or overwrite its partition")))
    }))
}
