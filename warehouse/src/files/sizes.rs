//! Whether files are where their writer says, and as long.

use std::collections::BTreeMap;
use std::io::ErrorKind::{NotADirectory, NotFound};

use txnstore_core::operations::DataFile;
use txnstore_core::{Error, Result, quoted};

use super::{EntryKind, Home, failed, join};

impl Home {
    /// Fails unless each is a plain file of its size in this directory.
    pub fn require_files<'a>(&self, directory: &str, files: impl IntoIterator<Item = &'a DataFile>) -> Result<()> {
        // One request for all of them.
        let listing = self.objects.as_ref().map(|objects| objects.list(&self.resolve(directory))).transpose()?;
        let listing = listing.map(BTreeMap::from_iter);
        for file in files {
            let path = join(directory, &file.name);
            let found = match &listing {
                Some(listing) => listing.get(&file.name).copied(),
                None => self.size_on_disk(&path)?,
            };
            let why = match found {
                Some(size) if size == file.size => continue,
                Some(size) => format!("the file {} has {size} bytes, not {}", quoted(&path), file.size),
                None => format!("there is no file {} in the table's location; write it first", quoted(&path)),
            };
            return Err(Error::invalid(why));
        }
        Ok(())
    }

    fn size_on_disk(&self, path: &str) -> Result<Option<u64>> {
        let path = self.root.join(path);
        match self.files.disk.kind(&path) {
            Ok(EntryKind::File(size)) => Ok(Some(size)),
            Err(cause) if ![NotFound, NotADirectory].contains(&cause.kind()) => Err(failed("look at", &path)(cause)),
            _ => Ok(None),
        }
    }
}
