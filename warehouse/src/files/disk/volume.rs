//! A disk as a volume: making and deleting a table's directories, and what makes that durable.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::io::{self, ErrorKind::*, Write};
use std::path::Path;

use txnstore_core::location::join;
use txnstore_core::{Error, ErrorKind, MARKS, Result, is_write_directory};

use super::{Disk, Syncs};
use crate::files::{EMPTY_MARKER, Entry, EntryKind, Filled, Part, Placement, Removed, Source, Volume, failed};

/// A cleaner removes empty partition directories, so one can vanish just after it is made.
const ATTEMPTS: usize = 5;

const COPIED_AT_ONCE: u64 = 8 << 20;

impl<D: Disk> Volume for D {
    fn open(&self, path: &str) -> Result<Box<dyn Source>> {
        open(self, Path::new(path))
    }

    fn walk(&self, root: &str) -> Result<Vec<(String, u64)>> {
        let root = Path::new(root);
        let (mut found, mut directories) = (Vec::new(), vec![String::new()]);
        while let Some(directory) = directories.pop() {
            for Entry { name, kind } in list(self, &root.join(&directory))? {
                let refuse = |why| {
                    let path = root.join(&directory).join(&name);
                    Err(Error::invalid(format!("{}: {why}", path.display())).of_file(path.to_string_lossy()))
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

    fn list(&self, directory: &str) -> Result<Vec<Entry>> {
        list(self, Path::new(directory))
    }

    fn find(&self, directory: &str, paths: &[&str]) -> Result<Vec<Option<EntryKind>>> {
        let find = |path: &Path| match self.kind(path) {
            Err(cause) if matches!(cause.kind(), NotFound | NotADirectory) => Ok(None),
            kind => kind.map(Some).map_err(failed("look at", path)),
        };
        paths.iter().map(|path| find(&Path::new(directory).join(path))).collect()
    }

    fn holds_anything(&self, directory: &str) -> Result<bool> {
        Ok(Disk::list(self, Path::new(directory)).map_or_else(|cause| cause.kind() != NotFound, |all| !all.is_empty()))
    }

    fn write_directories(&self, directory: &str) -> Result<BTreeSet<String>> {
        let (mut found, mut partitions) = (BTreeSet::new(), vec![String::new()]);
        while let Some(partition) = partitions.pop() {
            for entry in list(self, &Path::new(directory).join(&partition))? {
                match entry.name.to_str().filter(|_| entry.kind == EntryKind::Directory) {
                    Some(name) if is_write_directory(name) => drop(found.insert(join(&partition, name))),
                    Some(name) if name.contains('=') => partitions.push(join(&partition, name)),
                    _ => {}
                }
            }
        }
        Ok(found)
    }

    fn place(&self, root: &str, placements: &[Placement]) -> Result<Filled> {
        let root = Path::new(root);
        let mut syncs = Syncs::default();
        for Placement { directory, is_first, draft, written, carried } in placements {
            let directory = root.join(directory);
            if draft.as_ref() != Some(&directory)
                && let taken @ Filled::Taken(_) = take_directory(self, draft.as_deref(), &directory)?
            {
                return Ok(taken);
            }
            syncs.files.extend(written.iter().map(|name| directory.join(name)));
            let is_base = directory.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"base_"));
            if is_base && written.is_empty() && carried.is_empty() {
                let marker = directory.join(EMPTY_MARKER);
                match Disk::create_file(self, &marker) {
                    Err(cause) if cause.kind() != AlreadyExists => return Err(failed("create", &marker)(cause)),
                    _ => syncs.files.push(marker),
                }
            }
            for (from, name) in carried {
                let to = directory.join(name);
                syncs.files.extend(link_or_copy(self, &root.join(from), &to)?.then_some(to));
            }
            // Whoever made a directory above the first in a partition may not have synced it yet.
            syncs.directories(directory.ancestors().take(if *is_first { usize::MAX } else { 2 }), root);
        }
        syncs.run(self).map(|()| Filled::Whole)
    }

    fn sync(&self, root: &str, paths: &[&str]) -> Result<()> {
        let (root, mut syncs) = (Path::new(root), Syncs::default());
        paths.iter().for_each(|path| syncs.new_file(&root.join(path), root));
        syncs.run(self)
    }

    /// Also removes the directories above them, below `root`, that this leaves empty.
    fn remove(&self, root: &str, paths: &[String]) -> Result<Removed> {
        let root = Path::new(root);
        let (mut removed, mut syncs) = (Removed::default(), Syncs::default());
        for path in paths.iter().filter(|path| !path.is_empty()).map(|path| root.join(path)) {
            match self.kind(&path).and_then(|kind| remove_tree(self, &path, kind, &mut removed)) {
                Err(cause) if cause.kind() != NotFound => return Err(failed("delete", &path)(cause)),
                // One that another cleaner has deleted, or this one before it died, may not be durably gone.
                _ => {}
            }
            let stays =
                |above: &&Path| *above == root || self.remove_dir(above).is_err_and(|cause| cause.kind() != NotFound);
            syncs.emptied(path.ancestors().skip(1).find(stays).unwrap_or(root));
        }
        syncs.run(self).map(|()| removed)
    }

    fn remove_if_empty(&self, root: &str) -> Result<()> {
        let (root, mut syncs) = (Path::new(root), Syncs::default());
        if self.remove_dir(root).is_ok() {
            syncs.emptied(root.parent().unwrap_or(root));
        }
        syncs.run(self)
    }

    fn is_private(&self) -> bool {
        Disk::is_private(self)
    }

    fn shows_marks(&self) -> bool {
        Disk::shows_marks(self)
    }

    fn marks(&self, root: &str) -> Result<Vec<String>> {
        let path = Path::new(root).join(MARKS);
        match self.names(&path) {
            Err(cause) if matches!(cause.kind(), NotFound | NotADirectory) => Ok(Vec::new()),
            names => Ok(names.map_err(failed("list", &path))?.into_iter().flat_map(OsString::into_string).collect()),
        }
    }

    fn put_mark(&self, root: &str, name: &str, replaced: &[String]) -> Result<()> {
        let directory = Path::new(root).join(MARKS);
        let path = directory.join(name);
        if let Some((old, others)) = replaced.split_first()
            && self.rename(&directory.join(old), &path).is_ok()
        {
            return self.remove_marks(root, others);
        }
        match with_parents(self, &path, &|| Disk::create_file(self, &path).map(drop)) {
            Err(cause) if cause.kind() != AlreadyExists => Err(failed("create", &path)(cause)),
            _ if replaced.is_empty() => {
                let mut syncs = Syncs::default();
                // Only the directories, since another writer may already have renamed the mark.
                syncs.directories(directory.ancestors(), Path::new(root));
                syncs.run(self)
            }
            _ => self.remove_marks(root, replaced),
        }
    }

    fn remove_marks(&self, root: &str, names: &[String]) -> Result<()> {
        for path in names.iter().map(|name| Path::new(root).join(MARKS).join(name)) {
            match self.remove_file(&path) {
                Err(cause) if cause.kind() != NotFound => return Err(failed("delete", &path)(cause)),
                _ => {}
            }
        }
        Ok(())
    }

    fn is_local(&self) -> bool {
        true
    }

    fn create_directory(&self, path: &Path) -> Result<Filled> {
        take_directory(self, None, path)
    }

    fn create_file(&self, path: &Path) -> io::Result<Box<dyn Write + Send>> {
        Disk::create_file(self, path)
    }

    fn open_draft(&self, path: &Path) -> Result<Box<dyn Source>> {
        open(self, path)
    }

    fn discard(&self, path: &Path, kind: EntryKind) {
        let _ = remove_tree(self, path, kind, &mut Removed::default());
    }

    fn is_unfinished(&self, name: &str) -> bool {
        Disk::is_unfinished(self, name)
    }

    fn is_concurrent(&self) -> bool {
        Disk::is_concurrent(self)
    }
}

/// Runs `action`, making the directories above `path` if they turn out to be missing.
pub(crate) fn with_parents(disk: &dyn Disk, path: &Path, action: &dyn Fn() -> io::Result<()>) -> io::Result<()> {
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

pub(crate) fn open(disk: &dyn Disk, path: &Path) -> Result<Box<dyn Source>> {
    disk.open(path).map_err(|cause| match cause.kind() {
        NotFound => failed("open", path)(cause).as_kind(ErrorKind::NotFound),
        _ => failed("open", path)(cause),
    })
}

fn list(disk: &dyn Disk, directory: &Path) -> Result<Vec<Entry>> {
    match disk.list(directory) {
        Err(cause) if cause.kind() == NotFound => Ok(Vec::new()),
        entries => entries.map_err(failed("list", directory)),
    }
}

/// Into a new file, which is not synced.
pub(crate) fn copy(source: &dyn Source, created: io::Result<Box<dyn Write + Send>>, to: &Path) -> Result<u64> {
    let (mut file, mut copied) = (created.map_err(failed("create", to))?, 0);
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
pub(crate) fn link_or_copy(disk: &dyn Disk, from: &Path, to: &Path) -> Result<bool> {
    match disk.hard_link(from, to) {
        Ok(()) => Ok(false),
        Err(_) => copy(&*open(disk, from)?, disk.create_file(to), to).map(|_| true),
    }
}

/// Makes the directory of a write, from its draft if it has one.
fn take_directory(disk: &dyn Disk, draft: Option<&Path>, path: &Path) -> Result<Filled> {
    match with_parents(disk, path, &|| draft.map_or_else(|| disk.create_dir(path), |draft| disk.rename(draft, path))) {
        Ok(()) => Ok(Filled::Whole),
        Err(cause) if matches!(cause.kind(), AlreadyExists | DirectoryNotEmpty) => {
            Ok(Filled::Taken(path.to_string_lossy().into_owned()))
        }
        Err(cause) => Err(failed("create", path)(cause)),
    }
}

fn remove_tree(disk: &dyn Disk, path: &Path, kind: EntryKind, removed: &mut Removed) -> io::Result<()> {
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
