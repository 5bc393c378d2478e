//! Statistics: the figures of files, partitions and tables, the aggregates that they answer, and
//! Gravitino's named statistics on top.

pub(crate) mod accuracy;
pub(crate) mod aggregate;
pub(crate) mod analysis;
pub(crate) mod api;
pub(crate) mod custom;
mod expression;
mod figures;
pub(crate) mod folds;
pub(crate) mod foreign;
mod foreign_aggregate;
pub(crate) mod managed;
mod named;
pub(crate) mod partitions;
pub(crate) mod readers;
pub(crate) mod reports;
pub(crate) mod sketches;
pub(crate) mod stated;
mod write_id_view;

use crate::db::Db;
use crate::error::Result;
use crate::ids::TableId;

pub(crate) fn forget_table(db: &mut Db, table: TableId) -> Result<()> {
    managed::forget_table(db, table)?;
    foreign::forget_table(db, table)?;
    sketches::forget_table(db, table)?;
    custom::forget_table(db, table)?;
    partitions::forget_table(db, table)
}
