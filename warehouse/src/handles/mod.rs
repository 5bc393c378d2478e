//! The core's handles, with the methods that read and write Parquet.

#[cfg(unix)]
mod open;
mod snapshot;
mod store;
mod table;
mod transaction;

pub use self::snapshot::Snapshot;
pub use self::store::Store;
pub use self::table::Table;
pub use self::transaction::{Transaction, WriteOptions};

/// Makes a handle's other methods those of the handle in its `field`.
macro_rules! extends {
    ($handle:ty, $field:tt: $inner:ty) => {
        impl std::ops::Deref for $handle {
            type Target = $inner;

            fn deref(&self) -> &$inner {
                &self.$field
            }
        }
    };
}

use extends;
