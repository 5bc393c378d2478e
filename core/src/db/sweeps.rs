//! The sweeps that `housekeep` has yet to finish, and how far each has come.

use super::Db;
use crate::error::Result;
use crate::records::{Cursor, SWEEPS, Sweep};

impl Sweep {
    /// These visit every record of a kind, so they run only when a rule asks for them.
    pub const ON_REQUEST: [Self; 4] =
        [Self::ReviewCandidates, Self::ReviewJobs, Self::ScrubOutcomes, Self::ScrubReplies];

    /// These visit only what is under way or due, and run in every pass.
    pub const ROUTINE: [Self; 7] = [
        Self::ExpireDead,
        Self::RevokeWorkers,
        Self::JudgeCandidates,
        Self::TrimJobs,
        Self::PruneWriteSets,
        Self::DelistAborts,
        Self::RefoldTables,
    ];

    /// Has it run from its start, even if it is under way.
    pub fn request(self, db: &mut Db) {
        self.pause(db, &Cursor::default());
    }

    pub fn pause(self, db: &mut Db, cursor: &Cursor) {
        SWEEPS.put(db, self as u64, cursor);
    }

    pub fn is_unfinished(self, db: &Db) -> Result<bool> {
        SWEEPS.contains(db, self as u64)
    }

    /// Where it goes on, if it is unfinished. It counts as finished until it is paused again.
    pub fn resume(self, db: &mut Db) -> Result<Option<Cursor>> {
        SWEEPS.take(db, self as u64)
    }
}

/// Sends the unfinished ones back to their starts, since a cursor may hold a partition's name.
pub(crate) fn rewind(db: &mut Db) -> Result<()> {
    for number in SWEEPS.all(db).key_list()? {
        SWEEPS.put(db, number, &Cursor::default());
    }
    Ok(())
}

/// Has housekeeping take the names of partitions out of what is remembered of ended transactions.
pub(crate) fn request_scrub(db: &mut Db) {
    Sweep::ScrubOutcomes.request(db);
    Sweep::ScrubReplies.request(db);
}
