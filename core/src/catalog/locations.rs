//! No two tables share or nest a directory.

use super::{TABLES, Table};
use crate::db::{Db, Shelf, Tag};
use crate::error::{Error, ErrorKind, Result, quoted};
use crate::ids::TableId;
use crate::limits;

pub(super) const OWNERS: Shelf<(String, ()), TableId> = Shelf::new(Tag::Locations);

/// A caller's location in the one form that is stored.
pub(crate) fn normalize(db: &Db, given: &str, managed: bool) -> Result<String> {
    limits::check_text("the location", given, limits::TEXT_BYTES)?;
    let refuse = |why: &str| Err(Error::invalid(format!("the location {} {why}", quoted(given))));
    if let Some((scheme, path)) = given.trim_end_matches('/').split_once("://") {
        if managed {
            return refuse("is a URL, and a managed table's must be a directory");
        }
        return Ok(format!("{scheme}://{path}"));
    }
    let resolved = if given.starts_with('/') && !given.contains('\0') {
        db.host.stored_location(given)?
    } else {
        given.to_owned()
    };
    let parts: Vec<_> = resolved.split('/').filter(|part| !["", "."].contains(part)).collect();
    match parts.first() {
        None => refuse("holds the store itself"),
        Some(first) if first.starts_with("txnstore.") && !resolved.starts_with('/') => {
            refuse("is kept for the store's own files")
        }
        Some(_) if parts.contains(&"..") || given.contains('\0') => refuse("holds \"..\" or a NUL"),
        Some(_) => Ok(format!("{}{}", if resolved.starts_with('/') { "/" } else { "" }, parts.join("/"))),
    }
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
        let owner = TABLES.expect(db, owner)?;
        let message = format!(
            "the location {} overlaps {}, which belongs to {}",
            quoted(&table.location),
            quoted(&owner.location),
            owner.name
        );
        return Err(Error::new(ErrorKind::AlreadyExists, message).with("location", &table.location));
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
    if table.location.starts_with('/') || table.location.contains("://") {
        release(db, table)?;
        (table.location, table.chose_location) = (format!("{}.{}", table.name.default_location(), table.id.0), true);
        claim(db, table)?;
        table.save(db);
    }
    Ok(())
}
