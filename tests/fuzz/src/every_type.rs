//! A small table with a column of each kind of type, and values at the ends of their ranges.

use std::cell::RefCell;

use serde_json::{Value as Json, json};
use txnstore::arrow_array::RecordBatch;
use txnstore::operations::CreateTable;
use txnstore::{Column, DataType, Given, Schema, Store, Value, column_from_given};

pub const TABLE: &str = "db.t";

/// A store keeps a record of each aborted transaction, so a long run must take a new one now and then.
const USES_OF_A_STORE: u32 = 200;

/// Each with its type and its values. The first three rows make one file, and the last two another.
#[rustfmt::skip]
fn columns() -> Vec<(&'static str, &'static str, Json)> {
    let float = |name: &str| json!({"float": name});
    vec![
        ("p", "int32", json!([1, 1, 1, null, null])),
        ("flag", "boolean", json!([true, false, null, true, true])),
        ("i8", "int8", json!([-128, 127, null, 1, 2])),
        ("i64", "int64", json!([i64::MIN, i64::MAX, 0, 2, 2])),
        ("u64", "uint64", json!([0, u64::MAX, null, 1, 3])),
        ("f32", "float32", json!([-0.0, 1.5, float("Infinity"), null, null])),
        ("f64", "float64", json!([float("NaN"), -1e308, null, 0.1, 2.5])),
        ("price", "decimal(9,2)", tagged("decimal", json!(["-9999999.99", "9999999.99", null, "0.50", "2.00"]))),
        ("wide", "decimal(38,0)", tagged("decimal", json!(["9".repeat(38), "-1", null, "0", "7"]))),
        ("s", "string", json!(["", "İß😀%_", null, "abc", "a b,c"])),
        ("doc", "json", json!(["{}", "[1]", null, "1", "null"])),
        ("bytes", "binary", tagged("binary", json!(["", "/wA=", null, "YWJj", null]))),
        ("id", "uuid", json!(["00000000-0000-0000-0000-000000000000", "ffffffff-ffff-ffff-ffff-ffffffffffff", null, null, null])),
        ("d", "date", tagged("date", json!(["0001-01-01", "9999-12-31", null, "2024-02-29", "2024-03-31"]))),
        ("t", "time[us]", tagged("time", json!(["00:00:00", "23:59:59.999999", null, "12:00:00", "12:30:00"]))),
        ("ts", "timestamp[ns]", tagged("timestamp", json!(["1677-09-22T00:00:00", "2262-04-11T00:00:00", null, "2024-03-31T02:30:00", "2024-10-27T02:30:00"]))),
        ("oslo", "timestamp[ms,Europe/Oslo]", tagged("timestamp", json!(["1900-01-01T00:00:00Z", null, null, "2024-03-31T01:00:00Z", "2024-10-27T00:30:00Z"]))),
        ("tz", "timestamp[us,+05:30]", tagged("timestamp", json!(["1969-12-31T23:59:59.5Z", "9999-01-01T00:00:00Z", null, "2024-03-31T01:00:00Z", "2024-10-27T00:30:00Z"]))),
        ("span", "duration[ms]", tagged("duration", json!(["-0.001", "9000000000000000", null, "0", "86400"]))),
        ("items", "list<int64>", json!([[], [1, null], null, [2], [1, 2, 3]])),
        ("vector", "fixed_size_list<float32,2>", json!([[0, 1], [1.5, null], null, [1, 1], [2, 2]])),
        ("point", "struct<x: int32, name: string>", json!([{"x": 1, "name": "a"}, {"x": null, "name": null}, null, {"x": 2, "name": ""}, {"x": 3, "name": "b"}])),
        ("tags", "map<string, int64>", json!([[], [["a", null]], null, [["a", 1]], [["a", 2], ["b", 3]]])),
        ("nothing", "null", json!([null, null, null, null, null])),
    ]
}

/// Makes each text a value of this kind.
fn tagged(kind: &str, texts: Json) -> Json {
    texts.as_array().unwrap().iter().map(|text| if text.is_null() { Json::Null } else { json!({kind: text}) }).collect()
}

fn given(json: &Json) -> Given {
    match (json, serde_json::from_value::<Value>(json.clone())) {
        (Json::Null, _) => Given::Null,
        (Json::Array(items), _) => Given::List(items.iter().map(given).collect()),
        (Json::Object(fields), Err(_)) => {
            Given::Record(fields.iter().map(|(name, field)| (name.clone(), given(field))).collect())
        }
        (_, value) => Given::Loose(value.unwrap()),
    }
}

fn new_store() -> Store {
    let (mut schema, mut arrays) = (Vec::new(), Vec::new());
    for (name, data_type, values) in columns() {
        let (data_type, values) = (data_type.parse::<DataType>().unwrap(), values.as_array().unwrap());
        arrays.push((name, column_from_given(name, values.iter().map(given).collect(), &data_type, 0).unwrap()));
        schema.push(Column::new(name, data_type));
    }
    let (store, schema) = (Store::open(":memory:", Default::default()).unwrap(), Schema::new(schema).unwrap());
    let definition = CreateTable {
        table: TABLE.into(),
        schema: Some(schema),
        partition_keys: vec!["p".into()],
        ..Default::default()
    };
    let table = store.create_table(definition).unwrap();
    table.append(RecordBatch::try_from_iter(arrays).unwrap(), Default::default()).unwrap();
    store
}

/// It holds the table. Nothing may be committed to it.
pub fn store() -> Store {
    thread_local! {
        static STORE: RefCell<(Store, u32)> = RefCell::new((new_store(), 0));
    }
    STORE.with_borrow_mut(|(store, uses)| {
        *uses += 1;
        if *uses % USES_OF_A_STORE == 0 {
            *store = new_store();
        }
        store.clone()
    })
}
