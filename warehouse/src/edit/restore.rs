//! Bringing back a table's rows as they were. Its files are linked, unless it has been altered since.

use std::collections::{BTreeMap, BTreeSet};

use txnstore_core::operations::{
    DataFile, Directory, Edit, EditOperation, Effects, FileListing, FileState, ListFiles, Reader, TableInfo,
};
use txnstore_core::sessions::When;
use txnstore_core::{Extensible, Replace, Result, Transaction, Write};

use super::alter::{defining, rewrite};
use crate::files::Home;
use crate::write::{self, Content, Mode};

/// How to restore.
#[derive(Clone, Copy, Debug, Default)]
pub struct RestoreOptions {
    /// Also brings back the columns, the key and the other rules of that moment.
    pub schema: bool,
    #[doc(hidden)]
    pub _extensible: Extensible,
}

/// Also takes back the custom statistics that were committed with rows.
pub(crate) fn restore(
    txn: &Transaction,
    home: &Home,
    table: &TableInfo,
    when: When,
    options: RestoreOptions,
) -> Result<Option<Write>> {
    // It keeps those files from the cleaner, whatever the table was called then.
    let when = When { table_id: Some(table.id), ..when };
    let (past, _turn) = (txn.store().read_when(None, when)?, txn.turn()?);
    let (past_commit, (read_at, table)) = (past.commit_number()?, txn.begin_edit(table, None, None)?);
    let list = |at, is_for_restore| {
        let reader = Some(Reader { is_for_restore, ..Default::default() });
        txn.files_for_write(ListFiles {
            table: table.name.clone(),
            at,
            figures: is_for_restore,
            reader,
            ..Default::default()
        })
    };
    let then = list(Some(past_commit), true)?;
    txn.restore_statistics(&table.name, past_commit)?;
    let mut edit = Edit { operation: EditOperation::Restore, read_at, ..Default::default() };
    let unique = Effects { keys_checked_at: Some(read_at), ..Default::default() };

    let is_same_version = then.table.lineage.version == table.lineage.version;
    let has_same_rules = (&then.table.not_null, &then.table.primary_key) == (&table.not_null, &table.primary_key);
    let (contents, mode, effects) =
        if options.schema && !(is_same_version && has_same_rules && then.table.schema == table.schema) {
            let new = table.as_it_was(&then.table)?;
            let mut contents = Vec::from_iter(by_partition(&then).into_iter().map(|(name, files)| linked(name, files)));
            // They have just the names of that moment, whatever columns their version came to have later.
            for (_, file) in contents.iter_mut().flat_map(|content| &mut content.carried) {
                // An analysis may have counted the NULLs of a later column.
                file.columns.retain(|name, _| new.schema.is_empty() || new.schema.column(name).is_some());
                file.state.is_sorted = new.has_sorted(&file.state);
                file.state.version.take_if(|_| !new.merge_on_read);
            }
            (contents, Mode::Overwrite(Some(Replace::All)), defining(new, BTreeMap::new(), read_at))
        } else if is_same_version {
            let contents = changed_partitions(&then, &list(None, false)?);
            let mode = Mode::replacing(&contents);
            (contents, mode, unique)
        } else {
            let (rows, mut read_as) = (list(Some(past_commit), false)?.directories, table.clone());
            read_as.lineage.hide_all_but_those_of(then.table.lineage.version);
            return rewrite(txn, home, &table, &table, (&read_as, &rows), edit)?.finish(txn, None, unique);
        };
    let live_rows = |(_, file): &(String, DataFile)| Some(file.row_count? - file.state.deleted.len());
    edit.rows = contents.iter().flat_map(|content| &content.carried).filter_map(live_rows).sum();
    write::place(txn, home, &table, contents, mode, Some(edit))?.finish(txn, None, effects)
}

fn changed_partitions(then: &FileListing, now: &FileListing) -> Vec<Content> {
    let (then, now, mut contents) = (by_partition(then), by_partition(now), Vec::new());
    let rows = |directories: Option<&&[Directory]>| {
        let files = directories.into_iter().copied().flatten().flat_map(|directory| &directory.files);
        Vec::from_iter(files.map(|file| (file.state.id, file.state.deleted.len())))
    };
    for partition in then.keys().chain(now.keys()).collect::<BTreeSet<_>>() {
        if rows(then.get(partition)) != rows(now.get(partition)) {
            contents.push(linked(partition, then.get(partition).copied().unwrap_or_default()));
        }
    }
    contents
}

/// A file never regains a row, so each comes back as another, which has lost just what it had then.
fn linked(partition: &str, directories: &[Directory]) -> Content {
    let mut content = Content { partition: partition.to_owned(), ..Content::default() };
    for directory in directories {
        let as_new = |file: &DataFile| DataFile { state: FileState { id: 0, ..file.state.clone() }, ..file.clone() };
        content.carried.extend(directory.files.iter().map(|file| (directory.path_of(file), as_new(file))));
    }
    content
}

fn by_partition(listing: &FileListing) -> BTreeMap<&String, &[Directory]> {
    listing.directories.chunk_by(|a, b| a.partition == b.partition).map(|run| (&run[0].partition, run)).collect()
}
