//! Notes, in the store's directory, of the tables in which each opener has made drafts.
//!
//! A writer can die before it has told the store anything, so only these lead the cleaner to its
//! drafts. They are not synced: the cleaner also looks in every table that it visits for another
//! reason, and in a few more each round.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, Write};
use std::path::Path;

use txnstore_core::location::{Location, join};
use txnstore_core::{ErrorKind, OpenerId, Result};

use super::{EntryKind, Home, Part, Volume, failed};

/// It has a directory for each opener, with a file for each table that holds the table's location.
const DIRECTORY: &str = "txnstore.drafts";

/// The tables in which an opener that has died made drafts.
pub(crate) struct DeadWriter {
    notes: Home,
    pub locations: Vec<String>,
}

impl Home {
    /// For before a draft is made here. After an opener's first, this costs one `stat`.
    pub(super) fn note_drafts(&self, opener: OpenerId) {
        let directory = self.store.resolve(DIRECTORY);
        if !self.volume.is_local() || Location::of(&directory) != Location::Absolute {
            return;
        }
        let mut name = DefaultHasher::new();
        self.location.hash(&mut name);
        let (directory, name) = (format!("{directory}/{}", opener.0), format!("{:x}", name.finish()));
        if let Err(error) = write_note(&*self.volume, &directory, &name, &self.location) {
            tracing::info!(target: "txnstore", "{error}");
        }
    }
}

fn write_note(volume: &dyn Volume, directory: &str, name: &str, location: &str) -> Result<()> {
    let path = Path::new(directory).join(name);
    match volume.find(directory, &[name]).unwrap_or_default().pop().flatten() {
        Some(EntryKind::File(size)) if size == location.len() as u64 => return Ok(()),
        // An earlier attempt was cut short.
        Some(kind) => volume.discard(&path, kind),
        None => {}
    }
    let note = match volume.create_file(&path) {
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => {
            volume.create_directory(Path::new(directory)).map(|_| volume.create_file(&path))?
        }
        note => note,
    };
    note.and_then(|mut note| note.write_all(location.as_bytes())).map_err(failed("write", &path))
}

impl DeadWriter {
    pub fn all(store: &crate::Store) -> Result<Vec<Self>> {
        let (notes, mut dead) = (store.home(DIRECTORY)?, Vec::new());
        if !notes.volume.is_local() {
            return Ok(dead);
        }
        for entry in notes.list("")? {
            if let Some(name) = entry.name.to_str()
                && name.parse().is_ok_and(|opener| !store.ops().connection().is_alive(OpenerId(opener)))
            {
                let notes = store.home(&join(DIRECTORY, name))?;
                dead.push(Self { locations: read_notes(&notes)?, notes });
            }
        }
        Ok(dead)
    }

    /// For once its drafts are gone. Notes that stay only cost another look.
    pub fn forget(self) {
        self.notes.volume.discard(Path::new(&self.notes.root), EntryKind::Directory);
    }
}

fn read_notes(notes: &Home) -> Result<Vec<String>> {
    const LONGEST: u64 = txnstore_core::limits::TEXT_BYTES as u64 * 2;
    let mut locations = Vec::new();
    for entry in notes.list("")? {
        let note = notes.volume.open(&notes.resolve(&entry.name.to_string_lossy()));
        match note.and_then(|note| note.read(Part::Range(0..LONGEST))) {
            Ok((_, bytes)) => locations.push(String::from_utf8_lossy(&bytes).into_owned()),
            // Another cleaner was first.
            Err(error) if error.kind() == ErrorKind::NotFound => {}
            Err(error) => return Err(error),
        }
    }
    Ok(locations)
}
