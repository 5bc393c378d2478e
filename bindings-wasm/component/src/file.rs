//! `txnstore.redb` behind a WASI descriptor, which cannot be locked.
//!
//! Whoever opens, folds or closes the file rewrites redb's header. So a call checks that before it
//! first touches the file, and leaves alone a file that somebody else has written, whose commits it would undo.

use std::io;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};

use redb::{BackendError, StorageBackend};
use txnstore_core::storage::JOURNAL_END;
use txnstore_core::{Error, ErrorKind, Result};
use wasip2::filesystem::types::{Descriptor, ErrorCode};

/// They hold all of redb's header.
const HEADER_BYTES: usize = 512;

/// The files that this instance has open.
static CLAIMED: Mutex<Vec<Weak<File>>> = Mutex::new(Vec::new());

#[derive(Debug)]
pub struct File {
    descriptor: Descriptor,
    watch: Mutex<Watch>,
}

#[derive(Debug, Default)]
struct Watch {
    /// As last written from here, or as a reader found it; empty if unknown.
    header: Vec<u8>,
    is_checked: bool,
    has_other_writer: bool,
}

impl File {
    pub fn claim(descriptor: Descriptor) -> Result<Arc<Self>> {
        let mut claimed = CLAIMED.lock().unwrap_or_else(PoisonError::into_inner);
        claimed.retain(|file| file.strong_count() > 0);
        if claimed.iter().filter_map(Weak::upgrade).any(|file| file.is_same(&descriptor)) {
            return Err(Error::new(
                ErrorKind::Unavailable,
                "the store is already open in this instance; close it first",
            ));
        }
        let file = Arc::new(Self { descriptor, watch: Mutex::default() });
        claimed.push(Arc::downgrade(&file));
        Ok(file)
    }

    /// To some hosts, only a descriptor itself is the same object.
    fn is_same(&self, other: &Descriptor) -> bool {
        let hash = |descriptor: &Descriptor| descriptor.metadata_hash().ok().map(|hash| (hash.upper, hash.lower));
        self.descriptor.is_same_object(other) || hash(other).is_some_and(|other| hash(&self.descriptor) == Some(other))
    }

    /// For an opener that will write no header of its own. A file that has none is refused when it is read.
    pub fn note_header(&self) {
        let mut header = vec![0; HEADER_BYTES];
        if read_exactly(&self.descriptor, JOURNAL_END, &mut header).is_ok() {
            self.watch().header = header;
        }
    }

    /// For when the host has had control, and so others may have run.
    pub fn check_again(&self) {
        self.watch().is_checked = false;
    }

    /// Checks at once, for a call that may never touch the file. One that cannot be read fails when it is.
    pub fn finds_other_writer(&self) -> bool {
        self.checked().is_err() && self.has_other_writer()
    }

    pub fn has_other_writer(&self) -> bool {
        self.watch().has_other_writer
    }

    fn watch(&self) -> MutexGuard<'_, Watch> {
        self.watch.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn checked(&self) -> io::Result<&Descriptor> {
        let mut watch = self.watch();
        if !watch.is_checked && !watch.header.is_empty() {
            let mut header = vec![0; watch.header.len()];
            read_exactly(&self.descriptor, JOURNAL_END, &mut header)?;
            watch.has_other_writer |= header != watch.header;
        }
        watch.is_checked = true;
        if watch.has_other_writer { Err(io::Error::other("it has another writer")) } else { Ok(&self.descriptor) }
    }
}

/// One opening of the file by redb.
#[derive(Debug)]
pub struct Backend(pub Arc<File>);

impl StorageBackend for Backend {
    fn len(&self) -> Result<u64, BackendError> {
        Ok(self.0.checked()?.stat().map_err(io_error)?.size)
    }

    fn read(&self, offset: u64, out: &mut [u8]) -> Result<(), BackendError> {
        Ok(read_exactly(self.0.checked()?, offset, out)?)
    }

    fn set_len(&self, len: u64) -> Result<(), BackendError> {
        Ok(self.0.checked()?.set_size(len).map_err(io_error)?)
    }

    fn sync_data(&self) -> Result<(), BackendError> {
        Ok(self.0.checked()?.sync_data().map_err(io_error)?)
    }

    fn write(&self, offset: u64, data: &[u8]) -> Result<(), BackendError> {
        let written = write_all(self.0.checked()?, offset, data);
        if offset == JOURNAL_END {
            self.0.watch().header = if written.is_ok() { data.to_vec() } else { Vec::new() };
        }
        Ok(written?)
    }
}

pub fn read_exactly(descriptor: &Descriptor, mut offset: u64, mut out: &mut [u8]) -> io::Result<()> {
    while !out.is_empty() {
        let (bytes, _) = descriptor.read(out.len() as u64, offset).map_err(io_error)?;
        let filled = out.split_off_mut(..bytes.len()).filter(|filled| !filled.is_empty());
        filled.ok_or(io::ErrorKind::UnexpectedEof)?.copy_from_slice(&bytes);
        offset += bytes.len() as u64;
    }
    Ok(())
}

pub fn write_all(descriptor: &Descriptor, mut offset: u64, mut data: &[u8]) -> io::Result<()> {
    while !data.is_empty() {
        let count = descriptor.write(data, offset).map_err(io_error)?;
        data = data.get(count as usize..).filter(|_| count > 0).ok_or(io::ErrorKind::WriteZero)?;
        offset += count;
    }
    Ok(())
}

pub fn io_error(code: ErrorCode) -> io::Error {
    let kind = match code {
        ErrorCode::NoEntry => io::ErrorKind::NotFound,
        ErrorCode::Exist => io::ErrorKind::AlreadyExists,
        ErrorCode::NotEmpty => io::ErrorKind::DirectoryNotEmpty,
        ErrorCode::NotDirectory => io::ErrorKind::NotADirectory,
        ErrorCode::Access | ErrorCode::NotPermitted => io::ErrorKind::PermissionDenied,
        ErrorCode::ReadOnly => io::ErrorKind::ReadOnlyFilesystem,
        ErrorCode::InsufficientSpace => io::ErrorKind::StorageFull,
        ErrorCode::Quota => io::ErrorKind::QuotaExceeded,
        _ => io::ErrorKind::Other,
    };
    io::Error::new(kind, format!("the host answered {}", code.name()))
}
