//! Reading data files.

pub(crate) mod chosen;
pub(crate) mod facts;
pub(crate) mod fallback;
pub(crate) mod file;
pub(crate) mod footer;
pub(crate) mod scan;
pub(crate) mod sequence;
