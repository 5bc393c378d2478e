//! Bringing back a table's files as they were.

use std::collections::{BTreeMap, BTreeSet};

use txnstore_core::operations::{AsOf, Directory, Edit, EditOperation, FileListing, TableInfo};
use txnstore_core::{Result, Transaction, Write};

use crate::files::Home;
use crate::write::{self, Content, Mode};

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
        (Mode::replacing(&contents), Edit { operation: EditOperation::Restore, rows, read_at, ..Default::default() });
    Ok(write::place(txn, home, table, contents, mode, Some(edit))?.finish(txn, None)?.into_iter().collect())
}

fn by_partition(listing: &FileListing) -> BTreeMap<&String, &[Directory]> {
    listing.directories.chunk_by(|a, b| a.partition == b.partition).map(|run| (&run[0].partition, run)).collect()
}
