//! Finding the files that may hold a match, by their partitions and their statistics.

use std::sync::Arc;

use txnstore_core::operations::{DataFile, Directory, FileListing, TableInfo};
use txnstore_core::{Partition, Partitions, Result, Snapshot, limits};

use super::facts::{Facts, judge};
use super::file::key_values;
use crate::expression::bounds::Verdict;
use crate::filter::Predicate;

/// The files of the partitions that may hold a match.
pub(crate) struct Search {
    pub listing: FileListing,
    pub predicate: Arc<Predicate>,
    /// One for each file, in the listing's order.
    pub verdicts: Vec<Verdict>,
}

/// What a search lists.
pub(crate) struct Reach {
    pub partitions: Option<Partitions>,
    /// Whether the files' figures are wanted for more than the search.
    pub needs_figures: bool,
}

impl Search {
    pub fn new(
        snapshot: &Snapshot,
        name: &str,
        reach: Reach,
        predicate: impl Fn(&TableInfo) -> Result<Predicate>,
    ) -> Result<Self> {
        let mut table = snapshot.table_info(name)?;
        if table.schema.is_empty() {
            table = snapshot.list_files(name, reach.partitions.clone(), false)?.table;
        }
        Self::from_table(snapshot, name, table, reach, predicate)
    }

    /// `table` is as the snapshot last gave it.
    pub fn from_table(
        snapshot: &Snapshot,
        name: &str,
        table: TableInfo,
        reach: Reach,
        new_predicate: impl Fn(&TableInfo) -> Result<Predicate>,
    ) -> Result<Self> {
        let predicate = new_predicate(&table)?;
        let listed = match reach.partitions.clone().or_else(|| predicate.selection.clone()) {
            None => matching_partitions(snapshot, name, &table, &predicate)?,
            named => named,
        };
        let mut listing =
            snapshot.list_files(name, listed, reach.needs_figures || !predicate.reads_only_keys(&table))?;
        // A transaction's listing takes in the files of its own directories, which may add or type a column.
        if (&listing.table.schema, &listing.table.tentative_columns) != (&table.schema, &table.tentative_columns) {
            return Self::from_table(snapshot, name, listing.table, reach, new_predicate);
        }
        if let Some(selection) = &predicate.selection {
            let is_selected = table.partitioning().selects(selection)?;
            listing.directories.retain(|directory| is_selected(&directory.partition));
        }
        let verdicts = judge_files(&predicate, &listing)?;
        Ok(Self { listing, predicate: Arc::new(predicate), verdicts })
    }

    pub fn files(&self) -> impl Iterator<Item = (&Directory, &DataFile, Verdict)> {
        let files = self
            .listing
            .directories
            .iter()
            .flat_map(|directory| directory.files.iter().map(move |file| (directory, file)));
        files.zip(&self.verdicts).map(|((directory, file), verdict)| (directory, file, *verdict))
    }

    /// Without the files that hold no match.
    pub fn narrowed(mut self) -> Self {
        let mut verdicts = self.verdicts.iter();
        for directory in &mut self.listing.directories {
            directory.files.retain(|_| verdicts.next() != Some(&Verdict::None));
        }
        self.listing.directories.retain(|directory| !directory.files.is_empty());
        self.verdicts.retain(|verdict| *verdict != Verdict::None);
        self
    }
}

/// By their names alone, which costs far less than listing their files. None for all.
fn matching_partitions(
    snapshot: &Snapshot,
    name: &str,
    table: &TableInfo,
    predicate: &Predicate,
) -> Result<Option<Partitions>> {
    if !predicate.columns.iter().any(|column| table.partition_keys.contains(&column.name)) {
        return Ok(None);
    }
    let names = snapshot.partitions(name)?;
    let keys = names.iter().map(|name| key_values(table, name)).collect::<Result<Vec<_>>>()?;
    let verdicts =
        judge(predicate, keys.len(), |column| keys.iter().map(|keys| Facts::of(None, keys, &column.name)).collect())?;
    let matching: Vec<_> = names
        .into_iter()
        .zip(verdicts)
        .filter(|(_, verdict)| *verdict != Verdict::None)
        .map(|(name, _)| Partition::Name(name))
        .collect();
    Ok((matching.len() < keys.len() && matching.len() <= limits::ITEMS).then_some(Partitions::List(matching)))
}

fn judge_files(predicate: &Predicate, FileListing { table, directories, .. }: &FileListing) -> Result<Vec<Verdict>> {
    let keys =
        directories.iter().map(|directory| key_values(table, &directory.partition)).collect::<Result<Vec<_>>>()?;
    let files = || {
        directories.iter().zip(&keys).flat_map(|(directory, keys)| directory.files.iter().map(move |file| (file, keys)))
    };
    judge(predicate, files().count(), |column| {
        files().map(|(file, keys)| Facts::of(Some(file), keys, &column.name)).collect()
    })
}
