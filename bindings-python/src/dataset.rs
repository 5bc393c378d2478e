//! What another engine needs in order to read a table's files, by itself or through txnstore's own reader.

use std::num::NonZeroUsize;
use std::sync::{Mutex, PoisonError};

use pyo3::prelude::*;
use pyo3::types::PyCapsule;
use txnstore::{ChosenBatches, ChosenFile, Error, FileFacts, Result};

use crate::arrow::{Rows, stream_capsule};
use crate::calls::run;
use crate::convert::{Object, to_python};
use crate::filter::filter_with_params;
use crate::snapshot::Snapshot;
use crate::store::Store;

/// The fields of a [`ChosenFile`], with its state as JSON.
type File = (String, u64, Option<u64>, String, bool, Option<Vec<usize>>, String, bool);

fn chosen(files: Vec<File>) -> Result<Vec<ChosenFile>> {
    let named = |(path, size, rows, partition, is_partial, row_groups, state, is_plain): File| {
        let state = serde_json::from_str(&state).map_err(|cause| Error::invalid(cause.to_string()))?;
        Ok(ChosenFile { path, size, rows, partition, is_partial, row_groups, state, is_plain })
    };
    files.into_iter().map(named).collect()
}

#[pyclass(frozen, module = "txnstore._native")]
pub struct Facts(pub FileFacts);

#[pymethods]
impl Facts {
    fn schema(&self) -> Rows {
        Rows::none_of(self.0.schema.clone())
    }

    /// As JSON.
    fn definition(&self) -> String {
        serde_json::json!(self.0.table).to_string()
    }

    fn now_ms(&self) -> u64 {
        self.0.now_ms
    }

    fn files(&self) -> Vec<File> {
        let unnamed = |ChosenFile { path, size, rows, partition, is_partial, row_groups, state, is_plain }| {
            (path, size, rows, partition, is_partial, row_groups, serde_json::json!(state).to_string(), is_plain)
        };
        self.0.files.iter().cloned().map(unnamed).collect()
    }

    fn bounds(&self) -> Rows {
        Rows::of_batch(self.0.bounds.clone())
    }
}

#[pyclass(frozen, module = "txnstore._native")]
pub struct FileReader(txnstore::FileReader);

#[pymethods]
impl FileReader {
    /// The table's definition, the filter and the time are those of some `Facts`.
    #[new]
    fn new(
        py: Python<'_>,
        table: &str,
        store: Option<&Store>,
        filter: Object,
        params: Object,
        now_ms: u64,
        snapshot: Option<&Snapshot>,
    ) -> PyResult<Self> {
        let filter = filter_with_params(filter, params)?;
        run(py, || {
            let table = serde_json::from_str(table).map_err(|cause| Error::invalid(cause.to_string()))?;
            let mut reader = txnstore::FileReader::new(table, store.map(|store| &*store.0))?;
            if let Some(snapshot) = snapshot {
                reader = reader.of_snapshot(&snapshot.0);
            }
            if let Some(filter) = &filter { reader.filtered(filter, now_ms).map(Self) } else { Ok(Self(reader)) }
        })
    }

    fn is_watching(&self) -> bool {
        self.0.is_watching()
    }

    fn require_whole(&self, py: Python<'_>) -> PyResult<()> {
        run(py, || self.0.require_whole())
    }

    /// The stream holds no Python object, so any thread can read or drop it, even while Python exits.
    fn stream<'py>(
        &self,
        py: Python<'py>,
        files: Vec<File>,
        columns: Vec<String>,
        batch_rows: NonZeroUsize,
    ) -> PyResult<Bound<'py, PyCapsule>> {
        let mut batches = run(py, || self.0.read(chosen(files)?, &columns, batch_rows))?;
        stream_capsule(py, batches.schema(), move || batches.next_batch())
    }

    fn batches(
        &self,
        py: Python<'_>,
        files: Vec<File>,
        columns: Vec<String>,
        batch_rows: NonZeroUsize,
    ) -> PyResult<Batches> {
        run(py, || self.0.read(chosen(files)?, &columns, batch_rows)).map(|batches| Batches(batches.into()))
    }

    fn row_group_facts(&self, py: Python<'_>, files: Vec<File>, columns: Vec<String>) -> PyResult<Rows> {
        run(py, || self.0.row_group_facts(&chosen(files)?, &columns)).map(Rows::of_batch)
    }

    fn irregular_columns<'py>(&self, py: Python<'py>, files: Vec<File>) -> PyResult<Bound<'py, PyAny>> {
        to_python(py, &run(py, || self.0.irregular_columns(&chosen(files)?))?)
    }
}

/// For an engine that takes one batch at a time.
#[pyclass(frozen, module = "txnstore._native")]
pub struct Batches(Mutex<ChosenBatches>);

#[pymethods]
impl Batches {
    fn next(&self, py: Python<'_>) -> PyResult<Option<Rows>> {
        run(py, || Ok(self.0.lock().unwrap_or_else(PoisonError::into_inner).next_batch()?.map(Rows::of_batch)))
    }
}
