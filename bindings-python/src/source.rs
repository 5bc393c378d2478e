//! The rows of a write: an Arrow stream, and the columns of Python objects that go beside it.

use std::collections::BTreeMap;
use std::sync::Arc;

use arrow_array::{ArrayRef, RecordBatch, RecordBatchIterator, RecordBatchReader, new_empty_array};
use arrow_schema::{ArrowError, DataType as Arrow, Field, Schema as ArrowSchema, SchemaRef};
use pyo3::prelude::*;
use pyo3::types::{PyCapsule, PyList};
use txnstore::interchange::rows::LeftOut;
use txnstore::operations::TableInfo;
use txnstore::{Data, DataType, Error, Growth, Result, quoted};

use crate::calls::run;
use crate::dicts::Dicts;
use crate::given::Nan;
use crate::incoming::Incoming;
use crate::objects::{CHUNK_ROWS, Converted, Objects};

/// `txnstore._arrow.Source`.
#[derive(FromPyObject)]
pub struct Source<'py> {
    stream: Bound<'py, PyCapsule>,
    /// By their places in the stream, which has a stand-in for each.
    pub objects: BTreeMap<usize, Bound<'py, PyList>>,
    #[pyo3(from_py_with = Library::named)]
    pub library: Library,
}

/// What `txnstore._arrow.source_of` gives.
#[derive(FromPyObject)]
pub enum AnyRows<'py> {
    Dicts(Bound<'py, PyList>),
    Frame(Source<'py>),
}

impl AnyRows<'_> {
    /// Converts the objects, which needs the GIL. The table is described only if there are any.
    pub fn prepare(self, growth: Growth, describe: impl FnOnce() -> Result<TableInfo> + Send) -> PyResult<Prepared> {
        match self {
            Self::Dicts(list) => Dicts::convert(&list, growth, run(list.py(), describe)?).map(Prepared::Dicts),
            Self::Frame(source) => source.prepare(growth, describe),
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Library {
    Pandas,
    Polars,
    Other,
}

impl Library {
    fn named(name: &Bound<'_, PyAny>) -> PyResult<Self> {
        Ok(match name.extract()? {
            "pandas" => Self::Pandas,
            "polars" => Self::Polars,
            _ => Self::Other,
        })
    }

    pub fn nan(self) -> Nan {
        if self == Self::Pandas { Nan::Null } else { Nan::Number }
    }
}

impl Source<'_> {
    fn prepare(self, growth: Growth, describe: impl FnOnce() -> Result<TableInfo> + Send) -> PyResult<Prepared> {
        let (py, library) = (self.stream.py(), self.library);
        let mut incoming = Incoming::take(&self.stream)?;
        let mut columns = BTreeMap::new();
        if !self.objects.is_empty() {
            let (schema, table) = run(py, || Ok((incoming.schema()?, growth.guide(describe()?)?)))?;
            for (place, values) in self.objects {
                let name = schema.field(place).name();
                let objects = Objects { name, values, nan: library.nan() };
                columns.insert(place, objects.convert_growing(declared_type(&table, name), growth)?);
            }
        }
        Ok(Prepared::Frame { incoming, columns, library })
    }

    pub fn first_column(&self) -> PyResult<Vec<ArrayRef>> {
        let incoming = Incoming::take(&self.stream)?;
        run(self.stream.py(), || {
            let batches = incoming.into_batches()?;
            // It gives the type even where there are no rows.
            let empty = new_empty_array(batches.schema().field(0).data_type());
            let columns = batches.map(|batch| Ok(batch?.column(0).clone())).chain([Ok(empty)]);
            columns.collect::<Result<_, ArrowError>>().map_err(|cause| Error::invalid(cause.to_string()))
        })
    }
}

fn declared_type<'a>(table: &'a TableInfo, name: &str) -> &'a DataType {
    match table.schema.column(name) {
        Some(column) if !table.tentative_columns.contains(&column.name) => &column.data_type,
        _ => &DataType::Null,
    }
}

/// Rows that can be read without the GIL.
pub enum Prepared {
    Dicts(Dicts),
    Frame { incoming: Incoming, columns: BTreeMap<usize, Converted>, library: Library },
}

impl Prepared {
    pub fn into_appended(self) -> Result<Data<'static>> {
        self.into_data(LeftOut::Null)
    }

    pub fn into_data(self, left_out: LeftOut) -> Result<Data<'static>> {
        let (batches, columns, library) = match self {
            Self::Dicts(dicts) => return dicts.into_data(left_out),
            Self::Frame { incoming, columns, library } => (incoming.into_batches()?, columns, library),
        };
        if library == Library::Polars {
            refuse_addresses(&batches.schema())?;
        }
        Ok(if columns.is_empty() { Data::stream(batches) } else { with_columns(batches, columns) })
    }
}

/// Polars has no fixed-size binary type. It sends one only for the addresses of Python objects.
fn refuse_addresses(schema: &ArrowSchema) -> Result<()> {
    match schema.fields().iter().find(|field| matches!(field.data_type(), Arrow::FixedSizeBinary(_))) {
        None => Ok(()),
        Some(field) => Err(Error::invalid(format!(
            "column {} holds Python objects, which a Polars stream does not carry; give the DataFrame or LazyFrame",
            quoted(field.name())
        ))
        .with("column", field.name())),
    }
}

/// The batches, with each converted column in its stand-in's place.
fn with_columns(batches: impl RecordBatchReader + 'static, columns: BTreeMap<usize, Converted>) -> Data<'static> {
    let mut fields: Vec<Arc<Field>> = batches.schema().fields().to_vec();
    for (place, column) in &columns {
        fields[*place] = column.field.clone();
    }
    let schema: SchemaRef = Arc::new(ArrowSchema::new(fields));
    let (of_pieces, mut next_row) = (schema.clone(), 0);
    let pieces = batches.flat_map(move |batch| {
        let batch = match batch {
            Ok(batch) => batch,
            Err(error) => return vec![Err(error)],
        };
        let (mut pieces, mut start) = (Vec::new(), 0);
        while start < batch.num_rows() {
            let rows = (batch.num_rows() - start).min(CHUNK_ROWS - next_row % CHUNK_ROWS);
            let mut arrays = batch.slice(start, rows).columns().to_vec();
            for (place, column) in &columns {
                arrays[*place] = column.chunks[next_row / CHUNK_ROWS].slice(next_row % CHUNK_ROWS, rows);
            }
            pieces.push(RecordBatch::try_new(of_pieces.clone(), arrays));
            start += rows;
            next_row += rows;
        }
        pieces
    });
    Data::stream(RecordBatchIterator::new(pieces, schema))
}
