//! The rows of one file that meet a predicate. Row groups are passed over by their statistics, and pages by their index.

use std::collections::HashMap;
use std::sync::Arc;

use arrow_array::{BooleanArray, RecordBatch};
use arrow_buffer::{BooleanBuffer, BooleanBufferBuilder};
use arrow_schema::{Schema as ArrowSchema, SchemaRef};
use arrow_select::filter::filter_record_batch;
use txnstore_core::operations::{DataFile, Directory, TableInfo};
use txnstore_core::{Column, Error, Result, interrupt};

use super::batches::{FileBatches, batch_of};
use super::facts::{Facts, judge};
use super::file::{KeyValues, ParquetFile, key_values, reading};
use super::lookup;
use crate::columns::{spread, unexpected};
use crate::expression::bounds::Verdict;
use crate::files::Home;
use crate::filter::Predicate;
use crate::parallel;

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
            file: home.open(table, directory, record)?,
            keys: key_values(table, &directory.partition)?,
            record: Some(record),
        })
    }

    /// The row groups that may hold a match.
    fn parts(&self, predicate: &Predicate) -> Result<Vec<Part>> {
        let count = self.file.footer().num_row_groups();
        let of_groups = |column: &Column| {
            let of_file = Facts::of(self.record, &self.keys, &column.name);
            match Facts::of_row_groups(&self.file, column).filter(|_| !self.keys.contains_key(&column.name)) {
                Some(groups) => groups.into_iter().map(|group| group.within(&of_file)).collect(),
                None => vec![of_file; count],
            }
        };
        let facts: Arc<HashMap<_, _>> =
            Arc::new(predicate.columns.iter().map(|column| (column.name.clone(), of_groups(column))).collect());
        let verdicts = judge(predicate, count, |column| facts[&column.name].clone())?.into_iter().enumerate();
        let may_match = verdicts.filter(|(_, verdict)| *verdict != Verdict::None);
        Ok(may_match.map(|(group, verdict)| Part { group, verdict, facts: facts.clone() }).collect())
    }

    /// Which of its rows match. They are read even where statistics say that all do, since a wrong figure must lose no row.
    pub fn find(&self, predicate: &Predicate) -> Result<BooleanBuffer> {
        let parts = self.parts(predicate)?;
        let threads = self.file.threads.min(parts.len());
        let in_group = |part: &Part| {
            let (rows, mut matches) = (part.rows(&self.file, predicate)?, BooleanBufferBuilder::new(0));
            for batch in rows.read(predicate.schema(), &self.keys)? {
                let batch = interrupt::check().and(batch)?;
                matches.append_buffer(&predicate.matches(batch.columns(), batch.num_rows())?);
            }
            let matches = matches.finish();
            Ok::<_, Error>((part.group, rows.selection(0).map_or(matches.clone(), |read| spread(&matches, &read))))
        };
        let mut matches = parallel::map(&parts, threads, in_group)?.into_iter().peekable();
        let mut found = BooleanBufferBuilder::new(self.file.rows() as usize);
        for group in 0..self.file.footer().num_row_groups() {
            match matches.next_if(|(place, _)| *place == group) {
                Some((_, matches)) => found.append_buffer(&matches),
                None => found.append_n(self.file.rows_in_group(group), false),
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
            let own = chosen.slice(start, self.file.rows_in_group(group));
            start += own.len();
            if own.set_indices().next().is_some() {
                let mut batches = self.file.within(group, Some(own))?.read(schema.clone(), &self.keys)?;
                batches.try_for_each(|batch| take(interrupt::check().and(batch)?))?;
            }
        }
        Ok(())
    }

    /// These columns of the rows that match, or with no predicate of all.
    pub fn read(self, schema: SchemaRef, predicate: Option<&Arc<Predicate>>) -> Result<Batches> {
        let Some(predicate) = predicate else { return Ok(Box::new(self.file.read(schema, &self.keys)?)) };
        let parts = self.parts(predicate)?.into_iter();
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
            parts,
            current: None,
        }))
    }
}

/// A row group that may hold a match.
struct Part {
    group: usize,
    verdict: Verdict,
    /// Of the predicate's columns, in each row group.
    facts: Arc<HashMap<String, Vec<Facts>>>,
}

impl Part {
    /// The file, as if it had only those of these rows that its indexes do not rule out.
    fn rows(&self, file: &ParquetFile, predicate: &Predicate) -> Result<ParquetFile> {
        let of_group = |column: &Column| self.facts[&column.name][self.group].clone();
        let may_narrow = self.verdict == Verdict::Some;
        let narrow = || reading(&file.path, || lookup::candidates(file, self.group, predicate, &of_group));
        let wanted = may_narrow.then(narrow).transpose()?.flatten();
        file.within(self.group, wanted.filter(|rows| rows.count_set_bits() < rows.len()))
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
    parts: std::vec::IntoIter<Part>,
    current: Option<(FileBatches, Verdict)>,
}

impl Matching {
    fn read(&mut self) -> Result<Option<RecordBatch>> {
        loop {
            interrupt::check()?;
            let Some((batches, verdict)) = &mut self.current else {
                let Some(part) = self.parts.next() else { return Ok(None) };
                self.current = self.begin(&part.rows(&self.file, &self.predicate)?, part.verdict)?;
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
