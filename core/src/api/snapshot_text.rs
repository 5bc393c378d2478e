//! Snapshots in Hive's text forms: `hwm:minOpen:open:aborted`, with `db.table:` in front for write ids.

use std::str::FromStr;

use crate::error::{Error, Result, quoted};
use crate::extensible::results;
use crate::ids::{TxnId, WriteId};

/// Hive's "no open id", and its high-water mark for "everything is valid".
const NONE: u64 = i64::MAX as u64;

/// The most ids that a text may stand for, since a short range can stand for very many.
const MOST_IDS: u64 = 1_000_000;

results!(
    /// Which transactions count as committed: those up to the mark that are in neither list.
    pub struct TxnList {
        pub high_water_mark: TxnId,
        pub open: Vec<TxnId>,
        pub aborted: Vec<TxnId>,
        /// Hive 4's form, in which five or more ids in a row are a range.
        pub text: String,
    }

    /// Which of a table's write ids a reader sees: those up to the mark that are in neither list.
    pub struct WriteIdList {
        pub high_water_mark: WriteId,
        pub open: Vec<WriteId>,
        pub aborted: Vec<WriteId>,
        /// Hive's form.
        pub text: String,
    }
);

impl TxnList {
    pub(crate) fn new(high_water_mark: TxnId, open: Vec<TxnId>, aborted: Vec<TxnId>) -> Self {
        let numbers = |ids: &[TxnId]| ids.iter().map(|id| id.0).collect::<Vec<_>>();
        let text = print(high_water_mark.0, &numbers(&open), &numbers(&aborted), 5);
        Self { high_water_mark, open, aborted, text }
    }

    /// Whether the transaction counts as committed.
    pub fn is_valid(&self, id: TxnId) -> bool {
        id <= self.high_water_mark && self.open.binary_search(&id).is_err() && !self.is_aborted(id)
    }

    /// Whether the transaction is known to be aborted.
    pub fn is_aborted(&self, id: TxnId) -> bool {
        self.aborted.binary_search(&id).is_ok()
    }
}

impl WriteIdList {
    pub(crate) fn new(table: &str, high_water_mark: WriteId, open: Vec<WriteId>, aborted: Vec<WriteId>) -> Self {
        let text = format!("{table}:{}", print(high_water_mark, &open, &aborted, usize::MAX));
        Self { high_water_mark, open, aborted, text }
    }

    /// The table that the list is about, unless it does not say.
    pub fn table(&self) -> Option<&str> {
        self.text.split(':').next().filter(|table| *table != "null")
    }

    /// Whether the reader sees what this id wrote.
    pub fn is_valid(&self, id: WriteId) -> bool {
        self.any_valid(id, id)
    }

    /// Whether it sees any id from `low` to `high`.
    pub fn any_valid(&self, low: WriteId, high: WriteId) -> bool {
        let high = high.min(self.high_water_mark);
        low <= high && count_in(&self.open, low, high) + count_in(&self.aborted, low, high) <= high - low
    }

    /// Whether every id from `low` to `high` is aborted.
    pub fn all_aborted(&self, low: WriteId, high: WriteId) -> bool {
        low <= high && count_in(&self.aborted, low, high) > high - low
    }

    /// The lists in one text, or in Hive's `txnId$list$list` for several tables.
    pub fn parse_all(text: &str) -> Result<Vec<Self>> {
        match text.split_once('$') {
            // An empty text means "everything is valid", which a list that is merely missing must not.
            Some((txn, lists)) if txn.parse::<u64>().is_ok() && !lists.split('$').any(str::is_empty) => {
                lists.split('$').map(str::parse).collect()
            }
            _ => Ok(vec![text.parse()?]),
        }
    }
}

fn count_in(sorted: &[u64], low: u64, high: u64) -> u64 {
    (sorted.partition_point(|id| *id <= high) - sorted.partition_point(|id| *id < low)) as u64
}

fn print(high_water_mark: u64, open: &[u64], aborted: &[u64], shortest_range: usize) -> String {
    let list = |ids: &[u64]| {
        let run = |run: &[u64]| match run {
            [first, .., last] if run.len() >= shortest_range => format!("{first}-{last}"),
            _ => run.iter().map(u64::to_string).collect::<Vec<_>>().join(","),
        };
        ids.chunk_by(|a, b| a + 1 == *b).map(run).collect::<Vec<_>>().join(",")
    };
    format!("{high_water_mark}:{}:{}:{}", open.first().unwrap_or(&NONE), list(open), list(aborted))
}

/// The mark, the open ids and the aborted ids. As in Hive, trailing fields may be missing.
fn parse(text: &str) -> Option<(u64, Vec<u64>, Vec<u64>)> {
    if text.is_empty() {
        return Some((NONE, Vec::new(), Vec::new()));
    }
    let number = |text: &str| text.parse().ok().filter(|number| *number <= NONE);
    let mut fields = text.split(':');
    let high_water_mark = number(fields.next()?)?;
    fields.next().filter(|lowest_open| !lowest_open.is_empty()).map_or(Some(0), number)?;
    let mut list = || {
        let mut ids = Vec::new();
        for item in fields.next().unwrap_or_default().split_terminator(',') {
            let (low, high) = item.split_once('-').unwrap_or((item, item));
            let (low, high) = (number(low)?, number(high)?);
            high.checked_sub(low).filter(|span| span + (ids.len() as u64) < MOST_IDS)?;
            ids.extend(low..=high);
        }
        ids.sort_unstable();
        ids.dedup();
        Some(ids)
    };
    let (mut open, aborted) = (list()?, list()?);
    open.retain(|id| aborted.binary_search(id).is_err());
    fields.next().is_none().then_some((high_water_mark, open, aborted))
}

impl FromStr for TxnList {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let malformed =
            || Error::invalid(format!("{} is not a list of transactions, hwm:minOpen:open:aborted", quoted(text)));
        let (high_water_mark, open, aborted) = parse(text).ok_or_else(malformed)?;
        Ok(Self::new(
            TxnId(high_water_mark),
            open.into_iter().map(TxnId).collect(),
            aborted.into_iter().map(TxnId).collect(),
        ))
    }
}

impl FromStr for WriteIdList {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let malformed = || {
            Error::invalid(format!("{} is not a list of write ids, db.table:hwm:minOpen:open:aborted", quoted(text)))
        };
        let (table, ids) = if text.is_empty() {
            ("null", "")
        } else {
            text.split_once(':').filter(|(_, ids)| !ids.is_empty()).ok_or_else(malformed)?
        };
        let (high_water_mark, open, aborted) = parse(ids).filter(|_| !table.contains('$')).ok_or_else(malformed)?;
        Ok(Self::new(table, high_water_mark, open, aborted))
    }
}
