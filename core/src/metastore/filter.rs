//! Hive's filters on partitions and tables: comparisons, `like`, `in` and `between`, joined by
//! `and`, `or` and parentheses.

use std::borrow::Cow;
use std::cmp::Ordering::{self, Equal, Greater, Less};

use super::patterns::Pattern;
use crate::partitions::NULL_MARKER;
use crate::prelude::*;

/// Spark nests a pair of parentheses for each `or` of a query.
const DEPTH: usize = 200;

/// A condition on things whose fields `F` names.
pub(super) enum Filter<F> {
    All(Vec<Self>),
    Any(Vec<Self>),
    /// The field must stand to the value in one of these ways. None is the partition of NULL.
    Compare(F, &'static [Ordering], Option<Value>),
    Like(F, Pattern),
}

impl<F: Clone> Filter<F> {
    /// `field` gives the meaning of a name, and the type that it compares as.
    pub fn parse(text: Option<&str>, field: impl Fn(&str) -> Result<(F, DataType)>) -> Result<Self> {
        let Some(text) = text.filter(|text| !text.trim().is_empty()) else { return Ok(Self::All(Vec::new())) };
        limits::check_text("the filter", text, limits::LONG_TEXT_BYTES)?;
        let mut parser = Parser { rest: text, field: &field };
        let parsed = parser.any(0).and_then(|filter| match parser.rest.trim() {
            "" => Ok(filter),
            _ => Err(parser.expected("and, or or the end")),
        });
        parsed.map_err(|error| error.about(format!("the filter {}", quoted(text))))
    }

    /// A field that is absent passes no test.
    pub fn matches<'a>(&self, operand: &impl Fn(&F) -> Option<Cow<'a, Operand<'a>>>) -> bool {
        match self {
            Self::All(parts) => parts.iter().all(|part| part.matches(operand)),
            Self::Any(parts) => parts.iter().any(|part| part.matches(operand)),
            Self::Like(field, pattern) => operand(field).is_some_and(|own| pattern.matches(own.text)),
            Self::Compare(field, wanted, value) => operand(field).is_some_and(|own| match (&own.value, value) {
                (Some(own), Some(value)) => own.partial_cmp(value).is_some_and(|order| wanted.contains(&order)),
                (own, None) => *wanted == if own.is_none() { EQUAL } else { UNEQUAL },
                (None, Some(_)) => false,
            }),
        }
    }
}

/// A field's text and its value, which is parsed once however many tests there are.
#[derive(Clone)]
pub(super) struct Operand<'a> {
    text: &'a str,
    value: Option<Value>,
}

impl<'a> Operand<'a> {
    pub fn new(text: &'a str, data_type: &DataType) -> Self {
        Self { text, value: typed(text, data_type).unwrap_or_default() }
    }
}

const EQUAL: &[Ordering] = &[Equal];
const UNEQUAL: &[Ordering] = &[Less, Greater];

/// Each with what it means, and what it means if the value comes first.
const OPERATORS: [(&str, &[Ordering], &[Ordering]); 7] = [
    ("<=", &[Less, Equal], &[Greater, Equal]),
    (">=", &[Greater, Equal], &[Less, Equal]),
    ("<>", UNEQUAL, UNEQUAL),
    ("!=", UNEQUAL, UNEQUAL),
    ("=", EQUAL, EQUAL),
    ("<", &[Less], &[Greater]),
    (">", &[Greater], &[Less]),
];

fn typed(text: &str, data_type: &DataType) -> Result<Option<Value>> {
    match data_type {
        DataType::String | DataType::Null => Ok(Some(text.into())),
        _ if text == NULL_MARKER => Ok(None),
        // A bound may lie outside a narrow column's range.
        _ if data_type.integer_range().is_some() && *data_type != DataType::UInt64 => {
            Value::parse(text, &DataType::Int64).map(Some)
        }
        _ => Value::parse_in_name(text, data_type).map(Some),
    }
}

struct Parser<'a, F> {
    rest: &'a str,
    field: &'a dyn Fn(&str) -> Result<(F, DataType)>,
}

impl<'a, F: Clone> Parser<'a, F> {
    fn any(&mut self, depth: usize) -> Result<Filter<F>> {
        limits::check_count("levels of parentheses", depth, DEPTH)?;
        let mut choices = Vec::new();
        while choices.is_empty() || self.keyword("or") {
            let mut parts = vec![self.term(depth)?];
            while self.keyword("and") {
                parts.push(self.term(depth)?);
            }
            choices.push(Filter::All(parts));
        }
        Ok(Filter::Any(choices))
    }

    fn term(&mut self, depth: usize) -> Result<Filter<F>> {
        let start = self.rest;
        if self.symbol("(") {
            // Hive writes `(key) in (1, 2)`.
            if let Some(name) = self.name().filter(|_| self.symbol(")")) {
                return self.test_of(name);
            }
            self.rest = &start.trim_start()[1..];
            let inner = self.any(depth + 1)?;
            return self.require(")").map(|()| inner);
        }
        let Some(literal) = self.literal() else {
            let name = self.name().ok_or_else(|| self.expected("a name or a value"))?;
            return self.test_of(name);
        };
        let (_, _, mirrored) = self.operator()?;
        let name = self.name().ok_or_else(|| self.expected("a name"))?;
        self.compare(name, mirrored, literal)
    }

    fn test_of(&mut self, name: &str) -> Result<Filter<F>> {
        if self.keyword("like") {
            return Ok(Filter::Like((self.field)(name)?.0, Pattern::like(self.value()?)?));
        }
        let is_negated = self.keyword("not");
        if self.keyword("between") {
            let low = self.value()?;
            let high = if self.keyword("and") { self.value() } else { Err(self.expected("and")) }?;
            return Ok(match is_negated {
                true => Filter::Any(vec![self.compare(name, &[Less], low)?, self.compare(name, &[Greater], high)?]),
                false => Filter::All(vec![
                    self.compare(name, &[Greater, Equal], low)?,
                    self.compare(name, &[Less, Equal], high)?,
                ]),
            });
        }
        if self.keyword("in") {
            self.require("(")?;
            let mut tests = Vec::new();
            while tests.is_empty() || self.symbol(",") {
                let value = self.value()?;
                tests.push(self.compare(name, if is_negated { UNEQUAL } else { EQUAL }, value)?);
            }
            return self.require(")").map(|()| if is_negated { Filter::All(tests) } else { Filter::Any(tests) });
        }
        let (_, wanted, _) = if is_negated { Err(self.expected("between or in")) } else { self.operator() }?;
        let value = self.value()?;
        self.compare(name, wanted, value)
    }

    fn compare(&self, name: &str, wanted: &'static [Ordering], literal: &str) -> Result<Filter<F>> {
        let (field, data_type) = (self.field)(name)?;
        let value = typed(literal, &data_type)?;
        // Hive's clients write an instant as a name does, in UTC. A day alone begins at another instant in each zone.
        if matches!(value, Some(Value::Timestamp { zoned: true, .. })) && !literal.contains(':') {
            return Err(Error::invalid(format!("{} is a day, and {} holds instants", quoted(literal), quoted(name))));
        }
        Ok(Filter::Compare(field, wanted, value))
    }

    fn operator(&mut self) -> Result<(&'static str, &'static [Ordering], &'static [Ordering])> {
        OPERATORS.into_iter().find(|(symbol, ..)| self.symbol(symbol)).ok_or_else(|| self.expected("a comparison"))
    }

    fn value(&mut self) -> Result<&'a str> {
        self.literal().ok_or_else(|| self.expected("a value"))
    }

    /// Quoted text, with or without `date` or `timestamp` before it, or a bare number or date.
    fn literal(&mut self) -> Option<&'a str> {
        let start = self.rest;
        let _ = self.keyword("date") || self.keyword("timestamp");
        if let Some(text) = self.quoted('"').or_else(|| self.quoted('\'')) {
            return Some(text);
        }
        self.rest = start;
        let bare = self.word(|character| character == '-' || is_in_name(character));
        let is_number = bare.chars().all(|character| character.is_ascii_digit() || "-.".contains(character));
        if bare.is_empty() || !is_number {
            self.rest = start;
            return None;
        }
        Some(bare)
    }

    fn name(&mut self) -> Option<&'a str> {
        self.quoted('`').or_else(|| Some(self.word(is_in_name)).filter(|name| !name.is_empty()))
    }

    /// As in Hive, there are no escapes: text that holds one kind of quote goes in the other.
    fn quoted(&mut self, quote: char) -> Option<&'a str> {
        let (text, rest) = self.rest.trim_start().strip_prefix(quote)?.split_once(quote)?;
        self.rest = rest;
        Some(text)
    }

    fn word(&mut self, belongs: impl Fn(char) -> bool) -> &'a str {
        let text = self.rest.trim_start();
        let (word, rest) = text.split_at(text.find(|character| !belongs(character)).unwrap_or(text.len()));
        self.rest = rest;
        word
    }

    fn keyword(&mut self, keyword: &str) -> bool {
        let start = self.rest;
        let is_next = self.word(is_in_name).eq_ignore_ascii_case(keyword);
        self.rest = if is_next { self.rest } else { start };
        is_next
    }

    fn symbol(&mut self, symbol: &str) -> bool {
        self.rest.trim_start().strip_prefix(symbol).map(|rest| self.rest = rest).is_some()
    }

    fn require(&mut self, symbol: &str) -> Result<()> {
        if self.symbol(symbol) { Ok(()) } else { Err(self.expected(symbol)) }
    }

    fn expected(&self, what: &str) -> Error {
        Error::invalid(format!("expected {what} at {}", quoted(self.rest.trim_start())))
    }
}

fn is_in_name(character: char) -> bool {
    character.is_alphanumeric() || "_.".contains(character)
}
