//! Distinct counts, which merge only as sketches. Each partition has those of its last `analyze`,
//! to which maintenance adds the rows that come later.

use std::collections::BTreeMap;

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use datasketches::hash::value::raw_bytes;
use datasketches::hll::{HllSketch, HllType, HllUnion};

use crate::prelude::*;
use crate::records::{
    Cursor, PARTITION_FIGURES, PartitionFigures, SKETCHES, Selection, TABLES, TableSchema, UNSKETCHED,
};
use crate::segments::view::TableView;
use crate::segments::{self, deleted};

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
    (sketches, adds_to): (BTreeMap<String, String>, Option<CommitNumber>),
) -> Result<()> {
    let (stored_as_of, stored) = SKETCHES.get(db, (table, partition))?.unwrap_or_default();
    let mut new = BTreeMap::new();
    for (name, text) in sketches {
        let bytes = BASE64.decode(text).unwrap_or_default();
        let malformed = |_| Error::invalid("a sketch is not an HLL sketch in Base64").with("column", &name);
        let sketch = HllSketch::deserialize(&bytes).map_err(malformed)?;
        let bytes = match stored.get(&name).filter(|_| adds_to.is_some()) {
            Some(Value::Binary(earlier)) => {
                let mut union = new_union();
                [sketch, decoded(earlier)?].iter().for_each(|sketch| union.update(sketch));
                union.to_sketch(HllType::Hll4).serialize()
            }
            _ => bytes,
        };
        new.insert(name, Value::Binary(bytes));
    }
    let is_current = is_current(db, table, partition, as_of)?;
    let has_lost_nothing = is_current || UNSKETCHED.get(db, (table, partition))?.is_some_and(|since| since <= as_of);
    if has_lost_nothing && stored_as_of <= as_of && adds_to.is_none_or(|earlier| earlier == stored_as_of) {
        SKETCHES.put(db, (table, partition), &(as_of, new));
        if is_current {
            UNSKETCHED.remove(db, (table, partition));
        }
    }
    Ok(())
}

fn new_union() -> HllUnion {
    HllUnion::new(LOG_REGISTERS).expect("the size is within the library's range")
}

fn decoded(bytes: &[u8]) -> Result<HllSketch> {
    HllSketch::deserialize(bytes)
        .map_err(|_| Error::new(ErrorKind::Corrupted, "the store is damaged: a sketch is malformed"))
}

/// Has maintenance bring a partition's sketches up to date, if its table was ever analyzed.
///
/// `whole_since` is this commit if it took rows away, and otherwise the one that wrote there before it.
pub(super) fn note_write(db: &mut Db, key: (TableId, &str), whole_since: CommitNumber, lost_rows: bool) -> Result<()> {
    let table = key.0;
    if SKETCHES.under(db, (table,)).is_empty()? && UNSKETCHED.under(db, (table,)).is_empty()? {
        return Ok(());
    }
    if lost_rows {
        SKETCHES.remove(db, key);
    }
    if lost_rows || !UNSKETCHED.contains(db, key)? {
        UNSKETCHED.put(db, key, &whole_since);
    }
    Ok(())
}

/// A partition that must be read whole waits until its deleted rows are purged, or each edit would have it read again.
pub(crate) fn find_stale_sketches(db: &Db, round: Round) -> Result<Vec<StaleSketches>> {
    let mut stale = BTreeMap::<_, BTreeMap<_, _>>::new();
    for key in UNSKETCHED.all(db).keys() {
        let (table, partition) = key?;
        let has_rows = |stored: PartitionFigures| stored.figures.row_count != Some(0);
        if round.covers(table) && PARTITION_FIGURES.get(db, (table, &partition))?.is_some_and(has_rows) {
            let (as_of, _) = SKETCHES.get(db, (table, &partition))?.unwrap_or_default();
            if as_of > 0 || deleted::live_thinned(db, table, &partition)?.is_empty() {
                stale.entry(table).or_default().insert(partition, as_of);
            }
        }
    }
    let mut listed = Vec::new();
    for (table, partitions) in stale {
        let table = TABLES.expect(db, table)?;
        listed.extend((!table.is_dropped).then(|| StaleSketches { table: table.name.to_string(), partitions }));
    }
    Ok(listed)
}

/// One that is not is of no use, and may hold the hashes of values that were deleted since.
fn is_current(db: &Db, table: TableId, partition: &str, as_of: CommitNumber) -> Result<bool> {
    Ok(PARTITION_FIGURES.get(db, (table, partition))?.is_some_and(|stored| stored.rows_changed_at <= as_of))
}

pub(super) fn forget(db: &mut Db, table: TableId, partition: &str) {
    SKETCHES.remove(db, (table, partition));
    UNSKETCHED.remove(db, (table, partition));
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
    if can_merge(old, new) {
        return Ok(());
    }
    for (_, partition) in SKETCHES.under(db, (table,)).key_list()? {
        note_write(db, (table, &partition), db.counters.commit, true)?;
    }
    Ok(())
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
            let (count, union) = unions.entry(name).or_insert_with(|| (0, new_union()));
            union.update(&decoded(&bytes)?);
            *count += 1;
        }
    }
    let complete = unions.into_iter().filter(|(_, (count, _))| *count == partitions);
    Ok(complete.map(|(name, (_, union))| (name, union.estimate().round() as u64)).collect())
}
