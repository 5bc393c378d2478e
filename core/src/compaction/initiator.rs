//! Which partitions may need compacting, and which do by Hive's thresholds.

use std::collections::{BTreeMap, BTreeSet};

use super::planning::Judge;
use super::{finished, in_line, planning, queue};
use crate::catalog::{lookup, schemas};
use crate::db::Findings;
use crate::partitions::shown;
use crate::prelude::*;
use crate::records::{
    CANDIDATES, Cursor, DEBRIS, DROPPED, LIVE, LastWrite, PASTS, RESHAPED, Segment, Selection, Sweep, TABLES, Table,
    TableName, WATCHED,
};
use crate::segments::{self, deleted, live_in};
use crate::txns::past;

/// A managed partition is judged by its segments, so its last write is not kept up to date.
pub(crate) fn nominate_managed(
    db: &mut Db,
    table: TableId,
    partition: &str,
    txn: TxnId,
    commit: CommitNumber,
) -> Result<()> {
    if !WATCHED.contains(db, (table, partition))? {
        WATCHED.put(db, (table, partition), &());
        if !CANDIDATES.contains(db, (table, partition))? {
            CANDIDATES.put(db, (table, partition), &LastWrite { txn, commit });
        }
    }
    Ok(())
}

pub(crate) fn nominate_foreign(
    db: &mut Db,
    table: TableId,
    partition: &str,
    txn: TxnId,
    commit: CommitNumber,
) -> Result<()> {
    let txn = CANDIDATES.get(db, (table, partition))?.map_or(txn, |last| last.txn.max(txn));
    CANDIDATES.put(db, (table, partition), &LastWrite { txn, commit });
    Ok(())
}

/// Among one partition, or with "" all of a table's.
pub(super) fn withdraw(
    db: &mut Db,
    table: TableId,
    among: &str,
    is_done: impl Fn(&str, &LastWrite) -> bool,
) -> Result<()> {
    let candidates =
        if among.is_empty() { CANDIDATES.under(db, (table,)) } else { CANDIDATES.under(db, (table, among)) };
    for ((_, partition), last) in candidates.to_vec()? {
        if is_done(&partition, &last) {
            CANDIDATES.remove(db, (table, &partition));
            WATCHED.remove(db, (table, &partition));
        }
    }
    Ok(())
}

#[derive(Clone, Copy)]
pub(super) struct Aborts {
    pub count: u64,
    oldest_ms: u64,
}

pub(super) fn aborts_by_partition(db: &Db, table: TableId) -> Result<BTreeMap<String, Aborts>> {
    let mut aborts = BTreeMap::new();
    for entry in DEBRIS.under(db, (table,)).iter() {
        let (_, debris) = entry?;
        for partition in debris.partitions {
            let aborts = aborts.entry(partition).or_insert(Aborts { count: 0, oldest_ms: debris.time_ms });
            (aborts.count, aborts.oldest_ms) = (aborts.count + 1, aborts.oldest_ms.min(debris.time_ms));
        }
    }
    Ok(aborts)
}

/// The partitions that were written, in the records of every candidate or of the watched ones.
#[derive(Clone, Copy)]
enum Among {
    All,
    Watched,
}

impl Among {
    /// The tables with such candidates, or with aborts that no compaction has covered.
    fn tables(self, db: &Db) -> Result<Vec<Table>> {
        let mut ids = DEBRIS.all(db).keys().map(|key| Ok(key?.0)).collect::<Result<BTreeSet<_>>>()?;
        ids.extend(match self {
            Self::All => CANDIDATES.tables(db)?,
            Self::Watched => WATCHED.tables(db)?,
        });
        let tables = ids.into_iter().map(|id| TABLES.expect(db, id)).collect::<Result<Vec<_>>>()?;
        Ok(tables.into_iter().filter(|table| !table.is_dropped).collect())
    }

    fn partitions(self, db: &Db, table: TableId) -> Result<Vec<String>> {
        let written = match self {
            Self::All => CANDIDATES.under(db, (table,)).key_list()?,
            Self::Watched => WATCHED.under(db, (table,)).key_list()?,
        };
        Ok(written.into_iter().map(|(_, partition)| partition).collect())
    }
}

pub(crate) fn find_potential_compactions(db: &Db, args: FindPotentialCompactions) -> Result<Vec<Candidate>> {
    let max_aborted = args.max_aborted.unwrap_or(db.settings.aborted_txn_threshold);
    let mut candidates = Vec::new();
    for table in Among::All.tables(db)? {
        let mut partitions: BTreeMap<_, _> =
            Among::All.partitions(db, table.id)?.into_iter().map(|partition| (partition, false)).collect();
        for (partition, aborts) in aborts_by_partition(db, table.id)? {
            if aborts.count > max_aborted || db.is_older(aborts.oldest_ms, db.settings.aborted_txn_age_ms) {
                partitions.insert(partition, aborts.count > max_aborted);
            }
        }
        let candidate = |(partition, too_many_aborts): (String, bool)| Candidate {
            table: table.name.to_string(),
            partition: shown(&partition),
            too_many_aborts,
        };
        candidates.extend(partitions.into_iter().map(candidate));
    }
    candidates.sort_by(|a, b| a.table.cmp(&b.table));
    Ok(candidates)
}

fn request(table: &Table, partition: &str, kind: CompactionType) -> Compact {
    Compact {
        table: table.name.to_string(),
        partition: shown(partition).map(Partition::Name),
        r#type: kind,
        ..Default::default()
    }
}

pub(crate) fn find_needed_compactions(db: &Db, args: FindNeededCompactions) -> Result<Vec<Compact>> {
    let Some(name) = &args.table else {
        let FindNeededCompactions { table_ids, retention_ms, .. } = args;
        return needed_in(db, &Round { table_ids, retention_ms, ..Default::default() });
    };
    let table = lookup::require(db, &TableName::parse(name)?)?;
    table.require_managed()?;
    let schema = schemas::latest(db, table.id)?;
    let selection = schema.partitioning(&table).select(args.partitions.as_ref())?;
    let (kind, open) = (args.r#type.unwrap_or_default(), planning::OpenWrites::of(db, table.id)?);
    let mut needed = Vec::new();
    for entry in segments::partitions(db, table.id, &selection) {
        let (partition, _) = entry?;
        let judge = Judge::new(db, table.id, &partition, &schema, 0)?;
        if !open.runs(db, &partition, &live_in(db, table.id, &partition)?, kind, &judge)?.is_empty() {
            needed.push(request(&table, &partition, kind));
        }
    }
    Ok(needed)
}

fn needed_in(db: &Db, round: &Round) -> Result<Vec<Compact>> {
    let mut needed = Vec::new();
    for job in in_line(db, CompactionState::Initiated, true) {
        let job = job?;
        if round.covers(job.table) {
            needed.push(request(&TABLES.expect(db, job.table)?, &job.partition, job.kind));
        }
    }
    let among = if Sweep::ReviewCandidates.is_unfinished(db)? { Among::All } else { Among::Watched };
    let (retention_of, mut tables) = (|table| past::retention_ms(db, table, round.retention_ms), among.tables(db)?);
    // An erasure also takes out dropped columns.
    for id in reshaped_with_no_retention(db, round)? {
        if tables.iter().all(|known| known.id != id) {
            tables.extend(Some(TABLES.expect(db, id)?).filter(|table| !table.is_dropped));
        }
    }
    for table in tables.iter().filter(|table| round.covers(table.id)) {
        let settings = db.settings.for_table(&table.properties)?;
        let due = if table.is_managed() {
            due_by_files(db, table, &settings, among, retention_of(table.id)?)?
        } else {
            due_by_aborts(db, table, &settings)?
        };
        for Due { partition, kind, is_purge } in due {
            // An erasure waits for another worker, and tries again what has failed.
            let insists = round.retention_ms == Some(0) && is_purge;
            let is_free = match queue::pending(db, table.id, &partition)? {
                Some((_, state)) => insists && state == CompactionState::Working,
                None => insists || !finished::has_too_many_failures(db, table.id, &partition)?,
            };
            if is_free {
                needed.push(request(table, &partition, kind));
            }
        }
    }
    Ok(needed)
}

/// An ordinary round pays only for the tables that have a retention of their own.
fn reshaped_with_no_retention(db: &Db, round: &Round) -> Result<Vec<TableId>> {
    let candidates = match round.retention_ms {
        None if db.settings.retention_ms > 0 => PASTS.all(db).key_list()?,
        None | Some(0) => RESHAPED.all(db).key_list()?,
        Some(_) => Vec::new(),
    };
    let mut tables = Vec::new();
    for id in candidates {
        if RESHAPED.contains(db, id)? && past::retention_ms(db, id, round.retention_ms)? == 0 {
            tables.push(id);
        }
    }
    Ok(tables)
}

/// A compaction that a partition needs.
struct Due {
    partition: String,
    kind: CompactionType,
    is_purge: bool,
}

/// A managed table's aborts need no compaction: the cleaner knows their directories.
///
/// Deleted rows are purged even where compaction is turned off, since they must leave the disk.
fn due_by_files(db: &Db, table: &Table, settings: &Settings, among: Among, retention_ms: u64) -> Result<Vec<Due>> {
    let (mut due, open, schema) = (Vec::new(), planning::OpenWrites::of(db, table.id)?, schemas::latest(db, table.id)?);
    if table.require_known_features().is_err() {
        return Ok(due);
    }
    let partitions = match retention_ms == 0 && RESHAPED.contains(db, table.id)? {
        true => segments::partitions(db, table.id, &Selection::All).map(|entry| Ok(entry?.0)).collect::<Result<_>>()?,
        false => among.partitions(db, table.id)?,
    };
    for partition in partitions {
        let (segments, judge) =
            (live_in(db, table.id, &partition)?, Judge::new(db, table.id, &partition, &schema, retention_ms)?);
        let is_purge = segments.iter().flat_map(|segment| &segment.files).any(|file| judge.must_purge(file));
        let kind = match is_purge {
            true => Some(purging(&segments, &judge, settings)),
            false => planning::by_thresholds(&segments, settings).filter(|_| !table.has_flag("no_auto_compaction")),
        };
        if let Some(kind) = kind
            && !open.runs(db, &partition, &segments, kind, &judge)?.is_empty()
        {
            due.push(Due { partition, kind, is_purge });
        }
    }
    Ok(due)
}

/// The places of the segments that an erasure must write again, among all of a partition's.
fn purges(db: &Db, table: &Table, partition: &str) -> Result<(Vec<usize>, Vec<Segment>)> {
    let (segments, schema) = (live_in(db, table.id, partition)?, schemas::latest(db, table.id)?);
    let judge = Judge::new(db, table.id, partition, &schema, 0)?;
    let is_due = |place: &usize| segments[*place].files.iter().any(|file| judge.must_purge(file));
    Ok(((0..segments.len()).filter(is_due).collect(), segments))
}

/// The open transactions that keep an erasure from purging a table, since no compaction may pass their writes.
pub(crate) fn writers_before_purges(db: &Db, table: &Table) -> Result<BTreeSet<TxnId>> {
    let (open, mut writers) = (planning::OpenWrites::of(db, table.id)?, BTreeSet::new());
    if open.is_empty() || table.is_dropped {
        return Ok(writers);
    }
    for entry in segments::partitions(db, table.id, &Selection::All) {
        let (partition, _) = entry?;
        let (due, segments) = purges(db, table, &partition)?;
        if let Some(last) = due.last() {
            let earlier = open.to(db, &partition)?.into_iter().filter(|(id, _)| *id <= segments[*last].name.high);
            writers.extend(earlier.map(|(_, txn)| txn));
        }
    }
    Ok(writers)
}

/// A base is left alone while only deltas must be purged, as they are whenever a recent row changes again.
fn purging(segments: &[Segment], judge: &Judge<'_>, settings: &Settings) -> CompactionType {
    let leaves_base = segments
        .first()
        .is_some_and(|first| first.name.is_base() && !first.files.iter().any(|file| judge.must_purge(file)));
    match planning::by_thresholds(segments, settings) {
        None | Some(CompactionType::Minor) if leaves_base => CompactionType::Minor,
        _ => CompactionType::Major,
    }
}

/// Only its own engine knows a foreign table's files, so only its aborts can be judged here.
fn due_by_aborts(db: &Db, table: &Table, settings: &Settings) -> Result<Vec<Due>> {
    if table.has_flag("no_auto_compaction") {
        return Ok(Vec::new());
    }
    let kind = |aborts: Aborts| match aborts.count > settings.aborted_txn_threshold {
        true => Some(CompactionType::Major),
        false => db.is_older(aborts.oldest_ms, settings.aborted_txn_age_ms).then_some(CompactionType::Minor),
    };
    Ok(aborts_by_partition(db, table.id)?
        .into_iter()
        .filter_map(|(partition, aborts)| Some(Due { partition, kind: kind(aborts)?, is_purge: false }))
        .collect())
}

fn is_past_thresholds(db: &Db, table: TableId, partition: &str) -> Result<bool> {
    let table = TABLES.expect(db, table)?;
    if !table.is_dropped && !deleted::live_thinned(db, table.id, partition)?.is_empty() {
        return Ok(true);
    } else if table.is_dropped || table.has_flag("no_auto_compaction") {
        return Ok(false);
    }
    let settings = db.settings.for_table(&table.properties)?;
    // So many settle it, whatever follows them.
    let enough = usize::try_from(settings.delta_num_threshold + 3).unwrap_or(usize::MAX);
    let segments = LIVE.under(db, (table.id, partition)).iter().take(enough).map(|entry| Ok(entry?.1));
    Ok(planning::by_thresholds(&segments.collect::<Result<Vec<_>>>()?, &settings).is_some())
}

/// Stops watching the partitions that need no compaction until they are written again.
pub(crate) fn judge(db: &mut Db, cursor: Cursor) -> Result<Option<Cursor>> {
    WATCHED.walk(db, cursor, |db, (table, partition), ()| {
        if !is_past_thresholds(db, table, &partition)? {
            WATCHED.remove(db, (table, &partition));
        }
        Ok(())
    })
}

/// Watches every candidate that is past today's thresholds, and forgets those of dropped tables.
pub(crate) fn review(db: &mut Db, cursor: Cursor) -> Result<Option<Cursor>> {
    CANDIDATES.walk(db, cursor, |db, (table, partition), _| {
        if DROPPED.contains(db, table)? {
            CANDIDATES.remove(db, (table, &partition));
            WATCHED.remove(db, (table, &partition));
        } else if is_past_thresholds(db, table, &partition)? {
            WATCHED.put(db, (table, &partition), &());
        }
        Ok(())
    })
}

pub(super) fn check(db: &Db, findings: &mut Findings) -> Result<()> {
    let watched = WATCHED.all(db).keys().collect::<Result<BTreeSet<_>>>()?;
    let (is_under_review, mut expected) = (Sweep::ReviewCandidates.is_unfinished(db)?, Vec::new());
    for key in CANDIDATES.all(db).keys() {
        let key = key?;
        if watched.contains(&key) || (!is_under_review && is_past_thresholds(db, key.0, &key.1)?) {
            expected.push(key);
        }
    }
    findings.compare_index("partitions to compact", watched.into_iter().map(Ok), expected)
}
