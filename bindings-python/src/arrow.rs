//! Schemas, and rows on their way out, across Arrow's C interface, which needs no PyArrow.

use arrow_array::ffi_stream::FFI_ArrowArrayStream;
use arrow_array::{RecordBatch, RecordBatchIterator};
use arrow_schema::ffi::FFI_ArrowSchema;
use arrow_schema::{ArrowError, Schema, SchemaRef};
use pyo3::prelude::*;
use pyo3::types::PyCapsule;
use txnstore::{Column, DataType, Error, Given, from_arrow_schema, interrupt, to_arrow_schema};

use crate::calls::{Detached, catching, exception, run};
use crate::convert::{Object, argument, invalid, to_python};
use crate::exit::until_exit;

/// An Arrow schema as a mapping of names to type names.
#[pyfunction]
pub fn schema_types<'py>(capsule: &Bound<'py, PyCapsule>) -> PyResult<Bound<'py, PyAny>> {
    let py = capsule.py();
    // SAFETY: a capsule of this name holds such a schema, which lives as long as the capsule.
    let exported = unsafe { capsule.pointer_checked(Some(c"arrow_schema"))?.cast::<FFI_ArrowSchema>().as_ref() };
    let schema = catching(|| {
        from_arrow_schema(&Schema::try_from(exported).map_err(|cause| Error::invalid(format!("schema: {cause}")))?)
    });
    to_python(py, &schema.map_err(|error| exception(py, &error))?)
}

fn schema_capsule<'py>(py: Python<'py>, schema: &Schema) -> PyResult<Bound<'py, PyCapsule>> {
    let exported = FFI_ArrowSchema::try_from(schema).map_err(|cause| invalid(py, cause.to_string()))?;
    PyCapsule::new_with_value(py, exported, c"arrow_schema")
}

/// A stream of the batches that `next` gives, until it gives none.
pub fn stream_capsule(
    py: Python<'_>,
    schema: SchemaRef,
    mut next: impl FnMut() -> txnstore::Result<Option<RecordBatch>> + Send + 'static,
) -> PyResult<Bound<'_, PyCapsule>> {
    // A panic must not unwind into whoever reads the stream.
    let mut next = until_exit(move || catching(&mut next));
    let next = move || next().map_err(|error| ArrowError::ExternalError(Box::new(error))).transpose();
    let batches = RecordBatchIterator::new(std::iter::from_fn(next), schema);
    PyCapsule::new_with_value(py, FFI_ArrowArrayStream::new(Box::new(batches)), c"arrow_array_stream")
}

/// Rows in memory, or with none just a schema.
#[pyclass(frozen, module = "txnstore._native")]
pub struct Rows {
    schema: SchemaRef,
    batches: Vec<RecordBatch>,
}

impl Rows {
    pub fn of_schema(schema: &txnstore::Schema) -> Self {
        Self::none_of(to_arrow_schema(schema).into())
    }

    pub fn of_batch(batch: RecordBatch) -> Self {
        Self { schema: batch.schema(), batches: vec![batch] }
    }

    pub fn none_of(schema: SchemaRef) -> Self {
        Self { schema, batches: Vec::new() }
    }
}

#[pymethods]
impl Rows {
    /// No rows, of some columns by their names and the names of their types.
    #[new]
    fn new(columns: Object) -> PyResult<Self> {
        Ok(Self::of_schema(&argument("columns", columns)?))
    }

    /// Each column's values, as people are shown them, with `None` for NULL.
    fn shown(&self, py: Python<'_>) -> PyResult<Vec<Vec<Option<String>>>> {
        run(py, || {
            let mut columns = Vec::new();
            for (place, Column { data_type, .. }) in from_arrow_schema(&self.schema)?.columns().enumerate() {
                let cells = self
                    .batches
                    .iter()
                    .flat_map(|batch| (0..batch.num_rows()).map(|row| Given::from_arrow(batch.column(place), row)));
                let text = |given: Given| (given != Given::Null).then(|| txnstore::shown(&given, data_type));
                columns.push(cells.map(|cell| cell.map(text)).collect::<Result<_, _>>()?);
            }
            Ok(columns)
        })
    }

    /// The columns that hold decimals of more than 128 bits, at any depth.
    fn wide_decimal_columns(&self, py: Python<'_>) -> PyResult<Vec<String>> {
        columns_with(py, &self.schema, |part| matches!(part, DataType::Decimal { precision: 39.., .. }))
    }

    fn map_columns(&self, py: Python<'_>) -> PyResult<Vec<String>> {
        columns_with(py, &self.schema, |part| matches!(part, DataType::Map(..)))
    }

    fn __arrow_c_schema__<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyCapsule>> {
        schema_capsule(py, &self.schema)
    }

    #[pyo3(signature = (requested_schema=None))]
    fn __arrow_c_stream__<'py>(
        &self,
        py: Python<'py>,
        requested_schema: Option<Object>,
    ) -> PyResult<Bound<'py, PyCapsule>> {
        let _ = requested_schema;
        let mut batches = self.batches.clone().into_iter();
        stream_capsule(py, self.schema.clone(), move || Ok(batches.next()))
    }
}

#[pyclass(frozen, module = "txnstore._native")]
pub struct Scan(pub Detached<txnstore::Scan>);

#[pymethods]
impl Scan {
    fn schema<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyCapsule>> {
        schema_capsule(py, &self.0.schema())
    }

    fn stream<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyCapsule>> {
        let mut batches = run(py, || self.0.batches())?;
        stream_capsule(py, self.0.schema(), move || batches.next_batch())
    }

    fn collect(&self, py: Python<'_>) -> PyResult<Rows> {
        run(py, || {
            let (mut reader, mut batches) = (self.0.batches()?, Vec::new());
            while let Some(batch) = reader.next_batch()? {
                interrupt::check()?;
                batches.push(batch);
            }
            Ok(Rows { schema: self.0.schema(), batches })
        })
    }

    fn names(&self) -> Vec<String> {
        self.0.schema().fields().iter().map(|field| field.name().clone()).collect()
    }

    /// The table's name, and the numbers of columns and of files.
    fn summary(&self) -> (&str, usize, usize) {
        let listing = self.0.listing();
        let files = listing.directories.iter().map(|directory| directory.files.len()).sum();
        (&listing.table.name, self.0.schema().fields().len(), files)
    }
}

fn columns_with(py: Python<'_>, schema: &SchemaRef, is_such: fn(&DataType) -> bool) -> PyResult<Vec<String>> {
    let schema = from_arrow_schema(schema).map_err(|error| exception(py, &error))?;
    Ok(schema
        .columns()
        .filter(|column| column.data_type.contains(&is_such))
        .map(|column| column.name.clone())
        .collect())
}
