//! Every change that the warehouse makes to directories, and what makes changes durable.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{self, ErrorKind::NotFound};
use std::path::{Path, PathBuf};
use std::thread;

use txnstore_core::{Error, Result};

/// Syncs that are issued together share the file system's journal commits.
const SYNC_THREADS: usize = 16;
const SYNCS_PER_THREAD: usize = 4;

/// A cleaner removes empty partition directories, so one can vanish just after it is made.
const ATTEMPTS: usize = 5;

pub(crate) fn failed<'a>(action: &'a str, path: &'a Path) -> impl Fn(io::Error) -> Error + 'a {
    move |cause| Error::io(format!("{action} {}", path.display()), &cause).with("path", path)
}

/// Runs `action`, making the directories above `path` if they turn out to be missing.
fn with_parents(path: &Path, action: impl Fn() -> io::Result<()>) -> Result<()> {
    let mut outcome = action();
    for _ in 0..ATTEMPTS {
        match (&outcome, path.parent()) {
            (Err(cause), Some(parent)) if cause.kind() == NotFound => {
                outcome = fs::create_dir_all(parent).and_then(|()| action())
            }
            _ => break,
        }
    }
    outcome.map_err(failed("create", path))
}

/// Fails if it is there already.
pub(crate) fn create_directory(path: &Path) -> Result<()> {
    with_parents(path, || fs::create_dir(path))
}

pub(crate) fn move_directory(from: &Path, to: &Path) -> Result<()> {
    with_parents(to, || fs::rename(from, to))
}

/// The entries of a directory; none if it is missing.
pub(crate) fn list(directory: &Path) -> Result<Vec<fs::DirEntry>> {
    match fs::read_dir(directory) {
        Err(cause) if cause.kind() == NotFound => Ok(Vec::new()),
        entries => entries.and_then(Iterator::collect).map_err(failed("list", directory)),
    }
}

pub(crate) fn holds_anything(path: &Path) -> bool {
    fs::read_dir(path).map_or_else(|_| path.exists(), |mut entries| entries.next().is_some())
}

#[derive(Clone, Copy, Default)]
pub(crate) struct Removed {
    pub files: u64,
    pub bytes: u64,
}

/// Removes a directory with all in it, and then those above it, below `root`, that it leaves
/// empty. Gives the lowest directory that stays, if anything was removed.
pub(crate) fn remove_directory(directory: &Path, root: &Path, removed: &mut Removed) -> Result<Option<PathBuf>> {
    let sizes: Vec<_> =
        list(directory)?.iter().filter_map(|entry| entry.metadata().ok()).map(|file| file.len()).collect();
    match fs::remove_dir_all(directory) {
        Err(cause) if cause.kind() == NotFound => return Ok(None),
        outcome => outcome.map_err(failed("delete", directory))?,
    }
    (removed.files, removed.bytes) = (removed.files + sizes.len() as u64, removed.bytes + sizes.iter().sum::<u64>());
    Ok(directory.ancestors().skip(1).find(|above| *above == root || fs::remove_dir(above).is_err()).map(Path::to_owned))
}

/// For cleaning up after a failure, where the cleaner will see to whatever stays.
pub(crate) fn discard(directory: &Path, root: &Path) {
    if let Err(error) = remove_directory(directory, root, &mut Removed::default()) {
        tracing::warn!(target: "txnstore", "{error}");
    }
}

/// Files and directories that must be durable before a commit names them.
#[derive(Default)]
pub(crate) struct Syncs {
    files: Vec<PathBuf>,
    directories: BTreeSet<PathBuf>,
    /// Those above a table need not be ours, so one that cannot be opened or synced is passed over.
    if_possible: BTreeSet<PathBuf>,
}

impl Syncs {
    /// A new directory with these files. If it is the first in its partition, any directory above
    /// it may be new too, and whoever made that may not have synced it yet.
    pub fn new_directory<'a>(
        &mut self,
        directory: &Path,
        files: impl Iterator<Item = &'a str>,
        root: &Path,
        is_first: bool,
    ) {
        self.files.extend(files.map(|name| directory.join(name)));
        for above in directory.ancestors().take(if is_first { usize::MAX } else { 2 }) {
            let is_ours = above.starts_with(root);
            if is_ours { &mut self.directories } else { &mut self.if_possible }.insert(above.to_owned());
        }
    }

    /// A directory that has lost an entry, and may itself be gone by now.
    pub fn emptied(&mut self, directory: PathBuf) {
        self.if_possible.insert(directory);
    }

    pub fn run(self) -> Result<()> {
        let required = self.files.into_iter().chain(self.directories.into_iter().rev()).map(|path| (path, true));
        let all: Vec<_> = required.chain(self.if_possible.into_iter().rev().map(|path| (path, false))).collect();
        let threads = (all.len() / SYNCS_PER_THREAD).min(SYNC_THREADS);
        let share = |first: usize| {
            all.iter().skip(first).step_by(threads.max(1)).try_for_each(|(path, required)| sync(path, *required))
        };
        thread::scope(|scope| {
            let helpers: Vec<_> = (1..threads)
                .map(|first| (first, thread::Builder::new().spawn_scoped(scope, move || share(first))))
                .collect();
            helpers.into_iter().fold(share(0), |outcome, (first, helper)| match helper {
                Ok(helper) => outcome.and(helper.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))),
                Err(_) => outcome.and_then(|()| share(first)),
            })
        })
    }
}

fn sync(path: &Path, required: bool) -> Result<()> {
    use io::ErrorKind::{InvalidInput, PermissionDenied, ReadOnlyFilesystem};
    match File::open(path).and_then(|file| file.sync_all()) {
        Err(cause)
            if !required && matches!(cause.kind(), NotFound | PermissionDenied | InvalidInput | ReadOnlyFilesystem) =>
        {
            Ok(())
        }
        outcome => outcome.map_err(failed("sync", path)),
    }
}
