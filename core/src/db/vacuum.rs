//! Whether the storage may still hold the bytes of records that described deleted rows.

use super::Db;
use crate::error::Result;
use crate::records::{Cursor, REMOVALS, Removals};

/// For a rule that removes records which may hold the values of rows.
pub(crate) fn note_removal(db: &mut Db) -> Result<()> {
    let removals = REMOVALS.get(db, ())?.unwrap_or_default();
    REMOVALS.put(db, (), &Removals { made: removals.made + 1, ..removals });
    Ok(())
}

/// A step of the upgrade, since format 1 did not count them.
pub(crate) fn note_earlier_removals(db: &mut Db, _: Cursor) -> Result<Option<Cursor>> {
    note_removal(db).map(|()| None)
}

/// The last removal, unless a vacuum has followed it.
pub(crate) fn last_removal(db: &Db) -> Result<Option<u64>> {
    Ok(REMOVALS.get(db, ())?.filter(|removals| removals.made > removals.vacuumed).map(|removals| removals.made))
}

/// The answer of `vacuum_records`. The work is the storage's, so the engine has it done.
pub(crate) fn is_due(db: &Db) -> Result<bool> {
    Ok(last_removal(db)?.is_some())
}

pub(crate) fn note_vacuumed(db: &mut Db, removal: u64) -> Result<()> {
    let removals = REMOVALS.get(db, ())?.unwrap_or_default();
    REMOVALS.put(db, (), &Removals { vacuumed: removals.vacuumed.max(removal), ..removals });
    Ok(())
}
