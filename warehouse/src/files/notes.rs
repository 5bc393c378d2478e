//! Notes, in the store's directory, of the tables in which each opener has made drafts.
//!
//! A writer can die before it has told the store anything, so only these lead the cleaner to its
//! drafts. They are not synced: the cleaner also looks in every table that it visits for another
//! reason, and in a few more each round.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use txnstore_core::{ErrorKind, OpenerId, Result};

use super::{Disk, EntryKind, Home, Part, Removed, failed, local};

/// It has a directory for each opener, with a file for each table that holds the table's location.
const DIRECTORY: &str = "txnstore.drafts";

/// The tables in which an opener that has died made drafts.
pub(crate) struct DeadWriter {
    notes: Home,
    directory: PathBuf,
    pub locations: Vec<String>,
}

impl Home {
    /// For before a draft is made here. After an opener's first, this costs one `stat`.
    pub(super) fn note_drafts(&self, opener: OpenerId) {
        let directory = self.store.resolve(DIRECTORY);
        if self.objects.is_some() || !directory.starts_with('/') {
            return;
        }
        let mut name = DefaultHasher::new();
        self.location.hash(&mut name);
        let path = PathBuf::from(format!("{directory}/{}/{:x}", opener.0, name.finish()));
        if let Err(cause) = write_note(&*self.files.disk, &path, &self.location) {
            tracing::info!(target: "txnstore", "{}", failed("write", &path)(cause));
        }
    }
}

fn write_note(disk: &dyn Disk, path: &Path, location: &str) -> io::Result<()> {
    match disk.kind(path) {
        Ok(EntryKind::File(size)) if size == location.len() as u64 => return Ok(()),
        // An earlier attempt was cut short.
        Ok(_) => disk.remove_file(path)?,
        Err(_) => {}
    }
    local::with_parents(disk, path, &|| disk.create_file(path)?.write_all(location.as_bytes()))
}

impl DeadWriter {
    pub fn all(store: &crate::Store) -> Result<Vec<Self>> {
        let (notes, mut dead) = (store.home(DIRECTORY)?, Vec::new());
        if notes.objects.is_some() {
            return Ok(dead);
        }
        for entry in local::list(&*notes.files.disk, &notes.root)? {
            let opener = entry.name.to_str().and_then(|name| name.parse().ok()).map(OpenerId);
            if opener.is_some_and(|opener| !store.ops().connection().is_alive(opener)) {
                let directory = notes.root.join(entry.name);
                let locations = read_notes(&*notes.files.disk, &directory)?;
                dead.push(Self { notes: notes.clone(), directory, locations });
            }
        }
        Ok(dead)
    }

    /// For once its drafts are gone. Notes that stay only cost another look.
    pub fn forget(self) {
        let _ =
            local::remove_tree(&*self.notes.files.disk, &self.directory, EntryKind::Directory, &mut Removed::default());
    }
}

fn read_notes(disk: &dyn Disk, directory: &Path) -> Result<Vec<String>> {
    const LONGEST: u64 = txnstore_core::limits::TEXT_BYTES as u64 * 2;
    let mut locations = Vec::new();
    for entry in local::list(disk, directory)? {
        match local::open(disk, &directory.join(entry.name)).and_then(|note| note.read(Part::Range(0..LONGEST))) {
            Ok((_, bytes)) => locations.push(String::from_utf8_lossy(&bytes).into_owned()),
            // Another cleaner was first.
            Err(error) if error.kind() == ErrorKind::NotFound => {}
            Err(error) => return Err(error),
        }
    }
    Ok(locations)
}
