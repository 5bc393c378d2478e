//! JSON as users give it.

use std::ops::Range;

use serde::de::IgnoredAny;
use serde_json::{Value as Json, json};

use crate::error::{Error, Result};

/// Parses it, keeping the type that each number is spelled with. No text at all is null.
pub fn parse(mut text: Vec<u8>) -> Result<Json> {
    if text.is_empty() {
        return Ok(Json::Null);
    }
    keep_integers(&mut text)?;
    serde_json::from_slice(&text).map_err(|cause| match cause.to_string() {
        cause if cause.starts_with("recursion limit") => Error::invalid("the JSON is nested too deeply"),
        cause => Error::invalid(format!("the JSON is not valid: {cause}")),
    })
}

/// Holds the digits of a number in what [`parse_keeping_digits`] gives.
pub const DIGITS: &str = "\0digits";

/// As [`parse`], with each number as an object that has its text under [`DIGITS`], so that none is rounded.
pub fn parse_keeping_digits(text: &str) -> Result<Json> {
    // For the place of a syntax error in the user's own text.
    serde_json::from_str::<IgnoredAny>(text)
        .map_err(|cause| Error::invalid(format!("the JSON is not valid: {cause}")))?;
    let (mut marked, mut copied) = (String::new(), 0);
    for number in numbers(text.as_bytes()) {
        marked += &text[copied..number.start];
        copied = number.end;
        marked += &json!({DIGITS: &text[number]}).to_string();
    }
    parse((marked + &text[copied..]).into())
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

fn numbers(text: &[u8]) -> impl Iterator<Item = Range<usize>> {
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
        return Err(Error::invalid(format!("the integer {number:.40} does not fit in 64 bits")));
    }
    Ok(())
}
