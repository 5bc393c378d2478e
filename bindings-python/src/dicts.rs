//! Rows that are given as a list of dicts.

use pyo3::prelude::*;
use pyo3::types::{PyList, PyMapping, PyString};
use txnstore::interchange::cells::Run;
use txnstore::interchange::rows::{self, LeftOut};
use txnstore::operations::TableInfo;
use txnstore::{Data, Error, Given, Growth, Result, about_column};

use crate::calls::exception;
use crate::given::{Nan, given, refusal};
use crate::objects::CHUNK_ROWS;
use crate::standard::text_of;

/// They can be read without the GIL.
pub struct Dicts {
    chunks: Vec<Vec<Run>>,
    growth: Growth,
    table: Box<TableInfo>,
}

impl Dicts {
    pub fn convert(list: &Bound<'_, PyList>, growth: Growth, table: TableInfo) -> PyResult<Self> {
        Ok(Self { chunks: chunks_of(list)?, growth, table: Box::new(table) })
    }

    pub fn into_data(self, left_out: LeftOut) -> Result<Data<'static>> {
        rows::read_all(self.chunks, left_out, self.growth, &self.table)
    }
}

pub fn chunks_of(list: &Bound<'_, PyList>) -> PyResult<Vec<Vec<Run>>> {
    let mut chunks = Vec::<Vec<Run>>::new();
    for (number, row) in list.iter().enumerate() {
        if number % CHUNK_ROWS == 0 {
            list.py().check_signals()?;
            chunks.push(Vec::new());
        }
        Run::push_exact(&mut chunks[number / CHUNK_ROWS], fields_of(&row, number)?);
    }
    Ok(chunks)
}

fn fields_of(row: &Bound<'_, PyAny>, number: usize) -> PyResult<Vec<(String, Given)>> {
    let (py, in_row) = (row.py(), |error: Error| error.about(format!("row {number}")).with("row", number));
    let misfit = |why: String| exception(py, &in_row(Error::invalid(why)));
    let Ok(row) = row.cast::<PyMapping>() else {
        return Err(misfit(format!("it must be a dict of columns and values, not a {}", row.get_type().name()?)));
    };
    let mut fields = Vec::new();
    for (name, value) in row.items()?.extract::<Vec<(Bound<'_, PyAny>, Bound<'_, PyAny>)>>()? {
        let name =
            name.cast::<PyString>().map_err(|_| misfit(format!("the name of a column must be text, not {name}")))?;
        let name = text_of(name).map_err(|cause| refusal(py, cause, in_row))?;
        let value = given(&value, Nan::Number)
            .map_err(|cause| refusal(py, cause, |error| about_column(&name)(in_row(error))))?;
        fields.push((name, value));
    }
    Ok(fields)
}
