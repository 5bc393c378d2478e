//! The names of Hive's insert-only directories, and which of them a reader reads.

use std::cmp::Reverse;
use std::fmt;

use serde::{Deserialize, Serialize};

use crate::error::{Error, ErrorKind, Result};
use crate::ids::{TxnId, WriteId};
use crate::txns::snapshot_text::{TxnList, WriteIdList};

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

/// The entries of a partition's directory, as one reader sees them. Those of writes that it
/// cannot see yet, and hidden ones, are in no list.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Directories {
    /// What to read: the base or the original files, and then the deltas in order.
    pub read: Vec<String>,
    /// What a base or a wider delta has replaced, for this reader.
    pub obsolete: Vec<String>,
    /// What aborted writes and compactions left.
    pub aborted: Vec<String>,
}

/// Sorts the names in a partition's directory by Hive's rules, for an engine that keeps its own files.
///
/// `txns` tells which compactions count. Without it, every one does. Fails as `not_found` if the
/// files that the snapshot needs have been compacted and cleaned.
pub fn select_directories(
    listing: &[impl AsRef<str>],
    write_ids: &WriteIdList,
    txns: Option<&TxnList>,
) -> Result<Directories> {
    let mut sorted = Directories::default();
    let (mut originals, mut bases, mut deltas) = (Vec::new(), Vec::new(), Vec::new());
    for text in listing.iter().map(|name| name.as_ref().to_owned()).filter(|name| !name.starts_with(['_', '.'])) {
        let Some(name) = DirectoryName::parse(&text) else {
            if text.starts_with("base_") || text.starts_with("delta_") {
                return Err(Error::invalid(format!(
                    "{} is not the name of a base or a delta",
                    crate::error::quoted(&text)
                )));
            }
            originals.push(text);
            continue;
        };
        match (name.compacted_by.zip(txns), name.low) {
            (Some((txn, txns)), _) if txns.is_aborted(txn) => sorted.aborted.push(text),
            (Some((txn, txns)), _) if !txns.is_valid(txn) => {}
            (_, None) if name.compacted_by.is_none() && write_ids.all_aborted(name.high, name.high) => {
                sorted.aborted.push(text)
            }
            (_, None) => bases.push((name, text)),
            (_, Some(low)) if write_ids.all_aborted(low, name.high) => sorted.aborted.push(text),
            (_, Some(low)) if write_ids.any_valid(low, name.high) => deltas.push((name, text)),
            _ => {}
        }
    }
    originals.sort();
    let base = choose_base(bases, write_ids, &mut sorted)?;
    if base.is_some() { &mut sorted.obsolete } else { &mut sorted.read }.append(&mut originals);
    choose_deltas(deltas, base.unwrap_or_default(), write_ids, &mut sorted);
    sorted.obsolete.sort();
    sorted.aborted.sort();
    Ok(sorted)
}

fn choose_base(
    mut bases: Vec<(DirectoryName, String)>,
    write_ids: &WriteIdList,
    sorted: &mut Directories,
) -> Result<Option<WriteId>> {
    bases.sort_by_key(|(name, _)| (name.high, name.compacted_by));
    let is_usable = |(name, _): &(DirectoryName, String)| match name.compacted_by {
        Some(_) => {
            name.high <= write_ids.high_water_mark && write_ids.open.first().is_none_or(|open| name.high < *open)
        }
        None => write_ids.is_valid(name.high),
    };
    let Some(best) = bases.iter().rposition(is_usable) else {
        return match bases.first() {
            Some((oldest, text)) if oldest.compacted_by.is_some() => Err(Error::new(
                ErrorKind::NotFound,
                format!("the snapshot is older than {text}, the oldest base; open a new one"),
            )),
            _ => Ok(None),
        };
    };
    sorted.obsolete.extend(bases[..best].iter().map(|(_, text)| text.clone()));
    sorted.read.push(bases[best].1.clone());
    Ok(Some(bases[best].0.high))
}

fn choose_deltas(
    mut deltas: Vec<(DirectoryName, String)>,
    mut covered: WriteId,
    write_ids: &WriteIdList,
    sorted: &mut Directories,
) {
    deltas.sort_by_key(|(name, _)| (name.low, Reverse(name.high), name.statement, Reverse(name.compacted_by)));
    let mut last_taken: Option<DirectoryName> = None;
    for (name, text) in deltas {
        let is_same_write = |last: DirectoryName| {
            (last.low, last.high) == (name.low, name.high)
                && last.statement.is_some()
                && last.statement != name.statement
        };
        let adds_ids =
            name.high > covered && write_ids.any_valid(name.low.unwrap_or_default().max(covered + 1), name.high);
        if adds_ids || last_taken.is_some_and(is_same_write) {
            (covered, last_taken) = (name.high, Some(name));
            sorted.read.push(text);
        } else {
            sorted.obsolete.push(text);
        }
    }
}
