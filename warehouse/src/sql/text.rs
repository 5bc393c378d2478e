//! The functions of text. They count characters, from 1.

use arrow_array::ArrayRef;
use txnstore_core::{DataType, Error, Result};

use super::casts::cast;
use super::family::Family;
use super::functions::Definition;
use super::functions::Takes::{Anything, Integer, Text};
use super::{like, nested};
use crate::expression::{Call, Expr, Function, Place};

pub(super) const FUNCTIONS: &[Definition] = &[
    Definition::new("lower", &[Text], |place, arguments| {
        giving_text(place, arguments, |call| each_character(call, lower))
    }),
    Definition::new("upper", &[Text], |place, arguments| {
        giving_text(place, arguments, |call| each_character(call, upper))
    }),
    Definition::new("length len char_length", &[Anything], length),
    Definition::new("trim", &[Text, Text], |place, arguments| {
        giving_text(place, arguments, |call| trim(call, true, true))
    })
    .last_is_optional(),
    Definition::new("ltrim", &[Text, Text], |place, arguments| {
        giving_text(place, arguments, |call| trim(call, true, false))
    })
    .last_is_optional(),
    Definition::new("rtrim", &[Text, Text], |place, arguments| {
        giving_text(place, arguments, |call| trim(call, false, true))
    })
    .last_is_optional(),
    Definition::new("substring substr", &[Text, Integer, Integer], |place, arguments| {
        giving_text(place, arguments, substring)
    })
    .last_is_optional(),
    Definition::new("left", &[Text, Integer], |place, arguments| giving_text(place, arguments, left)),
    Definition::new("right", &[Text, Integer], |place, arguments| giving_text(place, arguments, right)),
    Definition::new("replace", &[Text, Text, Text], |place, arguments| giving_text(place, arguments, replace)),
    Definition::new("split_part", &[Text, Text, Integer], |place, arguments| giving_text(place, arguments, split_part)),
    Definition::new("lpad", &[Text, Integer, Text], |place, arguments| {
        giving_text(place, arguments, |call| pad(call, true))
    }),
    Definition::new("rpad", &[Text, Integer, Text], |place, arguments| {
        giving_text(place, arguments, |call| pad(call, false))
    }),
    Definition::new("strpos instr", &[Text, Text], |place, arguments| {
        Expr::call(Function::new(place, position), arguments, DataType::Int64)
    }),
    Definition::new("starts_with", &[Text, Text], starts_with),
    Definition::new("ends_with", &[Text, Text], |place, arguments| {
        test(place, arguments, |text, end| text.ends_with(end))
    }),
];

fn giving_text(place: &Place, arguments: Vec<Expr>, kernel: fn(&Call<'_>) -> Result<ArrayRef>) -> Result<Expr> {
    Expr::call(Function::new(place, kernel), arguments, DataType::String)
}

fn test(place: &Place, arguments: Vec<Expr>, holds: fn(&str, &str) -> bool) -> Result<Expr> {
    let kernel = move |call: &Call<'_>| {
        let (text, other) = (call.text(0), call.text(1));
        call.booleans(|row| Ok(holds(text(row), other(row))))
    };
    Expr::call(Function::new(place, kernel), arguments, DataType::Boolean)
}

pub(super) fn contains(place: &Place, arguments: Vec<Expr>) -> Result<Expr> {
    test(place, arguments, |text, part| text.contains(part))
}

fn starts_with(place: &Place, arguments: Vec<Expr>) -> Result<Expr> {
    match arguments[1].as_value() {
        Some(txnstore_core::Value::String(prefix)) => like::beginning_with(&arguments[0], &prefix),
        _ => test(place, arguments, |text, prefix| text.starts_with(prefix)),
    }
}

/// `||`, or `concat`, which passes over NULL. Other values are made text first.
pub(super) fn concatenate(place: &Place, parts: Vec<Expr>, passes_over_null: bool) -> Result<Expr> {
    let as_text = |part: Expr| cast(place, part, &DataType::String, false);
    let kernel = |call: &Call<'_>| {
        let parts: Vec<_> =
            (0..call.arguments.len()).map(|part| (&call.arguments[part], call.place(part), call.text(part))).collect();
        call.texts(|row, all| {
            parts
                .iter()
                .filter(|(part, place, _)| part.is_valid(place(row)))
                .try_for_each(|(.., text)| all.push(text(row)))
        })
    };
    let function =
        if passes_over_null { Function::new(place, kernel).taking_nulls() } else { Function::new(place, kernel) };
    Expr::call(function, parts.into_iter().map(as_text).collect::<Result<_>>()?, DataType::String)
}

/// Each character has one counterpart, as in DuckDB and PostgreSQL.
pub(super) fn lower(character: char) -> char {
    character.to_lowercase().next().unwrap_or(character)
}

fn upper(character: char) -> char {
    let mut capitals = character.to_uppercase();
    match (capitals.next(), capitals.next()) {
        (Some(capital), None) => capital,
        _ if character == 'ß' => 'ẞ',
        _ => character,
    }
}

fn each_character(call: &Call<'_>, change: fn(char) -> char) -> Result<ArrayRef> {
    let text = call.text(0);
    call.texts(|row, all| text(row).chars().try_for_each(|character| all.push_char(change(character))))
}

fn length(place: &Place, arguments: Vec<Expr>) -> Result<Expr> {
    let kernel = match &arguments[0].data_type {
        DataType::List(_) | DataType::FixedSizeList(..) | DataType::Map(..) => nested::length,
        text if matches!(Family::of(text), Family::Text | Family::Null) => |call: &Call<'_>| {
            let text = call.text(0);
            call.integers(|row| characters(text(row)))
        },
        other => return Err(Error::invalid(format!("a value of type {other} has no length"))),
    };
    Expr::call(Function::new(place, kernel), arguments, DataType::Int64)
}

fn characters(text: &str) -> i64 {
    text.chars().count() as i64
}

/// By default it removes spaces of any width, and not tabs or line breaks.
fn trim(call: &Call<'_>, at_start: bool, at_end: bool) -> Result<ArrayRef> {
    let (text, chosen) = (call.text(0), (call.arguments.len() > 1).then(|| call.text(1)));
    let is_space = |character: char| {
        character.is_whitespace() && !character.is_control() && !matches!(character, '\u{2028}' | '\u{2029}')
    };
    call.texts(|row, all| {
        let is_removed =
            |character| chosen.as_ref().map_or_else(|| is_space(character), |chosen| chosen(row).contains(character));
        let text = if at_start { text(row).trim_start_matches(is_removed) } else { text(row) };
        all.push(if at_end { text.trim_end_matches(is_removed) } else { text })
    })
}

/// The characters from one place up to another, counted from 0, as far as there are any.
fn between(text: &str, start: i64, end: i64) -> &str {
    let offset = |text: &str, place: i64| {
        let place = usize::try_from(place.max(0)).unwrap_or(usize::MAX);
        text.char_indices().nth(place).map_or(text.len(), |(offset, _)| offset)
    };
    let before_end = &text[..offset(text, end)];
    &before_end[offset(before_end, start)..]
}

/// A negative start counts from the end, and a negative length goes backwards.
fn substring(call: &Call<'_>) -> Result<ArrayRef> {
    let (text, start, length) = (call.text(0), call.count(1), (call.arguments.len() > 2).then(|| call.count(2)));
    call.texts(|row, all| {
        let start = if start(row) < 0 { characters(text(row)) + start(row) } else { start(row) - 1 };
        let end = length.as_ref().map_or(i64::MAX, |length| start.saturating_add(length(row)));
        all.push(between(text(row), start.min(end), start.max(end)))
    })
}

/// With a negative count, all but so many.
fn left(call: &Call<'_>) -> Result<ArrayRef> {
    let (text, count) = (call.text(0), call.count(1));
    call.texts(|row, all| {
        all.push(between(text(row), 0, if count(row) < 0 { characters(text(row)) + count(row) } else { count(row) }))
    })
}

fn right(call: &Call<'_>) -> Result<ArrayRef> {
    let (text, count) = (call.text(0), call.count(1));
    call.texts(|row, all| {
        let start = if count(row) < 0 { count(row).saturating_neg() } else { characters(text(row)) - count(row) };
        all.push(between(text(row), start, i64::MAX))
    })
}

fn replace(call: &Call<'_>) -> Result<ArrayRef> {
    let (text, old, new) = (call.text(0), call.text(1), call.text(2));
    call.texts(|row, all| {
        if old(row).is_empty() {
            return all.push(text(row));
        }
        let mut parts = text(row).split(old(row));
        all.push(parts.next().unwrap_or_default())?;
        parts.try_for_each(|part| all.push(new(row)).and_then(|()| all.push(part)))
    })
}

/// A negative number counts from the end. A part that is not there is empty.
fn split_part(call: &Call<'_>) -> Result<ArrayRef> {
    let (text, separator, number) = (call.text(0), call.text(1), call.count(2));
    call.texts(|row, all| {
        let parts = || text(row).split(separator(row)).filter(|part| !separator(row).is_empty() || !part.is_empty());
        let place = if number(row) < 0 { parts().count() as i64 + number(row) } else { number(row) - 1 };
        all.push(usize::try_from(place).ok().and_then(|place| parts().nth(place)).unwrap_or_default())
    })
}

/// Text that is too long is cut.
fn pad(call: &Call<'_>, is_on_left: bool) -> Result<ArrayRef> {
    let (text, length, filler) = (call.text(0), call.count(1), call.text(2));
    call.texts(|row, all| {
        let kept = between(text(row), 0, length(row));
        let missing = usize::try_from(length(row).max(0) - characters(kept)).unwrap_or(usize::MAX);
        if missing > 0 && filler(row).is_empty() {
            return Err(Error::invalid("there is nothing to pad with"));
        }
        all.require_room(missing)?;
        all.push(if is_on_left { "" } else { kept })?;
        filler(row).chars().cycle().take(missing).try_for_each(|character| all.push_char(character))?;
        all.push(if is_on_left { kept } else { "" })
    })
}

/// 0 if it is not there.
fn position(call: &Call<'_>) -> Result<ArrayRef> {
    let (text, wanted) = (call.text(0), call.text(1));
    call.integers(|row| text(row).find(wanted(row)).map_or(0, |offset| 1 + characters(&text(row)[..offset])))
}
