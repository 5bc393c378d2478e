//! How long the Iceberg metadata of a snapshot is kept: for as long as a snapshot that it shows can be opened.

use super::{past, tags};
use crate::catalog::cleaning;
use crate::prelude::*;
use crate::records::{EXPORTS, Export, OPEN_TXNS};

/// In an export's key, in place of its first commit.
pub(crate) const UNFINISHED: CommitNumber = 0;

pub(crate) type Key = (TableId, CommitNumber, u64);

/// Ends the exports that show a table as it was before this commit.
pub(crate) fn outdate(db: &mut Db, table: TableId, commit: CommitNumber) -> Result<()> {
    let mut current = Vec::new();
    for entry in EXPORTS.under(db, (table,)).from((table, UNFINISHED + 1, 0)).rev().iter() {
        match entry? {
            (key, export) if export.until.is_none() => current.push((key, export)),
            _ => break,
        }
    }
    for (key, export) in current {
        EXPORTS.put(db, key, &Export { until: Some(commit), ..export });
        cleaning::clean_after(db, table, commit)?;
    }
    Ok(())
}

fn is_tagged(db: &Db, table: TableId, from: CommitNumber, until: CommitNumber) -> Result<bool> {
    Ok(tags::last_before(db, table, until)?.is_some_and(|(tagged, _)| tagged >= from))
}

/// Those that a cleaner may have to look at, if it has released every snapshot before this one.
pub(crate) fn up_to(db: &Db, table: TableId, oldest: CommitNumber) -> impl Iterator<Item = Result<(Key, Export)>> {
    EXPORTS.under(db, (table,)).before((table, oldest + 1, 0)).iter()
}

pub(crate) fn is_garbage(db: &Db, (table, from, _): Key, export: &Export, oldest: CommitNumber) -> Result<bool> {
    Ok(match (export.writer, export.until) {
        (Some(writer), _) => !OPEN_TXNS.contains(db, writer)?,
        (None, Some(until)) => until <= oldest && !is_tagged(db, table, from, until)?,
        (None, None) => false,
    })
}

/// The commit after which the cleaner has the first of them to delete.
pub(crate) fn first_due(db: &Db, table: TableId) -> Result<Option<CommitNumber>> {
    for entry in EXPORTS.under(db, (table,)).iter() {
        let ((_, from, _), export) = entry?;
        match export.until {
            _ if from == UNFINISHED => return Ok(Some(cleaning::AT_ONCE)),
            // Dropping the tag calls the cleaner again.
            Some(until) if until <= past::get(db, table)?.released && is_tagged(db, table, from, until)? => {}
            until => return Ok(until),
        }
    }
    Ok(None)
}
