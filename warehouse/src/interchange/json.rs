//! Rows as plain JSON: a list of objects. A value that JSON lacks is tagged, as it is in the operations.

use std::collections::BTreeSet;
use std::fmt;
use std::ops::Range;

use arrow_array::{Array, RecordBatch};
use serde::de::{self, DeserializeSeed, Deserializer, MapAccess, SeqAccess, Visitor};
use serde::ser::{Serialize, Serializer};
use serde_json::{Value as Json, json};
use txnstore_core::operations::json::numbers;
use txnstore_core::{DataType, Error, Result, Schema, Value, limits, quoted};

use super::cells::{Cells, Run};
use super::sent::{Properties, Sent};
use crate::columns::shown::uuid_text;
use crate::{Filter, Given, Values};

/// A double holds any number that is written with no more characters than this, and no exponent.
const SHORT_NUMBER: usize = 16;

/// More characters than any program needs to print a double, without its exponent.
const LONGEST_DOUBLE: usize = 32;

pub fn parse_rows(text: &str) -> Result<Vec<Run>> {
    rows_of(parse_within(text, usize::MAX).map_err(|error| error.about("data"))?)
}

pub fn rows_of(list: Given) -> Result<Vec<Run>> {
    let not_rows = || Error::invalid(r#"data: expected a JSON list of objects, such as [{"id": 1}]"#);
    let Given::List(rows) = list else { return Err(not_rows()) };
    let rows: Vec<_> = rows.into_iter().map(|row| properties(row).ok_or_else(not_rows)).collect::<Result<_>>()?;
    let have_same_names =
        |a: &Properties, b: &Properties| a.iter().map(|cell| &cell.0).eq(b.iter().map(|cell| &cell.0));
    let counts: Vec<_> = rows.chunk_by(have_same_names).map(<[_]>::len).collect();
    let mut rows = rows.into_iter();
    Ok(counts.into_iter().map(|count| run_of(count, &mut rows)).collect())
}

fn run_of(count: usize, rows: &mut impl Iterator<Item = Properties>) -> Run {
    let mut columns: Vec<_> = rows.next().into_iter().flatten().map(|(name, value)| (name, vec![value])).collect();
    for row in rows.take(count - 1) {
        columns.iter_mut().zip(row).for_each(|((_, values), (_, value))| values.push(value));
    }
    Run(count, columns.into_iter().map(|(name, values)| (name, Cells::Any(values))).collect())
}

/// SQL text, or an object of columns. `name` is what an error calls it.
pub fn filter(given: Given, name: &str) -> Result<Filter> {
    match given {
        Given::Loose(Value::String(sql)) => Ok(sql.as_str().into()),
        columns @ Given::Record(_) => values(columns, name).map(Filter::of_columns),
        _ => Err(Error::invalid(format!(
            r#"{name}: expected SQL text, or a JSON object of columns, such as {{"id": [1, 2]}}"#
        ))),
    }
}

/// An object of columns, or of parameters. `name` is what an error calls it.
pub fn values(object: Given, name: &str) -> Result<Values> {
    let wrong = || Error::invalid(format!(r#"{name}: expected a JSON object, such as {{"id": 1}}"#));
    super::sent::values(properties(object).ok_or_else(wrong)?)
}

/// JSON lets an object repeat a key, and does not say which counts.
pub fn require_distinct(fields: &[(String, Given)]) -> Result<()> {
    let mut seen = BTreeSet::new();
    let repeated = fields.iter().find(|(name, _)| !seen.insert(name));
    repeated.map_or(Ok(()), |(name, _)| Err(Error::invalid(format!("{} is given twice", quoted(name)))))
}

/// `None` unless it is an object.
fn properties(object: Given) -> Option<Properties> {
    let Given::Record(fields) = object else { return None };
    Some(fields.into_iter().map(|(name, value)| (name, Sent(Ok(value)))).collect())
}

/// For a call's arguments. It rounds no number, and keeps a key that is repeated.
pub fn parse(text: &str) -> Result<Given> {
    parse_within(text, limits::LONGEST_LIST)
}

fn parse_within(text: &str, most_items: usize) -> Result<Given> {
    let mut input = serde_json::Deserializer::from_str(text);
    let mut parser = Parser { text, numbers: &mut numbers(text.as_bytes()), most_items, refusal: None };
    let given = (&mut parser).deserialize(&mut input).and_then(|given| input.end().map(|()| given));
    given.map_err(|cause| parser.refusal.unwrap_or_else(|| Error::invalid(format!("the JSON is not valid: {cause}"))))
}

/// What becomes of a number that JSON's usual readers would round.
#[derive(Clone, Copy, PartialEq)]
pub enum LongNumbers {
    /// They keep their digits, as the values of columns must.
    Tagged,
    /// A fraction is the nearest double, and an integer is refused.
    Doubles,
}

/// What [`parse`] gave, as an operation's argument.
pub fn to_argument(given: Given, long: LongNumbers) -> Result<Json> {
    Ok(match given {
        Given::List(items) => items.into_iter().map(|item| to_argument(item, long)).collect::<Result<_>>()?,
        Given::Record(fields) => {
            require_distinct(&fields)?;
            fields.into_iter().map(|(name, value)| Ok((name, to_argument(value, long)?))).collect::<Result<_>>()?
        }
        Given::Value(Value::Decimal(digits)) if long == LongNumbers::Doubles => {
            json!(digits.to_string().parse::<f64>().ok())
        }
        other => match json!(other.single()) {
            Json::Object(_) if long == LongNumbers::Doubles => {
                return Err(Error::invalid("an integer does not fit in 64 bits"));
            }
            single => single,
        },
    })
}

struct Parser<'a> {
    text: &'a str,
    /// Where the numbers are that it has yet to meet, since `serde_json` does not give their digits.
    numbers: &'a mut dyn Iterator<Item = Range<usize>>,
    most_items: usize,
    refusal: Option<Error>,
}

impl Parser<'_> {
    fn count<E: de::Error>(&mut self, items: usize) -> Result<(), E> {
        self.refusal = limits::check_items(items, self.most_items).err();
        self.refusal.as_ref().map_or(Ok(()), |refusal| Err(E::custom(refusal)))
    }

    fn number<E: de::Error>(&mut self, double: f64) -> Result<Given, E> {
        let digits = self.numbers.next().and_then(|place| self.text.get(place)).unwrap_or_default();
        // Go prints a negative zero as `-0`.
        if digits != "-0" && !digits.contains(['.', 'e', 'E']) {
            let integer = digits.parse().map(Value::Integer).or_else(|_| digits.parse().map(Value::Decimal));
            return integer.map(Given::Loose).map_err(|_| E::custom("a number has too many digits"));
        }
        let significand = digits.split(['e', 'E']).next().unwrap_or_default();
        if double == 0.0 && significand.contains(|digit| ('1'..='9').contains(&digit)) {
            return Err(E::custom("number out of range"));
        }
        if double == 0.0 || (digits.len() <= SHORT_NUMBER && significand == digits) {
            return Ok(Given::Loose(Value::Float(double)));
        }
        match digits.parse() {
            Ok(exact) => Ok(Given::Value(Value::Decimal(exact))),
            // It is so large or so small that only a float column takes it.
            Err(_) if significand.len() <= LONGEST_DOUBLE => Ok(Given::Loose(Value::Float(double))),
            Err(_) => Err(E::custom("a number has too many digits")),
        }
    }
}

impl<'de> DeserializeSeed<'de> for &mut Parser<'_> {
    type Value = Given;

    fn deserialize<D: Deserializer<'de>>(self, input: D) -> Result<Given, D::Error> {
        input.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for &mut Parser<'_> {
    type Value = Given;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("JSON")
    }

    fn visit_unit<E>(self) -> Result<Given, E> {
        Ok(Given::Null)
    }

    fn visit_bool<E>(self, value: bool) -> Result<Given, E> {
        Ok(Given::Loose(value.into()))
    }

    fn visit_i64<E: de::Error>(self, value: i64) -> Result<Given, E> {
        self.number(value as f64)
    }

    fn visit_u64<E: de::Error>(self, value: u64) -> Result<Given, E> {
        self.number(value as f64)
    }

    fn visit_f64<E: de::Error>(self, value: f64) -> Result<Given, E> {
        self.number(value)
    }

    fn visit_str<E>(self, value: &str) -> Result<Given, E> {
        Ok(Given::Loose(value.into()))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<Given, A::Error> {
        let mut items = Vec::new();
        while let Some(item) = list.next_element_seed(&mut *self)? {
            items.push(item);
            self.count(items.len())?;
        }
        Ok(Given::List(items))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut object: A) -> Result<Given, A::Error> {
        let mut fields = Vec::new();
        while let Some(name) = object.next_key()? {
            fields.push((name, object.next_value_seed(&mut *self)?));
            self.count(fields.len())?;
        }
        Ok(Given::Record(fields))
    }
}

/// Adds one row of a scan to `text`, as an object that writes the same values again.
pub fn write_row(text: &mut Vec<u8>, schema: &Schema, batch: &RecordBatch, row: usize) -> Result<()> {
    let cells = batch.columns().iter().map(|column| Given::from_arrow(column as &dyn Array, row));
    let cells = cells.collect::<Result<Vec<_>>>()?;
    let fields = schema.columns().zip(&cells).map(|(column, cell)| (&column.name, Typed(cell, &column.data_type)));
    let written = serde_json::Serializer::new(text).collect_map(fields);
    written.map_err(|cause| Error::new(txnstore_core::ErrorKind::Internal, format!("cannot write JSON: {cause}")))
}

struct Typed<'a>(&'a Given, &'a DataType);

impl Serialize for Typed<'_> {
    fn serialize<S: Serializer>(&self, output: S) -> Result<S::Ok, S::Error> {
        match (self.0, self.1) {
            (Given::List(items), DataType::List(item) | DataType::FixedSizeList(item, _)) => {
                output.collect_seq(items.iter().map(|given| Typed(given, item)))
            }
            (Given::Record(values), DataType::Struct(fields)) => output.collect_map(
                values.iter().zip(fields).map(|((name, given), field)| (name, Typed(given, &field.data_type))),
            ),
            // As pairs, since a key need not be text.
            (Given::Map(entries), DataType::Map(keys, values)) => {
                output.collect_seq(entries.iter().map(|(key, value)| (Typed(key, keys), Typed(value, values))))
            }
            (Given::Value(Value::Binary(bytes)), DataType::Uuid) => output.serialize_str(&uuid_text(bytes)),
            (given, _) => given.single().serialize(output),
        }
    }
}
