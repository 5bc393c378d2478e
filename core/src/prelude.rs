//! What nearly every rule needs, so that its other imports show the records and the subjects that it depends on.

pub(crate) use crate::api::*;
pub(crate) use crate::db::{Db, log};
pub(crate) use crate::error::{Error, ErrorKind, Result, quoted};
pub(crate) use crate::ids::*;
pub(crate) use crate::limits;
pub(crate) use crate::partitions::{Partition, Partitioning, Partitions};
pub(crate) use crate::values::*;
