//! Which data files a server may touch for a client: only those of a managed table that it may use.

use super::checks;
use crate::catalog::locations;
use crate::compaction::merges;
use crate::prelude::*;
use crate::records::{DirectoryName, OPEN_TXNS, Object, STAGED_FILES, Table, UNSETTLED};
use crate::rights;
use crate::segments::staging;
use crate::txns::outcomes;

/// Gives the table's location.
pub(crate) fn authorize_file(db: &Db, AuthorizeFile { path, action, .. }: AuthorizeFile) -> Result<String> {
    limits::check_text("the path", &path, 3 * limits::TEXT_BYTES)?;
    let refuse = |kind, why: &str| Error::new(kind, format!("the path {} {why}", quoted(&path)));
    let parts: Vec<_> = path.strip_prefix('/').unwrap_or(&path).split('/').collect();
    if parts.iter().any(|part| ["", ".", ".."].contains(part) || part.contains('\0')) {
        return Err(refuse(ErrorKind::InvalidArgument, "holds \"..\", \".\", an empty part or a NUL"));
    }
    let (privilege, what) =
        (if action == FileAction::Read { Privilege::Read } else { Privilege::Modify }, "that path's table");
    let Some(table) = locations::holding(db, &path)?.filter(Table::is_managed) else {
        // Only an admin may learn where there is no table.
        if !Object::Store.allows(db, Privilege::Admin)? {
            return Err(rights::lacking(db, privilege, what));
        }
        return Err(refuse(ErrorKind::NotFound, "is in no managed table"));
    };
    let (object, from_end) = (Object::of(&table), |place| parts.iter().rev().nth(place).copied());
    object.require_unnamed(db, privilege, what)?;
    let directory = path[table.location.len() + 1..].rsplit_once('/').map_or("", |(directory, _)| directory);
    match action {
        FileAction::Read => {}
        FileAction::Write => match writer(db, &table, from_end(1))? {
            Some((txn, true)) if is_handed_out(db, &table, txn, directory)? => checks::own_txns(db, [txn])?,
            Some((txn, false)) => {
                checks::own_txns(db, [txn])?;
                return Err(outcomes::why_not_open(db, txn)?);
            }
            _ => return Err(refuse(ErrorKind::InvalidArgument, "is in no directory of an open write")),
        },
        FileAction::Delete => match writer(db, &table, from_end(0))? {
            Some((txn, _)) => checks::own_txns(db, [txn])?,
            None => checks::store(db, Privilege::Admin)?,
        },
    }
    Ok(table.location)
}

/// Whether an open transaction may fill this directory. The cleaner would never find a file in another.
fn is_handed_out(db: &Db, table: &Table, txn: TxnId, directory: &str) -> Result<bool> {
    if let Some(job) = OPEN_TXNS.expect(db, txn)?.compaction {
        return Ok(merges::outputs(db, job)?.iter().any(|(partition, name)| name.path(partition) == directory));
    }
    let (partition, name) = directory.rsplit_once('/').unwrap_or(("", directory));
    let Some(id) = DirectoryName::parse(name).map(|name| name.high) else { return Ok(false) };
    let is_its_partition = if UNSETTLED.expect(db, (table.id, id))?.is_anywhere {
        partition.split_terminator('/').all(|part| part.contains('='))
    } else {
        STAGED_FILES.contains(db, (txn, table.id, partition, id))?
    };
    Ok(is_its_partition && name == staging::directory_name(db, txn, table.id, id)?.to_string())
}

/// The transaction that a directory of this name belongs to and whether it is open, unless it has committed.
fn writer(db: &Db, table: &Table, directory: Option<&str>) -> Result<Option<(TxnId, bool)>> {
    let Some(name) = directory.and_then(DirectoryName::parse) else { return Ok(None) };
    Ok(match name.compacted_by {
        Some(txn) => OPEN_TXNS.get(db, txn)?.filter(|txn| txn.compacted_table() == Some(table.id)).map(|_| (txn, true)),
        None => UNSETTLED.get(db, (table.id, name.high))?.map(|write| (write.txn, !write.is_aborted)),
    })
}
