//! The handles that programs hold. They block on the [sessions](crate::sessions), and end them when dropped.

mod behalf;
mod lock_guard;
mod read_only;
mod snapshot;
mod store;
mod table;
mod transaction;

pub use self::lock_guard::LockGuard;
pub use self::snapshot::Snapshot;
pub use self::store::Store;
pub use self::table::Table;
pub use self::transaction::Transaction;

fn owned(texts: &[impl AsRef<str>]) -> Vec<String> {
    texts.iter().map(|text| text.as_ref().to_owned()).collect()
}
