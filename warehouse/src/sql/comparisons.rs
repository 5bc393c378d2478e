//! Comparisons, and the forms that are made of them.

use txnstore_core::{DataType, Error, Result};

use super::Binder;
use super::casts::cast;
use super::constants::{Use, fitted, own_type, single};
use super::family::{Family, common_type, mismatch};
use super::syntax::{Form, Syntax};
use crate::columns::build::column_for_filter;
use crate::columns::given::Given;
use crate::columns::misfit::Misfit;
use crate::columns::types::to_type;
use crate::columns::values::column_of;
use crate::expression::{Comparison, Expr, Place};

const CANNOT_COMPARE: &str = "cannot compare";

/// The left side of some comparisons. A constant waits for each right side to give it a type.
pub(super) struct Operand<'s> {
    syntax: &'s Syntax,
    typed: Option<Expr>,
}

impl Binder<'_> {
    pub(super) fn operand<'s>(&mut self, syntax: &'s Syntax) -> Result<Operand<'s>> {
        Ok(Operand { syntax, typed: (!syntax.is_open()).then(|| self.own_value(syntax)).transpose()? })
    }

    pub(super) fn bound(&mut self, operand: &Operand<'_>, meets: &DataType) -> Result<Expr> {
        operand.typed.clone().map_or_else(|| self.value(operand.syntax, meets), Ok)
    }

    fn pair(&mut self, left: &Operand<'_>, right: &Syntax) -> Result<(Expr, Expr)> {
        if self.openness(left.syntax) > self.openness(right) {
            let right = self.own_value(right)?;
            return Ok((self.value_for(left.syntax, &right.data_type, Use::Compared)?, right));
        }
        let left = self.bound(left, &DataType::Null)?;
        let meets = if right.is_open() { &left.data_type } else { &DataType::Null };
        let right = self.value_for(right, meets, Use::Compared)?;
        Ok((left, right))
    }

    pub(super) fn compare(
        &mut self,
        place: &Place,
        comparison: Comparison,
        left: &Operand<'_>,
        right: &Syntax,
    ) -> Result<Expr> {
        let (left, right) = self.pair(left, right)?;
        compare(place, comparison, left, right)
    }

    pub(super) fn is_distinct(&mut self, place: &Place, parts: &[Syntax]) -> Result<Expr> {
        let left = self.operand(&parts[0])?;
        let (left, right) = self.pair(&left, &parts[1])?;
        let differ = compare(place, Comparison::UNEQUAL, left.clone(), right.clone())?;
        let (left_is_null, right_is_null) = (left.null_test()?, right.null_test()?);
        let (has_left, has_right) = (left_is_null.clone().negated()?, right_is_null.clone().negated()?);
        if differ.is_always_null() {
            return Expr::or(vec![has_left, has_right]);
        }
        Expr::or(vec![
            Expr::and(vec![left_is_null, has_right.clone()])?,
            Expr::and(vec![right_is_null, has_left.clone()])?,
            Expr::and(vec![has_left, has_right, differ])?,
        ])
    }

    /// The constants among the items become one set. A parameter may hold a list of them.
    pub(super) fn among(&mut self, place: &Place, subject: &Syntax, items: &[Syntax]) -> Result<Expr> {
        let operand = self.operand(subject)?;
        let (mut alternatives, mut constants) = (Vec::new(), Vec::new());
        let subject = self.bound(&operand, &DataType::Null)?;
        for item in items {
            let listed = match &item.form {
                Form::Literal(value) if operand.typed.is_some() => Ok(vec![Given::from(value.clone())]),
                Form::Parameter(name) => self.parameter(name).and_then(|value| value.values(&subject.data_type)),
                _ => {
                    alternatives.push(self.compare(place, Comparison::EQUAL, &operand, item)?);
                    continue;
                }
            };
            let comparable = |given| comparable(given, &subject.data_type);
            let listed = listed.and_then(|listed| listed.into_iter().map(comparable).collect::<Result<Vec<_>>>());
            constants.extend(listed.map_err(|error| item.place.locate(error))?);
        }
        if constants.contains(&Some(Given::Null)) {
            alternatives.push(Expr::null(DataType::Boolean));
        }
        if !constants.is_empty() {
            alternatives.insert(0, among_constants(subject, constants.into_iter().flatten().collect())?);
        }
        Expr::or(alternatives)
    }
}

/// An item of a list as a value of this type; none if the type has no such value.
fn comparable(given: Given, data_type: &DataType) -> Result<Option<Given>> {
    if given.is_null() || matches!(Family::of(data_type), Family::Null | Family::Nested) {
        return Ok(Some(given));
    }
    let value = single(&given, data_type)?.ok_or_else(|| given.misfit(data_type))?;
    let own = own_type(&value);
    if Family::of(&own) != Family::of(data_type) {
        return Err(mismatch(CANNOT_COMPARE, data_type, &own));
    }
    Ok(fitted(&value, data_type, Use::Compared).map(Given::Value))
}

fn among_constants(subject: Expr, constants: Vec<Given>) -> Result<Expr> {
    let values = match Family::of(&subject.data_type) {
        Family::Null => return Ok(Expr::null(DataType::Boolean)),
        Family::Nested => column_for_filter(constants, &subject.data_type).map_err(Misfit::without_row)?,
        _ => column_of(constants.iter().map(Given::single), &to_type(&subject.data_type))?,
    };
    if *values.data_type() != to_type(&subject.data_type) {
        return Err(Error::invalid(format!("a value has a part that {} has no type for yet", subject.data_type)));
    }
    subject.among(&[values])
}

pub(super) fn compare(place: &Place, comparison: Comparison, left: Expr, right: Expr) -> Result<Expr> {
    match (Family::of(&left.data_type), Family::of(&right.data_type)) {
        (Family::Null, _) | (_, Family::Null) => Ok(Expr::null(DataType::Boolean)),
        (own, other) if own != other => Err(mismatch(CANNOT_COMPARE, &left.data_type, &right.data_type)),
        (Family::Nested, _) if comparison.less != comparison.greater => {
            Err(Error::invalid(format!("values of type {} have no order", left.data_type)))
        }
        (Family::Nested, _) => {
            let common = common_type(&left.data_type, &right.data_type)?;
            Expr::compare(comparison, cast(place, left, &common, false)?, cast(place, right, &common, false)?)
        }
        _ => {
            let left = beside(left, &right)?;
            let right = beside(right, &left)?;
            Expr::compare(comparison, left, right)
        }
    }
}

/// A constant in the type of a column, if that has its value, which makes the comparison a plain one.
fn beside(expr: Expr, other: &Expr) -> Result<Expr> {
    let value = expr.as_value().filter(|_| !other.is_constant() && expr.data_type != other.data_type);
    let meant = match value {
        Some(value @ txnstore_core::Value::Float(_)) if expr.data_type != DataType::Float64 => {
            single(&Given::Narrow(value), &other.data_type)?
        }
        value => value,
    };
    match meant.and_then(|value| fitted(&value, &other.data_type, Use::Compared)) {
        Some(value) => Expr::of_value(&value, other.data_type.clone()),
        None => Ok(expr),
    }
}
