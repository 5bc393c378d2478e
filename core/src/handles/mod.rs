//! The handles that programs hold. They are made of operations alone, so they work over any
//! [`Connection`](crate::operations::Connection).

mod behalf;
mod chore;
mod keeper;
mod session;
mod snapshot;
mod store;
mod table;
mod transaction;
mod turns;
mod waiting;
mod write;
mod write_dirs;

pub use self::snapshot::{Answers, Snapshot};
pub use self::store::{Store, TransactionOptions};
pub use self::table::Table;
pub use self::transaction::Transaction;
pub use self::turns::Turn;
pub use self::waiting::LockGuard;
pub use self::write::{Write, WriteSpec};
pub use self::write_dirs::{Inspector, WriteDir};
