//! `txnstore._native`. It converts values and decides nothing; the Python package around it adds
//! what feels native.

mod allocator;
mod arrow;
mod calls;
mod command;
mod convert;
mod data_calls;
mod dataset;
mod dicts;
mod exit;
mod filter;
mod given;
mod incoming;
mod logging;
mod objects;
mod snapshot;
mod source;
mod standard;
mod store;
mod table;
mod task;
mod writer;

#[pyo3::pymodule]
mod _native {
    use pyo3::prelude::*;

    #[pymodule_export]
    use crate::arrow::{Rows, Scan, schema_types};
    #[pymodule_export]
    use crate::command::run_command;
    #[pymodule_export]
    use crate::dataset::{Batches, Facts, FileReader};
    #[pymodule_export]
    use crate::snapshot::{Snapshot, Transaction};
    #[pymodule_export]
    use crate::store::{Clock, Held, Store, format_accuracy, parse_accuracy, parse_snapshot, select_directories};
    #[pymodule_export]
    use crate::table::Table;
    #[pymodule_export]
    use crate::task::{Task, new_scope};
    #[pymodule_export]
    use crate::writer::Writer;

    #[pymodule_init]
    fn init(module: &Bound<'_, PyModule>) -> PyResult<()> {
        crate::calls::install();
        crate::exit::install(module)?;
        module.add("VERSION", env!("CARGO_PKG_VERSION"))
    }
}
