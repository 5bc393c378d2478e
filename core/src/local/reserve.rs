//! `txnstore.reserve`, which holds nothing but room on the disk.
//!
//! Opening a snapshot and cleaning both change the records. So when the disk is full, the records'
//! file takes its room from here, and calls that add to the store are refused until it is given back.

use std::fs::{self, File, Metadata, OpenOptions};
use std::io;
use std::os::unix::fs::{FileExt, MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use crate::error::{Error, Result, is_disk_full};
use crate::storage::JOURNAL_END;

/// It is made again whenever it is missing.
pub const RESERVE_FILE: &str = "txnstore.reserve";

/// The reserve grows and shrinks by this much.
const STEP: u64 = 128 << 10;
/// What the records of a full journal take in redb, whose pages may be half empty.
const FOR_NEW_PAGES: u64 = 2 * JOURNAL_END + STEP;
/// Folding also copies each page that it changes, and a journal cannot change more than this.
const FOR_COPIED_PAGES: u64 = 32 << 20;

#[derive(Clone, Debug)]
pub(super) struct Reserve(PathBuf);

impl Reserve {
    pub fn of(root: &Path) -> Self {
        Self(root.join(RESERVE_FILE))
    }

    fn open(&self, create: bool) -> io::Result<File> {
        OpenOptions::new().write(true).create(create).custom_flags(libc::O_NOFOLLOW).open(&self.0)
    }

    /// Makes it large enough for this file of records, or fails because the disk is full.
    pub fn refill(&self, records: &Metadata) -> Result<()> {
        let pages = bytes_on_disk(records).saturating_sub(JOURNAL_END);
        let wanted = FOR_NEW_PAGES + pages.min(FOR_COPIED_PAGES).next_multiple_of(STEP);
        if fs::metadata(&self.0).is_ok_and(|reserve| bytes_on_disk(&reserve) >= wanted) {
            return Ok(());
        }
        match self.open(true).and_then(|file| allocate(&file, wanted)) {
            Err(cause) if is_disk_full(&cause) => Err(Error::io(format!("fill {}", self.0.display()), &cause)
                .about("the disk is full, so nothing was written; make room, as maintain(retention_ms=0) may")),
            // A store that cannot have a reserve still works while there is room.
            _ => Ok(()),
        }
    }

    /// For work that needs room only for a while: the reserve then takes back what it gave.
    pub fn lend_to<T>(&self, work: impl FnOnce() -> T) -> T {
        let held = fs::metadata(&self.0).map_or(0, |reserve| reserve.len());
        let result = work();
        let _ = self.open(false).and_then(|file| allocate(&file, held));
        result
    }

    /// Gives a little of it back to the disk, so that others cannot take much. False if nothing is left.
    pub fn release_some(&self) -> bool {
        let release = |file: File| {
            let held = file.metadata()?.len();
            file.set_len(held.saturating_sub(STEP)).map(|()| held > 0)
        };
        self.open(false).and_then(release).unwrap_or(false)
    }
}

/// A file's length says nothing of this, since it may have holes.
fn bytes_on_disk(file: &Metadata) -> u64 {
    file.blocks() * 512
}

fn allocate(file: &File, length: u64) -> io::Result<()> {
    #[cfg(target_os = "linux")]
    match super::file::fallocate(file, 0, 0..length) {
        Err(cause) if cause.kind() == io::ErrorKind::Unsupported => {}
        outcome => return outcome,
    }
    let held = file.metadata()?.len();
    file.write_all_at(&vec![0; length.saturating_sub(held) as usize], held)
}
