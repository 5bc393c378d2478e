use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::arrow::{Rows, Scan};
use crate::calls::{Detached, run};
use crate::convert::{Object, answers, argument, statistics, to_python};
use crate::filter::filter;
use crate::source::{Prepared, Source};
use crate::table::{scan_options, write_options};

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

    fn schema(&self, py: Python<'_>, table: Object) -> PyResult<Rows> {
        let table = name(table)?;
        run(py, || Ok(Rows::of_schema(&self.0.schema(&table)?)))
    }

    fn files(&self, py: Python<'_>, table: Object, partitions: Object) -> PyResult<Vec<String>> {
        let (table, partitions) = (name(table)?, argument("partitions", partitions)?);
        run(py, || self.0.files(&table, partitions))
    }

    fn partitions(&self, py: Python<'_>, table: Object) -> PyResult<Vec<String>> {
        let table = name(table)?;
        run(py, || self.0.partitions(&table))
    }

    fn valid_write_ids(&self, py: Python<'_>, table: Object) -> PyResult<String> {
        let table = name(table)?;
        run(py, || self.0.valid_write_ids(&table))
    }

    fn list_statistics<'py>(&self, py: Python<'py>, table: Object) -> PyResult<Bound<'py, PyAny>> {
        let table = name(table)?;
        to_python(py, &run(py, || self.0.list_statistics(&table))?)
    }

    fn scan(&self, py: Python<'_>, table: Object, columns: Object, partitions: Object) -> PyResult<Scan> {
        let (table, options) = (name(table)?, scan_options(columns, partitions)?);
        run(py, || self.0.scan(&table, options)).map(|scan| Scan(Detached::new(scan)))
    }

    fn file_facts(&self, py: Python<'_>, table: Object, partitions: Object) -> PyResult<(Rows, String, Rows)> {
        let (table, partitions) = (name(table)?, argument("partitions", partitions)?);
        run(py, || self.0.file_facts(&table, partitions)).map(Rows::of_facts)
    }

    fn aggregate<'py>(
        &self,
        py: Python<'py>,
        table: Object,
        expressions: Object,
        partitions: Object,
        may_scan: bool,
    ) -> PyResult<Bound<'py, PyDict>> {
        let (table, partitions) = (name(table)?, argument("partitions", partitions)?);
        let expressions: Vec<String> = argument("expressions", expressions)?;
        let answer = || {
            if may_scan {
                self.0.aggregate_or_scan(&table, &expressions, partitions)
            } else {
                self.0.aggregate(&table, &expressions, partitions)
            }
        };
        answers(py, run(py, answer)?)
    }

    fn close(&self, py: Python<'_>) -> PyResult<()> {
        run(py, || self.0.close())
    }
}

#[pyclass(frozen, module = "txnstore._native")]
pub struct Transaction(pub Detached<txnstore::Transaction>);

impl Transaction {
    fn prepare(&self, table: &str, data: Source<'_>) -> PyResult<Prepared> {
        data.prepare(|| self.0.table_for_write(table))
    }
}

#[pymethods]
impl Transaction {
    fn snapshot(&self) -> Snapshot {
        Snapshot(Detached::new(txnstore::Snapshot::clone(&self.0)))
    }

    fn append(&self, py: Python<'_>, table: Object, data: Source<'_>, add_columns: Object) -> PyResult<()> {
        let (table, options) = (name(table)?, write_options(add_columns)?);
        let data = self.prepare(&table, data)?;
        run(py, || self.0.append(&table, data.into_data()?, options))
    }

    fn overwrite(
        &self,
        py: Python<'_>,
        table: Object,
        data: Source<'_>,
        partitions: Object,
        add_columns: Object,
    ) -> PyResult<()> {
        let (table, partitions) = (name(table)?, argument("partitions", partitions)?);
        let (options, data) = (write_options(add_columns)?, self.prepare(&table, data)?);
        run(py, || self.0.overwrite(&table, data.into_data()?, partitions, options))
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

    fn delete(&self, py: Python<'_>, table: Object, mapping: Object) -> PyResult<()> {
        let table = name(table)?;
        let filter = filter(mapping)?;
        run(py, || self.0.delete_matching(&table, &filter))
    }

    fn upsert(&self, py: Python<'_>, table: Object, data: Source<'_>, on: Object) -> PyResult<()> {
        let (table, on): (_, Vec<String>) = (name(table)?, argument("on", on)?);
        let data = self.prepare(&table, data)?;
        run(py, || self.0.upsert(&table, data.into_data()?, &on))
    }

    fn write_dir(&self, py: Python<'_>, table: Object, partition: Object, overwrite: Object) -> PyResult<String> {
        let (table, partition, overwrite) =
            (name(table)?, argument("partition", partition)?, argument("overwrite", overwrite)?);
        run(py, || Ok(self.0.write_dir(&table, partition, overwrite)?.to_string_lossy().into_owned()))
    }

    fn add_files(&self, py: Python<'_>, table: Object, files: Object, partition: Object) -> PyResult<()> {
        let (table, files, partition) = (name(table)?, argument("files", files)?, argument("partition", partition)?);
        run(py, || self.0.add_files(&table, files, partition))
    }

    fn update_statistics(&self, py: Python<'_>, table: Object, values: Object, expect: Object) -> PyResult<()> {
        let (table, values, expect) = (name(table)?, statistics("values", values)?, statistics("expect", expect)?);
        run(py, || self.0.update_statistics(&table, values, expect))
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
