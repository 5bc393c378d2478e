//! Sends rows to their partitions' files in bounded memory and with few open files.
//!
//! Rows are split, and handed to an open writer. Only so many partitions get one; the
//! rows of the rest are set aside on disk and written at the end, so that each still gets one file.

use std::collections::HashMap;
use std::ops::Range;

use arrow_array::{ArrayRef, RecordBatch, UInt32Array};
use arrow_buffer::BooleanBufferBuilder;
use arrow_row::{RowConverter, SortField};
use arrow_select::take::take_record_batch;
use txnstore_core::operations::TableInfo;
use txnstore_core::{Error, ErrorKind, Result, interrupt, limits};

use super::Content;
use super::fit::Fit;
use super::layout::Layout;
use super::numbers::numbers;
use super::parquet_files::{DirectoryWriter, ROW_GROUP_BYTES};
use super::spill::Spill;
use super::updated::Updated;
use crate::columns::misfit::Misfit;
use crate::columns::unexpected;
use crate::columns::values::value_at;
use crate::files::Drafts;

const OPEN_WRITERS: usize = 32;
/// Over all open writers, since each takes some 70 KB for a column before it holds a row.
const OPEN_COLUMNS: usize = limits::COLUMNS;

/// Enough that each of many partitions gets a run of rows worth encoding.
const GATHERED_BYTES: usize = 32 << 20;
const GATHERED_BYTES_UNPARTITIONED: usize = 4 << 20;

#[derive(Default)]
struct Part {
    name: String,
    writer: Option<Box<DirectoryWriter>>,
    spilled: Vec<Range<u64>>,
    /// Among the rows being split.
    rows: Vec<u32>,
    /// For each of its rows, if they are marked.
    is_updated: Option<BooleanBufferBuilder>,
}

pub(super) struct Splitter<'a> {
    fit: &'a Fit,
    drafts: &'a mut Drafts,
    layout: Layout,
    open_writers: usize,
    key_columns: Vec<usize>,
    file_columns: Vec<usize>,
    keys: RowConverter,
    parts: Vec<Part>,
    part_by_key: HashMap<Box<[u8]>, usize>,
    spill: Option<Spill>,
    rows_split: u64,
}

impl<'a> Splitter<'a> {
    pub fn new(fit: &'a Fit, drafts: &'a mut Drafts, table: &TableInfo) -> Result<Self> {
        let key_columns = fit.partitioning.keys().iter().map(|key| fit.arrow.index_of(&key.name));
        let key_columns = key_columns.collect::<Result<Vec<_>, _>>().map_err(unexpected)?;
        let file_columns: Vec<_> =
            (0..fit.arrow.fields().len()).filter(|column| !key_columns.contains(column)).collect();
        let key_types = key_columns.iter().map(|column| SortField::new(fit.arrow.field(*column).data_type().clone()));
        Ok(Self {
            fit,
            drafts,
            open_writers: (OPEN_COLUMNS / fit.schema.leaves().max(1)).clamp(1, OPEN_WRITERS),
            keys: RowConverter::new(key_types.collect()).map_err(unexpected)?,
            layout: Layout::new(table, fit.arrow.project(&file_columns).map_err(unexpected)?.into()),
            key_columns,
            file_columns,
            parts: Vec::new(),
            part_by_key: HashMap::new(),
            spill: None,
            rows_split: 0,
        })
    }

    /// How many bytes of rows to gather for each [`Self::push`].
    pub fn appetite(&self) -> usize {
        if self.key_columns.is_empty() { GATHERED_BYTES_UNPARTITIONED } else { GATHERED_BYTES }
    }

    pub fn push(&mut self, batch: &RecordBatch) -> Result<()> {
        let batch = self.split(batch)?;
        (0..self.parts.len()).try_for_each(|part| self.hand_over(part, &batch))?;
        self.limit_memory()
    }

    pub fn finish(mut self, last: &RecordBatch) -> Result<Vec<Content>> {
        let batch = self.split(last)?;
        let mut spilled = self.spill.take().map(Spill::finish).transpose()?;
        let mut staged = Vec::with_capacity(self.parts.len());
        for mut part in std::mem::take(&mut self.parts) {
            interrupt::check()?;
            let mut writer = part.writer.take().map_or_else(|| self.new_writer(), Ok)?;
            if let Some(spilled) = &mut spilled {
                part.spilled.iter().try_for_each(|place| writer.write(&spilled.read(place.clone())?))?;
            }
            part.take_rows(&batch)?.map_or(Ok(()), |rows| writer.write(&rows))?;
            staged.push(Content {
                partition: part.name,
                draft: Some(writer.directory().to_owned()),
                written: writer.finish()?,
                carried: Vec::new(),
                updated: part.is_updated.map_or(Updated::None, |mut marks| Updated::Some(marks.finish())),
            });
        }
        Ok(staged)
    }

    /// Tells each partition which rows are its own, and gives them all without the keys.
    fn split(&mut self, batch: &RecordBatch) -> Result<RecordBatch> {
        let columns: Vec<_> = self.key_columns.iter().map(|column| batch.column(*column).clone()).collect();
        let keys =
            (!columns.is_empty()).then(|| self.keys.convert_columns(&columns)).transpose().map_err(unexpected)?;
        let mut last: Option<(&[u8], usize)> = None;
        for row in 0..batch.num_rows() {
            let key = keys.as_ref().map_or(&[][..], |keys| keys.row(row).data());
            let known = last
                .filter(|(last, _)| *last == key)
                .map(|(_, part)| part)
                .or_else(|| self.part_by_key.get(key).copied());
            let part = known.map_or_else(|| self.add_part(key, &columns, row), Ok)?;
            self.parts[part].rows.push(row as u32);
            last = Some((key, part));
        }
        if batch.num_columns() > self.fit.arrow.fields().len() {
            let marks = numbers(batch);
            for Part { rows, is_updated, .. } in self.parts.iter_mut().filter(|part| !part.rows.is_empty()) {
                let is_updated = is_updated.get_or_insert_with(|| BooleanBufferBuilder::new(0));
                rows.iter().for_each(|row| is_updated.append(marks[*row as usize] != 0));
            }
        }
        self.rows_split += batch.num_rows() as u64;
        batch.project(&self.file_columns).map_err(unexpected)
    }

    fn add_part(&mut self, key: &[u8], key_columns: &[ArrayRef], row: usize) -> Result<usize> {
        if self.parts.len() >= limits::ITEMS {
            let message =
                format!("the data falls in more than {} partitions; write it in several parts", limits::ITEMS);
            return Err(Error::new(ErrorKind::LimitExceeded, message).with("limit", limits::ITEMS));
        }
        let values: Vec<_> = key_columns.iter().map(|column| value_at(column, row)).collect();
        let name = self.fit.partitioning.name(&values);
        let name = name.map_err(|error| Misfit::at(row, error).counted_from(self.rows_split))?;
        self.parts.push(Part { name, ..Part::default() });
        self.part_by_key.insert(key.into(), self.parts.len() - 1);
        Ok(self.parts.len() - 1)
    }

    fn hand_over(&mut self, part: usize, batch: &RecordBatch) -> Result<()> {
        let Some(rows) = self.parts[part].take_rows(batch)? else { return Ok(()) };
        if part < self.open_writers && self.parts[part].writer.is_none() {
            self.parts[part].writer = Some(self.new_writer()?);
        }
        let part = &mut self.parts[part];
        if let Some(writer) = &mut part.writer {
            return writer.write(&rows);
        }
        let spill = self.spill.take().map_or_else(|| Spill::new(self.drafts, &self.layout.schema), Ok)?;
        part.spilled.push(self.spill.insert(spill).write(&rows)?);
        Ok(())
    }

    /// The open writers together may hold what one may alone.
    fn limit_memory(&mut self) -> Result<()> {
        let mut writers: Vec<_> =
            self.parts.iter_mut().take(self.open_writers).filter_map(|part| part.writer.as_mut()).collect();
        writers.sort_by_cached_key(|writer| writer.memory_size());
        let mut held = 0;
        writers.into_iter().try_for_each(|writer| {
            held += writer.memory_size();
            if held > ROW_GROUP_BYTES { writer.end_row_group() } else { Ok(()) }
        })
    }

    fn new_writer(&mut self) -> Result<Box<DirectoryWriter>> {
        Ok(Box::new(DirectoryWriter::new(
            &self.drafts.volume.clone(),
            self.drafts.new_directory()?,
            self.layout.clone(),
        )))
    }
}

impl Part {
    fn take_rows(&mut self, batch: &RecordBatch) -> Result<Option<RecordBatch>> {
        let rows = std::mem::take(&mut self.rows);
        Ok(match (rows.first(), rows.last()) {
            (Some(first), Some(last)) if (last - first) as usize + 1 == rows.len() => {
                Some(batch.slice(*first as usize, rows.len()))
            }
            (Some(_), _) => Some(take_record_batch(batch, &UInt32Array::from(rows)).map_err(unexpected)?),
            _ => None,
        })
    }
}
