//! What an edit does to a table: these files go, these rows of those files go, and these files come.
//!
//! The new rows are an append. With merge on read, the rows that go are marked as deleted. With copy on write, a partition
//! that loses a row gets a new base, into which its other files are linked. So does one that loses all, in either kind.

use std::collections::{BTreeMap, BTreeSet};

use txnstore_core::operations::{Deletion, Directory, Edit, EditOperation, Effects, Removal, StatedChanges, TableInfo};
use txnstore_core::{Partitions, Result, SomeRows, Transaction, Write};

use super::found::{Chosen, Found};
use super::rewrite::Rewrite;
use crate::files::Drafts;
use crate::parallel;
use crate::write::fit::Fit;
use crate::write::updated::Updated;
use crate::write::{self, Content, Mode, unique};

pub(super) struct Difference<'a> {
    pub removed: Found<'a>,
    /// Those of them that come again among the added rows.
    pub updated: Updated,
    pub added: Vec<Content>,
    /// How those rows were fitted, if there can be any.
    pub fit: Option<Fit>,
    /// Whether one of them could have the primary key of a row that stays, or of another.
    pub may_repeat_keys: bool,
    /// Where they are.
    pub drafts: Drafts,
    /// Its operation, and the rows that it inserts, updates and deletes.
    pub edit: Edit,
}

/// How the rows go.
struct Removing {
    /// The new base of each partition that gets one, and the rows that those lack.
    bases: Vec<Content>,
    left_out: Vec<Removal>,
    /// The rows to mark in the other partitions.
    deleted: Vec<Deletion>,
}

impl Difference<'_> {
    /// If it fails, the transaction is as it was.
    pub fn apply(mut self, txn: &Transaction) -> Result<Vec<Write>> {
        let Removing { bases, left_out, deleted } = self.plan_removal()?;
        let Self { removed, mut added, fit, may_repeat_keys, edit, .. } = self;
        let (home, read_at, table) = (removed.home, removed.read_at, removed.table());
        let Edit { operation, inserted, updated, deleted: gone, .. } = edit;
        // The copies of a key that an upsert removes are no rows of its own.
        let rows = if operation == EditOperation::Upsert { inserted + updated } else { inserted + updated + gone };
        let (counted, uncounted) = (Edit { rows, read_at, ..edit }, Edit { operation, read_at, ..Default::default() });
        let declared = fit.as_ref().and_then(|fit| fit.declared.clone());

        let of_bases = StatedChanges { removed: left_out, updated: Vec::new() };
        let of_added = StatedChanges { removed: Vec::new(), updated: updated_rows(&mut added) };

        // One that changes nothing is still in the history.
        let appends = !added.is_empty() || !deleted.is_empty() || declared.is_some() || bases.is_empty();
        let (mode, first) = (Mode::replacing(&bases), if appends { uncounted } else { counted.clone() });
        let removal =
            (!bases.is_empty()).then(|| write::place(txn, home, table, bases, mode, Some(first))).transpose()?;
        let addition =
            appends.then(|| write::place(txn, home, table, added, Mode::Append, Some(counted))).transpose()?;
        if let (Some(placed), Some(fit), true) = (&addition, &fit, may_repeat_keys) {
            let new = fit.table(table);
            placed.require_unique(&new, &mut |partitions| staying_files(txn, table, &removed, partitions))?;
            // Those that it edits are locked, and so as the snapshot has them.
            let edited = removed.files().filter(|(.., chosen)| chosen.count() > 0);
            placed.require_unseen(txn, &new, &edited.map(|(directory, ..)| &directory.partition).collect())?;
        }
        let unique = Effects { keys_checked_at: Some(read_at), ..Default::default() };
        let mut writes = Vec::new();
        for (placed, declared, deleted, changes) in
            [(removal, None, Vec::new(), of_bases), (addition, declared, deleted, of_added)]
        {
            let effects = Effects { deleted, changes: Some(changes), ..unique.clone() };
            writes.extend(placed.map(|placed| placed.finish(txn, declared, effects)).transpose()?.flatten());
        }
        Ok(writes)
    }

    fn plan_removal(&mut self) -> Result<Removing> {
        let (mut bases, mut rewrites, mut left_out, mut deleted) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        let (home, table, files) = (self.removed.home, self.removed.table(), Vec::from_iter(self.removed.files()));
        for partition in files.chunk_by(|(a, ..), (b, ..)| a.partition == b.partition) {
            if partition.iter().all(|(.., chosen)| matches!(chosen, Chosen::None)) {
                continue;
            }
            let mut base = Content { partition: partition[0].0.partition.clone(), ..Content::default() };
            let marks = table.merge_on_read && !partition.iter().all(|(_, record, chosen)| chosen.is_all_of(record));
            for (_, record, chosen) in partition.iter().filter(|(.., chosen)| chosen.count() > 0) {
                let (partition, file) = (base.partition.clone(), record.state.id);
                let updated = chosen.updated_among(&mut self.updated);
                match chosen {
                    _ if marks => deleted.push(Deletion { partition, file, rows: chosen.places()?, updated }),
                    Chosen::All(_) => left_out.push(Removal { partition, file, rows: SomeRows::all(), updated }),
                    _ => left_out.push(Removal { partition, file, rows: SomeRows::Only(chosen.places()?), updated }),
                }
            }
            if table.merge_on_read {
                bases.extend((!marks).then_some(base));
                continue;
            }
            for (number, (directory, record, chosen)) in partition.iter().enumerate() {
                match chosen {
                    // A file with no rows would keep an emptied partition, and so its name.
                    Chosen::None if record.row_count != Some(0) => {
                        base.carried.push((directory.path_of(record), (*record).clone()))
                    }
                    Chosen::None | Chosen::All(_) => {}
                    Chosen::Some(removed, _) => {
                        let draft = base.draft.take().map_or_else(|| self.drafts.new_directory(), Ok)?;
                        let draft = base.draft.insert(draft).clone();
                        rewrites.push((bases.len(), Rewrite { directory, record, removed, draft, number }));
                    }
                }
            }
            bases.push(base);
        }
        let written =
            parallel::map(&rewrites, parallel::cores(&*home.files.local), |(_, rewrite)| rewrite.run(home, table))?;
        rewrites.iter().zip(written).for_each(|((base, _), files)| bases[*base].written.extend(files));
        Ok(Removing { bases, left_out, deleted })
    }
}

/// By partition and name, for each new file that has any.
fn updated_rows(added: &mut [Content]) -> Vec<(String, String, SomeRows)> {
    let mut files = Vec::new();
    for Content { partition, written, updated, .. } in added {
        for file in written {
            let rows = updated.take(file.row_count.unwrap_or_default(), 0..);
            files.extend((rows != SomeRows::default()).then(|| (partition.clone(), file.name.clone(), rows)));
        }
    }
    files
}

/// The table's files as they will be without the removed rows. Their figures stay those of all their rows.
fn staying_files(
    txn: &Transaction,
    table: &TableInfo,
    removed: &Found<'_>,
    partitions: Option<Partitions>,
) -> Result<Vec<Directory>> {
    let chosen = BTreeMap::from_iter(removed.files().map(|(_, record, chosen)| (record.state.id, chosen)));
    let mut directories = unique::present_files(txn, table, partitions, &BTreeSet::new(), true)?;
    for file in directories.iter_mut().flat_map(|directory| &mut directory.files) {
        if let Some(chosen) = chosen.get(&file.state.id).filter(|chosen| chosen.count() > 0) {
            file.state.deleted.add(&chosen.places()?);
            file.row_count = file.row_count.map(|rows| rows - chosen.count());
            file.columns.values_mut().for_each(|figures| figures.null_count = None);
        }
    }
    Ok(directories)
}
