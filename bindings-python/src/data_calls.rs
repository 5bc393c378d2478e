//! The warehouse's data calls, with Python's objects for arguments.

use std::time::Duration;

use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::{PyList, PyMapping, PyTuple};
use serde_json::Value as Json;
use txnstore::data_calls::{Callback, DataCall, Host, Kind, Outcome, Target};
use txnstore::interchange::rows::LeftOut;
use txnstore::{Data, Error, ErrorKind, Filter, Growth, Result, Values};

use crate::arrow::Scan;
use crate::calls::{Detached, exception, hold_back, run};
use crate::convert::{answers, json_to_python, plain, seconds, to_python};
use crate::filter::{filter, values};
use crate::source::{AnyRows, Prepared};

/// One object for each of a call's parameters, in their order; and then for a table's write its label and its timeout.
pub type Objects<'py> = Vec<Bound<'py, PyAny>>;

/// They are converted beforehand, since taking the GIL back for each could mean a wait for each.
#[derive(Default)]
struct Arguments<'a> {
    plain: Vec<(&'static str, Json)>,
    rows: Option<Prepared>,
    filter: Option<Filter>,
    values: Vec<(&'static str, Values)>,
    timeout: Option<Duration>,
    progress: Option<&'a Py<PyAny>>,
}

pub fn data_call<'py>(py: Python<'py>, target: Target, name: &str, given: Objects<'py>) -> PyResult<Bound<'py, PyAny>> {
    let call = DataCall::find(name).map_err(|error| exception(py, &error))?;
    let (mut arguments, mut source) = (Arguments::default(), None);
    for (parameter, object) in call.parameters().zip(&given) {
        match parameter.kind {
            Kind::Plain => arguments.plain.push((parameter.name(), plain(parameter.name(), object)?)),
            Kind::Rows => source = Some(object.extract::<AnyRows>()?),
            // A frame's source is a tuple.
            Kind::FilterOrRows if object.is_instance_of::<PyTuple>() || is_list_of_dicts(object) => {
                source = Some(object.extract()?)
            }
            Kind::Filter | Kind::FilterOrRows => arguments.filter = filter(object)?,
            Kind::Values => arguments.values.push((parameter.name(), values(parameter.name(), object)?)),
            Kind::Progress => arguments.progress = (!object.is_none()).then(|| object.as_unbound()),
        }
    }
    let growth = Growth::asked(|name| arguments.plain.contains(&(name, true.into())));
    arguments.rows = source.map(|source| source.prepare(growth, || target.table_for_write())).transpose()?;
    if let Some([label, timeout]) = given.get(call.parameters().count()..) {
        arguments.plain.push(("label", plain("label", label)?));
        arguments.timeout = seconds(timeout)?;
    }
    match run(py, move || call.run(target, &mut arguments))? {
        Outcome::Json(json) => json_to_python(py, &json),
        Outcome::Answers(found) => answers(py, found).map(Bound::into_any),
        Outcome::Scan(scan) => Scan(Detached::new(*scan)).into_bound_py_any(py),
    }
}

impl<'a> Host<'a> for Arguments<'a> {
    fn plain(&mut self, name: &str) -> Option<Json> {
        self.plain.iter_mut().find(|(given, _)| *given == name).map(|(_, json)| json.take())
    }

    fn rows(&mut self, _: Target<'_>, left_out: LeftOut) -> Result<Data<'a>> {
        self.rows.take().ok_or_else(missing)?.into_data(left_out)
    }

    fn filter(&mut self, _: &str) -> Result<Option<Filter>> {
        Ok(self.filter.take())
    }

    fn has_rows(&self) -> bool {
        self.rows.is_some()
    }

    fn values(&mut self, name: &str) -> Result<Values> {
        self.values.iter().find(|(given, _)| *given == name).map(|(_, values)| values.clone()).ok_or_else(missing)
    }

    fn timeout(&mut self) -> Result<Option<Duration>> {
        Ok(self.timeout)
    }

    fn progress(&mut self) -> Callback<'a> {
        let Some(callback) = self.progress else { return Box::new(|_| Ok(())) };
        Box::new(move |progress| {
            Python::attach(|py| callback.call1(py, (to_python(py, progress)?,)).map(drop)).map_err(hold_back)
        })
    }
}

fn is_list_of_dicts(object: &Bound<'_, PyAny>) -> bool {
    object.cast::<PyList>().is_ok_and(|list| list.iter().all(|row| row.cast::<PyMapping>().is_ok()))
}

fn missing() -> Error {
    Error::new(ErrorKind::Internal, "an argument did not reach the native module; build it again")
}
