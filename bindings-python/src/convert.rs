//! Python values to and from the JSON that operations speak.

use std::time::Duration;

use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyDict, PyFloat, PyFrozenSet, PyInt, PyList, PyMapping, PySet, PyString, PyTuple};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value as Json, json};
use txnstore::operations::{Answer, from_json};
use txnstore::{Answers, Error, Given, Value, limits};

use crate::arrow::schema_types;
use crate::calls::exception;
use crate::given::{Nan, given, length_of, refusal};
use crate::standard::text_of;

pub type Object<'a, 'py> = &'a Bound<'py, PyAny>;

/// Room for a value at the limit inside any request. It is also what stops a cyclic one.
pub const DEEPEST: usize = 2 * limits::DEPTH;

const KEYS_ARE_TEXT: &str = "a mapping's keys must be text";

pub fn invalid(py: Python<'_>, message: impl Into<String>) -> PyErr {
    exception(py, &Error::invalid(message))
}

/// One argument, typed. A misfit is an `InvalidArgumentError` that names it.
pub fn argument<T: DeserializeOwned>(name: &str, value: Object) -> PyResult<T> {
    from_json(plain(name, value)?).map_err(|error| exception(value.py(), &error.about(name)))
}

/// One argument, before it is typed.
pub fn plain(name: &str, value: Object) -> PyResult<Json> {
    to_json(name, value, 0, Tags::Allowed)
}

pub fn seconds(timeout: Object) -> PyResult<Option<Duration>> {
    seconds_of("timeout", timeout)
}

pub fn seconds_of(name: &str, timeout: Object) -> PyResult<Option<Duration>> {
    match timeout.extract::<Option<f64>>() {
        Ok(None) => Ok(None),
        Ok(Some(seconds)) if seconds >= 0.0 => Ok(Some(Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX))),
        _ => Err(invalid(timeout.py(), format!("{name} must be a number of seconds that is not negative, or None"))),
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
    let py = value.py();
    let refuse = |why: &str| invalid(py, format!("{name}: {why}"));
    let about = |cause: PyErr| refusal(py, cause, |error| error.about(name));
    if depth > DEEPEST {
        return Err(refuse("the value is cyclic, or nested too deep"));
    }
    if !is_json_scalar(value) {
        limits::check_items(length_of(value), limits::LONGEST_LIST)
            .map_err(|error| exception(py, &error.about(name)))?;
    }
    if value.is_instance_of::<PyList>() || value.is_instance_of::<PyTuple>() {
        return value.try_iter()?.map(|item| to_json(name, &item?, depth + 1, tags)).collect();
    }
    if !is_json_scalar(value) {
        if let Ok(mapping) = value.cast::<PyMapping>() {
            let mut object = serde_json::Map::new();
            for entry in mapping.items()? {
                let (key, value): (Bound<'_, PyAny>, Bound<'_, PyAny>) = entry.extract()?;
                let key = text_of(key.cast().map_err(|_| refuse(KEYS_ARE_TEXT))?).map_err(about)?;
                let its_name = if name.is_empty() || key.starts_with("custom-") { &key } else { name };
                let value = to_json(its_name, &value, depth + 1, tags)?;
                object.insert(key, value);
            }
            return Ok(Json::Object(object));
        }
        if value.hasattr("__arrow_c_schema__")? && value.hasattr("names")? {
            let types = schema_types(value.call_method0("__arrow_c_schema__")?.cast()?)?;
            return to_json(name, &types, depth + 1, tags);
        }
        if tags == Tags::Refused && (value.is_instance_of::<PySet>() || value.is_instance_of::<PyFrozenSet>()) {
            return Err(refuse("a set is not among the types of statistics"));
        }
    }
    given_to_json(name, given(value, Nan::Number).map_err(about)?, tags).map_err(refuse)
}

fn is_json_scalar(value: Object) -> bool {
    value.is_none()
        || value.is_instance_of::<PyString>()
        || value.is_instance_of::<PyInt>()
        || value.is_instance_of::<PyFloat>()
}

fn given_to_json(name: &str, given: Given, tags: Tags) -> Result<Json, &'static str> {
    match given {
        Given::Null => Ok(Json::Null),
        // JSON has no float32, and the only key that takes a fraction is a decimal.
        Given::Narrow(Value::Float(float)) if name.starts_with("partition") && float.fract() != 0.0 => {
            value_to_json(name, &Value::Float(Given::printed(float as f32)), tags)
        }
        Given::Value(value) | Given::Loose(value) | Given::Narrow(value) => value_to_json(name, &value, tags),
        Given::List(items) => items.into_iter().map(|item| given_to_json(name, item, tags)).collect(),
        Given::Record(fields) => {
            fields.into_iter().map(|(key, value)| Ok((key, given_to_json(name, value, tags)?))).collect()
        }
        Given::Map(_) => Err(KEYS_ARE_TEXT),
    }
}

fn value_to_json(name: &str, value: &Value, tags: Tags) -> Result<Json, &'static str> {
    let json = json!(value);
    match value {
        _ if !json.is_object() => Ok(json),
        // Only a partition's decimal key can be so wide. Elsewhere its tag would make a puzzling error.
        Value::Integer(_) if !name.starts_with("partition") => Err("an integer does not fit in 64 bits"),
        _ if tags == Tags::Allowed => Ok(json),
        Value::Float(_) => Err("a float must be finite"),
        _ => Err("times, decimals and bytes are not among the types of statistics"),
    }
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
