//! No two tables share or nest a directory.

use super::{TABLES, Table};
use crate::db::{Db, Shelf, Tag};
use crate::error::{Error, ErrorKind, Reason, Result, quoted};
use crate::ids::TableId;
use crate::location::Location;
use crate::{access, limits};

pub(super) const OWNERS: Shelf<(String, ()), TableId> = Shelf::new(Tag::Locations);

impl Table {
    /// Whether its location is relative to the store.
    pub fn is_inside(&self) -> bool {
        Location::of(&self.location) == Location::Inside
    }
}

/// A caller's location in the one form that is stored.
pub(crate) fn normalize(db: &Db, given: &str, managed: bool) -> Result<String> {
    crate::location::normalize(given, managed, |path| db.host.stored_location(path))
}

/// The table that has a directory above this path.
pub(crate) fn holding(db: &Db, path: &str) -> Result<Option<Table>> {
    for (end, _) in path.match_indices('/').take_while(|(end, _)| *end <= limits::TEXT_BYTES) {
        if let Some(owner) = OWNERS.get(db, (&path[..end], ()))? {
            return TABLES.expect(db, owner).map(Some);
        }
    }
    Ok(None)
}

/// The table that has this directory, one above it or one inside it.
pub(super) fn overlapping(db: &Db, location: &str) -> Result<Option<TableId>> {
    if let Some(above) = holding(db, &format!("{location}/"))? {
        return Ok(Some(above.id));
    }
    Ok(OWNERS.under_text(db, (&format!("{location}/"),)).first()?.map(|(_, owner)| owner))
}

pub(super) fn claim(db: &mut Db, table: &Table) -> Result<()> {
    if let Some(owner) = overlapping(db, &table.location)? {
        let other = if access::may_read(db, owner)? {
            let owner = TABLES.expect(db, owner)?;
            format!("{}, which belongs to {}", quoted(&owner.location), owner.name)
        } else {
            "that of another table".to_owned()
        };
        let message = format!("the location {} overlaps {other}", quoted(&table.location));
        let taken = Error::new(ErrorKind::AlreadyExists, message).because(Reason::LocationTaken);
        return Err(taken.with("location", &table.location));
    }
    OWNERS.put(db, (&table.location, ()), &table.id);
    Ok(())
}

pub(super) fn release(db: &mut Db, table: &Table) -> Result<()> {
    if OWNERS.get(db, (&table.location, ()))? == Some(table.id) {
        OWNERS.remove(db, (&table.location, ()));
    }
    Ok(())
}

/// For a copy of the store: gives a table whose files are elsewhere a directory inside it.
#[cfg(unix)]
pub(crate) fn move_inside(db: &mut Db, table: &mut Table) -> Result<()> {
    if !table.is_inside() {
        release(db, table)?;
        (table.location, table.chose_location) = (format!("{}.{}", table.name.default_location(), table.id.0), true);
        claim(db, table)?;
        table.save(db);
    }
    Ok(())
}
