//! Which of a partition's directories a reader reads, by Hive's rules.

use std::cmp::Reverse;

use serde::Serialize;

use crate::prelude::*;
use crate::records::DirectoryName;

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
