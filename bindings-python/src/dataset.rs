//! What a PyArrow dataset needs in order to read through txnstore's own reader.

use std::num::NonZeroUsize;

use pyo3::prelude::*;
use pyo3::types::PyCapsule;
use txnstore::{ChosenFile, Error};

use crate::arrow::{Rows, stream_capsule};
use crate::calls::run;
use crate::store::Store;

/// A path or URL, a size, a count of rows, a partition's name, and the row groups if not all.
type File = (String, u64, Option<u64>, String, Option<Vec<usize>>);

fn chosen(files: Vec<File>) -> Vec<ChosenFile> {
    files
        .into_iter()
        .map(|(path, size, rows, partition, row_groups)| ChosenFile { path, size, rows, partition, row_groups })
        .collect()
}

#[pyclass(frozen, module = "txnstore._native")]
pub struct FileReader(txnstore::FileReader);

#[pymethods]
impl FileReader {
    /// `table` is the JSON that `file_facts` gives.
    #[new]
    fn new(py: Python<'_>, table: &str, store: Option<&Store>) -> PyResult<Self> {
        run(py, || {
            let table = serde_json::from_str(table).map_err(|cause| Error::invalid(cause.to_string()))?;
            txnstore::FileReader::new(table, store.map(|store| &*store.0)).map(Self)
        })
    }

    /// The stream holds no Python object, so any thread can read or drop it, even while Python exits.
    fn stream<'py>(
        &self,
        py: Python<'py>,
        files: Vec<File>,
        columns: Vec<String>,
        batch_rows: NonZeroUsize,
    ) -> PyResult<Bound<'py, PyCapsule>> {
        let mut batches = run(py, || self.0.read(chosen(files), &columns, batch_rows))?;
        stream_capsule(py, batches.schema(), move || batches.next_batch())
    }

    fn row_group_facts(&self, py: Python<'_>, files: Vec<File>, columns: Vec<String>) -> PyResult<Rows> {
        run(py, || self.0.row_group_facts(&chosen(files), &columns)).map(Rows::of_batch)
    }

    fn irregular_columns(&self, py: Python<'_>, files: Vec<File>) -> PyResult<Vec<Option<Vec<String>>>> {
        run(py, || self.0.irregular_columns(&chosen(files)))
    }
}
