//! The rows of one file that meet a predicate. Row groups are passed over by their statistics.

use std::sync::Arc;

use arrow_array::{BooleanArray, RecordBatch};
use arrow_buffer::{BooleanBuffer, BooleanBufferBuilder};
use arrow_schema::{Schema as ArrowSchema, SchemaRef};
use arrow_select::filter::filter_record_batch;
use txnstore_core::operations::{DataFile, Directory, TableInfo};
use txnstore_core::{Result, interrupt};

use super::batches::{FileBatches, batch_of};
use super::facts::{Facts, judge};
use super::file::{KeyValues, ParquetFile, key_values};
use crate::columns::unexpected;
use crate::expression::bounds::Verdict;
use crate::files::Home;
use crate::filter::Predicate;

pub(crate) type Batches = Box<dyn Iterator<Item = Result<RecordBatch>> + Send>;

/// An open file of a table.
pub(crate) struct TableFile<'a> {
    pub file: ParquetFile,
    pub keys: KeyValues,
    pub record: Option<&'a DataFile>,
}

impl<'a> TableFile<'a> {
    pub fn open(home: &Home, table: &TableInfo, directory: &Directory, record: &'a DataFile) -> Result<Self> {
        Ok(Self {
            file: home.open(directory, record)?,
            keys: key_values(table, &directory.partition)?,
            record: Some(record),
        })
    }

    fn judge_row_groups(&self, predicate: &Predicate) -> Result<Vec<Verdict>> {
        let count = self.file.footer().num_row_groups();
        judge(predicate, count, |column| {
            let of_file = Facts::of(self.record, &self.keys, &column.name);
            match Facts::of_row_groups(&self.file, column).filter(|_| !self.keys.contains_key(&column.name)) {
                Some(groups) => groups.into_iter().map(|group| group.within(&of_file)).collect(),
                None => vec![of_file; count],
            }
        })
    }

    /// Which of its rows match. They are read even where statistics say that all do, since a wrong figure must lose no row.
    pub fn find(&self, predicate: &Predicate) -> Result<BooleanBuffer> {
        let mut found = BooleanBufferBuilder::new(0);
        for (group, verdict) in self.judge_row_groups(predicate)?.into_iter().enumerate() {
            if verdict == Verdict::None {
                found.append_n(self.file.rows_in_group(group), false);
                continue;
            }
            for batch in self.file.clone().only(&[group])?.read(predicate.schema(), &self.keys)? {
                let batch = interrupt::check().and(batch)?;
                found.append_buffer(&predicate.matches(batch.columns(), batch.num_rows())?);
            }
        }
        Ok(found.finish())
    }

    /// Gives `take` these columns of the `chosen` rows, in order.
    pub fn for_each_chosen(
        &self,
        chosen: &BooleanBuffer,
        schema: &SchemaRef,
        take: &mut dyn FnMut(RecordBatch) -> Result<()>,
    ) -> Result<()> {
        let mut start = 0;
        for group in 0..self.file.footer().num_row_groups() {
            let rows = self.file.rows_in_group(group);
            let (mut read, end) = (start, start + rows);
            let mut batches = None;
            while chosen.slice(read, end - read).count_set_bits() > 0 {
                let reading = batches
                    .take()
                    .map_or_else(|| self.file.clone().only(&[group])?.read(schema.clone(), &self.keys), Ok)?;
                let Some(batch) = batches.insert(reading).next() else { break };
                let batch = interrupt::check().and(batch)?;
                let rows = filtered(&batch, chosen.slice(read, batch.num_rows()))?;
                read += batch.num_rows();
                if rows.num_rows() > 0 {
                    take(rows)?;
                }
            }
            start = end;
        }
        Ok(())
    }

    /// These columns of the rows that match, or with no predicate of all.
    pub fn read(self, schema: SchemaRef, predicate: Option<&Arc<Predicate>>) -> Result<Batches> {
        let Some(predicate) = predicate else { return Ok(Box::new(self.file.read(schema, &self.keys)?)) };
        let groups =
            self.judge_row_groups(predicate)?.into_iter().enumerate().filter(|(_, verdict)| *verdict != Verdict::None);
        let mut fields = schema.fields().to_vec();
        let mut places = Vec::new();
        for field in predicate.schema().fields() {
            places.push(schema.index_of(field.name()).unwrap_or_else(|_| {
                fields.push(field.clone());
                fields.len() - 1
            }));
        }
        Ok(Box::new(Matching {
            file: self.file,
            keys: self.keys,
            predicate: predicate.clone(),
            schema,
            with_tested: Arc::new(ArrowSchema::new(fields)),
            tested: places,
            groups: Vec::from_iter(groups).into_iter(),
            current: None,
        }))
    }
}

pub(crate) fn filtered(batch: &RecordBatch, rows: BooleanBuffer) -> Result<RecordBatch> {
    filter_record_batch(batch, &BooleanArray::new(rows, None)).map_err(unexpected)
}

/// The matching rows of one file. No batch is empty.
struct Matching {
    file: ParquetFile,
    keys: KeyValues,
    predicate: Arc<Predicate>,
    schema: SchemaRef,
    /// The same, and then the predicate's other columns.
    with_tested: SchemaRef,
    /// The places there of all the predicate's columns.
    tested: Vec<usize>,
    groups: std::vec::IntoIter<(usize, Verdict)>,
    current: Option<(FileBatches, Verdict)>,
}

impl Matching {
    fn read(&mut self) -> Result<Option<RecordBatch>> {
        loop {
            interrupt::check()?;
            let Some((batches, verdict)) = &mut self.current else {
                let Some((group, verdict)) = self.groups.next() else { return Ok(None) };
                self.current = self.begin(&self.file.clone().only(&[group])?, verdict)?;
                continue;
            };
            match (batches.next().transpose()?, *verdict) {
                (None, _) => self.current = None,
                (Some(batch), Verdict::All) => return Ok(Some(batch)),
                (Some(batch), _) => {
                    if let Some(rows) = self.sift(&batch)? {
                        return Ok(Some(rows));
                    }
                }
            }
        }
    }

    fn begin(&self, group: &ParquetFile, verdict: Verdict) -> Result<Option<(FileBatches, Verdict)>> {
        /// With so many times more columns to give than to test, a look at those alone costs little and may save the rest.
        const WORTH_A_LOOK: usize = 3;
        if verdict == Verdict::All {
            return Ok(Some((group.read(self.schema.clone(), &self.keys)?, verdict)));
        }
        if self.with_tested.fields().len() > WORTH_A_LOOK * self.tested.len() && !self.has_match(group)? {
            return Ok(None);
        }
        Ok(Some((group.read(self.with_tested.clone(), &self.keys)?, verdict)))
    }

    fn has_match(&self, group: &ParquetFile) -> Result<bool> {
        for batch in group.read(self.predicate.schema(), &self.keys)? {
            let batch = interrupt::check().and(batch)?;
            if self.predicate.matches(batch.columns(), batch.num_rows())?.count_set_bits() > 0 {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn sift(&self, batch: &RecordBatch) -> Result<Option<RecordBatch>> {
        let tested: Vec<_> = self.tested.iter().map(|place| batch.column(*place).clone()).collect();
        let matches = self.predicate.matches(&tested, batch.num_rows())?;
        let given =
            batch_of(self.schema.clone(), batch.columns()[..self.schema.fields().len()].to_vec(), batch.num_rows())?;
        (matches.count_set_bits() > 0).then(|| filtered(&given, matches)).transpose()
    }
}

impl Iterator for Matching {
    type Item = Result<RecordBatch>;

    fn next(&mut self) -> Option<Self::Item> {
        self.read().transpose()
    }
}
