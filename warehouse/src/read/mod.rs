//! Reading data files.

mod batches;
mod calendar;
pub(crate) mod chosen;
mod decoding;
pub(crate) mod facts;
pub(crate) mod fallback;
pub(crate) mod file;
pub(crate) mod footer;
mod groups;
mod int96;
mod irregular;
#[cfg(unix)]
pub(crate) mod loose;
mod pages;
pub(crate) mod scan;
pub(crate) mod sequence;
mod soundness;
mod thrift;
mod writers;
