//! Python's own scalars as values, exactly.

use pyo3::exceptions::PyValueError;
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyBool, PyBytes, PyDate, PyDateTime, PyDelta, PyFloat, PyInt, PyString, PyTime, PyType};
use txnstore::Value;

use crate::convert::Object;

const NANOS_PER_MICROSECOND: i128 = 1000;
const NANOS_PER_SECOND: i128 = 1_000_000_000;
const NANOS_PER_DAY: i128 = 86_400 * NANOS_PER_SECOND;

/// `date(1970, 1, 1).toordinal()`.
const ORDINAL_OF_EPOCH: i32 = 719_163;

/// `None` if it is of no standard type. A `ValueError` says why one that is cannot be a value.
pub fn value_of(object: Object) -> PyResult<Option<Value>> {
    static DECIMAL: PyOnceLock<Py<PyType>> = PyOnceLock::new();
    static UUID: PyOnceLock<Py<PyType>> = PyOnceLock::new();
    let py = object.py();
    Ok(Some(if let Ok(text) = object.cast::<PyString>() {
        Value::String(text_of(text)?)
    } else if let Ok(flag) = object.cast::<PyBool>() {
        Value::Boolean(flag.is_true())
    } else if object.is_instance_of::<PyInt>() {
        integer(object)?
    } else if let Ok(number) = object.cast::<PyFloat>() {
        Value::Float(number.value())
    } else if let Ok(bytes) = object.cast::<PyBytes>() {
        Value::Binary(bytes.as_bytes().to_vec())
    } else if object.is_instance(DECIMAL.import(py, "decimal", "Decimal")?)? {
        decimal(object)?
    } else if object.is_instance_of::<PyDateTime>() {
        return unless_from_pandas::<PyDateTime>(object, timestamp);
    } else if object.is_instance_of::<PyDate>() {
        Value::Date(days_since_epoch(object)?)
    } else if object.is_instance_of::<PyDelta>() {
        return unless_from_pandas::<PyDelta>(object, |span| nanos_of_span(span).map(Value::Duration));
    } else if object.is_instance_of::<PyTime>() {
        if !object.getattr(intern!(py, "tzinfo"))?.is_none() {
            return Err(PyValueError::new_err(format!("the time of day {object} has a zone, which no column keeps")));
        }
        Value::Time(nanos_since_midnight(object)?)
    } else if object.is_instance(UUID.import(py, "uuid", "UUID")?)? {
        Value::Binary(object.getattr(intern!(py, "int"))?.extract::<u128>()?.to_be_bytes().to_vec())
    } else {
        return Ok(None);
    }))
}

pub fn text_of(text: &Bound<'_, PyString>) -> PyResult<String> {
    text.to_str().map(str::to_owned).map_err(|_| PyValueError::new_err("text holds a lone surrogate"))
}

/// The subclasses that pandas has hold more than their standard fields show.
fn unless_from_pandas<T: pyo3::PyTypeInfo>(
    object: Object,
    convert: impl FnOnce(Object) -> PyResult<Value>,
) -> PyResult<Option<Value>> {
    if !object.is_exact_instance_of::<T>() && object.hasattr(intern!(object.py(), "asm8"))? {
        return Ok(None);
    }
    convert(object).map(Some)
}

fn integer(object: Object) -> PyResult<Value> {
    if let Ok(small) = object.extract::<i64>() {
        return Ok(Value::Integer(small.into()));
    }
    if let Ok(wide) = object.extract::<i128>() {
        return Ok(Value::Integer(wide));
    }
    // A subclass may print itself as anything.
    let digits = object.py().get_type::<PyInt>().call_method1("__repr__", (object,))?;
    parse_decimal(digits.extract()?)
}

fn decimal(object: Object) -> PyResult<Value> {
    let py = object.py();
    if object.call_method0(intern!(py, "is_finite"))?.is_truthy()? {
        return parse_decimal(object.str()?.to_str()?);
    }
    let is_nan = object.call_method0(intern!(py, "is_nan"))?.is_truthy()?;
    Ok(Value::Float(if is_nan { f64::NAN } else { object.extract()? }))
}

fn parse_decimal(digits: &str) -> PyResult<Value> {
    digits.parse().map(Value::Decimal).map_err(|error: txnstore::Error| PyValueError::new_err(error.to_string()))
}

fn timestamp(object: Object) -> PyResult<Value> {
    let local = i128::from(days_since_epoch(object)?) * NANOS_PER_DAY + nanos_since_midnight(object)?;
    // The offset is what tells the two readings of a repeated hour apart.
    let offset = object.call_method0(intern!(object.py(), "utcoffset"))?;
    Ok(match offset.is_none() {
        true => Value::Timestamp { nanos: local, zoned: false },
        false => Value::Timestamp { nanos: local - nanos_of_span(&offset)?, zoned: true },
    })
}

fn days_since_epoch(date: Object) -> PyResult<i32> {
    Ok(date.call_method0(intern!(date.py(), "toordinal"))?.extract::<i32>()? - ORDINAL_OF_EPOCH)
}

fn nanos_since_midnight(time: Object) -> PyResult<i128> {
    let py = time.py();
    let minutes = field(time, intern!(py, "hour"))? * 60 + field(time, intern!(py, "minute"))?;
    let seconds = minutes * 60 + field(time, intern!(py, "second"))?;
    Ok(seconds * NANOS_PER_SECOND + field(time, intern!(py, "microsecond"))? * NANOS_PER_MICROSECOND)
}

fn nanos_of_span(span: Object) -> PyResult<i128> {
    let py = span.py();
    Ok(field(span, intern!(py, "days"))? * NANOS_PER_DAY
        + field(span, intern!(py, "seconds"))? * NANOS_PER_SECOND
        + field(span, intern!(py, "microseconds"))? * NANOS_PER_MICROSECOND)
}

fn field(object: Object, name: &Bound<'_, PyString>) -> PyResult<i128> {
    Ok(object.getattr(name)?.extract::<i64>()?.into())
}
