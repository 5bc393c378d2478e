//! Plain JavaScript rows to and from Arrow.
//!
//! On the way in, each chunk of a column gets the type that its own values call for. Whether that
//! fits the table is the warehouse's to say, as for any Arrow data.

mod leaves;
mod nested;
mod outgoing;

use std::sync::Arc;

use arrow_array::{Array, ArrayRef, NullArray, RecordBatch};
use serde_json::Value as Json;
use txnstore::operations::TableInfo;
use txnstore::{Column, DataType, Error, Result, Schema, from_arrow_schema, quoted, to_arrow_schema};

pub use self::outgoing::Reader;
use crate::ipc::Stream;

/// How many of a stream's rows are looked at for its columns.
const SAMPLED_ROWS: usize = 65_536;

/// A chunk's columns, by name, and the number of its rows.
type Columns = (Vec<(String, ArrayRef)>, usize);

pub fn read<'a>(
    texts: impl Iterator<Item = Result<String>> + 'a,
    is_stream: bool,
    table: TableInfo,
) -> Result<Stream<'a>> {
    let typed = table.schema.columns().filter(|column| !table.tentative_columns.contains(&column.name));
    let known: Vec<_> = typed.cloned().collect();
    let mut chunks = texts.map(move |text| columns(&text?, &known));
    let mut schema = Schema::new(table.schema.columns().map(|column| Column::new(&column.name, DataType::Null)))?;
    let (mut sample, mut rows) = (Vec::new(), 0);
    while let Some(chunk) = (!is_stream || rows < SAMPLED_ROWS).then(|| chunks.next()).flatten() {
        let chunk = chunk?;
        let fields = chunk.0.iter().map(|(name, array)| nested::field(name, array));
        for seen in from_arrow_schema(&arrow_schema::Schema::new(fields.collect::<Vec<_>>()))?.columns() {
            let widened = schema.column(&seen.name).map(|so_far| widen_column(so_far, seen));
            schema.set(widened.unwrap_or_else(|| seen.clone()))?;
        }
        rows += chunk.1;
        sample.push(Ok(chunk));
    }
    let arrow = Arc::new(to_arrow_schema(&schema));
    Ok((arrow, Box::new(sample.into_iter().chain(chunks).map(move |chunk| batch(chunk?, &schema)))))
}

fn columns(text: &str, known: &[Column]) -> Result<Columns> {
    let rows: Vec<Json> = serde_json::from_str(text).map_err(|cause| Error::invalid(format!("data: {cause}")))?;
    let count = rows.len();
    Ok((nested::fields(rows, known, "column")?, count))
}

/// The chunk with every column of the stream, in order.
fn batch((given, rows): Columns, schema: &Schema) -> Result<RecordBatch> {
    let mut arrays = vec![shared(NullArray::new(rows)); schema.columns().len()];
    for (name, array) in given {
        let late = || format!("column {} first appears after {SAMPLED_ROWS} rows of the stream", quoted(&name));
        arrays[schema.position(&name).ok_or_else(|| Error::invalid(late()))?] = array;
    }
    let names = schema.columns().map(|column| &column.name);
    RecordBatch::try_from_iter_with_nullable(names.zip(arrays).map(|(name, array)| (name, array, true)))
        .map_err(unbuildable)
}

fn widen_column(so_far: &Column, seen: &Column) -> Column {
    Column::new(&so_far.name, widen(&so_far.data_type, &seen.data_type))
}

/// The type for the values of two chunks. If there is none it is the first's, to which the cast then fails.
fn widen(so_far: &DataType, seen: &DataType) -> DataType {
    use DataType::*;
    let inner = |so_far, seen| Box::new(widen(so_far, seen));
    match (so_far, seen) {
        (Null, _) | (Int64, UInt64 | Float64) | (UInt64, Float64) => seen.clone(),
        (Timestamp(unit, _), Timestamp(finer, _)) if finer.nanos() < unit.nanos() => seen.clone(),
        (List(so_far), List(seen)) => List(inner(so_far, seen)),
        (Map(key, value), Map(seen_key, seen_value)) => Map(inner(key, seen_key), inner(value, seen_value)),
        (Struct(so_far), Struct(seen)) => {
            let mut fields = so_far.clone();
            for seen in seen {
                match fields.iter_mut().find(|field| field.name == seen.name) {
                    Some(field) => *field = widen_column(field, seen),
                    None => fields.push(seen.clone()),
                }
            }
            Struct(fields)
        }
        _ => so_far.clone(),
    }
}

fn unbuildable(cause: arrow_schema::ArrowError) -> Error {
    Error::invalid(cause.to_string())
}

fn shared(array: impl Array + 'static) -> ArrayRef {
    Arc::new(array)
}
