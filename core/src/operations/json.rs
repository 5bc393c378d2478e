//! JSON as users give it.

use std::fmt;
use std::ops::Range;

use serde::Deserializer;
use serde::de::{self, DeserializeSeed, MapAccess, SeqAccess, Visitor};
use serde_json::Value as Json;

use crate::error::{Error, Result};
use crate::limits;

/// Parses it, keeping the type that each number is spelled with. No text at all is null.
pub fn parse(text: Vec<u8>) -> Result<Json> {
    serde_json::from_slice(&checked(text)?).map_err(not_valid)
}

/// The same JSON, once it is known to be sound and to hold no list that is too long for any call.
pub(super) fn checked(mut text: Vec<u8>) -> Result<Vec<u8>> {
    if text.is_empty() {
        return Ok(b"null".into());
    }
    keep_integers(&mut text)?;
    check_syntax(&text, limits::LONGEST_LIST).map(|()| text)
}

/// It keeps nothing of what it reads.
pub(super) fn check_syntax(text: &[u8], most_items: usize) -> Result<()> {
    let mut input = serde_json::Deserializer::from_slice(text);
    let mut check = Check { most_items, refusal: None };
    let checked = check.deserialize(&mut input).and_then(|()| input.end());
    checked.map_err(|cause| check.refusal.unwrap_or_else(|| not_valid(cause)))
}

fn not_valid(cause: serde_json::Error) -> Error {
    match cause.to_string() {
        cause if cause.starts_with("recursion limit") => Error::invalid("the JSON is nested too deeply"),
        cause => Error::invalid(format!("the JSON is not valid: {cause}")),
    }
}

/// For [`IgnoredAny`], `serde_json` would not look at depth, at the range of numbers or inside strings.
struct Check {
    most_items: usize,
    refusal: Option<Error>,
}

impl Check {
    fn count<E: de::Error>(&mut self, mut next: impl FnMut(&mut Self) -> Result<bool, E>) -> Result<(), E> {
        let mut count = 0;
        while next(self)? {
            count += 1;
            limits::check_items(count, self.most_items).map_err(|refusal| E::custom(self.refusal.insert(refusal)))?;
        }
        Ok(())
    }
}

impl<'de> DeserializeSeed<'de> for &mut Check {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, input: D) -> Result<(), D::Error> {
        input.deserialize_any(self)
    }
}

macro_rules! accept {
    ($($visit:ident($($type:ty)?)),*) => {$(
        fn $visit<E>(self $(, _: $type)?) -> Result<(), E> {
            Ok(())
        }
    )*};
}

impl<'de> Visitor<'de> for &mut Check {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("JSON")
    }

    accept!(visit_unit(), visit_bool(bool), visit_i64(i64), visit_u64(u64), visit_f64(f64), visit_str(&str));

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<(), A::Error> {
        self.count(|check| Ok(items.next_element_seed(check)?.is_some()))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<(), A::Error> {
        self.count(|check| match entries.next_key_seed(&mut *check)? {
            Some(()) => entries.next_value_seed(check).map(|()| true),
            None => Ok(false),
        })
    }
}

/// serde_json would make a float of `-0`, and of an integer that is too wide.
fn keep_integers(text: &mut [u8]) -> Result<()> {
    let mut at = 0;
    while let Some(number) = next_number(text, at) {
        at = number.end;
        keep_integer(&mut text[number])?;
    }
    Ok(())
}

/// Where each number is in a JSON text.
pub fn numbers(text: &[u8]) -> impl Iterator<Item = Range<usize>> {
    std::iter::successors(next_number(text, 0), |last| next_number(text, last.end))
}

fn next_number(text: &[u8], mut at: usize) -> Option<Range<usize>> {
    loop {
        match text.get(at)? {
            b'"' => at += length_of_string(&text[at..]),
            b'-' | b'0'..=b'9' => {
                return Some(at..at + text[at..].iter().take_while(|byte| b"0123456789+-.eE".contains(byte)).count());
            }
            _ => at += 1,
        }
    }
}

fn length_of_string(text: &[u8]) -> usize {
    let mut at = 1;
    while let Some(&byte) = text.get(at).filter(|byte| **byte != b'"') {
        at += if byte == b'\\' { 2 } else { 1 };
    }
    at + 1
}

fn keep_integer(literal: &mut [u8]) -> Result<()> {
    if literal == b"-0" {
        literal[0] = b' ';
    }
    let number = String::from_utf8_lossy(literal);
    let is_integer = literal.len() > 1 && literal[1..].iter().all(u8::is_ascii_digit) && literal[0] != b' ';
    if is_integer && number.parse::<i64>().is_err() && number.parse::<u64>().is_err() {
        let rest = if number.len() > 40 { "…" } else { "" };
        return Err(Error::invalid(format!("the integer {number:.40}{rest} does not fit in 64 bits")));
    }
    Ok(())
}
