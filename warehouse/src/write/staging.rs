//! Hidden directories in a table, where rows wait until their write has its locks. Each is named
//! for its opener, so that the cleaner can tell when its process has died.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use txnstore_core::operations::TableInfo;
use txnstore_core::{OpenerId, Result, Store};

use crate::disk;

const PREFIX: &str = ".staging-";

/// Removes its directories when dropped, unless they have been placed.
pub(super) struct Staging {
    root: PathBuf,
    opener: OpenerId,
    directories: Vec<PathBuf>,
}

impl Staging {
    pub fn new(store: &Store, table: &TableInfo) -> Result<Self> {
        let opener = store.ops().connection().opener()?.unwrap_or_default();
        Ok(Self { root: store.resolve(&table.location).into(), opener, directories: Vec::new() })
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    pub fn new_directory(&mut self) -> Result<PathBuf> {
        static LAST: AtomicU64 = AtomicU64::new(0);
        let directory = self.root.join(format!("{PREFIX}{}-{}", self.opener.0, LAST.fetch_add(1, Relaxed)));
        disk::create_directory(&directory)?;
        self.directories.push(directory.clone());
        Ok(directory)
    }

    pub fn keep(&mut self) {
        self.directories.clear();
    }
}

impl Drop for Staging {
    fn drop(&mut self) {
        self.directories.iter().for_each(|directory| disk::discard(directory, &self.root));
    }
}

/// The staging directories of a table whose processes have died.
pub(crate) fn orphans(store: &Store, root: &Path) -> Result<Vec<PathBuf>> {
    let opener = |name: &str| {
        let (opener, number) = name.strip_prefix(PREFIX)?.split_once('-')?;
        number.parse::<u64>().and(opener.parse().map(OpenerId)).ok()
    };
    let is_orphan = |entry: &std::fs::DirEntry| {
        entry.file_name().to_str().and_then(opener).is_some_and(|opener| !store.ops().connection().is_alive(opener))
    };
    Ok(disk::list(root)?.into_iter().filter(is_orphan).map(|entry| entry.path()).collect())
}
