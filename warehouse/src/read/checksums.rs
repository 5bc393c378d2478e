//! The checksums of the files that we write.
//!
//! A file's data is hashed in blocks, so that a reader of some columns verifies only what it fetches. Those hashes lie
//! between the data and the footer, where other readers pass over them. The file's record has the hash of all that ending.

use std::ops::Range;

use bytes::Bytes;
use twox_hash::XxHash64;
use txnstore_core::Checksum;

pub(crate) const BLOCK_BYTES: u64 = 32 << 10;
const HASH_BYTES: usize = size_of::<u32>();

pub(crate) fn hash(bytes: &[u8]) -> u32 {
    XxHash64::oneshot(0, bytes) as u32
}

#[derive(Clone)]
pub(super) struct Blocks {
    data_bytes: u64,
    hashes: Bytes,
}

impl Blocks {
    /// `ending` is all that follows the data. None if it is not what was written.
    pub fn new(checksum: Checksum, ending: &Bytes) -> Option<Self> {
        let length = usize::try_from(checksum.data_bytes.div_ceil(BLOCK_BYTES)).ok()? * HASH_BYTES;
        let is_sound = hash(ending) == checksum.hash && length <= ending.len();
        is_sound.then(|| Self { data_bytes: checksum.data_bytes, hashes: ending.slice(..length) })
    }

    /// What must be fetched in order to verify a range.
    pub fn around(&self, range: Range<u64>) -> Range<u64> {
        if range.start >= self.data_bytes {
            return range;
        }
        let end = range.end.next_multiple_of(BLOCK_BYTES).min(self.data_bytes);
        range.start - range.start % BLOCK_BYTES..end.max(range.end)
    }

    /// The first block that has changed, among bytes that were fetched for [`Self::around`].
    pub fn first_changed(&self, start: u64, bytes: &[u8]) -> Option<u64> {
        let data = &bytes[..bytes.len().min(self.data_bytes.saturating_sub(start).try_into().unwrap_or(usize::MAX))];
        let mut blocks = (start / BLOCK_BYTES..).zip(data.chunks(BLOCK_BYTES as usize));
        let has_changed = |(number, block): &(u64, &[u8])| {
            self.hashes[*number as usize * HASH_BYTES..][..HASH_BYTES] != hash(block).to_le_bytes()
        };
        blocks.find(has_changed).map(|(number, _)| number * BLOCK_BYTES)
    }
}
