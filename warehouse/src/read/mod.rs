//! Reading data files.

pub(crate) mod aggregates;
pub(crate) mod batches;
mod calendar;
pub(crate) mod checksums;
pub(crate) mod chosen;
mod decoding;
pub(crate) mod facts;
pub(crate) mod feed;
pub(crate) mod file;
pub(crate) mod file_facts;
pub(crate) mod footer;
mod groups;
mod int96;
mod irregular;
pub(crate) mod lookup;
#[cfg(unix)]
pub(crate) mod loose;
pub(crate) mod matching;
mod pages;
mod recent_footers;
mod renamed;
pub(crate) mod scan;
pub(crate) mod search;
pub(crate) mod sequence;
mod soundness;
mod thrift;
mod writers;
