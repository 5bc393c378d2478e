//! Users' text in a form that a terminal or a log shows, and does not obey.

use std::borrow::Cow;
use std::fmt::Write;

/// Control characters, line separators, and the marks that reorder the text around them.
fn is_obeyed(character: char) -> bool {
    character.is_control()
        || matches!(character, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// One line, with such characters written as escapes.
pub fn text(text: &str) -> Cow<'_, str> {
    if !text.contains(is_obeyed) {
        return text.into();
    }
    let mut escaped = String::new();
    for character in text.chars() {
        match is_obeyed(character) {
            true => escaped.extend(character.escape_default()),
            false => escaped.push(character),
        }
    }
    escaped.into()
}

/// One line of JSON, in which those that JSON allows bare are escaped too.
pub fn json(value: &serde_json::Value) -> String {
    line_of_json(&value.to_string())
}

pub fn line_of_json(line: &str) -> String {
    let mut escaped = String::new();
    for character in line.chars() {
        match is_obeyed(character) {
            true => drop(write!(escaped, "\\u{:04x}", u32::from(character))),
            false => escaped.push(character),
        }
    }
    escaped
}
