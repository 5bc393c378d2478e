//! The calls of `txnstore.aio`, each of which runs on whichever thread is free.

use pyo3::prelude::*;
use txnstore::interrupt;

#[pyclass(frozen, module = "txnstore._native")]
pub struct Task(interrupt::Task);

#[pymethods]
impl Task {
    #[new]
    fn new(scope: u64) -> Self {
        Self(interrupt::Task::new(scope))
    }

    fn run<'py>(&self, work: &Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
        self.0.run(|| work.call0())
    }

    fn cancel(&self) {
        self.0.cancel();
    }
}

#[pyfunction]
pub fn new_scope() -> u64 {
    interrupt::new_scope()
}
