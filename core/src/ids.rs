//! The numbers that name things. Each starts at 1 and is never reused.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

macro_rules! id {
    ($(#[$doc:meta])* $name:ident, $prefix:literal) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
        #[serde(transparent)]
        pub struct $name(pub u64);

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                write!(f, concat!($prefix, ":{}"), self.0)
            }
        }
    };
}

id!(
    /// A transaction.
    TxnId,
    "txnid"
);
id!(
    /// A lock request, with all its components.
    LockId,
    "lockid"
);
id!(
    /// A table, whatever it is renamed to.
    TableId,
    "tableid"
);
id!(
    /// One opening of a store by one process. Unlike the other ids it is random.
    OpenerId,
    "opener"
);

impl OpenerId {
    /// Stands for a server's clients, which show no sign of life.
    pub(crate) const REMOTE: Self = Self(0);
}

/// The position of a commit among all the commits of a store. A snapshot is one such number.
pub type CommitNumber = u64;

/// The number, counted per table, that names a write's directories.
pub type WriteId = u64;

/// A job in the compaction queue.
pub type CompactionId = u64;

/// A data file, in whichever directories it is linked. 0 stands for none.
pub type FileId = u64;

impl LockId {
    /// No request has it. Those who wait for a commit wait for it, as they would for a grant.
    #[doc(hidden)]
    pub const COMMITS: Self = Self((1 << 53) - 1);
}

impl TxnId {
    /// From here on they are the snapshots of an opener that cannot write, of which the records know nothing.
    pub(crate) const FIRST_UNRECORDED: Self = Self(1 << 52);

    #[doc(hidden)]
    pub fn is_unrecorded(self) -> bool {
        self >= Self::FIRST_UNRECORDED
    }
}
