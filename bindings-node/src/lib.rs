//! The native module of the txnstore Node package.
