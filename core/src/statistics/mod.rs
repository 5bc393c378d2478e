//! Statistics: the figures of files, partitions and tables, and the aggregates that they answer.

pub(crate) mod aggregate;
pub(crate) mod api;
mod expression;
mod figures;
pub(crate) mod managed;

use crate::db::Db;
use crate::error::Result;
use crate::ids::TableId;

pub(crate) fn forget_table(db: &mut Db, table: TableId) -> Result<()> {
    managed::forget_table(db, table)
}
