//! `txnstore.redb`, as the one file that an opener found under that name.
//!
//! Should it be deleted or replaced, what is written to it is lost, and its locks keep nobody out.
//! So the opener never takes another file for it, and each call looks whether it still has its name.

use std::fs::{self, File, Metadata};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::file::LockableFile;
use crate::error::{Error, ErrorKind, Reason, Result};

#[derive(Clone)]
pub(super) struct RecordsFile {
    pub path: PathBuf,
    /// Kept open, so that no other file is given its number.
    pub file: Arc<File>,
    device_and_inode: (u64, u64),
    pub access: Access,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Access {
    Read,
    Write,
    Create,
}

impl RecordsFile {
    pub fn find(path: PathBuf, access: Access) -> Result<Self> {
        let failed = |cause| Error::io(format!("open {}", path.display()), &cause).with("path", &path);
        let mut options = File::options();
        options.read(true).write(access != Access::Read).create(access == Access::Create).truncate(false);
        let file = options.open(&path).map_err(|cause| match cause.kind() {
            io::ErrorKind::PermissionDenied | io::ErrorKind::ReadOnlyFilesystem if access == Access::Write => {
                failed(cause).about("only read_only opens a store that cannot be written")
            }
            _ => failed(cause),
        })?;
        let found = file.metadata().map_err(failed)?;
        Ok(Self { path, file: Arc::new(file), device_and_inode: (found.dev(), found.ino()), access })
    }

    pub fn directory(&self) -> &Path {
        self.path.parent().unwrap_or(&self.path)
    }

    /// Opens it again, with locks of its own.
    pub fn open(&self) -> Result<LockableFile> {
        let (opened, found) =
            LockableFile::open(&self.path, self.access != Access::Read).map_err(|cause| self.failure(&cause))?;
        self.same(found).map(|_| opened)
    }

    /// Fails unless it still has its name.
    pub fn in_place(&self) -> Result<Metadata> {
        self.same(fs::metadata(&self.path).map_err(|cause| self.failure(&cause))?)
    }

    /// Names the file in an error of opening it as a store.
    pub fn cannot_open(&self, error: Error) -> Error {
        error.about(format!("cannot open {}", self.path.display())).with("path", &self.path).because(Reason::NamesFile)
    }

    fn same(&self, found: Metadata) -> Result<Metadata> {
        if (found.dev(), found.ino()) == self.device_and_inode { Ok(found) } else { Err(self.lost()) }
    }

    fn failure(&self, cause: &io::Error) -> Error {
        match cause.kind() {
            io::ErrorKind::NotFound => self.lost(),
            _ => Error::io(format!("open {}", self.path.display()), cause),
        }
    }

    fn lost(&self) -> Error {
        let path = self.path.display();
        let message = format!("{path} was deleted, moved or replaced while in use; close the store and open it again");
        Error::new(ErrorKind::Io, message).with("path", &self.path)
    }
}
