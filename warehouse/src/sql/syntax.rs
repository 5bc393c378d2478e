//! SQL as it was written, before its names and types are known.

use txnstore_core::{DataType, Error, ErrorKind, Result, Value, limits};

use super::interval::Interval;
use crate::expression::{Comparison, Place};

pub(crate) struct Syntax {
    pub place: Place,
    pub(super) form: Form,
    pub(super) parts: Vec<Syntax>,
    depth: usize,
}

pub(super) enum Form {
    Literal(Option<Value>),
    Interval(Interval),
    Parameter(String),
    /// With the names that follow it after dots.
    Name(Vec<String>),
    Field(String),
    Subscript,
    Cast {
        to: DataType,
        is_try: bool,
    },
    /// Any subject, then each `when` with its `then`, and last the `else`.
    Case {
        has_subject: bool,
    },
    Not,
    And,
    Or,
    IsDistinct,
    Compare(Comparison),
    Between,
    In,
    /// The text, the pattern, and any escape character.
    Like {
        ignores_case: bool,
    },
    Arithmetic(Operator),
    Negate,
    Concatenate,
    AtTimeZone,
    /// In lower case.
    Call(String),
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Operator {
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
}

impl Operator {
    pub fn symbol(self) -> &'static str {
        match self {
            Self::Add => "+",
            Self::Subtract => "-",
            Self::Multiply => "*",
            Self::Divide => "/",
            Self::Remainder => "%",
        }
    }
}

impl Syntax {
    pub(super) fn new(place: &Place, form: Form, parts: Vec<Self>) -> Result<Self> {
        let depth = 1 + parts.iter().map(|part| part.depth).max().unwrap_or_default();
        check_depth(place, depth).map(|()| Self { place: place.clone(), form, parts, depth })
    }

    /// Whether its type is left to what it meets.
    pub(super) fn is_open(&self) -> bool {
        matches!(self.form, Form::Literal(_) | Form::Parameter(_))
    }

    /// Every name in it, as its parts.
    pub fn names(&self) -> Vec<&[String]> {
        match &self.form {
            Form::Name(parts) => vec![parts],
            _ => self.parts.iter().flat_map(Self::names).collect(),
        }
    }
}

pub(super) fn check_depth(place: &Place, depth: usize) -> Result<()> {
    if depth <= limits::SQL_DEPTH {
        return Ok(());
    }
    let message = format!("the expression is nested more than {} deep", limits::SQL_DEPTH);
    Err(place.locate(Error::new(ErrorKind::LimitExceeded, message).with("limit", limits::SQL_DEPTH)))
}
