//! Writing a file again without some of its rows. Only the row groups that lose one are encoded afresh.

use std::path::PathBuf;
use std::sync::Arc;

use arrow_array::RecordBatch;
use arrow_buffer::BooleanBuffer;
use arrow_schema::{Schema as ArrowSchema, SchemaRef};
use txnstore_core::operations::{DataFile, Directory, TableInfo};
use txnstore_core::{Result, interrupt};

use crate::columns::figures::Tally;
use crate::columns::types::file_schema;
use crate::files::Home;
use crate::read::file::{KeyValues, ParquetFile};
use crate::read::footer;
use crate::read::matching::filtered;
use crate::write::layout::Layout;
use crate::write::parquet_files::DirectoryWriter;

/// So few runs of rows are written as they lie.
const RUNS_WORTH_NO_COPY: usize = 3;

pub(super) struct Rewrite<'a> {
    pub directory: &'a Directory,
    pub record: &'a DataFile,
    /// A bit for each row. Some are set, and some are not.
    pub removed: &'a BooleanBuffer,
    pub draft: PathBuf,
    /// Tells it from the others of its draft.
    pub number: usize,
}

impl Rewrite<'_> {
    pub fn run(&self, home: &Home, table: &TableInfo) -> Result<Vec<DataFile>> {
        let (file, schema) = (home.open(table, self.directory, self.record)?, file_schema(table)?);
        debug_assert!(file.is_plain(), "a table with copy on write has no deleted rows or earlier names");
        let new_writer = |mut layout: Layout| {
            layout.is_sorted = table.has_sorted(&self.record.state);
            DirectoryWriter::new(&home.files.local, self.draft.clone(), layout).numbered(self.number)
        };
        // It need not gain the columns that came after it.
        let held = schema.fields().iter().filter(|field| file.schema().index_of(field.name()).is_ok());
        let held = Arc::new(ArrowSchema::new(Vec::from_iter(held.cloned())));
        if self.groups(&file).any(|(_, removed)| removed.count_set_bits() == 0)
            && let Some(layout) = Layout::new(table, held.clone()).for_copying(&file)
        {
            return self.splice(&file, table, &held, new_writer(layout));
        }
        let mut writer = new_writer(Layout::new(table, schema.clone()));
        encode(&file, &schema, self.removed, &mut writer, &mut |_, _| Ok(()))?;
        writer.finish()
    }

    /// Each row group's place, with the rows that it loses.
    fn groups(&self, file: &ParquetFile) -> impl Iterator<Item = (usize, BooleanBuffer)> {
        (0..file.footer().num_row_groups()).scan(0, |start, group| {
            let removed = self.removed.slice(*start, file.rows_in_group(group));
            *start += removed.len();
            Some((group, removed))
        })
    }

    fn splice(
        &self,
        file: &ParquetFile,
        table: &TableInfo,
        schema: &SchemaRef,
        mut writer: DirectoryWriter,
    ) -> Result<Vec<DataFile>> {
        let (mut gone, mut copied) = (Tally::default(), Vec::new());
        for (group, removed) in self.groups(file) {
            interrupt::check()?;
            if removed.count_set_bits() == 0 {
                writer.copy_row_group(file, group)?;
                copied.push(group);
            } else {
                let mut count = |batch: &RecordBatch, removed| filtered(batch, removed).map(|rows| gone.add(&rows));
                encode(&file.clone().only(&[group])?, schema, &removed, &mut writer, &mut count)?;
            }
        }
        let mut written = writer.finish()?;
        for record in &mut written {
            self.complete_figures(record, table, &gone, &file.clone().only(&copied)?)?;
        }
        Ok(written)
    }

    /// `record` comes with the figures of the rows that were encoded. Most of the others' follow from the old file's.
    fn complete_figures(
        &self,
        record: &mut DataFile,
        table: &TableInfo,
        gone: &Tally,
        copied: &ParquetFile,
    ) -> Result<()> {
        let (encoded_rows, mut unknown) = (record.row_count, Vec::new());
        for (name, removed) in &gone.columns {
            let encoded = record.columns.entry(name.clone()).or_default();
            match self.record.column(name).without(self.removed.len() as u64, removed, gone.rows, encoded) {
                Some(left) => *encoded = left,
                None => unknown.extend(table.schema.column(name)),
            }
        }
        for (name, measured) in footer::measure(copied, unknown.into_iter(), &KeyValues::new())? {
            record.columns.entry(name).or_default().add(encoded_rows, &measured, Some(copied.rows()));
        }
        record.row_count = Some(self.removed.len() as u64 - gone.rows);
        Ok(())
    }
}

/// Writes the rows that stay, and shows `look` each batch with those that do not.
fn encode(
    file: &ParquetFile,
    schema: &SchemaRef,
    removed: &BooleanBuffer,
    writer: &mut DirectoryWriter,
    look: &mut dyn FnMut(&RecordBatch, BooleanBuffer) -> Result<()>,
) -> Result<()> {
    let mut read = 0;
    for batch in file.read(schema.clone(), &KeyValues::new())? {
        let batch = interrupt::check().and(batch)?;
        let removed = removed.slice(read, batch.num_rows());
        let staying = !&removed;
        read += batch.num_rows();
        if staying.set_slices().nth(RUNS_WORTH_NO_COPY).is_none() {
            staying.set_slices().try_for_each(|(start, end)| writer.write(&batch.slice(start, end - start)))?;
        } else {
            writer.write(&filtered(&batch, staying)?)?;
        }
        look(&batch, removed)?;
    }
    Ok(())
}
