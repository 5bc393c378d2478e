//! Hive's structs for a column's figures, to and from the store's. A count of -1 is unknown.

use txnstore::operations::{ColumnFigures, HiveColumn};
use txnstore::{Decimal, Error, Result, Value};

use super::session::long;
use super::wire::{Bytes, structs};

const NANOS_IN_SECOND: i128 = 1_000_000_000;
/// Twice what Hive's 38 digits need.
const DECIMAL_BYTES: usize = 32;

structs! {
    struct ColumnStatistics {
        1 subject: Subject,
        2 columns: Vec<Column>,
        3 valid: Option<bool>,
        4 engine: Option<String>,
    }

    struct Subject {
        1 is_table: bool,
        2 database: String,
        3 table: String,
        4 partition: Option<String>,
        6 catalog: Option<String>,
    }

    struct Column { 1 name: String, 2 data_type: String, 3 data: Data }

    /// A union.
    struct Data {
        1 boolean: Option<(i64, i64, i64)>,
        2 long: Option<Bounded<i64>>,
        3 double: Option<Bounded<f64>>,
        4 string: Option<Lengths>,
        5 binary: Option<(i64, f64, i64)>,
        6 decimal: Option<Bounded<Scaled>>,
        7 date: Option<Bounded<(i64,)>>,
        8 timestamp: Option<Bounded<(i64,)>>,
    }

    struct Bounded<T> { 1 low: Option<T>, 2 high: Option<T>, 3 nulls: i64, 4 distinct: i64 }

    struct Lengths { 1 max: i64, 2 average: f64, 3 nulls: i64, 4 distinct: i64 }

    /// Its digits are a big-endian two's-complement integer.
    struct Scaled { 3 scale: i16, 1 unscaled: Bytes }
}

fn known(count: i64) -> Option<u64> {
    count.try_into().ok()
}

fn count(known: Option<u64>) -> i64 {
    known.map_or(-1, long)
}

impl<T> Bounded<T> {
    fn into_figures(self, bounds_exact: bool, value: impl Fn(T) -> Option<Value>) -> Option<ColumnFigures> {
        let bound = |bound: Option<T>| bound.map_or(Some(None), |bound| value(bound).map(Some));
        let (null_count, distinct_count) = (known(self.nulls), known(self.distinct));
        let (min, max) = (bound(self.low)?, bound(self.high)?);
        Some(ColumnFigures { null_count, distinct_count, min, max, bounds_exact, ..ColumnFigures::default() })
    }

    fn of(figures: &ColumnFigures, bound: impl Fn(&Value) -> Option<T>) -> Option<Self> {
        let (low, high) = (figures.min.as_ref().and_then(&bound), figures.max.as_ref().and_then(&bound));
        Some(Self { low, high, nulls: count(figures.null_count), distinct: count(figures.distinct_count) })
    }
}

impl Scaled {
    fn into_value(mut self) -> Option<Value> {
        self.unscaled.0.reverse();
        let scale = self.scale.try_into().ok().filter(|_| self.unscaled.0.len() <= DECIMAL_BYTES)?;
        Some(Value::Decimal(Decimal::from_le_bytes(&self.unscaled.0, scale)))
    }

    fn of(value: &Value) -> Option<Self> {
        let decimal = match value {
            Value::Decimal(decimal) => decimal.clone(),
            Value::Integer(integer) => Decimal::from_le_bytes(&integer.to_le_bytes(), 0),
            _ => return None,
        };
        Some(Self {
            scale: decimal.scale().into(),
            unscaled: Bytes(decimal.to_le_bytes(1).into_iter().rev().collect()),
        })
    }
}

impl Column {
    pub fn into_figures(self) -> Result<(String, ColumnFigures)> {
        let lengths = |max, average: f64, nulls| ColumnFigures {
            max_length: known(max),
            avg_length: Some(average).filter(|average| *average >= 0.0),
            null_count: known(nulls),
            ..ColumnFigures::default()
        };
        let zoned = self.data_type.contains("zone");
        let figures = match self.data {
            Data { boolean: Some((trues, _, nulls)), .. } => {
                Some(ColumnFigures { true_count: known(trues), null_count: known(nulls), ..ColumnFigures::default() })
            }
            // Before Hive 4, a timestamp's are a long's.
            Data { long: Some(data), .. } if self.data_type.starts_with("timestamp") => {
                data.into_figures(false, |seconds| timestamp(seconds, zoned))
            }
            Data { long: Some(data), .. } => data.into_figures(true, |number| Some(number.into())),
            Data { double: Some(data), .. } => data.into_figures(true, |number| Some(number.into())),
            Data { decimal: Some(data), .. } => data.into_figures(true, Scaled::into_value),
            Data { date: Some(data), .. } => data.into_figures(true, |(days,)| days.try_into().ok().map(Value::Date)),
            Data { timestamp: Some(data), .. } => data.into_figures(false, |(seconds,)| timestamp(seconds, zoned)),
            Data { string: Some(Lengths { max, average, nulls, distinct }), .. } => {
                Some(ColumnFigures { distinct_count: known(distinct), ..lengths(max, average, nulls) })
            }
            Data { binary: Some((max, average, nulls)), .. } => Some(lengths(max, average, nulls)),
            _ => None,
        };
        let refusal =
            || Error::invalid(format!("the figures of {} are absent or out of range", txnstore::quoted(&self.name)));
        Ok((self.name.clone(), figures.ok_or_else(refusal)?))
    }

    /// None for a type that Hive has no figures of.
    pub fn of(column: &HiveColumn, figures: &ColumnFigures, rows: Option<u64>, hive_version: u8) -> Option<Self> {
        let (nulls, max, average) =
            (count(figures.null_count), count(figures.max_length), figures.avg_length.unwrap_or(-1.0));
        let number = |value: &Value| match value {
            Value::Integer(integer) => (*integer).try_into().ok(),
            Value::Date(days) => Some((*days).into()),
            Value::Timestamp { nanos, .. } => nanos.div_euclid(NANOS_IN_SECOND).try_into().ok(),
            _ => None,
        };
        let mut data = Data::default();
        match column.r#type.to_lowercase().split(['(', ' ']).next()? {
            "boolean" => {
                let falses = || rows?.checked_sub(figures.null_count?)?.checked_sub(figures.true_count?);
                data.boolean = Some((count(figures.true_count), count(falses()), nulls));
            }
            "timestamp" if hive_version >= 4 => data.timestamp = Bounded::of(figures, |value| Some((number(value)?,))),
            "tinyint" | "smallint" | "int" | "bigint" | "timestamp" => data.long = Bounded::of(figures, number),
            "float" | "double" => {
                data.double =
                    Bounded::of(figures, |value| if let Value::Float(float) = value { Some(*float) } else { None });
            }
            "decimal" => data.decimal = Bounded::of(figures, Scaled::of),
            "date" => data.date = Bounded::of(figures, |value| Some((number(value)?,))),
            "string" | "varchar" | "char" => {
                data.string = Some(Lengths { max, average, nulls, distinct: count(figures.distinct_count) });
            }
            "binary" => data.binary = Some((max, average, nulls)),
            _ => return None,
        }
        Some(Self { name: column.name.clone(), data_type: column.r#type.clone(), data })
    }

    /// Hive answers queries from these figures, and takes a missing bound to mean that there are no values.
    pub fn would_mislead(&self, figures: &ColumnFigures, rows: Option<u64>) -> bool {
        let Data { long, double, date, boolean, .. } = &self.data;
        let bounds = [
            long.as_ref().map(|data| data.low.and(data.high).is_some()),
            double.as_ref().map(|data| data.low.and(data.high).is_some()),
            date.as_ref().map(|data| data.low.and(data.high).is_some()),
            boolean.map(|_| figures.true_count.is_some()),
        ];
        let lacks_bounds = bounds.into_iter().flatten().any(|are_there| !are_there || !figures.bounds_exact);
        figures.null_count.is_none() || (lacks_bounds && !figures.is_all_null(rows))
    }
}

fn timestamp(seconds: i64, zoned: bool) -> Option<Value> {
    Some(Value::Timestamp { nanos: i128::from(seconds) * NANOS_IN_SECOND, zoned })
}
