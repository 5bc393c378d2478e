//! What an operator works on: a value, a name, a call, a `case`, or an expression in parentheses.

use txnstore_core::{DataType, Result, Value, quoted};

use super::{Level, Parser};
use crate::expression::Place;
use crate::sql::constants::read_text;
use crate::sql::interval::Interval;
use crate::sql::syntax::{Form, Operator, Syntax};
use crate::sql::tokens::Token;
use crate::sql::type_names;

/// A column of such a name needs quotes.
const RESERVED: &str = "and as between case distinct else end from ilike in is like not or select then when where";

impl Parser {
    pub(super) fn operand(&mut self) -> Result<Syntax> {
        let place = self.place();
        let form = match self.peek().clone() {
            Token::Word(word) => return self.beginning_with_word(&place, word),
            Token::QuotedName(_) => return self.name(&place),
            Token::Symbol("(") => {
                self.advance();
                let inner = self.expression()?;
                return self.require(")").map(|()| inner);
            }
            Token::Number(digits) => Form::Literal(Some(number(&digits).map_err(|error| place.locate(error))?)),
            Token::Text(text) => Form::Literal(Some(Value::String(text))),
            Token::Bytes(digits) => {
                Form::Literal(Some(bytes(&digits).ok_or_else(|| place.error("bytes are pairs of hexadecimal digits"))?))
            }
            Token::Parameter(name) => Form::Parameter(name),
            Token::Symbol(_) | Token::End => return Err(self.expected("a value")),
        };
        self.advance();
        Syntax::new(&place, form, Vec::new())
    }

    fn beginning_with_word(&mut self, place: &Place, word: String) -> Result<Syntax> {
        let word = word.to_ascii_lowercase();
        let form = match (word.as_str(), self.ahead(1)) {
            ("null", _) => Form::Literal(None),
            ("true" | "false", _) => Form::Literal(Some(Value::Boolean(word == "true"))),
            ("current_date" | "current_timestamp", next) if *next != Token::Symbol("(") => Form::Call(word),
            ("case", _) => return self.case(place),
            ("select", _) => return Err(place.error("a subquery cannot be used here; give its values as a parameter")),
            _ if RESERVED.split(' ').any(|reserved| reserved == word) => return Err(self.expected("a value")),
            ("interval", Token::Text(_) | Token::Number(_) | Token::Parameter(_) | Token::Symbol("(")) => {
                return self.interval(place);
            }
            (_, Token::Symbol("(")) => return self.call(place, word),
            (_, Token::Text(_)) => return self.typed_literal(place),
            ("timestamp", Token::Word(next)) if next.to_ascii_lowercase().starts_with("with") => {
                return self.typed_literal(place);
            }
            _ => return self.name(place),
        };
        self.advance();
        Syntax::new(place, form, Vec::new())
    }

    fn name(&mut self, place: &Place) -> Result<Syntax> {
        let mut names = vec![self.name_after_dot()?];
        while self.take(".") {
            names.push(self.name_after_dot()?);
        }
        Syntax::new(place, Form::Name(names), Vec::new())
    }

    /// There, even a keyword is a name.
    pub(super) fn name_after_dot(&mut self) -> Result<String> {
        let (Token::Word(name) | Token::QuotedName(name)) = self.peek().clone() else {
            return Err(self.expected("a name"));
        };
        self.advance();
        Ok(name)
    }

    fn case(&mut self, place: &Place) -> Result<Syntax> {
        self.require("case")?;
        let mut parts = Vec::new();
        let has_subject = !self.take("when");
        if has_subject {
            parts.push(self.expression()?);
            self.require("when")?;
        }
        loop {
            parts.push(self.expression()?);
            self.require("then")?;
            parts.push(self.expression()?);
            if !self.take("when") {
                break;
            }
        }
        parts.push(if self.take("else") {
            self.expression()?
        } else {
            Syntax::new(place, Form::Literal(None), Vec::new())?
        });
        self.require("end")?;
        Syntax::new(place, Form::Case { has_subject }, parts)
    }

    fn call(&mut self, place: &Place, name: String) -> Result<Syntax> {
        self.advance();
        if !["cast", "try_cast", "extract", "position", "substring"].contains(&name.as_str()) {
            return Syntax::new(place, Form::Call(name), self.list()?);
        }
        self.require("(")?;
        let (form, parts) = match name.as_str() {
            "extract" => {
                let part =
                    Syntax::new(&self.place(), Form::Literal(Some(Value::String(self.name_after_dot()?))), Vec::new())?;
                self.require("from")?;
                (Form::Call("date_part".into()), vec![part, self.expression()?])
            }
            "position" => {
                let wanted = self.tighter_than(Level::Membership)?;
                self.require("in")?;
                (Form::Call("strpos".into()), vec![self.expression()?, wanted])
            }
            "substring" => {
                let text = self.expression()?;
                if !self.take("from") {
                    return Syntax::new(place, Form::Call(name), self.rest_of_list(text)?);
                }
                let mut parts = vec![text, self.expression()?];
                parts.extend(self.take("for").then(|| self.expression()).transpose()?);
                (Form::Call(name), parts)
            }
            _ => {
                let value = self.expression()?;
                self.require("as")?;
                (Form::Cast { to: self.data_type()?, is_try: name == "try_cast" }, vec![value])
            }
        };
        self.require(")")?;
        Syntax::new(place, form, parts)
    }

    /// Such as `date '2025-03-01'`. Unlike a cast it keeps every digit, and a timestamp keeps its zone.
    fn typed_literal(&mut self, place: &Place) -> Result<Syntax> {
        let to = self.data_type()?;
        let Token::Text(text) = self.peek().clone() else { return Err(self.expected("text in single quotes")) };
        self.advance();
        let instant = || read_text(&text, &DataType::timestamp(txnstore_core::TimeUnit::Nanosecond, Some("UTC")));
        let value = match to {
            DataType::Timestamp(_, None) => instant().or_else(|_| read_text(&text, &to)),
            DataType::Timestamp(..) | DataType::Time(_) | DataType::Decimal { .. } => read_text(&text, &to),
            _ => {
                let text = Syntax::new(place, Form::Literal(Some(Value::String(text))), Vec::new())?;
                return Syntax::new(place, Form::Cast { to, is_try: false }, vec![text]);
            }
        };
        Syntax::new(place, Form::Literal(Some(value.map_err(|error| place.locate(error))?)), Vec::new())
    }

    /// `interval '1 day 2 hours'`, `interval 3 day`, or `interval (n) day`.
    fn interval(&mut self, place: &Place) -> Result<Syntax> {
        self.require("interval")?;
        let count = match self.peek().clone() {
            Token::Text(count) | Token::Number(count) => Ok(count).inspect(|_| drop(self.advance())),
            _ => Err(self.operand()?),
        };
        let unit = match self.peek().clone() {
            Token::Word(word) if Interval::is_unit(&word) => Some(word).inspect(|_| drop(self.advance())),
            _ => None,
        };
        let parsed = |count: &str| {
            let text = [count, unit.as_deref().unwrap_or_default()].join(" ");
            Syntax::new(place, Form::Interval(text.trim().parse().map_err(|error| place.locate(error))?), Vec::new())
        };
        match count {
            Ok(count) => parsed(&count),
            Err(_) if unit.is_none() => Err(self.expected("a unit, such as day")),
            Err(count) => Syntax::new(place, Form::Arithmetic(Operator::Multiply), vec![parsed("1")?, count]),
        }
    }

    pub(super) fn data_type(&mut self) -> Result<DataType> {
        let place = self.place();
        if let Some((_, data_type)) = type_names::phrases().into_iter().find(|(phrase, _)| self.take(phrase)) {
            return Ok(data_type);
        }
        let Token::Word(name) = self.peek().clone() else { return Err(self.expected("a type")) };
        self.advance();
        let mut sizes = Vec::new();
        if self.take("(") {
            while sizes.is_empty() || self.take(",") {
                let Token::Number(size) = self.peek().clone() else { return Err(self.expected("a number")) };
                self.advance();
                sizes.push(size);
            }
            self.require(")")?;
        }
        type_names::named(&name, &sizes).map_err(|error| place.locate(error))
    }
}

/// With an exponent it is a double, and otherwise exact.
fn number(digits: &str) -> Result<Value> {
    match digits.parse() {
        Ok(integer) => Ok(Value::Integer(integer)),
        Err(_) if digits.contains(['e', 'E']) => read_text(digits, &DataType::Float64),
        Err(_) => digits
            .parse()
            .map(Value::Decimal)
            .map_err(|_| txnstore_core::Error::invalid(format!("{} has too many digits", quoted(digits)))),
    }
}

fn bytes(digits: &str) -> Option<Value> {
    let digits = digits.chars().map(|digit| digit.to_digit(16)).collect::<Option<Vec<_>>>()?;
    (digits.len() % 2 == 0)
        .then(|| Value::Binary(digits.chunks(2).map(|pair| (16 * pair[0] + pair[1]) as u8).collect()))
}
