//! The names of Hive's insert-only directories.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::ids::{TxnId, WriteId};
use crate::location::join;

/// `delta_<low>_<high>[_<statement>][_v<txn>]` or `base_<high>[_v<txn>]`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct DirectoryName {
    /// `None` for a base, which stands for every id up to `high`.
    pub low: Option<WriteId>,
    pub high: WriteId,
    pub statement: Option<u64>,
    pub compacted_by: Option<TxnId>,
}

impl DirectoryName {
    pub fn written(id: WriteId, is_overwrite: bool) -> Self {
        let is_delta = !is_overwrite;
        Self { low: is_delta.then_some(id), high: id, statement: is_delta.then_some(0), compacted_by: None }
    }

    pub fn is_base(&self) -> bool {
        self.low.is_none()
    }

    /// Hive's "original" files, which were there before the table and come before every write.
    pub const ADOPTED: Self = Self { low: None, high: 0, statement: None, compacted_by: None };

    pub fn is_adopted(&self) -> bool {
        *self == Self::ADOPTED
    }

    pub fn parse(name: &str) -> Option<Self> {
        let number = |text: &str| text.parse().ok().filter(|_| !text.starts_with('+'));
        let (name, compacted_by) = match name.rsplit_once("_v") {
            Some((name, txn)) => (name, Some(TxnId(number(txn)?))),
            None => (name, None),
        };
        let (kind, ids) = name.split_once('_')?;
        match (kind, ids.split('_').map(number).collect::<Option<Vec<_>>>()?.as_slice()) {
            ("base", [high]) => Some(Self { low: None, high: *high, statement: None, compacted_by }),
            ("delta", [low, high, statement @ ..]) if low <= high && statement.len() <= 1 => {
                Some(Self { low: Some(*low), high: *high, statement: statement.first().copied(), compacted_by })
            }
            _ => None,
        }
    }

    /// Its path from the table's directory.
    pub fn path(&self, partition: &str) -> String {
        if self.is_adopted() { String::new() } else { join(partition, &self.to_string()) }
    }
}

impl fmt::Display for DirectoryName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.low {
            Some(low) => write!(f, "delta_{low:07}_{:07}", self.high)?,
            None => write!(f, "base_{:07}", self.high)?,
        }
        self.statement.map_or(Ok(()), |statement| write!(f, "_{statement:04}"))?;
        self.compacted_by.map_or(Ok(()), |txn| write!(f, "_v{:07}", txn.0))
    }
}
