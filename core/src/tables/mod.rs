//! Making, altering and dropping a table, which concerns every subject.

pub(crate) mod adoption;
pub(crate) mod alter;
pub(crate) mod create;
pub(crate) mod dropping;
pub(crate) mod leftovers;
