use pyo3::prelude::*;
use txnstore::WriterOptions;
use txnstore::data_calls::Target;

use crate::arrow::Rows;
use crate::calls::{Detached, run};
use crate::convert::{Object, argument, seconds_of};
use crate::data_calls::{Objects, data_call};
use crate::dataset::Facts;
use crate::filter::filter_with_params;
use crate::writer::Writer;

#[pyclass(frozen, module = "txnstore._native")]
pub struct Table(Detached<txnstore::Table>);

impl Table {
    pub fn new(table: txnstore::Table) -> Self {
        Self(Detached::new(table))
    }
}

#[pymethods]
impl Table {
    fn name(&self) -> &str {
        self.0.name()
    }

    fn location(&self, py: Python<'_>) -> PyResult<String> {
        run(py, || self.0.location())
    }

    fn schema(&self, py: Python<'_>) -> PyResult<Rows> {
        run(py, || Ok(Rows::of_schema(&self.0.info()?.schema)))
    }

    fn data_call<'py>(&self, py: Python<'py>, call: &str, given: Objects<'py>) -> PyResult<Bound<'py, PyAny>> {
        data_call(py, Target::Table(&self.0), call, given)
    }

    fn writer(&self, py: Python<'_>, max_rows: Object, max_delay: Object) -> PyResult<Writer> {
        let usual = WriterOptions::default();
        let max_rows = argument::<Option<_>>("max_rows", max_rows)?.unwrap_or(usual.max_rows);
        let max_delay = seconds_of("max_delay", max_delay)?.unwrap_or(usual.max_delay);
        run(py, || self.0.writer(WriterOptions { max_rows, max_delay, ..usual }))
            .map(|writer| Writer(Detached::new(writer)))
    }

    fn file_facts(&self, py: Python<'_>, partitions: Object, filter: Object, params: Object) -> PyResult<Facts> {
        let (partitions, filter) = (argument("partitions", partitions)?, filter_with_params(filter, params)?);
        run(py, || self.0.file_facts(partitions, filter.as_ref())).map(Facts)
    }
}
