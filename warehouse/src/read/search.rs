//! Finding the files that may hold a match, by their partitions and their statistics.

use std::sync::Arc;

use txnstore_core::operations::{DataFile, Directory, FileListing, ListFiles, Reader, TableInfo};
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
#[derive(Default)]
pub(crate) struct Reach {
    pub partitions: Option<Partitions>,
    /// Whether the files' figures are wanted for more than the search.
    pub needs_figures: bool,
    /// For an edit that holds its lock: the files that the rows are in now, which a compaction may have changed.
    pub is_latest: bool,
}

/// A table's files, for a reader that honours their deleted rows and their earlier names.
pub(crate) fn list(
    snapshot: &Snapshot,
    table: &str,
    partitions: Option<Partitions>,
    figures: bool,
) -> Result<FileListing> {
    snapshot.listing(request(table, partitions, figures))
}

pub(crate) fn request(table: &str, partitions: Option<Partitions>, figures: bool) -> ListFiles {
    ListFiles { table: table.to_owned(), partitions, figures, reader: Some(Reader::default()), ..Default::default() }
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
            table = list(snapshot, name, reach.partitions.clone(), false)?.table;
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
        let columns =
            (!reach.needs_figures).then(|| predicate.columns.iter().map(|column| column.name.clone()).collect());
        let reader = Some(Reader { columns, is_latest: reach.is_latest, ..Default::default() });
        let figures = reach.needs_figures || !predicate.reads_only_keys(&table);
        let mut listing = snapshot.listing(ListFiles { reader, ..request(name, listed, figures) })?;
        // A transaction's listing takes in the files of its own directories, which may add or type a column.
        if (&listing.table.schema, &listing.table.tentative_columns) != (&table.schema, &table.tentative_columns) {
            return Self::from_table(snapshot, name, listing.table, reach, new_predicate);
        }
        if let Some(selection) = &predicate.selection {
            let is_selected = table.partitioning().selects(selection)?;
            listing.directories.retain(|directory| is_selected(&directory.partition));
        }
        let verdicts = judge_files(&predicate, &listing.table, &listing.directories)?;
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
        drop_unmatched(&mut self.listing.directories, &self.verdicts);
        self.verdicts.retain(|verdict| *verdict != Verdict::None);
        self
    }

    /// Those of some files that may hold a match.
    pub fn may_match(
        table: &TableInfo,
        mut directories: Vec<Directory>,
        predicate: &Predicate,
    ) -> Result<Vec<Directory>> {
        let verdicts = judge_files(predicate, table, &directories)?;
        drop_unmatched(&mut directories, &verdicts);
        Ok(directories)
    }
}

fn drop_unmatched(directories: &mut Vec<Directory>, verdicts: &[Verdict]) {
    let mut verdicts = verdicts.iter();
    directories.iter_mut().for_each(|directory| directory.files.retain(|_| verdicts.next() != Some(&Verdict::None)));
    directories.retain(|directory| !directory.files.is_empty());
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

fn judge_files(predicate: &Predicate, table: &TableInfo, directories: &[Directory]) -> Result<Vec<Verdict>> {
    let keys =
        directories.iter().map(|directory| key_values(table, &directory.partition)).collect::<Result<Vec<_>>>()?;
    let files = || {
        directories.iter().zip(&keys).flat_map(|(directory, keys)| directory.files.iter().map(move |file| (file, keys)))
    };
    judge(predicate, files().count(), |column| {
        files().map(|(file, keys)| Facts::of(Some(file), keys, &column.name)).collect()
    })
}
