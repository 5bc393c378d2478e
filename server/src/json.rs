//! JSON as users give it.

use serde_json::Value as Json;
use txnstore::{Error, Result};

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

/// serde_json would make a float of `-0`, and of an integer that is too wide.
fn keep_integers(text: &mut [u8]) -> Result<()> {
    let mut at = 0;
    while let Some(&first) = text.get(at) {
        let rest = &mut text[at..];
        at += match first {
            b'"' => length_of_string(rest),
            b'-' | b'0'..=b'9' => {
                let length = rest.iter().take_while(|byte| b"0123456789+-.eE".contains(byte)).count();
                keep_integer(&mut rest[..length])?;
                length
            }
            _ => 1,
        };
    }
    Ok(())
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
