//! A merge's data, read to its end.

use std::collections::BTreeSet;
use std::hash::BuildHasher;
use std::sync::Arc;

use arrow_array::RecordBatch;
use txnstore_core::Result;
use txnstore_core::operations::TableInfo;

use super::piles::{Dealt, Piles, rows_at};
use super::plan::Plan;
use crate::columns::comparable::Hashing;
use crate::columns::weight;
use crate::edit::gaps::Omitted;
use crate::edit::keys::Extent;
use crate::edit::lacking::Path;
use crate::expression::KeySet;
use crate::files::Drafts;
use crate::filter::Predicate;
use crate::write::input::{Data, Gathered, HELD_BYTES};
use crate::write::numbers::{numbered, with_numbers};

/// What a key takes in a set, beside its own bytes.
const BYTES_PER_KEY: usize = 64;

pub(super) const PILES: u64 = 256;

const HASH_BITS: usize = 1 << 26;

/// From bits that neither a set nor [`Hashes`] goes by.
pub(super) fn pile_of(key: &[u8]) -> u64 {
    (Hashing.hash_one(key) >> 32) % PILES
}

/// A bit for the hash of each key, which rules out most rows that have none of them.
pub(super) struct Hashes(Vec<u64>);

impl Hashes {
    fn place(key: &[u8]) -> (usize, u64) {
        let bit = Hashing.hash_one(key) as usize % HASH_BITS;
        (bit / 64, 1 << (bit % 64))
    }

    fn insert(&mut self, key: &[u8]) {
        let (word, bit) = Self::place(key);
        self.0[word] |= bit;
    }

    fn may_contain(&self, key: &[u8]) -> bool {
        let (word, bit) = Self::place(key);
        self.0[word] & bit != 0
    }
}

/// Some of the data, and the row that counts for each of its keys.
pub(super) struct Latest {
    pub batch: RecordBatch,
    pub keys: Arc<KeySet>,
    pub rows: Vec<u64>,
}

pub(super) enum Rows {
    Held(Latest),
    Dealt { piles: Dealt, hashes: Arc<Hashes>, row_bytes: usize },
}

pub(super) struct Source {
    pub rows: Rows,
    extent: Extent,
}

impl Source {
    /// Notes in `omitted` the fields of structs that some rows leave out.
    pub fn read(
        data: Data<'_>,
        plan: &Plan,
        omitted: &mut BTreeSet<(String, Path)>,
        scratch: &mut Drafts,
    ) -> Result<Self> {
        let (mut held, mut extent) = (Gathered::new(&with_numbers(&plan.source)), Extent::new(&plan.key));
        let (mut dealing, mut held_rows, mut all_rows, mut all_bytes) = (None, 0, 0, 0);
        let mut deal = |dealing: &mut Option<(Piles, Hashes)>, held: &mut Gathered| {
            let begun = dealing.take().map_or_else(
                || Piles::new(scratch, &plan.source).map(|piles| (piles, Hashes(vec![0; HASH_BITS / 64]))),
                Ok,
            )?;
            let (piles, hashes) = dealing.insert(begun);
            // Only one row for each key, so that a key which is repeated without end fills no pile.
            let Latest { batch, keys, rows } = plan.latest(held.take()?)?;
            keys.iter().for_each(|key| hashes.insert(key));
            let batch = if rows.len() == batch.num_rows() { batch } else { rows_at(&batch, &rows)? };
            piles.add(batch, keys.iter().map(|key| pile_of(key)).collect())
        };
        omitted.extend(Omitted::paths_in(data.schema()).map(|(name, path)| (name.clone(), path)));
        data.for_each_chunk(|chunk, first_row| {
            omitted.extend(Omitted::paths_in(chunk.schema_ref()).map(|(name, path)| (name.clone(), path)));
            let batch = plan.conform(&chunk, first_row)?;
            extent.add(&batch)?;
            held_rows += batch.num_rows();
            (all_rows, all_bytes) = (first_row + batch.num_rows() as u64, all_bytes + weight::of(&batch) as u64);
            if held.push(numbered(&batch, (first_row..all_rows).collect())?) + held_rows * BYTES_PER_KEY > HELD_BYTES {
                held_rows = 0;
                deal(&mut dealing, &mut held)?;
            }
            Ok(())
        })?;
        if dealing.is_some() {
            deal(&mut dealing, &mut held)?;
        }
        let rows = match dealing {
            None => Rows::Held(plan.latest(held.take()?)?),
            Some((piles, hashes)) => Rows::Dealt {
                piles: piles.finish()?,
                hashes: Arc::new(hashes),
                row_bytes: (all_bytes / all_rows) as usize,
            },
        };
        Ok(Self { rows, extent })
    }

    /// For the table's rows that may have one of its keys.
    pub fn predicate(&self, table: &TableInfo) -> Result<Predicate> {
        match &self.rows {
            Rows::Held(Latest { keys, .. }) => {
                let keys = keys.clone();
                self.extent.predicate(table, move |key| keys.contains(key))
            }
            Rows::Dealt { hashes, .. } => {
                let hashes = hashes.clone();
                self.extent.predicate(table, move |key| hashes.may_contain(key))
            }
        }
    }
}
