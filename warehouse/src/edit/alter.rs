//! Changing a table's definition, and its files where they cannot stay as they are.

use std::collections::BTreeMap;
use std::sync::Arc;

use txnstore_core::operations::{
    Alteration, Altered, Directory, Edit, EditOperation, Effects, ListFiles, NewDefinition, Reader, StatedChanges,
    TableInfo,
};
use txnstore_core::{DataType, Error, Replace, Result, Schema, Transaction, Write, interrupt};

use crate::columns::about_column;
use crate::columns::types::to_arrow_schema;
use crate::columns::widen::wider_for;
use crate::files::{Drafts, Home};
use crate::read::sequence::Sequence;
use crate::write::fit::Fit;
use crate::write::unique::require_distinct_keys;
use crate::write::{self, Mode, Placed};

/// Another write may widen the same columns while this one waits for its lock.
pub(crate) fn widen(
    txn: &Transaction,
    home: &Home,
    table: &TableInfo,
    needed: &[(String, DataType)],
) -> Result<Option<Write>> {
    let (_, now) = txn.begin_edit(table, None, None)?;
    if now.lineage.renames_since(table.lineage.version).is_some() {
        // The names are no longer those that the data was fitted to, which is a conflict for any write.
        txn.begin_edit(table, None, Some(table.lineage.version))?;
    }
    let wider = |(name, data_type): &(String, DataType)| {
        Ok((name.clone(), wider_for(&now.schema.require(name)?.data_type, data_type, 76)))
    };
    alter(txn, home, &now, &Alteration { cast: needed.iter().map(wider).collect::<Result<_>>()?, ..Default::default() })
}

pub(crate) fn alter(txn: &Transaction, home: &Home, table: &TableInfo, change: &Alteration) -> Result<Option<Write>> {
    // Before the lock, so that a mistake waits for nobody.
    table.altered(change)?;
    let _turn = txn.turn()?;
    let (read_at, old) = txn.begin_edit(table, None, None)?;
    let Altered { table: new, converts_values } = old.altered(change)?;
    let reader = Some(Reader { is_latest: true, ..Default::default() });
    let listing = txn.files_for_write(ListFiles { table: old.name.clone(), reader, ..Default::default() })?;

    let mut files = listing.directories.iter().flat_map(|directory| &directory.files);
    let are_plain = files.all(|file| new.has_plain(&file.state));
    // A file that has lost every row is not listed, and must go too.
    let must_rewrite = converts_values || (!new.merge_on_read && (!are_plain || old.merge_on_read));
    let edit = Edit { operation: EditOperation::Alter, read_at, ..Default::default() };
    let placed = if must_rewrite {
        rewrite(txn, home, &old, &new, (&new, &listing.directories), edit)?
    } else {
        require_new_rules(home, &old, &new, change, &listing.directories)?;
        write::place(txn, home, &old, Vec::new(), Mode::Append, Some(edit))?
    };
    // Its files hold the rows that were there.
    let changes = Some(StatedChanges::default());
    placed.finish(txn, None, Effects { changes, ..defining(new, change.properties.clone(), read_at) })
}

/// The effects of a write whose keys, if it has any, are known to be distinct.
pub(crate) fn defining(table: TableInfo, properties: BTreeMap<String, Option<String>>, locked_at: u64) -> Effects {
    let definition = Some(Box::new(NewDefinition { table, properties }));
    Effects { definition, keys_checked_at: Some(locked_at), ..Default::default() }
}

/// Puts the rows of these files in the place of all the table's, as the `new` definition would have them written.
pub(super) fn rewrite<'a>(
    txn: &Transaction,
    home: &'a Home,
    old: &TableInfo,
    new: &TableInfo,
    (read_as, directories): (&TableInfo, &[Directory]),
    mut edit: Edit,
) -> Result<Placed<'a>> {
    let (mut drafts, mut contents) = (Drafts::new(home)?, Vec::new());
    for partition in directories.chunk_by(|a, b| a.partition == b.partition) {
        let fit = Fit::new(new, &to_arrow_schema(&new.schema), false)?;
        let mut rows = Sequence::new(home.clone(), fit.arrow.clone(), partition);
        contents.append(&mut write::draft(new, &fit, &mut drafts, |send| {
            while let Some(batch) = interrupt::check().and_then(|()| rows.next(read_as, partition))? {
                send(fit.conform(&batch, 0)?)?;
            }
            Ok(())
        })?);
    }
    if edit.operation == EditOperation::Restore {
        edit.rows = contents.iter().flat_map(|content| &content.written).filter_map(|file| file.row_count).sum();
    }
    let placed = write::place(txn, home, old, contents, Mode::Overwrite(Some(Replace::All)), Some(edit))?;
    placed.require_unique(new, &mut |_| Ok(Vec::new())).map(|()| placed)
}

/// Fails unless the rows that are there keep the rules that the table gains.
fn require_new_rules(
    home: &Home,
    old: &TableInfo,
    new: &TableInfo,
    change: &Alteration,
    directories: &[Directory],
) -> Result<()> {
    if (change.not_null.is_none() && change.primary_key.is_none()) || directories.is_empty() {
        return Ok(());
    }
    // After a rename or a drop, a name may mean another column.
    let has_same_names = change.rename.is_empty() && change.drop.is_empty();
    let gained = new.not_null.iter().filter(|name| !has_same_names || !old.not_null.contains(name));
    if let Some(column) = first_with_null(home, new, gained, directories)? {
        return Err(about_column(&column)(Error::invalid("it cannot be made not null, since it holds NULL")));
    }
    if has_same_names && new.primary_key == old.primary_key {
        return Ok(());
    }
    require_distinct_keys(home, new, directories)
}

pub(crate) fn first_with_null<'a>(
    home: &Home,
    table: &TableInfo,
    names: impl IntoIterator<Item = &'a String>,
    directories: &[Directory],
) -> Result<Option<String>> {
    let columns = Schema::new(names.into_iter().filter_map(|name| table.schema.column(name).cloned()))?;
    let mut rows = Sequence::new(home.clone(), Arc::new(to_arrow_schema(&columns)), directories);
    while !columns.is_empty()
        && let Some(batch) = interrupt::check().and_then(|()| rows.next(table, directories))?
    {
        let mut values = columns.columns().zip(batch.columns());
        if let Some((column, _)) = values.find(|(_, values)| values.logical_null_count() > 0) {
            return Ok(Some(column.name.clone()));
        }
    }
    Ok(None)
}
