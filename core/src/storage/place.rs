//! Where records are kept, told so that a store that was moved differs from one that was copied.

use serde::{Deserialize, Serialize};

/// What a host knows of the directory or the database that holds the records.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Place {
    /// What a rename keeps and a copy does not, such as an inode and its time of birth.
    pub object: String,
    pub path: String,
    /// The file system. It tells a rename from a snapshot that is mounted elsewhere, but may change with a restart.
    pub volume: String,
    /// When it was made, or 0 if that is not known.
    pub born_ms: u64,
    /// Whether relative locations lie beside the records, and so are copied with them.
    pub holds_files: bool,
}

impl Place {
    pub(crate) fn is_same_as(&self, other: &Self) -> bool {
        self.object == other.object && (self.path == other.path || self.volume == other.volume)
    }
}
