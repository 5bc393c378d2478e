//! The mapping that `delete` takes.

use pyo3::prelude::*;
use pyo3::types::PyMapping;
use serde_json::json;
use txnstore::operations::TableInfo;
use txnstore::{DataType, Filter, Given, Result, Value, Wanted};

use crate::calls::run;
use crate::convert::{Object, invalid};
use crate::given::{Asked, about_column, asked, refusal};

/// The table is described only if what some value means depends on its column's type.
pub fn filter(mapping: Object, describe: impl FnOnce() -> Result<TableInfo> + Send) -> PyResult<Filter> {
    let py = mapping.py();
    let Ok(mapping) = mapping.cast::<PyMapping>() else {
        let kind = mapping.get_type().name()?;
        return Err(invalid(py, format!("where must be a mapping of columns to values, not a {kind}")));
    };
    let mut columns = Vec::new();
    for entry in mapping.items()? {
        let (name, values): (Bound<'_, PyAny>, Bound<'_, PyAny>) = entry.extract()?;
        let name: String = name.extract().map_err(|_| invalid(py, "where: a column's name must be text"))?;
        let asked = asked(&values).map_err(|cause| refusal(py, cause, |error| about_column(&name, error)))?;
        columns.push((name, asked));
    }
    let table = columns.iter().any(|(_, asked)| needs_type(asked)).then(|| run(py, describe)).transpose()?;
    let wanted_in = |(name, asked): (String, Asked)| {
        let column = table.as_ref().and_then(|table| table.schema.column(&name));
        (name, wanted(asked, column.map_or(&DataType::Null, |column| &column.data_type)))
    };
    Ok(Filter(columns.into_iter().map(wanted_in).collect()))
}

fn needs_type(asked: &Asked) -> bool {
    match asked {
        Asked::Given(Given::List(values)) => values.iter().any(|value| tagged(value).is_some()),
        Asked::Given(value) => tagged(value).is_some(),
        Asked::Objects(_) => true,
        Asked::Column(_) => false,
    }
}

fn wanted(asked: Asked, data_type: &DataType) -> Wanted {
    let untag = |given: Given| tagged(&given).map_or(given, Given::Value);
    match asked {
        Asked::Column(arrays) => Wanted::Column(arrays),
        // A column is many values, even where it has the shape of one.
        Asked::Objects(values) if values.is_empty() => Wanted::Column(Vec::new()),
        Asked::Objects(values) if matches!(data_type, DataType::List(_) | DataType::FixedSizeList(..)) => {
            Wanted::Given(Given::Record(vec![("any_of".to_owned(), Given::List(values))]))
        }
        Asked::Objects(values) => Wanted::Given(Given::List(values)),
        Asked::Given(given) if data_type.is_nested() => Wanted::Given(given),
        Asked::Given(Given::List(values)) => Wanted::Given(Given::List(values.into_iter().map(untag).collect())),
        Asked::Given(given) => Wanted::Given(untag(given)),
    }
}

/// A value in the form that operations give it, such as `{"date": "2013-01-01"}`. A struct may look the same.
fn tagged(given: &Given) -> Option<Value> {
    let Given::Record(fields) = given else { return None };
    let [(tag, Given::Value(Value::String(text)))] = fields.as_slice() else { return None };
    serde_json::from_value(json!({ tag: text })).ok()
}
