//! Python objects as they were given. What they may become in a column is for the warehouse to say.

use arrow_array::ArrayRef;
use pyo3::exceptions::{PyException, PyMemoryError, PyValueError};
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;
use pyo3::types::{PyByteArray, PyBytes, PyDict, PyList, PyMemoryView, PyString, PyTuple};
use txnstore::{Error, Given, Value, Wanted};

use crate::calls::{catching, exception};
use crate::convert::{DEEPEST, Object};
use crate::source::Source;
use crate::standard::{text_of, value_of};

/// What a NaN stands for. To pandas it is a missing value.
#[derive(Clone, Copy, PartialEq)]
pub enum Nan {
    Number,
    Null,
}

/// An object of another library, as `txnstore._objects` takes it apart.
enum Unpacked<'py> {
    Value(Value),
    Object(Bound<'py, PyAny>),
    /// A float that was of 32 bits or fewer, or lists of them.
    Narrow(Bound<'py, PyAny>),
    /// A column of objects, as a list.
    Objects(Bound<'py, PyAny>, Nan),
    Column(Vec<ArrayRef>),
    Scalar(Vec<ArrayRef>),
}

/// Any exception says why the object cannot be a value. [`refusal`] makes it the error to raise.
pub fn given(object: Object, nan: Nan) -> PyResult<Given> {
    given_at(object, nan, 0)
}

/// An `InvalidArgumentError` for what went wrong with a value, unless the value is not to blame.
pub fn refusal(py: Python<'_>, cause: PyErr, locate: impl FnOnce(Error) -> Error) -> PyErr {
    if !cause.is_instance_of::<PyException>(py) || cause.is_instance_of::<PyMemoryError>(py) {
        return cause;
    }
    exception(py, &locate(Error::invalid(cause.value(py).to_string())))
}

/// As [`given`], for a filter, to which it matters whether a list was a column.
pub fn wanted(object: Object) -> PyResult<Wanted> {
    let (mut object, mut depth) = (object.clone(), 0);
    loop {
        check_lengths(&object)?;
        if let Some(given) = of_standard_type(&object, Nan::Number, depth)? {
            return Ok(Wanted::Given(given));
        }
        match unpack(&object)? {
            Unpacked::Value(value) => return Ok(Wanted::Given(Given::Value(value))),
            Unpacked::Object(simpler) => object = simpler,
            Unpacked::Objects(objects, nan) => return items_of(&objects, nan, depth).map(Wanted::Values),
            Unpacked::Narrow(floats) => return Ok(Wanted::Given(given(&floats, Nan::Number)?.narrow())),
            Unpacked::Column(arrays) => return Ok(Wanted::Column(arrays)),
            Unpacked::Scalar(arrays) => return Ok(Wanted::One(rows_of(&arrays)?.pop().unwrap_or_default())),
        }
        depth += 1;
    }
}

/// A mapping may hold the list of values.
fn check_lengths(wanted: Object) -> PyResult<()> {
    let check = |list: Object| {
        txnstore::limits::check_filter_values(length_of(list)).map_err(|error| PyValueError::new_err(error.to_string()))
    };
    check(wanted)?;
    match wanted.cast::<PyDict>() {
        Ok(mapping) => mapping.values().iter().try_for_each(|value| check(&value)),
        Err(_) => Ok(()),
    }
}

/// The items that converting it would make. Text and bytes are single values.
pub fn length_of(object: Object) -> usize {
    let is_single = object.is_instance_of::<PyString>()
        || object.is_instance_of::<PyBytes>()
        || object.is_instance_of::<PyByteArray>()
        || object.is_instance_of::<PyMemoryView>();
    if is_single { 0 } else { object.len().unwrap_or(0) }
}

fn given_at(object: Object, nan: Nan, depth: usize) -> PyResult<Given> {
    if let Some(given) = of_standard_type(object, nan, depth)? {
        return Ok(given);
    }
    match unpack(object)? {
        Unpacked::Value(value) => Ok(Given::Value(value)),
        Unpacked::Object(simpler) => given_at(&simpler, nan, depth + 1),
        Unpacked::Objects(objects, nan) => items_of(&objects, nan, depth).map(Given::List),
        Unpacked::Narrow(floats) => given_at(&floats, nan, depth + 1).map(Given::narrow),
        Unpacked::Column(arrays) => Ok(Given::List(rows_of(&arrays)?)),
        Unpacked::Scalar(arrays) => Ok(rows_of(&arrays)?.pop().unwrap_or(Given::Null)),
    }
}

fn of_standard_type(object: Object, nan: Nan, depth: usize) -> PyResult<Option<Given>> {
    // Each level of a value may take a step of unpacking too.
    if depth > 2 * DEEPEST {
        return Err(PyValueError::new_err("the value is cyclic, or nested too deep"));
    }
    if object.is_none() {
        return Ok(Some(Given::Null));
    }
    if object.is_instance_of::<PyList>() || object.is_instance_of::<PyTuple>() {
        return Ok(Some(Given::List(items_of(object, nan, depth)?)));
    }
    if let Ok(dict) = object.cast::<PyDict>() {
        return of_dict(dict, nan, depth).map(Some);
    }
    Ok(value_of(object)?.map(|value| match value {
        Value::Float(number) if number.is_nan() && nan == Nan::Null => Given::Null,
        value => Given::Value(value),
    }))
}

fn items_of(list: Object, nan: Nan, depth: usize) -> PyResult<Vec<Given>> {
    list.try_iter()?.map(|item| given_at(&item?, nan, depth + 1)).collect()
}

fn of_dict(dict: &Bound<'_, PyDict>, nan: Nan, depth: usize) -> PyResult<Given> {
    // `items` follows a subclass's own order, and its copy cannot change while it is read.
    let entries: Vec<(Bound<'_, PyAny>, Bound<'_, PyAny>)> = dict.as_mapping().items()?.extract()?;
    if entries.iter().all(|(key, _)| key.is_instance_of::<PyString>()) {
        let fields = entries.iter().map(|(key, value)| Ok((text_of(key.cast()?)?, given_at(value, nan, depth + 1)?)));
        return fields.collect::<PyResult<_>>().map(Given::Record);
    }
    let pairs = entries.iter().map(|(key, value)| {
        // A key is never missing.
        Ok((given_at(key, Nan::Number, depth + 1)?, given_at(value, nan, depth + 1)?))
    });
    pairs.collect::<PyResult<_>>().map(Given::Map)
}

fn unpack<'py>(object: Object<'_, 'py>) -> PyResult<Unpacked<'py>> {
    static UNPACK: PyOnceLock<Py<PyAny>> = PyOnceLock::new();
    let unpacked = UNPACK.import(object.py(), "txnstore._objects", "unpack")?.call1((object,))?;
    let (kind, content): (Bound<'py, PyString>, Bound<'py, PyAny>) = unpacked.extract()?;
    Ok(match kind.to_str()? {
        "object" => Unpacked::Object(content),
        "narrow" => Unpacked::Narrow(content),
        "pandas objects" => Unpacked::Objects(content, Nan::Null),
        "column" => {
            let source: Source<'py> = content.extract()?;
            match source.objects.values().next() {
                Some(objects) => Unpacked::Objects(objects.clone().into_any(), source.library.nan()),
                None => Unpacked::Column(source.first_column()?),
            }
        }
        "scalar" => Unpacked::Scalar(content.extract::<Source<'py>>()?.first_column()?),
        "date" => Unpacked::Value(Value::Date(
            content.extract().map_err(|_| PyValueError::new_err("the date is out of range"))?,
        )),
        "timestamp" => Unpacked::Value(Value::Timestamp { nanos: content.extract()?, zoned: false }),
        "instant" => Unpacked::Value(Value::Timestamp { nanos: content.extract()?, zoned: true }),
        "duration" => Unpacked::Value(Value::Duration(content.extract()?)),
        _ => return Err(PyValueError::new_err(content.to_string())),
    })
}

fn rows_of(arrays: &[ArrayRef]) -> PyResult<Vec<Given>> {
    let rows = arrays.iter().flat_map(|array| (0..array.len()).map(move |row| Given::from_arrow(array, row)));
    catching(|| rows.collect()).map_err(|error| PyValueError::new_err(error.to_string()))
}
