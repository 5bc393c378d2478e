//! Iceberg's manifests, which list files with their partitions and bounds, and its list of manifests.

use serde_json::{Value as Json, json};
use txnstore_core::operations::DataFile;
use txnstore_core::{CommitNumber, DataType, TimeUnit, Value};

use super::avro::{Encoder, is_name, optional, record, required};
use super::deletes::PATH_FIELD;
use super::schema::{Definition, HeldColumn};
use crate::read::facts::Facts;
use crate::read::file::KeyValues;

const ADDED: i64 = 1;

/// What a manifest lists, by Iceberg's numbers.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Content {
    Data = 0,
    Deletes = 1,
}

/// A data file, or the file of its deleted positions.
pub(super) struct Entry<'a> {
    pub uri: String,
    pub size: u64,
    pub rows: u64,
    pub keys: &'a KeyValues,
    pub about: About<'a>,
}

pub(super) enum About<'a> {
    /// With the figures of all its rows.
    Data(&'a DataFile),
    /// With the URI of the data file.
    Deletes(String),
}

/// A manifest, and the entries that it was made of.
pub(super) struct Manifest<'a> {
    pub uri: String,
    pub size: u64,
    pub content: Content,
    pub entries: &'a [Entry<'a>],
}

/// Every file counts as added by the one snapshot, whose id and sequence number are its commit.
pub(super) struct Manifests<'a> {
    pub definition: &'a Definition,
    pub commit: CommitNumber,
}

/// What is known of one column in one file.
#[derive(Default)]
struct Metrics {
    id: u32,
    nulls: Option<u64>,
    has_no_nan: bool,
    bounds: Option<(Vec<u8>, Vec<u8>)>,
}

impl Manifests<'_> {
    pub fn manifest(&self, content: Content, entries: &[Entry<'_>]) -> Vec<u8> {
        let mut avro = Encoder::default();
        entries.iter().for_each(|entry| self.write_entry(&mut avro, content, entry));
        let notes = [
            ("format-version", "2".to_owned()),
            ("content", if content == Content::Data { "data" } else { "deletes" }.to_owned()),
            ("schema", self.definition.schema.to_string()),
            ("schema-id", "0".to_owned()),
            ("partition-spec", self.definition.partition_spec().to_string()),
            ("partition-spec-id", "0".to_owned()),
        ];
        avro.into_file(entries.len(), &self.entry_schema(), &notes)
    }

    fn entry_schema(&self) -> Json {
        let by_column = |id, name, key_id, value_type: &str| {
            let pair = vec![required(key_id, "key", "int"), required(key_id + 1, "value", value_type)];
            let items = record(&format!("k{key_id}_v{}", key_id + 1), pair);
            optional(id, name, json!({"type": "array", "logicalType": "map", "items": items}))
        };
        // Readers find the keys by their ids, so their names need only differ.
        let has_names = self.definition.partition_fields().all(|(_, key)| is_name(&key.name));
        let key = |(id, key): (u32, &HeldColumn)| {
            optional(id, &if has_names { key.name.clone() } else { format!("key_{id}") }, avro_type(id, &key.data_type))
        };
        let file = vec![
            required(134, "content", "int"),
            required(100, "file_path", "string"),
            required(101, "file_format", "string"),
            required(102, "partition", record("r102", self.definition.partition_fields().map(key).collect())),
            required(103, "record_count", "long"),
            required(104, "file_size_in_bytes", "long"),
            by_column(109, "value_counts", 119, "long"),
            by_column(110, "null_value_counts", 121, "long"),
            by_column(137, "nan_value_counts", 138, "long"),
            by_column(125, "lower_bounds", 126, "bytes"),
            by_column(128, "upper_bounds", 129, "bytes"),
            optional(143, "referenced_data_file", "string"),
        ];
        let fields = vec![
            required(0, "status", "int"),
            optional(1, "snapshot_id", "long"),
            optional(3, "sequence_number", "long"),
            optional(4, "file_sequence_number", "long"),
            required(2, "data_file", record("r2", file)),
        ];
        record("manifest_entry", fields)
    }

    fn write_entry(&self, avro: &mut Encoder, content: Content, entry: &Entry<'_>) {
        avro.long(ADDED);
        (0..3).for_each(|_| avro.optional(Some(self.commit), Encoder::count));
        avro.long(content as i64);
        avro.bytes(&entry.uri);
        avro.bytes("PARQUET");
        for (_, key) in self.definition.partition_fields() {
            avro.optional(key_value(entry, key), |avro, value| write_key(avro, &value, &key.data_type));
        }
        avro.count(entry.rows);
        avro.count(entry.size);

        let (metrics, data_file) = match &entry.about {
            About::Data(file) => (self.metrics(entry, file), None),
            About::Deletes(uri) => {
                let bounds = Some((uri.clone().into_bytes(), uri.clone().into_bytes()));
                (vec![Metrics { id: PATH_FIELD, nulls: Some(0), bounds, ..Metrics::default() }], Some(uri))
            }
        };
        write_by_column(avro, &metrics, |_| Some(entry.rows), Encoder::count);
        write_by_column(avro, &metrics, |metrics| metrics.nulls, Encoder::count);
        write_by_column(avro, &metrics, |metrics| metrics.has_no_nan.then_some(0), Encoder::count);
        write_by_column(avro, &metrics, |metrics| metrics.bounds.as_ref().map(|(low, _)| low), Encoder::bytes);
        write_by_column(avro, &metrics, |metrics| metrics.bounds.as_ref().map(|(_, high)| high), Encoder::bytes);
        avro.optional(data_file, Encoder::bytes);
    }

    fn metrics(&self, entry: &Entry<'_>, file: &DataFile) -> Vec<Metrics> {
        let of_column = |HeldColumn { id, name, data_type }: &HeldColumn| {
            let Facts { min, max, .. } = Facts::of(Some(file), entry.keys, name).for_any_engine();
            let nulls = match entry.keys.get(name) {
                Some(value) => Some(if value.is_some() { 0 } else { entry.rows }),
                None => file.column(name).null_count,
            };
            let bounds = min.zip(max).and_then(|(min, max)| bounds(&min, &max, data_type));
            Metrics { id: *id, nulls, has_no_nan: data_type.is_float() && bounds.is_some(), bounds }
        };
        self.definition.columns.iter().filter(|column| !column.data_type.is_nested()).map(of_column).collect()
    }

    pub fn list(&self, manifests: &[Manifest<'_>]) -> Vec<u8> {
        let mut avro = Encoder::default();
        for Manifest { uri, size, content, entries } in manifests {
            avro.bytes(uri);
            let (files, rows) = (entries.len() as u64, entries.iter().map(|entry| entry.rows).sum());
            let counts = [*size, 0, *content as u64, self.commit, self.commit, self.commit, files, 0, 0, rows, 0, 0];
            counts.into_iter().for_each(|count| avro.count(count));
            let keys = self.definition.partition_fields().map(|(_, key)| key).collect();
            avro.optional(Some(keys), |avro, keys| avro.array(keys, |avro, key| write_summary(avro, entries, key)));
        }
        let commit = self.commit.to_string();
        let notes = [("format-version", "2".to_owned()), ("snapshot-id", commit.clone()), ("sequence-number", commit)];
        avro.into_file(manifests.len(), &list_schema(), &notes)
    }
}

fn list_schema() -> Json {
    let summary = vec![
        required(509, "contains_null", "boolean"),
        optional(518, "contains_nan", "boolean"),
        optional(510, "lower_bound", "bytes"),
        optional(511, "upper_bound", "bytes"),
    ];
    let fields = vec![
        required(500, "manifest_path", "string"),
        required(501, "manifest_length", "long"),
        required(502, "partition_spec_id", "int"),
        required(517, "content", "int"),
        required(515, "sequence_number", "long"),
        required(516, "min_sequence_number", "long"),
        required(503, "added_snapshot_id", "long"),
        required(504, "added_files_count", "int"),
        required(505, "existing_files_count", "int"),
        required(506, "deleted_files_count", "int"),
        required(512, "added_rows_count", "long"),
        required(513, "existing_rows_count", "long"),
        required(514, "deleted_rows_count", "long"),
        optional(507, "partitions", json!({"type": "array", "element-id": 508, "items": record("r508", summary)})),
    ];
    record("manifest_file", fields)
}

fn write_by_column<'a, T>(
    avro: &mut Encoder,
    all: &'a [Metrics],
    pick: impl Fn(&'a Metrics) -> Option<T>,
    write: impl Fn(&mut Encoder, T),
) {
    let known = all.iter().filter_map(|metrics| Some((metrics.id, pick(metrics)?))).collect();
    avro.optional(Some(known), |avro, known| {
        avro.array(known, |avro, (id, value)| {
            avro.long(id.into());
            write(avro, value);
        });
    });
}

fn write_summary(avro: &mut Encoder, entries: &[Entry<'_>], key: &HeldColumn) {
    let values = Vec::from_iter(entries.iter().filter_map(|entry| key_value(entry, key)));
    let min = values.iter().reduce(|min, value| if value < min { value } else { min });
    let max = values.iter().reduce(|max, value| if value > max { value } else { max });
    let (low, high) = min.zip(max).and_then(|(min, max)| bounds(min, max, &key.data_type)).unzip();
    avro.boolean(values.len() < entries.len());
    avro.optional(Some(false), Encoder::boolean);
    avro.optional(low, Encoder::bytes);
    avro.optional(high, Encoder::bytes);
}

/// [`super::files`] has made sure that it fits.
fn key_value(entry: &Entry<'_>, key: &HeldColumn) -> Option<Value> {
    entry.keys.get(&key.name)?.clone()
}

fn avro_type(id: u32, held: &DataType) -> Json {
    match held {
        DataType::Boolean => "boolean".into(),
        DataType::Int32 => "int".into(),
        DataType::Int64 => "long".into(),
        DataType::Decimal { precision, scale } => json!({
            "type": "fixed", "name": format!("decimal_{id}"), "size": decimal_bytes(*precision),
            "logicalType": "decimal", "precision": precision, "scale": scale,
        }),
        DataType::Date => json!({"type": "int", "logicalType": "date"}),
        DataType::Time(_) => json!({"type": "long", "logicalType": "time-micros"}),
        DataType::Timestamp(unit, zone) => {
            let logical = if *unit == TimeUnit::Nanosecond { "timestamp-nanos" } else { "timestamp-micros" };
            json!({"type": "long", "logicalType": logical, "adjust-to-utc": zone.is_some()})
        }
        _ => "string".into(),
    }
}

/// The fewest that hold so many digits, with a sign.
fn decimal_bytes(precision: u8) -> usize {
    (10u128.pow(precision.into()).ilog2() as usize + 2).div_ceil(8)
}

fn write_key(avro: &mut Encoder, value: &Value, held: &DataType) {
    match (value, held) {
        (Value::Boolean(value), _) => avro.boolean(*value),
        (Value::String(text), _) => avro.bytes(text),
        (Value::Decimal(value), DataType::Decimal { precision, .. }) => {
            avro.fixed(&big_endian(value.to_le_bytes(decimal_bytes(*precision))));
        }
        _ => avro.long(number(value, held).unwrap_or_default()),
    }
}

fn big_endian(mut little_endian: Vec<u8>) -> Vec<u8> {
    little_endian.reverse();
    little_endian
}

/// What an integer, a date or a time counts in its type's unit.
fn number(value: &Value, held: &DataType) -> Option<i64> {
    match (value, held) {
        (Value::Integer(value), _) => (*value).try_into().ok(),
        (Value::Date(days), _) => Some((*days).into()),
        (Value::Time(nanos), DataType::Time(unit)) | (Value::Timestamp { nanos, .. }, DataType::Timestamp(unit, _)) => {
            (nanos / unit.nanos()).try_into().ok()
        }
        _ => None,
    }
}

fn bounds(min: &Value, max: &Value, held: &DataType) -> Option<(Vec<u8>, Vec<u8>)> {
    // To Iceberg one zero is below the other.
    bound(min, held, -0.0).zip(bound(max, held, 0.0))
}

fn bound(value: &Value, held: &DataType, zero: f64) -> Option<Vec<u8>> {
    let float = |value: f64| if value == 0.0 { zero } else { value };
    Some(match (value.coerce(held).ok()?, held) {
        // Java orders them as signed numbers, and others do not.
        (_, DataType::Uuid) => return None,
        (Value::Boolean(value), _) => vec![value.into()],
        (Value::Float(value), DataType::Float32) => (float(value) as f32).to_le_bytes().to_vec(),
        (Value::Float(value), _) => float(value).to_le_bytes().to_vec(),
        (Value::Decimal(value), _) => big_endian(value.to_le_bytes(1)),
        (Value::String(text), _) => text.into_bytes(),
        (Value::Binary(bytes), _) => bytes,
        (value, DataType::Int32 | DataType::Date) => i32::try_from(number(&value, held)?).ok()?.to_le_bytes().to_vec(),
        (value, _) => number(&value, held)?.to_le_bytes().to_vec(),
    })
}
