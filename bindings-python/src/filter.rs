//! The mapping that `delete` takes.

use pyo3::prelude::*;
use pyo3::types::PyMapping;
use txnstore::{Filter, about_column};

use crate::convert::{Object, invalid};
use crate::given::{refusal, wanted};

pub fn filter(mapping: Object) -> PyResult<Filter> {
    let py = mapping.py();
    let Ok(mapping) = mapping.cast::<PyMapping>() else {
        let kind = mapping.get_type().name()?;
        return Err(invalid(py, format!("where must be a mapping of columns to values, not a {kind}")));
    };
    let mut columns = Vec::new();
    for entry in mapping.items()? {
        let (name, values): (Bound<'_, PyAny>, Bound<'_, PyAny>) = entry.extract()?;
        let name: String = name.extract().map_err(|_| invalid(py, "where: a column's name must be text"))?;
        let wanted = wanted(&values).map_err(|cause| refusal(py, cause, about_column(&name)))?;
        columns.push((name, wanted));
    }
    Ok(Filter(columns))
}
