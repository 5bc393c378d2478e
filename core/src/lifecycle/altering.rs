//! A new definition comes with a write, and counts once that commits.

use crate::catalog::{cleaning, properties, schemas};
use crate::compaction;
use crate::prelude::*;
use crate::records::{RESHAPED, SCHEMAS, StagedDefinition, StagedWrite, Table, TableSchema, Txn, Written};
use crate::statistics::managed::sketches;
use crate::txns::write_sets::conflict;
use crate::txns::{past, resolve};

fn altered_meanwhile(table: &Table) -> Error {
    conflict(table, "", format!("{} was altered after the write began", table.name))
}

/// Fails unless the transaction sees the latest version of the schema, and its write was made for that one.
pub(super) fn require_version(
    db: &Db,
    txn: &Txn,
    table: &Table,
    latest: &TableSchema,
    fitted: Option<SchemaVersion>,
) -> Result<()> {
    let version = latest.lineage.version;
    if fitted.is_some_and(|fitted| fitted != version) {
        return Err(altered_meanwhile(table));
    }
    if !sees_version(db, txn, table, version)? {
        return Err(conflict(table, "", format!("{} was altered after its snapshot", table.name)));
    }
    Ok(())
}

pub(super) fn sees_version(db: &Db, txn: &Txn, table: &Table, version: SchemaVersion) -> Result<bool> {
    Ok(version == 0
        || txn.snapshot == db.counters.commit
        || resolve::schema(db, table.id, txn.snapshot, Some(txn))?.lineage.version == version)
}

/// `current` is the schema as the transaction has it so far.
pub(super) fn stage(
    db: &Db,
    table: &Table,
    current: &TableSchema,
    write: &StagedWrite,
    new: NewDefinition,
    written: &mut Written,
) -> Result<()> {
    let since = write.edit.as_ref().map(|edit| edit.read_at).or(write.replaces.as_ref().map(|(_, since)| *since));
    let since = since.ok_or_else(|| Error::invalid("only an edit or an overwrite can alter a table"))?;
    let TableInfo { schema: columns, tentative_columns: tentative, lineage, .. } = new.table.clone();
    let schema = TableSchema { rules: new.table.rules().checked(&columns)?, columns, tentative, lineage };
    schema.columns.check_types()?;
    if !(current.lineage.version..=current.lineage.version + 1).contains(&schema.lineage.version) {
        return Err(altered_meanwhile(table));
    }
    let mut staged = written.definition.take().unwrap_or(StagedDefinition { since, ..Default::default() });
    staged.schema = schema;
    staged.properties.extend(new.properties);
    properties::check_change(db, table, &properties::changed(table, &staged.properties))?;
    (written.definition, written.schema) = (Some(staged), TableSchema::default());
    Ok(())
}

/// For the commit. Locks rule out a change for the handles, unless they wrote no row.
pub(super) fn require_unaltered(db: &Db, table: &Table, written: &Written, latest: &TableSchema) -> Result<()> {
    if written.version.is_some_and(|version| version != latest.lineage.version) {
        return Err(altered_meanwhile(table));
    }
    let Some(staged) = &written.definition else { return Ok(()) };
    if !SCHEMAS.under(db, (table.id,)).from((table.id, staged.since + 1)).is_empty()? {
        return Err(conflict(
            table,
            "",
            format!("the schema of {} was changed by another, who committed first", table.name),
        ));
    }
    Ok(())
}

/// Keeps the table's own record in step with a commit.
pub(super) fn apply(
    db: &mut Db,
    table: &Table,
    commit: CommitNumber,
    schema: Option<&TableSchema>,
    staged: Option<&StagedDefinition>,
) -> Result<()> {
    if let Some(schema) = schema {
        if staged.is_some() {
            sketches::forget_if_retyped(db, table.id, &schemas::as_of(db, table.id, commit - 1)?, schema)?;
        }
        schemas::save(db, table.id, commit, schema);
    }
    let Some(staged) = staged else { return Ok(()) };
    if staged.schema.rules.merge_on_read && staged.schema.lineage.version > 0 {
        RESHAPED.put(db, table.id, &());
    }
    let mut new = properties::changed(table, &staged.properties);
    new.note_features(&staged.schema);
    new.save(db);
    if new.properties != table.properties {
        past::follow_properties(db, &new, &table.properties)?;
        cleaning::clean_after(db, table.id, cleaning::AT_ONCE)?;
        compaction::request_review(db);
    }
    Ok(())
}
