//! Statistics: the figures of files, partitions and tables, the aggregates that they answer, and
//! Gravitino's named statistics on top.

mod accuracy;
pub(crate) mod browsing;
pub(crate) mod custom;
pub(crate) mod foreign;
pub(crate) mod managed;
mod named;
pub(crate) mod partitions;
pub(crate) mod readers;
pub(crate) mod stated;
mod write_id_view;

use crate::api::InvalidReason;
use crate::records::Flagged;

/// The figures, and why none of them is the reader's if that is so.
type Judged = (Flagged, Option<InvalidReason>);
