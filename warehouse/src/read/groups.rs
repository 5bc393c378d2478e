//! Decoding some columns of a file, row group by row group, in bounded memory.

use std::sync::Arc;

use arrow_array::{ArrayRef, BooleanArray, RecordBatch};
use arrow_buffer::BooleanBuffer;
use arrow_schema::ArrowError;
use arrow_select::filter::FilterBuilder;
use parquet::arrow::FieldLevels;
use parquet::arrow::arrow_reader::{ParquetRecordBatchReader, RowSelection};
use parquet::basic::Encoding;
use parquet::file::metadata::ColumnChunkMetaData;
use txnstore_core::Result;

use super::decoding::Decoding;
use super::file::{ParquetFile, damaged};
use super::pages::{Chunks, Gauge, value_bytes};
use crate::columns::unexpected;
use crate::parallel;

pub(super) const BATCH_BYTES: usize = 16 << 20;
pub(super) const BATCH_ROWS: usize = 1 << 16;

/// So many rows are worth decoding, or converting, on several threads.
pub(super) const ROWS_WORTH_THREADS: usize = 1 << 14;

/// Enough to keep the threads evenly busy.
const MOST_DECODERS: usize = 32;

/// A batch that was too large is tried again this many times smaller.
const SHRINKING: usize = 8;

/// Values that share their beginnings may be far larger than their pages, which the gauge cannot see.
const PREFIXED_BATCH_ROWS: usize = 1 << 10;

/// Rows are skipped as they are decoded if the runs that are read, and skipped, are at least so long on average.
const ROWS_WORTH_SKIPPING: usize = 64;

pub(super) struct Decoded {
    pub rows: usize,
    pub columns: Vec<ArrayRef>,
}

pub(super) struct Groups {
    file: ParquetFile,
    /// One, or several to share the work, in the file's order.
    decoders: Vec<Decoder>,
    most_rows: usize,
    next_group: usize,
    current: Option<Pass>,
}

/// One reading of a row group from its start.
struct Pass {
    group: usize,
    /// The rows to decode, if not all; or else those to keep of all that are decoded.
    skipping: Option<RowSelection>,
    sifting: Option<BooleanBuffer>,
    /// How many are decoded.
    rows: usize,
    batch_rows: usize,
    decoded: usize,
    /// By this pass or an earlier one.
    given: usize,
    gauge: Arc<Gauge>,
}

impl Groups {
    /// `columns` are places in the file's schema, in rising order.
    pub fn new(file: &ParquetFile, columns: &[usize], most_rows: usize) -> Result<Self> {
        let decoding = Decoding::new(file).map_err(|cause| file.unreadable(cause))?;
        let shares = if file.threads > 1 && file.rows() >= ROWS_WORTH_THREADS as u64 { MOST_DECODERS } else { 1 };
        let mut decoders = Vec::new();
        for columns in columns.chunks(columns.len().div_ceil(shares).max(1)) {
            let leaves = decoding.leaves(columns);
            let levels = decoding.levels(&leaves).map_err(|cause| file.unreadable(cause))?;
            decoders.push(Decoder { leaves, levels, reader: None });
        }
        Ok(Self { file: file.clone(), decoders, most_rows, next_group: 0, current: None })
    }

    pub fn next(&mut self) -> Result<Option<Decoded>> {
        while let Some(mut pass) = self.current.take().or_else(|| self.begin_next_group()) {
            pass.gauge.begin_batch();
            let is_few = pass.skipping.is_some() && pass.rows < ROWS_WORTH_THREADS && self.decoders.len() < 4;
            let threads = if is_few { 1 } else { self.file.threads };
            let parts = parallel::map(&mut self.decoders, threads, |decoder| decoder.next(&self.file, &pass));
            if pass.gauge.is_exceeded() {
                let batch_rows = pass.batch_rows.div_ceil(SHRINKING);
                self.current = Some(Pass { batch_rows, decoded: 0, gauge: Arc::default(), ..pass });
                continue;
            }
            let (parts, start) = (parts?, pass.decoded);
            pass.decoded += pass.next_rows();
            let (repeated, rows) = (pass.given - start, pass.decoded.saturating_sub(pass.given));
            let kept = pass.sifting.as_ref().map(|kept| kept.slice(pass.given, rows));
            pass.given += rows;
            self.current = (pass.decoded < pass.rows).then_some(pass);
            if kept.as_ref().map_or(rows, BooleanBuffer::count_set_bits) > 0 {
                let columns = parts.iter().flatten().flat_map(RecordBatch::columns);
                let decoded = Decoded { rows, columns: columns.map(|column| column.slice(repeated, rows)).collect() };
                return Ok(Some(if let Some(kept) = kept { self.sift(decoded, kept)? } else { decoded }));
            }
        }
        Ok(None)
    }

    fn sift(&self, Decoded { rows, columns }: Decoded, kept: BooleanBuffer) -> Result<Decoded> {
        let filter = FilterBuilder::new(&BooleanArray::new(kept, None)).optimize().build();
        let threads = if rows >= ROWS_WORTH_THREADS { self.file.threads } else { 1 };
        let columns = parallel::map(&columns, threads, |column| filter.filter(column).map_err(unexpected))?;
        Ok(Decoded { rows: filter.count(), columns })
    }

    fn begin_next_group(&mut self) -> Option<Pass> {
        let groups = self.file.footer().row_groups().iter().enumerate().skip(self.next_group);
        let (place, group, selected) = groups
            .filter(|(_, group)| group.num_rows() > 0 || group.columns().iter().any(|chunk| chunk.num_values() > 0))
            .map(|(place, group)| (place, group, self.file.selection(place)))
            .find(|(.., selected)| selected.as_ref().is_none_or(|selected| selected.count_set_bits() > 0))?;
        self.next_group = place + 1;

        let rows = group.num_rows() as usize;
        let chunks = || self.decoders.iter().flat_map(|decoder| &decoder.leaves).map(|leaf| group.column(*leaf));
        let average_row = chunks().map(decoded_bytes).fold(0, usize::saturating_add) / rows.max(1);
        let mut batch_rows = (BATCH_BYTES / average_row.max(1)).min(self.most_rows).min(rows).max(1);
        if chunks().any(|chunk| chunk.encodings().any(|encoding| encoding == Encoding::DELTA_BYTE_ARRAY)) {
            batch_rows = batch_rows.min(PREFIXED_BATCH_ROWS);
        }
        // The decoder's skipping takes more of a page on trust than its reading does.
        let is_skipped = |selected: &mut BooleanBuffer| {
            self.file.is_verified() && selected.set_slices().nth(rows / ROWS_WORTH_SKIPPING / 2).is_none()
        };
        let mut sifting = selected;
        let skipping = sifting.take_if(is_skipped).map(|selected| {
            RowSelection::from_consecutive_ranges(selected.set_slices().map(|(start, end)| start..end), rows)
        });
        let rows = skipping.as_ref().map_or(rows, RowSelection::row_count);
        let batch_rows = batch_rows.min(rows).max(1);
        Some(Pass { group: place, skipping, sifting, rows, batch_rows, decoded: 0, given: 0, gauge: Arc::default() })
    }
}

fn decoded_bytes(chunk: &ColumnChunkMetaData) -> usize {
    let values = chunk.num_values().saturating_mul(value_bytes(chunk.column_descr()) as i64);
    let text = chunk.unencoded_byte_array_data_bytes().unwrap_or_default();
    values.max(text).max(chunk.uncompressed_size()).max(0) as usize
}

impl Pass {
    fn next_rows(&self) -> usize {
        self.batch_rows.min(self.rows - self.decoded)
    }
}

struct Decoder {
    leaves: Vec<usize>,
    levels: FieldLevels,
    reader: Option<ParquetRecordBatchReader>,
}

impl Decoder {
    /// Exactly the rows that the row group's count promises next.
    fn next(&mut self, file: &ParquetFile, pass: &Pass) -> Result<Option<RecordBatch>> {
        let mut reader = match self.reader.take().filter(|_| pass.decoded > 0) {
            Some(reader) => reader,
            None => {
                // One row cannot be made smaller.
                let gauge = (pass.batch_rows > 1).then(|| pass.gauge.clone());
                let chunks = Chunks::fetch(file, pass.group, &self.leaves, gauge)?;
                ParquetRecordBatchReader::try_new_with_row_groups(
                    &self.levels,
                    &chunks,
                    pass.batch_rows,
                    pass.skipping.clone(),
                )
                .map_err(|cause| file.unreadable(cause))?
            }
        };
        let mut read = || {
            reader.next().transpose().map_err(|cause| match cause {
                ArrowError::ParquetError(words) => file.unreadable(words),
                cause => file.unreadable(cause),
            })
        };
        let (batch, is_last) = (read()?, pass.decoded + pass.next_rows() == pass.rows);
        if batch.as_ref().map_or(0, RecordBatch::num_rows) != pass.next_rows() || (is_last && read()?.is_some()) {
            let how = format!("has a row group that does not hold the {} rows that its footer says", pass.rows);
            return Err(damaged(&file.path, how));
        }
        self.reader = (!is_last).then_some(reader);
        Ok(batch)
    }
}
