//! The text form of a [`DataType`], which is also how it is stored.

use std::borrow::Cow;
use std::fmt;
use std::str::FromStr;

use schemars::{JsonSchema, SchemaGenerator};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::{Column, DataType, TimeUnit};
use crate::error::{Error, Result, quoted, suggestion};
use crate::{allowance, limits};

/// The types without parameters. The first name of each is the one printed.
const PLAIN: &[(DataType, &[&str])] = &[
    (DataType::Int64, &["int64", "bigint", "long"]),
    (DataType::String, &["string", "utf8", "large_string", "string_view", "varchar"]),
    (DataType::Float64, &["float64", "double"]),
    (DataType::Null, &["null"]),
    (DataType::Boolean, &["bool", "boolean"]),
    (DataType::Int8, &["int8", "tinyint"]),
    (DataType::Int16, &["int16", "smallint"]),
    (DataType::Int32, &["int32", "int"]),
    (DataType::UInt8, &["uint8"]),
    (DataType::UInt16, &["uint16"]),
    (DataType::UInt32, &["uint32"]),
    (DataType::UInt64, &["uint64"]),
    (DataType::Float16, &["float16", "halffloat"]),
    (DataType::Float32, &["float32", "float"]),
    (DataType::Json, &["json"]),
    (DataType::Binary, &["binary", "large_binary", "binary_view"]),
    (DataType::Uuid, &["uuid"]),
    (DataType::Date, &["date", "date32", "date64"]),
];

impl fmt::Display for TimeUnit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Millisecond => "ms",
            Self::Microsecond => "us",
            Self::Nanosecond => "ns",
        })
    }
}

impl fmt::Display for DataType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Decimal { precision, scale } => write!(f, "decimal({precision},{scale})"),
            Self::FixedSizeBinary(size) => write!(f, "fixed_size_binary({size})"),
            Self::Time(unit) => write!(f, "time[{unit}]"),
            Self::Timestamp(unit, None) => write!(f, "timestamp[{unit}]"),
            Self::Timestamp(unit, Some(zone)) => write!(f, "timestamp[{unit},{zone}]"),
            Self::Duration(unit) => write!(f, "duration[{unit}]"),
            Self::List(item) => write!(f, "list<{item}>"),
            Self::FixedSizeList(item, size) => write!(f, "fixed_size_list<{item},{size}>"),
            Self::Map(key, value) => write!(f, "map<{key},{value}>"),
            Self::Struct(fields) => {
                let field = |Column { name, data_type }: &Column| match !name.is_empty() && name.chars().all(is_word) {
                    true => format!("{name}:{data_type}"),
                    false => format!("\"{}\":{data_type}", name.replace('"', "\"\"")),
                };
                write!(f, "struct<{}>", fields.iter().map(field).collect::<Vec<_>>().join(","))
            }
            plain => f.write_str(PLAIN.iter().find(|(known, _)| known == plain).map_or("", |(_, names)| names[0])),
        }
    }
}

fn is_word(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}

impl FromStr for DataType {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let mut parser = Parser(text);
        let parsed = parser.data_type(0).and_then(|parsed| match parser.0.trim() {
            "" => Ok(parsed),
            rest => Err(format!("{} is left over", quoted(rest))),
        });
        parsed.map_err(|why| Error::invalid(format!("{} is not a type: {why}", quoted(text))))
    }
}

/// The text that is still to be read.
struct Parser<'a>(&'a str);

impl<'a> Parser<'a> {
    fn data_type(&mut self, depth: usize) -> Result<DataType, String> {
        if depth > limits::DEPTH {
            return Err(format!("it is nested more than {} deep", limits::DEPTH));
        }
        let inner = |parser: &mut Self, opening| {
            parser.expect(opening)?;
            parser.data_type(depth + 1).map(Box::new)
        };
        let name = self.word().to_ascii_lowercase();
        let (parsed, closing) = match name.as_str() {
            "decimal" | "decimal128" | "decimal256" => (self.decimal()?, ')'),
            "fixed_size_binary" => (DataType::FixedSizeBinary(self.size('(')?), ')'),
            "timestamp" if !self.0.trim_start().starts_with('[') => {
                return Ok(DataType::Timestamp(TimeUnit::Microsecond, None));
            }
            "timestamp" => (DataType::timestamp(self.unit()?, self.zone()), ']'),
            "time" | "time32" | "time64" => (DataType::Time(self.unit()?), ']'),
            "duration" => (DataType::Duration(self.unit()?), ']'),
            "list" | "large_list" | "array" => (DataType::List(inner(self, '<')?), '>'),
            "fixed_size_list" => (DataType::FixedSizeList(inner(self, '<')?, self.size(',')?), '>'),
            "map" => (DataType::Map(inner(self, '<')?, inner(self, ',')?), '>'),
            "struct" => {
                self.expect('<')?;
                let mut fields = Vec::new();
                while fields.is_empty() || self.expect(',').is_ok() {
                    allowance::check().map_err(|refusal| refusal.to_string())?;
                    fields.push(Column::new(self.field_name()?, *inner(self, ':')?));
                }
                (DataType::Struct(fields), '>')
            }
            name => {
                let known = PLAIN.iter().find(|(_, names)| names.contains(&name)).map(|(known, _)| known.clone());
                let names = PLAIN.iter().map(|(_, names)| names[0]);
                return known.ok_or_else(|| format!("{} is unknown{}", quoted(name), suggestion(name, names)));
            }
        };
        self.expect(closing)?;
        Ok(parsed)
    }

    fn take_while(&mut self, keep: impl Fn(char) -> bool) -> &'a str {
        let text = self.0.trim_start();
        let (taken, rest) = text.split_at(text.find(|character| !keep(character)).unwrap_or(text.len()));
        self.0 = rest;
        taken
    }

    fn word(&mut self) -> &'a str {
        self.take_while(is_word)
    }

    fn expect(&mut self, mark: char) -> Result<(), String> {
        self.0 = self.0.trim_start().strip_prefix(mark).ok_or_else(|| format!("expected '{mark}'"))?;
        Ok(())
    }

    fn number(&mut self, after: char) -> Result<i32, String> {
        self.expect(after)?;
        self.word().parse().map_err(|_| format!("expected a whole number after '{after}'"))
    }

    fn size(&mut self, after: char) -> Result<i32, String> {
        Some(self.number(after)?).filter(|size| *size > 0).ok_or_else(|| "a size must be at least 1".to_owned())
    }

    fn decimal(&mut self) -> Result<DataType, String> {
        match (self.number('(')?, self.number(',')?) {
            (precision @ 1..=76, scale) if scale <= precision => {
                Ok(DataType::Decimal { precision: precision as u8, scale: scale as u8 })
            }
            _ => Err("the precision must be 1 to 76, and the scale at most the precision".to_owned()),
        }
    }

    fn unit(&mut self) -> Result<TimeUnit, String> {
        self.expect('[')?;
        match self.word() {
            "s" | "ms" => Ok(TimeUnit::Millisecond),
            "us" => Ok(TimeUnit::Microsecond),
            "ns" => Ok(TimeUnit::Nanosecond),
            _ => Err("the unit must be s, ms, us or ns".to_owned()),
        }
    }

    fn zone(&mut self) -> Option<&'a str> {
        self.expect(',').ok()?;
        Some(self.take_while(|character| character != ']').trim_start_matches("tz=").trim())
    }

    fn field_name(&mut self) -> Result<String, String> {
        if self.expect('"').is_err() {
            return Some(self.word().to_owned())
                .filter(|name| !name.is_empty())
                .ok_or_else(|| "expected a field name".to_owned());
        }
        let (name, rest) = Column::split_quoted(self.0).ok_or("a quote is not closed")?;
        self.0 = rest;
        Ok(name)
    }
}

impl Serialize for DataType {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for DataType {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer)?.parse().map_err(serde::de::Error::custom)
    }
}

impl JsonSchema for DataType {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> Cow<'static, str> {
        "DataType".into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> schemars::Schema {
        String::json_schema(generator)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_spelling_prints_in_its_normal_form() -> Result<()> {
        for (given, normal) in [
            ("BIGINT", "int64"),
            ("decimal128( 18, 2 )", "decimal(18,2)"),
            ("timestamp[s, tz=Etc/UTC]", "timestamp[ms,UTC]"),
            ("timestamp[ns,America/New_York]", "timestamp[ns,America/New_York]"),
            (
                r#"struct<a: array<double>, "b ""c""": map<utf8,date32>>"#,
                r#"struct<a:list<float64>,"b ""c""":map<string,date>>"#,
            ),
        ] {
            assert_eq!(given.parse::<DataType>()?.to_string(), normal);
            assert_eq!(normal.parse::<DataType>()?.to_string(), normal);
        }
        Ok(())
    }

    #[test]
    fn a_malformed_type_says_what_is_wrong() {
        let deep = "list<".repeat(100_000);
        for (given, cause) in [
            ("strng", "did you mean \"string\""),
            ("decimal(2,3)", "scale"),
            ("list<int8", "'>'"),
            ("int8 x", "left over"),
            (&deep, "deep"),
        ] {
            assert!(given.parse::<DataType>().unwrap_err().message().contains(cause), "{cause}");
        }
    }
}
