//! What statistics tell of a condition, for many files or row groups at once. Each has a row in the arrays here.

use std::collections::BTreeSet;

use arrow_array::cast::AsArray;
use arrow_array::{ArrayRef, new_null_array};
use arrow_buffer::BooleanBuffer;
use txnstore_core::Result;

use super::call::valid_rows;
use super::order::Orders;
use super::rows::Rows;
use super::{Comparison, Expr, Kind};
use crate::columns::types::to_type;

/// How many rows meet a condition.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Verdict {
    None,
    /// Any number may.
    Some,
    All,
}

/// What a column, or an expression, may hold.
#[derive(Clone)]
pub(crate) struct Bounds {
    /// NULL where they are not known, or there is no value.
    pub low: ArrayRef,
    pub high: ArrayRef,
    pub may_be_null: BooleanBuffer,
    pub may_have_value: BooleanBuffer,
}

impl Bounds {
    /// Where all its values are equal.
    fn has_one_value(&self) -> Result<BooleanBuffer> {
        let count = self.may_be_null.len();
        let known = &valid_rows(&self.low, count) & &valid_rows(&self.high, count);
        if known.count_set_bits() == 0 {
            Ok(known)
        } else {
            Ok(&known & &Orders::of(&self.low, &self.high, count)?.equal)
        }
    }

    /// Where `low` stands for every row. A float's does not, since its two zeros are equal and not the same.
    fn is_constant(&self) -> Result<BooleanBuffer> {
        let is_all_null = !&self.may_have_value;
        if self.low.data_type().is_floating() {
            return Ok(is_all_null);
        }
        Ok(&is_all_null | &(&self.has_one_value()? & &!&self.may_be_null))
    }
}

/// What a condition may be in some row.
struct Outcomes {
    may_be_true: BooleanBuffer,
    may_be_false: BooleanBuffer,
    may_be_null: BooleanBuffer,
}

impl Outcomes {
    fn negated(self) -> Self {
        Self { may_be_true: self.may_be_false, may_be_false: self.may_be_true, ..self }
    }
}

/// `inputs` are the bounds of the condition's columns, in `count` files or row groups.
pub(crate) fn judge(condition: &Expr, inputs: &[Bounds], count: usize) -> Result<Vec<Verdict>> {
    let outcomes = Judge { inputs, count }.outcomes(condition)?;
    let verdict = |place| match outcomes.may_be_true.value(place) {
        false => Verdict::None,
        true if outcomes.may_be_false.value(place) || outcomes.may_be_null.value(place) => Verdict::Some,
        true => Verdict::All,
    };
    Ok((0..count).map(verdict).collect())
}

struct Judge<'a> {
    inputs: &'a [Bounds],
    count: usize,
}

impl Judge<'_> {
    fn outcomes(&self, condition: &Expr) -> Result<Outcomes> {
        Ok(match &*condition.kind {
            Kind::Not(part) => self.outcomes(part)?.negated(),
            Kind::And(parts) => self.all_of(parts, |outcomes| outcomes)?,
            Kind::Or(parts) => self.all_of(parts, Outcomes::negated)?.negated(),
            Kind::IsNull(part) => {
                let Bounds { may_be_null, may_have_value, .. } = self.bounds(part)?;
                Outcomes { may_be_true: may_be_null, may_be_false: may_have_value, may_be_null: self.nowhere() }
            }
            Kind::Compare(comparison, left, right) => {
                self.compare(*comparison, &self.bounds(left)?, &self.bounds(right)?)?
            }
            Kind::In(part, set) => {
                let bounds = self.bounds(part)?;
                let may_be_true = &set.meets(&bounds.low, &bounds.high)? & &bounds.may_have_value;
                let may_be_false = &!&(&may_be_true & &bounds.has_one_value()?) & &bounds.may_have_value;
                Outcomes { may_be_true, may_be_false, may_be_null: bounds.may_be_null }
            }
            _ => {
                let Bounds { low, high, may_be_null, may_have_value } = self.bounds(condition)?;
                let is = |bound: &ArrayRef, value| {
                    self.each(|place| bound.is_valid(place) && bound.as_boolean().value(place) == value, bound)
                };
                let (may_be_true, may_be_false) =
                    (&!&is(&high, false) & &may_have_value, &!&is(&low, true) & &may_have_value);
                Outcomes { may_be_true, may_be_false, may_be_null }
            }
        })
    }

    fn each(&self, test: impl Fn(usize) -> bool, of: &ArrayRef) -> BooleanBuffer {
        BooleanBuffer::collect_bool(self.count, |place| test(place & super::call::row_mask(of)))
    }

    fn nowhere(&self) -> BooleanBuffer {
        BooleanBuffer::new_unset(self.count)
    }

    /// `and`, of the parts as `turned`.
    fn all_of(&self, parts: &[Expr], turned: fn(Outcomes) -> Outcomes) -> Result<Outcomes> {
        let mut all =
            Outcomes { may_be_true: !&self.nowhere(), may_be_false: self.nowhere(), may_be_null: self.nowhere() };
        for part in parts {
            let own = turned(self.outcomes(part)?);
            let neither_is_false = &(&all.may_be_true | &all.may_be_null) & &(&own.may_be_true | &own.may_be_null);
            all = Outcomes {
                may_be_true: &all.may_be_true & &own.may_be_true,
                may_be_false: &all.may_be_false | &own.may_be_false,
                may_be_null: &neither_is_false & &(&all.may_be_null | &own.may_be_null),
            };
        }
        Ok(all)
    }

    fn compare(&self, comparison: Comparison, left: &Bounds, right: &Bounds) -> Result<Outcomes> {
        // Whether `low` may be below `high`, and whether it is sure to be above it.
        let against = |low: &ArrayRef, high: &ArrayRef| {
            let known = &valid_rows(low, self.count) & &valid_rows(high, self.count);
            if known.count_set_bits() == 0 {
                return Ok((!&known, known));
            }
            Orders::of(low, high, self.count).map(|orders| (&orders.less | &!&known, &orders.greater & &known))
        };
        let ((less, is_above), (greater, is_below)) =
            (against(&left.low, &right.high)?, against(&right.low, &left.high)?);
        let possible = Orders { less, equal: !&(&is_above | &is_below), greater };
        let have_values = &left.may_have_value & &right.may_have_value;
        Ok(Outcomes {
            may_be_true: &comparison.among(&possible) & &have_values,
            may_be_false: &comparison.opposite().among(&possible) & &have_values,
            may_be_null: &left.may_be_null | &right.may_be_null,
        })
    }

    fn bounds(&self, expr: &Expr) -> Result<Bounds> {
        match &*expr.kind {
            Kind::Input(place) => Ok(self.inputs[*place].clone()),
            Kind::Constant(value) => {
                let may_have_value = valid_rows(value, self.count);
                Ok(Bounds { low: value.clone(), high: value.clone(), may_be_null: !&may_have_value, may_have_value })
            }
            Kind::Call(function, arguments) if function.is_rising && arguments[1..].iter().all(Expr::is_constant) => {
                let of_first = self.bounds(&arguments[0])?;
                let apply = |bound: &ArrayRef| {
                    let constants = arguments[1..].iter().filter_map(Expr::as_constant);
                    let arguments: Vec<_> = [bound].into_iter().chain(constants).cloned().collect();
                    function.apply(&arguments, &expr.data_type, &!&self.nowhere(), true)
                };
                Ok(Bounds { low: apply(&of_first.low)?, high: apply(&of_first.high)?, ..of_first })
            }
            _ => self.where_constant(expr),
        }
    }

    /// Any expression has one value where each of its columns has, as a partition's keys do.
    fn where_constant(&self, expr: &Expr) -> Result<Bounds> {
        let (mut inputs, mut constant) = (BTreeSet::new(), !&self.nowhere());
        gather_inputs(expr, &mut inputs);
        for place in inputs {
            constant = &constant & &self.inputs[place].is_constant()?;
        }
        let lows: Vec<_> = self.inputs.iter().map(|bounds| bounds.low.clone()).collect();
        // If it fails, the rows will tell whether that matters.
        let values = expr.values(&Rows::all(&lows, self.count).only(constant.clone())).ok();
        let (values, constant) = match values.filter(|_| constant.count_set_bits() > 0) {
            Some(values) => (crate::columns::nested::masked(&values, Some(&constant.clone().into()))?, constant),
            None => (new_null_array(&to_type(&expr.data_type), self.count), self.nowhere()),
        };
        let has_value = valid_rows(&values, self.count);
        Ok(Bounds {
            low: values.clone(),
            high: values,
            may_have_value: &has_value | &!&constant,
            may_be_null: !&has_value,
        })
    }
}

fn gather_inputs(expr: &Expr, inputs: &mut BTreeSet<usize>) {
    match &*expr.kind {
        Kind::Input(place) => drop(inputs.insert(*place)),
        kind => kind.parts().into_iter().for_each(|part| gather_inputs(part, inputs)),
    }
}
