//! Gravitino's rules for the names and values of statistics, and the reserved ones.

use serde_json::Value as Json;

use crate::error::Reason;
use crate::prelude::*;
use crate::records::{CustomStatistic, StoredAudit, Table};
use crate::txns::history;
use crate::txns::write_sets::conflict;

const RESERVED: [&str; 3] = ["row_count", "file_count", "total_size"];
const PREFIX: &str = "custom-";

/// Numbers count by value, since JavaScript cannot tell 1.0 from 1.
fn is_same(a: &Json, b: &Json) -> bool {
    match (a, b) {
        (Json::Number(a), Json::Number(b)) => match (a.as_i128(), b.as_i128()) {
            (Some(a), Some(b)) => a == b,
            (Some(whole), None) | (None, Some(whole)) => a.as_f64() == b.as_f64() && whole as f64 as i128 == whole,
            (None, None) => a == b,
        },
        (Json::Array(a), Json::Array(b)) => a.len() == b.len() && a.iter().zip(b).all(|(a, b)| is_same(a, b)),
        (Json::Object(a), Json::Object(b)) => {
            a.len() == b.len() && a.iter().all(|(name, a)| b.get(name).is_some_and(|b| is_same(a, b)))
        }
        _ => a == b,
    }
}

impl CustomStatistic {
    pub fn new(db: &Db, value: Json, user: Option<String>, replaced: Option<&Self>) -> Self {
        let (creator, created_ms) =
            replaced.map_or((user.clone(), db.wall_ms), |old| (old.audit.creator.clone(), old.audit.created_ms));
        let audit = StoredAudit { creator, created_ms, last_modifier: user, last_modified_ms: db.wall_ms };
        Self { value, audit, with_rows_at: replaced.map_or(0, |old| old.with_rows_at) }
    }

    pub fn named(self, name: String) -> (String, Statistic) {
        (
            name.clone(),
            Statistic {
                name,
                value: Some(StatisticValue(self.value)),
                reserved: false,
                modifiable: true,
                audit: self.audit.into(),
            },
        )
    }
}

/// The last change is known for as long as the history holds it; before that, the table's creation stands in.
pub(super) fn reserved(
    db: &Db,
    table: &Table,
    values: [Option<u64>; 3],
    changed_at: CommitNumber,
) -> Result<Statistics> {
    let (creator, created_ms) = (table.creator.clone(), table.created_ms);
    let (last_modifier, last_modified_ms) = history::author(db, changed_at)?.unwrap_or((creator.clone(), created_ms));
    let audit = Audit { creator, created_ms, last_modifier, last_modified_ms };
    let statistic = |(name, value): (&str, Option<u64>)| {
        let value = value.and_then(|value| i64::try_from(value).ok()).map(StatisticValue::from);
        (name.into(), Statistic { name: name.into(), value, reserved: true, modifiable: false, audit: audit.clone() })
    };
    Ok(RESERVED.into_iter().zip(values).map(statistic).collect())
}

fn about(name: &str) -> impl Fn(Error) -> Error {
    let shown: String = name.chars().take(limits::NAME_CHARS).collect();
    move |error| error.about(format!("statistic {}", quoted(&shown))).with("statistic", &shown)
}

fn check_modifiable(name: &str) -> Result<()> {
    if RESERVED.contains(&name) {
        let error = Error::new(ErrorKind::Unmodifiable, "it is reserved, and follows the table's data");
        return Err(about(name)(error));
    }
    if name.trim().is_empty() { Err(Error::invalid("a statistic's name cannot be blank")) } else { Ok(()) }
}

pub(super) fn check_name(name: &str) -> Result<()> {
    check_modifiable(name)?;
    let why = match name.starts_with(PREFIX) {
        false => format!("its name must begin with {PREFIX}"),
        true if name.chars().count() <= limits::NAME_CHARS => return Ok(()),
        true => format!("its name may have at most {} characters", limits::NAME_CHARS),
    };
    Err(about(name)(Error::invalid(why)).with("illegal_name", true).because(Reason::IllegalStatisticName))
}

/// Those of the names that could exist. Any other that is not reserved is merely absent.
pub(super) fn droppable(names: &[String]) -> Result<impl Iterator<Item = &String>> {
    check_length("statistics", names.len())?;
    names.iter().try_for_each(|name| check_modifiable(name))?;
    Ok(names.iter().filter(|name| check_name(name).is_ok()))
}

pub(super) fn check_length(what: &str, length: usize) -> Result<()> {
    limits::check_count(what, length, limits::ITEMS)?;
    if length == 0 { Err(Error::invalid(format!("the request names no {what}"))) } else { Ok(()) }
}

pub(super) fn check_values(values: &StatisticValues) -> Result<()> {
    check_length("statistics", values.len())?;
    values.iter().try_for_each(|(name, value)| check_name(name).and_then(|()| check_value(name, value)))
}

pub(super) fn check_value(name: &str, StatisticValue(value): &StatisticValue) -> Result<()> {
    let mut room = limits::LONG_TEXT_BYTES;
    type_of(value, 0, &mut room).map(drop).map_err(about(name))
}

pub(super) fn check_expected(expected: &Expected) -> Result<()> {
    for (name, value) in expected {
        check_name(name)?;
        value.iter().try_for_each(|value| check_value(name, value))?;
    }
    Ok(())
}

pub(super) fn is_as_expected(found: Option<&Json>, expected: Option<&Json>) -> bool {
    match (found, expected) {
        (Some(found), Some(expected)) => is_same(found, expected),
        _ => found.is_none() && expected.is_none(),
    }
}

/// The partition "" is the table itself.
pub(super) fn require_as_expected(
    table: &Table,
    partition: &str,
    name: &str,
    found: Option<&Json>,
    expected: Option<&Json>,
) -> Result<()> {
    if is_as_expected(found, expected) {
        return Ok(());
    }
    let show = |value: Option<&Json>| value.map_or("absent".to_owned(), |value| format!("{:.100}", value.to_string()));
    let owner = match partition {
        "" => table.name.to_string(),
        _ => format!("partition {} of {}", quoted(partition), table.name),
    };
    let cause =
        format!("the statistic {} of {owner} is {}, not {} as expected", quoted(name), show(found), show(expected));
    Err(conflict(table, partition, cause).with("statistic", name))
}

#[derive(PartialEq)]
enum Type<'a> {
    Boolean,
    Long,
    Double,
    String,
    List(Box<Type<'a>>),
    Object(std::collections::BTreeMap<&'a str, Type<'a>>),
}

/// Text counts its bytes against `room`, and anything else eight.
fn type_of<'a>(value: &'a Json, depth: usize, room: &mut usize) -> Result<Type<'a>> {
    let size = match value {
        Json::String(text) => text.len().max(1),
        Json::Object(fields) => 8 + fields.keys().map(String::len).sum::<usize>(),
        _ => 8,
    };
    let too_large = || Error::invalid(format!("its value is larger than {} bytes", limits::LONG_TEXT_BYTES));
    *room = room.checked_sub(size).ok_or_else(too_large)?;
    if depth > limits::DEPTH {
        return Err(Error::invalid(format!("its value is nested more than {} deep", limits::DEPTH)));
    }
    let mut inner = |value| type_of(value, depth + 1, room);
    match value {
        Json::Null => Err(Error::invalid("a value cannot be or hold null")),
        Json::Bool(_) => Ok(Type::Boolean),
        Json::Number(number) if number.is_i64() => Ok(Type::Long),
        Json::Number(number) if number.is_f64() => Ok(Type::Double),
        Json::Number(number) => Err(Error::invalid(format!("{number} does not fit in a signed 64-bit integer"))),
        Json::String(_) => Ok(Type::String),
        Json::Array(items) => {
            let first = inner(items.first().ok_or_else(|| Error::invalid("a list cannot be empty"))?)?;
            for item in &items[1..] {
                if inner(item)? != first {
                    return Err(Error::invalid("a list's items must all be of one type"));
                }
            }
            Ok(Type::List(Box::new(first)))
        }
        Json::Object(fields) if fields.is_empty() => Err(Error::invalid("an object cannot be empty")),
        Json::Object(fields) => {
            fields.iter().map(|(key, field)| Ok((key.as_str(), inner(field)?))).collect::<Result<_>>().map(Type::Object)
        }
    }
}
