use pyo3::prelude::*;
use pyo3::types::PyDict;
use txnstore::operations::{DescribeTable, TableInfo};
use txnstore::{ScanOptions, TxnId, WriteOptions};

use crate::arrow::{Rows, Scan};
use crate::calls::{Detached, run};
use crate::convert::{Object, answers, argument, to_python};
use crate::filter::filter;
use crate::source::{Prepared, Source};
use crate::store::reporter;

#[pyclass(frozen, module = "txnstore._native")]
pub struct Table(Detached<txnstore::Table>);

impl Table {
    pub fn new(table: txnstore::Table) -> Self {
        Self(Detached::new(table))
    }

    fn prepare(&self, data: Source<'_>) -> PyResult<Prepared> {
        data.prepare(|| self.describe())
    }

    fn describe(&self) -> txnstore::Result<TableInfo> {
        self.0.store().ops().table(for_write(self.0.name(), None))
    }
}

/// Asks for the definition that a write has to fit.
pub fn for_write(table: &str, txn_id: Option<TxnId>) -> DescribeTable {
    DescribeTable { table: table.to_owned(), txn_id, for_write: true, ..Default::default() }
}

pub fn write_options(add_columns: Object) -> PyResult<WriteOptions> {
    Ok(WriteOptions { add_columns: argument("add_columns", add_columns)?, ..Default::default() })
}

pub fn scan_options(columns: Object, partitions: Object) -> PyResult<ScanOptions> {
    Ok(ScanOptions {
        columns: argument("columns", columns)?,
        partitions: argument("partitions", partitions)?,
        ..Default::default()
    })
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

    fn append<'py>(&self, py: Python<'py>, data: Source<'_>, add_columns: Object) -> PyResult<Bound<'py, PyAny>> {
        let (options, data) = (write_options(add_columns)?, self.prepare(data)?);
        to_python(py, &run(py, || self.0.append(data.into_data()?, options))?)
    }

    fn overwrite<'py>(
        &self,
        py: Python<'py>,
        data: Source<'_>,
        partitions: Object,
        add_columns: Object,
    ) -> PyResult<Bound<'py, PyAny>> {
        let (partitions, options, data) =
            (argument("partitions", partitions)?, write_options(add_columns)?, self.prepare(data)?);
        to_python(py, &run(py, || self.0.overwrite(data.into_data()?, partitions, options))?)
    }

    fn delete<'py>(&self, py: Python<'py>, mapping: Object) -> PyResult<Bound<'py, PyAny>> {
        let filter = filter(mapping)?;
        to_python(py, &run(py, || self.0.delete_matching(&filter))?)
    }

    fn upsert<'py>(&self, py: Python<'py>, data: Source<'_>, on: Object) -> PyResult<Bound<'py, PyAny>> {
        let (on, data): (Vec<String>, _) = (argument("on", on)?, self.prepare(data)?);
        to_python(py, &run(py, || self.0.upsert(data.into_data()?, &on))?)
    }

    fn restore<'py>(&self, py: Python<'py>, as_of: Object) -> PyResult<Bound<'py, PyAny>> {
        let as_of = argument("as_of", as_of)?;
        to_python(py, &run(py, || self.0.restore(as_of))?)
    }

    fn scan(&self, py: Python<'_>, columns: Object, partitions: Object) -> PyResult<Scan> {
        let options = scan_options(columns, partitions)?;
        run(py, || self.0.scan(options)).map(|scan| Scan(Detached::new(scan)))
    }

    fn file_facts(&self, py: Python<'_>, partitions: Object) -> PyResult<(Rows, String, Rows)> {
        let partitions = argument("partitions", partitions)?;
        run(py, || self.0.file_facts(partitions)).map(Rows::of_facts)
    }

    fn aggregate<'py>(
        &self,
        py: Python<'py>,
        expressions: Object,
        partitions: Object,
        may_scan: bool,
    ) -> PyResult<Bound<'py, PyDict>> {
        let (expressions, partitions): (Vec<String>, _) =
            (argument("expressions", expressions)?, argument("partitions", partitions)?);
        let answer = || {
            if may_scan {
                self.0.aggregate_or_scan(&expressions, partitions)
            } else {
                self.0.aggregate(&expressions, partitions)
            }
        };
        answers(py, run(py, answer)?)
    }

    fn analyze<'py>(
        &self,
        py: Python<'py>,
        partitions: Object,
        progress: Option<Py<PyAny>>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let partitions = argument("partitions", partitions)?;
        to_python(py, &run(py, || self.0.analyze(partitions, Some(&mut reporter(progress.as_ref()))))?)
    }

    fn compact<'py>(
        &self,
        py: Python<'py>,
        kind: Object,
        partitions: Object,
        progress: Option<Py<PyAny>>,
    ) -> PyResult<Bound<'py, PyAny>> {
        let (kind, partitions) = (argument("type", kind)?, argument("partitions", partitions)?);
        to_python(py, &run(py, || self.0.compact(kind, partitions, Some(&mut reporter(progress.as_ref()))))?)
    }
}
