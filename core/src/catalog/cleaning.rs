//! When each table is due for the cleaner, so that it pays for what is due and not for every table.

use crate::prelude::*;
use crate::records::{CLEANING_BY_COMMIT, CLEANING_BY_TABLE};

/// For what no snapshot can see.
pub(crate) const AT_ONCE: CommitNumber = 0;

/// Has the cleaner come once this commit is past the retention, if it is not due sooner.
pub(crate) fn clean_after(db: &mut Db, table: TableId, commit: CommitNumber) -> Result<()> {
    if CLEANING_BY_TABLE.get(db, table)?.is_none_or(|due| commit < due) { set(db, table, Some(commit)) } else { Ok(()) }
}

pub(crate) fn set(db: &mut Db, table: TableId, due: Option<CommitNumber>) -> Result<()> {
    let old = CLEANING_BY_TABLE.get(db, table)?;
    if old == due {
        return Ok(());
    }
    if let Some(old) = old {
        CLEANING_BY_TABLE.remove(db, table);
        CLEANING_BY_COMMIT.remove(db, (old, table));
    }
    if let Some(due) = due {
        CLEANING_BY_TABLE.put(db, table, &due);
        CLEANING_BY_COMMIT.put(db, (due, table), &());
    }
    Ok(())
}
