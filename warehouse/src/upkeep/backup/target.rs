//! Where a backup goes. It is made in a temporary directory on the same file system, and then moved into place.

use std::ffi::OsString;
use std::fs::{self, Permissions};
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use txnstore_core::{Error, ErrorKind, RECORDS_FILE, Result, TemporaryDirectory};

use crate::files::disk::Syncs;
use crate::files::{Disk, RealDisk, failed};

/// A new file system has this at its top.
const LOST_AND_FOUND: &str = "lost+found";

pub(super) struct Target {
    path: PathBuf,
    /// If so, it is filled and not replaced: it may be a mount point, and its mode and owner must stay.
    was_there: bool,
    temporary: TemporaryDirectory,
}

impl Target {
    pub fn prepare(path: &Path) -> Result<Self> {
        let path = std::path::absolute(path).map_err(|cause| Error::invalid(format!("the backup's path: {cause}")))?;
        let was_there = path.is_dir();
        let workplace = match path.parent() {
            _ if was_there => &path,
            Some(parent) if RealDisk.kind(&path).is_err() => parent,
            _ => return Err(taken(&path)),
        };
        fs::create_dir_all(workplace).map_err(failed("create", workplace))?;
        TemporaryDirectory::remove_orphans(workplace);
        if was_there {
            require_empty(&path, None)?;
        }
        let temporary = TemporaryDirectory::create_in(workplace)?;
        if was_there {
            // Again, since another backup may have found it empty too.
            require_empty(&path, Some(&temporary))?;
        }
        let target = Self { path, was_there, temporary };
        RealDisk.create_dir(&target.unfinished()).map_err(failed("create", &target.unfinished()))?;
        Ok(target)
    }

    /// The directory to make the copy in.
    pub fn unfinished(&self) -> PathBuf {
        self.temporary.path().join("store")
    }

    /// Moves the copy, whose files must be synced, into place.
    pub fn finish(self) -> Result<()> {
        let unfinished = self.unfinished();
        make_private(&unfinished).map_err(failed("set the modes in", &unfinished))?;
        if self.was_there {
            return self.fill().map_err(failed("fill", &self.path));
        }
        RealDisk
            .sync(&unfinished)
            .and_then(|()| RealDisk.rename(&unfinished, &self.path))
            .map_err(failed("create", &self.path))?;
        let mut syncs = Syncs::default();
        syncs.new_file(&self.path, self.path.parent().unwrap_or(&self.path));
        syncs.run(&RealDisk)
    }

    /// The records go last, since a directory without them is no store.
    fn fill(&self) -> io::Result<()> {
        let (unfinished, records) = (self.unfinished(), OsString::from(RECORDS_FILE));
        let mut others = RealDisk.names(&unfinished)?;
        others.retain(|name| *name != records);
        let mut moved = Vec::new();
        let filled = [others, vec![records]].into_iter().try_for_each(|names| {
            for name in names {
                // Its mode is what keeps others out from now on.
                RealDisk.sync(&unfinished.join(&name))?;
                move_new(&unfinished.join(&name), &self.path.join(&name))?;
                moved.push(name);
            }
            RealDisk.sync(&self.path)
        });
        if filled.is_err() {
            for name in moved.iter().rev() {
                let _ = RealDisk.rename(&self.path.join(name), &unfinished.join(name));
            }
        }
        filled
    }
}

fn taken(path: &Path) -> Error {
    let message = format!("{} is already there; a backup needs a new or empty directory", path.display());
    Error::new(ErrorKind::AlreadyExists, message).of_file(path.to_string_lossy())
}

fn require_empty(directory: &Path, own: Option<&TemporaryDirectory>) -> Result<()> {
    let own = own.and_then(|own| own.path().file_name());
    let names = RealDisk.names(directory).map_err(failed("list", directory))?;
    let is_empty = names.iter().all(|name| name == LOST_AND_FOUND || Some(name.as_os_str()) == own);
    if is_empty { Ok(()) } else { Err(taken(directory)) }
}

/// Refuses to replace what someone has put there meanwhile, such as a new store's records.
fn move_new(from: &Path, to: &Path) -> io::Result<()> {
    if RealDisk.kind(to).is_ok() { Err(io::ErrorKind::AlreadyExists.into()) } else { RealDisk.rename(from, to) }
}

/// Who can read the store depends on every directory above it, on groups, and perhaps on a server's
/// grants. Only a copy that is its owner's alone is sure to be no more readable.
fn make_private(path: &Path) -> io::Result<()> {
    let is_directory = fs::symlink_metadata(path)?.is_dir();
    if is_directory {
        RealDisk.names(path)?.iter().try_for_each(|name| make_private(&path.join(name)))?;
    }
    match fs::set_permissions(path, Permissions::from_mode(if is_directory { 0o700 } else { 0o600 })) {
        // These files are ours, so this file system has no modes, as FAT has none.
        Err(cause) if matches!(cause.kind(), io::ErrorKind::PermissionDenied | io::ErrorKind::Unsupported) => Ok(()),
        outcome => outcome,
    }
}
