//! `like`, in which `%` stands for any characters and `_` for one.

use txnstore_core::{DataType, Error, Result, Value};

use super::functions::{Takes, checked};
use super::text::lower;
use crate::expression::{Call, Comparison, Expr, Function, Place};

/// The parts of a pattern between its `%`s.
struct Pattern(Vec<Part>);

/// Its texts, with a `_` between each two.
struct Part(Vec<String>);

impl Part {
    fn new() -> Self {
        Self(vec![String::new()])
    }

    /// What follows it, if the text begins with it.
    fn strip_from_start<'a>(&self, text: &'a str) -> Option<&'a str> {
        self.0[1..].iter().try_fold(text.strip_prefix(&self.0[0])?, |rest, literal| {
            rest.strip_prefix(|_| true)?.strip_prefix(literal)
        })
    }

    fn is_end_of(&self, text: &str) -> bool {
        let before =
            self.0[1..].iter().rev().try_fold(text, |rest, literal| rest.strip_suffix(literal)?.strip_suffix(|_| true));
        before.is_some_and(|before| before.ends_with(&self.0[0]))
    }

    /// What follows its first occurrence.
    fn skip_past<'a>(&self, mut text: &'a str) -> Option<&'a str> {
        loop {
            text = &text[text.find(&self.0[0])?..];
            match self.strip_from_start(text) {
                Some(rest) => return Some(rest),
                None => text = text.strip_prefix(|_| true)?,
            }
        }
    }
}

impl Pattern {
    fn new(text: &str, escape: Option<char>, ignores_case: bool) -> Result<Self> {
        let (mut parts, mut part, mut characters) = (Vec::new(), Part::new(), text.chars());
        while let Some(character) = characters.next() {
            let literal = match character {
                _ if Some(character) == escape => {
                    characters.next().ok_or_else(|| Error::invalid("a pattern cannot end with its escape character"))?
                }
                '%' => {
                    parts.push(std::mem::replace(&mut part, Part::new()));
                    continue;
                }
                '_' => {
                    part.0.push(String::new());
                    continue;
                }
                _ => character,
            };
            part.0
                .last_mut()
                .into_iter()
                .for_each(|text| text.push(if ignores_case { lower(literal) } else { literal }));
        }
        parts.push(part);
        Ok(Self(parts))
    }

    /// The earliest place for each part leaves the most for the rest, so nothing is ever tried again.
    fn matches(&self, text: &str) -> bool {
        let Some(rest) = self.0[0].strip_from_start(text) else { return false };
        match &self.0[1..] {
            [] => rest.is_empty(),
            [middle @ .., last] => {
                middle.iter().try_fold(rest, |rest, part| part.skip_past(rest)).is_some_and(|rest| last.is_end_of(rest))
            }
        }
    }
}

/// `arguments` are the text, the pattern, and any escape character.
pub(super) fn like(place: &Place, arguments: Vec<Expr>, ignores_case: bool) -> Result<Expr> {
    let mut arguments = checked(place, "like", &[Takes::Text; 3], arguments)?;
    let escape = match arguments.drain(2..).next().map(|escape| escape.as_value()) {
        None => None,
        Some(Some(Value::String(escape))) if escape.chars().count() <= 1 => escape.chars().next(),
        Some(_) => return Err(Error::invalid("an escape must be one character, and a constant")),
    };
    let kernel = move |call: &Call<'_>| {
        let (text, written, written_at) = (call.text(0), call.text(1), call.place(1));
        let mut last: Option<(usize, Pattern)> = None;
        call.booleans(|row| {
            let pattern = match last.take() {
                Some((place, pattern)) if place == written_at(row) => pattern,
                _ => Pattern::new(written(row), escape, ignores_case)?,
            };
            let (_, pattern) = last.insert((written_at(row), pattern));
            Ok(if ignores_case {
                pattern.matches(&String::from_iter(text(row).chars().map(lower)))
            } else {
                pattern.matches(text(row))
            })
        })
    };
    let matches = Expr::call(Function::new(place, kernel), arguments.clone(), DataType::Boolean)?;
    let Some(Value::String(written)) = arguments[1].as_value() else { return Ok(matches) };

    // As a range, its beginning can be judged by statistics.
    let Pattern(parts) = Pattern::new(&written, escape, ignores_case)?;
    let prefix = &parts[0].0[0];
    match &parts[..] {
        _ if ignores_case || prefix.is_empty() => Ok(matches),
        [first, last] if first.0.len() == 1 && last.0 == [""] => beginning_with(&arguments[0], prefix),
        _ => Expr::and(vec![beginning_with(&arguments[0], prefix)?, matches]),
    }
}

/// Text begins with a prefix just if it sorts from that up to the next text that is no longer.
pub(super) fn beginning_with(text: &Expr, prefix: &str) -> Result<Expr> {
    let compared = |comparison, bound: &str| {
        Expr::compare(comparison, text.clone(), Expr::of_value(&bound.into(), DataType::String)?)
    };
    let mut parts = vec![compared(Comparison::AT_LEAST, prefix)?];
    let mut past = prefix.trim_end_matches(char::MAX).to_owned();
    if let Some(next) = past.pop().and_then(|last| (last..=char::MAX).nth(1)) {
        past.push(next);
        parts.push(compared(Comparison::LESS, &past)?);
    }
    Expr::and(parts)
}
