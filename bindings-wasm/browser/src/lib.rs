//! txnstore for browsers.
