//! The two steps of a write: lock and take a write id, then add the files.

use std::collections::BTreeSet;

use super::{locking, open, reads};
use crate::db::vacuum;
use crate::locks;
use crate::prelude::*;
use crate::records::{
    Component, Debris, DirectoryName, Holder, LockRequest, STAGED_FILES, Selection, StagedWrite, TABLES, TXN_TABLES,
    Table, TableName, TableSchema, Txn, WRITES, Written,
};
use crate::segments::sent_figures::Spot;
use crate::segments::{self, files, sent_figures, staging};
use crate::txns::touches::edit_written;
use crate::txns::write_ids::Reach;
use crate::txns::{self, debris, require_open, resolve, write_ids};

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
    // A write that must wait for its lock comes here again once it has it.
    if args.overwrite && args.read.as_ref().is_some_and(|read| read.snapshot.is_none()) {
        reads::catch_up(db, &mut txn, &name, &table)?;
    }

    let partitioning = resolve::schema(db, table.id, db.counters.commit, Some(&txn))?.partitioning(&table);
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
        },
    );
    log!(db, DEBUG, "{txn_id} has write id {id} of {name}");
    Ok(WriteBegun { write_id: Some(id), ..begun })
}

fn lock_for_write(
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

/// The table that these files are for, and what the transaction has written there.
pub(super) fn require_write(db: &Db, txn_id: TxnId, added: &AddFiles) -> Result<(Table, Written)> {
    let AddFiles { table_id, write_id, .. } = *added;
    let written = TXN_TABLES.get(db, (txn_id, table_id))?.filter(|written| written.write_ids.contains(&write_id));
    let written =
        written.ok_or_else(|| Error::invalid(format!("{txn_id} has no write id {write_id} of {table_id}")))?;
    let table = TABLES.expect(db, table_id)?;
    table.require_managed()?;
    limits::check_count("partitions in one write", added.files.len(), limits::ITEMS)?;
    Ok((table, written))
}

pub(crate) fn add_files(db: &mut Db, args: AddFiles) -> Result<()> {
    let AddFiles { txn_id, table_id, write_id, .. } = args;
    let txn = txns::require_open(db, txn_id)?;
    let (table, mut written) = require_write(db, txn_id, &args)?;

    let mut columns = checked_columns(args.schema.unwrap_or_default(), &table)?;
    let mut schema = resolve::schema(db, table_id, db.counters.commit, Some(&txn))?;
    schema.overlay(&TableSchema::new(columns.clone(), |_| false))?;
    let partitioning = schema.partitioning(&table);
    partitioning.check_types()?;
    if !schema.columns.is_empty() {
        partitioning.check_fits(&schema.columns)?;
    }

    let mut all = Figures::empty();
    for (partition, mut added) in args.files {
        sent_figures::restore(db, &txn, Spot::Write { table: table_id, write_id, partition: &partition }, &mut added)?;
        let partition = partitioning.resolve(&Partition::Name(partition))?;
        let mut files = match STAGED_FILES.get(db, (txn_id, table_id, &partition, write_id))? {
            Some(files) => convert_all(files),
            None if written.allocated == Some(write_id) => Vec::new(),
            None => {
                return Err(Error::invalid(format!(
                    "write id {write_id} has no directory in {}",
                    table.describe(&partition)
                )));
            }
        };
        // A caller that lost the answer sends the same files again.
        let identity = |file: &DataFile| (file.name.clone(), file.size, file.row_count);
        let known: BTreeSet<_> = files.iter().map(identity).collect();
        files.extend(added.into_iter().filter(|file| !known.contains(&identity(file))));
        if files.len() > known.len() && written.write_ids.last() != Some(&write_id) {
            require_unedited(db, txn_id, &table, write_id, &partition)?;
        }
        files::normalize(
            &mut files,
            &schema.columns,
            &partitioning,
            &partition,
            DirectoryName::written(write_id, false),
        )?;
        files.iter().for_each(|file| all.add_file(file));
        STAGED_FILES.put(db, (txn_id, table_id, &partition, write_id), &convert_all(files));
    }
    if txn.snapshot < db.counters.commit {
        // The write fitted the latest schema, and its transaction must see all that it wrote.
        let seen = resolve::schema(db, table_id, txn.snapshot, Some(&txn))?.columns;
        for column in schema.columns.columns().filter(|column| seen.column(&column.name) != Some(column)) {
            if columns.column(&column.name).is_none() && all.column(&column.name).null_count != all.row_count {
                columns.set(column.clone())?;
            }
        }
    }
    let is_all_null = |column: &Column| {
        all.row_count.is_some_and(|rows| rows > 0 && all.column(&column.name).null_count == Some(rows))
    };
    written
        .schema
        .merge(&TableSchema::new(columns, is_all_null))
        .map_err(|clash| clash.as_kind(ErrorKind::InvalidArgument))?;
    TXN_TABLES.put(db, (txn_id, table_id), &written);
    let write = WRITES.get(db, (txn_id, table_id, write_id))?.unwrap_or_default();
    WRITES.put(db, (txn_id, table_id, write_id), &StagedWrite { is_finished: true, ..write });
    Ok(())
}

/// A later edit has put the rows that it saw in the partition's place, so files that come now would be dropped.
fn require_unedited(db: &Db, txn: TxnId, table: &Table, write_id: WriteId, partition: &str) -> Result<()> {
    for entry in WRITES.under(db, (txn, table.id)).from((txn, table.id, write_id + 1)).iter() {
        let (_, StagedWrite { replaces, is_finished, edit }) = entry?;
        if is_finished && edit.is_some() && replaces.is_some_and(|(replaced, _)| replaced.matches(partition)) {
            return Err(Error::invalid(format!(
                "files came to a directory of {} after {txn} had edited it; fill a directory before an edit, or ask for it after",
                table.describe(partition)
            )));
        }
    }
    Ok(())
}

fn checked_columns(columns: Schema, table: &Table) -> Result<Schema> {
    columns.check_types()?;
    match table
        .partition_keys
        .iter()
        .find_map(|key| columns.column(key).filter(|column| column.name != *key).zip(Some(key)))
    {
        Some((column, key)) => Err(Error::invalid(format!(
            "column {} must be spelt as the partition key is, {}",
            quoted(&column.name),
            quoted(key)
        ))),
        None => Ok(columns),
    }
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
