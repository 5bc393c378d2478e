//! The one exact cast: makes a caller's value a value of a column's type, if that loses nothing.
//!
//! It asks only whether the type can hold the value. Whether the value is a proper one, as a time
//! past 24 hours is not, is asked when rows are written, so that a filter finds any row that is stored.

use super::calendar::{NANOS_PER_DAY, is_in_utc};
use super::{DataType, Decimal, TimeUnit, Value, floats};
use crate::error::{Error, Result, quoted};

impl Value {
    /// This value as a column of type `to` would hold it.
    #[doc(hidden)]
    pub fn coerce(&self, to: &DataType) -> Result<Self> {
        self.clone().cast(to)
    }

    /// As [`Self::coerce`], without a copy.
    #[doc(hidden)]
    pub fn cast(self, to: &DataType) -> Result<Self> {
        match self.converted(to) {
            Some(converted) if converted.is_held_by(to) => Ok(converted),
            None if self.is_held_by(to) => Ok(self),
            _ => Err(self.misfit(to)),
        }
    }

    /// As [`Self::cast`], for a filter, where a fraction means the nearest value of a narrower float.
    #[doc(hidden)]
    pub fn cast_for_filter(self, to: &DataType) -> Result<Self> {
        if matches!(to, DataType::Float16 | DataType::Float32)
            && let Ok(Self::Float(double)) = self.coerce(&DataType::Float64)
            && double.fract() != 0.0
        {
            let nearest = floats::nearest(double, to);
            if nearest != 0.0 && nearest.is_finite() {
                return Ok(Self::Float(nearest));
            }
        }
        self.cast(to)
    }

    /// This value as a bound of a column of type `to`. Bytes may have been cut short, and a float
    /// printed with no more digits than the column needs.
    pub(crate) fn coerce_bound(&self, to: &DataType) -> Result<Self> {
        match (self, to) {
            (Self::Binary(_), DataType::FixedSizeBinary(_) | DataType::Uuid) => Ok(self.clone()),
            (Self::Float(value), _) if to.is_float() => Ok(Self::Float(floats::nearest(*value, to))),
            _ => self.coerce(to),
        }
    }

    /// This value as the sum of a column of type `to`, which may be outside the type's range.
    pub(crate) fn coerce_sum(&self, to: &DataType) -> Result<Self> {
        let sum = match to {
            DataType::Decimal { scale, .. } => self.to_decimal(*scale).map(Self::Decimal),
            _ if to.has_exact_sum() => self.to_integer().map(Self::Integer),
            _ => None,
        };
        sum.ok_or_else(|| self.misfit(to))
    }

    /// Reads a value that was given as text, for a type that has one text for each value.
    #[doc(hidden)]
    pub fn parse(text: &str, as_type: &DataType) -> Result<Self> {
        let value = match as_type {
            DataType::Date if text.contains(['T', ' ']) => Self::from_tagged("timestamp", text),
            _ => Self::from_text(text, as_type),
        };
        value?.local_if_due(text, as_type)?.cast(as_type)
    }

    /// For a value that was read from `text`. To a type with no zone, an instant in UTC stands for that reading of the
    /// clock, as a JavaScript `Date` does.
    #[doc(hidden)]
    pub fn local_if_due(self, text: &str, to: &DataType) -> Result<Self> {
        let (Self::Timestamp { nanos, zoned: true }, DataType::Date | DataType::Timestamp(_, None)) = (&self, to)
        else {
            return Ok(self);
        };
        if !is_in_utc(text) {
            let why = "its offset would be lost, so write it in UTC or with no zone";
            return Err(Error::invalid(format!("the text {} is not a value of type {to}; {why}", quoted(text))));
        }
        Ok(Self::Timestamp { nanos: *nanos, zoned: false })
    }

    /// As [`Self::parse`], for the text in a partition's name, which holds an instant in UTC without saying so.
    pub(crate) fn parse_in_name(text: &str, as_type: &DataType) -> Result<Self> {
        match (Self::from_text(text, as_type)?, as_type) {
            (Self::Timestamp { nanos, .. }, DataType::Timestamp(_, Some(_))) => Self::Timestamp { nanos, zoned: true },
            (value, _) => value,
        }
        .cast(as_type)
    }

    fn from_text(text: &str, as_type: &DataType) -> Result<Self> {
        let tag = match as_type {
            DataType::Boolean => "boolean",
            DataType::Decimal { .. } => "decimal",
            DataType::Date => "date",
            DataType::Time(_) => "time",
            DataType::Timestamp(..) => "timestamp",
            _ if as_type.integer_range().is_some() => "integer",
            _ => return Ok(text.into()),
        };
        Self::from_tagged(tag, text)
    }

    /// The same value as the kind that `to` holds, if it is of another kind or scale and there is one.
    fn converted(&self, to: &DataType) -> Option<Self> {
        match (self, to) {
            (_, DataType::Decimal { scale, .. }) => self.to_decimal(*scale).map(Self::Decimal),
            (Self::Integer(value), _) if to.is_float() => floats::from_integer(*value).map(Self::Float),
            (Self::Decimal(value), _) if to.is_float() => floats::from_decimal(value, to).map(Self::Float),
            (Self::Float(_) | Self::Decimal(_), _) if to.has_exact_sum() => self.to_integer().map(Self::Integer),
            // DuckDB and JavaScript have only this form of a uuid to give.
            (Self::String(text), DataType::Uuid) => parse_uuid(text).map(Self::Binary),
            // A date and a local midnight are the same. pandas has only the second.
            (Self::Date(days), DataType::Timestamp(_, None)) => {
                Some(Self::Timestamp { nanos: i128::from(*days) * NANOS_PER_DAY, zoned: false })
            }
            (Self::Timestamp { nanos, zoned: false }, DataType::Date) if nanos % NANOS_PER_DAY == 0 => {
                (nanos / NANOS_PER_DAY).try_into().ok().map(Self::Date)
            }
            _ => None,
        }
    }

    /// The integer that this number is. A double means its exact value.
    #[doc(hidden)]
    pub fn to_integer(&self) -> Option<i128> {
        match self {
            Self::Integer(value) => Some(*value),
            Self::Decimal(value) => value.to_integer(),
            Self::Float(value) => floats::to_integer(*value),
            _ => None,
        }
    }

    /// A double means the shortest decimal that prints as it.
    fn to_decimal(&self, scale: u8) -> Option<Decimal> {
        match self {
            Self::Integer(value) => Decimal::from(*value).rescaled(scale),
            Self::Decimal(value) => value.rescaled(scale),
            Self::Float(value) => floats::shortest_decimal(*value)?.rescaled(scale),
            _ => None,
        }
    }

    /// Whether a column of this type can hold it as it is.
    fn is_held_by(&self, column: &DataType) -> bool {
        use DataType as T;
        let is_count =
            |nanos: &i128, unit: &TimeUnit| nanos % unit.nanos() == 0 && i64::try_from(nanos / unit.nanos()).is_ok();
        match (self, column) {
            (Self::Integer(value), _) => column.integer_range().is_some_and(|range| range.contains(value)),
            (Self::Float(value), _) => {
                column.is_float() && (value.is_nan() || floats::nearest(*value, column) == *value)
            }
            (Self::Decimal(value), T::Decimal { precision, scale }) => {
                value.scale() == *scale && value.fits(*precision)
            }
            (Self::Binary(bytes), T::FixedSizeBinary(size)) => usize::try_from(*size) == Ok(bytes.len()),
            (Self::Binary(bytes), T::Uuid) => bytes.len() == 16,
            // These are stored in 32 bits.
            (Self::Time(nanos), T::Time(unit @ TimeUnit::Millisecond)) => {
                is_count(nanos, unit) && i32::try_from(nanos / unit.nanos()).is_ok()
            }
            (Self::Time(nanos), T::Time(unit)) | (Self::Duration(nanos), T::Duration(unit)) => is_count(nanos, unit),
            (Self::Timestamp { nanos, zoned }, T::Timestamp(unit, zone)) => {
                *zoned == zone.is_some() && is_count(nanos, unit)
            }
            (Self::Boolean(_), T::Boolean)
            | (Self::String(_), T::String | T::Json)
            | (Self::Binary(_), T::Binary)
            | (Self::Date(_), T::Date) => true,
            _ => false,
        }
    }

    /// The error for a value that a column of type `to` cannot hold.
    #[doc(hidden)]
    pub fn misfit(&self, to: &DataType) -> Error {
        let hint = match (self, to) {
            (Self::Timestamp { zoned: false, .. } | Self::Date(_), DataType::Timestamp(_, Some(_))) => {
                "; it has no zone, so give it one"
            }
            (Self::Timestamp { nanos, zoned: false }, DataType::Date) if nanos % NANOS_PER_DAY != 0 => {
                "; it has a time of day, so it is not a date"
            }
            (Self::Timestamp { nanos, .. }, DataType::Timestamp(unit, _))
            | (Self::Time(nanos), DataType::Time(unit))
            | (Self::Duration(nanos), DataType::Duration(unit))
                if nanos % unit.nanos() != 0 =>
            {
                "; its fraction of a second is too fine"
            }
            _ => "",
        };
        Error::invalid(format!("the {} {} is not a value of type {to}{hint}", self.tag(), quoted(&self.abridged())))
    }

    /// Its text for a message, where 1e300 should not take 300 digits.
    #[doc(hidden)]
    pub fn abridged(&self) -> String {
        match self {
            Self::Float(value) if value.is_finite() => format!("{value:?}"),
            Self::Binary(bytes) if bytes.len() > 48 => format!("{}…", Self::Binary(bytes[..48].to_vec())),
            other => other.to_string(),
        }
    }

    /// The type that a column would get from this value alone.
    #[doc(hidden)]
    pub fn natural_type(&self) -> DataType {
        let unit = TimeUnit::Microsecond;
        match self {
            Self::Boolean(_) => DataType::Boolean,
            Self::Integer(_) => DataType::Int64,
            Self::Float(_) => DataType::Float64,
            Self::Decimal(value) => DataType::Decimal { precision: 38, scale: value.scale().min(38) },
            Self::String(_) => DataType::String,
            Self::Binary(_) => DataType::Binary,
            Self::Date(_) => DataType::Date,
            Self::Time(_) => DataType::Time(unit),
            Self::Timestamp { zoned, .. } => DataType::Timestamp(unit, zoned.then(|| "UTC".to_owned())),
            Self::Duration(_) => DataType::Duration(unit),
        }
    }
}

/// The bytes of `8-4-4-4-12` hexadecimal digits.
fn parse_uuid(text: &str) -> Option<Vec<u8>> {
    let has_form = text.split('-').map(str::len).eq([8, 4, 4, 4, 12]) && !text.starts_with('+');
    let number = u128::from_str_radix(&text.replace('-', ""), 16).ok().filter(|_| has_form)?;
    Some(number.to_be_bytes().into())
}
