//! Limits the bytes that a user's call leaves in the records. It looks at what the rule wrote, so no rule can forget to.

use std::collections::BTreeMap;

use crate::db::Rewrite;
use crate::limits::DEFINITION_BYTES;
use crate::prelude::*;
use crate::records::{
    DEBRIS, HIVE_DATABASES, HIVE_LAYOUTS, HIVE_PARTITIONS, HIVE_TABLES, LOCKS, OPEN_TXNS, Quota, SCHEMAS, SENT_FIGURES,
    STAGED_CUSTOM, STAGED_FILES, STAGED_REPORTS, TABLES, TOUCHES, TXN_TABLES, Tag, WRITES,
};
use crate::rights::is_admin;

/// The kinds of record whose key begins with an open transaction, and which end with it.
const STAGED: [Tag; 7] = [
    TXN_TABLES.tag,
    TOUCHES.tag,
    WRITES.tag,
    STAGED_FILES.tag,
    STAGED_REPORTS.tag,
    STAGED_CUSTOM.tag,
    SENT_FIGURES.tag,
];

/// The kinds of record that a definition makes, and what messages call them.
const DEFINITIONS: [(Tag, &str); 6] = [
    (TABLES.tag, "a table with its properties"),
    (SCHEMAS.tag, "a schema"),
    (HIVE_DATABASES.tag, "a database"),
    (HIVE_TABLES.tag, "a table's definition"),
    (HIVE_LAYOUTS.tag, "a partition's columns"),
    (HIVE_PARTITIONS.tag, "a partition"),
];

/// What one call may add to a definition that is already past the limit, so that it can be renamed or stamped.
const LEEWAY_BYTES: usize = 1024;

/// Runs after a rule, whose changes an error rolls back.
pub(crate) fn account(db: &mut Db) -> Result<()> {
    let Some(user) = db.acting_as.clone() else { return Ok(()) };
    let mut by_txn = BTreeMap::<TxnId, Vec<Rewrite>>::new();
    let mut records = db.rewrites();
    // A release must not fail for what the requests that it grants touch. Their lock components are counted.
    if records.iter().any(|record| record.is(LOCKS.tag) && record.bytes() == 0) {
        records.retain(|record| !record.is(TOUCHES.tag) && !record.is(TXN_TABLES.tag));
    }
    for record in records {
        if STAGED.iter().any(|tag| record.is(*tag)) {
            by_txn.entry(record.key_start()?).or_default().push(record);
        } else if record.is(DEBRIS.tag) {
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
    if [SCHEMAS.tag, HIVE_TABLES.tag, HIVE_LAYOUTS.tag].iter().any(|tag| record.is(*tag)) {
        for tag in [SCHEMAS.tag, HIVE_TABLES.tag] {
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
