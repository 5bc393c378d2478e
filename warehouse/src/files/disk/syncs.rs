//! Making new files, and the directories that name them, durable.

use std::collections::BTreeSet;
use std::io::ErrorKind::*;
use std::path::{Path, PathBuf};

use txnstore_core::Result;

use crate::files::{Disk, failed};
use crate::parallel;

/// Syncs that are issued together share the file system's journal commits.
const SYNC_THREADS: usize = 16;
const SYNCS_PER_THREAD: usize = 4;

/// Files and directories that must be durable before a commit names them.
#[derive(Default)]
pub(crate) struct Syncs {
    pub(super) files: Vec<PathBuf>,
    directories: BTreeSet<PathBuf>,
    /// Those above a table need not be ours, so one that cannot be opened or synced is passed over.
    if_possible: BTreeSet<PathBuf>,
}

impl Syncs {
    /// A file, and every directory above it.
    pub fn new_file(&mut self, file: &Path, root: &Path) {
        self.files.push(file.to_owned());
        self.directories(file.ancestors().skip(1), root);
    }

    pub(super) fn directories<'a>(&mut self, directories: impl Iterator<Item = &'a Path>, root: &Path) {
        for directory in directories {
            if directory.starts_with(root) { &mut self.directories } else { &mut self.if_possible }
                .insert(directory.to_owned());
        }
    }

    /// A directory that has lost an entry, and may itself be gone by now.
    pub fn emptied(&mut self, directory: &Path) {
        self.if_possible.insert(directory.to_owned());
    }

    pub fn run(self, disk: &dyn Disk) -> Result<()> {
        let required = self.files.into_iter().chain(self.directories.into_iter().rev()).map(|path| (path, true));
        let all: Vec<_> = required.chain(self.if_possible.into_iter().rev().map(|path| (path, false))).collect();
        let threads = if disk.is_concurrent() { (all.len() / SYNCS_PER_THREAD).min(SYNC_THREADS) } else { 1 };
        let sync = |(path, is_required): &(PathBuf, bool)| match disk.sync(path) {
            Err(cause)
                if !is_required
                    && matches!(cause.kind(), NotFound | PermissionDenied | InvalidInput | ReadOnlyFilesystem) =>
            {
                Ok(())
            }
            outcome => outcome.map_err(failed("sync", path)),
        };
        parallel::map(&all, threads, sync).map(drop)
    }
}
