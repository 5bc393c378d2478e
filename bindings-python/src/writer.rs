use pyo3::prelude::*;
use txnstore::interchange::cells::Run;
use txnstore::{Growth, WriterRows};

use crate::calls::{Detached, exception, run};
use crate::convert::to_python;
use crate::dicts::chunks_of;
use crate::source::{AnyRows, Prepared};

#[pyclass(frozen, module = "txnstore._native")]
pub struct Writer(pub Detached<txnstore::Writer>);

/// Rows that can be read without the GIL.
enum Taken {
    Dicts(Vec<Vec<Run>>),
    Frame(Prepared),
}

impl Taken {
    fn into_rows(self) -> txnstore::Result<WriterRows<'static>> {
        match self {
            Self::Dicts(chunks) => Ok(WriterRows::Plain(chunks)),
            Self::Frame(frame) => frame.into_appended().map(WriterRows::Data),
        }
    }
}

impl Writer {
    fn prepare(&self, data: AnyRows<'_>) -> PyResult<Taken> {
        let table = self.0.table();
        match data {
            AnyRows::Dicts(list) => chunks_of(&list).map(Taken::Dicts),
            frame => {
                frame.prepare(Growth::default(), || table.store().table_for_write(table.name(), None)).map(Taken::Frame)
            }
        }
    }
}

#[pymethods]
impl Writer {
    fn write<'py>(&self, py: Python<'py>, data: AnyRows<'_>) -> PyResult<Bound<'py, PyAny>> {
        let data = self.prepare(data)?;
        to_python(py, &run(py, || self.0.write_rows(data.into_rows()?))?)
    }

    /// `done` is called on another thread, with the commit's fields or with an exception.
    fn submit(&self, py: Python<'_>, data: AnyRows<'_>, done: Py<PyAny>) -> PyResult<()> {
        let data = self.prepare(data)?;
        let tell = move |outcome: txnstore::Result<_>| {
            Python::try_attach(|py| {
                let told = outcome.map_err(|error| exception(py, &error)).and_then(|commit| to_python(py, &commit));
                let told = told.unwrap_or_else(|raised| raised.into_value(py).into_bound(py).into_any());
                done.call1(py, (told,)).map_or_else(|raised| raised.write_unraisable(py, None), drop);
            });
        };
        run(py, || self.0.submit(data.into_rows()?, Box::new(tell)))
    }

    fn close(&self, py: Python<'_>) -> PyResult<()> {
        run(py, || self.0.close())
    }
}
