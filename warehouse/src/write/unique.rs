//! Making sure that new rows repeat no primary key, whichever way they came.
//!
//! The keys are read back from the new files, and only their hashes are held. A hash that is met twice is a
//! suspicion, which a look at the keys themselves settles.

use std::collections::BTreeSet;
use std::hash::BuildHasher;
use std::sync::Arc;

use arrow_array::RecordBatch;
use txnstore_core::operations::{CheckedKeys, Directory, KeyedFiles, ListFiles, Reader, TableInfo};
use txnstore_core::{Error, ErrorKind, Partitions, Reason, Result, Transaction, interrupt};

use crate::Store;
use crate::columns::comparable::Hashing;
use crate::edit::keys::{Extent, Key};
use crate::expression::KeySet;
use crate::files::Home;
use crate::read::search::Search;
use crate::read::sequence::Sequence;

/// More keys than this take several passes, each for a share of the hashes.
const MOST_HASHES: u64 = if cfg!(test) {
    500
} else if cfg!(target_family = "wasm") {
    2 << 20
} else {
    16 << 20
};

/// One of so many is all but sure to be borne out.
const SUSPECTS_AT_ONCE: usize = 1000;

const IS_THERE: &str = "is there already";

pub(crate) struct NewRows<'a> {
    home: &'a Home,
    table: &'a TableInfo,
    files: &'a [Directory],
    key: Key,
    are_distinct: bool,
}

/// The files that may hold one of their keys, given the partitions that can.
pub(crate) type OldFiles<'a> = &'a mut dyn FnMut(Option<Partitions>) -> Result<Vec<Directory>>;

impl<'a> NewRows<'a> {
    /// None if the table has no key, or there are no files.
    pub fn of(home: &'a Home, table: &'a TableInfo, files: &'a [Directory]) -> Result<Option<Self>> {
        if table.primary_key.is_empty() || files.iter().all(|directory| directory.files.is_empty()) {
            return Ok(None);
        }
        let key = Key::new(&table.schema, &table.schema, &table.primary_key, table)?;
        Ok(Some(Self { home, table, files, key, are_distinct: false }))
    }

    pub fn require_unique(&self, old: OldFiles<'_>) -> Result<()> {
        let rows =
            self.files.iter().flat_map(|directory| &directory.files).map(|file| file.row_count.unwrap_or(file.size));
        let passes = rows.fold(0, u64::saturating_add).div_ceil(MOST_HASHES).max(1);
        let (mut extent, mut old_files) = (Extent::new(&self.key), None);
        for pass in 0..passes {
            let mut hashes = Vec::new();
            self.for_each_batch(&mut |batch| {
                hashes.extend(
                    self.key.encode(batch)?.iter().map(|key| hash(key.data())).filter(|hash| hash % passes == pass),
                );
                if pass == 0 { extent.add(batch) } else { Ok(()) }
            })?;
            hashes.sort_unstable();
            if !self.are_distinct {
                let mut repeated =
                    hashes.chunk_by(u64::eq).filter(|same| same.len() > 1).map(|same| same[0]).peekable();
                while repeated.peek().is_some() {
                    self.require_distinct(&repeated.by_ref().take(SUSPECTS_AT_ONCE).collect())?;
                }
            }
            let is_suspect = move |key: &[u8]| hashes.binary_search(&hash(key)).is_ok();
            let predicate = extent.predicate(self.table, is_suspect)?;
            let directories = old_files.take().map_or_else(|| old(predicate.selection.clone()), Ok)?;
            let (directories, predicate) = (old_files.insert(directories), Arc::new(predicate));
            let directories = Search::may_match(self.table, directories.clone(), &predicate)?;
            let mut suspects =
                Sequence::new(self.home.clone(), self.key.schema.clone(), &directories).filtered(Some(predicate));
            while let Some(batch) = suspects.next(self.table, &directories)? {
                self.require_absent(&self.key.encode(&batch)?.iter().map(|key| key.data().into()).collect())?;
            }
        }
        Ok(())
    }

    fn for_each_batch(&self, take: &mut dyn FnMut(&RecordBatch) -> Result<()>) -> Result<()> {
        let mut keys = Sequence::new(self.home.clone(), self.key.schema.clone(), self.files);
        while let Some(batch) = interrupt::check().and_then(|()| keys.next(self.table, self.files))? {
            take(&batch)?;
        }
        Ok(())
    }

    fn require_distinct(&self, suspects: &BTreeSet<u64>) -> Result<()> {
        let mut seen = KeySet::default();
        self.refuse_first("is in two of the rows", &mut |key| suspects.contains(&hash(key)) && !seen.insert(key.into()))
    }

    fn require_absent(&self, old: &KeySet) -> Result<()> {
        self.refuse_first(IS_THERE, &mut |key| old.contains(key))
    }

    fn refuse_first(&self, why: &str, is_repeated: &mut dyn FnMut(&[u8]) -> bool) -> Result<()> {
        self.for_each_batch(&mut |batch| {
            let Some(row) = self.key.encode(batch)?.iter().position(|key| is_repeated(key.data())) else {
                return Ok(());
            };
            let message = format!("{}: the primary key {} {why}", self.table.name, self.key.shown(batch, row));
            Err(Error::new(ErrorKind::AlreadyExists, message)
                .with("table", &self.table.name)
                .because(Reason::RepeatedKey))
        })
    }
}

/// For files that are to be all of the table.
pub(crate) fn require_distinct_keys(home: &Home, table: &TableInfo, files: &[Directory]) -> Result<()> {
    NewRows::of(home, table, files)?.map_or(Ok(()), |rows| rows.require_unique(&mut |_| Ok(Vec::new())))
}

/// For an append.
pub(super) fn suggest_upsert(error: Error) -> Error {
    if !error.message().ends_with(IS_THERE) {
        return error;
    }
    let hinted = format!("{}; upsert would replace its row", error.message());
    error.reworded(hinted)
}

fn hash(key: &[u8]) -> u64 {
    Hashing.hash_one(key)
}

/// The table's latest files, or those of the transaction's snapshot, with its own; `but` none of these partitions.
pub(crate) fn present_files(
    txn: &Transaction,
    table: &TableInfo,
    partitions: Option<Partitions>,
    but: &BTreeSet<&String>,
    is_latest: bool,
) -> Result<Vec<Directory>> {
    let reader = Some(Reader { columns: Some(table.primary_key.clone()), is_latest, ..Default::default() });
    let request = ListFiles { table: table.name.clone(), partitions, figures: true, reader, ..Default::default() };
    let mut directories = txn.files_for_write(request)?.directories;
    directories.retain(|directory| !but.contains(&directory.partition));
    Ok(directories)
}

/// For a commit that was put off: looks for its keys among those that have come since its writes did.
pub(crate) fn check_for_commit(store: &Store, txn: &Transaction) -> Result<Vec<CheckedKeys>> {
    let mut all = Vec::new();
    for KeyedFiles { table, own, own_are_distinct, others, checked } in txn.lock_keys()? {
        let home = store.home(&table.location)?;
        if let Some(new) = NewRows::of(&home, &table, &own)?.filter(|_| !own_are_distinct || !others.is_empty()) {
            NewRows { are_distinct: own_are_distinct, ..new }.require_unique(&mut |_| Ok(others.clone()))?;
        }
        all.push(checked);
    }
    Ok(all)
}
