//! Which rows an edit removes, and which files cannot hold one. Values are compared in Arrow's row
//! format, whose bytes sort as the values do.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::ops::Bound;
use std::sync::Arc;

use arrow_array::{Array, ArrayRef, BooleanArray, RecordBatch, new_null_array};
use arrow_buffer::BooleanBuffer;
use arrow_cast::display::array_value_to_string;
use arrow_row::Rows;
use arrow_schema::{Field, Schema as ArrowSchema, SchemaRef};
use txnstore_core::operations::{ColumnFigures, DataFile, TableInfo};
use txnstore_core::{Error, Result, Value, quoted};

use super::filter::Filter;
use super::gaps::{Gaps, Omitted};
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
    gaps: Vec<Gaps>,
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
        Ok(Self { columns, keys: None, gaps: Vec::new() })
    }

    pub fn for_keys(fit: &Fit, data: &ArrowSchema, on: &[String]) -> Result<Self> {
        let (table, given) = (from_arrow_schema(&fit.arrow)?, from_arrow_schema(data)?);
        let mut matcher = Self { columns: Vec::new(), keys: Some(HashSet::new()), gaps: Vec::new() };
        for name in on {
            let column = table.require(name).map_err(|error| error.about("on"))?;
            if given.column(name).is_none() {
                return Err(about_column(name)(Error::invalid("it is a key, and the data lacks it")));
            }
            if !matcher.has_column(&column.name) {
                matcher.columns.push(Wanted::new(to_field(&column.name, &column.data_type))?);
            }
        }
        matcher.note_omitted(data, &fit.arrow)?;
        if on.is_empty() { Err(Error::invalid("on names no key column")) } else { Ok(matcher) }
    }

    /// `given` is the schema of the data or of a batch of it, and `fitted` that of the table.
    pub fn note_omitted(&mut self, given: &ArrowSchema, fitted: &ArrowSchema) -> Result<()> {
        for field in given.fields() {
            for path in Omitted::paths_in(field) {
                let table = from_arrow_schema(fitted)?;
                let column = table.require(field.name())?;
                if !self.gaps.iter().any(|gaps| *gaps.field.name() == column.name && gaps.path == path) {
                    self.gaps.push(Gaps {
                        field: to_field(&column.name, &column.data_type),
                        path,
                        rows: HashMap::new(),
                    });
                }
            }
        }
        Ok(())
    }

    pub fn has_column(&self, name: &str) -> bool {
        self.columns.iter().any(|wanted| wanted.field.name() == name)
    }

    pub fn key_count(&self) -> u64 {
        self.keys.as_ref().map_or(0, HashSet::len) as u64
    }

    /// The columns that [`Self::matches`] needs.
    pub fn schema(&self) -> SchemaRef {
        let compared = self.columns.iter().map(|wanted| &wanted.field);
        let guarded = self.gaps.iter().filter(|gaps| !gaps.rows.is_empty()).map(|gaps| &gaps.field);
        Arc::new(ArrowSchema::new(compared.chain(guarded).cloned().collect::<Vec<_>>()))
    }

    fn encode(&self, batch: &RecordBatch) -> Result<Vec<Rows>> {
        self.columns.iter().map(|wanted| wanted.encoder.encode(column(batch, &wanted.field)?)).collect()
    }

    /// Fails on a key that it has seen before.
    pub fn add_keys(&mut self, batch: &RecordBatch) -> Result<()> {
        let encoded = self.encode(batch)?;
        self.add_gaps(batch, &encoded)?;
        for row in 0..batch.num_rows() {
            if !self.keys.get_or_insert_default().insert(key_at(&encoded, row)) {
                return Err(self.repeated(batch, row));
            }
        }
        for (wanted, column) in self.columns.iter_mut().zip(&encoded) {
            wanted.values.extend(column.iter().map(|value| value.data().into()));
        }
        Ok(())
    }

    fn add_gaps(&mut self, batch: &RecordBatch, keys: &[Rows]) -> Result<()> {
        let first_row = self.key_count();
        for gaps in &mut self.gaps {
            let values = column(batch, &gaps.field)?;
            // In a key, a field that is left out is NULL, as in a filter.
            let is_key =
                gaps.path.is_empty() && self.columns.iter().any(|wanted| wanted.field.name() == gaps.field.name());
            for row in 0..values.len() {
                if !gaps.may_be_in(values, row)? {
                    continue;
                }
                let number = first_row + row as u64;
                if is_key {
                    return Err(gaps.refusal(number, "it is a key, and some rows lack it; give it in every row"));
                }
                gaps.rows.insert(key_at(keys, row), number);
            }
        }
        Ok(())
    }

    /// Fails if one of these stored rows has a value that the row which replaces it left out.
    fn check_gaps(&self, batch: &RecordBatch, keys: &[Rows], replaced: &BooleanBuffer) -> Result<()> {
        for gaps in self.gaps.iter().filter(|gaps| !gaps.rows.is_empty()) {
            let values = column(batch, &gaps.field)?;
            for row in replaced.set_indices() {
                if let Some(number) = gaps.rows.get(&key_at(keys, row))
                    && gaps.has_value(values, row)?
                {
                    let why = "some rows lack it, and an upsert replaces whole rows, so this one would erase a value; \
                               give it in every row, as NULL if that is meant";
                    return Err(gaps.refusal(*number, why));
                }
            }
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
        let matches = BooleanBuffer::collect_bool(batch.num_rows(), is_match);
        self.check_gaps(batch, &encoded, &matches)?;
        Ok(BooleanArray::new(matches, None))
    }
}

fn column<'a>(batch: &'a RecordBatch, field: &Field) -> Result<&'a ArrayRef> {
    Ok(batch.column(batch.schema_ref().index_of(field.name()).map_err(unexpected)?))
}

fn key_at(columns: &[Rows], row: usize) -> Box<[u8]> {
    columns.iter().flat_map(|column| column.row(row).data()).copied().collect()
}
