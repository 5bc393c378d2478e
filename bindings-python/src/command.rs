//! The `txnstore` command, so that `pip install` provides it.

use std::ffi::OsString;

use pyo3::prelude::*;

#[pyfunction]
pub fn run_command(py: Python<'_>, arguments: Vec<OsString>) -> u8 {
    crate::allocator::use_only_the_system();
    py.detach(|| txnstore_server::run(arguments))
}
