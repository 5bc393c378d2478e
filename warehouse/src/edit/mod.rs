//! Delete, upsert and restore: overwrites that carry the unchanged files into the new base.

pub(crate) mod filter;
pub(crate) mod gaps;
mod lacking;
mod matcher;
mod rewrite;

use std::collections::{BTreeMap, BTreeSet};

use arrow_array::RecordBatch;
use txnstore_core::operations::{AsOf, Directory, Edit, EditOperation, FileListing, TableInfo};
use txnstore_core::{Error, OneOrMany, Partition, Partitions, Replace, Result, Transaction, Write};

use self::filter::Filter;
use self::lacking::Lacking;
use self::matcher::Matcher;
use crate::columns::types::from_arrow_schema;
use crate::files::{Drafts, Home};
use crate::write::drafted::{Drafted, Watcher, draft_and_take_turn};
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
    let _turn = txn.turn()?;
    let (read_at, listing) = txn.begin_edit(table, partitions.clone(), partitions, true)?;
    let (matcher, mut drafts) = (Matcher::for_filter(&listing.table, filter)?, Drafts::new(home)?);
    let (contents, rows) = rewrite::without(&matcher, &Lacking::default(), home, &listing, &mut drafts)?;
    let (mode, edit) =
        (replacing(&contents), Edit { operation: EditOperation::Delete, rows, read_at, ..Default::default() });
    Ok(write::place(txn, home, table, contents, mode, Some(edit))?.finish(txn, None)?.into_iter().collect())
}

impl Watcher for Matcher {
    fn watch(&mut self, given: &RecordBatch, fitted: &RecordBatch) -> Result<()> {
        self.note_omitted(given.schema_ref(), fitted.schema_ref())?;
        self.add_keys(fitted)
    }
}

/// Deletes the rows that have the data's keys, and appends the data.
pub(crate) fn upsert(
    txn: &Transaction,
    home: &Home,
    table: &TableInfo,
    data: Data<'_>,
    on: &[String],
) -> Result<Vec<Write>> {
    let (given, arrow) = (from_arrow_schema(data.schema())?, data.schema().clone());
    let (Drafted { fit, contents: added, mut drafts, watcher: matcher }, _turn) =
        draft_and_take_turn(txn, home, table, data, false, |fit| Matcher::for_keys(fit, &arrow, on))?;

    let key_fixes_partition = table.partition_keys.iter().all(|key| matcher.has_column(key));
    let partitions = key_fixes_partition.then(|| listed(added.iter().map(|content| &content.partition)));
    let (read_at, listing) = txn.begin_edit(table, None, partitions, true)?;
    let (kept, _) = rewrite::without(&matcher, &Lacking::new(&listing.table, &given), home, &listing, &mut drafts)?;

    let edit = |rows| Some(Edit { operation: EditOperation::Upsert, rows, read_at, ..Default::default() });
    let mode = replacing(&kept);
    let removal = (!kept.is_empty()).then(|| write::place(txn, home, table, kept, mode, edit(0))).transpose()?;
    let addition = write::place(txn, home, table, added, Mode::Append, edit(matcher.key_count()))?;
    let removal = removal.map(|placed| placed.finish(txn, None)).transpose()?.flatten();
    Ok(removal.into_iter().chain(addition.finish(txn, fit.declared)?).collect())
}

/// Gives each partition that has changed since `as_of` the files that it had then, and takes back the
/// custom statistics that were committed with rows.
pub(crate) fn restore(txn: &Transaction, home: &Home, table: &TableInfo, as_of: AsOf) -> Result<Vec<Write>> {
    // It keeps those files from the cleaner, whatever the table was called then.
    let (past, _turn) = (txn.store().read_as_of(None, as_of)?, txn.turn()?);
    let (past_commit, (read_at, now)) = (past.commit_number()?, txn.begin_edit(table, None, None, false)?);
    let then = txn.files_at(&table.name, past_commit)?;
    txn.restore_statistics(&table.name, past_commit)?;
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
