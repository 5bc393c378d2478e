//! The marks in a location, and what they allow. A mark is only a name: `<owner>-<write id>-<commit>`.

use std::fmt;

use crate::prelude::*;
use crate::records::DirectoryName;

/// The directory of a location that holds its marks, as empty files.
pub const MARKS: &str = "_txnstore";

/// The mark of a writer that has met another's files under its own write id. It stops every store.
pub const CONTESTED: &str = "contested";

/// Who owns a location, and how far its records had come when it last used it.
#[derive(Clone, Debug, PartialEq)]
pub struct Mark {
    owner: String,
    write_id: WriteId,
    commit: CommitNumber,
}

impl Mark {
    pub fn parse(name: &str) -> Option<Self> {
        let [owner, write_id, commit] = name.split('-').collect::<Vec<_>>()[..] else { return None };
        Some(Self { owner: owner.to_owned(), write_id: write_id.parse().ok()?, commit: commit.parse().ok()? })
    }

    pub(super) fn write_id(&self) -> WriteId {
        self.write_id
    }

    /// Whether this says all that `other` does.
    pub fn covers(&self, other: &Self) -> bool {
        self.write_id >= other.write_id && self.commit >= other.commit
    }
}

/// Padded, so that a later mark sorts later, and a listing that races with a change meets one of the two.
impl fmt::Display for Mark {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}-{:012}-{:012}", self.owner, self.write_id, self.commit)
    }
}

/// Whether a store may write and delete in a location.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Standing {
    Owner,
    /// It has no mark, and is this store's to mark.
    Unmarked,
    /// It is another store's, as far as can be told.
    Stranger,
    /// It has been used since the state that these records hold.
    Behind,
}

impl Ownership {
    /// The mark that the location should have.
    #[doc(hidden)]
    pub fn mark(&self) -> Mark {
        let owner = self.owners.first().cloned().unwrap_or_default();
        Mark { owner, write_id: self.last_write_id, commit: self.last_commit }
    }

    /// `directories` are those of the location's writes, which count only if it has no mark.
    #[doc(hidden)]
    pub fn standing(&self, marks: &[String], directories: &[String]) -> Standing {
        let own = self.mark();
        let found: Vec<_> = marks.iter().filter_map(|name| Mark::parse(name)).collect();
        let mut writes = directories.iter().filter_map(|path| name_of(path));
        let has_later_write = marks.is_empty() && writes.any(|name| name.high > own.write_id);
        if has_later_write || marks.iter().any(|name| name == CONTESTED) || !found.iter().all(|mark| own.covers(mark)) {
            Standing::Behind
        } else if found.iter().any(|mark| !self.owners.contains(&mark.owner)) {
            Standing::Stranger
        } else if !found.is_empty() {
            Standing::Owner
        } else if self.owns_unmarked {
            Standing::Unmarked
        } else {
            Standing::Stranger
        }
    }

    /// Why the location can only be read, if that is so. `path` is its full path or URL.
    #[doc(hidden)]
    pub fn refusal(&self, standing: Standing, path: &str) -> Option<Error> {
        let why = match standing {
            Standing::Owner | Standing::Unmarked => return None,
            Standing::Stranger => "is not marked as this store's, which may be a copy of its owner",
            Standing::Behind => {
                "has been written since the state in this store's records, by another store or before they were put back"
            }
        };
        let message = format!(
            "{} can only be read, since {path} {why}; if this store is to have it from now on, run `claim`",
            self.table
        );
        Some(Error::new(ErrorKind::Unmodifiable, message).with("table", &self.table).with("location", path))
    }
}

/// Whether an entry of a partition is named as the directory of a write or a compaction is.
pub fn is_write_directory(name: &str) -> bool {
    DirectoryName::parse(name).is_some()
}

pub(super) fn name_of(directory: &str) -> Option<DirectoryName> {
    DirectoryName::parse(directory.rsplit('/').next()?)
}
