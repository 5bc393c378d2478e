//! Making and deleting a table's directories on a disk, and what makes that durable.

use std::collections::BTreeSet;
use std::io::{self, ErrorKind::*, Write};
use std::path::{Path, PathBuf};

use txnstore_core::{Error, ErrorKind, Result};

use super::{Disk, EMPTY_MARKER, Entry, EntryKind, Filled, Part, Placement, Removed, Source, failed, join};
use crate::parallel;

/// Syncs that are issued together share the file system's journal commits.
const SYNC_THREADS: usize = 16;
const SYNCS_PER_THREAD: usize = 4;

/// A cleaner removes empty partition directories, so one can vanish just after it is made.
const ATTEMPTS: usize = 5;

const COPIED_AT_ONCE: u64 = 8 << 20;

/// Runs `action`, making the directories above `path` if they turn out to be missing.
pub(super) fn with_parents(disk: &dyn Disk, path: &Path, action: &dyn Fn() -> io::Result<()>) -> io::Result<()> {
    let mut outcome = action();
    for _ in 0..ATTEMPTS {
        let Some(parent) = path.parent().filter(|_| outcome.as_ref().is_err_and(|cause| cause.kind() == NotFound))
        else {
            break;
        };
        match with_parents(disk, parent, &|| disk.create_dir(parent)) {
            Err(cause) if cause.kind() != AlreadyExists => return Err(cause),
            _ => outcome = action(),
        }
    }
    outcome
}

/// Fails if it is there already.
pub(crate) fn create_directory(disk: &dyn Disk, path: &Path) -> Result<()> {
    with_parents(disk, path, &|| disk.create_dir(path)).map_err(failed("create", path))
}

pub(crate) fn move_to(disk: &dyn Disk, from: &Path, to: &Path) -> Result<()> {
    with_parents(disk, to, &|| disk.rename(from, to)).map_err(failed("create", to))
}

pub(super) fn open(disk: &dyn Disk, path: &Path) -> Result<Box<dyn Source>> {
    disk.open(path).map_err(|cause| match cause.kind() {
        NotFound => failed("open", path)(cause).as_kind(ErrorKind::NotFound),
        _ => failed("open", path)(cause),
    })
}

/// The entries of a directory; none if it is missing.
pub(crate) fn list(disk: &dyn Disk, directory: &Path) -> Result<Vec<Entry>> {
    match disk.list(directory) {
        Err(cause) if cause.kind() == NotFound => Ok(Vec::new()),
        entries => entries.map_err(failed("list", directory)),
    }
}

pub(super) fn walk(disk: &dyn Disk, root: &Path) -> Result<Vec<(String, u64)>> {
    let (mut found, mut directories) = (Vec::new(), vec![String::new()]);
    while let Some(directory) = directories.pop() {
        for Entry { name, kind } in list(disk, &root.join(&directory))? {
            let refuse = |why| {
                let path = root.join(&directory).join(&name);
                Err(Error::invalid(format!("{}: {why}", path.display())).with("path", path.to_string_lossy()))
            };
            match (name.to_str(), kind) {
                (Some(name), EntryKind::File(size)) => found.push((join(&directory, name), size)),
                (Some(name), EntryKind::Directory) => directories.push(join(&directory, name)),
                (Some(name), EntryKind::Other) if name.starts_with(['_', '.']) => {}
                (Some(_), EntryKind::Other) => return refuse("it is neither a plain file nor a directory"),
                (None, _) => return refuse("its name is not UTF-8"),
            }
        }
    }
    Ok(found)
}

/// Into a new file, which is not synced.
pub(crate) fn copy(source: &dyn Source, disk: &dyn Disk, to: &Path) -> Result<u64> {
    let (mut file, mut copied) = (disk.create_file(to).map_err(failed("create", to))?, 0);
    loop {
        txnstore_core::interrupt::check()?;
        let (size, bytes) = source.read(Part::Range(copied..copied + COPIED_AT_ONCE))?;
        file.write_all(&bytes).map_err(failed("write", to))?;
        copied += bytes.len() as u64;
        if copied >= size || bytes.is_empty() {
            return Ok(copied);
        }
    }
}

/// Tells whether it had to copy, so that the new file needs syncing.
pub(super) fn link_or_copy(disk: &dyn Disk, from: &Path, to: &Path) -> Result<bool> {
    match disk.hard_link(from, to) {
        Ok(()) => Ok(false),
        Err(_) => copy(&*open(disk, from)?, disk, to).map(|_| true),
    }
}

/// Makes the directory of a write, from its draft if it has one.
pub(super) fn take_directory(disk: &dyn Disk, draft: Option<&Path>, path: &Path) -> Result<Filled> {
    match with_parents(disk, path, &|| draft.map_or_else(|| disk.create_dir(path), |draft| disk.rename(draft, path))) {
        Ok(()) => Ok(Filled::Whole),
        Err(cause) if matches!(cause.kind(), AlreadyExists | DirectoryNotEmpty) => {
            Ok(Filled::Taken(path.to_string_lossy().into_owned()))
        }
        Err(cause) => Err(failed("create", path)(cause)),
    }
}

pub(super) fn place(disk: &dyn Disk, root: &Path, placements: &[Placement]) -> Result<Filled> {
    let mut syncs = Syncs::default();
    for Placement { directory, is_first, draft, written, carried } in placements {
        let directory = root.join(directory);
        if draft.as_ref() != Some(&directory)
            && let taken @ Filled::Taken(_) = take_directory(disk, draft.as_deref(), &directory)?
        {
            return Ok(taken);
        }
        syncs.files.extend(written.iter().map(|name| directory.join(name)));
        let is_base = directory.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"base_"));
        if is_base && written.is_empty() && carried.is_empty() {
            let marker = directory.join(EMPTY_MARKER);
            match disk.create_file(&marker) {
                Err(cause) if cause.kind() != AlreadyExists => return Err(failed("create", &marker)(cause)),
                _ => syncs.files.push(marker),
            }
        }
        for (from, name) in carried {
            let to = directory.join(name);
            syncs.files.extend(link_or_copy(disk, &root.join(from), &to)?.then_some(to));
        }
        // Whoever made a directory above the first in a partition may not have synced it yet.
        syncs.directories(directory.ancestors().take(if *is_first { usize::MAX } else { 2 }), root);
    }
    syncs.run(disk).map(|()| Filled::Whole)
}

/// Also removes the directories above them, below `root`, that this leaves empty.
pub(super) fn remove(disk: &dyn Disk, root: &Path, paths: &[String]) -> Result<Removed> {
    let (mut removed, mut syncs) = (Removed::default(), Syncs::default());
    for path in paths.iter().filter(|path| !path.is_empty()).map(|path| root.join(path)) {
        match disk.kind(&path).and_then(|kind| remove_tree(disk, &path, kind, &mut removed)) {
            Err(cause) if cause.kind() != NotFound => return Err(failed("delete", &path)(cause)),
            // One that another cleaner has deleted, or this one before it died, may not be durably gone.
            _ => {}
        }
        let stays =
            |above: &&Path| *above == root || disk.remove_dir(above).is_err_and(|cause| cause.kind() != NotFound);
        syncs.emptied(path.ancestors().skip(1).find(stays).unwrap_or(root));
    }
    syncs.run(disk).map(|()| removed)
}

pub(crate) fn remove_tree(disk: &dyn Disk, path: &Path, kind: EntryKind, removed: &mut Removed) -> io::Result<()> {
    let size = match kind {
        EntryKind::File(size) => size,
        EntryKind::Other => 0,
        EntryKind::Directory => {
            for entry in disk.list(path)? {
                match remove_tree(disk, &path.join(entry.name), entry.kind, removed) {
                    Err(cause) if cause.kind() != NotFound => return Err(cause),
                    _ => {}
                }
            }
            return disk.remove_dir(path);
        }
    };
    disk.remove_file(path).map(|()| *removed += Removed { files: 1, bytes: size })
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
