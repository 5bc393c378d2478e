//! The rows that an edit is about, by their files and their places there.

use arrow_array::RecordBatch;
use arrow_buffer::BooleanBuffer;
use arrow_schema::SchemaRef;
use txnstore_core::operations::{DataFile, Directory, TableInfo};
use txnstore_core::{CommitNumber, Error, Partitions, Result, RowSet, SomeRows, Transaction, interrupt};

use crate::columns::spread;
use crate::expression::bounds::Verdict;
use crate::files::Home;
use crate::filter::Predicate;
use crate::parallel;
use crate::read::matching::TableFile;
use crate::read::search::{Reach, Search};
use crate::write::updated::Updated;

/// Some rows of one file.
pub(super) enum Chosen {
    None,
    /// With how many they are. None of the file's rows had been deleted.
    All(u64),
    /// Neither none nor all, with how many they are.
    Some(BooleanBuffer, u64),
}

impl Chosen {
    fn of(rows: BooleanBuffer) -> Self {
        match rows.count_set_bits() {
            0 => Self::None,
            all if all == rows.len() => Self::All(all as u64),
            count => Self::Some(rows, count as u64),
        }
    }

    pub fn count(&self) -> u64 {
        match self {
            Self::None => 0,
            Self::All(count) | Self::Some(_, count) => *count,
        }
    }

    pub fn is_all_of(&self, file: &DataFile) -> bool {
        matches!(self, Self::All(_)) || file.row_count == Some(self.count())
    }

    /// Which of them are updated. `updated` has them next.
    pub fn updated_among(&self, updated: &mut Updated) -> SomeRows {
        match self {
            Self::Some(rows, count) => updated.take(*count, rows.set_indices().map(|row| row as u64)),
            _ => updated.take(self.count(), 0..),
        }
    }

    pub fn places(&self) -> Result<RowSet> {
        match self {
            Self::None => Ok(RowSet::default()),
            Self::All(rows) if *rows <= RowSet::MOST_ROWS => Ok((0..*rows).collect()),
            Self::Some(rows, _) if rows.len() as u64 <= RowSet::MOST_ROWS => {
                Ok(rows.set_indices().map(|row| row as u64).collect())
            }
            _ => Err(Error::invalid(format!(
                "rows cannot be marked as deleted in a file of more than {}",
                RowSet::MOST_ROWS
            ))),
        }
    }
}

/// What an edit locks.
pub(super) enum Lock {
    /// These partitions, or all. It is planned afresh if the table has been altered meanwhile.
    On(Option<Partitions>),
    /// The whole table, which must still have the schema that the edit's data was fitted to.
    ForData,
}

pub(super) struct Found<'a> {
    pub home: &'a Home,
    /// The commit whose rows they are.
    pub read_at: CommitNumber,
    search: Search,
    /// For each of the search's files.
    chosen: Vec<Chosen>,
}

impl<'a> Found<'a> {
    /// Takes the lock, and finds the rows. The caller has the turn.
    pub fn under_lock(
        txn: &Transaction,
        home: &'a Home,
        table: &TableInfo,
        lock: Lock,
        predicate: impl Fn(&TableInfo) -> Result<Predicate>,
    ) -> Result<Self> {
        let (read_at, seen) = match lock {
            Lock::On(partitions) => txn.begin_edit(table, partitions, None)?,
            Lock::ForData => txn.begin_edit(table, None, Some(table.lineage.version))?,
        };
        // A copy on write carries files over with their figures.
        let reach = Reach { partitions: None, needs_figures: !seen.merge_on_read, is_latest: seen.merge_on_read };
        let search = Search::from_table(txn, &table.name, seen, reach, predicate)?;
        let (table, predicate) = (&search.listing.table, &search.predicate);
        let is_by_partition = predicate.reads_only_keys(table);
        let choose = |(directory, record, verdict): (&Directory, &DataFile, Verdict)| {
            let is_whole = is_by_partition && record.state.deleted.is_empty();
            match (verdict, record.row_count) {
                (Verdict::None, _) => Ok(Chosen::None),
                (Verdict::All, Some(rows)) if is_whole => Ok(Chosen::All(rows)),
                (Verdict::All, None) if is_whole => Ok(Chosen::All(home.open(table, directory, record)?.rows())),
                (_, Some(0)) => Ok(Chosen::None),
                _ => TableFile::open(home, table, directory, record)?.find(predicate).map(Chosen::of),
            }
        };
        // Threads are started only for the files that must be read.
        let to_read = search.verdicts.iter().filter(|verdict| **verdict != Verdict::None).count();
        let threads = parallel::cores(&*home.files.local).min(to_read);
        let chosen = parallel::map(Vec::from_iter(search.files()), threads, choose)?;
        Ok(Self { home, read_at, search, chosen })
    }

    /// As it was read. Columns may have come since the edit began.
    pub fn table(&self) -> &TableInfo {
        &self.search.listing.table
    }

    pub fn count(&self) -> u64 {
        self.chosen.iter().map(Chosen::count).fold(0, u64::saturating_add)
    }

    /// Every file of each partition that holds one of the rows, and perhaps of others.
    pub fn files(&self) -> impl Iterator<Item = (&Directory, &DataFile, &Chosen)> {
        self.search.files().zip(&self.chosen).map(|((directory, record, _), chosen)| (directory, record, chosen))
    }

    /// Gives `take` these columns of the rows, in order.
    pub fn for_each_batch(&self, schema: &SchemaRef, take: &mut dyn FnMut(RecordBatch) -> Result<()>) -> Result<()> {
        for (directory, record, chosen) in self.files() {
            let open = || TableFile::open(self.home, self.table(), directory, record);
            match chosen {
                Chosen::None => {}
                Chosen::All(_) => {
                    open()?.read(schema.clone(), None)?.try_for_each(|batch| take(interrupt::check().and(batch)?))?
                }
                Chosen::Some(rows, _) => open()?.for_each_chosen(rows, schema, take)?,
            }
        }
        Ok(())
    }

    /// Keeps some of the rows. `kept` has a bit for each, in their order.
    pub fn retain(&mut self, kept: &BooleanBuffer) {
        debug_assert_eq!(kept.len() as u64, self.count());
        let mut start = 0;
        for chosen in &mut self.chosen {
            let own = kept.slice(start, chosen.count() as usize);
            start += own.len();
            *chosen = Chosen::of(match chosen {
                Chosen::Some(rows, _) => spread(&own, rows),
                Chosen::None | Chosen::All(_) => own,
            });
        }
    }
}
