//! The first step of a write: lock, and take a write id.

use std::collections::BTreeSet;

use super::{abort, altering, locking, open, reads};
use crate::db::vacuum;
use crate::locks;
use crate::prelude::*;
use crate::records::{
    Component, Debris, DirectoryName, Holder, LockRequest, STAGED_FILES, Selection, StagedWrite, TXN_TABLES, Table,
    TableName, Txn, WRITES,
};
use crate::segments::{self, staging};
use crate::txns::touches::edit_written;
use crate::txns::write_ids::Reach;
use crate::txns::{self, debris, require_open, resolve, write_ids, write_sets};

pub(crate) fn begin_write(db: &mut Db, args: BeginWrite) -> Result<WriteBegun> {
    let name = TableName::parse(&args.table)?;
    let txn_id = match args.txn_id {
        Some(txn_id) => txn_id,
        None => {
            open::begin(db, Begin { tables: args.tables, label: args.label, scope: args.scope, ..Begin::default() })?
                .txn_id
        }
    };
    let mut txn = txns::require_open(db, txn_id)?;
    let table = resolve::for_write(db, &name, Some(&txn))?;
    table.require_managed()?;
    if args.table_id.is_some_and(|id| id != table.id) {
        let message = format!("the table {name} was replaced by another during the write");
        return Err(Error::no_table(&name, message));
    }
    if args.replace.is_some() && !args.overwrite {
        return Err(Error::invalid("only an overwrite replaces partitions"));
    }
    let schema = resolve::schema(db, table.id, db.counters.commit, Some(&txn))?;
    let may_see_old_keys =
        || !schema.rules.primary_key.is_empty() && write_sets::since(db, table.id, txn.snapshot).next().is_some();
    // A write that must wait for its lock comes here again once it has it.
    if args.read.as_ref().is_some_and(|read| read.snapshot.is_none())
        && (args.overwrite || may_see_old_keys() || !altering::sees_version(db, &txn, &table, schema.lineage.version)?)
    {
        reads::catch_up(db, &mut txn, &name, &table)?;
    }
    if let Err(cause) = altering::require_version(db, &txn, &table, &schema, args.version) {
        return Err(abort::if_conflict(db, &txn, cause)?);
    }

    let partitioning = schema.partitioning(&table);
    let asked = args.partitions.unwrap_or_else(|| vec![Partition::from("")]);
    limits::check_count("partitions in one write", asked.len(), limits::ITEMS)?;
    let mut partitions = asked.iter().map(|partition| partitioning.resolve(partition)).collect::<Result<Vec<_>>>()?;
    let written: BTreeSet<_> = partitions.iter().cloned().collect();
    if written.len() < partitions.len() {
        return Err(Error::invalid("a write names one partition twice"));
    }
    let replaced = args.overwrite.then(|| partitioning.replaced(args.replace.as_ref(), &partitions)).transpose()?;
    let components = match &replaced {
        Some(replaced) => Component::covering(&table.name, replaced, LockType::ExclusiveWrite),
        None => Component::covering(&table.name, &Selection::Names(written.clone()), LockType::SharedWrite),
    };
    let lock = lock_for_write(db, &txn, components, args.lock_id, args.scope)?;
    let mut begun = WriteBegun {
        txn_id,
        snapshot: txn.snapshot,
        latest: db.counters.commit,
        lock,
        write_id: None,
        location: table.location.clone(),
        directories: Vec::new(),
    };
    if begun.lock.as_ref().is_some_and(|lock| lock.state == LockState::Waiting) {
        return Ok(begun);
    }
    if args.lock_only {
        // The lock of a delete names the values to erase, even if it then finds no row.
        if replaced.as_ref().is_some_and(|replaced| !matches!(replaced, Selection::All)) {
            vacuum::note_removal(db)?;
        }
        if let Some(edited) = replaced.filter(|_| args.read.is_some()) {
            reads::require_unchanged(db, txn_id, &table, &edited)?;
        }
        return Ok(begun);
    }

    // Only now, so that the order of write ids agrees with the order of locks.
    let id = write_ids::take_next(db, txn_id, table.id, Reach::NamedPartitions)?;
    if let Some(replaced) = &replaced {
        partitions.extend(
            holding_files(db, txn_id, &table, replaced)?.into_iter().filter(|partition| !written.contains(partition)),
        );
    }
    for partition in partitions {
        STAGED_FILES.put(db, (txn_id, table.id, &partition, id), &Vec::new());
        let is_first = !segments::has_directory(db, table.id, &partition)?;
        begun.directories.push(WriteDirectory {
            path: DirectoryName::written(id, args.overwrite).path(&partition),
            partition,
            is_first,
        });
    }
    let since = match &args.edit {
        Some(edit) if (txn.snapshot..=db.counters.commit).contains(&edit.read_at) => edit.read_at,
        Some(_) => return Err(Error::invalid("an edit must have read between its transaction's snapshot and now")),
        None if args.has_read || args.read.unwrap_or_default().covers(db, &table)? => txn.snapshot,
        None => db.counters.commit,
    };
    WRITES.put(
        db,
        (txn_id, table.id, id),
        &StagedWrite {
            replaces: replaced.map(|replaced| (replaced, since)),
            is_finished: false,
            edit: args.edit.map(Into::into),
            changes: None,
        },
    );
    log!(db, DEBUG, "{txn_id} has write id {id} of {name}");
    Ok(WriteBegun { write_id: Some(id), ..begun })
}

pub(super) fn lock_for_write(
    db: &mut Db,
    txn: &Txn,
    components: Vec<Component>,
    earlier: Option<LockId>,
    scope: Option<u64>,
) -> Result<Option<LockStatus>> {
    if components.is_empty() {
        return Ok(None);
    }
    if let Some(lock_id) = earlier {
        let earlier = locks::require(db, lock_id)?;
        let wanted = |components: &[Component]| {
            components.iter().map(|component| (component.target.clone(), component.lock_type)).collect::<Vec<_>>()
        };
        // They differ if the table was renamed during the wait.
        if earlier.txn == Some(txn.id) && wanted(&earlier.components) == wanted(&components) {
            return Ok(Some(LockStatus { lock_id, state: earlier.state() }));
        }
    }
    let request =
        LockRequest::new(Some(txn.id), Holder { scope: db.caller.opener.zip(scope), ..txn.holder.clone() }, components);
    request.owner().beat(db)?;
    locking::request(db, request).map(Some)
}

/// The selected partitions that have files, committed or the transaction's own.
fn holding_files(db: &Db, txn: TxnId, table: &Table, selection: &Selection) -> Result<BTreeSet<String>> {
    let mut partitions = BTreeSet::new();
    for entry in segments::partitions(db, table.id, selection) {
        let (partition, stored) = entry?;
        if stored.figures.file_count > 0 {
            partitions.insert(partition);
        }
    }
    for key in STAGED_FILES.under(db, (txn, table.id)).keys() {
        let (.., partition, _) = key?;
        if selection.matches(&partition) {
            partitions.insert(partition);
        }
    }
    Ok(partitions)
}

pub(crate) fn allocate_write_id(db: &mut Db, args: AllocateWriteId) -> Result<WriteId> {
    let (name, txn) = (TableName::parse(&args.table)?, require_open(db, args.txn_id)?);
    let table = resolve::intern(db, &name, Some(&txn))?.id;
    match TXN_TABLES.get(db, (txn.id, table))?.and_then(|written| written.allocated) {
        Some(id) if !args.reallocate => return Ok(id),
        Some(old) => {
            edit_written(db, txn.id, table, |written| written.write_ids.retain(|id| *id != old))?;
            let directories = staging::discard(db, txn.id, table, old)?;
            debris::record(
                db,
                table,
                txn.id,
                Debris { write_ids: vec![old], unlisted: vec![old], directories, ..Debris::default() },
            )?;
        }
        None => {}
    }
    let id = write_ids::take_next(db, txn.id, table, Reach::AnyPartition)?;
    log!(db, DEBUG, "{} has write id {id} of {name}", txn.id);
    Ok(id)
}
