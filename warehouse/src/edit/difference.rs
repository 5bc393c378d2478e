//! What an edit does to a table: these files go, these rows of those files go, and these files come.
//!
//! The new rows are an append. With merge on read, the rows that go are marked as deleted. With copy on write, a partition
//! that loses a row gets a new base, into which its other files are linked. So does one that loses all, in either kind.

use std::collections::{BTreeMap, BTreeSet};

use txnstore_core::operations::{DataFile, Deletion, Directory, Edit, EditOperation, Effects, TableInfo};
use txnstore_core::{Partitions, Result, Transaction, Write};

use super::found::{Chosen, Found};
use super::rewrite::Rewrite;
use crate::files::Drafts;
use crate::parallel;
use crate::write::fit::Fit;
use crate::write::{self, Content, Mode, unique};

pub(super) struct Difference<'a> {
    pub removed: Found<'a>,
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

type Files<'a> = [(&'a Directory, &'a DataFile, &'a Chosen)];

impl Difference<'_> {
    /// If it fails, the transaction is as it was.
    pub fn apply(mut self, txn: &Transaction) -> Result<Vec<Write>> {
        let (bases, deleted) = self.plan_removal()?;
        let Self { removed, added, fit, may_repeat_keys, edit, .. } = self;
        let (home, read_at, table) = (removed.home, removed.read_at, removed.table());
        let Edit { operation, inserted, updated, deleted: gone, .. } = edit;
        // The copies of a key that an upsert removes are no rows of its own.
        let rows = if operation == EditOperation::Upsert { inserted + updated } else { inserted + updated + gone };
        let (counted, uncounted) = (Edit { rows, read_at, ..edit }, Edit { operation, read_at, ..Default::default() });
        let declared = fit.as_ref().and_then(|fit| fit.declared.clone());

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
        for (placed, declared, deleted) in [(removal, None, Vec::new()), (addition, declared, deleted)] {
            let effects = Effects { deleted, ..unique.clone() };
            writes.extend(placed.map(|placed| placed.finish(txn, declared, effects)).transpose()?.flatten());
        }
        Ok(writes)
    }

    /// The new base of each partition that gets one, and the rows to mark in the others.
    fn plan_removal(&mut self) -> Result<(Vec<Content>, Vec<Deletion>)> {
        let (mut bases, mut rewrites, mut deleted) = (Vec::new(), Vec::new(), Vec::new());
        let (home, table, files) = (self.removed.home, self.removed.table(), Vec::from_iter(self.removed.files()));
        for partition in files.chunk_by(|(a, ..), (b, ..)| a.partition == b.partition) {
            if partition.iter().all(|(.., chosen)| matches!(chosen, Chosen::None)) {
                continue;
            }
            let mut base = Content { partition: partition[0].0.partition.clone(), ..Content::default() };
            if table.merge_on_read {
                match partition.iter().all(|(_, record, chosen)| chosen.is_all_of(record)) {
                    true => bases.push(base),
                    false => deleted.append(&mut deletions(partition)?),
                }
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
        Ok((bases, deleted))
    }
}

fn deletions(partition: &Files<'_>) -> Result<Vec<Deletion>> {
    let losing = partition.iter().filter(|(.., chosen)| !matches!(chosen, Chosen::None));
    let deletion = |(directory, record, chosen): &(&Directory, &DataFile, &Chosen)| {
        Ok(Deletion { partition: directory.partition.clone(), file: record.state.id, rows: chosen.places()? })
    };
    losing.map(deletion).collect()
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
