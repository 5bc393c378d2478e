//! The arguments and results of operations. Their doc comments are every host's documentation.
//!
//! None of them is stored: `stored.rs` turns them into records and back.

mod access;
mod alteration;
mod answers;
mod browsing;
mod catalog;
mod compaction;
mod exports;
mod expression;
mod files;
mod hive;
mod inner;
mod locks;
mod ownership;
mod past;
mod settings;
mod snapshot_text;
mod statistics;
mod stored;
mod txns;

pub use self::access::*;
pub use self::alteration::*;
pub use self::answers::*;
pub use self::browsing::*;
pub use self::catalog::*;
pub use self::compaction::*;
pub use self::exports::*;
pub use self::expression::*;
pub use self::files::*;
pub use self::hive::*;
#[doc(hidden)]
pub use self::inner::*;
pub use self::locks::*;
pub use self::ownership::*;
pub use self::past::*;
pub use self::settings::*;
pub use self::snapshot_text::*;
pub use self::statistics::*;
pub(crate) use self::stored::convert_all;
pub use self::txns::*;
pub use crate::values::{
    ColumnFigures, CompactionState, CompactionType, EditOperation, Figures, LockType, Privilege, StatisticsMode,
};
