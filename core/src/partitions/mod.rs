//! Naming a table's partitions, and choosing some of them.

mod forms;
mod naming;
mod order;
mod selection;

pub(crate) use self::naming::{NULL_MARKER, escape, fold_keys, shown, split};
pub use self::naming::{Partition, Partitioning};
pub(crate) use self::order::Place;
pub(crate) use self::selection::Span;
pub use self::selection::{OneOrMany, Partitions, Replace};
