//! Which segments a compaction merges. It never spans a write id that may still commit there,
//! since Hive's readers would then pass over that write's directory.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::api::CompactionType;
use crate::db::Db;
use crate::error::Result;
use crate::ids::{TableId, TxnId, WriteId};
use crate::segments::Segment;
use crate::segments::directories::DirectoryName;
use crate::segments::staging::STAGED_FILES;
use crate::txns::write_ids::{UNSETTLED, Unsettled};

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct PlannedMerge {
    pub partition: String,
    pub inputs: Vec<DirectoryName>,
    pub output: DirectoryName,
}

impl PlannedMerge {
    pub fn new(partition: &str, run: &[Segment], kind: CompactionType, txn: TxnId) -> Self {
        let inputs: Vec<_> = run.iter().map(|segment| segment.name).collect();
        let low = inputs.first().and_then(|first| first.low).filter(|_| kind == CompactionType::Minor);
        let high = inputs.last().map_or(0, |last| last.high);
        Self {
            partition: partition.to_owned(),
            inputs,
            output: DirectoryName { low, high, statement: None, compacted_by: Some(txn) },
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

    /// The runs of a partition's live segments that are worth merging.
    pub fn runs(
        &self,
        db: &Db,
        partition: &str,
        segments: &[Segment],
        kind: CompactionType,
    ) -> Result<Vec<Range<usize>>> {
        let mut ends = Vec::new();
        for (id, write) in &self.1 {
            if write.is_anywhere || STAGED_FILES.contains(db, (write.txn, self.0, partition, *id))? {
                ends.push(segments.partition_point(|segment| segment.name.high < *id));
            }
        }
        ends.push(segments.len());
        let runs = match kind {
            CompactionType::Major => Vec::from_iter(Some(0..ends[0])),
            CompactionType::Minor => {
                let first_delta = segments.partition_point(|segment| segment.name.is_base());
                [0].iter().chain(&ends).zip(&ends).map(|(start, end)| first_delta.max(*start).min(*end)..*end).collect()
            }
        };
        Ok(runs
            .into_iter()
            .filter(|run| is_worth_merging(&segments[run.clone()], db.settings.target_file_size))
            .collect())
    }
}

/// Several directories always are; one is if a writer left it many small files.
fn is_worth_merging(run: &[Segment], target_file_size: u64) -> bool {
    match run {
        [] => false,
        [only] => {
            only.name.compacted_by.is_none() && only.files.len() as u64 > 1 + only.size() / (target_file_size / 2)
        }
        _ => true,
    }
}
