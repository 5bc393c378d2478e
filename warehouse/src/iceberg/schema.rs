//! A table's columns in Iceberg's types, and the names by which its readers find them in files that have no ids.

use std::collections::BTreeMap;

use serde_json::{Value as Json, json};
use txnstore_core::operations::TableInfo;
use txnstore_core::{Column, DataType, Error, ErrorKind, Field, Result, Schema, TimeUnit, quoted};

const FIRST_PARTITION_FIELD: u32 = 1000;

/// A table's definition, as Iceberg has it.
pub(super) struct Definition {
    /// In the order of the table's.
    pub columns: Vec<HeldColumn>,
    /// The places of the partition keys among them.
    pub keys: Vec<usize>,
    pub schema: Json,
}

pub(super) struct HeldColumn {
    pub id: u32,
    pub name: String,
    /// As [`held_as`] gives it.
    pub data_type: DataType,
}

impl Definition {
    /// Fails, naming the column, on a type that Iceberg cannot hold.
    pub fn of(table: &TableInfo) -> Result<Self> {
        if table.schema.is_empty() {
            return Err(Error::invalid(format!("{} has no columns yet, and an Iceberg table needs some", table.name)));
        }
        let (mut columns, mut fields, known) = (Vec::new(), Vec::new(), by_name(&table.lineage.fields));
        for Column { name, data_type, .. } in table.schema.columns() {
            let refuse = |why| {
                let message =
                    format!("column {} of {} is {data_type}, and Iceberg has {why}", quoted(name), table.name);
                Error::invalid(message).with("table", &table.name).with("column", name)
            };
            let (data_type, field) = (held_as(data_type).map_err(refuse)?, find(&known, name)?);
            fields.push(field_json(field, name, &data_type)?);
            columns.push(HeldColumn { id: field.id, name: name.clone(), data_type });
        }
        let place = |key: &String| columns.iter().position(|column| column.name == *key).ok_or_else(|| no_id(key));
        let keys = table.partition_keys.iter().map(place).collect::<Result<_>>()?;
        Ok(Self { columns, keys, schema: json!({"type": "struct", "schema-id": 0, "fields": fields}) })
    }

    /// Nanoseconds came with version 3. Nothing else of it is used, so the manifests stay those of version 2.
    pub fn format_version(&self) -> u64 {
        if self.columns.iter().any(|column| column.data_type.contains(&is_in_nanos)) { 3 } else { 2 }
    }

    /// Each key with the id of its partition field.
    pub fn partition_fields(&self) -> impl Iterator<Item = (u32, &HeldColumn)> {
        (FIRST_PARTITION_FIELD..).zip(self.keys.iter().map(|place| &self.columns[*place]))
    }

    pub fn partition_spec(&self) -> Json {
        let field = |(id, key): (u32, &HeldColumn)| json!({"name": key.name, "transform": "identity", "source-id": key.id, "field-id": id});
        self.partition_fields().map(field).collect()
    }

    pub fn last_partition_id(&self) -> u32 {
        FIRST_PARTITION_FIELD + self.keys.len() as u32 - 1
    }

    pub fn held_schema(&self) -> Result<Schema> {
        Schema::new(Vec::from_iter(
            self.columns.iter().map(|column| Column::new(&column.name, column.data_type.clone())),
        ))
    }
}

/// The type of ours that is one of Iceberg's, and holds every value of this one. If there is none, what Iceberg lacks.
pub(super) fn held_as(data_type: &DataType) -> Result<DataType, &'static str> {
    use DataType::*;
    let inner = |part: &DataType| held_as(part).map(Box::new);
    Ok(match data_type {
        Int8 | Int16 | UInt8 | UInt16 => Int32,
        UInt32 => Int64,
        UInt64 => Decimal { precision: 20, scale: 0 },
        Float16 => Float32,
        Decimal { precision: 39.., .. } => return Err("no decimal of more than 38 digits; cast or drop the column"),
        Null | Json => String,
        Time(TimeUnit::Nanosecond) => return Err("no time finer than microseconds; cast or drop the column"),
        Time(_) => Time(TimeUnit::Microsecond),
        Timestamp(unit, zone) => {
            let unit = if *unit == TimeUnit::Nanosecond { *unit } else { TimeUnit::Microsecond };
            DataType::timestamp(unit, zone.as_ref().map(|_| "UTC"))
        }
        Duration(_) => return Err("no type for a duration; keep it as a number, or drop the column"),
        List(item) | FixedSizeList(item, _) => List(inner(item)?),
        Map(key, value) => Map(inner(key)?, inner(value)?),
        Struct(fields) => {
            let field = |field: &Column| Ok(Column::new(&field.name, held_as(&field.data_type)?));
            Struct(fields.iter().map(field).collect::<Result<_, &str>>()?)
        }
        same => same.clone(),
    })
}

/// Whether one file of metadata can show both. Readers take an earlier snapshot's bounds, and the names in a filter on it,
/// by the later schema. One that lacks a type refuses the whole file.
pub(super) fn evolves(earlier: &TableInfo, later: &TableInfo) -> bool {
    let (earlier, later) = (AllFields::of(earlier), AllFields::of(later));
    let keeps_type =
        |(id, then): (&u32, &DataType)| later.types.get(id).map_or(!is_in_nanos(then), |now| promotes(then, now));
    earlier.types.iter().all(keeps_type)
        && earlier.ids.iter().all(|(name, id)| later.ids.get(name).is_none_or(|now| now == id))
}

/// A schema's fields at every depth.
#[derive(Default)]
struct AllFields<'a> {
    /// As they are held, by id.
    types: BTreeMap<u32, DataType>,
    /// By the id of the field above, and the name.
    ids: BTreeMap<(Option<u32>, &'a str), u32>,
}

impl<'a> AllFields<'a> {
    fn of(table: &'a TableInfo) -> Self {
        let mut all = Self::default();
        all.add(None, parts_of(&table.schema), &table.lineage.fields);
        all
    }

    fn add(&mut self, parent: Option<u32>, parts: Vec<(&'a str, &'a DataType)>, known: &[Field]) {
        let known = by_name(known);
        for (name, data_type) in parts {
            let Some(field) = known.get(name) else { continue };
            self.types.extend(held_as(data_type).ok().map(|held| (field.id, held)));
            self.ids.insert((parent, name), field.id);
            self.add(Some(field.id), data_type.parts(), &field.fields);
        }
    }
}

/// Whether Iceberg lets a field change from one held type to another. What is inside a nested one is judged by itself.
fn promotes(from: &DataType, to: &DataType) -> bool {
    use DataType::*;
    match (from, to) {
        (Int32, Int64) | (Float32, Float64) | (List(_), List(_)) | (Map(..), Map(..)) | (Struct(_), Struct(_)) => true,
        (Decimal { precision, scale }, Decimal { precision: wider, scale: same }) => {
            scale == same && precision <= wider
        }
        _ => from == to,
    }
}

fn is_in_nanos(data_type: &DataType) -> bool {
    matches!(data_type, DataType::Timestamp(TimeUnit::Nanosecond, _))
}

pub(super) fn parts_of(schema: &Schema) -> Vec<(&str, &DataType)> {
    schema.columns().map(|column| (&*column.name, &column.data_type)).collect()
}

fn by_name(fields: &[Field]) -> BTreeMap<&str, &Field> {
    fields.iter().filter_map(|field| Some((field.name()?, field))).collect()
}

fn find<'a>(known: &BTreeMap<&str, &'a Field>, name: &str) -> Result<&'a Field> {
    known.get(name).copied().ok_or_else(|| no_id(name))
}

fn no_id(name: &str) -> Error {
    Error::new(ErrorKind::Corrupted, format!("the records have no id for the field {}", quoted(name)))
}

fn field_json(field: &Field, name: &str, held: &DataType) -> Result<Json> {
    Ok(json!({"id": field.id, "name": name, "required": false, "type": type_json(field, held)?}))
}

fn type_json(field: &Field, held: &DataType) -> Result<Json> {
    use DataType::*;
    let known = by_name(&field.fields);
    let part = |name, part| find(&known, name).and_then(|field| Ok((field.id, type_json(field, part)?)));
    Ok(match held {
        Boolean => "boolean".into(),
        Int32 => "int".into(),
        Int64 => "long".into(),
        Float32 => "float".into(),
        Float64 => "double".into(),
        Decimal { precision, scale } => format!("decimal({precision}, {scale})").into(),
        String => "string".into(),
        Binary => "binary".into(),
        FixedSizeBinary(size) => format!("fixed[{size}]").into(),
        Uuid => "uuid".into(),
        Date => "date".into(),
        Time(_) => "time".into(),
        Timestamp(unit, zone) => {
            let (zone, unit) =
                (zone.as_ref().map_or("", |_| "tz"), if *unit == TimeUnit::Nanosecond { "_ns" } else { "" });
            format!("timestamp{zone}{unit}").into()
        }
        List(item) => {
            let (id, element) = part("element", item)?;
            json!({"type": "list", "element-id": id, "element": element, "element-required": false})
        }
        Map(key, value) => {
            let ((key_id, key), (id, value)) = (part("key", key)?, part("value", value)?);
            json!({"type": "map", "key-id": key_id, "key": key, "value-id": id, "value": value, "value-required": false})
        }
        Struct(fields) => {
            let one = |field: &Column| field_json(find(&known, &field.name)?, &field.name, &field.data_type);
            json!({"type": "struct", "fields": fields.iter().map(one).collect::<Result<Vec<_>>>()?})
        }
        other => return Err(Error::new(ErrorKind::Internal, format!("{other} is not one of Iceberg's types"))),
    })
}

/// For each name, the id of the first of these fields that had it. No later alter changes that, so one
/// mapping serves every snapshot.
pub(super) fn first_holders(fields: &[Field]) -> BTreeMap<&str, u32> {
    let mut named = Vec::new();
    for field in fields {
        named.extend(field.names.iter().filter_map(|(since, name)| Some((*since, name.as_deref()?, field.id))));
    }
    named.sort();
    named.into_iter().rev().map(|(_, name, id)| (name, id)).collect()
}

/// Dropped fields stay in it, since DuckDB misreads a file with a column that it does not name.
pub(super) fn name_mapping(fields: &[Field]) -> Json {
    let mut names = BTreeMap::<_, Vec<_>>::new();
    first_holders(fields).into_iter().for_each(|(name, id)| names.entry(id).or_default().push(name));
    let mapped = |field: &Field| {
        let mut entry = json!({"field-id": field.id, "names": names.get(&field.id)?});
        if !field.fields.is_empty() {
            entry["fields"] = name_mapping(&field.fields);
        }
        Some(entry)
    };
    fields.iter().filter_map(mapped).collect()
}

pub(super) fn last_id(fields: &[Field]) -> u32 {
    fields.iter().map(|field| field.id.max(last_id(&field.fields))).max().unwrap_or_default()
}
