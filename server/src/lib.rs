//! The txnstore command and its servers.
