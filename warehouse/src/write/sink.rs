//! Where a Parquet writer's bytes go: they are [hashed](crate::read::checksums) on the way, and the footer is mended.
//!
//! The `parquet` crate declares IEEE 754's total order for floats, and has no setting for it. Polars 1
//! fails on a file with that order. So the footer is held back, and given the order of the type instead.
//! Our bounds are right in both, since a chunk with a NaN has none.

use std::io::{self, Write};

use parquet::errors::ParquetError;
use txnstore_core::Checksum;

use crate::read::checksums::{BLOCK_BYTES, hash};

const WRITTEN_AT_ONCE: usize = 4 * BLOCK_BYTES as usize;

/// In Thrift's compact form: a union whose field 1, or 2, is an empty struct.
const TYPE_ORDER: [u8; 3] = [0x1c, 0, 0];
const TOTAL_ORDER: [u8; 3] = [0x2c, 0, 0];

/// The list of orders is the footer's last field. After it come the struct's end, its length and `PAR1`.
const BYTES_AFTER_ORDERS: usize = 1 + 4 + 4;

pub(super) struct Sink {
    file: Box<dyn Write + Send>,
    /// It begins at a block's start.
    unwritten: Vec<u8>,
    data_bytes: u64,
    hashes: Vec<u8>,
    /// Where in `unwritten` the data ends, once it has.
    ending_at: Option<usize>,
}

impl Sink {
    pub fn new(file: Box<dyn Write + Send>) -> Self {
        Self { file, unwritten: Vec::new(), data_bytes: 0, hashes: Vec::new(), ending_at: None }
    }

    /// Gives the hashes of the blocks, which are to be written next.
    pub fn end_data(&mut self) -> Vec<u8> {
        self.hash_blocks(self.unwritten.len());
        self.ending_at = Some(self.unwritten.len());
        std::mem::take(&mut self.hashes)
    }

    fn hash_blocks(&mut self, bytes: usize) {
        let blocks = self.unwritten[..bytes].chunks(BLOCK_BYTES as usize);
        self.hashes.extend(blocks.flat_map(|block| hash(block).to_le_bytes()));
        self.data_bytes += bytes as u64;
    }

    pub fn finish(&mut self, leaf_columns: usize) -> Result<Checksum, ParquetError> {
        let unknown = || ParquetError::General("the footer does not end in its column orders".into());
        let ending = &mut self.unwritten[self.ending_at.unwrap_or_default()..];
        let start =
            ending.len().checked_sub(leaf_columns * TYPE_ORDER.len() + BYTES_AFTER_ORDERS).ok_or_else(unknown)?;
        for order in ending[start..].chunks_exact_mut(TYPE_ORDER.len()).take(leaf_columns) {
            if *order != TYPE_ORDER && *order != TOTAL_ORDER {
                return Err(unknown());
            }
            order.copy_from_slice(&TYPE_ORDER);
        }
        let checksum = Checksum { data_bytes: self.data_bytes, hash: hash(ending) };
        self.file.write_all(&self.unwritten)?;
        self.file.flush()?;
        Ok(checksum)
    }
}

impl Write for Sink {
    fn write(&mut self, mut bytes: &[u8]) -> io::Result<usize> {
        if self.ending_at.is_none() {
            if self.unwritten.len() == WRITTEN_AT_ONCE {
                self.file.write_all(&self.unwritten)?;
                self.hash_blocks(WRITTEN_AT_ONCE);
                self.unwritten.clear();
            }
            bytes = &bytes[..bytes.len().min(WRITTEN_AT_ONCE - self.unwritten.len())];
        }
        self.unwritten.write(bytes)
    }

    /// Left to [`Self::finish`], so that a small file takes one write.
    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
