//! Limits the bytes that a user's call leaves in the records. It looks at what the rule wrote, so no rule can forget to.

use std::collections::BTreeMap;

use super::is_admin;
use super::quotas::Quota;
use crate::db::{Db, Rewrite, Tag};
use crate::error::{Error, ErrorKind, Result, quoted};
use crate::ids::{TableId, TxnId};
use crate::limits::DEFINITION_BYTES;
use crate::txns::OPEN_TXNS;

/// The kinds of record whose key begins with an open transaction, and which end with it.
const STAGED: [Tag; 7] = [
    Tag::TxnTables,
    Tag::Touches,
    Tag::Writes,
    Tag::StagedFiles,
    Tag::StagedFigures,
    Tag::StagedCustom,
    Tag::SentFigures,
];

/// The kinds of record that a definition makes, and what messages call them.
const DEFINITIONS: [(Tag, &str); 6] = [
    (Tag::Tables, "a table with its properties"),
    (Tag::Schemas, "a schema"),
    (Tag::HiveDatabases, "a database"),
    (Tag::HiveTables, "a table's definition"),
    (Tag::HiveLayouts, "a partition's columns"),
    (Tag::HivePartitions, "a partition"),
];

/// What one call may add to a definition that is already past the limit, so that it can be renamed or stamped.
const LEEWAY_BYTES: usize = 1024;

/// Runs after a rule, whose changes an error rolls back.
pub(crate) fn account(db: &mut Db) -> Result<()> {
    let Some(user) = db.acting_as.clone() else { return Ok(()) };
    let mut by_txn = BTreeMap::<TxnId, Vec<Rewrite>>::new();
    let mut records = db.rewrites();
    // A release must not fail for what the requests that it grants touch. Their lock components are counted.
    if records.iter().any(|record| record.is(Tag::Locks) && record.bytes() == 0) {
        records.retain(|record| !record.is(Tag::Touches) && !record.is(Tag::TxnTables));
    }
    for record in records {
        if STAGED.iter().any(|tag| record.is(*tag)) {
            by_txn.entry(record.key_start()?).or_default().push(record);
        } else if record.is(Tag::Debris) {
            // What is left of a write that an open transaction gave up.
            by_txn.entry(record.key_start::<(TableId, TxnId)>()?.1).or_default().push(record);
        } else if record.bytes() > DEFINITION_BYTES {
            check_large(db, &user, &record)?;
        }
    }
    let mut growths = Vec::new();
    for (id, records) in by_txn {
        if OPEN_TXNS.get(db, id)?.is_some_and(|txn| txn.holder.owner.as_deref() == Some(&*user)) {
            let growth = |record: &Rewrite| Ok(record.bytes() as i64 - record.bytes_before(db)? as i64);
            growths.push((id, records.iter().map(growth).sum::<Result<i64>>()?));
        }
    }
    growths.into_iter().try_for_each(|(id, growth)| Quota::StagedBytes.adjust(db, &user, id.0, growth))
}

fn check_large(db: &Db, user: &str, record: &Rewrite) -> Result<()> {
    let Some((_, what)) = DEFINITIONS.iter().find(|(tag, _)| record.is(*tag)) else { return Ok(()) };
    let (bytes, mut before) = (record.bytes(), record.bytes_before(db)?);
    // A new schema or layout has a key of its own, and takes over from the columns that the table had.
    if [Tag::Schemas, Tag::HiveTables, Tag::HiveLayouts].iter().any(|tag| record.is(*tag)) {
        for tag in [Tag::Schemas, Tag::HiveTables] {
            before = before.max(db.last_stored_bytes(tag, record.key_start()?)?);
        }
    }
    if (before > DEFINITION_BYTES && bytes <= before + LEEWAY_BYTES) || is_admin(db, user)? {
        return Ok(());
    }
    let message = format!(
        "{what} would take {bytes} bytes, and the user {} may store at most {DEFINITION_BYTES} in one definition; \
         make it smaller, or ask an admin of the store",
        quoted(user)
    );
    Err(Error::new(ErrorKind::LimitExceeded, message).with("limit", DEFINITION_BYTES).with("user", user))
}
