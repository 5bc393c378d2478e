//! How every call runs: without the GIL, open to Ctrl-C, and with errors and panics made exceptions.

use std::cell::{Cell, RefCell};
use std::mem::ManuallyDrop;
use std::ops::Deref;
use std::time::{Duration, Instant};

use pyo3::prelude::*;
use txnstore::{Error, ErrorKind, Result};

use crate::convert::to_python;
use crate::logging;

/// Looking for a signal takes the GIL, so long work does it no more often than this.
const BETWEEN_LOOKS: Duration = Duration::from_millis(40);

thread_local! {
    /// When the call that this thread is in last looked; `None` if it need not.
    static LAST_LOOK: Cell<Option<Instant>> = const { Cell::new(None) };
    /// What Python raised in the middle of a call, to be raised again at its end.
    static RAISED: RefCell<Option<PyErr>> = const { RefCell::new(None) };
}

pub fn install() {
    txnstore::interrupt::install(is_interrupted);
}

fn is_interrupted() -> bool {
    if LAST_LOOK.get().is_none_or(|last| last.elapsed() < BETWEEN_LOOKS) {
        return false;
    }
    let looked = Python::try_attach(|py| {
        let threading = py.import("threading")?;
        let is_main = threading.call_method0("current_thread")?.is(&threading.call_method0("main_thread")?);
        // Only the main thread gets signals.
        py.check_signals().map(|()| LAST_LOOK.set(is_main.then(Instant::now)))
    });
    looked.and_then(Result::err).map(hold_back).is_some()
}

/// Keeps an exception until the call ends, and gives the error that ends the call meanwhile.
pub fn hold_back(raised: PyErr) -> Error {
    RAISED.set(Some(raised));
    Error::new(ErrorKind::Unavailable, "interrupted")
}

pub fn catching<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    txnstore::without_panic(ErrorKind::Internal, work)
}

pub fn run<T: Send>(py: Python<'_>, work: impl FnOnce() -> Result<T> + Send) -> PyResult<T> {
    logging::follow_level(py)?;
    let outer = LAST_LOOK.replace(Some(Instant::now()));
    let (result, lines) = py.detach(|| logging::collecting(|| catching(work)));
    LAST_LOOK.set(outer);
    let raised = RAISED.take();
    logging::emit(py, lines)?;
    match raised {
        Some(raised) => Err(raised),
        None => result.map_err(|error| exception(py, &error)),
    }
}

pub fn exception(py: Python<'_>, error: &Error) -> PyErr {
    let build = || py.import("txnstore._errors")?.call_method1("from_native", (to_python(py, error)?,));
    build().map_or_else(|failure| failure, PyErr::from_value)
}

/// A handle whose drop may write to the store, and so must not hold the GIL.
pub struct Detached<T: Send>(ManuallyDrop<T>);

impl<T: Send> Detached<T> {
    pub fn new(handle: T) -> Self {
        Self(ManuallyDrop::new(handle))
    }
}

impl<T: Send> Deref for Detached<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

impl<T: Send> Drop for Detached<T> {
    fn drop(&mut self) {
        // SAFETY: the field is not used again.
        let mut handle = Some(unsafe { ManuallyDrop::take(&mut self.0) });
        Python::try_attach(|py| py.detach(|| drop(handle.take())));
    }
}
