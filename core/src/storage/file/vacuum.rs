//! Takes the bytes of removed records out of a store's file, in place and while others use it.
//!
//! redb leaves them in its free pages, in the unused ends of live pages, and as keys in its branches.
//! So the records are first copied to new pages, in one ordinary commit. Then every other page, and
//! the unused part of the journal, is overwritten with zeros. Neither step changes a record, or any
//! byte that a record needs, so a crash can come at any point.

use std::io;
use std::ops::Range;
use std::sync::{Arc, Mutex};

use redb::{BackendError, StorageBackend};

use super::journal::{JOURNAL_END, PAGE};
use super::{Sharing, StoreFile, builder, starting};
use crate::error::{Error, ErrorKind, Result};
use crate::storage::redb::{backend_failure, open_error};
use crate::storage::{Changes, Redb};
use crate::sync::lock;

const ZEROED_AT_ONCE: u64 = 256 * PAGE;

/// Gives these bytes of the file back to the disk, so that they read as zeros. False if it cannot.
pub type PunchHole<'a> = &'a dyn Fn(Range<u64>) -> bool;

impl StoreFile {
    /// The first step. It needs room for a second copy of the records.
    pub fn rewrite(&self) -> Result<()> {
        let _writer = lock(&self.has_written);
        let recent = self.latest(true, &mut |view| Ok(view.recent.clone()))?;
        self.end_round(&recent, Changes::new())?;
        // A copy would give damage new checksums.
        self.redb.without_writers(|| self.live_pages().map(drop))?;
        self.redb.rewrite(&starting(recent.end.round + 2, Changes::new()))
    }

    /// The second step. False, with nothing done, while someone reads pages that are no longer live.
    pub fn wipe(&self, punch_hole: PunchHole<'_>) -> Result<bool> {
        let _writer = lock(&self.has_written);
        let end = self.latest(true, &mut |view| Ok(view.recent.end))?;
        if self.readers.any_before(end.round) {
            return Ok(false);
        }
        if self.sharing == Sharing::Exclusive {
            self.redb.settle()?;
        }
        self.redb.without_writers(|| {
            if self.sharing == Sharing::Processes && self.pages.has_older_reader_elsewhere()? {
                return Ok(false);
            }
            let (file, live) = (&*self.journal.file, self.live_pages()?);
            let wipe = || {
                // Whoever made the last commit may have died before its sync.
                file.sync_data()?;
                // The journal keeps its room on the disk.
                write_zeros(file, end.unused())?;
                for free in live.gaps() {
                    if !punch_hole(free.clone()) {
                        write_zeros(file, free)?;
                    }
                }
                file.sync_data()
            };
            wipe().map(|()| true).map_err(backend_failure)
        })
    }

    /// Has redb verify the checksums of its whole database, and notes what it reads for that. Nobody may commit meanwhile.
    fn live_pages(&self) -> Result<LivePages> {
        let length = self.pages.len().map_err(backend_failure)?;
        let were_read = Arc::new(Mutex::new(vec![false; length.div_ceil(PAGE) as usize]));
        let watched = Watched { pages: self.pages.clone(), were_read: were_read.clone() };
        let verified = builder(Sharing::Exclusive).set_check_integrity_on_open(true).create_with_backend(watched);
        drop(Redb::new(verified.map_err(open_error)?));
        Ok(LivePages { is_live: std::mem::take(&mut lock(&were_read)), length })
    }
}

/// What vacuuming gives when it has waited long enough for [`StoreFile::wipe`].
pub fn reader_in_the_way() -> Error {
    let message = "a backup, a check or a stopped process is still reading the old records; try again when it is done";
    Error::new(ErrorKind::Unavailable, message)
}

/// Passes over what is zero already, so that a hole stays one.
fn write_zeros(file: &dyn StorageBackend, range: Range<u64>) -> Result<(), BackendError> {
    for start in range.clone().step_by(ZEROED_AT_ONCE as usize) {
        let mut bytes = vec![0; (range.end - start).min(ZEROED_AT_ONCE) as usize];
        file.read(start, &mut bytes)?;
        for (offset, page) in (start..).step_by(PAGE as usize).zip(bytes.chunks_mut(PAGE as usize)) {
            if page.iter().any(|byte| *byte != 0) {
                page.fill(0);
                file.write(offset, page)?;
            }
        }
    }
    Ok(())
}

struct LivePages {
    is_live: Vec<bool>,
    length: u64,
}

impl LivePages {
    /// The bytes of the file that lie between them.
    fn gaps(&self) -> Vec<Range<u64>> {
        let (mut gaps, mut start) = (Vec::new(), 0);
        for run in self.is_live.chunk_by(|page, next| page == next) {
            let end = self.length.min(start + run.len() as u64 * PAGE);
            if !run[0] {
                gaps.push(JOURNAL_END + start..JOURNAL_END + end);
            }
            start = end;
        }
        gaps
    }
}

/// Lets a second redb read the pages, takes no lock for it, and lets it change nothing.
#[derive(Debug)]
struct Watched {
    pages: super::Pages,
    were_read: Arc<Mutex<Vec<bool>>>,
}

impl StorageBackend for Watched {
    fn len(&self) -> Result<u64, BackendError> {
        self.pages.len()
    }

    fn read(&self, offset: u64, out: &mut [u8]) -> Result<(), BackendError> {
        self.pages.read(offset, out)?;
        let pages = offset / PAGE..(offset + out.len() as u64).div_ceil(PAGE);
        let mut were_read = lock(&self.were_read);
        were_read.iter_mut().take(pages.end as usize).skip(pages.start as usize).for_each(|was_read| *was_read = true);
        Ok(())
    }

    fn set_len(&self, _: u64) -> Result<(), BackendError> {
        Err(io::Error::from(io::ErrorKind::ReadOnlyFilesystem).into())
    }

    fn sync_data(&self) -> Result<(), BackendError> {
        Ok(())
    }

    /// Opening writes the header, which it never reads again. Closing tries to commit, and may fail.
    fn write(&self, offset: u64, _: &[u8]) -> Result<(), BackendError> {
        if offset == 0 { Ok(()) } else { Err(io::Error::from(io::ErrorKind::ReadOnlyFilesystem).into()) }
    }
}

/// The round that each of this opener's readers is in. redb's locks show only those of other openers.
#[derive(Default)]
pub(super) struct Readers(Mutex<Vec<u64>>);

pub(super) struct Reading<'a>(&'a Readers, u64);

impl Readers {
    pub fn enter(&self, round: u64) -> Reading<'_> {
        lock(&self.0).push(round);
        Reading(self, round)
    }

    fn any_before(&self, round: u64) -> bool {
        lock(&self.0).iter().any(|read| *read < round)
    }
}

impl Drop for Reading<'_> {
    fn drop(&mut self) {
        let mut rounds = lock(&self.0.0);
        if let Some(place) = rounds.iter().position(|round| *round == self.1) {
            rounds.swap_remove(place);
        }
    }
}
