//! Hive's names for types, to and from the core's.

use crate::prelude::*;

const MOST_DIGITS: u8 = 38;

/// The type under which Hive reads what is stored in Parquet for this one.
pub(super) fn hive_name(data_type: &DataType) -> String {
    use DataType as T;
    let name = match data_type {
        T::Null => "void",
        T::Boolean => "boolean",
        T::Int8 => "tinyint",
        T::Int16 | T::UInt8 => "smallint",
        T::Int32 | T::UInt16 | T::Time(TimeUnit::Millisecond) => "int",
        T::Int64 | T::UInt32 | T::Time(_) | T::Duration(_) => "bigint",
        T::UInt64 => "decimal(20,0)",
        T::Float32 => "float",
        T::Float64 => "double",
        T::String | T::Json => "string",
        T::Date => "date",
        T::Timestamp(..) => "timestamp",
        T::Decimal { precision: precision @ ..=MOST_DIGITS, scale } => return format!("decimal({precision},{scale})"),
        T::Decimal { .. } | T::Float16 | T::Binary | T::FixedSizeBinary(_) | T::Uuid => "binary",
        T::List(item) | T::FixedSizeList(item, _) => return format!("array<{}>", hive_name(item)),
        T::Map(key, value) => return format!("map<{},{}>", hive_name(key), hive_name(value)),
        T::Struct(fields) => {
            let field = |field: &Column| format!("{}:{}", field.name.to_lowercase(), hive_name(&field.data_type));
            return format!("struct<{}>", fields.iter().map(field).collect::<Vec<_>>().join(","));
        }
    };
    name.to_owned()
}

/// A foreign table's schema. A type that the core has no like of, such as a union, is `null` in it.
pub(super) fn schema(columns: &[HiveColumn], keys: &[HiveColumn]) -> Result<Schema> {
    let typed = |column: &HiveColumn| parse(&column.r#type.to_lowercase(), 0).unwrap_or(DataType::Null);
    // Hive's clients spell values of the other types in several ways, and each is a partition of its own.
    let key_type = |key| match typed(key) {
        data_type if data_type.has_exact_sum() || matches!(data_type, DataType::Boolean | DataType::Date) => data_type,
        _ => DataType::String,
    };
    let columns = columns.iter().map(|column| Column::new(&column.name, typed(column)));
    Schema::new(columns.chain(keys.iter().map(|key| Column::new(&key.name, key_type(key)))))
}

fn parse(text: &str, depth: usize) -> Option<DataType> {
    use DataType as T;
    let (name, inside) = text.trim().split_once(['(', '<']).unwrap_or((text, ")"));
    let parts = split(inside.strip_suffix([')', '>']).filter(|_| depth < limits::DEPTH / 2)?);
    let inner = |text| parse(text, depth + 1).map(Box::new);
    let decimal = |precision: &str, scale: &str| {
        let (precision, scale) = (precision.trim().parse().ok()?, scale.trim().parse().ok()?);
        ((1..=MOST_DIGITS).contains(&precision) && scale <= precision).then_some(T::Decimal { precision, scale })
    };
    Some(match (name.trim(), parts.as_slice()) {
        ("boolean", _) => T::Boolean,
        ("tinyint", _) => T::Int8,
        ("smallint", _) => T::Int16,
        ("int" | "integer", _) => T::Int32,
        ("bigint", _) => T::Int64,
        ("float", _) => T::Float32,
        ("double", _) => T::Float64,
        ("string" | "varchar" | "char", _) => T::String,
        ("binary", _) => T::Binary,
        ("date", _) => T::Date,
        ("timestamp", _) => T::timestamp(TimeUnit::Microsecond, None),
        ("timestamp with local time zone", _) => T::timestamp(TimeUnit::Microsecond, Some("UTC")),
        ("decimal", [""]) => decimal("10", "0")?,
        ("decimal", [precision]) => decimal(precision, "0")?,
        ("decimal", [precision, scale]) => decimal(precision, scale)?,
        ("array", [item]) => T::List(inner(item)?),
        ("map", [key, value]) => T::Map(inner(key)?, inner(value)?),
        ("struct", fields) => {
            let field = |field: &&str| {
                let (name, data_type) = field.split_once(':')?;
                Some(Column::new(name.trim().trim_matches('`'), parse(data_type, depth + 1)?))
            };
            let fields = Schema::new(fields.iter().map(field).collect::<Option<Vec<_>>>()?).ok()?;
            T::Struct(fields.columns().cloned().collect())
        }
        _ => return None,
    })
}

/// At the commas that are inside no brackets.
fn split(text: &str) -> Vec<&str> {
    let mut depth = 0;
    let is_boundary = |character| {
        depth += i32::from("(<".contains(character)) - i32::from(")>".contains(character));
        character == ',' && depth == 0
    };
    text.split(is_boundary).collect()
}
