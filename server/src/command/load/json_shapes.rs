//! The types that JSON values call for where a table has none. Each chunk is looked at by itself, and the findings
//! are added up, so it does not matter where the chunks are cut.

use std::collections::HashMap;

use txnstore::{Column, DataType, Error, Given, Result, Value, quoted};
use txnstore_core::limits;

use super::lines::at_line;
use super::notation::Notation;
use super::survey::Survey;
use crate::command::print;

const AS_JSON: &str = "--type COLUMN=json keeps any mixture";

#[derive(Default)]
pub struct Shape {
    kind: Kind,
    /// Of its first value.
    line: u64,
}

#[derive(Default)]
enum Kind {
    #[default]
    Unknown,
    Boolean,
    Text,
    Number(Survey),
    List(Box<Shape>),
    Object(Fields),
}

/// In the order in which they were first seen.
#[derive(Default)]
pub struct Fields {
    shapes: Vec<(String, Shape)>,
    places: HashMap<String, usize>,
}

impl Fields {
    pub fn entry(&mut self, name: &str) -> Result<&mut Shape> {
        let place = self.places.get(name).copied().unwrap_or(self.shapes.len());
        if place == limits::COLUMNS {
            return Err(Error::invalid(format!("there are over {place} different keys; declare a map")));
        } else if place == self.shapes.len() {
            self.places.insert(name.to_owned(), place);
            self.shapes.push((name.to_owned(), Shape::default()));
        }
        Ok(&mut self.shapes[place].1)
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &Shape)> {
        self.shapes.iter().map(|(name, shape)| (name.as_str(), shape))
    }

    /// Adds what was found further down. `about` names a key in an error.
    pub fn add(&mut self, later: Self, about: &dyn Fn(&str, Error) -> Error) -> Result<()> {
        for (name, shape) in later.shapes {
            self.entry(&name)?.add(shape).map_err(|error| about(&name, error))?;
        }
        Ok(())
    }
}

impl Shape {
    /// For a column in which CSV files have these numbers.
    pub fn of_numbers(survey: Survey) -> Self {
        Self { kind: Kind::Number(survey), line: 0 }
    }

    /// Passes over the parts to which `declared` gives a type. An error has its line in the context only.
    pub fn note(&mut self, given: &Given, declared: &DataType, notation: &Notation, line: u64) -> Result<()> {
        let is_open = *declared == DataType::Null;
        let kind = match (given, declared) {
            (Given::List(_), DataType::Null | DataType::List(_) | DataType::FixedSizeList(..)) => {
                Kind::List(Box::default())
            }
            (Given::Record(_), DataType::Null | DataType::Struct(_)) => Kind::Object(Fields::default()),
            (Given::Loose(value) | Given::Value(value), _) if is_open => match value {
                Value::String(text) if notation.is_named_null(text) => return Ok(()),
                Value::String(_) => Kind::Text,
                Value::Boolean(_) => Kind::Boolean,
                _ => Kind::Number(Survey::default()),
            },
            _ => return Ok(()),
        };
        self.add(Self { kind, line })?;
        match (&mut self.kind, given) {
            (Kind::Number(survey), Given::Loose(Value::Float(float))) => {
                survey.note_number(ryu::Buffer::new().format(*float));
            }
            (Kind::Number(survey), Given::Loose(integer)) => survey.note_number(&integer.to_string()),
            // A long number, which was written with a point or an exponent.
            (Kind::Number(survey), Given::Value(long)) => survey.note_number(&format!("{long}e0")),
            (Kind::List(shape), Given::List(items)) => {
                items.iter().try_for_each(|item| shape.note(item, print::item_type(declared), notation, line))?;
            }
            (Kind::Object(fields), Given::Record(values)) => {
                for (name, value) in values {
                    let noted = fields.entry(name)?.note(value, print::field_type(declared, name), notation, line);
                    noted.map_err(|error| about_field(name, error))?;
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn add(&mut self, later: Self) -> Result<()> {
        match (&mut self.kind, later.kind) {
            (_, Kind::Unknown) | (Kind::Boolean, Kind::Boolean) | (Kind::Text, Kind::Text) => {}
            (Kind::Unknown, kind) => *self = Self { kind, line: later.line },
            (Kind::Number(survey), Kind::Number(later)) => survey.add(later),
            (Kind::List(shape), Kind::List(later)) => shape.add(*later)?,
            (Kind::Object(fields), Kind::Object(later)) => fields.add(later, &about_field)?,
            (earlier, kind) => {
                let message = format!("it has {} after {}; {AS_JSON}", kind.name(), earlier.name());
                return Err(Error::invalid(message).with("line", later.line));
            }
        }
        Ok(())
    }

    /// The declared type with its open parts filled, and if it `adds_fields` with the other fields of its structs.
    pub fn fill(&self, declared: &DataType, adds_fields: bool) -> Result<DataType> {
        use DataType::{FixedSizeList, List, Null, Struct};
        Ok(match (&self.kind, declared) {
            (Kind::Boolean, Null) => DataType::Boolean,
            (Kind::Text, Null) => DataType::String,
            (Kind::Number(survey), Null) => match survey.data_type()? {
                DataType::String => {
                    return Err(Error::invalid(format!("no one type holds all its numbers exactly; {AS_JSON}")));
                }
                number => number,
            },
            (Kind::List(shape), Null | List(_)) => List(shape.fill(print::item_type(declared), adds_fields)?.into()),
            (Kind::List(shape), FixedSizeList(item, size)) => {
                FixedSizeList(shape.fill(item, adds_fields)?.into(), *size)
            }
            // A struct needs a field.
            (Kind::Object(found), Null) if found.shapes.is_empty() => DataType::Json,
            (Kind::Object(found), Null | Struct(_)) => {
                let mut fields = if let Struct(fields) = declared { fields.clone() } else { Vec::new() };
                let known = fields.len();
                for (name, shape) in found.iter() {
                    let fill = |part| shape.fill(part, adds_fields).map_err(|error| about_field(name, error));
                    let filled = fill(print::field_type(declared, name))?;
                    match fields[..known].iter().position(|field| field.name == name) {
                        Some(place) => fields[place].data_type = filled,
                        None if adds_fields || known == 0 => fields.push(Column::new(name, filled)),
                        None => {}
                    }
                }
                Struct(fields)
            }
            _ => declared.clone(),
        })
    }
}

impl Kind {
    fn name(&self) -> &'static str {
        match self {
            Self::Unknown => "null",
            Self::Boolean => "a boolean",
            Self::Text => "a string",
            Self::Number(_) => "a number",
            Self::List(_) => "a list",
            Self::Object(_) => "an object",
        }
    }
}

fn about_field(name: &str, error: Error) -> Error {
    error.about(format!("field {}", quoted(name)))
}

/// Puts the line that an error has in its context at the front of its message.
pub fn with_its_line(error: Error) -> Error {
    match error.context().get("line").and_then(|line| line.as_u64()) {
        Some(line) => at_line(error, line),
        None => error,
    }
}
