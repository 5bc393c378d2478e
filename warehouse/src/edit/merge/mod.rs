//! A merge: each row of the data updates, deletes or leaves the rows that have its key, or is inserted.
//!
//! Data that fits in memory meets the table's rows as they are read. Larger data is dealt into piles on disk by the
//! hash of its keys, and so are the rows that may match. Each pile is then joined on its own.

mod join;
mod piles;
mod plan;
mod source;

use std::collections::BTreeMap;
use std::sync::Arc;

use arrow_array::RecordBatch;
use txnstore_core::operations::{Edit, EditOperation, TableInfo};
use txnstore_core::{Extensible, Result, Transaction, Write};

use self::join::{Join, Outcome, Writer};
use self::piles::Piles;
use self::plan::{Plan, Request};
use self::source::{PILES, Rows, Source};
use super::difference::Difference;
use super::found::{Found, Lock};
use crate::columns::weight;
use crate::files::{Drafts, Home};
use crate::filter::Values;
use crate::write::input::{Data, HELD_BYTES};
use crate::write::numbers::{numbered, numbers};
use crate::write::updated::Updated;
use crate::write::{self, Sender};

/// What a merge does. Its SQL calls the data's columns `source.c`, and the table's `target.c`.
#[derive(Clone, Debug)]
pub struct MergeOptions {
    /// What a match gets. It keeps its other columns.
    pub update: MergeUpdate,
    /// Whether a row with no match is added. By default it is.
    pub insert: bool,
    /// SQL: a match is updated only if this holds.
    pub update_if: Option<String>,
    /// SQL: a row for which this holds deletes its match, and is never inserted.
    pub delete_if: Option<String>,
    /// Of the rows with one key, the one with the greatest value here counts, or of several such the last. If the
    /// table has this column, a row that is no newer than its match changes nothing.
    pub latest_by: Option<String>,
    /// Adds the data's unknown columns to the table, but for those that only these options read.
    pub add_columns: bool,
    /// Widens a column's type where the data needs it, and no value is lost.
    pub widen: bool,
    /// The values of each `$name` in its SQL.
    pub params: Values,
    #[doc(hidden)]
    pub _extensible: Extensible,
}

impl Default for MergeOptions {
    fn default() -> Self {
        Self {
            update: MergeUpdate::All,
            insert: true,
            update_if: None,
            delete_if: None,
            latest_by: None,
            add_columns: false,
            widen: false,
            params: Values::default(),
            _extensible: Extensible::default(),
        }
    }
}

/// What a merge sets in a row that matches.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum MergeUpdate {
    /// Every column that the data has.
    All,
    /// Nothing.
    None,
    /// These columns of the data.
    Columns(Vec<String>),
    /// These columns, each to the value of some SQL.
    Expressions(BTreeMap<String, String>),
}

pub(crate) fn merge(
    txn: &Transaction,
    home: &Home,
    table: &TableInfo,
    data: Data<'_>,
    on: &[String],
    options: &MergeOptions,
) -> Result<Vec<Write>> {
    let schema = data.schema().clone();
    let request = Request::new(&schema, on, options, EditOperation::Merge)?;
    let refusal = match Plan::new(&request, table) {
        Ok(plan) => return run(txn, home, table, request, plan, data),
        Err(refusal) => refusal,
    };
    // Data with no rows often lacks its columns or their types, and a feed that is idle must not fail for that.
    data.for_each_chunk(|chunk, _| if chunk.num_rows() == 0 { Ok(()) } else { Err(refusal.clone()) })?;
    let nothing = MergeOptions { update: MergeUpdate::None, insert: false, ..Default::default() };
    let request = Request::new(&schema, on, &nothing, EditOperation::Merge)?;
    let plan = Plan::new(&request, table)?;
    run(txn, home, table, request, plan, RecordBatch::new_empty(schema.clone()).into())
}

/// Deletes the rows that equal one of the data's in all its columns.
pub(crate) fn delete_keys(txn: &Transaction, home: &Home, table: &TableInfo, keys: Data<'_>) -> Result<Vec<Write>> {
    let options =
        MergeOptions { update: MergeUpdate::None, insert: false, delete_if: Some("true".into()), ..Default::default() };
    let on = Vec::from_iter(super::gaps::own_fields(keys.schema()).iter().map(|field| field.name().clone()));
    on.iter().try_for_each(|name| table.schema.require(name).map(drop).map_err(|error| error.about(&table.name)))?;
    let request = Request::new(keys.schema(), &on, &options, EditOperation::Delete)?;
    let plan = Plan::new(&request, table)?;
    run(txn, home, table, request, plan, keys)
}

fn run(
    txn: &Transaction,
    home: &Home,
    table: &TableInfo,
    mut request: Request<'_>,
    first_plan: Plan,
    data: Data<'_>,
) -> Result<Vec<Write>> {
    // Before the turn and the lock, since the data may be slow to come, or may itself call the transaction.
    let mut scratch = Drafts::new(home)?;
    let source = Source::read(data, &first_plan, &mut request.omitted, &mut scratch)?;
    let _turn = txn.turn()?;
    let mut removed = Found::under_lock(txn, home, table, Lock::ForData, |table| source.predicate(table))?;
    let plan = Plan::new(&request, removed.table())?.succeeding(&first_plan)?;

    let (mut outcome, mut drafts) = (Outcome::new(removed.count()), Drafts::new(home)?);
    let candidates = removed.count();
    let produce = |send: Sender<'_>| {
        // An updated row has the number of the one that it replaces, and the inserted ones come after those.
        let mut write = |batch, numbers: Vec<u64>| {
            send(numbered(&batch, numbers.iter().map(|number| u64::from(*number < candidates)).collect())?)
        };
        match source.rows {
            Rows::Held(latest) => {
                let mut join = Join::new(&plan, latest, &mut outcome)?;
                for_each_target(&removed, &plan, &mut |targets| join.meet(&targets, &mut write))?;
                join.finish(&mut write)
            }
            Rows::Dealt { piles, row_bytes, .. } => {
                join_piles(&plan, piles, row_bytes, &removed, &mut outcome, &mut scratch, &mut write)
            }
        }
    };
    let added = write::draft_marked(removed.table(), &plan.fit, &mut drafts, Box::new(produce))?;
    let Outcome { mut is_removed, is_updated, inserted, updated, deleted } = outcome;
    let is_removed = is_removed.finish();
    let replaced = Updated::Some(is_removed.set_indices().map(|number| is_updated.get_bit(number)).collect());
    removed.retain(&is_removed);
    let edit = Edit { operation: request.operation, inserted, updated, deleted, ..Default::default() };
    let may_repeat_keys = plan.may_repeat_keys;
    let fit = Some(plan.fit).filter(|_| request.operation == EditOperation::Merge);
    Difference { removed, updated: replaced, added, fit, may_repeat_keys, drafts, edit }.apply(txn)
}

/// Gives `take` the rows that may match, each with its number among them.
fn for_each_target(found: &Found<'_>, plan: &Plan, take: Sender<'_>) -> Result<()> {
    let mut next = 0;
    found.for_each_batch(&plan.target, &mut |batch| {
        let first = next;
        next += batch.num_rows() as u64;
        take(numbered(&batch, (first..next).collect())?)
    })
}

/// The joins give their rows in the order of a hash, which would leave files with no useful bounds. So those are dealt
/// once more, and written in the order that they had in the table or the data.
fn join_piles(
    plan: &Plan,
    mut sources: piles::Dealt,
    source_row_bytes: usize,
    found: &Found<'_>,
    outcome: &mut Outcome,
    scratch: &mut Drafts,
    write: Writer<'_>,
) -> Result<()> {
    let (mut targets, mut target_bytes) = (Piles::new(scratch, &plan.target)?, 0);
    for_each_target(found, plan, &mut |batch| {
        target_bytes += weight::of(&batch) as u64;
        let piles = Vec::from_iter(plan.key.encode(&batch)?.iter().map(|key| source::pile_of(key.data())));
        targets.add(batch, piles)
    })?;
    let fitted_row_bytes: usize = plan.fit.arrow.fields().iter().map(|field| weight::least(field.data_type())).sum();
    let row_bytes = source_row_bytes as u64 + target_bytes / found.count().max(1) + fitted_row_bytes as u64;
    let rows_in_pile = (HELD_BYTES as u64 / 2 / row_bytes).max(1);

    let (mut targets, mut results) = (targets.finish()?, Piles::new(scratch, &plan.fit.arrow)?);
    let mut keep = |batch: RecordBatch, order: Vec<u64>| {
        let piles = Vec::from_iter(order.iter().map(|number| number / rows_in_pile));
        results.add(numbered(&batch, order)?, piles)
    };
    for pile in 0..PILES {
        let mut join = Join::new(plan, plan.latest(sources.whole(pile)?)?, outcome)?;
        targets.for_each_piece(pile, &mut |piece| join.meet(&piece, &mut keep))?;
        join.finish(&mut keep)?;
    }
    let mut results = results.finish()?;
    for pile in results.piles() {
        let rows = results.whole(pile)?;
        let mut order = Vec::from_iter(0..rows.num_rows() as u64);
        order.sort_unstable_by_key(|row| numbers(&rows)[*row as usize]);
        let rows = piles::rows_at(&rows, &order)?;
        let own = rows.columns()[..plan.fit.arrow.fields().len()].to_vec();
        write(crate::read::batches::batch_of(Arc::clone(&plan.fit.arrow), own, order.len())?, numbers(&rows).to_vec())?;
    }
    Ok(())
}
