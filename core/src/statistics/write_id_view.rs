//! Judging a reader by its list of write ids, as a set.

use std::collections::BTreeMap;

use crate::prelude::*;
use crate::records::{TableName, UNSETTLED, Unsettled, Writers};

/// Enough that only a reader that is this many writes behind is judged by a whole range.
const REMEMBERED: usize = 32;

impl Writers {
    pub fn add(&mut self, ids: &[WriteId]) {
        self.recent.extend(ids);
        self.floor = self.recent.drain(..self.recent.len().saturating_sub(REMEMBERED)).fold(self.floor, u64::max);
    }

    pub fn add_all(&mut self, other: &Self) {
        self.floor = self.floor.max(other.floor);
        self.add(&other.recent.iter().filter(|id| !self.recent.contains(id)).copied().collect::<Vec<_>>());
    }
}

pub(super) struct WriteIdView {
    pub list: WriteIdList,
    unsettled: BTreeMap<WriteId, Unsettled>,
}

impl WriteIdView {
    pub fn parse(db: &Db, text: &str, name: &TableName, table: TableId) -> Result<Self> {
        let is_its =
            |list: &WriteIdList| list.table().is_none_or(|its| TableName::parse(its).is_ok_and(|its| its == *name));
        let list = WriteIdList::parse_all(text)?.into_iter().find(is_its);
        let list = list.ok_or_else(|| Error::invalid(format!("valid_write_ids holds no list for {name}")))?;
        let unsettled = UNSETTLED.under(db, (table,)).to_vec()?.into_iter().map(|((_, id), write)| (id, write));
        Ok(Self { list, unsettled: unsettled.collect() })
    }

    /// Whether it sees every id from `low` to `high` that has committed.
    pub fn sees_all(&self, low: WriteId, high: WriteId) -> bool {
        let is_missed = |id: &WriteId| (low..=high).contains(id) && !self.unsettled.contains_key(id);
        let mut above = self.list.high_water_mark.max(low.saturating_sub(1)) + 1..=high;
        !self.list.open.iter().any(is_missed) && !above.any(|id| is_missed(&id))
    }

    /// Whether it calls an id aborted that is not so now, which is rare: one that has been cleaned, or a made-up list.
    pub fn calls_a_commit_aborted(&self) -> bool {
        self.list.aborted.iter().any(|id| !self.unsettled.contains_key(id))
    }

    /// Why figures that reflect these writes are not the reader's, if they are not.
    pub fn misses(&self, writers: &Writers) -> Option<InvalidReason> {
        if writers.recent.iter().any(|id| self.list.all_aborted(*id, *id)) {
            return Some(InvalidReason::WriterNotCommitted);
        }
        let sees = writers.recent.iter().all(|id| self.list.is_valid(*id)) && self.sees_all(1, writers.floor);
        (!sees).then_some(InvalidReason::SnapshotDiffers)
    }

    /// The open transactions whose writes it sees, as a writer's own list does.
    pub fn uncommitted(&self) -> impl Iterator<Item = TxnId> {
        self.unsettled
            .iter()
            .filter(|(id, write)| !write.is_aborted && self.list.is_valid(**id))
            .map(|(_, write)| write.txn)
    }
}
