//! A scan's rows as JSON columns, with the forms that tell JavaScript how to read them.

use arrow_array::cast::AsArray;
use arrow_array::types::UInt64Type;
use arrow_array::{Array, ArrayRef, RecordBatch, RecordBatchReader};
use arrow_schema::DataType as Arrow;
use serde::ser::{Serialize, Serializer};
use serde_json::{Value as Json, json};
use txnstore::layouts::{counts, doubles};
use txnstore::{Batches, Column, DataType, Error, ErrorKind, Result, Value, from_arrow_schema, value_at};

/// A page is about this large, so that making objects of it holds the event loop only briefly.
const PAGE_CELLS: usize = 32_768;
const PAGE_BYTES: usize = 2 << 20;
/// Beyond this a JavaScript number skips integers, so they travel as text.
const LARGEST_SAFE: u128 = (1 << 53) - 1;

/// One reading of a scan, a page at a time.
pub struct Pages {
    batches: Batches,
    rest: Option<RecordBatch>,
    page_rows: usize,
}

impl Pages {
    pub fn new(batches: Batches) -> Self {
        Self { batches, rest: None, page_rows: 1 }
    }

    /// Each column's name and form.
    pub fn forms(&self) -> Result<Json> {
        Ok(from_arrow_schema(&self.batches.schema())?.columns().map(named_form).collect())
    }

    /// The JSON of `[count, columns]`, and after the last page nothing.
    pub fn next_page(&mut self) -> Result<Vec<u8>> {
        let batch = loop {
            if let Some(batch) = self.rest.take().filter(|batch| batch.num_rows() > 0) {
                break batch;
            }
            let Some(batch) = self.batches.next_batch()? else { return Ok(Vec::new()) };
            let row_bytes = batch.get_array_memory_size() / batch.num_rows().max(1) + 1;
            self.page_rows = (PAGE_CELLS / batch.num_columns().max(1)).min(PAGE_BYTES / row_bytes).max(1);
            self.rest = Some(batch);
        };
        let count = self.page_rows.min(batch.num_rows());
        self.rest = Some(batch.slice(count, batch.num_rows() - count));
        let columns: Vec<_> = batch.columns().iter().map(|column| Cells(column.slice(0, count))).collect();
        serde_json::to_vec(&(count, columns))
            .map_err(|cause| Error::new(ErrorKind::Internal, format!("cannot give rows: {cause}")))
    }
}

struct Cells(ArrayRef);

impl Serialize for Cells {
    /// The commonest kinds go straight into the text.
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        let is_safe = |value: i64| u128::from(value.unsigned_abs()) <= LARGEST_SAFE;
        match self.0.data_type() {
            Arrow::Utf8 => return out.collect_seq(self.0.as_string::<i32>()),
            Arrow::Int8 | Arrow::Int16 | Arrow::Int32 | Arrow::Int64 | Arrow::Date32 | Arrow::Timestamp(..) => {
                let counts = counts(&self.0);
                if counts.values().iter().copied().all(is_safe) {
                    return out.collect_seq(&counts);
                }
            }
            _ => {}
        }
        cells(&self.0).serialize(out)
    }
}

fn named_form(column: &Column) -> Json {
    json!([column.name, form(&column.data_type)])
}

fn form(data_type: &DataType) -> Json {
    match data_type {
        DataType::List(item) | DataType::FixedSizeList(item, _) => json!({"kind": "list", "item": form(item)}),
        DataType::Struct(fields) => json!({"kind": "struct", "fields": Json::from_iter(fields.iter().map(named_form))}),
        DataType::Map(key, value) => json!({"kind": "map", "key": form(key), "value": form(value)}),
        DataType::Timestamp(unit, zone) => json!({"kind": "timestamp", "nanos": unit.nanos(), "zoned": zone.is_some()}),
        DataType::Duration(unit) => json!({"kind": "duration", "nanos": unit.nanos()}),
        DataType::Date => json!({"kind": "date"}),
        DataType::Uuid => json!({"kind": "uuid"}),
        DataType::Binary | DataType::FixedSizeBinary(_) => json!({"kind": "binary"}),
        _ if data_type.is_float() => json!({"kind": "float"}),
        _ if data_type.integer_range().is_some() => json!({"kind": "integer"}),
        _ => json!({"kind": "plain"}),
    }
}

fn integer(value: i128) -> Json {
    if value.unsigned_abs() <= LARGEST_SAFE { (value as i64).into() } else { value.to_string().into() }
}

fn float(value: f64) -> Json {
    if value.is_finite() { value.into() } else { Value::Float(value).to_string().into() }
}

fn cells(array: &dyn Array) -> Vec<Json> {
    let nulls = array.logical_nulls();
    let each = |cell: &mut dyn FnMut(usize) -> Json| {
        let is_null = |row| nulls.as_ref().is_some_and(|nulls| nulls.is_null(row));
        (0..array.len()).map(|row| if is_null(row) { Json::Null } else { cell(row) }).collect()
    };
    match array.data_type() {
        Arrow::Boolean => each(&mut |row| array.as_boolean().value(row).into()),
        Arrow::Utf8 => each(&mut |row| array.as_string::<i32>().value(row).into()),
        Arrow::UInt64 => each(&mut |row| integer(array.as_primitive::<UInt64Type>().value(row).into())),
        Arrow::List(_) => each(&mut |row| cells(&array.as_list::<i32>().value(row)).into()),
        Arrow::FixedSizeList(..) => each(&mut |row| cells(&array.as_fixed_size_list().value(row)).into()),
        Arrow::Map(..) => each(&mut |row| cells(&array.as_map().value(row)).into()),
        Arrow::Struct(_) => {
            let mut fields: Vec<_> = array.as_struct().columns().iter().map(|field| cells(field)).collect();
            each(&mut |row| fields.iter_mut().map(|field| field[row].take()).collect())
        }
        floats if floats.is_floating() => {
            let floats = doubles(array);
            each(&mut |row| float(floats.value(row)))
        }
        whole if whole.is_integer() || matches!(whole, Arrow::Date32 | Arrow::Timestamp(..) | Arrow::Duration(_)) => {
            let counts = counts(array);
            each(&mut |row| integer(counts.value(row).into()))
        }
        _ => each(&mut |row| value_at(array, row).map(|value| value.to_string()).into()),
    }
}
