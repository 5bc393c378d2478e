//! A filter, and other values by name.

use pyo3::prelude::*;
use pyo3::types::{PyMapping, PyString};
use txnstore::{Error, Filter, Values, about_column, quoted};

use crate::convert::{Object, argument, invalid};
use crate::given::{refusal, wanted};

pub fn filter(given: Object) -> PyResult<Option<Filter>> {
    if given.is_none() {
        Ok(None)
    } else if given.is_instance_of::<PyString>() {
        Ok(Some(argument::<String>("where", given)?.as_str().into()))
    } else if given.cast::<PyMapping>().is_ok() {
        Ok(Some(Filter::of_columns(values("where", given)?)))
    } else {
        let kind = given.get_type().name()?;
        Err(invalid(given.py(), format!("where must be SQL text or a mapping of columns to values, not a {kind}")))
    }
}

pub fn filter_with_params(given: Object, params: Object) -> PyResult<Option<Filter>> {
    let params = values("params", params)?;
    Ok(filter(given)?.map(|filter| filter.params(params)))
}

/// `what` is the argument's name.
pub fn values(what: &str, mapping: Object) -> PyResult<Values> {
    let (py, mut all) = (mapping.py(), Values::default());
    if mapping.is_none() {
        return Ok(all);
    }
    let Ok(mapping) = mapping.cast::<PyMapping>() else {
        return Err(invalid(
            py,
            format!("{what} must be a mapping of names to values, not a {}", mapping.get_type().name()?),
        ));
    };
    for entry in mapping.items()? {
        let (name, value): (Bound<'_, PyAny>, Bound<'_, PyAny>) = entry.extract()?;
        let name: String = name.extract().map_err(|_| invalid(py, format!("{what}: a name must be text")))?;
        let locate = |error: Error| match what {
            "params" => error.about(format!("params: {}", quoted(&name))).with("parameter", &name),
            _ => about_column(&name)(error),
        };
        let value = wanted(&value).map_err(|cause| refusal(py, cause, locate))?;
        all = all.with_wanted(name, value);
    }
    Ok(all)
}
