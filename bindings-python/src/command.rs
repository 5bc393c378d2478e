//! The `txnstore` command, so that `pip install` provides it.

use std::ffi::OsString;

use pyo3::prelude::*;

#[pyfunction]
pub fn run_command(py: Python<'_>, arguments: Vec<OsString>) -> u8 {
    py.detach(|| txnstore_server::run(arguments))
}
