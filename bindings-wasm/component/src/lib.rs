//! txnstore as a WASI component.
