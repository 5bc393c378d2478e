//! An expression's value in each row of a batch.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, BooleanArray, UInt64Array};
use arrow_buffer::{BooleanBuffer, NullBuffer};
use arrow_select::concat::concat;
use arrow_select::take::take;
use txnstore_core::{Result, interrupt};

use super::call::{row_mask, valid_rows};
use super::order::Orders;
use super::{Expr, Kind};
use crate::columns::unexpected;

/// The columns of a batch, and which of its rows matter.
///
/// `and`, `or`, `case` and `coalesce` ask a part only about the rows that the parts before it left open.
/// So a condition can guard a cast or a sum that would fail. In the other rows a result means nothing.
pub(crate) struct Rows<'a> {
    columns: &'a [ArrayRef],
    live: BooleanBuffer,
}

impl<'a> Rows<'a> {
    pub fn all(columns: &'a [ArrayRef], count: usize) -> Self {
        Self { columns, live: BooleanBuffer::new_set(count) }
    }

    pub fn only(&self, live: BooleanBuffer) -> Self {
        Self { columns: self.columns, live }
    }

    fn count(&self) -> usize {
        self.live.len()
    }
}

/// A row that is in neither is NULL.
struct Truth {
    is_true: BooleanBuffer,
    is_false: BooleanBuffer,
}

impl Truth {
    fn of(values: &BooleanBuffer, valid: &BooleanBuffer) -> Self {
        Self { is_true: values & valid, is_false: &!values & valid }
    }

    fn negated(self) -> Self {
        Self { is_true: self.is_false, is_false: self.is_true }
    }
}

impl Expr {
    pub fn values(&self, rows: &Rows<'_>) -> Result<ArrayRef> {
        let values = self.operand(rows)?;
        if values.len() == rows.count() {
            return Ok(values);
        }
        take(&values, &UInt64Array::from(vec![0; rows.count()]), None).map_err(unexpected)
    }

    /// The live rows in which this condition is true.
    pub fn holds(&self, rows: &Rows<'_>) -> Result<BooleanBuffer> {
        Ok(&self.truth(rows)?.is_true & &rows.live)
    }

    /// As [`Self::values`], where a constant stays one row.
    fn operand(&self, rows: &Rows<'_>) -> Result<ArrayRef> {
        match &*self.kind {
            Kind::Input(place) => Ok(rows.columns[*place].clone()),
            Kind::Constant(value) => Ok(value.clone()),
            Kind::Call(function, arguments) => {
                let arguments = arguments.iter().map(|argument| argument.operand(rows)).collect::<Result<Vec<_>>>()?;
                function.apply(&arguments, &self.data_type, &rows.live, false)
            }
            Kind::Case(conditions, values) => case(conditions, values, rows),
            Kind::Coalesce(values) => coalesce(values, rows),
            Kind::Not(_) | Kind::And(_) | Kind::Or(_) | Kind::IsNull(_) | Kind::Compare(..) | Kind::In(..) => {
                let Truth { is_true, is_false } = self.truth(rows)?;
                let valid = NullBuffer::new(&is_true | &is_false);
                Ok(Arc::new(BooleanArray::new(is_true, Some(valid))))
            }
        }
    }

    fn truth(&self, rows: &Rows<'_>) -> Result<Truth> {
        let count = rows.count();
        Ok(match &*self.kind {
            Kind::Not(part) => part.truth(rows)?.negated(),
            Kind::And(parts) => all_of(parts, rows, |truth| truth)?,
            Kind::Or(parts) => all_of(parts, rows, Truth::negated)?.negated(),
            Kind::IsNull(part) => Truth::of(&!&valid_rows(&part.operand(rows)?, count), &BooleanBuffer::new_set(count)),
            Kind::Compare(comparison, left, right) => {
                let (left, right) = (left.operand(rows)?, right.operand(rows)?);
                let valid = &valid_rows(&left, count) & &valid_rows(&right, count);
                Truth::of(&comparison.among(&Orders::of(&left, &right, count)?), &valid)
            }
            Kind::In(part, set) => {
                let values = part.values(rows)?;
                Truth::of(&set.contains(&values)?, &valid_rows(&values, count))
            }
            _ => {
                let values = self.values(rows)?;
                Truth::of(values.as_boolean().values(), &valid_rows(&values, count))
            }
        })
    }
}

/// `and`, of the parts as `turned`.
fn all_of(parts: &[Expr], rows: &Rows<'_>, turned: fn(Truth) -> Truth) -> Result<Truth> {
    let mut all =
        Truth { is_true: BooleanBuffer::new_set(rows.count()), is_false: BooleanBuffer::new_unset(rows.count()) };
    for part in parts {
        interrupt::check()?;
        let open = &rows.live & &!&all.is_false;
        if open.count_set_bits() == 0 {
            break;
        }
        let own = turned(part.truth(&rows.only(open))?);
        all = Truth { is_true: &all.is_true & &own.is_true, is_false: &all.is_false | &own.is_false };
    }
    Ok(all)
}

fn case(conditions: &[Expr], values: &[Expr], rows: &Rows<'_>) -> Result<ArrayRef> {
    let (mut choices, mut open) = (Choices::new(rows.count()), rows.live.clone());
    for (place, value) in values.iter().enumerate() {
        let chosen = match conditions.get(place) {
            Some(condition) => condition.holds(&rows.only(open.clone()))?,
            None => open.clone(),
        };
        if chosen.count_set_bits() > 0 || place == conditions.len() {
            choices.add(&value.operand(&rows.only(chosen.clone()))?, &chosen)?;
            open = &open & &!&chosen;
        }
    }
    choices.finish()
}

fn coalesce(values: &[Expr], rows: &Rows<'_>) -> Result<ArrayRef> {
    let (mut choices, mut open) = (Choices::new(rows.count()), rows.live.clone());
    for value in values {
        let values = value.operand(&rows.only(open.clone()))?;
        let chosen = &open & &valid_rows(&values, rows.count());
        choices.add(&values, &chosen)?;
        open = &open & &!&chosen;
    }
    choices.finish()
}

/// A column whose rows come from several others. A row that none is chosen for is NULL.
struct Choices {
    parts: Vec<ArrayRef>,
    /// In the parts, one after another.
    places: Vec<Option<u64>>,
    length: u64,
}

impl Choices {
    fn new(rows: usize) -> Self {
        Self { parts: Vec::new(), places: vec![None; rows], length: 0 }
    }

    fn add(&mut self, values: &ArrayRef, chosen: &BooleanBuffer) -> Result<()> {
        let mask = row_mask(values);
        let part = match mask {
            0 => values.clone(),
            _ => take(values, &UInt64Array::from_iter_values(chosen.set_indices().map(|row| row as u64)), None)
                .map_err(unexpected)?,
        };
        for (place, row) in chosen.set_indices().enumerate() {
            self.places[row] = Some(self.length + (place & mask) as u64);
        }
        self.length += part.len() as u64;
        self.parts.push(part);
        Ok(())
    }

    fn finish(self) -> Result<ArrayRef> {
        let all = concat(&self.parts.iter().map(AsRef::as_ref).collect::<Vec<_>>()).map_err(unexpected)?;
        take(&all, &UInt64Array::from(self.places), None).map_err(unexpected)
    }
}
