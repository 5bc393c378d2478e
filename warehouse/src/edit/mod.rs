//! Delete, upsert and restore: overwrites that carry the unchanged files into the new base.

pub(crate) mod filter;
mod matcher;
mod rewrite;

use std::collections::{BTreeMap, BTreeSet};

use txnstore_core::operations::{AsOf, Directory, Edit, EditOperation, FileListing, TableInfo};
use txnstore_core::{Error, OneOrMany, Partition, Partitions, Replace, Result, Transaction, Write};

use self::filter::Filter;
use self::matcher::Matcher;
use crate::files::{Drafts, Home};
use crate::write::fit::Fit;
use crate::write::input::Data;
use crate::write::{self, Content, Mode};

/// Some rows: those in which each of these columns has this value, or one of these. `None` matches NULL.
pub type Where = BTreeMap<String, OneOrMany>;

fn listed<'a>(partitions: impl Iterator<Item = &'a String>) -> Partitions {
    Partitions::List(partitions.cloned().map(Partition::Name).collect())
}

fn replacing(contents: &[Content]) -> Mode {
    Mode::Overwrite(Some(Replace::Only(listed(contents.iter().map(|content| &content.partition)))))
}

pub(crate) fn delete(txn: &Transaction, home: &Home, table: &TableInfo, filter: &Filter) -> Result<Vec<Write>> {
    if filter.0.is_empty() {
        return Err(Error::invalid("where names no column; to delete every row, overwrite with no rows"));
    }
    // Before the lock, so that a mistake waits for nobody.
    Matcher::for_filter(table, filter)?;
    let partitions = filter.selection(table)?;
    let read_at = txn.begin_edit(table, partitions.clone().map_or(Replace::All, Replace::Only))?;
    let listing = txn.files_at(&table.name, read_at, partitions)?;
    let mut drafts = Drafts::new(home)?;
    let (contents, rows) =
        rewrite::without(&Matcher::for_filter(&listing.table, filter)?, home, &listing, &mut drafts)?;
    let (mode, edit) =
        (replacing(&contents), Edit { operation: EditOperation::Delete, rows, read_at, ..Default::default() });
    Ok(write::place(txn, home, table, contents, mode, Some(edit))?.finish(txn, None)?.into_iter().collect())
}

/// Deletes the rows that have the data's keys, and appends the data.
pub(crate) fn upsert(
    txn: &Transaction,
    home: &Home,
    table: &TableInfo,
    data: Data<'_>,
    on: &[String],
) -> Result<Vec<Write>> {
    let fit = Fit::new(table, data.schema(), false)?;
    let (mut matcher, mut drafts) = (Matcher::for_keys(&fit, data.schema(), on)?, Drafts::new(home)?);
    let added = write::draft(table, &fit, data, &mut drafts, |batch| matcher.add_keys(batch))?;

    let read_at = txn.begin_edit(table, Replace::All)?;
    let key_fixes_partition = table.partition_keys.iter().all(|key| matcher.has_column(key));
    let partitions = key_fixes_partition.then(|| listed(added.iter().map(|content| &content.partition)));
    let listing = txn.files_at(&table.name, read_at, partitions)?;
    let (kept, _) = rewrite::without(&matcher, home, &listing, &mut drafts)?;

    let edit = |rows| Some(Edit { operation: EditOperation::Upsert, rows, read_at, ..Default::default() });
    let mode = replacing(&kept);
    let removal = (!kept.is_empty()).then(|| write::place(txn, home, table, kept, mode, edit(0))).transpose()?;
    let addition = write::place(txn, home, table, added, Mode::Append, edit(matcher.key_count()))?;
    let removal = removal.map(|placed| placed.finish(txn, None)).transpose()?.flatten();
    Ok(removal.into_iter().chain(addition.finish(txn, fit.declared)?).collect())
}

/// Gives each partition that has changed since `as_of` the files that it had then.
pub(crate) fn restore(txn: &Transaction, home: &Home, table: &TableInfo, as_of: AsOf) -> Result<Vec<Write>> {
    // It keeps those files from the cleaner, whatever the table was called then.
    let past = txn.store().read_as_of(None, as_of)?;
    let read_at = txn.begin_edit(table, Replace::All)?;
    let (then, now) =
        (txn.files_at(&table.name, past.commit_number()?, None)?, txn.files_at(&table.name, read_at, None)?);
    let (then, now) = (by_partition(&then), by_partition(&now));
    let paths = |directories: Option<&&[Directory]>| {
        directories.map(|all| all.iter().map(|directory| directory.path.clone()).collect::<Vec<_>>())
    };

    let (mut contents, mut rows) = (Vec::new(), 0);
    for partition in then.keys().chain(now.keys()).collect::<BTreeSet<_>>() {
        if paths(then.get(partition)) != paths(now.get(partition)) {
            let directories = then.get(partition).copied().unwrap_or_default().iter();
            let files = directories
                .flat_map(|directory| directory.files.iter().map(|file| (directory.path_of(file), file.clone())));
            let content = Content { partition: (*partition).clone(), carried: files.collect(), ..Content::default() };
            rows += content.carried.iter().filter_map(|(_, file)| file.row_count).sum::<u64>();
            contents.push(content);
        }
    }
    let (mode, edit) =
        (replacing(&contents), Edit { operation: EditOperation::Restore, rows, read_at, ..Default::default() });
    Ok(write::place(txn, home, table, contents, mode, Some(edit))?.finish(txn, None)?.into_iter().collect())
}

fn by_partition(listing: &FileListing) -> BTreeMap<&String, &[Directory]> {
    listing.directories.chunk_by(|a, b| a.partition == b.partition).map(|run| (&run[0].partition, run)).collect()
}
