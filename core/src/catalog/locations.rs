//! No two tables share or nest a directory.

use super::{TABLES, Table};
use crate::db::{Db, Shelf, Tag};
use crate::error::{Error, ErrorKind, Result, quoted};
use crate::ids::TableId;
use crate::{access, limits};

pub(super) const OWNERS: Shelf<(String, ()), TableId> = Shelf::new(Tag::Locations);

impl Table {
    /// Whether its location is relative to the store.
    pub fn is_inside(&self) -> bool {
        is_relative(&self.location)
    }
}

pub(crate) fn is_relative(location: &str) -> bool {
    !location.starts_with('/') && !location.contains("://")
}

/// A caller's location in the one form that is stored.
pub(crate) fn normalize(db: &Db, given: &str, managed: bool) -> Result<String> {
    limits::check_text("the location", given, limits::TEXT_BYTES)?;
    let refuse = |why: &str| Err(Error::invalid(format!("the location {} {why}", quoted(given))));
    if given.contains("://") {
        return if managed { checked_url(given) } else { without_credentials(given).map(str::to_owned) };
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

fn without_credentials(url: &str) -> Result<&str> {
    let authority = url.split('/').nth(2).unwrap_or_default();
    // A secret may hold a slash, so a colon that starts no port is refused too.
    let has_password = authority.split_once(':').is_some_and(|(_, port)| port.parse::<u16>().is_err());
    match has_password && url.contains('@') {
        true => Err(Error::invalid("a location cannot hold credentials; pass them as storage_options")),
        false => Ok(url.trim_end_matches('/')),
    }
}

/// A managed table's location, in its stored form if it is a URL.
pub fn checked_url(given: &str) -> Result<String> {
    if !given.contains("://") {
        return Ok(given.to_owned());
    }
    let url = without_credentials(given)?;
    let mut parts = url.strip_prefix("s3://").unwrap_or_default().split('/');
    let is_in_name = |byte: u8| byte.is_ascii_alphanumeric() || b".-_".contains(&byte);
    if !parts.next().is_some_and(|bucket| !bucket.is_empty() && bucket.bytes().all(is_in_name)) || url.contains('?') {
        // Not quoted, since a query may be a signature.
        return Err(Error::invalid(
            "a managed table's location must be a directory, or a URL such as s3://bucket/path",
        ));
    }
    match parts.any(|part| ["", ".", ".."].contains(&part) || part.contains(char::is_control)) {
        true => Err(Error::invalid(format!("the location {} holds \"..\", an empty part or a control", quoted(url)))),
        false => Ok(url.to_owned()),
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
        let other = if access::may_read(db, owner)? {
            let owner = TABLES.expect(db, owner)?;
            format!("{}, which belongs to {}", quoted(&owner.location), owner.name)
        } else {
            "that of another table".to_owned()
        };
        let message = format!("the location {} overlaps {other}", quoted(&table.location));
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
    if !table.is_inside() {
        release(db, table)?;
        (table.location, table.chose_location) = (format!("{}.{}", table.name.default_location(), table.id.0), true);
        claim(db, table)?;
        table.save(db);
    }
    Ok(())
}
