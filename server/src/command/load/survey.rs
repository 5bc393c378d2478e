//! The type that the text in a column calls for. Each chunk is looked at by itself, and the findings are added up.

use txnstore::arrow_array::types::Int64Type;
use txnstore::arrow_array::{Array, Int64Array};
use txnstore::{DataType, Error, Result, TimeUnit, Value, about_column, quoted};

use super::columns::Cells;
use super::lines::at_line;
use super::notation::{Doubt, Notation};
use super::numbers::{self, Digits};

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Boolean,
    Number,
    /// A date, or a timestamp with no zone.
    Local,
    Instant,
    Time,
    /// Also a mixture of the others.
    Text,
}

#[derive(Clone, Default)]
pub struct Survey {
    kind: Option<Kind>,
    /// The first value that needs an option to be of that kind.
    pub doubt: Option<Error>,
    /// How many values of that kind came before any text, and the line and the text that ended them.
    typed_values: usize,
    first_text: Option<(u64, String)>,
    /// Such as `""` or a space, which is NULL unless the column is text.
    has_blank_text: bool,
    has_time_of_day: bool,
    has_nanos: bool,
    /// A number with a point or an exponent.
    has_float: bool,
    /// `-0`, whose sign only a float keeps.
    pub has_negative_zero: bool,
    exceeds_int64: bool,
    exceeds_float64: bool,
    /// NaN or an infinity.
    exceeds_decimal: bool,
    /// The most digits of any number, before the point and after it.
    whole_digits: usize,
    scale: usize,
}

impl Survey {
    /// Integers are so common that they are kept, to spare reading them again.
    pub fn of(cells: Cells<'_>, name: &str) -> (Self, Option<Int64Array>) {
        let notation = cells.notation;
        let integer = |text: &str| {
            notation.number(text).filter(|number| !is_code(number) && !notation.is_formatted_date(text)).and_then(
                |number| number.parse().ok().filter(|integer: &i64| *integer != 0 || !number.starts_with('-')),
            )
        };
        if let Some(integers) = cells.each::<Int64Type>(integer)
            && integers.null_count() < integers.len()
        {
            let largest = integers.values().iter().map(|integer| integer.unsigned_abs()).max().unwrap_or(0);
            let is_inexact = |integer: &i64| *integer as f64 as i128 != i128::from(*integer);
            let exceeds_float64 = largest >> f64::MANTISSA_DIGITS > 0 && integers.values().iter().any(is_inexact);
            let typed_values = integers.len() - integers.null_count();
            let whole_digits = largest.checked_ilog10().unwrap_or(0) as usize + 1;
            return (
                Self { kind: Some(Kind::Number), typed_values, whole_digits, exceeds_float64, ..Self::default() },
                Some(integers),
            );
        }
        let mut survey = Self::default();
        for (cell, line) in cells.iter().zip(&cells.grid.lines) {
            match notation.word(cell) {
                None => survey.has_blank_text |= notation.text(cell).is_some(),
                Some(text) => {
                    survey.look_at(text, notation, name, *line);
                    if survey.kind == Some(Kind::Text) {
                        survey.first_text = (!is_code(text)).then(|| (*line, quoted(text)));
                        break;
                    }
                    survey.typed_values += usize::from(survey.kind.is_some());
                }
            }
        }
        (survey, None)
    }

    fn look_at(&mut self, text: &str, notation: &Notation, name: &str, line: u64) {
        if let Some(kind) = self.kind_of(text, notation) {
            return self.note(kind);
        }
        let doubt = notation.doubt(text);
        match doubt {
            Some(Doubt::Null) => {}
            Some(Doubt::Number(_) | Doubt::Negative) => self.note(Kind::Number),
            Some(Doubt::Date(_)) => self.note(Kind::Local),
            None if text == name => {}
            None => return self.note(Kind::Text),
        }
        self.doubt.get_or_insert_with(|| {
            let advice =
                doubt.map_or("if the header is repeated here, take it out".to_owned(), |doubt| doubt.advice(text));
            let as_text = quoted(&format!("{name}=string"));
            let message =
                format!("{} is ambiguous; {advice}, and if the column is text, give --type {as_text}", quoted(text));
            at_line(about_column(name)(Error::invalid(message)), line)
        });
    }

    /// Also notes how wide a type the value needs.
    fn kind_of(&mut self, text: &str, notation: &Notation) -> Option<Kind> {
        if let Some(number) = notation.number(text)
            && let Some(digits) = Digits::of(&number)
            && !notation.is_formatted_date(text)
        {
            let exponent = isize::from(digits.exponent.unwrap_or(0));
            self.whole_digits = self.whole_digits.max(digits.whole.len().max(1).saturating_add_signed(exponent).max(1));
            self.scale = self.scale.max(digits.after_point().len().saturating_add_signed(-exponent));
            self.has_float |= !digits.is_integer();
            self.has_negative_zero |= number == "-0";
            self.exceeds_int64 = self.exceeds_int64 || number.parse::<i64>().is_err();
            self.exceeds_float64 = self.exceeds_float64 || !digits.is_short() && numbers::double(&number).is_none();
            return Some(if is_code(&number) { Kind::Text } else { Kind::Number });
        }
        let (kind, nanos) = match notation.moment(text) {
            Some(Value::Timestamp { nanos, zoned }) => (if zoned { Kind::Instant } else { Kind::Local }, nanos),
            // `1234-5-6` is more likely the number of some part.
            Some(_) => {
                return Some(if text.len() == 10 || notation.is_formatted_date(text) {
                    Kind::Local
                } else {
                    Kind::Text
                });
            }
            None if text.eq_ignore_ascii_case("true") || text.eq_ignore_ascii_case("false") => {
                return Some(Kind::Boolean);
            }
            None if text.parse::<f64>().is_ok_and(|float| !float.is_finite()) && numbers::double(text).is_some() => {
                (self.exceeds_int64, self.exceeds_decimal) = (true, true);
                return Some(Kind::Number);
            }
            None => (Kind::Time, time_of_day(text)?),
        };
        self.has_time_of_day = true;
        self.has_nanos |= nanos % 1000 != 0;
        Some(kind)
    }

    /// Notes a number of JSON.
    pub fn note_number(&mut self, text: &str) {
        self.kind_of(text, &Notation::default());
        self.note(Kind::Number);
    }

    pub fn is_of_numbers(&self) -> bool {
        self.kind == Some(Kind::Number) && self.data_type().is_ok_and(|data_type| data_type != DataType::String)
    }

    fn note(&mut self, kind: Kind) {
        self.kind = Some(if self.kind.is_none_or(|known| known == kind) { kind } else { Kind::Text });
    }

    /// Adds what was found further down.
    pub fn add(&mut self, later: Self) {
        if self.kind != Some(Kind::Text) {
            self.typed_values += later.typed_values;
            self.first_text = later.first_text;
        }
        later.kind.into_iter().for_each(|kind| self.note(kind));
        self.doubt = self.doubt.take().or(later.doubt);
        self.has_blank_text |= later.has_blank_text;
        self.has_time_of_day |= later.has_time_of_day;
        self.has_nanos |= later.has_nanos;
        self.has_float |= later.has_float;
        self.has_negative_zero |= later.has_negative_zero;
        self.exceeds_int64 |= later.exceeds_int64;
        self.exceeds_float64 |= later.exceeds_float64;
        self.exceeds_decimal |= later.exceeds_decimal;
        self.whole_digits = self.whole_digits.max(later.whole_digits);
        self.scale = self.scale.max(later.scale);
    }

    /// A line of totals, or one stray word, makes text of a column that was not meant to be.
    pub fn surprise(&self) -> Option<String> {
        let (line, text) = self.first_text.as_ref().filter(|_| self.typed_values >= 3)?;
        Some(format!("is read as text, because of {text} on line {line}"))
    }

    /// A type that holds every value. Text always does.
    pub fn data_type(&self) -> Result<DataType> {
        let unit = if self.has_nanos { TimeUnit::Nanosecond } else { TimeUnit::Microsecond };
        Ok(match (self.kind, &self.doubt) {
            (Some(Kind::Text), _) => DataType::String,
            (_, Some(doubt)) => return Err(doubt.clone()),
            (None, _) if self.has_blank_text => DataType::String,
            (None, _) => DataType::Null,
            (Some(Kind::Boolean), _) => DataType::Boolean,
            (Some(Kind::Number), _) => self.number_type(),
            (Some(Kind::Local), _) if !self.has_time_of_day => DataType::Date,
            (Some(Kind::Local), _) => DataType::timestamp(unit, None),
            (Some(Kind::Instant), _) => DataType::timestamp(unit, Some("UTC")),
            (Some(Kind::Time), _) => DataType::Time(unit),
        })
    }

    fn number_type(&self) -> DataType {
        match self.decimal_type() {
            // With no digit, `Nan` may be a name.
            _ if self.whole_digits == 0 => DataType::String,
            _ if !self.exceeds_int64 => DataType::Int64,
            Some(decimal) if self.exceeds_float64 || !self.has_float => decimal,
            None if self.exceeds_float64 => DataType::String,
            _ => DataType::Float64,
        }
    }

    pub fn decimal_type(&self) -> Option<DataType> {
        let is_decimal = self.kind == Some(Kind::Number) && self.doubt.is_none() && !self.exceeds_decimal;
        let precision = [38, 76].into_iter().find(|digits| self.whole_digits + self.scale <= usize::from(*digits))?;
        is_decimal.then_some(DataType::Decimal { precision, scale: self.scale as u8 })
    }

    pub fn has_values(&self) -> bool {
        self.kind.is_some()
    }

    /// Whether the name of the column could as well be one of its values. None if nothing tells, as with a word
    /// above text.
    pub fn is_like_its_values(&self, name: &str, notation: &Notation) -> Option<bool> {
        let (own, is_null) = (Self::default().kind_of(name, notation), notation.is_null(name));
        match self.kind {
            None | Some(Kind::Text) => (own.is_some() || is_null).then_some(true),
            // A name of the kind `Text` is a code, such as `01234`.
            kind => Some(own == kind || own == Some(Kind::Text) || is_null || notation.doubt(name).is_some()),
        }
    }
}

/// Whether it may be something other than text.
pub fn may_be_value(text: &str) -> bool {
    let notation = Notation::default();
    Survey::default().kind_of(text, &notation).is_some() || notation.doubt(text).is_some()
}

/// A number would lose the zero of `01234`, and the plus of a telephone number.
#[inline]
fn is_code(number: &str) -> bool {
    match number.as_bytes() {
        [b'0', next, ..] | [b'-', b'0', next, ..] => next.is_ascii_digit(),
        [b'+', digits @ ..] => digits.len() > 6 && digits.iter().all(u8::is_ascii_digit),
        _ => false,
    }
}

/// Only as `10:30:00`, since `10:30` may be minutes and seconds, or a score.
fn time_of_day(text: &str) -> Option<i128> {
    let has_form = matches!(text.as_bytes(), [b'0'..=b'2', _, b':', _, _, b':', _, _, ..]) && text < "24";
    match has_form.then(|| Value::from_tagged("time", text))? {
        Ok(Value::Time(nanos)) => Some(nanos),
        _ => None,
    }
}
