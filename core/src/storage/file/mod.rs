//! A store's file: a short journal, and then a redb database.
//!
//! A commit in redb writes a dozen pages, and syncs twice if processes share it. So a small commit
//! is one frame of the journal and one sync, and the frames are folded into redb when it is full.

mod journal;
mod pages;
mod recent;
mod scratch;
mod vacuum;

use std::sync::{Arc, Mutex};
use std::time::Duration;

use redb::{Builder, ConcurrencyMode, Database, DatabaseError, StorageBackend};

pub use self::journal::JOURNAL_END;
use self::journal::{Journal, PAGE, Position};
use self::pages::Pages;
use self::recent::{Layered, Recent};
use self::scratch::Scratch;
pub use self::vacuum::reader_in_the_way;
use self::vacuum::{PunchHole, Readers};
use super::redb::{backend_failure, open_error, read_database};
use super::{Changes, Redb, Storage, View, catching_damage, format};
use crate::error::Result;
use crate::sync::lock;

const CACHE_BYTES: usize = 64 << 20;

/// Above every record's key, so that no copy of the records holds it.
const ROUND: &[u8] = b"\xffround";

/// Who may have a file open at once.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sharing {
    Exclusive,
    /// The host must let only one of them at a time open, write or fold it.
    Processes,
}

/// Records in one file, or in anything else that redb can use as one.
pub struct StoreFile {
    journal: Journal,
    pages: Pages,
    redb: Redb,
    sharing: Sharing,
    recent: Mutex<Recent>,
    readers: Readers,
    /// Held by the writer.
    has_written: Mutex<bool>,
}

fn builder(sharing: Sharing) -> Builder {
    let mut builder = Database::builder();
    builder.set_cache_size(CACHE_BYTES);
    if sharing == Sharing::Processes {
        builder.set_concurrency_mode(ConcurrencyMode::MultiWriter);
    }
    builder
}

/// False if its last user died, so that nothing can be read until opening it for writing has repaired it.
fn look(
    journal: &Journal,
    sharing: Sharing,
    at_every_page: bool,
    work: &mut dyn FnMut(&dyn View) -> Result<()>,
) -> Result<bool> {
    let pages = Pages::of(&journal.file);
    match builder(sharing).set_check_integrity_on_open(at_every_page).open_read_only_with_backend(pages) {
        Ok(database) => read_database(&database, work).map(|()| true),
        Err(DatabaseError::RepairAborted) => Ok(false),
        Err(cause) => Err(open_error(cause)),
    }
}

fn round_of(view: &dyn View) -> Result<u64> {
    let stored = view.get(ROUND)?.and_then(|bytes| bytes.try_into().ok());
    stored.map(u64::from_be_bytes).ok_or_else(format::not_a_store)
}

fn starting(round: u64, mut changes: Changes) -> Changes {
    changes.insert(ROUND.to_vec(), Some(round.to_be_bytes().to_vec()));
    changes
}

impl StoreFile {
    /// Makes an empty file a store with no records. `secret` should be random.
    pub fn create(file: impl StorageBackend, secret: u64) -> Result<()> {
        if file.len().map_err(backend_failure)? > 0 {
            return Err(format::not_a_store());
        }
        let pages = Pages::of(&Journal::create(Arc::new(file), secret)?.file);
        let redb = Redb::new(builder(Sharing::Exclusive).create_with_backend(pages).map_err(open_error)?);
        redb.write(Duration::ZERO, &mut |_| Ok(starting(1, format::stamp())))
    }

    /// Only reads, and fails if the file would be refused. Opening changes it, so this comes first.
    /// False if it has to be repaired before anything can be told.
    pub fn inspect(file: impl StorageBackend, sharing: Sharing, at_every_page: bool) -> Result<bool> {
        let journal = Journal::open(Arc::new(file))?;
        look(&journal, sharing, at_every_page, &mut |view| {
            format::check(view)?;
            journal.survey(Position::start_of(round_of(view)?)).map(drop)
        })
    }

    /// Whether the records are of an earlier format, or none if the file has to be repaired before that can be told.
    /// It only reads, and not the journal, so it is safe beside a writer of any release.
    pub fn is_older(file: impl StorageBackend) -> Result<Option<bool>> {
        let (journal, mut is_older) = (Journal::open(Arc::new(file))?, None);
        look(&journal, Sharing::Processes, false, &mut |view| {
            format::is_older(view).map(|found| is_older = Some(found))
        })?;
        Ok(is_older)
    }

    /// The slow part of [`Self::inspect`], for a shared file whose writers need not wait for it.
    pub fn verify_pages(file: impl StorageBackend) -> Result<()> {
        look(&Journal::open(Arc::new(file))?, Sharing::Processes, true, &mut format::check).map(drop)
    }

    /// Opens a file that [`Self::inspect`] has passed, and finishes a commit that its last writer left.
    pub fn open(file: impl StorageBackend, sharing: Sharing) -> Result<Self> {
        let journal = Journal::open(Arc::new(file))?;
        let pages = Pages::of(&journal.file);
        let redb = Redb::new(builder(sharing).create_with_backend(pages.clone()).map_err(open_error)?);
        let file = Self::new(journal, pages, redb, sharing)?;
        let recent = lock(&file.recent).clone();
        file.recover(recent).map(|_| file)
    }

    fn new(journal: Journal, pages: Pages, redb: Redb, sharing: Sharing) -> Result<Self> {
        let mut round = 0;
        redb.read(&mut |view| format::check(view).and_then(|()| round_of(view)).map(|stored| round = stored))?;
        let (recent, readers) = (Recent::new(round).into(), Readers::default());
        Ok(Self { journal, pages, redb, sharing, recent, readers, has_written: false.into() })
    }

    /// Opens a file and changes no byte. None if its last writer has died, and it must be repaired first.
    pub fn open_to_read(file: impl StorageBackend, sharing: Sharing, has_writers: bool) -> Result<Option<Self>> {
        let journal = Journal::open(Arc::new(file))?;
        let (pages, mut builder) = (Pages::of(&journal.file), builder(sharing));
        // A host that takes the file for its own cannot catch the panic of a damaged page.
        builder.set_check_integrity_on_open(sharing == Sharing::Exclusive);
        let redb = match builder.open_read_only_with_backend(pages.clone()) {
            Err(DatabaseError::RepairAborted) => return Ok(None),
            opened => Redb::read_only(opened.map_err(open_error)?),
        };
        let file = Self::new(journal, pages, redb, sharing)?;
        if has_writers {
            return Ok(Some(file));
        }
        let mut recent = lock(&file.recent).clone();
        for frame in file.journal.survey(recent.end)? {
            // It may have been acknowledged before a power cut.
            if !frame.is_sealed {
                return Ok(None);
            }
            recent.apply(&frame.changes)?;
        }
        file.advance_to(recent);
        Ok(Some(file))
    }

    /// Repairs a file in memory, as opening it for writing would on the disk. Nobody may write it meanwhile.
    pub fn repaired_in_memory(file: impl StorageBackend) -> Result<Self> {
        Self::open(Scratch::over(file).map_err(backend_failure)?, Sharing::Exclusive)
    }

    /// For a file's only user, on a host that cannot catch a panic: every page is verified first.
    pub fn verified<B: StorageBackend>(file: impl Fn() -> B) -> Result<Self> {
        Self::inspect(file(), Sharing::Exclusive, true).and_then(|_| Self::open(file(), Sharing::Exclusive))
    }

    /// Empties the journal if this opener has written, so that a store at rest is wholly in redb.
    pub fn fold(&self) -> Result<()> {
        let mut has_written = lock(&self.has_written);
        if std::mem::take(&mut *has_written) {
            let recent = self.latest(true, &mut |view| Ok(view.recent.clone()))?;
            if !recent.is_empty() {
                return self.end_round(&recent, Changes::new());
            }
        }
        Ok(())
    }

    /// Gives the disk the far half of the journal's unused room, which commits take back as they come to it.
    pub fn lend_room(&self, punch_hole: PunchHole<'_>) -> Result<()> {
        let _writer = lock(&self.has_written);
        let unused = self.latest(true, &mut |view| Ok(view.recent.end.unused()))?;
        punch_hole(unused.start.midpoint(unused.end).next_multiple_of(PAGE)..unused.end);
        Ok(())
    }

    /// Whether [`Self::fold`] may have anything to do.
    pub fn has_written(&self) -> bool {
        *lock(&self.has_written)
    }

    fn end_round(&self, recent: &Recent, last: Changes) -> Result<()> {
        debug_assert!(self.has_written.try_lock().is_err(), "only the writer ends a round");
        let mut all = starting(recent.end.round + 1, recent.followed_by(last));
        self.redb.write(Duration::ZERO, &mut |_| Ok(std::mem::take(&mut all)))
    }

    /// An unsealed frame may have been acknowledged before a power cut, or may be only in the cache
    /// after a sync that failed. So it is written again.
    fn recover(&self, mut recent: Recent) -> Result<Recent> {
        for frame in self.journal.survey(recent.end)? {
            if !frame.is_sealed {
                self.journal.append(recent.end, &frame.changes)?;
            }
            recent.apply(&frame.changes)?;
        }
        Ok(self.advance_to(recent))
    }

    fn advance_to(&self, recent: Recent) -> Recent {
        let mut known = lock(&self.recent);
        if known.end < recent.end {
            known.clone_from(&recent);
        }
        recent
    }

    /// The journal is read before redb. If the round is then still the same, no frame was written over meanwhile.
    fn latest<T>(&self, is_writer: bool, work: &mut dyn FnMut(&Layered<'_>) -> Result<T>) -> Result<T> {
        loop {
            let mut known = lock(&self.recent);
            let may_be_behind = is_writer || self.sharing == Sharing::Processes;
            let has_unsealed = may_be_behind && self.journal.follow(known.end, |frame| known.apply(frame))?;
            let (mut recent, mut answer) = (known.clone(), None);
            drop(known);
            let _reading = self.readers.enter(recent.end.round);
            self.redb.read(&mut |older| {
                match round_of(older)? {
                    round if round > recent.end.round => drop(self.advance_to(Recent::new(round))),
                    round if round < recent.end.round => return Err(format::not_a_store()),
                    _ => {
                        if is_writer {
                            self.journal.require_reaches(recent.end)?;
                        }
                        if is_writer && has_unsealed {
                            recent = self.recover(recent.clone())?;
                        }
                        answer = Some(work(&Layered { recent: &recent, older })?);
                    }
                }
                Ok(())
            })?;
            if let Some(answer) = answer {
                return Ok(answer);
            }
        }
    }
}

impl Storage for StoreFile {
    fn read(&self, work: &mut dyn FnMut(&dyn View) -> Result<()>) -> Result<()> {
        self.latest(false, &mut |view| work(view))
    }

    fn write(&self, _: Duration, work: &mut dyn FnMut(&dyn View) -> Result<Changes>) -> Result<()> {
        let mut has_written = lock(&self.has_written);
        let (changes, frame, recent) = self.latest(true, &mut |view| {
            let changes = work(view)?;
            let frame = view.recent.encode(&changes, view.older)?;
            Ok((changes, frame, view.recent.clone()))
        })?;
        if frame.is_empty() {
            return Ok(());
        }
        *has_written = true;
        let at = recent.end;
        // An older release looks for the version in redb alone.
        if !at.has_room_for(&frame) || recent.slows_scans() || changes.contains_key(format::KEY) {
            return self.end_round(&recent, changes);
        }
        // With no clone about, the map is changed in place.
        drop(recent);
        self.journal.append(at, &frame)?;
        let mut known = lock(&self.recent);
        if known.end == at { known.apply(&frame) } else { Ok(()) }
    }

    fn vacuum(&self, _: Duration) -> Result<()> {
        self.rewrite()?;
        if self.wipe(&|_| false)? { Ok(()) } else { Err(reader_in_the_way()) }
    }
}

impl Drop for StoreFile {
    fn drop(&mut self) {
        if self.sharing == Sharing::Exclusive && !std::thread::panicking() {
            // The journal keeps its commits if this fails.
            let _ = catching_damage(|| self.fold());
        }
    }
}
