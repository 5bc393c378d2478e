//! Directories where files are written before they have a place. On a disk they are hidden in the
//! table, so that placing them is a rename, and each is named for its opener, so that the cleaner
//! can tell when its process has died. For any other home they are temporary.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use txnstore_core::{OpenerId, Result};

use super::machine::{TemporaryDirectory, process_id};
use super::{EntryKind, Filled, Home, Volume, failed};

const PREFIX: &str = ".staging-";

static NEXT: AtomicU64 = AtomicU64::new(0);

/// For an opener that has several instances of this code, each of which needs numbers of its own.
pub fn number_drafts_from(first: u64) {
    NEXT.store(first, Relaxed);
}

/// Removes what is left of its directories when dropped.
pub(crate) struct Drafts {
    pub volume: Arc<dyn Volume>,
    root: PathBuf,
    opener: OpenerId,
    directories: Vec<PathBuf>,
    _temporary: Option<TemporaryDirectory>,
    /// A forked child must leave them alone.
    pid: u32,
}

impl Drafts {
    pub fn new(home: &Home) -> Result<Self> {
        let opener = home.store.ops().connection().opener()?.unwrap_or_default();
        home.note_drafts(opener);
        let temporary = (!home.volume.is_local()).then(TemporaryDirectory::create).transpose()?;
        Ok(Self {
            volume: home.files.local.clone(),
            root: temporary.as_ref().map_or(Path::new(&home.root), TemporaryDirectory::path).to_owned(),
            opener,
            directories: Vec::new(),
            _temporary: temporary,
            pid: process_id(),
        })
    }

    pub fn new_directory(&mut self) -> Result<PathBuf> {
        let directory = self.root.join(format!("{PREFIX}{}-{}", self.opener.0, NEXT.fetch_add(1, Relaxed)));
        if let Filled::Taken(_) = self.volume.create_directory(&directory)? {
            return Err(failed("create", &directory)(std::io::ErrorKind::AlreadyExists.into()));
        }
        self.directories.push(directory.clone());
        Ok(directory)
    }
}

impl Drop for Drafts {
    fn drop(&mut self) {
        if self.pid != process_id() {
            return;
        }
        for directory in &self.directories {
            // It is gone if it was placed, and the cleaner gets it if it cannot be deleted.
            self.volume.discard(directory, EntryKind::Directory);
        }
    }
}

impl Home {
    /// The drafts whose processes have died.
    pub(crate) fn orphans(&self) -> Result<Vec<String>> {
        let opener = |name: &str| {
            let (opener, number) = name.strip_prefix(PREFIX)?.split_once('-')?;
            number.parse::<u64>().and(opener.parse().map(OpenerId)).ok()
        };
        let entries = if self.volume.is_local() { self.list("")? } else { Vec::new() };
        let names = entries.into_iter().filter_map(|entry| entry.name.into_string().ok());
        Ok(names
            .filter(|name| opener(name).is_some_and(|opener| !self.store.ops().connection().is_alive(opener)))
            .collect())
    }
}
