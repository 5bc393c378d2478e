//! Python values to and from the JSON that operations speak.

use std::time::Duration;

use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyBytes, PyDict, PyFloat, PyInt, PyList, PyString, PyTuple};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value as Json, json};
use txnstore::operations::{Answer, from_json};
use txnstore::{Answers, Error, Value, limits};

use crate::calls::exception;

pub type Object<'a, 'py> = &'a Bound<'py, PyAny>;

/// Room for a value at the limit inside any request. It is also what stops a cyclic one.
const DEEPEST: usize = 2 * limits::DEPTH;

pub fn invalid(py: Python<'_>, message: impl Into<String>) -> PyErr {
    exception(py, &Error::invalid(message))
}

/// One argument, typed. A misfit is an `InvalidArgumentError` that names it.
pub fn argument<T: DeserializeOwned>(name: &str, value: Object) -> PyResult<T> {
    from_json(to_json(name, value, 0, Tags::Allowed)?).map_err(|error| exception(value.py(), &error.about(name)))
}

pub fn seconds(timeout: Object) -> PyResult<Option<Duration>> {
    match timeout.extract::<Option<f64>>() {
        Ok(None) => Ok(None),
        Ok(Some(seconds)) if seconds >= 0.0 => Ok(Some(Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX))),
        _ => Err(invalid(timeout.py(), "timeout must be a number of seconds that is not negative, or None")),
    }
}

/// Whether a value that JSON lacks may be sent tagged. In a statistic it would pass for an object.
#[derive(Clone, Copy, PartialEq)]
enum Tags {
    Allowed,
    Refused,
}

/// As [`argument`], for values of statistics.
pub fn statistics<T: DeserializeOwned>(name: &str, value: Object) -> PyResult<T> {
    from_json(to_json(name, value, 0, Tags::Refused)?).map_err(|error| exception(value.py(), &error.about(name)))
}

fn to_json(name: &str, value: Object, depth: usize, tags: Tags) -> PyResult<Json> {
    let refuse = |why: &str| invalid(value.py(), format!("{name}: {why}"));
    let text = |text: &Bound<'_, PyString>| {
        text.to_str().map(str::to_owned).map_err(|_| refuse("text holds a lone surrogate"))
    };
    if depth > DEEPEST {
        return Err(refuse("the value is cyclic, or nested too deep"));
    }
    Ok(if value.is_none() {
        Json::Null
    } else if let Ok(value) = value.cast::<PyString>() {
        text(value)?.into()
    } else if let Ok(value) = value.cast::<PyBool>() {
        value.is_true().into()
    } else if value.is_instance_of::<PyInt>() {
        let number = value.extract::<i64>().map(Json::from).or_else(|_| value.extract::<u64>().map(Json::from));
        number.map_err(|_| refuse("an integer does not fit in 64 bits"))?
    } else if let Ok(value) = value.cast::<PyFloat>() {
        if tags == Tags::Refused && !value.value().is_finite() {
            return Err(refuse("a float must be finite"));
        }
        json!(Value::Float(value.value()))
    } else if let Some(value) = value.cast::<PyBytes>().ok().filter(|_| tags == Tags::Allowed) {
        json!(Value::Binary(value.as_bytes().to_vec()))
    } else if let Ok(value) = value.cast::<PyDict>() {
        let entry = |pair: Bound<'_, PyAny>| {
            let (key, value): (Bound<'_, PyAny>, Bound<'_, PyAny>) = pair.extract()?;
            let key = text(key.cast().map_err(|_| refuse("a mapping's keys must be text"))?)?;
            let value = to_json(
                if name.is_empty() || key.starts_with("custom-") { &key } else { name },
                &value,
                depth + 1,
                tags,
            )?;
            Ok((key, value))
        };
        Json::Object(value.items().iter().map(entry).collect::<PyResult<_>>()?)
    } else if value.is_instance_of::<PyList>() || value.is_instance_of::<PyTuple>() {
        Json::Array(value.try_iter()?.map(|item| to_json(name, &item?, depth + 1, tags)).collect::<PyResult<_>>()?)
    } else {
        to_json(
            name,
            &value.py().import("txnstore._values")?.call_method1("to_plain", (name, value, tags == Tags::Allowed))?,
            depth + 1,
            tags,
        )?
    })
}

/// An operation's arguments, where a misfit is named by its key.
pub fn arguments(operation: &str, arguments: Object) -> PyResult<Json> {
    let sets_statistics = ["update_statistics", "update_partition_statistics"].contains(&operation);
    let tags = if sets_statistics { Tags::Refused } else { Tags::Allowed };
    to_json(if arguments.is_instance_of::<PyDict>() { "" } else { "arguments" }, arguments, 0, tags)
}

pub fn to_python<'py>(py: Python<'py>, value: &impl Serialize) -> PyResult<Bound<'py, PyAny>> {
    json_to_python(py, &json!(value))
}

pub fn json_to_python<'py>(py: Python<'py>, json: &Json) -> PyResult<Bound<'py, PyAny>> {
    match json {
        Json::Null => Ok(py.None().into_bound(py)),
        Json::Bool(value) => value.into_bound_py_any(py),
        Json::Number(number) => match number.as_i128() {
            Some(integer) => integer.into_bound_py_any(py),
            None => number.as_f64().into_bound_py_any(py),
        },
        Json::String(text) => text.into_bound_py_any(py),
        Json::Array(items) => {
            items.iter().map(|item| json_to_python(py, item)).collect::<PyResult<Vec<_>>>()?.into_bound_py_any(py)
        }
        Json::Object(entries) => {
            let dict = PyDict::new(py);
            entries.iter().try_for_each(|(key, value)| dict.set_item(key, json_to_python(py, value)?))?;
            Ok(dict.into_any())
        }
    }
}

pub fn answers<'py>(py: Python<'py>, answers: Answers) -> PyResult<Bound<'py, PyDict>> {
    let dict = PyDict::new(py);
    for (expression, Answer { value, data_type, .. }) in answers {
        let typed = |payload: Bound<'py, PyAny>| {
            py.import("txnstore._values")?.call_method1("from_stored", (payload, data_type.to_string(), &expression))
        };
        let value = match value {
            None => py.None().into_bound(py),
            Some(Value::Boolean(value)) => value.into_bound_py_any(py)?,
            Some(Value::Integer(value)) => value.into_bound_py_any(py)?,
            Some(Value::Float(value)) => value.into_bound_py_any(py)?,
            Some(Value::String(value)) => value.into_bound_py_any(py)?,
            Some(Value::Binary(value)) => typed(PyBytes::new(py, &value).into_any())?,
            Some(Value::Date(days)) => typed(days.into_bound_py_any(py)?)?,
            Some(Value::Time(nanos) | Value::Timestamp { nanos, .. } | Value::Duration(nanos)) => {
                typed(nanos.into_bound_py_any(py)?)?
            }
            Some(other) => typed(other.to_string().into_bound_py_any(py)?)?,
        };
        dict.set_item(&expression, value)?;
    }
    Ok(dict)
}
