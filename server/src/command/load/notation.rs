//! The value that some text stands for. Whether a column can hold that value is for the cast to say.

use std::borrow::Cow;

use chrono::format::{Fixed, Item, StrftimeItems};
use clap::Args;
use txnstore::{DataType, Error, Result, Value, quoted};

use super::grid::Cell;
use super::numbers::{self, Digits};
use super::times;

/// NULL in any column, as Hive, MySQL and PostgreSQL write it.
pub const NULL_MARK: &str = "\\N";

/// As typesetting and some locales have it.
const MINUS_SIGN: char = '\u{2212}';

/// What other programs write for a missing value.
const LIKELY_NULLS: [&str; 17] = [
    "NA", "N/A", "<NA>", "NaT", "NULL", "None", "nil", "-", "--", "?", ".", "#N/A", "#DIV/0!", "#VALUE!", "#REF!",
    "#NUM!", "#NAME?",
];

#[derive(Args, Clone, Default)]
#[group(skip)]
pub struct Notation {
    /// Text that means NULL, such as NA; may be repeated
    #[arg(long = "null", value_name = "TEXT", allow_hyphen_values = true)]
    nulls: Vec<String>,
    /// Numbers are written as 1,5
    #[arg(long)]
    decimal_comma: bool,
    /// The mark between the thousands of a number
    #[arg(long, value_name = "CHARACTER", value_parser = thousands)]
    thousands: Option<char>,
    /// How dates or timestamps are written, such as '%d/%m/%Y'; may be repeated
    #[arg(long = "date-format", value_name = "PATTERN", value_parser = date_format)]
    date_formats: Vec<String>,
    /// Take the spaces from around text that is not quoted
    #[arg(long)]
    trim: bool,
}

fn thousands(text: &str) -> Result<char, &'static str> {
    text.parse()
        .ok()
        .filter(|mark: &char| !mark.is_alphanumeric())
        .ok_or("expected one mark, such as , or . or a space")
}

fn date_format(text: &str) -> Result<String, &'static str> {
    // chrono passes over the name, and one such as CST stands for several zones.
    if StrftimeItems::new(text).any(|item| item == Item::Fixed(Fixed::TimezoneName)) {
        return Err("%Z cannot be read, since a zone's name does not tell its offset; %z reads one such as -0500");
    }
    let is_pattern = text.contains('%') && StrftimeItems::new(text).parse().is_ok();
    is_pattern.then(|| text.to_owned()).ok_or("expected a pattern of strftime, such as '%d/%m/%Y %H:%M'")
}

/// What some text may be, if an option says so.
pub enum Doubt {
    Null,
    /// As accountants write one.
    Negative,
    /// With the options that would read it.
    Number(Vec<String>),
    Date(Vec<String>),
}

impl Doubt {
    pub fn advice(&self, text: &str) -> String {
        match self {
            Self::Null => format!("if it means NULL, give --null '{text}'"),
            Self::Negative => "if it is a negative number, write it with a minus in front".to_owned(),
            Self::Number(options) => format!("if it is a number, give {}", options.join(" or ")),
            Self::Date(formats) => {
                let options = Vec::from_iter(formats.iter().map(|format| format!("--date-format '{format}'")));
                format!("if it is a date, give {}", options.join(" or "))
            }
        }
    }
}

impl Notation {
    pub fn check(&self) -> Result<()> {
        if self.thousands == Some(self.point()) {
            return Err(Error::invalid("one mark cannot part both thousands and fractions; see --decimal-comma"));
        }
        Ok(())
    }

    /// Whether a comma between two digits may be part of a number.
    pub fn has_commas(&self) -> bool {
        self.decimal_comma || self.thousands == Some(',')
    }

    fn point(&self) -> char {
        if self.decimal_comma { ',' } else { '.' }
    }

    #[inline]
    pub fn is_null(&self, text: &str) -> bool {
        // The first byte spares most calls of `memcmp`.
        let is_same = |null: &str| null.as_bytes().first() == text.as_bytes().first() && null == text;
        text.is_empty() || is_same(NULL_MARK) || self.nulls.iter().any(|null| is_same(null))
    }

    /// Whether `--null` names it.
    pub fn is_named_null(&self, text: &str) -> bool {
        self.nulls.iter().any(|null| null == text)
    }

    /// The cell in a column of text, where quotes tell text from NULL.
    #[inline]
    pub fn text<'a>(&self, Cell { text, is_quoted }: Cell<'a>) -> Option<&'a str> {
        if is_quoted {
            return Some(text).filter(|text| !text.is_empty() || !self.is_named_null(""));
        }
        Some(if self.trim { text.trim() } else { text }).filter(|text| !self.is_null(text))
    }

    /// The cell in any other column, where quotes and spaces mean nothing.
    #[inline]
    pub fn word<'a>(&self, cell: Cell<'a>) -> Option<&'a str> {
        let is_tight = |byte: Option<&u8>| byte.is_some_and(u8::is_ascii_graphic);
        let is_trimmed = is_tight(cell.text.as_bytes().first()) && is_tight(cell.text.as_bytes().last());
        Some(if is_trimmed { cell.text } else { cell.text.trim() }).filter(|text| !self.is_null(text))
    }

    /// With a point for its fraction, and no other marks.
    #[inline]
    pub fn number<'a>(&self, text: &'a str) -> Option<Cow<'a, str>> {
        if !self.decimal_comma && self.thousands.is_none() && !text.starts_with(MINUS_SIGN) {
            return Some(text.into());
        }
        numbers::respelled(&text.replacen(MINUS_SIGN, "-", 1), self.point(), self.thousands).map(Cow::Owned)
    }

    /// Whether a `--date-format` reads it, as `%Y%m%d` does what would otherwise be a number.
    #[inline]
    pub fn is_formatted_date(&self, text: &str) -> bool {
        self.date_formats.iter().any(|format| times::formatted(text, format).is_some())
    }

    /// A date or a timestamp.
    pub fn moment(&self, text: &str) -> Option<Value> {
        self.date_formats.iter().find_map(|format| times::formatted(text, format)).or_else(|| times::iso(text))
    }

    /// For a column of a type that is not nested.
    pub fn value(&self, text: &str, column: &DataType) -> Result<Value> {
        let tagged = |tag| Value::from_tagged(tag, text).ok();
        let value = match column {
            DataType::Boolean => boolean(text).map(Value::Boolean),
            DataType::Date | DataType::Timestamp(..) => self.moment(text),
            DataType::Time(_) => tagged("time").filter(|_| !text.starts_with('-')),
            DataType::Duration(_) => {
                self.number(text).and_then(|seconds| Value::from_tagged("duration", &seconds).ok())
            }
            DataType::Binary | DataType::FixedSizeBinary(_) => tagged("binary"),
            _ if is_number(column) => self.number(text).and_then(|number| number_for(&number, column)),
            _ => Some(text.into()),
        };
        value.ok_or_else(|| self.refusal(text, column))
    }

    pub fn refusal(&self, text: &str, column: &DataType) -> Error {
        let advice = match (self.doubt(text), column) {
            (Some(doubt @ Doubt::Null), _)
            | (Some(doubt @ Doubt::Date(_)), DataType::Date | DataType::Timestamp(..)) => doubt.advice(text),
            (Some(doubt @ (Doubt::Number(_) | Doubt::Negative)), _) if is_number(column) => doubt.advice(text),
            (_, DataType::Date | DataType::Timestamp(..)) => "give a --date-format, if it is not ISO 8601".to_owned(),
            (_, DataType::Duration(_)) => "write it in seconds".to_owned(),
            (_, DataType::Binary | DataType::FixedSizeBinary(_)) => "write it in Base64".to_owned(),
            _ => return Error::invalid(format!("{} is not a value of type {column}", quoted(text))),
        };
        Error::invalid(format!("{} is not a value of type {column}; {advice}", quoted(text)))
    }

    /// For text that is no value in this notation.
    pub fn doubt(&self, text: &str) -> Option<Doubt> {
        if LIKELY_NULLS.iter().any(|null| null.eq_ignore_ascii_case(text)) {
            return Some(Doubt::Null);
        }
        let unsigned = text.strip_suffix('-').or_else(|| text.strip_prefix('(')?.strip_suffix(')'));
        if unsigned.and_then(|size| self.number(size)).is_some_and(|size| Digits::of(&size).is_some()) {
            return Some(Doubt::Negative);
        }
        if !text.trim_start_matches(['-', '+']).starts_with(|first: char| first.is_ascii_digit()) {
            return None;
        }
        let formats = times::likely_formats(text);
        if !formats.is_empty() {
            return Some(Doubt::Date(formats));
        }
        let mut options = Vec::new();
        for (point, option) in [(',', "--decimal-comma"), ('.', "")] {
            let reads = |mark| numbers::respelled(text, point, mark).is_some_and(|plain| Digits::of(&plain).is_some());
            match [None, Some('.'), Some(','), Some(' '), Some('\'')].into_iter().find(|mark| reads(*mark)) {
                Some(Some(mark)) => options.push(format!("{option} --thousands \"{mark}\"").trim_start().to_owned()),
                Some(None) if point == self.point() => return None,
                Some(None) if option.is_empty() => options.push("no --decimal-comma".to_owned()),
                Some(None) => options.push(option.to_owned()),
                None => {}
            }
        }
        (!options.is_empty()).then_some(Doubt::Number(options))
    }
}

pub fn is_number(column: &DataType) -> bool {
    column.is_float() || column.has_exact_sum()
}

/// A float if the column is of floats and that loses no digit. Otherwise the very number, for the cast to judge.
pub fn number_for(text: &str, column: &DataType) -> Option<Value> {
    let float = match column {
        DataType::Float16 | DataType::Float32 => numbers::float(text).map(f64::from).or_else(|| numbers::double(text)),
        DataType::Float64 => numbers::double(text),
        _ => None,
    };
    let exact = || text.parse().map(Value::Integer).or_else(|_| text.parse().map(Value::Decimal)).ok();
    float.map(Value::Float).or_else(exact)
}

pub fn boolean(text: &str) -> Option<bool> {
    let is_any = |words: [&str; 5]| words.iter().any(|word| word.eq_ignore_ascii_case(text));
    let is_true = is_any(["true", "t", "yes", "y", "1"]);
    (is_true || is_any(["false", "f", "no", "n", "0"])).then_some(is_true)
}
