//! The pages of a row group, as Arrow's decoder asks for them.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

use bytes::Bytes;
use parquet::arrow::arrow_reader::RowGroups;
use parquet::basic::{Compression, Encoding, Type as Physical};
use parquet::column::page::{Page, PageIterator, PageMetadata, PageReader};
use parquet::errors::ParquetError;
use parquet::file::metadata::{ColumnChunkMetaData, ParquetMetaData, RowGroupMetaData};
use parquet::file::serialized_reader::SerializedPageReader;
use parquet::schema::types::{ColumnDescPtr, ColumnDescriptor};
use txnstore_core::{Error, Reason, Result};

use super::file::{ParquetFile, damaged};
use super::{soundness, thrift};

/// What the pages of one column may hold that one batch uses up.
const COLUMN_BYTES_PER_BATCH: usize = 32 << 20;

/// Memory is taken for what a page's header claims. Above this, the footer must bear the claim out.
const BELIEVED_PAGE_BYTES: i64 = 64 << 20;

/// Stops the decoding of a batch that turns out too large. A footer tells only of the average row.
#[derive(Default)]
pub(super) struct Gauge {
    batch: AtomicUsize,
    is_exceeded: AtomicBool,
}

impl Gauge {
    pub fn begin_batch(&self) {
        self.batch.fetch_add(1, Relaxed);
    }

    pub fn is_exceeded(&self) -> bool {
        self.is_exceeded.load(Relaxed)
    }
}

/// Some column chunks of one row group, in memory.
pub(super) struct Chunks<'a> {
    file: &'a ParquetFile,
    group: &'a RowGroupMetaData,
    by_leaf: HashMap<usize, Bytes>,
    gauge: Option<Arc<Gauge>>,
}

impl<'a> Chunks<'a> {
    pub fn fetch(file: &'a ParquetFile, group: usize, leaves: &[usize], gauge: Option<Arc<Gauge>>) -> Result<Self> {
        let group = file.footer().row_group(group);
        leaves.iter().try_for_each(|leaf| require_codec(&file.path, group.column(*leaf)))?;
        let ranges: Option<Vec<_>> = leaves.iter().map(|leaf| byte_range(group.column(*leaf))).collect();
        let ranges = ranges.ok_or_else(|| damaged(&file.path, "has a column outside itself"))?;
        Ok(Self { file, group, by_leaf: leaves.iter().copied().zip(file.fetch(&ranges)?).collect(), gauge })
    }
}

/// Fails unless this build can read all of the file.
pub(super) fn require_codecs(file: &ParquetFile) -> Result<()> {
    let mut chunks = file.footer().row_groups().iter().flat_map(RowGroupMetaData::columns);
    chunks.try_for_each(|chunk| require_codec(&file.path, chunk))
}

/// A file in a codec that was left out of this build is not damaged.
fn require_codec(path: &str, chunk: &ColumnChunkMetaData) -> Result<()> {
    let codec = match chunk.compression() {
        Compression::BROTLI(_) if !cfg!(feature = "brotli") => "Brotli",
        Compression::ZSTD(_) if !cfg!(feature = "zstd") => "Zstandard",
        _ => return Ok(()),
    };
    let message = format!("{path} is compressed with {codec}, which this build cannot read; write it in Snappy");
    Err(Error::invalid(message).of_file(path).because(Reason::OutOfReach))
}

pub(super) fn byte_range(chunk: &ColumnChunkMetaData) -> Option<Range<u64>> {
    // Some writers say 0 where there is no dictionary.
    let start = chunk.dictionary_page_offset().filter(|offset| *offset > 0).unwrap_or(chunk.data_page_offset());
    let (start, length) = (u64::try_from(start).ok()?, u64::try_from(chunk.compressed_size()).ok()?);
    chunk.file_path().is_none_or(str::is_empty).then_some(start..start + length)
}

/// What one value takes when it is decoded, beside the bytes of a text.
pub(super) fn value_bytes(column: &ColumnDescriptor) -> usize {
    match column.physical_type() {
        Physical::BOOLEAN => 1,
        Physical::INT32 | Physical::FLOAT | Physical::BYTE_ARRAY => 4,
        Physical::INT64 | Physical::DOUBLE => 8,
        Physical::INT96 => 12,
        Physical::FIXED_LEN_BYTE_ARRAY => column.type_length().max(0) as usize,
    }
}

impl RowGroups for Chunks<'_> {
    fn num_rows(&self) -> usize {
        self.group.num_rows() as usize
    }

    fn column_chunks(&self, leaf: usize) -> Result<Box<dyn PageIterator>, ParquetError> {
        let missing = || ParquetError::General(format!("column {leaf} was not fetched"));
        let (chunk, bytes) = (self.group.column(leaf), self.by_leaf.get(&leaf).ok_or_else(missing)?);
        if thrift::largest_page(bytes) > chunk.uncompressed_size().max(BELIEVED_PAGE_BYTES) as u64 {
            return Err(damaged_page(chunk.column_descr()));
        }
        let from_zero = ColumnChunkMetaData::builder(chunk.column_descr_ptr())
            .set_compression(chunk.compression())
            .set_total_compressed_size(bytes.len() as i64)
            .build()?;
        let pages = SerializedPageReader::new(Arc::new(bytes.clone()), &from_zero, self.num_rows(), None)?;
        let (column, gauge) = (chunk.column_descr_ptr(), self.gauge.clone());
        Ok(Box::new(OneChunk(Some(Box::new(Pages {
            pages,
            ahead: None,
            column,
            has_dictionary: false,
            gauge,
            batch: 0,
            bytes: 0,
        })))))
    }

    fn row_groups(&self) -> Box<dyn Iterator<Item = &RowGroupMetaData> + '_> {
        Box::new(std::iter::once(self.group))
    }

    fn metadata(&self) -> &ParquetMetaData {
        self.file.footer()
    }
}

fn damaged_page(column: &ColumnDescriptor) -> ParquetError {
    ParquetError::General(format!("a page of column {} is damaged", column.path()))
}

struct OneChunk(Option<Box<dyn PageReader>>);

impl PageIterator for OneChunk {}

impl Iterator for OneChunk {
    type Item = Result<Box<dyn PageReader>, ParquetError>;

    fn next(&mut self) -> Option<Self::Item> {
        self.0.take().map(Ok)
    }
}

struct Pages {
    pages: SerializedPageReader<Bytes>,
    /// The next page, if the decoder has asked about it.
    ahead: Option<Page>,
    column: ColumnDescPtr,
    has_dictionary: bool,
    gauge: Option<Arc<Gauge>>,
    /// The last batch that took a page, and the size of those that it took.
    batch: usize,
    bytes: usize,
}

impl Pages {
    fn take_next(&mut self) -> Result<Option<Page>, ParquetError> {
        match self.ahead.take() {
            Some(page) => Ok(Some(page)),
            None => self.pages.get_next_page(),
        }
    }
}

impl PageReader for Pages {
    fn get_next_page(&mut self) -> Result<Option<Page>, ParquetError> {
        let Some(mut page) = self.take_next()? else { return Ok(None) };
        if matches!(self.column.physical_type(), Physical::INT96 | Physical::FIXED_LEN_BYTE_ARRAY) {
            trim_padding(&mut page, &self.column);
        }
        soundness::check(&page, &self.column, self.has_dictionary).ok_or_else(|| damaged_page(&self.column))?;
        self.has_dictionary |= page.is_dictionary_page();
        let Some(gauge) = self.gauge.as_ref().filter(|_| page.is_data_page()) else { return Ok(Some(page)) };
        let batch = gauge.batch.load(Relaxed);
        if batch != self.batch {
            (self.batch, self.bytes) = (batch, 0);
        }
        // The new page does not count yet, since the batch may need little of it.
        if self.bytes > COLUMN_BYTES_PER_BATCH {
            gauge.is_exceeded.store(true, Relaxed);
            return Err(ParquetError::General("the batch is too large".into()));
        }
        let decoded = (page.num_values() as usize).saturating_mul(value_bytes(&self.column));
        self.bytes = self.bytes.saturating_add(page.buffer().len().max(decoded));
        Ok(Some(page))
    }

    fn peek_next_page(&mut self) -> Result<Option<PageMetadata>, ParquetError> {
        let Some(page) = &self.ahead else { return self.pages.peek_next_page() };
        let num_levels = page.is_data_page().then_some(page.num_values() as usize);
        Ok(Some(PageMetadata { num_rows: None, num_levels, is_dict: page.is_dictionary_page() }))
    }

    fn skip_next_page(&mut self) -> Result<(), ParquetError> {
        self.ahead.take().map_or_else(|| self.pages.skip_next_page(), |_| Ok(()))
    }

    /// By the whole of the next page, since the crate's look at its header alone panics on a damaged one.
    fn at_record_boundary(&mut self) -> Result<bool, ParquetError> {
        self.ahead = self.take_next()?;
        Ok(matches!(self.ahead, None | Some(Page::DataPageV2 { .. })))
    }
}

impl Iterator for Pages {
    type Item = Result<Page, ParquetError>;

    fn next(&mut self) -> Option<Self::Item> {
        self.get_next_page().transpose()
    }
}

/// fastparquet ends a page with eight zeros, which the decoder of fixed-size values takes for part of one.
fn trim_padding(page: &mut Page, column: &ColumnDescriptor) -> Option<()> {
    let Page::DataPage { buf, encoding: Encoding::PLAIN, def_level_encoding, .. } = page else { return None };
    let mut values = &buf[..];
    if column.max_rep_level() > 0 || (column.max_def_level() > 0 && *def_level_encoding != Encoding::RLE) {
        return None;
    } else if column.max_def_level() > 0 {
        let (length, levels_and_values) = values.split_first_chunk()?;
        values = levels_and_values.get(u32::from_le_bytes(*length) as usize..)?;
    }
    let padding = values.len().checked_rem(value_bytes(column))?;
    buf.truncate(buf.len() - padding);
    Some(())
}

/// The footer does not say. A writer gives a checksum to all data pages or to none, so the first tells.
pub(super) fn may_have_checksums(file: &ParquetFile) -> Result<bool> {
    const ENOUGH_BYTES: u64 = 20;

    let mut chunks = file.footer().row_groups().iter().flat_map(RowGroupMetaData::columns);
    let Some(chunk) = chunks.find(|chunk| chunk.num_values() > 0) else { return Ok(false) };
    let start = chunk.data_page_offset() as u64;
    let header = start..start.saturating_add(ENOUGH_BYTES).min(file.size());
    Ok(!thrift::lacks_checksum(&file.fetch(&[header])?[0]))
}
