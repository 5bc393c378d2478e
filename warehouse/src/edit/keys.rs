//! The keys of an upsert or a merge, and where in a table they may be. NULL equals NULL in a key.

use std::sync::Arc;

use arrow_array::{ArrayRef, RecordBatch, UInt64Array};
use arrow_buffer::BooleanBuffer;
use arrow_row::Rows;
use arrow_schema::SchemaRef;
use arrow_select::take::take;
use txnstore_core::operations::TableInfo;
use txnstore_core::{Column, Error, ErrorKind, Result, Schema, quoted};

use crate::columns::comparable::Encoder;
use crate::columns::figures::Tally;
use crate::columns::given::Given;
use crate::columns::shown::shown;
use crate::columns::types::to_arrow_schema;
use crate::columns::widen::holds_every;
use crate::columns::{about_column, unexpected};
use crate::expression::{Comparison, Expr};
use crate::filter::{Predicate, one_of};
use crate::read::batches::{batch_of, column_named};

/// Up to so many keys, each can rule out a file or a row group. Past that only their range can.
const MOST_LISTED: u64 = if cfg!(test) { 50 } else { 100_000 };

/// The columns of a key.
#[derive(Clone)]
pub(crate) struct Key {
    pub columns: Vec<Column>,
    pub schema: SchemaRef,
    /// Whether all its columns are in the table's primary key, so that rows which differ in it differ in that.
    pub is_part_of_primary: bool,
    pub is_primary: bool,
    encoder: Arc<Encoder>,
}

impl Key {
    /// `schema` is the one that the table will have, and `given` that of the data.
    pub fn new(schema: &Schema, given: &Schema, on: &[String], table: &TableInfo) -> Result<Self> {
        let mut key = Schema::default();
        for name in on {
            key.set(schema.require(name).map_err(|error| error.about("on"))?.clone())?;
            if given.column(name).is_none() {
                return Err(about_column(name)(Error::invalid("it is a key, and the data lacks it")));
            }
        }
        if key.is_empty() {
            return Err(Error::invalid("on names no key column"));
        }
        let schema = Arc::new(to_arrow_schema(&key));
        let encoder = Arc::new(Encoder::new(schema.fields().iter().map(|field| field.data_type()))?);
        let shared = table.primary_key.iter().filter(|name| key.column(name).is_some()).count();
        let is_part_of_primary = shared == key.columns().len();
        let is_primary = is_part_of_primary && shared == table.primary_key.len();
        Ok(Self { columns: key.columns().cloned().collect(), schema, is_part_of_primary, is_primary, encoder })
    }

    pub fn has_column(&self, name: &str) -> bool {
        self.columns.iter().any(|column| column.name == name)
    }

    /// Its own, from a batch that has them among others.
    pub fn columns_in(&self, batch: &RecordBatch) -> Result<Vec<ArrayRef>> {
        self.columns.iter().map(|column| column_named(batch, &column.name).cloned()).collect()
    }

    pub fn encode(&self, batch: &RecordBatch) -> Result<Rows> {
        self.encoder.encode(&self.columns_in(batch)?)
    }

    pub fn shown(&self, batch: &RecordBatch, row: usize) -> String {
        let show = |(column, values): (&Column, ArrayRef)| match Given::from_arrow(&values, row).unwrap_or_default() {
            Given::Null => format!("{} = NULL", quoted(&column.name)),
            value => format!("{} = {}", quoted(&column.name), quoted(&shown(&value, &column.data_type))),
        };
        Vec::from_iter(self.columns.iter().zip(self.columns_in(batch).unwrap_or_default()).map(show)).join(", ")
    }

    /// The error for a row of a batch, which is the row `number` of the data.
    pub fn repeated(&self, batch: &RecordBatch, row: usize, number: u64, remedy: &str) -> Error {
        let kind = if self.is_primary { ErrorKind::AlreadyExists } else { ErrorKind::InvalidArgument };
        let message = format!("row {number}: the data repeats the key {}; {remedy}", self.shown(batch, row));
        Error::new(kind, message).with("row", number).because(txnstore_core::Reason::RepeatedKey)
    }
}

/// Where the keys that it has been shown lie.
pub(crate) struct Extent {
    key: Key,
    tally: Tally,
    /// The values of each column, while they are few.
    listed: Vec<Vec<ArrayRef>>,
}

impl Extent {
    pub fn new(key: &Key) -> Self {
        Self { key: key.clone(), tally: Tally::default(), listed: vec![Vec::new(); key.columns.len()] }
    }

    pub fn add(&mut self, batch: &RecordBatch) -> Result<()> {
        let columns = self.key.columns_in(batch)?;
        self.tally.add(&batch_of(self.key.schema.clone(), columns.clone(), batch.num_rows())?);
        if self.tally.rows > MOST_LISTED {
            self.listed.clear();
        }
        for (listed, values) in self.listed.iter_mut().zip(&columns) {
            // A copy, since they may share a buffer with the batch's other columns.
            listed
                .push(take(values, &UInt64Array::from_iter_values(0..values.len() as u64), None).map_err(unexpected)?);
        }
        Ok(())
    }

    /// For the rows whose encoded keys pass a test, which none outside the extent does.
    pub fn predicate(
        &self,
        table: &TableInfo,
        is_wanted: impl Fn(&[u8]) -> bool + Send + Sync + 'static,
    ) -> Result<Predicate> {
        let mut parts = Vec::new();
        for (place, column) in self.key.columns.iter().enumerate() {
            let now = table.schema.column(&column.name).filter(|now| now.data_type != column.data_type);
            if now.is_some_and(|now| holds_every(&now.data_type, &column.data_type)) {
                let message =
                    format!("column {} of {} was widened after the write began", quoted(&column.name), table.name);
                return Err(Error::new(ErrorKind::WriteConflict, message).with("table", &table.name));
            }
            let input = Expr::input(place, column.data_type.clone());
            parts.push(match self.listed.get(place) {
                Some(values) => one_of(input, values)?,
                None => self.within_range(input, column)?,
            });
        }
        let encoder = self.key.encoder.clone();
        let test = move |columns: &[ArrayRef]| {
            let keys = encoder.encode(columns)?;
            Ok(BooleanBuffer::collect_bool(keys.num_rows(), |row| is_wanted(keys.row(row).data())))
        };
        Ok(Predicate::of_test(table, self.key.columns.clone(), Expr::and(parts)?, test))
    }

    fn within_range(&self, input: Expr, column: &Column) -> Result<Expr> {
        let (figures, mut within) = (self.tally.columns.get(&column.name).cloned().unwrap_or_default(), Vec::new());
        for (comparison, bound) in [(Comparison::AT_LEAST, figures.min), (Comparison::AT_MOST, figures.max)] {
            if let Some(bound) = bound {
                within.push(Expr::compare(
                    comparison,
                    input.clone(),
                    Expr::of_value(&bound, column.data_type.clone())?,
                )?);
            }
        }
        let is_null = if figures.null_count == Some(0) { Expr::boolean(false) } else { input.null_test()? };
        Expr::or(vec![Expr::and(within)?, is_null])
    }
}
