//! The types that a cast may name: a schema's own names, and SQL's.

use txnstore_core::{DataType, Error, Result, TimeUnit, quoted};

/// Those that come before a schema's own, which has no such names.
const SQL_NAMES: [(&str, &str); 17] = [
    ("integer", "int32"),
    ("utinyint", "uint8"),
    ("usmallint", "uint16"),
    ("uinteger", "uint32"),
    ("ubigint", "uint64"),
    ("hugeint", "decimal(38,0)"),
    ("real", "float32"),
    ("text", "string"),
    ("blob", "binary"),
    ("bytea", "binary"),
    ("time", "time[us]"),
    ("time_ns", "time[ns]"),
    ("datetime", "timestamp[us]"),
    ("timestamp_ms", "timestamp[ms]"),
    ("timestamp_ns", "timestamp[ns]"),
    ("timestamptz", "timestamp[us,UTC]"),
    ("interval", "duration[us]"),
];

/// The names of several words.
pub(super) fn phrases() -> [(&'static str, DataType); 3] {
    [
        ("double precision", DataType::Float64),
        ("timestamp with time zone", DataType::timestamp(TimeUnit::Microsecond, Some("UTC"))),
        ("timestamp without time zone", DataType::timestamp(TimeUnit::Microsecond, None)),
    ]
}

/// `sizes` are the numbers in parentheses after the name.
pub(super) fn named(name: &str, sizes: &[String]) -> Result<DataType> {
    match (name.to_ascii_lowercase().as_str(), sizes) {
        ("decimal" | "numeric", []) => Ok(DataType::Decimal { precision: 18, scale: 3 }),
        ("decimal" | "numeric", [precision]) => format!("decimal({precision},0)").parse(),
        ("decimal" | "numeric", sizes) => format!("decimal({})", sizes.join(",")).parse(),
        (name, []) => SQL_NAMES.into_iter().find(|(known, _)| *known == name).map_or(name, |(_, own)| own).parse(),
        _ => Err(Error::invalid(format!("the type {} takes no size here", quoted(name)))),
    }
}
