use pyo3::prelude::*;
use txnstore::data_calls::Target;

use crate::arrow::Rows;
use crate::calls::{Detached, run};
use crate::convert::{Object, argument, statistics, to_python};
use crate::data_calls::{Objects, data_call};
use crate::dataset::Facts;
use crate::filter::filter_with_params;

fn name(table: Object) -> PyResult<String> {
    argument("table", table)
}

#[pyclass(frozen, module = "txnstore._native")]
pub struct Snapshot(pub Detached<txnstore::Snapshot>);

#[pymethods]
impl Snapshot {
    fn txn_id(&self, py: Python<'_>) -> PyResult<u64> {
        run(py, || Ok(self.0.txn_id()?.0))
    }

    fn commit_number(&self, py: Python<'_>) -> PyResult<u64> {
        run(py, || self.0.commit_number())
    }

    /// The transaction if it has been opened, and whether it has ended. Opens nothing.
    fn summary(&self, py: Python<'_>) -> PyResult<(Option<u64>, bool)> {
        run(py, || Ok((self.0.txn_id_if_opened().map(|txn| txn.0), self.0.has_ended())))
    }

    fn data_call<'py>(
        &self,
        py: Python<'py>,
        call: &str,
        table: Object,
        given: Objects<'py>,
    ) -> PyResult<Bound<'py, PyAny>> {
        data_call(py, Target::Snapshot(&self.0, &name(table)?), call, given)
    }

    fn schema(&self, py: Python<'_>, table: Object) -> PyResult<Rows> {
        let table = name(table)?;
        run(py, || Ok(Rows::of_schema(&self.0.schema(&table)?)))
    }

    fn list_statistics<'py>(&self, py: Python<'py>, table: Object) -> PyResult<Bound<'py, PyAny>> {
        let table = name(table)?;
        to_python(py, &run(py, || self.0.list_statistics(&table))?)
    }

    fn file_facts(
        &self,
        py: Python<'_>,
        table: Object,
        partitions: Object,
        filter: Object,
        params: Object,
    ) -> PyResult<Facts> {
        let (table, partitions, filter) =
            (name(table)?, argument("partitions", partitions)?, filter_with_params(filter, params)?);
        run(py, || self.0.file_facts(&table, partitions, filter.as_ref())).map(Facts)
    }

    fn close(&self, py: Python<'_>) -> PyResult<()> {
        run(py, || self.0.close())
    }
}

#[pyclass(frozen, module = "txnstore._native")]
pub struct Transaction(pub Detached<txnstore::Transaction>);

#[pymethods]
impl Transaction {
    fn snapshot(&self) -> Snapshot {
        Snapshot(Detached::new(txnstore::Snapshot::clone(&self.0)))
    }

    fn data_call<'py>(
        &self,
        py: Python<'py>,
        call: &str,
        table: Object,
        given: Objects<'py>,
    ) -> PyResult<Bound<'py, PyAny>> {
        data_call(py, Target::Transaction(&self.0, &name(table)?), call, given)
    }

    fn id_for_shares(&self, py: Python<'_>) -> PyResult<u64> {
        run(py, || Ok(self.0.id_for_shares()?.0))
    }

    fn accept_shares(&self, py: Python<'_>, table: &str, shares: Vec<String>, within: Object) -> PyResult<()> {
        let within = argument("partitions", within)?;
        let parse = |share: &String| {
            serde_json::from_str::<Vec<_>>(share).map_err(|cause| txnstore::Error::invalid(cause.to_string()))
        };
        run(py, || {
            self.0.accept_shares(table, shares.iter().map(parse).collect::<Result<Vec<_>, _>>()?.concat(), within)
        })
    }

    fn update_statistics(&self, py: Python<'_>, table: Object, values: Object, expect: Object) -> PyResult<()> {
        let (table, values, expect) = (name(table)?, statistics("values", values)?, statistics("expect", expect)?);
        run(py, || self.0.update_statistics(&table, values, expect))
    }

    fn update_partition_statistics(
        &self,
        py: Python<'_>,
        table: Object,
        values: Object,
        expect: Object,
    ) -> PyResult<()> {
        let (table, values, expect) = (name(table)?, statistics("values", values)?, statistics("expect", expect)?);
        run(py, || self.0.update_partition_statistics(&table, values, expect))
    }

    fn commit<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        to_python(py, &run(py, || self.0.commit())?)
    }

    fn abort(&self, py: Python<'_>) -> PyResult<()> {
        run(py, || self.0.abort())
    }

    fn finish(&self, py: Python<'_>) -> PyResult<()> {
        run(py, || self.0.finish())
    }

    fn close(&self, py: Python<'_>) -> PyResult<()> {
        run(py, || self.0.close())
    }
}
