//! An upsert: the rows that have the data's keys go, and the data comes as it is.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use arrow_array::RecordBatch;
use arrow_buffer::BooleanBufferBuilder;
use arrow_schema::Schema as ArrowSchema;
use txnstore_core::operations::{Edit, EditOperation, TableInfo};
use txnstore_core::{Result, Schema, Transaction, Write};

use super::difference::Difference;
use super::found::{Found, Lock};
use super::gaps::{Gaps, Omitted};
use super::keys::{Extent, Key};
use super::lacking::Lacking;
use crate::columns::types::{from_arrow_schema, to_arrow_schema};
use crate::expression::KeySet;
use crate::files::Home;
use crate::read::batches::column_named;
use crate::write::drafted::{Drafted, Watcher, draft_and_take_turn};
use crate::write::fit::Fit;
use crate::write::input::Data;
use crate::write::updated::Updated;

pub(crate) fn upsert(
    txn: &Transaction,
    home: &Home,
    table: &TableInfo,
    data: Data<'_>,
    on: &[String],
    add_columns: bool,
) -> Result<Vec<Write>> {
    let (given, arrow) = (from_arrow_schema(data.schema())?, data.schema().clone());
    let (mut drafted, _turn) = draft_and_take_turn(txn, home, table, data, add_columns, |fit| {
        Seen::new(fit, &arrow, Key::new(&fit.schema, &given, on, table)?)
    })?;
    let keys = Arc::new(Keys::new(std::mem::take(&mut drafted.watcher.keys)));
    let Seen { key, extent, gaps, .. } = &drafted.watcher;
    let removed = Found::under_lock(txn, home, table, Lock::ForData, |table| {
        let keys = keys.clone();
        extent.predicate(table, move |key| keys.note_match(key))
    })?;

    let updated = keys.is_matched.iter().filter(|is_matched| is_matched.load(Relaxed)).count() as u64;
    let (inserted, deleted) = (keys.set.len() as u64 - updated, removed.count() - updated);
    let lacking = Lacking::new(removed.table(), &given);
    let replaced = match deleted == 0 && gaps.is_empty() && lacking.columns().next().is_none() {
        true => Updated::All,
        false => check_replaced(&removed, key, &keys.set, gaps, &lacking)?,
    };
    let may_repeat_keys = !key.is_part_of_primary;
    if inserted == 0 {
        drafted.contents.iter_mut().for_each(|content| content.updated = Updated::All);
    } else if updated > 0 {
        mark_updated(&mut drafted, &keys)?;
    }
    let Drafted { fit, contents: added, drafts, .. } = drafted;
    let edit = Edit { operation: EditOperation::Upsert, inserted, updated, deleted, ..Default::default() };
    Difference { removed, updated: replaced, added, fit: Some(fit), may_repeat_keys, drafts, edit }.apply(txn)
}

/// The data's keys, and for each whether a row of the table has it.
struct Keys {
    set: KeySet,
    is_matched: Vec<AtomicBool>,
}

impl Keys {
    fn new(set: KeySet) -> Self {
        Self { is_matched: (0..set.len()).map(|_| AtomicBool::default()).collect(), set }
    }

    fn note_match(&self, key: &[u8]) -> bool {
        self.set.get_index_of(key).inspect(|number| self.is_matched[*number].store(true, Relaxed)).is_some()
    }

    fn has_match(&self, key: &[u8]) -> bool {
        self.set.get_index_of(key).is_some_and(|number| self.is_matched[number].load(Relaxed))
    }
}

/// The rows were sorted and split as they were written, so their keys are read back.
fn mark_updated(drafted: &mut Drafted<Seen>, keys: &Keys) -> Result<()> {
    let (key, mut marks) = (&drafted.watcher.key, BooleanBufferBuilder::new(keys.set.len()));
    drafted.rows(&Schema::new(key.columns.clone())?)?.for_each_chunk(|chunk, _| {
        key.encode(&chunk).map(|rows| rows.iter().for_each(|row| marks.append(keys.has_match(row.data()))))
    })?;
    let (marks, mut start) = (marks.finish(), 0);
    for content in &mut drafted.contents {
        let rows = content.written.iter().filter_map(|file| file.row_count).sum::<u64>() as usize;
        content.updated = Updated::Some(marks.slice(start, rows));
        start += rows;
    }
    Ok(())
}

/// Fails if a value would be lost. Of the rows that have one key, the first is the one that is updated.
fn check_replaced(removed: &Found<'_>, key: &Key, keys: &KeySet, gaps: &[Gaps], lacking: &Lacking) -> Result<Updated> {
    let mut needed = Schema::default();
    for column in lacking.columns().chain(gaps.iter().map(|gaps| &gaps.column)).chain(&key.columns) {
        needed.set(column.clone())?;
    }
    let (mut was_met, mut is_first) = (vec![false; keys.len()], BooleanBufferBuilder::new(0));
    removed.for_each_batch(&Arc::new(to_arrow_schema(&needed)), &mut |replaced| {
        // The number of the data's row that replaces each.
        let numbers = Vec::from_iter(key.encode(&replaced)?.iter().filter_map(|key| keys.get_index_of(key.data())));
        numbers.iter().for_each(|number| is_first.append(!std::mem::replace(&mut was_met[*number], true)));
        gaps.iter().try_for_each(|gaps| gaps.require_null(&replaced, &numbers))?;
        lacking.require_null(&replaced)
    })?;
    Ok(Updated::Some(is_first.finish()))
}

/// What is noted of the data as it is written.
struct Seen {
    table: Schema,
    key: Key,
    /// In the order of their rows.
    keys: KeySet,
    extent: Extent,
    gaps: Vec<Gaps>,
}

impl Seen {
    fn new(fit: &Fit, data: &ArrowSchema, key: Key) -> Result<Self> {
        let mut seen = Self {
            table: fit.schema.clone(),
            extent: Extent::new(&key),
            key,
            keys: KeySet::default(),
            gaps: Vec::new(),
        };
        seen.note_omitted(data).map(|()| seen)
    }

    /// `given` is the schema of the data, or of a batch of it.
    fn note_omitted(&mut self, given: &ArrowSchema) -> Result<()> {
        for (name, path) in Omitted::paths_in(given) {
            let column = self.table.require(name)?;
            if !self.gaps.iter().any(|gaps| gaps.column == *column && gaps.path == path) {
                self.gaps.push(Gaps::new(column.clone(), path));
            }
        }
        Ok(())
    }
}

impl Watcher for Seen {
    fn watch(&mut self, given: &RecordBatch, fitted: &RecordBatch) -> Result<()> {
        self.note_omitted(given.schema_ref())?;
        for gaps in &mut self.gaps {
            let values = column_named(fitted, &gaps.column.name)?;
            gaps.add(values, self.keys.len(), self.key.has_column(&gaps.column.name))?;
        }
        for (row, key) in self.key.encode(fitted)?.iter().enumerate() {
            if !self.keys.insert(key.data().into()) {
                return Err(self.key.repeated(fitted, row, self.keys.len() as u64, "keep one row for each key"));
            }
        }
        self.extent.add(fitted)
    }
}
