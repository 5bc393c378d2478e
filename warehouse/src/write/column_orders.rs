//! Footers that older readers can parse.
//!
//! The `parquet` crate declares IEEE 754's total order for floats, and has no setting for it. Polars 1
//! fails on a file with that order. So the footer is held back, and given the order of the type instead.
//! Our bounds are right in both, since a chunk with a NaN has none.

use std::io::{self, BufWriter, Write};

use parquet::errors::ParquetError;

const WRITTEN_AT_ONCE: usize = 64 << 10;

/// In Thrift's compact form: a union whose field 1, or 2, is an empty struct.
const TYPE_ORDER: [u8; 3] = [0x1c, 0, 0];
const TOTAL_ORDER: [u8; 3] = [0x2c, 0, 0];

/// The list of orders is the footer's last field. After it come the struct's end, its length and `PAR1`.
const BYTES_AFTER_ORDERS: usize = 1 + 4 + 4;

/// Where a Parquet writer's bytes go.
pub(super) struct Sink {
    file: BufWriter<Box<dyn Write + Send>>,
    footer: Option<Vec<u8>>,
}

impl Sink {
    pub fn new(file: Box<dyn Write + Send>) -> Self {
        Self { file: BufWriter::with_capacity(WRITTEN_AT_ONCE, file), footer: None }
    }

    pub fn begin_footer(&mut self) {
        self.footer = Some(Vec::new());
    }

    pub fn finish(&mut self, leaf_columns: usize) -> Result<(), ParquetError> {
        let unknown = || ParquetError::General("the footer does not end in its column orders".into());
        let mut footer = self.footer.take().unwrap_or_default();
        let start =
            footer.len().checked_sub(leaf_columns * TYPE_ORDER.len() + BYTES_AFTER_ORDERS).ok_or_else(unknown)?;
        for order in footer[start..].chunks_exact_mut(TYPE_ORDER.len()).take(leaf_columns) {
            if *order != TYPE_ORDER && *order != TOTAL_ORDER {
                return Err(unknown());
            }
            order.copy_from_slice(&TYPE_ORDER);
        }
        self.file.write_all(&footer)?;
        Ok(self.file.flush()?)
    }
}

impl Write for Sink {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        match &mut self.footer {
            Some(footer) => footer.write(bytes),
            None => self.file.write(bytes),
        }
    }

    /// Left to [`Self::finish`], so that a small file takes one write.
    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
