//! The compaction queue. Outside workers get the jobs of foreign tables; those of managed tables
//! are claimed and published through [`merges`].

pub(crate) mod cleanup;
pub(crate) mod finished;
pub(crate) mod initiator;
pub(crate) mod merges;
mod planning;
pub(crate) mod queue;
pub(crate) mod workers;

use crate::db::Findings;
use crate::partitions::shown;
use crate::prelude::*;
use crate::records::{
    Claim, Cursor, DROPPED, JOBS, JOBS_BY_STATE, JOBS_BY_TARGET, JOBS_TO_CLEAN, JOBS_TO_TRIM, Job, PlannedMerge, Sweep,
    TABLES,
};

const NEVER: u64 = u64::MAX;

impl CompactionState {
    /// Whether a second job for the same partition would be a duplicate.
    fn is_pending(self) -> bool {
        matches!(self, Self::Initiated | Self::Working)
    }

    fn text(self) -> String {
        serde_json::json!(self).as_str().unwrap_or_default().to_owned()
    }
}

/// Where in [`JOBS_BY_STATE`] such jobs wait; nowhere once they are finished.
fn line(state: CompactionState, is_managed: bool) -> Option<u64> {
    let stage = [CompactionState::Initiated, CompactionState::Working, CompactionState::ReadyForCleaning]
        .iter()
        .position(|other| *other == state)?;
    Some(2 * stage as u64 + u64::from(is_managed))
}

pub(crate) fn in_line(db: &Db, state: CompactionState, is_managed: bool) -> impl Iterator<Item = Result<Job>> {
    let keys = JOBS_BY_STATE.under(db, (line(state, is_managed).unwrap_or(u64::MAX),)).keys();
    keys.filter_map(|key| key.and_then(|(_, id)| JOBS.expect(db, id)?.unless_dropped(db)).transpose())
}

pub(crate) fn find(db: &Db, id: CompactionId) -> Result<Option<Job>> {
    JOBS.get(db, id)?.map_or(Ok(None), |job| job.unless_dropped(db))
}

pub(crate) fn require(db: &Db, id: CompactionId) -> Result<Job> {
    find(db, id)?.ok_or_else(|| Error::new(ErrorKind::NotFound, format!("there is no compaction {id}")).with("id", id))
}

/// Has housekeeping look at every candidate and job again, since what they were judged by has changed.
pub(crate) fn request_review(db: &mut Db) {
    Sweep::ReviewCandidates.request(db);
    Sweep::ReviewJobs.request(db);
}

/// A job's table, and the transaction that has claimed it.
pub(crate) fn table_and_txn(db: &Db, id: CompactionId) -> Result<Option<(TableId, Option<TxnId>)>> {
    Ok(JOBS.get(db, id)?.map(|job| (job.table, job.claim.and_then(|claim| claim.txn))))
}

impl Job {
    /// The jobs of a dropped table count as gone, although a drop removes only a budget's worth.
    fn unless_dropped(self, db: &Db) -> Result<Option<Self>> {
        Ok((!DROPPED.contains(db, self.table)?).then_some(self))
    }

    fn key_to_clean(&self) -> Option<(TableId, CommitNumber, CompactionId)> {
        let is_ready = self.is_managed && self.state == CompactionState::ReadyForCleaning;
        is_ready.then_some((self.table, self.compacted_at, self.id))
    }

    fn key_to_trim(&self) -> Option<(u64, CompactionId)> {
        let is_finished = line(self.state, self.is_managed).is_none();
        (is_finished && self.trim_at_ms != NEVER).then_some((self.trim_at_ms, self.id))
    }

    fn save(&self, db: &mut Db) {
        JOBS.put(db, self.id, self);
        JOBS_BY_TARGET.put(db, (self.table, &self.partition, self.id), &self.state);
        line(self.state, self.is_managed)
            .into_iter()
            .for_each(|line| JOBS_BY_STATE.put(db, (line, self.id), &self.table));
        self.key_to_clean().into_iter().for_each(|key| JOBS_TO_CLEAN.put(db, key, &()));
        self.key_to_trim().into_iter().for_each(|key| JOBS_TO_TRIM.put(db, key, &()));
    }

    pub fn remove(&self, db: &mut Db) {
        JOBS.remove(db, self.id);
        JOBS_BY_TARGET.remove(db, (self.table, &self.partition, self.id));
        line(self.state, self.is_managed).into_iter().for_each(|line| JOBS_BY_STATE.remove(db, (line, self.id)));
        self.key_to_clean().into_iter().for_each(|key| JOBS_TO_CLEAN.remove(db, key));
        self.key_to_trim().into_iter().for_each(|key| JOBS_TO_TRIM.remove(db, key));
    }

    pub fn move_to(&mut self, db: &mut Db, state: CompactionState) {
        debug_assert!(state != CompactionState::Working || self.claim.is_some(), "a job is worked on by its claimer");
        self.remove(db);
        if state.is_pending() {
            self.took_ms = None;
        } else if self.state == CompactionState::Working {
            self.took_ms = self.claim.as_ref().map(|claim| db.now.saturating_sub(claim.started_ms));
        }
        (self.state, self.trim_at_ms) = (state, 0);
        match (&mut self.claim, state) {
            (_, CompactionState::Initiated) => (self.claim, self.highest_txn) = (None, None),
            (None, _) | (_, CompactionState::Working) => {}
            (Some(claim), _) => claim.merges.clear(),
        }
        self.ended_ms = line(state, self.is_managed).is_none().then_some(db.now);
        self.save(db);
        let by = self.claim.as_ref().and_then(|claim| claim.txn).map(|txn| format!(" in {txn}")).unwrap_or_default();
        log!(db, INFO, "compaction {}{by} is {}", self.id, state.text());
    }

    pub fn claim(&mut self, db: &mut Db, worker: String, txn: Option<TxnId>, merges: Vec<PlannedMerge>) {
        self.claim = Some(Claim {
            worker,
            started_ms: db.now,
            commit: db.counters.commit,
            debris_serial: db.counters.debris,
            txn,
            merges,
        });
        self.highest_txn = Some(self.highest_txn.map_or(TxnId(db.counters.txn), |set| set.min(TxnId(db.counters.txn))));
        self.move_to(db, CompactionState::Working);
    }

    fn show(self, db: &Db) -> Result<Compaction> {
        // As in Hive, a job that waits for the cleaner has no worker.
        let has_worker = matches!(self.state, CompactionState::Working | CompactionState::Failed);
        Ok(Compaction {
            id: self.id,
            table: TABLES.expect(db, self.table)?.name.to_string(),
            partition: shown(&self.partition),
            r#type: self.kind,
            state: self.state,
            started_ms: self.claim.as_ref().map(|claim| claim.started_ms),
            worker_id: self.claim.map(|claim| claim.worker).filter(|_| has_worker && self.compacted_at == 0),
            run_as: self.run_as,
            highest_txn_id: self.highest_txn,
            too_many_aborts: self.too_many_aborts,
            queued_ms: self.queued_ms,
            ended_ms: self.ended_ms,
            error: self.error,
            took_ms: self.took_ms,
        })
    }
}

/// For the upgrade.
pub(crate) fn index_jobs(db: &mut Db, cursor: Cursor) -> Result<Option<Cursor>> {
    JOBS.walk(db, cursor, |db, _, job| {
        job.save(db);
        Ok(())
    })
}

pub(crate) fn check(db: &Db, findings: &mut Findings) -> Result<()> {
    let jobs = JOBS.all(db).value_list()?;
    let targets = jobs.iter().map(|job| (job.table, job.partition.clone(), job.id));
    findings.compare_index("compactions by partition", JOBS_BY_TARGET.all(db).keys(), targets)?;
    let lines = jobs.iter().filter_map(|job| Some((line(job.state, job.is_managed)?, job.id)));
    findings.compare_index("unfinished compactions", JOBS_BY_STATE.all(db).keys(), lines)?;
    findings.compare_index(
        "compactions to clean",
        JOBS_TO_CLEAN.all(db).keys(),
        jobs.iter().filter_map(Job::key_to_clean),
    )?;
    findings.compare_index(
        "compactions to trim",
        JOBS_TO_TRIM.all(db).keys(),
        jobs.iter().filter_map(Job::key_to_trim),
    )?;
    initiator::check(db, findings)
}
