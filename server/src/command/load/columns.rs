//! A column of CSV cells as an array of some type.

use std::sync::Arc;

use txnstore::arrow_array::builder::StringBuilder;
use txnstore::arrow_array::types::*;
use txnstore::arrow_array::{ArrayRef, ArrowPrimitiveType, BooleanArray, NullArray, PrimitiveArray};
use txnstore::interchange::json;
use txnstore::{Column, DataType, Given, Result, TimeUnit, Value, about_column, column_from_given};

use super::grid::{Cell, Grid};
use super::json_values;
use super::lines::{among, at_line};
use super::notation::{Notation, boolean};
use super::numbers::{self, Digits};

/// One column of a grid, and how it is written.
#[derive(Clone, Copy)]
pub struct Cells<'a> {
    pub grid: &'a Grid,
    pub place: usize,
    pub notation: &'a Notation,
}

impl<'a> Cells<'a> {
    pub fn iter(self) -> impl ExactSizeIterator<Item = Cell<'a>> + Clone {
        self.grid.column(self.place)
    }

    /// An error names the line and the column.
    pub fn read(self, column: &Column) -> Result<ArrayRef> {
        if let Some(array) = self.plain(&column.data_type) {
            return Ok(array);
        }
        let mut values = Vec::with_capacity(self.grid.lines.len());
        for (cell, line) in self.iter().zip(&self.grid.lines) {
            let value = self.given(cell, &column.data_type);
            values.push(value.map_err(|error| at_line(about_column(&column.name)(error), *line))?);
        }
        column_from_given(&column.name, values, &column.data_type, 0).map_err(among(&self.grid.lines))
    }

    fn given(self, cell: Cell<'_>, to: &DataType) -> Result<Given> {
        let text = match to {
            DataType::String | DataType::Binary => self.notation.text(cell),
            DataType::Json => self.notation.word(cell).map(|_| cell.text),
            _ => self.notation.word(cell),
        };
        let Some(text) = text else { return Ok(Given::Null) };
        if !to.is_nested() {
            return self.notation.value(text, to).map(Given::Value);
        }
        let mut nested = json::parse(text).map_err(|error| error.about(self.notation.refusal(text, to).message()))?;
        json_values::settle(&mut nested, to, self.notation)?;
        Ok(nested)
    }

    /// What the values would make one by one, if each plainly fits. Any other is left to the exact cast, which names it.
    fn plain(self, to: &DataType) -> Option<ArrayRef> {
        let notation = self.notation;
        match to {
            DataType::Null => Some(Arc::new(NullArray::new(self.iter().len())) as ArrayRef)
                .filter(|_| self.iter().all(|cell| notation.word(cell).is_none())),
            DataType::String => {
                let bytes = self.iter().map(|cell| cell.text.len()).sum();
                let mut texts = StringBuilder::with_capacity(self.iter().len(), bytes);
                self.iter().for_each(|cell| texts.append_option(notation.text(cell)));
                Some(Arc::new(texts.finish()))
            }
            DataType::Boolean => {
                let values =
                    self.iter().map(|cell| notation.word(cell).map_or(Some(None), |text| boolean(text).map(Some)));
                Some(Arc::new(values.collect::<Option<BooleanArray>>()?))
            }
            DataType::Int8 => self.integers::<Int8Type>(),
            DataType::Int16 => self.integers::<Int16Type>(),
            DataType::Int32 => self.integers::<Int32Type>(),
            DataType::Int64 => self.integers::<Int64Type>(),
            DataType::Float32 => {
                Some(Arc::new(self.each::<Float32Type>(|text| numbers::float(&notation.number(text)?))?))
            }
            DataType::Float64 => {
                Some(Arc::new(self.each::<Float64Type>(|text| numbers::double(&notation.number(text)?))?))
            }
            &DataType::Decimal { precision: precision @ ..=38, scale } => {
                let unscaled = |text: &str| Digits::of(&notation.number(text)?)?.unscaled(precision, scale);
                Some(Arc::new(
                    self.each::<Decimal128Type>(unscaled)?.with_precision_and_scale(precision, scale as i8).ok()?,
                ))
            }
            DataType::Date => {
                let days = |text: &str| if let Value::Date(days) = notation.moment(text)? { Some(days) } else { None };
                Some(Arc::new(self.each::<Date32Type>(days)?))
            }
            DataType::Timestamp(TimeUnit::Millisecond, zone) => {
                self.timestamps::<TimestampMillisecondType, 1_000_000>(zone)
            }
            DataType::Timestamp(TimeUnit::Microsecond, zone) => self.timestamps::<TimestampMicrosecondType, 1000>(zone),
            DataType::Timestamp(TimeUnit::Nanosecond, zone) => self.timestamps::<TimestampNanosecondType, 1>(zone),
            _ => None,
        }
    }

    fn integers<T: ArrowPrimitiveType<Native: std::str::FromStr>>(self) -> Option<ArrayRef> {
        Some(Arc::new(self.each::<T>(|text| self.notation.number(text)?.parse().ok())?))
    }

    fn timestamps<T: ArrowTimestampType, const UNIT_NANOS: i64>(self, zone: &Option<String>) -> Option<ArrayRef> {
        let count = |text: &str| {
            let Value::Timestamp { nanos, zoned } = self.notation.moment(text)? else { return None };
            let nanos = i64::try_from(nanos).ok()?;
            (zoned == zone.is_some() && nanos % UNIT_NANOS == 0).then_some(nanos / UNIT_NANOS)
        };
        Some(Arc::new(self.each::<T>(count)?.with_timezone_opt(zone.as_deref())))
    }

    /// None unless every cell that is not NULL can be read.
    pub fn each<T: ArrowPrimitiveType>(self, read: impl Fn(&str) -> Option<T::Native>) -> Option<PrimitiveArray<T>> {
        let mut values = PrimitiveArray::<T>::builder(self.iter().len());
        for cell in self.iter() {
            match self.notation.word(cell) {
                Some(text) => values.append_value(read(text)?),
                None => values.append_null(),
            }
        }
        Some(values.finish())
    }
}
