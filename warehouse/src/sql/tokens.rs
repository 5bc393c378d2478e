//! Cuts SQL into words, values and symbols.

use std::fmt;

use txnstore_core::{Result, quoted};

use crate::expression::Place;

/// The longer ones first.
const SYMBOLS: [&str; 21] =
    ["<=", ">=", "<>", "!=", "==", "||", "::", "=", "<", ">", "+", "-", "*", "/", "%", "(", ")", "[", "]", ",", "."];

#[derive(Clone, PartialEq)]
pub(super) enum Token {
    /// A keyword or a name.
    Word(String),
    QuotedName(String),
    Text(String),
    /// The hexadecimal digits of `x'…'`.
    Bytes(String),
    Number(String),
    Parameter(String),
    Symbol(&'static str),
    End,
}

impl fmt::Display for Token {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Word(text) | Self::Number(text) => f.write_str(&quoted(text)),
            Self::QuotedName(name) => write!(f, "the name {}", quoted(name)),
            Self::Text(text) | Self::Bytes(text) => write!(f, "the text {}", quoted(text)),
            Self::Parameter(name) => write!(f, "the parameter {}", quoted(name)),
            Self::Symbol(symbol) => f.write_str(&quoted(symbol)),
            Self::End => f.write_str("the end"),
        }
    }
}

/// Each with its offset. The last is the end.
pub(super) fn tokens(text: &str, start: &Place) -> Result<Vec<(Token, usize)>> {
    let (mut rest, mut tokens) = (text, Vec::new());
    loop {
        rest = rest.trim_start();
        let offset = text.len() - rest.len();
        let refuse = |why: &str| start.at(offset).error(why);
        if let Some(comment) = rest.strip_prefix("--") {
            rest = comment.find(['\n', '\r']).map_or("", |end| &comment[end..]);
        } else if let Some(comment) = rest.strip_prefix("/*") {
            let (inside, after) = comment.split_once("*/").ok_or_else(|| refuse("this comment has no end"))?;
            // Dialects disagree on where such a comment ends.
            rest = if inside.contains("/*") { return Err(refuse("a comment cannot hold another")) } else { after };
        } else {
            let token;
            (token, rest) = next(rest).map_err(|why| refuse(&why))?;
            tokens.push((token, offset));
            if offset == text.len() {
                return Ok(tokens);
            }
        }
    }
}

/// The first token, and the text after it.
fn next(text: &str) -> Result<(Token, &str), String> {
    let Some(first) = text.chars().next() else { return Ok((Token::End, text)) };
    let after = &text[first.len_utf8()..];
    match first {
        '\'' => between_quotes(after, '\'', Token::Text),
        '"' => between_quotes(after, '"', Token::QuotedName),
        'x' | 'X' if after.starts_with('\'') => between_quotes(&after[1..], '\'', Token::Bytes),
        '$' => match word(after) {
            ("", _) => Err("a parameter needs a name, as in $day".into()),
            (name, rest) => Ok((Token::Parameter(name.into()), rest)),
        },
        '0'..='9' => number(text),
        '.' if after.starts_with(|next: char| next.is_ascii_digit()) => number(text),
        _ if is_in_word(first) => {
            let (word, rest) = word(text);
            Ok((Token::Word(word.into()), rest))
        }
        _ => match SYMBOLS.into_iter().find(|symbol| text.starts_with(symbol)) {
            Some(symbol) => Ok((Token::Symbol(symbol), &text[symbol.len()..])),
            None => Err(format!("{} has no meaning here{}", quoted(&first.to_string()), advice_on(first))),
        },
    }
}

fn advice_on(character: char) -> &'static str {
    match character {
        '?' | ':' | '@' => "; a parameter is written $name",
        '`' => "; put a name in double quotes",
        '&' | '|' | '!' => "; write and, or, not",
        '~' => "; write not, or for a pattern like",
        '‘' | '’' | '“' | '”' => "; use straight quotes",
        ';' => "; give one expression, and no statement",
        _ => "",
    }
}

fn is_in_word(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}

fn word(text: &str) -> (&str, &str) {
    text.split_at(text.find(|character| !is_in_word(character)).unwrap_or(text.len()))
}

/// Inside, two quotes stand for one.
fn between_quotes(mut text: &str, quote: char, token: fn(String) -> Token) -> Result<(Token, &str), String> {
    let mut inside = String::new();
    loop {
        let (part, rest) = text.split_once(quote).ok_or_else(|| format!("this {quote} is never closed"))?;
        inside.push_str(part);
        let Some(more) = rest.strip_prefix(quote) else { return Ok((token(inside), rest)) };
        inside.push(quote);
        text = more;
    }
}

fn number(text: &str) -> Result<(Token, &str), String> {
    fn after_digits(text: &str) -> &str {
        text.trim_start_matches(|character: char| character.is_ascii_digit())
    }
    let mut rest = after_digits(text);
    rest = rest.strip_prefix('.').map_or(rest, after_digits);
    if let Some(exponent) = rest.strip_prefix(['e', 'E']) {
        let digits = exponent.strip_prefix(['+', '-']).unwrap_or(exponent);
        rest = if after_digits(digits) == digits { rest } else { after_digits(digits) };
    }
    let (number, trailing) = (&text[..text.len() - rest.len()], word(rest).0);
    match trailing.is_empty() {
        true => Ok((Token::Number(number.into()), rest)),
        false => {
            Err(format!("{} is not a number; put such a name in double quotes", quoted(&[number, trailing].concat())))
        }
    }
}
