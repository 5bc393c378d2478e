//! Which rows an edit removes, and which files cannot hold one. Values are compared in Arrow's row
//! format, whose bytes sort as the values do.

use std::collections::{BTreeSet, HashSet};
use std::ops::Bound;
use std::sync::Arc;

use arrow_array::{BooleanArray, RecordBatch, new_null_array};
use arrow_cast::display::array_value_to_string;
use arrow_row::Rows;
use arrow_schema::{Field, Schema as ArrowSchema, SchemaRef};
use txnstore_core::operations::{ColumnFigures, DataFile, TableInfo};
use txnstore_core::{Error, Result, Value, quoted};

use super::filter::Filter;
use crate::columns::comparable::Encoder;
use crate::columns::types::{from_arrow_schema, to_field};
use crate::columns::values::column_of;
use crate::columns::{about_column, unexpected};
use crate::write::fit::Fit;

/// One column, and the values that a matching row can have in it.
struct Wanted {
    field: Field,
    encoder: Encoder,
    values: BTreeSet<Box<[u8]>>,
    null: Box<[u8]>,
}

impl Wanted {
    fn new(field: Field) -> Result<Self> {
        let encoder = Encoder::new(field.data_type())?;
        let null = encoder.encode(&new_null_array(field.data_type(), 1))?.row(0).data().into();
        Ok(Self { field, encoder, values: BTreeSet::new(), null })
    }

    fn encode_values<'a>(&self, values: impl Iterator<Item = Option<&'a Value>>) -> Result<Rows> {
        self.encoder.encode(&column_of(values, self.field.data_type())?)
    }

    fn may_be_in(&self, figures: &ColumnFigures, rows: Option<u64>) -> bool {
        if self.values.contains(&self.null) && figures.null_count != Some(0) {
            return true;
        }
        let bound = |bound: &Option<Value>| {
            let encoded =
                self.encode_values([Some(bound.as_ref().filter(|_| figures.bounds_exact)?)].into_iter()).ok()?;
            Some(Box::<[u8]>::from(encoded.row(0).data()))
        };
        // NULL sorts below every value.
        let low = bound(&figures.min).map_or(Bound::Excluded(self.null.clone()), Bound::Included);
        let lowest = self.values.range((low, Bound::Unbounded)).next();
        !figures.is_all_null(rows) && lowest.is_some_and(|lowest| bound(&figures.max).is_none_or(|max| *lowest <= max))
    }
}

pub(super) struct Matcher {
    columns: Vec<Wanted>,
    /// For an upsert: the combinations that match. Otherwise every one does.
    keys: Option<HashSet<Box<[u8]>>>,
}

impl Matcher {
    /// Partition keys are left to the selection of partitions.
    pub fn for_filter(table: &TableInfo, filter: &Filter) -> Result<Self> {
        let mut columns = Vec::new();
        for (column, chunks) in filter.on_columns(table)? {
            let mut wanted = Wanted::new(to_field(&column.name, &column.data_type))?;
            for chunk in chunks {
                let encoded = wanted.encoder.encode(&chunk)?;
                wanted.values.extend(encoded.iter().map(|value| value.data().into()));
            }
            columns.push(wanted);
        }
        Ok(Self { columns, keys: None })
    }

    pub fn for_keys(fit: &Fit, data: &ArrowSchema, on: &[String]) -> Result<Self> {
        let (table, given) = (from_arrow_schema(&fit.arrow)?, from_arrow_schema(data)?);
        let mut matcher = Self { columns: Vec::new(), keys: Some(HashSet::new()) };
        for name in on {
            let column = table.require(name).map_err(|error| error.about("on"))?;
            if given.column(name).is_none() {
                return Err(about_column(name)(Error::invalid("it is a key, and the data lacks it")));
            }
            if !matcher.has_column(&column.name) {
                matcher.columns.push(Wanted::new(to_field(&column.name, &column.data_type))?);
            }
        }
        if on.is_empty() { Err(Error::invalid("on names no key column")) } else { Ok(matcher) }
    }

    pub fn has_column(&self, name: &str) -> bool {
        self.columns.iter().any(|wanted| wanted.field.name() == name)
    }

    pub fn key_count(&self) -> u64 {
        self.keys.as_ref().map_or(0, HashSet::len) as u64
    }

    /// The columns that [`Self::matches`] needs.
    pub fn schema(&self) -> SchemaRef {
        Arc::new(ArrowSchema::new(self.columns.iter().map(|wanted| wanted.field.clone()).collect::<Vec<_>>()))
    }

    fn encode(&self, batch: &RecordBatch) -> Result<Vec<Rows>> {
        let encode = |wanted: &Wanted| {
            wanted.encoder.encode(batch.column(batch.schema_ref().index_of(wanted.field.name()).map_err(unexpected)?))
        };
        self.columns.iter().map(encode).collect()
    }

    /// Fails on a key that it has seen before.
    pub fn add_keys(&mut self, batch: &RecordBatch) -> Result<()> {
        let encoded = self.encode(batch)?;
        for row in 0..batch.num_rows() {
            let key = encoded.iter().flat_map(|column| column.row(row).data()).copied().collect();
            if !self.keys.get_or_insert_default().insert(key) {
                return Err(self.repeated(batch, row));
            }
        }
        for (wanted, column) in self.columns.iter_mut().zip(&encoded) {
            wanted.values.extend(column.iter().map(|value| value.data().into()));
        }
        Ok(())
    }

    fn repeated(&self, batch: &RecordBatch, row: usize) -> Error {
        let show = |wanted: &Wanted| {
            let value = batch
                .column_by_name(wanted.field.name())
                .filter(|column| column.logical_null_count() < column.len() && column.is_valid(row));
            let text = value.map(|column| quoted(&array_value_to_string(column, row).unwrap_or_default()));
            format!("{} = {}", quoted(wanted.field.name()), text.as_deref().unwrap_or("NULL"))
        };
        let key: Vec<_> = self.columns.iter().map(show).collect();
        // Each row before this one added a key.
        let row = self.key_count();
        let message = format!("row {row}: the data repeats the key {}; keep one row for each key", key.join(", "));
        Error::invalid(message).with("row", row)
    }

    /// False only if the file's figures prove that no row matches.
    pub fn may_match(&self, file: &DataFile) -> bool {
        file.row_count != Some(0)
            && self.columns.iter().all(|wanted| wanted.may_be_in(&file.column(wanted.field.name()), file.row_count))
    }

    pub fn matches_every_row(&self) -> bool {
        self.columns.is_empty()
    }

    pub fn matches(&self, batch: &RecordBatch) -> Result<BooleanArray> {
        let (encoded, mut key) = (self.encode(batch)?, Vec::new());
        let is_match = |row: usize| match &self.keys {
            None => {
                self.columns.iter().zip(&encoded).all(|(wanted, column)| wanted.values.contains(column.row(row).data()))
            }
            Some(keys) => {
                key.clear();
                encoded.iter().for_each(|column| key.extend_from_slice(column.row(row).data()));
                keys.contains(key.as_slice())
            }
        };
        Ok(BooleanArray::new(arrow_buffer::BooleanBuffer::collect_bool(batch.num_rows(), is_match), None))
    }
}
