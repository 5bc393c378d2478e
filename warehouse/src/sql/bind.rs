//! From syntax to a typed expression: finds each name's column, and gives each constant its type.

use std::collections::{BTreeMap, BTreeSet};

use txnstore_core::{Column, DataType, Error, Result, Schema, Value, quoted};

use super::constants::{Use, constant, of_own_type};
use super::family::{Family, common_type};
use super::syntax::{Form, Operator, Syntax};
use super::{casts, like, nested, numbers, text, time};
use crate::columns::given::Given;
use crate::expression::{Comparison, Expr, Place};
use crate::filter::{Context, Wanted};

/// Columns that SQL may name.
pub(crate) struct Scope<'a> {
    /// What may come before their names, with a dot.
    pub name: Option<&'static str>,
    pub schema: &'a Schema,
    /// Those that have held nothing but NULL, and whose types may yet change.
    pub tentative: &'a BTreeSet<String>,
}

/// A column that the expressions read.
#[derive(Clone, PartialEq)]
pub(crate) struct Input {
    /// By its place.
    pub scope: usize,
    pub column: Column,
}

/// Binds any number of expressions, which then take one list of columns.
pub(crate) struct Binder<'a> {
    scopes: Vec<Scope<'a>>,
    pub(super) context: Context<'a>,
    pub inputs: Vec<Input>,
    /// Of those, by scope and name.
    places: BTreeMap<(usize, String), usize>,
    /// The value is for an integer or a decimal, so no number may lose digits by meeting a float on its way.
    keeps_digits: bool,
}

impl<'a> Binder<'a> {
    pub fn new(scopes: Vec<Scope<'a>>, context: Context<'a>) -> Self {
        Self { scopes, context, inputs: Vec::new(), places: BTreeMap::new(), keeps_digits: false }
    }

    pub fn condition(&mut self, syntax: &Syntax) -> Result<Expr> {
        let condition = self.whole(syntax, &DataType::Null)?;
        match condition.data_type {
            DataType::Boolean => Ok(condition),
            DataType::Null => Ok(Expr::null(DataType::Boolean)),
            other => Err(syntax.place.error(format!("expected a condition, and found a value of type {other}"))),
        }
    }

    /// For a column of this type. Whether each value fits it is known only when it is computed.
    pub fn value_to_store(&mut self, syntax: &Syntax, to: &DataType) -> Result<Expr> {
        let value = self.whole(syntax, to)?;
        match (Family::of(&value.data_type), Family::of(to)) {
            (Family::Null, _) | (_, Family::Null) => Ok(value),
            (own, wanted) if own == wanted || (own == Family::Text && *to == DataType::Uuid) => Ok(value),
            _ => Err(syntax.place.error(format!("it is {} where the table has {to}; cast it", value.data_type))),
        }
    }

    /// A condition, or all that is stored.
    fn whole(&mut self, syntax: &Syntax, to: &DataType) -> Result<Expr> {
        let outer = std::mem::replace(&mut self.keeps_digits, to.has_exact_sum());
        let value = self.value(syntax, to);
        self.keeps_digits = outer;
        value
    }

    /// A number that is about to become a float, though no cast asks for that.
    fn floating(&self, place: &Place, value: Expr) -> Result<Expr> {
        if self.keeps_digits { casts::to_double_exactly(place, value) } else { Ok(value) }
    }

    /// `meets` is the type that a constant takes if it can.
    pub(super) fn value(&mut self, syntax: &Syntax, meets: &DataType) -> Result<Expr> {
        self.value_for(syntax, meets, Use::Computed)
    }

    pub(super) fn own_value(&mut self, syntax: &Syntax) -> Result<Expr> {
        self.value(syntax, &DataType::Null)
    }

    pub(super) fn value_for(&mut self, syntax: &Syntax, meets: &DataType, purpose: Use) -> Result<Expr> {
        let bound = match &syntax.form {
            Form::Literal(value) => constant(Given::from(value.clone()), meets, purpose),
            Form::Parameter(name) => self.parameter(name).and_then(|value| constant(value.one(meets)?, meets, purpose)),
            _ => self.bind(syntax, meets),
        };
        bound.map_err(|error| syntax.place.locate(error))
    }

    fn bind(&mut self, syntax: &Syntax, meets: &DataType) -> Result<Expr> {
        let (place, parts) = (&syntax.place, syntax.parts.as_slice());
        match &syntax.form {
            Form::Literal(_) | Form::Parameter(_) => self.value(syntax, meets),
            Form::Interval(interval) if interval.months == 0 => of_own_type(Value::Duration(interval.nanos)),
            Form::Interval(_) => {
                Err(Error::invalid("months and years have no fixed length; add them to a date or a timestamp"))
            }
            Form::Name(names) => self.name(place, names),
            Form::Field(name) => nested::field(place, self.own_value(&parts[0])?, name),
            Form::Subscript => {
                let whole = self.own_value(&parts[0])?;
                let index = self.value_for(&parts[1], nested::index_type(&whole.data_type), Use::Compared)?;
                nested::subscript(place, whole, index)
            }
            Form::Cast { to, is_try } => {
                let meets = if to.is_nested() { to } else { &DataType::Null };
                casts::cast(place, self.value(&parts[0], meets)?, to, *is_try)
            }
            Form::Case { has_subject } => self.case(place, parts, *has_subject, meets),
            Form::Not => self.condition(&parts[0])?.negated(),
            Form::And => Expr::and(self.conditions(parts)?),
            Form::Or => Expr::or(self.conditions(parts)?),
            Form::IsDistinct => self.is_distinct(place, parts),
            Form::Compare(comparison) => {
                let left = self.operand(&parts[0])?;
                self.compare(place, *comparison, &left, &parts[1])
            }
            Form::Between => {
                let subject = self.operand(&parts[0])?;
                let above = self.compare(place, Comparison::AT_LEAST, &subject, &parts[1])?;
                Expr::and(vec![above, self.compare(place, Comparison::AT_MOST, &subject, &parts[2])?])
            }
            Form::In => self.among(place, &parts[0], &parts[1..]),
            Form::Like { ignores_case } => like::like(place, self.own_values(parts)?, *ignores_case),
            Form::Arithmetic(operator) => self.arithmetic(place, *operator, &parts[0], &parts[1]),
            Form::Negate => numbers::negate(place, self.own_value(&parts[0])?),
            Form::Concatenate => text::concatenate(place, self.own_values(parts)?, false),
            Form::AtTimeZone => time::at_time_zone(place, self.own_value(&parts[0])?, &self.own_value(&parts[1])?),
            Form::Call(name) => self.call(place, name, parts, meets),
        }
    }

    fn conditions(&mut self, parts: &[Syntax]) -> Result<Vec<Expr>> {
        parts.iter().map(|part| self.condition(part)).collect()
    }

    pub(super) fn own_values(&mut self, parts: &[Syntax]) -> Result<Vec<Expr>> {
        parts.iter().map(|part| self.own_value(part)).collect()
    }

    pub(super) fn parameter(&self, name: &str) -> Result<&'a Wanted> {
        self.context.params.require(name)
    }

    /// A column of a scope, as its schema spells it.
    pub fn column(&mut self, scope: usize, column: &Column) -> Expr {
        if column.data_type == DataType::Null || self.scopes[scope].tentative.contains(&column.name) {
            return Expr::null(DataType::Null);
        }
        let place = *self.places.entry((scope, column.name.clone())).or_insert_with(|| {
            self.inputs.push(Input { scope, column: column.clone() });
            self.inputs.len() - 1
        });
        Expr::input(place, column.data_type.clone())
    }

    fn name(&mut self, place: &Place, names: &[String]) -> Result<Expr> {
        let is_named =
            |scope: &Scope<'_>| names.len() > 1 && scope.name.is_some_and(|name| name.eq_ignore_ascii_case(&names[0]));
        let (scope, names) = match self.scopes.iter().position(is_named) {
            Some(scope) => (scope, &names[1..]),
            None => (self.scope_of(&names[0], names.len() == 1)?, names),
        };
        let Scope { schema, name: its_name, .. } = self.scopes[scope];
        let column = schema.require(&names[0]).map_err(|error| its_name.into_iter().fold(error, Error::about))?;
        names[1..].iter().try_fold(self.column(scope, column), |whole, name| nested::field(place, whole, name))
    }

    /// A name by itself is of the first scope, and no other may have it.
    fn scope_of(&self, name: &str, may_be_text: bool) -> Result<usize> {
        let mut having = (0..self.scopes.len()).filter(|scope| self.scopes[*scope].schema.column(name).is_some());
        match (having.next(), having.next()) {
            (Some(0), None) => Ok(0),
            // Or its meaning would change with the columns that one batch of the data happens to have.
            (Some(_), _) => {
                let message = format!("the table has a column {}; write source. or target. before it", quoted(name));
                Err(Error::invalid(message).with("column", name))
            }
            (None, _) => {
                let known =
                    self.scopes.iter().flat_map(|scope| scope.schema.columns().map(|column| column.name.as_str()));
                let nearest = Some(txnstore_core::suggestion(name, known)).filter(|nearest| !nearest.is_empty());
                let advice =
                    nearest.as_deref().unwrap_or(if may_be_text { "; text goes in single quotes" } else { "" });
                Err(Error::invalid(format!("there is no column {}{advice}", quoted(name))).with("column", name))
            }
        }
    }

    fn case(&mut self, place: &Place, parts: &[Syntax], has_subject: bool, meets: &DataType) -> Result<Expr> {
        let subject = has_subject.then(|| self.operand(&parts[0])).transpose()?;
        let (mut conditions, mut values) = (Vec::new(), Vec::new());
        for branch in parts[usize::from(has_subject)..].chunks(2) {
            if let [when, _] = branch {
                conditions.push(match &subject {
                    Some(subject) => self.compare(&when.place, Comparison::EQUAL, subject, when)?,
                    None => self.condition(when)?,
                });
            }
            values.extend(branch.last());
        }
        Expr::case(conditions, self.of_one_type(place, &values, meets)?)
    }

    /// The constants among them take the type of the others, or with no others the type that they meet.
    pub(super) fn of_one_type(&mut self, place: &Place, parts: &[&Syntax], meets: &DataType) -> Result<Vec<Expr>> {
        let (mut values, mut common) = (vec![Expr::null(DataType::Null); parts.len()], DataType::Null);
        let mut order: Vec<_> = (0..parts.len()).collect();
        order.sort_by_key(|part| self.openness(parts[*part]));
        for part in order {
            let is_first = common == DataType::Null || !parts[part].is_open();
            values[part] = self.value(parts[part], if is_first { meets } else { &common })?;
            common = common_type(&common, &values[part].data_type).map_err(|error| parts[part].place.locate(error))?;
        }
        if common == DataType::Float64 {
            values = values.into_iter().map(|value| self.floating(place, value)).collect::<Result<_>>()?;
        }
        values.into_iter().map(|value| casts::cast(place, value, &common, false)).collect()
    }

    /// How much it leaves its type to what it meets. Text may stand for nearly anything.
    pub(super) fn openness(&self, syntax: &Syntax) -> u8 {
        let is_text = match &syntax.form {
            Form::Literal(value) => matches!(value, None | Some(Value::String(_))),
            Form::Parameter(name) => self.parameter(name).is_ok_and(Wanted::is_text),
            _ => return 0,
        };
        1 + u8::from(is_text)
    }

    /// Where digits are kept, a host's 0.1 is the decimal that it prints as, just as a literal is.
    fn term(&mut self, syntax: &Syntax, meets: &DataType) -> Result<Expr> {
        const LONGEST_WRITTEN: usize = 24;
        let value = self.value(syntax, meets)?;
        match (&syntax.form, &value.data_type, value.as_value()) {
            (Form::Parameter(_), DataType::Float64, Some(Value::Float(double))) if self.keeps_digits => {
                let digits = Some(double.to_string()).filter(|text| text.len() <= LONGEST_WRITTEN);
                digits.and_then(|text| text.parse().ok()).map_or(Ok(value), |exact| of_own_type(Value::Decimal(exact)))
            }
            _ => Ok(value),
        }
    }

    fn arithmetic(&mut self, place: &Place, operator: Operator, left: &Syntax, right: &Syntax) -> Result<Expr> {
        let is_of_calendar = |syntax: &Syntax| matches!(syntax.form, Form::Interval(its) if its.is_of_calendar);
        let (left, right) =
            if operator == Operator::Add && is_of_calendar(left) { (right, left) } else { (left, right) };
        let left = self.term(left, &DataType::Null)?;
        if let (Form::Interval(interval), Operator::Add | Operator::Subtract) = (&right.form, operator) {
            if interval.is_of_calendar {
                time::require_even_days(&left.data_type)?;
            }
            if interval.months != 0 {
                return time::add_interval(
                    place,
                    left,
                    if operator == Operator::Add { *interval } else { interval.negated() },
                );
            }
        }
        // From a moment, text or a host's own date can only be another moment.
        let is_span = operator == Operator::Subtract && Family::of(&left.data_type).is_moment();
        let right = self.term(right, if is_span { &left.data_type } else { &DataType::Null })?;
        match (Family::of(&left.data_type), Family::of(&right.data_type)) {
            (Family::Null, _) | (_, Family::Null) => Ok(Expr::null(DataType::Null)),
            _ if right.is_always_null() && is_span => Ok(Expr::null(DataType::Null)),
            (Family::Number, Family::Number) if numbers::gives_float(operator, &left, &right) => {
                numbers::arithmetic(place, operator, self.floating(place, left)?, self.floating(place, right)?)
            }
            (Family::Number, Family::Number) => numbers::arithmetic(place, operator, left, right),
            _ => time::arithmetic(place, operator, left, right),
        }
    }
}
