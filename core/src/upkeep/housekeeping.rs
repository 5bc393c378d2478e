//! Expiring and pruning: a little with every batch, so that a store that nobody maintains does
//! not grow, and the rest in `housekeep`.

use super::compacting;
use crate::compaction::{self, initiator};
use crate::db::Budget;
use crate::lifecycle::timeouts;
use crate::prelude::*;
use crate::records::{Cursor, Sweep};
use crate::statistics::managed::folds;
use crate::txns::{history, outcomes, replies, write_sets};

/// Each call adds at most a few records, so this keeps up with any load.
const PRUNED_PER_CALL: usize = 8;

/// An abort reads and writes about ten records.
const EXPIRED_PER_ROUND: u64 = Budget::RECORDS as u64 / 10;

pub(crate) fn tidy(db: &mut Db, calls: usize) -> Result<()> {
    timeouts::expire_silent(db, PRUNED_PER_CALL * calls)?;
    write_sets::prune_committed_to(db, PRUNED_PER_CALL * calls)?;
    prune(db, PRUNED_PER_CALL * calls).map(drop)
}

fn prune(db: &mut Db, limit: usize) -> Result<usize> {
    Ok(outcomes::prune(db, limit)? + history::prune(db, limit)? + replies::prune(db, limit)?)
}

/// One round of a pass, in which each unfinished sweep spends one budget.
pub(crate) fn housekeep(db: &mut Db) -> Result<Housekeeping> {
    let batch = db.settings.timeout_batch.min(EXPIRED_PER_ROUND);
    let timed_out = timeouts::expire_silent(db, batch as usize)? as u64;
    let mut round = Housekeeping { timed_out, more: timed_out >= batch };

    // The routine sweeps begin together, or else one of them might always be under way.
    let mut is_new_pass = true;
    for sweep in Sweep::ROUTINE {
        is_new_pass &= !sweep.is_unfinished(db)?;
    }
    for sweep in Sweep::ON_REQUEST.into_iter().chain(Sweep::ROUTINE) {
        let begins = is_new_pass && Sweep::ROUTINE.contains(&sweep);
        let Some(cursor) = sweep.resume(db)?.or_else(|| begins.then(Cursor::default)) else { continue };
        if let Some(next) = run(db, sweep, cursor, &mut round)? {
            sweep.pause(db, &next);
            round.more = true;
        }
    }
    round.more |= prune(db, Budget::RECORDS)? >= Budget::RECORDS;
    Ok(round)
}

fn run(db: &mut Db, sweep: Sweep, cursor: Cursor, round: &mut Housekeeping) -> Result<Option<Cursor>> {
    match sweep {
        Sweep::ReviewCandidates => initiator::review(db, cursor),
        Sweep::ReviewJobs => compaction::finished::review(db, cursor),
        Sweep::ScrubOutcomes => outcomes::scrub(db, cursor),
        Sweep::ScrubReplies => replies::scrub(db, cursor),
        Sweep::ExpireDead => timeouts::expire_dead(db, cursor, &mut round.timed_out),
        Sweep::RevokeWorkers => compacting::revoke_overdue(db, cursor),
        Sweep::JudgeCandidates => initiator::judge(db, cursor),
        Sweep::TrimJobs => compaction::finished::trim_due(db, cursor),
        Sweep::PruneWriteSets => write_sets::prune_seen(db, cursor),
        Sweep::DelistAborts => outcomes::delist_cleaned(db, cursor),
        Sweep::RefoldTables => folds::refold(db, cursor),
    }
}
