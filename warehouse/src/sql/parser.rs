//! From tokens to syntax, with PostgreSQL's precedence.

mod operands;

use txnstore_core::{Error, ErrorKind, Result, Value, limits, quoted};

use super::syntax::{Form, Operator, Syntax, check_depth};
use super::tokens::{Token, tokens};
use crate::expression::{Comparison, Place};

/// `argument` is what errors call the text.
pub(crate) fn parse(argument: &str, text: &str) -> Result<Syntax> {
    if text.len() > limits::SQL_BYTES {
        let (length, limit) = (text.len(), limits::SQL_BYTES);
        let message = format!("{argument} is {length} bytes long; the limit is {limit}. Give long lists as parameters");
        return Err(Error::new(ErrorKind::LimitExceeded, message).with("limit", limit));
    }
    let start = Place::start(argument, text);
    let mut parser = Parser { tokens: tokens(text, &start)?, start, next: 0, depth: 0 };
    let whole = parser.expression()?;
    if *parser.peek() == Token::End { Ok(whole) } else { Err(parser.expected("an operator, or the end")) }
}

/// How tightly an operator binds, from the loosest.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Level {
    Whole,
    Or,
    And,
    Not,
    Is,
    Comparison,
    Membership,
    Concatenation,
    Sum,
    Product,
    Zone,
    Sign,
    Suffix,
}

struct Parser {
    start: Place,
    tokens: Vec<(Token, usize)>,
    next: usize,
    depth: usize,
}

impl Parser {
    fn peek(&self) -> &Token {
        self.ahead(0)
    }

    fn ahead(&self, by: usize) -> &Token {
        self.tokens.get(self.next + by).map_or(&Token::End, |(token, _)| token)
    }

    fn place(&self) -> Place {
        self.start.at(self.tokens[self.next].1)
    }

    /// It stays at the end.
    fn advance(&mut self) -> Token {
        let token = self.peek().clone();
        self.next = (self.next + 1).min(self.tokens.len() - 1);
        token
    }

    /// Passes over these keywords or symbols, which have spaces between them, if they come next.
    fn take(&mut self, phrase: &str) -> bool {
        let is_next = phrase.split(' ').enumerate().all(|(place, wanted)| match self.ahead(place) {
            Token::Word(word) => word.eq_ignore_ascii_case(wanted),
            Token::Symbol(symbol) => *symbol == wanted,
            _ => false,
        });
        self.next += if is_next { phrase.split(' ').count() } else { 0 };
        is_next
    }

    fn require(&mut self, phrase: &str) -> Result<()> {
        if self.take(phrase) { Ok(()) } else { Err(self.expected(&quoted(phrase))) }
    }

    fn expected(&self, what: &str) -> Error {
        self.place().error(format!("expected {what}, and found {}", self.peek()))
    }

    fn expression(&mut self) -> Result<Syntax> {
        self.tighter_than(Level::Whole)
    }

    fn tighter_than(&mut self, level: Level) -> Result<Syntax> {
        self.depth += 1;
        check_depth(&self.place(), self.depth)?;
        let mut left = self.prefixed()?;
        while let Some(own) = self.next_level().filter(|own| *own > level) {
            left = self.operation(left, own)?;
        }
        self.depth -= 1;
        Ok(left)
    }

    fn prefixed(&mut self) -> Result<Syntax> {
        let place = self.place();
        if self.take("not") {
            return Syntax::new(&place, Form::Not, vec![self.tighter_than(Level::Not)?]);
        }
        if self.take("+") {
            let zero = Syntax::new(&place, Form::Literal(Some(Value::Integer(0))), Vec::new())?;
            return Syntax::new(
                &place,
                Form::Arithmetic(Operator::Subtract),
                vec![self.tighter_than(Level::Sign)?, zero],
            );
        }
        if !self.take("-") {
            return self.operand();
        }
        let operand = self.tighter_than(Level::Sign)?;
        let negative = match &operand.form {
            Form::Literal(Some(Value::Float(float))) => Some(Form::Literal(Some(Value::Float(-float)))),
            Form::Literal(Some(number)) => number.negated().map(|number| Form::Literal(Some(number))),
            Form::Interval(interval) => Some(Form::Interval(interval.negated())),
            _ => None,
        };
        match negative {
            Some(constant) => Syntax::new(&place, constant, Vec::new()),
            None => Syntax::new(&place, Form::Negate, vec![operand]),
        }
    }

    /// That of the operator that comes next, if one does.
    fn next_level(&self) -> Option<Level> {
        let word = match self.peek() {
            Token::Word(word) => &word.to_ascii_lowercase(),
            Token::Symbol(symbol) => *symbol,
            _ => return None,
        };
        Some(match word {
            "or" => Level::Or,
            "and" => Level::And,
            "is" => Level::Is,
            "=" | "==" | "<>" | "!=" | "<" | "<=" | ">" | ">=" => Level::Comparison,
            "not" | "in" | "between" | "like" | "ilike" => Level::Membership,
            "||" => Level::Concatenation,
            "+" | "-" => Level::Sum,
            "*" | "/" | "%" => Level::Product,
            "at" => Level::Zone,
            "::" | "[" | "." => Level::Suffix,
            _ => return None,
        })
    }

    fn operation(&mut self, left: Syntax, level: Level) -> Result<Syntax> {
        let place = self.place();
        let form = match level {
            Level::Or => return self.run_of(left, "or", Form::Or, level),
            Level::And => return self.run_of(left, "and", Form::And, level),
            Level::Is => return self.test(left),
            Level::Membership => return self.membership(left),
            Level::Suffix => return self.suffix(left),
            Level::Zone => self.require("at time zone").map(|()| Form::AtTimeZone)?,
            _ => match self.advance() {
                Token::Symbol("=" | "==") => Form::Compare(Comparison::EQUAL),
                Token::Symbol("<>" | "!=") => Form::Compare(Comparison::UNEQUAL),
                Token::Symbol("<") => Form::Compare(Comparison::LESS),
                Token::Symbol("<=") => Form::Compare(Comparison::AT_MOST),
                Token::Symbol(">") => Form::Compare(Comparison::GREATER),
                Token::Symbol(">=") => Form::Compare(Comparison::AT_LEAST),
                Token::Symbol("+") => Form::Arithmetic(Operator::Add),
                Token::Symbol("-") => Form::Arithmetic(Operator::Subtract),
                Token::Symbol("*") => Form::Arithmetic(Operator::Multiply),
                Token::Symbol("/") => Form::Arithmetic(Operator::Divide),
                Token::Symbol("%") => Form::Arithmetic(Operator::Remainder),
                _ => Form::Concatenate,
            },
        };
        let right = self.tighter_than(level)?;
        if level == Level::Comparison && self.next_level() == Some(level) {
            return Err(self.place().error("comparisons cannot be chained; join them with and"));
        }
        Syntax::new(&place, form, vec![left, right])
    }

    fn run_of(&mut self, first: Syntax, word: &str, form: Form, level: Level) -> Result<Syntax> {
        let (place, mut parts) = (self.place(), vec![first]);
        while self.take(word) {
            parts.push(self.tighter_than(level)?);
        }
        Syntax::new(&place, form, parts)
    }

    /// `is null`, `is true` and `is false` are all ways to say `is not distinct from`.
    fn test(&mut self, left: Syntax) -> Result<Syntax> {
        let place = self.place();
        self.require("is")?;
        let has_not = self.take("not");
        let constants = [("null", None), ("true", Some(true.into())), ("false", Some(false.into()))];
        let (right, is_distinct) = match constants.into_iter().find(|(word, _)| self.take(word)) {
            Some((_, value)) => (Syntax::new(&place, Form::Literal(value), Vec::new())?, has_not),
            None if self.take("distinct from") => (self.tighter_than(Level::Is)?, !has_not),
            None => return Err(self.expected("null, true, false or distinct from")),
        };
        negated_if(!is_distinct, Syntax::new(&place, Form::IsDistinct, vec![left, right])?)
    }

    fn membership(&mut self, left: Syntax) -> Result<Syntax> {
        let (place, has_not, mut parts) = (self.place(), self.take("not"), vec![left]);
        let form = if self.take("between") {
            parts.push(self.tighter_than(Level::Membership)?);
            self.require("and")?;
            parts.push(self.tighter_than(Level::Membership)?);
            Form::Between
        } else if self.take("in") {
            match self.peek() {
                Token::Parameter(_) => parts.push(self.operand()?),
                Token::Symbol("(") => parts.extend(self.list()?),
                _ => return Err(self.expected("a list in parentheses, or a parameter")),
            }
            Form::In
        } else if let Some(word) = ["like", "ilike"].into_iter().find(|word| self.take(word)) {
            parts.push(self.tighter_than(Level::Membership)?);
            if self.take("escape") {
                parts.push(self.tighter_than(Level::Membership)?);
            }
            Form::Like { ignores_case: word == "ilike" }
        } else {
            return Err(self.expected("in, between, like or ilike"));
        };
        negated_if(has_not, Syntax::new(&place, form, parts)?)
    }

    fn suffix(&mut self, left: Syntax) -> Result<Syntax> {
        let place = self.place();
        match self.advance() {
            Token::Symbol("::") => Syntax::new(&place, Form::Cast { to: self.data_type()?, is_try: false }, vec![left]),
            Token::Symbol("[") => {
                let index = self.expression()?;
                self.require("]")?;
                Syntax::new(&place, Form::Subscript, vec![left, index])
            }
            _ => Syntax::new(&place, Form::Field(self.name_after_dot()?), vec![left]),
        }
    }

    /// In parentheses, with commas between them.
    fn list(&mut self) -> Result<Vec<Syntax>> {
        self.require("(")?;
        if self.take(")") {
            return Ok(Vec::new());
        }
        let first = self.expression()?;
        self.rest_of_list(first)
    }

    fn rest_of_list(&mut self, first: Syntax) -> Result<Vec<Syntax>> {
        let mut items = vec![first];
        while self.take(",") {
            items.push(self.expression()?);
        }
        if self.take(")") { Ok(items) } else { Err(self.expected(r#""," or ")""#)) }
    }
}

fn negated_if(is_negated: bool, syntax: Syntax) -> Result<Syntax> {
    if is_negated { Syntax::new(&syntax.place.clone(), Form::Not, vec![syntax]) } else { Ok(syntax) }
}
