//! A frame's column of Python objects as Arrow, against the table's type for it.

use std::sync::Arc;

use arrow_array::ArrayRef;
use arrow_schema::FieldRef;
use pyo3::prelude::*;
use pyo3::types::{PyList, PyString};
use txnstore::{
    Column, DataType, Error, Given, Growth, Omitted, Result, Schema, about_column, column_from_given, to_arrow_schema,
};

use crate::calls::{exception, run};
use crate::given::{Nan, given, refusal};

/// Values take several times their Arrow size on the way, so a long column is converted in chunks.
pub const CHUNK_ROWS: usize = 8192;

pub struct Objects<'a, 'py> {
    pub name: &'a str,
    pub values: Bound<'py, PyList>,
    pub nan: Nan,
}

pub struct Converted {
    pub field: FieldRef,
    /// All but the last have [`CHUNK_ROWS`] rows.
    pub chunks: Vec<ArrayRef>,
}

impl Objects<'_, '_> {
    pub fn convert_growing(&self, declared: &DataType, growth: Growth) -> PyResult<Converted> {
        if !growth.may_change(declared) || *declared == DataType::Null {
            return self.convert(declared);
        }
        let mut grown = declared.clone();
        for start in (0..self.values.len()).step_by(CHUNK_ROWS) {
            let rows = start..self.values.len().min(start + CHUNK_ROWS);
            let values = rows.map(|row| self.given_at(row)).collect::<PyResult<Vec<_>>>()?;
            grown = growth.type_for(&grown, &Vec::from_iter(&values));
        }
        self.convert(&grown)
    }

    pub fn convert(&self, declared: &DataType) -> PyResult<Converted> {
        if is_open(declared)
            && let Some(proposed) = self.proposed_type()?.and_then(|proposed| declared.unify(&proposed))
            && let Ok(converted) = self.convert_to(&proposed)?
        {
            return Ok(converted);
        }
        self.convert_to(declared)?.map_err(|error| exception(self.values.py(), &error))
    }

    fn proposed_type(&self) -> PyResult<Option<DataType>> {
        // PyArrow follows a cyclic value until the stack overflows, so such a one is refused first.
        for (row, value) in self.values.iter().enumerate() {
            if !value.is_instance_of::<PyString>() && value.len().is_ok() {
                self.given_at(row)?;
            }
        }
        let module = self.values.py().import("txnstore._arrow")?;
        let name: Option<String> =
            module.call_method1("proposed_type", (&self.values, self.nan == Nan::Null))?.extract()?;
        Ok(name.and_then(|name| name.parse().ok()))
    }

    /// The inner error is for values that the type does not hold.
    fn convert_to(&self, data_type: &DataType) -> PyResult<Result<Converted>> {
        let (py, name, rows) = (self.values.py(), self.name, self.values.len());
        // Where the values decide the type, they all do.
        let step = if is_open(data_type) { rows.max(1) } else { CHUNK_ROWS };
        let (mut arrays, mut omitted) = (Vec::new(), Omitted::default());
        for start in (0..rows.max(1)).step_by(step) {
            py.check_signals()?;
            let values = (start..rows.min(start + step)).map(|row| self.given_at(row)).collect::<PyResult<Vec<_>>>()?;
            omitted.note(&values, data_type);
            match run(py, || Ok(column_from_given(name, values, data_type, start as u64)))? {
                Ok(array) => arrays.push(array),
                Err(misfit) => return Ok(Err(misfit)),
            }
        }
        Ok(Converted::new(Column::new(name, data_type.clone()), &arrays, &omitted))
    }

    fn given_at(&self, row: usize) -> PyResult<Given> {
        let locate = |error: Error| about_column(self.name)(error.about(format!("row {row}")).with("row", row));
        given(&self.values.get_item(row)?, self.nan).map_err(|cause| refusal(self.values.py(), cause, locate))
    }
}

impl Converted {
    fn new(column: Column, arrays: &[ArrayRef], omitted: &Omitted) -> Result<Self> {
        // The field says which of the types that share an Arrow type this is.
        let declared = to_arrow_schema(&Schema::new([column])?);
        let field = Arc::new(omitted.mark(declared.field(0).clone().with_data_type(arrays[0].data_type().clone())));
        let mut chunks = Vec::new();
        for array in arrays {
            let starts = (0..array.len()).step_by(CHUNK_ROWS);
            chunks.extend(starts.map(|start| array.slice(start, CHUNK_ROWS.min(array.len() - start))));
        }
        Ok(Self { field, chunks })
    }
}

/// Whether some part of it is still to be set by a value.
fn is_open(data_type: &DataType) -> bool {
    data_type.contains(&|part| *part == DataType::Null)
}
