//! Hive's two kinds of pattern. In both, `.*` is any text and `.` any character.

use crate::prelude::*;

#[derive(Clone, Copy, PartialEq)]
enum Piece {
    AnyText,
    AnyCharacter,
    Exactly(char),
}

/// Choices, of which one must match the whole text.
pub(super) struct Pattern(Vec<Vec<Piece>>);

impl Pattern {
    /// For names, which are in lower case: `*` is any text too, and `|` separates choices.
    pub fn of_names(pattern: Option<&str>) -> Result<Self> {
        let pattern = pattern.unwrap_or("*");
        limits::check_text("the pattern", pattern, 16 * limits::TEXT_BYTES)?;
        Ok(Self(pattern.to_lowercase().split('|').map(|choice| pieces(choice.trim(), '*', '.')).collect()))
    }

    /// For a filter's `like`, which also takes SQL's `%` and `_`.
    pub fn like(pattern: &str) -> Result<Self> {
        limits::check_text("the pattern", pattern, limits::TEXT_BYTES)?;
        // This is how Hive 4.1 lists tables by a pattern.
        if let Some(names) = pattern.strip_prefix("(?i)") {
            return Self::of_names(Some(names));
        }
        Ok(Self(vec![pieces(pattern, '%', '_')]))
    }

    pub fn matches(&self, text: &str) -> bool {
        let text: Vec<_> = text.chars().collect();
        self.0.iter().any(|pieces| matches(pieces, &text))
    }
}

fn pieces(pattern: &str, any_text: char, any_character: char) -> Vec<Piece> {
    let (mut pieces, mut rest) = (Vec::new(), pattern.chars().peekable());
    while let Some(character) = rest.next() {
        pieces.push(match character {
            '\\' => Piece::Exactly(rest.next().unwrap_or('\\')),
            '.' if rest.next_if_eq(&'*').is_some() => Piece::AnyText,
            _ if character == any_text => Piece::AnyText,
            _ if character == '.' || character == any_character => Piece::AnyCharacter,
            _ => Piece::Exactly(character),
        });
    }
    pieces
}

/// Only the latest "any text" is ever lengthened, so no pattern takes exponential time.
fn matches(pieces: &[Piece], text: &[char]) -> bool {
    let (mut piece, mut at, mut retry) = (0, 0, None);
    while at < text.len() {
        match (pieces.get(piece), retry) {
            (Some(Piece::AnyText), _) => (piece, retry) = (piece + 1, Some((piece + 1, at))),
            (Some(next), _) if [Piece::AnyCharacter, Piece::Exactly(text[at])].contains(next) => {
                (piece, at) = (piece + 1, at + 1);
            }
            (_, Some((after, from))) => (piece, at, retry) = (after, from + 1, Some((after, from + 1))),
            (_, None) => return false,
        }
    }
    pieces[piece..].iter().all(|piece| *piece == Piece::AnyText)
}
