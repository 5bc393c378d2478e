//! The seam between the rules and whatever keeps their records: ordered keys and values.

mod file;
pub mod format;
mod redb;

use std::collections::BTreeMap;
use std::time::Duration;

pub use self::file::{JOURNAL_END, Sharing, StoreFile, reader_in_the_way};
pub use self::redb::Redb;
use crate::error::{Error, ErrorKind, Result, without_panic};
pub use crate::records::Place;

/// Keys to set, and with `None` keys to remove.
pub type Changes = BTreeMap<Vec<u8>, Option<Vec<u8>>>;

/// A key and its value.
pub type Entry = (Vec<u8>, Vec<u8>);

/// One consistent state of the keys and values.
pub trait View {
    /// The value of one key.
    fn get(&self, key: &[u8]) -> Result<Option<Vec<u8>>>;

    /// The first `limit` entries with `start <= key < end`, from the end if `reverse`.
    fn range(&self, start: &[u8], end: &[u8], reverse: bool, limit: usize) -> Result<Vec<Entry>>;
}

/// Somewhere to keep a store's records.
pub trait Storage: Send + Sync {
    /// Shows `work` the latest durable state, without waiting for a writer.
    fn read(&self, work: &mut dyn FnMut(&dyn View) -> Result<()>) -> Result<()>;

    /// Becomes the only writer, shows `work` the latest state, and makes what it returns durable,
    /// whole or not at all.
    ///
    /// Fails as `unavailable` if another writer stays in the way for longer than `patience`, and
    /// as `outcome_unknown` if the changes may have landed. It must be usable again afterwards.
    fn write(&self, patience: Duration, work: &mut dyn FnMut(&dyn View) -> Result<Changes>) -> Result<()>;

    /// Whether it refuses every write.
    fn is_read_only(&self) -> bool {
        false
    }

    /// Where the records are, if it can tell.
    fn place(&self) -> Result<Option<Place>> {
        Ok(None)
    }

    /// Fails if the disk is so full that what is left must be kept for reading and cleaning.
    fn require_room(&self) -> Result<()> {
        Ok(())
    }

    /// Leaves no byte of any record that was removed or changed before, as far as that is in its hands.
    fn vacuum(&self, _patience: Duration) -> Result<()> {
        Ok(())
    }

    /// Looks for damage that reading the records would not show.
    fn verify(&self) -> Result<()> {
        Ok(())
    }
}

/// Hands over every record, in order and a page at a time.
pub(crate) fn for_each_page(view: &dyn View, take: &mut dyn FnMut(Vec<Entry>) -> Result<()>) -> Result<()> {
    const PAGE: usize = 10_000;
    let mut start = Vec::new();
    while let page = view.range(&start, &[0xff], false, PAGE)?
        && let Some((last, _)) = page.last()
    {
        start = [last.as_slice(), &[0]].concat();
        take(page)?;
    }
    Ok(())
}

/// redb panics when it meets a damaged page, which must not pass for a fault of ours.
pub(crate) fn catching_damage<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    without_panic(ErrorKind::Corrupted, work)
}

/// The error of a write that failed after it may have reached the disk.
pub fn outcome_unknown(cause: Error) -> Error {
    cause.about("the change may or may not have been stored").as_kind(ErrorKind::OutcomeUnknown)
}
