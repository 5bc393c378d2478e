//! Arrow's many types, and the one normal form that each is stored in.

use std::collections::HashMap;
use std::sync::Arc;

use arrow_schema::{DataType as Arrow, Field, IntervalUnit, Schema as ArrowSchema, TimeUnit as ArrowUnit};
use txnstore_core::operations::TableInfo;
use txnstore_core::{Column, DataType, Error, Result, Schema, TimeUnit, limits};

use super::about_column;

const EXTENSION_NAME: &str = "ARROW:extension:name";
const EXTENSION_METADATA: &str = "ARROW:extension:metadata";

/// The normal form of an Arrow schema. Fails, naming the column, on a type that Parquet cannot hold.
pub fn from_arrow_schema(schema: &ArrowSchema) -> Result<Schema> {
    let column =
        |field: &Arc<Field>| Ok(Column::new(field.name(), from_field(field, 0).map_err(about_column(field.name()))?));
    Schema::new(schema.fields().iter().map(column).collect::<Result<Vec<_>>>()?)
}

/// The Arrow schema in which a table's rows are stored and read.
pub fn to_arrow_schema(schema: &Schema) -> ArrowSchema {
    ArrowSchema::new(schema.columns().map(|column| to_field(&column.name, &column.data_type)).collect::<Vec<_>>())
}

/// A type as the user writes it in a schema.
pub(super) fn name_of(arrow: &Arrow) -> String {
    from_type(arrow, 0).map_or_else(|_| arrow.to_string(), |normal| normal.to_string())
}

/// Other extension types are stored as the type that holds them.
fn from_field(field: &Field, depth: usize) -> Result<DataType> {
    Ok(match (from_type(field.data_type(), depth)?, field.extension_type_name()) {
        (DataType::FixedSizeBinary(16), Some("arrow.uuid")) => DataType::Uuid,
        (DataType::String, Some("arrow.json")) => DataType::Json,
        (stored, _) => stored,
    })
}

pub(crate) fn from_type(arrow: &Arrow, depth: usize) -> Result<DataType> {
    if depth > limits::DEPTH {
        return Err(Error::invalid(format!("its type is nested more than {} deep", limits::DEPTH)));
    }
    let inner = |field: &Field| from_field(field, depth + 1).map(Box::new);
    let unit = |unit: &ArrowUnit| match unit {
        ArrowUnit::Second | ArrowUnit::Millisecond => TimeUnit::Millisecond,
        ArrowUnit::Microsecond => TimeUnit::Microsecond,
        ArrowUnit::Nanosecond => TimeUnit::Nanosecond,
    };
    let unsupported = || Error::invalid(format!("Parquet cannot hold its type, {arrow}"));
    Ok(match arrow {
        Arrow::Null => DataType::Null,
        Arrow::Boolean => DataType::Boolean,
        Arrow::Int8 => DataType::Int8,
        Arrow::Int16 => DataType::Int16,
        Arrow::Int32 => DataType::Int32,
        Arrow::Int64 => DataType::Int64,
        Arrow::UInt8 => DataType::UInt8,
        Arrow::UInt16 => DataType::UInt16,
        Arrow::UInt32 => DataType::UInt32,
        Arrow::UInt64 => DataType::UInt64,
        Arrow::Float16 => DataType::Float16,
        Arrow::Float32 => DataType::Float32,
        Arrow::Float64 => DataType::Float64,
        Arrow::Decimal32(precision, scale)
        | Arrow::Decimal64(precision, scale)
        | Arrow::Decimal128(precision, scale)
        | Arrow::Decimal256(precision, scale) => {
            let scale = u8::try_from(*scale).ok().filter(|scale| scale <= precision).ok_or_else(unsupported)?;
            DataType::Decimal { precision: *precision, scale }
        }
        Arrow::Utf8 | Arrow::LargeUtf8 | Arrow::Utf8View => DataType::String,
        Arrow::Binary | Arrow::LargeBinary | Arrow::BinaryView => DataType::Binary,
        Arrow::FixedSizeBinary(size @ 1..) => DataType::FixedSizeBinary(*size),
        Arrow::Date32 | Arrow::Date64 => DataType::Date,
        Arrow::Time32(its) | Arrow::Time64(its) => DataType::Time(unit(its)),
        Arrow::Timestamp(its, zone) => DataType::timestamp(unit(its), zone.as_deref()),
        Arrow::Duration(its) => DataType::Duration(unit(its)),
        // DuckDB has no other form of a duration to give.
        Arrow::Interval(IntervalUnit::MonthDayNano) => DataType::Duration(TimeUnit::Microsecond),
        Arrow::List(item) | Arrow::LargeList(item) | Arrow::ListView(item) | Arrow::LargeListView(item) => {
            DataType::List(inner(item)?)
        }
        Arrow::FixedSizeList(item, size @ 1..) => DataType::FixedSizeList(inner(item)?, *size),
        Arrow::Struct(fields) if !fields.is_empty() => DataType::Struct(
            fields.iter().map(|field| Ok(Column::new(field.name(), *inner(field)?))).collect::<Result<_>>()?,
        ),
        Arrow::Map(entries, _) => match entries.data_type() {
            Arrow::Struct(pair) if pair.len() == 2 => DataType::Map(inner(&pair[0])?, inner(&pair[1])?),
            _ => return Err(unsupported()),
        },
        Arrow::Dictionary(_, values) => from_type(values, depth + 1)?,
        Arrow::RunEndEncoded(_, values) => *inner(values)?,
        _ => return Err(unsupported()),
    })
}

/// The columns that a table's files hold, which are all but its partition keys.
pub(crate) fn file_schema(table: &TableInfo) -> Result<Arc<ArrowSchema>> {
    let columns = table.schema.columns().filter(|column| !table.partition_keys.contains(&column.name));
    match columns.map(|column| to_field(&column.name, &column.data_type)).collect::<Vec<_>>() {
        none if none.is_empty() => Err(Error::invalid("the table has no schema, so its files cannot be rewritten")),
        fields => Ok(Arc::new(ArrowSchema::new(fields))),
    }
}

pub(crate) fn to_field(name: &str, data_type: &DataType) -> Field {
    let field = Field::new(name, to_type(data_type), true);
    let extension = match data_type {
        DataType::Uuid => "arrow.uuid",
        DataType::Json => "arrow.json",
        _ => return field,
    };
    field.with_metadata(HashMap::from([
        (EXTENSION_NAME.to_owned(), extension.to_owned()),
        (EXTENSION_METADATA.to_owned(), String::new()),
    ]))
}

pub(crate) fn to_type(data_type: &DataType) -> Arrow {
    let unit = |unit: &TimeUnit| match unit {
        TimeUnit::Millisecond => ArrowUnit::Millisecond,
        TimeUnit::Microsecond => ArrowUnit::Microsecond,
        TimeUnit::Nanosecond => ArrowUnit::Nanosecond,
    };
    // The name that Parquet's specification gives a list's items.
    let items = |item| Arc::new(to_field("element", item));
    match data_type {
        DataType::Boolean => Arrow::Boolean,
        DataType::Int8 => Arrow::Int8,
        DataType::Int16 => Arrow::Int16,
        DataType::Int32 => Arrow::Int32,
        DataType::Int64 => Arrow::Int64,
        DataType::UInt8 => Arrow::UInt8,
        DataType::UInt16 => Arrow::UInt16,
        DataType::UInt32 => Arrow::UInt32,
        DataType::UInt64 => Arrow::UInt64,
        DataType::Float16 => Arrow::Float16,
        DataType::Float32 => Arrow::Float32,
        DataType::Float64 => Arrow::Float64,
        DataType::Decimal { precision: precision @ ..=38, scale } => Arrow::Decimal128(*precision, *scale as i8),
        DataType::Decimal { precision, scale } => Arrow::Decimal256(*precision, *scale as i8),
        DataType::String | DataType::Json => Arrow::Utf8,
        DataType::Binary => Arrow::Binary,
        DataType::FixedSizeBinary(size) => Arrow::FixedSizeBinary(*size),
        DataType::Uuid => Arrow::FixedSizeBinary(16),
        DataType::Date => Arrow::Date32,
        DataType::Time(TimeUnit::Millisecond) => Arrow::Time32(ArrowUnit::Millisecond),
        DataType::Time(its) => Arrow::Time64(unit(its)),
        DataType::Timestamp(its, zone) => Arrow::Timestamp(unit(its), zone.as_deref().map(Arc::from)),
        DataType::Duration(its) => Arrow::Duration(unit(its)),
        DataType::List(item) => Arrow::List(items(item)),
        DataType::FixedSizeList(item, size) => Arrow::FixedSizeList(items(item), *size),
        DataType::Struct(fields) => {
            Arrow::Struct(fields.iter().map(|field| to_field(&field.name, &field.data_type)).collect())
        }
        DataType::Map(key, value) => {
            let pair = vec![to_field("key", key).with_nullable(false), to_field("value", value)];
            Arrow::Map(Arc::new(Field::new("key_value", Arrow::Struct(pair.into()), false)), false)
        }
        _ => Arrow::Null,
    }
}
