//! A function of some values in a row: how it reads them, and how it makes a column of its results.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{
    Array, ArrayRef, BooleanArray, Decimal128Array, Decimal256Array, Float64Array, Int64Array, StringArray, UInt64Array,
};
use arrow_buffer::{BooleanBuffer, NullBuffer, OffsetBuffer, i256};
use arrow_schema::DataType as Arrow;
use arrow_select::take::take;
use txnstore_core::{DataType, Error, Result, Value, interrupt};

use super::Place;
use crate::columns::kernels::{digits, nanos_per_count, power_of_ten};
use crate::columns::layouts::{counts, doubles, from_counts, from_doubles};
use crate::columns::rounding::nearest_double;
use crate::columns::types::to_type;
use crate::columns::unexpected;
use crate::columns::values::{NANOS_PER_DAY, column_of, decimal};

/// What the texts of one batch may come to.
const MOST_TEXT_BYTES: usize = 1 << 30;

type Kernel = dyn Fn(&Call<'_>) -> Result<ArrayRef> + Send + Sync;

pub(crate) struct Function {
    place: Place,
    kernel: Box<Kernel>,
    /// Otherwise a NULL argument makes it NULL.
    pub takes_nulls: bool,
    /// Where it fails it is NULL.
    pub is_lenient: bool,
    /// It never falls as its first argument rises, and makes no NULL of its own. So it turns bounds into bounds.
    pub is_rising: bool,
}

impl Function {
    pub fn new(place: &Place, kernel: impl Fn(&Call<'_>) -> Result<ArrayRef> + Send + Sync + 'static) -> Self {
        Self { place: place.clone(), kernel: Box::new(kernel), takes_nulls: false, is_lenient: false, is_rising: false }
    }

    pub fn rising_if(mut self, is_rising: bool) -> Self {
        self.is_rising = is_rising;
        self
    }

    pub fn taking_nulls(mut self) -> Self {
        self.takes_nulls = true;
        self
    }

    /// It is not applied outside the `live` rows, so it cannot fail there.
    pub(super) fn apply(
        &self,
        arguments: &[ArrayRef],
        to: &DataType,
        live: &BooleanBuffer,
        is_lenient: bool,
    ) -> Result<ArrayRef> {
        interrupt::check()?;
        let required = arguments.iter().filter(|_| !self.takes_nulls);
        let present = required.fold(live.clone(), |present, argument| &present & &valid_rows(argument, live.len()));
        let call = Call { arguments, to, present, is_lenient: is_lenient || self.is_lenient };
        (self.kernel)(&call).map_err(|error| self.place.locate(error))
    }
}

/// `row & mask` is the place of a row's value, in a column that has either every row or one for them all.
pub(super) fn row_mask(column: &dyn Array) -> usize {
    if column.len() == 1 { 0 } else { usize::MAX }
}

pub(super) fn valid_rows(column: &dyn Array, rows: usize) -> BooleanBuffer {
    match column.logical_nulls() {
        Some(nulls) if column.len() == rows => nulls.into_inner(),
        Some(nulls) if nulls.is_null(0) => BooleanBuffer::new_unset(rows),
        _ => BooleanBuffer::new_set(rows),
    }
}

/// One application of a function to a batch.
pub(crate) struct Call<'a> {
    pub arguments: &'a [ArrayRef],
    /// The type of the result.
    pub to: &'a DataType,
    pub present: BooleanBuffer,
    is_lenient: bool,
}

/// Each reads one argument, and is then asked by row.
impl Call<'_> {
    /// Where a row's value is in the argument.
    pub fn place(&self, argument: usize) -> impl Fn(usize) -> usize + use<> {
        let mask = row_mask(&self.arguments[argument]);
        move |row| row & mask
    }

    pub fn text<'s>(&'s self, argument: usize) -> impl Fn(usize) -> &'s str {
        let (texts, place) = (self.arguments[argument].as_string::<i32>(), self.place(argument));
        move |row| texts.value(place(row))
    }

    pub fn count(&self, argument: usize) -> impl Fn(usize) -> i64 + use<> {
        let (counts, place) = (counts(&self.arguments[argument]), self.place(argument));
        move |row| counts.value(place(row))
    }

    /// Of an integer or a decimal, at its own scale.
    pub fn digits(&self, argument: usize) -> impl Fn(usize) -> i256 + use<> {
        let ((digits, _), place) = (digits(&self.arguments[argument]), self.place(argument));
        move |row| digits.value(place(row))
    }

    /// The nearest to any number.
    pub fn double(&self, argument: usize) -> impl Fn(usize) -> f64 + use<> {
        let (numbers, place) = (&self.arguments[argument], self.place(argument));
        let doubles = if numbers.data_type().is_floating() {
            doubles(numbers)
        } else {
            let (digits, scale) = digits(numbers);
            digits.unary(|digits| nearest_double(digits, scale as u8))
        };
        move |row| doubles.value(place(row))
    }

    /// Of a date, a time, a timestamp or a duration.
    pub fn nanos(&self, argument: usize) -> impl Fn(usize) -> i128 + use<> {
        let (count, unit) = (self.count(argument), nanos_per_count(self.arguments[argument].data_type()));
        move |row| i128::from(count(row)) * i128::from(unit)
    }

    /// The same, as whole days and the nanoseconds that are left.
    pub fn day_and_time(&self, argument: usize) -> impl Fn(usize) -> (i64, i64) + use<> {
        let (count, unit) = (self.count(argument), nanos_per_count(self.arguments[argument].data_type()));
        let per_day = NANOS_PER_DAY as i64 / unit;
        move |row| (count(row).div_euclid(per_day), count(row).rem_euclid(per_day) * unit)
    }
}

/// Each makes the result, asking for the value of each row that is present.
impl Call<'_> {
    fn each<T: Clone + Default>(
        &self,
        value: &mut dyn FnMut(usize) -> Result<T>,
    ) -> Result<(Vec<T>, Option<NullBuffer>)> {
        let (mut values, mut failed) = (vec![T::default(); self.present.len()], Vec::new());
        for row in self.present.set_indices() {
            match value(row) {
                Ok(value) => values[row] = value,
                Err(_) if self.is_lenient => failed.push(row),
                Err(error) => return Err(error),
            }
        }
        let valid = match failed.is_empty() {
            true => self.present.clone(),
            false => BooleanBuffer::collect_bool(values.len(), |row| {
                self.present.value(row) && failed.binary_search(&row).is_err()
            }),
        };
        Ok((values, Some(NullBuffer::new(valid)).filter(|nulls| nulls.null_count() > 0)))
    }

    pub fn booleans(&self, mut value: impl FnMut(usize) -> Result<bool>) -> Result<ArrayRef> {
        let (values, nulls) = self.each(&mut value)?;
        Ok(Arc::new(BooleanArray::new(values.into(), nulls)))
    }

    /// For a result of type `int64`.
    pub fn integers(&self, mut value: impl FnMut(usize) -> i64) -> Result<ArrayRef> {
        let (values, nulls) = self.each(&mut |row| Ok(value(row)))?;
        Ok(Arc::new(Int64Array::new(values.into(), nulls)))
    }

    /// Each is rounded to the type's width.
    pub fn floats(&self, mut value: impl FnMut(usize) -> Result<f64>) -> Result<ArrayRef> {
        let (values, nulls) = self.each(&mut value)?;
        Ok(from_doubles(&Float64Array::new(values.into(), nulls), &to_type(self.to)))
    }

    /// Integers, or the digits of decimals. None stands for one that overflowed.
    pub fn exact(&self, mut value: impl FnMut(usize) -> Result<Option<i256>>) -> Result<ArrayRef> {
        let (range, scale) = match (self.to, self.to.integer_range()) {
            (_, Some(range)) => (i256::from_i128(*range.start())..=i256::from_i128(*range.end()), 0),
            (DataType::Decimal { precision, scale }, _) => {
                let most = power_of_ten((*precision).into()).unwrap_or(i256::MAX) - i256::ONE;
                (-most..=most, *scale)
            }
            (other, _) => return Err(Error::invalid(format!("a number is not of type {other}"))),
        };
        let (values, nulls) = self.each(&mut |row| match value(row)? {
            Some(digits) if range.contains(&digits) => Ok(digits),
            Some(digits) => Err(self.outside(&decimal(&digits.to_le_bytes(), scale as i8)?.to_string())),
            None => Err(self.outside("a result")),
        })?;
        let narrow = values.iter().map(|digits| digits.as_i128());
        Ok(match to_type(self.to) {
            wide @ Arrow::Decimal256(..) => Arc::new(Decimal256Array::new(values.into(), nulls).with_data_type(wide)),
            stored @ Arrow::Decimal128(..) => {
                Arc::new(Decimal128Array::new(narrow.collect(), nulls).with_data_type(stored))
            }
            Arrow::UInt64 => Arc::new(UInt64Array::new(narrow.map(|value| value as u64).collect(), nulls)),
            stored => from_counts(&Int64Array::new(narrow.map(|value| value as i64).collect(), nulls), &stored)?,
        })
    }

    /// From nanoseconds. Those that are finer than the type's unit are dropped.
    pub fn times(&self, mut nanos: impl FnMut(usize) -> Result<i128>) -> Result<ArrayRef> {
        let stored = to_type(self.to);
        let (unit, is_narrow) = (i128::from(nanos_per_count(&stored)), stored.primitive_width() == Some(4));
        let (values, nulls) = self.each(&mut |row| {
            let count = i64::try_from(nanos(row)?.div_euclid(unit)).ok();
            count.filter(|count| !is_narrow || i32::try_from(*count).is_ok()).ok_or_else(|| self.outside("a result"))
        })?;
        from_counts(&Int64Array::new(values.into(), nulls), &stored)
    }

    /// `write` adds a row's text to that of the rows before it.
    pub fn texts(&self, mut write: impl FnMut(usize, &mut Texts) -> Result<()>) -> Result<ArrayRef> {
        let mut all = Texts(String::new());
        let (lengths, nulls) = self.each(&mut |row| {
            let start = all.0.len();
            write(row, &mut all).inspect_err(|_| all.0.truncate(start)).map(|()| all.0.len() - start)
        })?;
        let texts = StringArray::try_new(OffsetBuffer::from_lengths(lengths), all.0.into_bytes().into(), nulls);
        Ok(Arc::new(texts.map_err(unexpected)?))
    }

    /// Each must be one that the type holds exactly.
    pub fn values(&self, mut value: impl FnMut(usize) -> Result<Value>) -> Result<ArrayRef> {
        let (values, _) = self.each(&mut |row| value(row)?.cast(self.to).map(Some))?;
        column_of(values.iter().map(Option::as_ref), &to_type(self.to))
    }

    /// Each row gets one of these values, by its place, or NULL.
    pub fn picks(&self, values: &dyn Array, mut place: impl FnMut(usize) -> Option<usize>) -> Result<ArrayRef> {
        let (places, _) = self.each(&mut |row| Ok(place(row).map(|place| place as u64)))?;
        take(values, &UInt64Array::from(places), None).map_err(unexpected)
    }

    pub fn outside(&self, what: &str) -> Error {
        Error::invalid(format!("{what} is outside the range of {}", self.to))
    }
}

/// The texts of a batch, one after another.
pub(crate) struct Texts(String);

impl Texts {
    pub fn push(&mut self, text: &str) -> Result<()> {
        self.require_room(text.len()).map(|()| self.0.push_str(text))
    }

    pub fn push_char(&mut self, character: char) -> Result<()> {
        self.require_room(character.len_utf8()).map(|()| self.0.push(character))
    }

    pub fn require_room(&self, bytes: usize) -> Result<()> {
        match self.0.len().saturating_add(bytes) > MOST_TEXT_BYTES {
            true => Err(Error::invalid("it makes more than 1 GiB of text from one batch of rows")),
            false => Ok(()),
        }
    }
}
