//! Users' text in a form that a terminal or a log shows, and does not obey.

/// Control characters, line separators, and the marks that reorder the text around them.
fn is_obeyed(character: char) -> bool {
    character.is_control()
        || matches!(character, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

fn escaped(text: &str, escape: fn(char) -> String) -> String {
    let mut escaped = String::with_capacity(text.len());
    for character in text.chars() {
        match is_obeyed(character) {
            true => escaped += &escape(character),
            false => escaped.push(character),
        }
    }
    escaped
}

/// One line, with such characters written as escapes.
pub fn text(text: &str) -> String {
    escaped(text, |character| character.escape_default().to_string())
}

/// One line of JSON, in which those that JSON allows bare are escaped too.
pub fn json(value: &serde_json::Value) -> String {
    line_of_json(&value.to_string())
}

pub fn line_of_json(line: &str) -> String {
    escaped(line, |character| format!("\\u{:04x}", u32::from(character)))
}
