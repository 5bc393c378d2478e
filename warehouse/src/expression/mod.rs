//! A typed expression over some columns, in SQL's three-valued logic.
//!
//! It has two evaluators: [`rows`] gives its value in each row, and [`bounds`] tells from statistics
//! whether none, some or all of a file's rows can meet it.

pub(crate) mod bounds;
mod call;
pub(crate) mod order;
mod place;
pub(crate) mod rows;
mod set;

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{Array, ArrayRef, BooleanArray, new_null_array};
use txnstore_core::{DataType, Error, ErrorKind, Result, Value};

pub(crate) use self::call::{Call, Function};
pub(crate) use self::order::Comparison;
pub(crate) use self::place::Place;
use self::rows::Rows;
pub(crate) use self::set::{KeySet, ValueSet};
use crate::columns::types::to_type;
use crate::columns::values::{column_of, value_at};

/// Some forms, such as `between`, repeat an operand, so a short text can stand for a very large tree.
const MOST_NODES: usize = 1 << 20;

#[derive(Clone)]
pub(crate) struct Expr {
    kind: Arc<Kind>,
    pub data_type: DataType,
    nodes: usize,
}

enum Kind {
    /// By its place among the columns that the expression is given.
    Input(usize),
    /// One row. Whatever needs no input is worked out at once, and becomes this.
    Constant(ArrayRef),
    Not(Expr),
    And(Vec<Expr>),
    Or(Vec<Expr>),
    IsNull(Expr),
    Compare(Comparison, Expr, Expr),
    In(Expr, ValueSet),
    /// Conditions, and a value for each and then one for all other rows.
    Case(Vec<Expr>, Vec<Expr>),
    Coalesce(Vec<Expr>),
    Call(Function, Vec<Expr>),
}

impl Kind {
    fn parts(&self) -> Vec<&Expr> {
        match self {
            Self::Input(_) | Self::Constant(_) => Vec::new(),
            Self::Not(part) | Self::IsNull(part) | Self::In(part, _) => vec![part],
            Self::Compare(_, left, right) => vec![left, right],
            Self::And(parts) | Self::Or(parts) | Self::Coalesce(parts) | Self::Call(_, parts) => parts.iter().collect(),
            Self::Case(conditions, values) => conditions.iter().chain(values).collect(),
        }
    }
}

impl Expr {
    pub fn input(place: usize, data_type: DataType) -> Self {
        Self { kind: Kind::Input(place).into(), data_type, nodes: 1 }
    }

    /// `value` has one row, in the normal form of the type.
    pub fn constant(value: ArrayRef, data_type: DataType) -> Self {
        debug_assert_eq!(value.len(), 1);
        Self { kind: Kind::Constant(value).into(), data_type, nodes: 1 }
    }

    /// `value` has been cast to the type.
    pub fn of_value(value: &Value, data_type: DataType) -> Result<Self> {
        Ok(Self::constant(column_of([Some(value)].into_iter(), &to_type(&data_type))?, data_type))
    }

    pub fn null(data_type: DataType) -> Self {
        Self::constant(new_null_array(&to_type(&data_type), 1), data_type)
    }

    pub fn boolean(value: bool) -> Self {
        Self::constant(Arc::new(BooleanArray::from(vec![value])), DataType::Boolean)
    }

    fn new(kind: Kind, data_type: DataType) -> Result<Self> {
        let parts = kind.parts();
        let (nodes, is_constant) =
            (1 + parts.iter().map(|part| part.nodes).sum::<usize>(), parts.iter().all(|part| part.is_constant()));
        if nodes > MOST_NODES {
            let message = format!("the expression takes more than {MOST_NODES} steps for each row; make it simpler");
            return Err(Error::new(ErrorKind::LimitExceeded, message).with("limit", MOST_NODES));
        }
        let expr = Self { kind: kind.into(), data_type, nodes };
        if is_constant { Ok(Self::constant(expr.values(&Rows::all(&[], 1))?, expr.data_type)) } else { Ok(expr) }
    }

    pub fn negated(self) -> Result<Self> {
        if let Kind::Not(part) = &*self.kind { Ok(part.clone()) } else { Self::new(Kind::Not(self), DataType::Boolean) }
    }

    pub fn and(parts: Vec<Self>) -> Result<Self> {
        Self::joined(parts, true, Kind::And)
    }

    pub fn or(parts: Vec<Self>) -> Result<Self> {
        Self::joined(parts, false, Kind::Or)
    }

    /// A part that is always `neutral` changes nothing, and one that is always the opposite decides.
    fn joined(mut parts: Vec<Self>, neutral: bool, join: fn(Vec<Self>) -> Kind) -> Result<Self> {
        if parts.iter().any(|part| part.truth_if_constant() == Some(!neutral)) {
            return Ok(Self::boolean(!neutral));
        }
        parts.retain(|part| part.truth_if_constant().is_none());
        match parts.len() {
            0 => Ok(Self::boolean(neutral)),
            1 => Ok(parts.remove(0)),
            _ => Self::new(join(parts), DataType::Boolean),
        }
    }

    pub fn null_test(self) -> Result<Self> {
        Self::new(Kind::IsNull(self), DataType::Boolean)
    }

    /// Their types are of one family, and if nested are the same.
    pub fn compare(comparison: Comparison, left: Self, right: Self) -> Result<Self> {
        if left.is_always_null() || right.is_always_null() {
            return Ok(Self::null(DataType::Boolean));
        }
        Self::new(Kind::Compare(comparison, left, right), DataType::Boolean)
    }

    /// Whether it is among these values of its own type. Their NULLs do not count.
    pub fn among(self, chunks: &[ArrayRef]) -> Result<Self> {
        let set = ValueSet::new(&to_type(&self.data_type), chunks)?;
        match set.only_value() {
            Some(value) => Self::compare(Comparison::EQUAL, self.clone(), Self::constant(value, self.data_type)),
            None => Self::new(Kind::In(self, set), DataType::Boolean),
        }
    }

    /// `values` are of one type, and one more than the conditions.
    pub fn case(conditions: Vec<Self>, values: Vec<Self>) -> Result<Self> {
        debug_assert_eq!(conditions.len() + 1, values.len());
        let data_type = values[0].data_type.clone();
        Self::new(Kind::Case(conditions, values), data_type)
    }

    /// They are of one type, and at least one.
    pub fn coalesce(values: Vec<Self>) -> Result<Self> {
        let data_type = values[0].data_type.clone();
        Self::new(Kind::Coalesce(values), data_type)
    }

    pub fn call(function: Function, arguments: Vec<Self>, data_type: DataType) -> Result<Self> {
        if data_type == DataType::Null || (!function.takes_nulls && arguments.iter().any(Self::is_always_null)) {
            return Ok(Self::null(data_type));
        }
        Self::new(Kind::Call(function, arguments), data_type)
    }

    pub fn as_constant(&self) -> Option<&ArrayRef> {
        if let Kind::Constant(value) = &*self.kind { Some(value) } else { None }
    }

    /// If it is a constant that is neither NULL nor nested.
    pub fn as_value(&self) -> Option<Value> {
        value_at(self.as_constant()?, 0)
    }

    pub fn is_constant(&self) -> bool {
        self.as_constant().is_some()
    }

    pub fn is_always_null(&self) -> bool {
        self.data_type == DataType::Null || self.as_constant().is_some_and(|value| value.logical_null_count() == 1)
    }

    fn truth_if_constant(&self) -> Option<bool> {
        self.as_constant()?.as_boolean_opt()?.iter().next()?
    }

    /// The bytes that its constants would take in one row.
    pub fn constant_bytes(&self) -> usize {
        match &*self.kind {
            Kind::Constant(value) => crate::columns::weight::of_column(value),
            kind => kind.parts().into_iter().map(Self::constant_bytes).sum(),
        }
    }

    /// The only values that an input can have in a row that meets this condition, if it plainly says so.
    pub fn values_allowed(&self, input: usize) -> Option<Vec<Option<Value>>> {
        let is_input = |part: &Self| matches!(*part.kind, Kind::Input(place) if place == input);
        match &*self.kind {
            Kind::And(parts) => parts.iter().find_map(|part| part.values_allowed(input)),
            Kind::Or(parts) => {
                Some(parts.iter().map(|part| part.values_allowed(input)).collect::<Option<Vec<_>>>()?.concat())
            }
            Kind::IsNull(part) if is_input(part) => Some(vec![None]),
            Kind::In(part, set) if is_input(part) => Some(set.values()),
            Kind::Compare(Comparison::EQUAL, left, right) if left.data_type == right.data_type => {
                let other = [(left, right), (right, left)].into_iter().find(|(part, _)| is_input(part))?.1;
                Some(vec![Some(other.as_value()?)])
            }
            _ => None,
        }
    }
}
