//! Which data files a server may touch for a client: only those of a managed table that it may use.

use super::api::{AuthorizeFile, FileAction};
use super::directories::DirectoryName;
use crate::access::api::Privilege;
use crate::access::{Object, checks};
use crate::catalog::{Table, locations};
use crate::db::Db;
use crate::error::{Error, ErrorKind, Result, quoted};
use crate::ids::TxnId;
use crate::limits;
use crate::txns::write_ids::UNSETTLED;
use crate::txns::{OPEN_TXNS, outcomes};

/// Gives the table's location.
pub(crate) fn authorize_file(db: &Db, AuthorizeFile { path, action, .. }: AuthorizeFile) -> Result<String> {
    limits::check_text("the path", &path, 3 * limits::TEXT_BYTES)?;
    let refuse = |kind, why: &str| Error::new(kind, format!("the path {} {why}", quoted(&path)));
    let parts: Vec<_> = path.strip_prefix('/').unwrap_or(&path).split('/').collect();
    if parts.iter().any(|part| ["", ".", ".."].contains(part) || part.contains('\0')) {
        return Err(refuse(ErrorKind::InvalidArgument, "holds \"..\", \".\", an empty part or a NUL"));
    }
    let Some(table) = locations::holding(db, &path)?.filter(Table::is_managed) else {
        // Only an admin may learn where there is no table.
        checks::store(db, Privilege::Admin)?;
        return Err(refuse(ErrorKind::NotFound, "is in no managed table"));
    };
    let (object, from_end) = (Object::of(&table), |place| parts.iter().rev().nth(place).copied());
    object.require(db, if action == FileAction::Read { Privilege::Read } else { Privilege::Modify })?;
    match action {
        FileAction::Read => {}
        FileAction::Write => match writer(db, &table, from_end(1))? {
            Some((txn, true)) => checks::own_txns(db, [txn])?,
            Some((txn, false)) => {
                checks::own_txns(db, [txn])?;
                return Err(outcomes::why_not_open(db, txn)?);
            }
            None => return Err(refuse(ErrorKind::InvalidArgument, "is in no directory of an open write")),
        },
        FileAction::Delete => match writer(db, &table, from_end(0))? {
            Some((txn, _)) => checks::own_txns(db, [txn])?,
            None => checks::store(db, Privilege::Admin)?,
        },
    }
    Ok(table.location)
}

/// The transaction that a directory of this name belongs to and whether it is open, unless it has committed.
fn writer(db: &Db, table: &Table, directory: Option<&str>) -> Result<Option<(TxnId, bool)>> {
    let Some(name) = directory.and_then(DirectoryName::parse) else { return Ok(None) };
    Ok(match name.compacted_by {
        Some(txn) => {
            let is_its_job = |txn: &crate::txns::Txn| txn.compaction.is_some() && txn.tables == Some(vec![table.id]);
            OPEN_TXNS.get(db, txn)?.filter(is_its_job).map(|_| (txn, true))
        }
        None => UNSETTLED.get(db, (table.id, name.high))?.map(|write| (write.txn, !write.is_aborted)),
    })
}
