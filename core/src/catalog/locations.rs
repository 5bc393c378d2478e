//! No two tables share or nest a directory.

use crate::error::Reason;
use crate::location::join;
use crate::partitions::escape;
use crate::prelude::*;
use crate::records::{DEFAULT_CATALOG, LOCATIONS, TABLES, Table, TableName};
use crate::rights;

/// A caller's location in the one form that is stored.
pub(crate) fn normalize(db: &Db, given: &str, managed: bool) -> Result<String> {
    crate::location::normalize(given, managed, |path| db.host.stored_location(path))
}

/// The table that has a directory above this path.
pub(crate) fn holding(db: &Db, path: &str) -> Result<Option<Table>> {
    for (end, _) in path.match_indices('/').take_while(|(end, _)| *end <= limits::TEXT_BYTES) {
        if let Some(owner) = LOCATIONS.get(db, (&path[..end], ()))? {
            return TABLES.expect(db, owner).map(Some);
        }
    }
    Ok(None)
}

/// The table that has this directory, one above it or one inside it.
pub(crate) fn overlapping(db: &Db, location: &str) -> Result<Option<TableId>> {
    if let Some(above) = holding(db, &format!("{location}/"))? {
        return Ok(Some(above.id));
    }
    Ok(LOCATIONS.under_text(db, (&format!("{location}/"),)).first()?.map(|(_, owner)| owner))
}

pub(crate) fn claim(db: &mut Db, table: &Table) -> Result<()> {
    if let Some(owner) = overlapping(db, &table.location)? {
        let other = if rights::may_read(db, owner)? {
            let owner = TABLES.expect(db, owner)?;
            format!("{}, which belongs to {}", quoted(&owner.location), owner.name)
        } else {
            "that of another table".to_owned()
        };
        let message = format!("the location {} overlaps {other}", quoted(&table.location));
        let taken = Error::new(ErrorKind::AlreadyExists, message).because(Reason::LocationTaken);
        return Err(taken.with("location", &table.location));
    }
    LOCATIONS.put(db, (&table.location, ()), &table.id);
    Ok(())
}

pub(crate) fn release(db: &mut Db, table: &Table) -> Result<()> {
    if LOCATIONS.get(db, (&table.location, ()))? == Some(table.id) {
        LOCATIONS.remove(db, (&table.location, ()));
    }
    Ok(())
}

/// For a copy of the store: gives a table whose files are elsewhere a directory inside it.
pub(crate) fn move_inside(db: &mut Db, table: &mut Table) -> Result<()> {
    if !table.is_inside() {
        release(db, table)?;
        (table.location, table.chose_location) = (format!("{}.{}", table.name.default_location(), table.id.0), true);
        claim(db, table)?;
        table.save(db);
    }
    Ok(())
}

impl TableName {
    /// Where the table goes in the store, unless that is taken.
    pub(super) fn default_location(&self) -> String {
        // Cut, so that a suffix still fits in a path component.
        let component = |name: &str| {
            escape(name)
                .char_indices()
                .take_while(|(at, _)| *at < 200)
                .map(|(_, character)| character)
                .collect::<String>()
        };
        let directory = format!("{}.db/{}", component(&self.database.name), component(&self.name));
        match self.database.catalog.0.as_str() {
            DEFAULT_CATALOG => directory,
            catalog => format!("{}.catalog/{directory}", component(catalog)),
        }
    }
}

pub(crate) fn default_for(db: &Db, name: &TableName) -> String {
    join(db.settings.warehouse.as_deref().unwrap_or_default(), &name.default_location())
}

pub(crate) fn default_location(db: &Db, args: OneTable) -> Result<String> {
    Ok(default_for(db, &TableName::parse(&args.table)?))
}
