//! Where some of a merge's data meets the table's rows.

use arrow_array::{ArrayRef, RecordBatch, UInt64Array, new_null_array};
use arrow_buffer::{BooleanBuffer, BooleanBufferBuilder};
use arrow_select::take::take;
use txnstore_core::Result;

use super::plan::{Guard, Plan, SOURCE};
use super::source::Latest;
use crate::columns::{about_column, cast, unexpected, weight};
use crate::edit::new_row::NewRow;
use crate::expression::rows::Rows;
use crate::write::input::HELD_BYTES;
use crate::write::numbers::numbers;

/// Takes rows for the table, each with a number by which they are best ordered.
pub(super) type Writer<'a> = &'a mut dyn FnMut(RecordBatch, Vec<u64>) -> Result<()>;

pub(super) struct Outcome {
    /// For each of the table's rows that may match, by its number.
    pub is_removed: BooleanBufferBuilder,
    pub is_updated: BooleanBufferBuilder,
    pub inserted: u64,
    pub updated: u64,
    pub deleted: u64,
}

impl Outcome {
    pub fn new(candidates: u64) -> Self {
        let none = || {
            let mut bits = BooleanBufferBuilder::new(candidates as usize);
            bits.append_n(candidates as usize, false);
            bits
        };
        Self { is_removed: none(), is_updated: none(), inserted: 0, updated: 0, deleted: 0 }
    }
}

/// A row of the data, and the row of a batch of the table that has its key.
#[derive(Clone, Copy)]
struct Pair {
    source: u64,
    target: u64,
}

pub(super) struct Join<'a> {
    plan: &'a Plan,
    source: Latest,
    /// The data's columns, in the types that the table has now.
    columns: Vec<ArrayRef>,
    /// By key.
    is_matched: Vec<bool>,
    rows_at_once: usize,
    outcome: &'a mut Outcome,
}

impl<'a> Join<'a> {
    pub fn new(plan: &'a Plan, source: Latest, outcome: &'a mut Outcome) -> Result<Self> {
        let mut columns = Vec::new();
        for (field, values) in plan.source.fields().iter().zip(source.batch.columns()) {
            columns.push(cast::lossless(values, field.data_type()).map_err(about_column(field.name()))?);
        }
        // One row of the data may match any number of the table's.
        let row_bytes = weight::of(&source.batch) / source.batch.num_rows().max(1);
        let rows_at_once = (HELD_BYTES / 4 / row_bytes.max(1)).max(1);
        Ok(Self { plan, columns, is_matched: vec![false; source.keys.len()], source, rows_at_once, outcome })
    }

    /// `targets` are numbered rows of the table.
    pub fn meet(&mut self, targets: &RecordBatch, write: Writer<'_>) -> Result<()> {
        let mut pairs = Vec::new();
        for (target, key) in (0..).zip(&self.plan.key.encode(targets)?) {
            if let Some(place) = self.source.keys.get_index_of(key.data()) {
                self.is_matched[place] = true;
                pairs.push(Pair { source: self.source.rows[place], target });
            }
        }
        for pairs in pairs.chunks(self.rows_at_once) {
            let inputs = self.inputs(pairs, Some(targets))?;
            let all = Rows::all(&inputs, pairs.len());
            let newer = self.plan.is_newer.holds(&all)?;
            let deleted = self.plan.deletes.holds(&all.only(newer.clone()))?;
            let updated = self.plan.updates.holds(&all.only(&newer & &!&deleted))?;
            let number = |row: usize| numbers(targets)[pairs[row].target as usize];
            (&deleted | &updated)
                .set_indices()
                .for_each(|row| self.outcome.is_removed.set_bit(number(row) as usize, true));
            updated.set_indices().for_each(|row| self.outcome.is_updated.set_bit(number(row) as usize, true));
            self.outcome.deleted += deleted.count_set_bits() as u64;
            self.outcome.updated += updated.count_set_bits() as u64;

            self.plan.guards.iter().try_for_each(|guard| self.check(guard, &all, pairs, &updated))?;
            self.make(&self.plan.updated, &inputs, &updated, &number, write)?;
        }
        Ok(())
    }

    /// Inserts the rows that have met no match.
    pub fn finish(self, write: Writer<'_>) -> Result<()> {
        let Some(new_row) = &self.plan.inserted else { return Ok(()) };
        let unmatched = self.source.rows.iter().zip(&self.is_matched).filter(|(_, is_matched)| !**is_matched);
        let mut pairs = Vec::from_iter(unmatched.map(|(row, _)| Pair { source: *row, target: 0 }));
        pairs.sort_unstable_by_key(|pair| pair.source);
        for pairs in pairs.chunks(self.rows_at_once) {
            let inputs = self.inputs(pairs, None)?;
            let inserted = !&self.plan.deletes.holds(&Rows::all(&inputs, pairs.len()))?;
            self.outcome.inserted += inserted.count_set_bits() as u64;
            let number = |row: usize| {
                self.outcome.is_removed.len() as u64 + numbers(&self.source.batch)[pairs[row].source as usize]
            };
            self.make(new_row, &inputs, &inserted, &number, write)?;
        }
        Ok(())
    }

    /// With no `targets`, the table's columns are NULL.
    fn inputs(&self, pairs: &[Pair], targets: Option<&RecordBatch>) -> Result<Vec<ArrayRef>> {
        let sources = UInt64Array::from_iter_values(pairs.iter().map(|pair| pair.source));
        let matches = UInt64Array::from_iter_values(pairs.iter().map(|pair| pair.target));
        let input = |(side, place): &(usize, usize)| match targets {
            _ if *side == SOURCE => take(&self.columns[*place], &sources, None),
            Some(targets) => take(targets.column(*place), &matches, None),
            None => Ok(new_null_array(self.plan.target.field(*place).data_type(), pairs.len())),
        };
        self.plan.inputs.iter().map(input).collect::<Result<_, _>>().map_err(unexpected)
    }

    fn make(
        &self,
        new_row: &NewRow,
        inputs: &[ArrayRef],
        chosen: &BooleanBuffer,
        number: &dyn Fn(usize) -> u64,
        write: Writer<'_>,
    ) -> Result<()> {
        let rows = UInt64Array::from_iter_values(chosen.set_indices().map(|row| row as u64));
        let of_chosen =
            |input: &ArrayRef| if rows.len() == chosen.len() { Ok(input.clone()) } else { take(input, &rows, None) };
        let inputs = inputs.iter().map(of_chosen).collect::<Result<Vec<_>, _>>().map_err(unexpected)?;
        let mut numbers = chosen.set_indices().map(number);
        new_row.make(&self.plan.fit, &inputs, rows.len(), &mut |batch| {
            let numbers = numbers.by_ref().take(batch.num_rows()).collect();
            write(batch, numbers)
        })
    }

    fn check(
        &self,
        Guard { gaps, new, old }: &Guard,
        all: &Rows<'_>,
        pairs: &[Pair],
        updated: &BooleanBuffer,
    ) -> Result<()> {
        let (new, old) = (new.values(all)?, old.values(all)?);
        for row in updated.set_indices() {
            if gaps.may_be_in(&new, row)? && gaps.has_value(&old, row)? {
                let why = "the data lacks it, and a merge replaces a column's whole value, so this row would erase a value; \
                           give it in every row, as NULL if that is meant";
                return Err(gaps.refusal(numbers(&self.source.batch)[pairs[row].source as usize], why));
            }
        }
        Ok(())
    }
}
