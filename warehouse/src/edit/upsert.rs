//! An upsert: the rows that have the data's keys go, and the data comes as it is.

use std::sync::Arc;

use arrow_array::RecordBatch;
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

pub(crate) fn upsert(
    txn: &Transaction,
    home: &Home,
    table: &TableInfo,
    data: Data<'_>,
    on: &[String],
    add_columns: bool,
) -> Result<Vec<Write>> {
    let (given, arrow) = (from_arrow_schema(data.schema())?, data.schema().clone());
    let (Drafted { fit, contents: added, drafts, watcher }, _turn) =
        draft_and_take_turn(txn, home, table, data, add_columns, |fit| {
            Seen::new(fit, &arrow, Key::new(&fit.schema, &given, on, table)?)
        })?;
    let Seen { key, keys, extent, gaps, .. } = watcher;
    let keys = Arc::new(keys);
    let removed = Found::under_lock(txn, home, table, Lock::ForData, |table| {
        let keys = keys.clone();
        extent.predicate(table, move |key| keys.contains(key))
    })?;

    let lacking = Lacking::new(removed.table(), &given);
    // Files that others have put in this transaction's directories may repeat a key until it commits.
    let is_one_for_one = key.is_primary
        && removed.table().primary_key == table.primary_key
        && removed.count() <= keys.len() as u64
        && removed.files().all(|(_, file, chosen)| chosen.count() == 0 || file.state.checksum.is_some());
    let updated = match is_one_for_one && gaps.is_empty() && lacking.columns().next().is_none() {
        true => removed.count(),
        false => check_replaced(&removed, &key, &keys, &gaps, &lacking)?,
    };
    let (inserted, deleted) = (keys.len() as u64 - updated, removed.count() - updated);
    let edit = Edit { operation: EditOperation::Upsert, inserted, updated, deleted, ..Default::default() };
    Difference { removed, added, fit: Some(fit), may_repeat_keys: !key.is_part_of_primary, drafts, edit }.apply(txn)
}

/// Fails if a value would be lost. Gives how many of the data's rows replace any.
fn check_replaced(removed: &Found<'_>, key: &Key, keys: &KeySet, gaps: &[Gaps], lacking: &Lacking) -> Result<u64> {
    let mut needed = Schema::default();
    for column in lacking.columns().chain(gaps.iter().map(|gaps| &gaps.column)).chain(&key.columns) {
        needed.set(column.clone())?;
    }
    let mut is_matched = vec![false; keys.len()];
    removed.for_each_batch(&Arc::new(to_arrow_schema(&needed)), &mut |replaced| {
        // The number of the data's row that replaces each.
        let numbers = Vec::from_iter(key.encode(&replaced)?.iter().filter_map(|key| keys.get_index_of(key.data())));
        numbers.iter().for_each(|number| is_matched[*number] = true);
        gaps.iter().try_for_each(|gaps| gaps.require_null(&replaced, &numbers))?;
        lacking.require_null(&replaced)
    })?;
    Ok(is_matched.iter().filter(|is_matched| **is_matched).count() as u64)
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
