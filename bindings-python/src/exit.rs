//! Stops Arrow's threads from reading ahead in our streams when Python exits.
//!
//! Arrow destroys its pools of threads at the very end. A batch that arrives after that crashes the process.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::time::Duration;

use pyo3::prelude::*;
use pyo3::types::IntoPyDict;
use txnstore::{Error, ErrorKind, Result};

// No locks, since `fork` could leave one held.
static IS_EXITING: AtomicBool = AtomicBool::new(false);
static READS_UNDER_WAY: AtomicUsize = AtomicUsize::new(0);

pub fn install(module: &Bound<'_, PyModule>) -> PyResult<()> {
    let py = module.py();
    py.import("atexit")?.call_method1("register", (wrap_pyfunction!(end_reads, module)?,))?;
    let hooks = [("after_in_child", wrap_pyfunction!(forget_reads, module)?)].into_py_dict(py)?;
    py.import("os")?.call_method("register_at_fork", (), Some(&hooks)).map(drop)
}

/// Makes `read` fail once Python has begun to exit, unless a later exit handler has made it. `read` must not panic.
pub fn until_exit<T>(mut read: impl FnMut() -> Result<T>) -> impl FnMut() -> Result<T> {
    let was_exiting = IS_EXITING.load(SeqCst);
    move || {
        READS_UNDER_WAY.fetch_add(1, SeqCst);
        let is_too_late = IS_EXITING.load(SeqCst) && !was_exiting;
        let outcome = if is_too_late { Err(Error::new(ErrorKind::Unavailable, "Python is exiting")) } else { read() };
        READS_UNDER_WAY.fetch_sub(1, SeqCst);
        outcome
    }
}

#[pyfunction]
fn end_reads(py: Python<'_>) {
    IS_EXITING.store(true, SeqCst);
    py.detach(|| {
        while READS_UNDER_WAY.load(SeqCst) > 0 {
            std::thread::sleep(Duration::from_millis(1));
        }
    });
}

/// A child has none of its parent's other threads.
#[pyfunction]
fn forget_reads() {
    READS_UNDER_WAY.store(0, SeqCst);
}
