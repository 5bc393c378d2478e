//! Which segments a compaction merges. It never spans a write id that may still commit there,
//! since Hive's readers would then pass over that write's directory.

use std::ops::Range;

use crate::prelude::*;
use crate::records::{
    DirectoryName, File, PlannedMerge, STAGED_FILES, Segment, TableSchema, Thinned, UNSETTLED, Unsettled,
};
use crate::segments::deleted::{self, ThinnedFiles};

impl PlannedMerge {
    pub fn new(partition: &str, run: &[Segment], kind: CompactionType, txn: TxnId, version: SchemaVersion) -> Self {
        let inputs: Vec<_> = run.iter().map(|segment| segment.name).collect();
        debug_assert!(!inputs.is_empty() && inputs.is_sorted_by(|a, b| a.high < b.high));
        let low = inputs.first().and_then(|first| first.low).filter(|_| kind == CompactionType::Minor);
        let high = inputs.last().map_or(0, |last| last.high);
        Self {
            partition: partition.to_owned(),
            inputs,
            output: DirectoryName { low, high, statement: None, compacted_by: Some(txn) },
            version,
        }
    }
}

/// The write ids of a table that may still commit.
pub(super) struct OpenWrites(TableId, Vec<(WriteId, Unsettled)>);

impl OpenWrites {
    pub fn of(db: &Db, table: TableId) -> Result<Self> {
        let unsettled = UNSETTLED.under(db, (table,)).to_vec()?.into_iter();
        Ok(Self(table, unsettled.filter(|(_, write)| !write.is_aborted).map(|((_, id), write)| (id, write)).collect()))
    }

    pub fn is_empty(&self) -> bool {
        self.1.is_empty()
    }

    /// Those that may land in a partition, in their order.
    pub fn to(&self, db: &Db, partition: &str) -> Result<Vec<(WriteId, TxnId)>> {
        let mut writes = Vec::new();
        for (id, write) in &self.1 {
            if write.is_anywhere || STAGED_FILES.contains(db, (write.txn, self.0, partition, *id))? {
                writes.push((*id, write.txn));
            }
        }
        Ok(writes)
    }

    /// The runs of a partition's live segments that are worth merging.
    pub fn runs(
        &self,
        db: &Db,
        partition: &str,
        segments: &[Segment],
        kind: CompactionType,
        judge: &Judge<'_>,
    ) -> Result<Vec<Range<usize>>> {
        let before = |(id, _)| segments.partition_point(|segment| segment.name.high < id);
        let mut ends = Vec::from_iter(self.to(db, partition)?.into_iter().map(before));
        ends.push(segments.len());
        let runs = match kind {
            CompactionType::Major => Vec::from_iter(Some(0..ends[0])),
            CompactionType::Minor => {
                let first_delta = segments.partition_point(|segment| segment.name.is_base());
                [0].iter().chain(&ends).zip(&ends).map(|(start, end)| first_delta.max(*start).min(*end)..*end).collect()
            }
        };
        let is_due = |run: &[Segment]| {
            is_worth_merging(run, db.settings.target_file_size)
                || run.iter().flat_map(|segment| &segment.files).any(|file| judge.must_rewrite(file))
        };
        Ok(runs.into_iter().filter(|run| is_due(&segments[run.clone()])).collect())
    }
}

/// Tells which files of a partition a compaction writes again.
pub(super) struct Judge<'a> {
    db: &'a Db<'a>,
    schema: &'a TableSchema,
    pub thinned: ThinnedFiles,
    /// With 0, nothing is put off.
    retention_ms: u64,
}

/// A deleted row is purged after this part of the retention, and leaves the disk one retention later. Sooner would
/// keep many copies of a file that loses rows steadily.
const PURGES_PER_RETENTION: u64 = 4;

/// A file that has lost this part of its rows is purged at once.
const MANY_ROWS: u64 = 5;

impl<'a> Judge<'a> {
    pub fn new(
        db: &'a Db<'a>,
        table: TableId,
        partition: &str,
        schema: &'a TableSchema,
        retention_ms: u64,
    ) -> Result<Self> {
        Ok(Self { db, schema, thinned: deleted::live_thinned(db, table, partition)?, retention_ms })
    }

    /// Whether it is time to take out its deleted rows, or its dropped columns and earlier names.
    pub fn must_purge(&self, file: &File) -> bool {
        let is_due = |lost: &Thinned| {
            self.db.now.saturating_sub(lost.since_ms) >= self.retention_ms / PURGES_PER_RETENTION
                || file.row_count.is_some_and(|rows| lost.count >= rows.div_ceil(MANY_ROWS))
        };
        self.thinned.get(&file.id).is_some_and(is_due)
            || (self.retention_ms == 0 && self.schema.lineage.renames_since(file.version).is_some())
    }

    /// Whether it is worth a compaction by itself.
    fn must_rewrite(&self, file: &File) -> bool {
        let rules = &self.schema.rules;
        let is_sorted = rules.sort_by.is_empty() || (file.is_sorted && file.version >= rules.sorted_since);
        self.must_purge(file) || (self.retention_ms == 0 && !is_sorted)
    }

    pub fn keeps(&self, file: &File) -> bool {
        file.size >= self.db.settings.target_file_size / 2 && !self.must_rewrite(file)
    }
}

/// The compaction that a partition's live segments call for, if any.
///
/// Hive counts deltas, but an edit links their files into one base. So a directory with spare files
/// counts as that many deltas and one.
pub(super) fn by_thresholds(segments: &[Segment], settings: &Settings) -> Option<CompactionType> {
    let (base, deltas) = segments.split_at(segments.partition_point(|segment| segment.name.is_base()));
    let size = |segments: &[Segment]| segments.iter().map(|segment| segment.size() as f64).sum::<f64>();
    let spare = |segments: &[Segment]| {
        segments.iter().map(|segment| spare_files(segment, settings.target_file_size)).sum::<u64>()
    };
    let in_base = spare(base) + u64::from(spare(base) > 0);
    let in_deltas = spare(deltas) + deltas.len() as u64;
    let (has_base, threshold) = (size(base) > 0.0, settings.delta_num_threshold);

    let (kind, run) = if has_base && size(deltas) / size(base) > settings.delta_pct_threshold {
        (CompactionType::Major, segments)
    } else if has_base && in_deltas > threshold && in_base == 0 {
        (CompactionType::Minor, deltas)
    } else if in_base + in_deltas > threshold {
        (CompactionType::Major, segments)
    } else {
        return None;
    };
    is_worth_merging(run, settings.target_file_size).then_some(kind)
}

/// Several directories always are; one is if a writer left it many small files.
fn is_worth_merging(run: &[Segment], target_file_size: u64) -> bool {
    match run {
        [] => false,
        [only] => spare_files(only, target_file_size) > 0,
        _ => true,
    }
}

/// How many more files it has than its bytes call for, where half the target counts as full.
/// What a compaction wrote has none, since another would do no better.
fn spare_files(segment: &Segment, target_file_size: u64) -> u64 {
    if segment.name.compacted_by.is_some() {
        return 0;
    }
    (segment.files.len() as u64).saturating_sub(1 + segment.size() / (target_file_size / 2))
}
