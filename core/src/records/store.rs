//! The store's own records.

use serde::{Deserialize, Serialize};

use crate::ids::CommitNumber;

/// What a host knows of the directory or the database that holds the records. It tells a move from a copy.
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

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Identity {
    pub id: u64,
    pub place: Place,
    /// A table that is older than this came from elsewhere, before the store had an identity.
    pub own_since_ms: u64,
}

/// The last of each id handed out, and what else would take a scan to count.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(crate) struct Counters {
    /// The wall clock at the last write, and the store's time then.
    pub wall_ms: u64,
    pub store_ms: u64,
    pub commit: CommitNumber,
    pub txn: u64,
    pub lock: u64,
    pub table: u64,
    pub compaction: u64,
    pub debris: u64,
    pub open_txns: u64,
    pub lock_components: u64,
    /// The oldest snapshot that can still be opened, and the wall clock when it became the latest.
    pub horizon: CommitNumber,
    pub horizon_ms: u64,
    /// Whether the records now live elsewhere, so that these must not be used.
    pub is_moved: bool,
    #[serde(default)]
    pub side: Option<Side>,
    #[serde(default)]
    pub file: u64,
    /// While the latest commits are compactions: the last one before them.
    #[serde(default)]
    pub last_change: Option<CommitNumber>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) struct Ticket(pub u64);

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(crate) enum Side {
    /// The target, while the records arrive.
    Arriving(Ticket),
    /// The source, once every record has arrived.
    Departed(Ticket),
    /// The source, once a second run has taken the move over, so that the first cannot undo it.
    TakenOver(Ticket),
}

/// Counted, so that one which comes in the middle of a vacuum is left for the next.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Removals {
    pub made: u64,
    pub vacuumed: u64,
}

/// The numbers are part of the format.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Sweep {
    ReviewCandidates = 1,
    ReviewJobs = 2,
    ScrubOutcomes = 3,
    ScrubReplies = 4,
    ExpireDead = 5,
    RevokeWorkers = 6,
    JudgeCandidates = 7,
    TrimJobs = 8,
    PruneWriteSets = 9,
    DelistAborts = 10,
    RefoldTables = 11,
}

/// Where a walk over a shelf goes on. The default is its start.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Cursor(pub Vec<u8>);

/// How far an upgrade has come.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Progress {
    pub step: usize,
    pub cursor: Cursor,
}
