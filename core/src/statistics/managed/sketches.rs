//! Distinct counts, which merge only as sketches. Each partition has those of its last `analyze`.

use std::collections::BTreeMap;

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use datasketches::hash::value::raw_bytes;
use datasketches::hll::{HllSketch, HllType, HllUnion};

use crate::prelude::*;
use crate::records::{Cursor, PARTITION_FIGURES, SKETCHES, Selection, TableSchema};
use crate::segments;
use crate::segments::view::TableView;

/// 2^15 registers: at most 16 KB, and a standard error of 0.6%.
const LOG_REGISTERS: u8 = 15;

/// Estimates how many distinct values it has been shown, for `record_analysis`.
pub struct DistinctSketch(HllSketch);

impl Default for DistinctSketch {
    fn default() -> Self {
        Self(HllSketch::new(LOG_REGISTERS, HllType::Hll4).expect("the size is within the library's range"))
    }
}

impl DistinctSketch {
    /// Shows it one value, as bytes that are the same for equal values.
    pub fn add(&mut self, value: &[u8]) {
        self.0.update(raw_bytes::from_slice(value));
    }

    /// The form that `record_analysis` takes.
    pub fn to_text(&self) -> String {
        BASE64.encode(self.0.serialize())
    }
}

pub(super) fn save(
    db: &mut Db,
    table: TableId,
    partition: &str,
    as_of: CommitNumber,
    sketches: BTreeMap<String, String>,
) -> Result<()> {
    let decode = |(name, text): (String, String)| match BASE64.decode(text) {
        Ok(bytes) if HllSketch::deserialize(&bytes).is_ok() => Ok((name, Value::Binary(bytes))),
        _ => Err(Error::invalid("a sketch is not an HLL sketch in Base64").with("column", name)),
    };
    let sketches = sketches.into_iter().map(decode).collect::<Result<_>>()?;
    let is_newest = SKETCHES.get(db, (table, partition))?.is_none_or(|(stored_as_of, _)| stored_as_of <= as_of);
    if is_newest && is_current(db, table, partition, as_of)? {
        SKETCHES.put(db, (table, partition), &(as_of, sketches));
    }
    Ok(())
}

/// One that is not is of no use, and may hold the hashes of values that were deleted since.
fn is_current(db: &Db, table: TableId, partition: &str, as_of: CommitNumber) -> Result<bool> {
    Ok(PARTITION_FIGURES.get(db, (table, partition))?.is_some_and(|stored| stored.rows_changed_at <= as_of))
}

pub(super) fn forget(db: &mut Db, table: TableId, partition: &str) {
    SKETCHES.remove(db, (table, partition));
}

/// Whether a value hashes alike in both schemas. It does not once its column has been widened.
pub(super) fn can_merge(old: &TableSchema, new: &TableSchema) -> bool {
    let (old_keys, new_keys) = (old.lineage.figure_keys(), new.lineage.figure_keys());
    old.columns.columns().all(|column| {
        let now = new_keys.name(old_keys.key(&column.name)).and_then(|name| new.columns.column(&name));
        now.is_none_or(|now| now.data_type == column.data_type)
    })
}

pub(crate) fn forget_if_retyped(db: &mut Db, table: TableId, old: &TableSchema, new: &TableSchema) -> Result<()> {
    if can_merge(old, new) { Ok(()) } else { SKETCHES.clear(db, (table,)) }
}

/// For the upgrade: format 1 kept the sketches of rows that were replaced.
pub(crate) fn forget_outdated(db: &mut Db, cursor: Cursor) -> Result<Option<Cursor>> {
    SKETCHES.walk(db, cursor, |db, (table, partition), (as_of, _)| {
        if !is_current(db, table, &partition, as_of)? {
            forget(db, table, &partition);
        }
        Ok(())
    })
}

/// By column. There are none unless every selected partition has the rows that it was analyzed with.
pub(super) fn estimates(db: &Db, view: &TableView, selection: &Selection) -> Result<BTreeMap<String, u64>> {
    let (table, mut unions, mut partitions) = (view.table.id, BTreeMap::new(), 0);
    let damaged = |_| Error::new(ErrorKind::Corrupted, "the store is damaged: a sketch is malformed");
    for entry in segments::partitions(db, table, selection).take_while(|_| !view.has_own_writes()) {
        let (partition, stored) = entry?;
        let (as_of, sketches) = match SKETCHES.get(db, (table, &partition))? {
            _ if stored.figures.row_count == Some(0) && stored.rows_changed_at <= view.snapshot => continue,
            found => found.unwrap_or_default(),
        };
        if stored.rows_changed_at > as_of.min(view.snapshot) {
            return Ok(BTreeMap::new());
        }
        partitions += 1;
        for (name, sketch) in sketches {
            let Value::Binary(bytes) = sketch else { continue };
            let new = || (0, HllUnion::new(LOG_REGISTERS).expect("the size is within the library's range"));
            let (count, union) = unions.entry(name).or_insert_with(new);
            union.update(&HllSketch::deserialize(&bytes).map_err(damaged)?);
            *count += 1;
        }
    }
    let complete = unions.into_iter().filter(|(_, (count, _))| *count == partitions);
    Ok(complete.map(|(name, (_, union))| (name, union.estimate().round() as u64)).collect())
}
