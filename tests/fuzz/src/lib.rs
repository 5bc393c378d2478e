//! What must hold for any input to each parser. A body panics if it does not.

mod every_type;

use std::collections::BTreeSet;
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use serde_json::{Value as Json, json};
use txnstore::{AggregateOptions, Filter, ScanOptions, Snapshot, Update, Values};
use txnstore_core::operations::{TxnList, WriteIdList};
use txnstore_core::storage::{Changes, Redb, Storage};
use txnstore_core::{
    Column, DataType, Decimal, Engine, ErrorKind, ManualClock, Partition, Partitioning, Result, Schema, Store, Value,
    select_directories,
};

fn text(input: &[u8]) -> String {
    String::from_utf8_lossy(input.strip_suffix(b"\n").unwrap_or(input)).into_owned()
}

fn open(records: Changes, clock: Arc<ManualClock>) -> Result<Store> {
    let storage = Redb::in_memory()?;
    storage.write(Duration::ZERO, &mut |_| Ok(records.clone()))?;
    Ok(Store::over(Arc::new(Engine::new(storage, clock, Default::default())?)))
}

fn clock() -> Arc<ManualClock> {
    Arc::new(ManualClock::new(1_700_000_000_000))
}

fn empty_store() -> Store {
    open(Changes::new(), clock()).unwrap()
}

/// A store with one committed file of seven rows, and an open transaction that holds a lock.
static FILLED: LazyLock<Changes> = LazyLock::new(|| {
    let (store, mut records) = (empty_store(), Changes::new());
    let schema = Schema::new([Column::new("x", DataType::Int64), Column::new("a b", DataType::String)]).unwrap();
    let files = json!({"": [{"name": "f", "size": 9, "row_count": 7, "columns": {"x": {"min": 1, "max": 5}}}]});
    for (operation, arguments) in [
        ("create_table", json!({"table": "db.t", "schema": schema})),
        ("begin_write", json!({"table": "db.t"})),
        ("commit", json!({"txn_id": 1, "writes": [{"txn_id": 1, "table_id": 1, "write_id": 1, "files": files}]})),
        ("begin_write", json!({"table": "db.t"})),
        ("compact", json!({"table": "db.t", "type": "major"})),
    ] {
        store.call(operation, arguments).unwrap();
    }
    let mut take = |page: Vec<_>| {
        records.extend(page.into_iter().map(|(key, value)| (key, Some(value))));
        Ok(())
    };
    store.ops().connection().export(&mut take).unwrap();
    records
});

/// Bad input may be refused, but never as a fault of the store's.
fn try_call(store: &Store, operation: &str, arguments: Json) -> Option<Json> {
    let is_fault = |kind| matches!(kind, ErrorKind::Internal | ErrorKind::Corrupted);
    store.call(operation, arguments).inspect_err(|error| assert!(!is_fault(error.kind()), "{operation}: {error}")).ok()
}

/// A table is found under the name that it reports, and its directory is inside the store.
pub fn names(input: &[u8]) {
    let (store, name) = (empty_store(), text(input));
    try_call(&store, "tables", json!({"database": name}));
    let Some(made) = try_call(&store, "create_table", json!({"table": name})) else { return };
    assert_eq!(try_call(&store, "table", json!({"table": made["name"]})).as_ref(), Some(&made));
    let location = made["location"].as_str().unwrap();
    assert!(location.split('/').all(|part| !["", ".", ".."].contains(&part)), "{location}");
}

/// A partition has one canonical name, of one path component for each key.
pub fn partitions(input: &[u8]) {
    let name = text(input);
    let Ok(keys) = Partition::keys_in(&name) else { return };
    for data_type in ["string", "int64", "boolean", "date", "decimal(9,2)", "timestamp[us]", "float64", "binary"] {
        let Ok(data_type) = data_type.parse::<DataType>() else { panic!("{data_type} is no type") };
        let Ok(schema) = Schema::new(keys.iter().map(|key| Column::new(key, data_type.clone()))) else { return };
        let partitioning = Partitioning::new(&keys, &schema, &BTreeSet::new());
        if let Ok(canonical) = partitioning.check_types().and_then(|()| partitioning.resolve(&name.as_str().into())) {
            assert_eq!(partitioning.resolve(&canonical.as_str().into()).unwrap(), canonical);
            assert_eq!(canonical.split_terminator('/').count(), keys.len(), "{canonical}");
        }
    }
}

/// Types, decimals and values read back as they print.
pub fn types(input: &[u8]) {
    let text = text(input);
    if let Ok(data_type) = text.parse::<DataType>() {
        assert_eq!(data_type.to_string().parse::<DataType>().unwrap(), data_type);
    }
    if let Ok(decimal) = text.parse::<Decimal>() {
        assert_eq!(decimal.to_string().parse::<Decimal>().unwrap(), decimal);
    }
    if let Ok(value) = serde_json::from_str::<Value>(&text) {
        let printed = serde_json::to_string(&value).unwrap();
        assert_eq!(serde_json::to_string(&serde_json::from_str::<Value>(&printed).unwrap()).unwrap(), printed);
    }
}

/// An aggregate is refused, or is one of the table's figures.
pub fn expressions(input: &[u8]) {
    static STORE: LazyLock<Store> = LazyLock::new(|| open(FILLED.clone(), clock()).unwrap());
    let expression = text(input);
    if let Some(answers) = try_call(&STORE, "aggregate", json!({"table": "db.t", "expressions": [expression]})) {
        assert!([json!(7), json!(1), json!(5)].contains(&answers[&expression]), "{answers}");
    }
}

/// SQL, as a filter and as the new value of a column: `flag`, unless it starts with `column := `.
pub fn sql(input: &[u8]) {
    let _ = try_sql(&text(input));
}

/// A scan, an aggregate and an update agree on which rows match. Gives the update's refusal, if there is one.
pub fn try_sql(text: &str) -> Result<()> {
    let (column, sql) = text.split_once(" := ").unwrap_or(("flag", text));
    let params = Values::default()
        .with("number", Some(Value::Integer(2)))
        .with("text", Some(Value::String("a%".into())))
        .with_list("list", [Some(Value::Integer(1)), None]);
    let filter = Filter::from(sql).params(params.clone());
    let txn = every_type::store().transaction(Default::default()).unwrap();
    let (scanned, aggregated) = (count_by_scan(&txn, filter.clone()), count_by_aggregate(&txn, filter));
    let update = Update { expressions: [(column.into(), sql.into())].into(), params, ..Default::default() };
    let updated = txn.update(every_type::TABLE, update, "true");

    for error in [scanned.as_ref().err(), aggregated.as_ref().err(), updated.as_ref().err()].into_iter().flatten() {
        assert!(matches!(error.kind(), ErrorKind::InvalidArgument | ErrorKind::LimitExceeded), "{error:?}");
    }
    // Each call has a time of its own.
    if ["now", "current_"].iter().any(|clock| sql.to_lowercase().contains(clock)) {
        return updated;
    }
    assert_eq!(scanned.as_ref().ok(), aggregated.as_ref().ok(), "by scan {scanned:?}, by aggregate {aggregated:?}");
    if let (Ok(scanned), Ok(()), "flag") = (scanned, &updated, column) {
        // The update had no help from statistics.
        assert_eq!(scanned, count_by_scan(&txn, "flag".into()).unwrap(), "by scan, and by update");
    }
    updated
}

fn count_by_scan(snapshot: &Snapshot, filter: Filter) -> Result<i128> {
    let options = ScanOptions { columns: Some(vec!["i8".into()]), filter: Some(filter), ..Default::default() };
    let (mut batches, mut count) = (snapshot.scan(every_type::TABLE, options)?.batches()?, 0);
    while let Some(batch) = batches.next_batch()? {
        count += batch.num_rows() as i128;
    }
    Ok(count)
}

fn count_by_aggregate(snapshot: &Snapshot, filter: Filter) -> Result<i128> {
    let options = AggregateOptions { filter: Some(filter), may_scan: true, ..Default::default() };
    match &snapshot.aggregate_with(every_type::TABLE, &["count(*)"], options)?["count(*)"].value {
        Some(Value::Integer(count)) => Ok(*count),
        other => panic!("{other:?} is no count"),
    }
}

/// Hive's snapshot texts read back as they print. Further words are a partition's directories.
pub fn snapshot_texts(input: &[u8]) {
    let text = text(input);
    let words: Vec<_> = text.split(' ').collect();
    if let Ok(txns) = words[0].parse::<TxnList>() {
        assert_eq!(txns.text.parse::<TxnList>().unwrap(), txns);
    }
    for write_ids in WriteIdList::parse_all(words[0]).into_iter().flatten().chain(words[0].parse()) {
        assert_eq!(write_ids.text.parse::<WriteIdList>().unwrap(), write_ids);
        let _ = select_directories(&words[1..], &write_ids, None);
    }
}

/// `name=value`. A refusal changes nothing, and no accepted value breaks the store.
pub fn settings(input: &[u8]) {
    let (store, text) = (open(FILLED.clone(), clock()).unwrap(), text(input));
    let Some((name, value)) = text.split_once('=') else { return };
    let value = serde_json::from_str(value).unwrap_or_else(|_| json!(value));
    let before = try_call(&store, "get_conf", Json::Null);
    let changed = try_call(&store, "set_conf", json!({"settings": {name: value}}));
    assert_eq!(try_call(&store, "get_conf", Json::Null), changed.or(before));
    for operation in ["open_txns", "housekeep", "find_needed_compactions", "list_garbage"] {
        try_call(&store, operation, Json::Null);
    }
}

/// The lines of a scenario file. Whatever they ask, the records stay sound.
pub fn requests(input: &[u8]) {
    let clock = clock();
    let store = open(Changes::new(), clock.clone()).unwrap();
    for line in text(input).lines() {
        let (operation, rest) = line.split_once(' ').unwrap_or((line, ""));
        if let ("clock", Ok(ms)) = (operation, rest.parse::<i32>()) {
            clock.advance(ms.into());
            continue;
        }
        let mut arguments = serde_json::Deserializer::from_str(rest).into_iter().flatten().next().unwrap_or(Json::Null);
        // Nobody could end the wait.
        arguments.as_object_mut().and_then(|arguments| arguments.remove("wait_ms"));
        try_call(&store, operation, arguments);
    }
    assert_eq!(store.ops().check_records().unwrap(), [""; 0]);
}

/// Each three bytes damage a record behind its checksum. It may then be refused, but breaks no decoder.
pub fn records(input: &[u8]) {
    let mut damaged = FILLED.clone();
    for [record, place, bits] in input.as_chunks().0.iter().map(|damage: &[u8; 3]| damage.map(usize::from)) {
        // The first is the format version, which is read on opening a file.
        let value = damaged.values_mut().flatten().nth(1 + record % (FILLED.len() - 1)).unwrap();
        let place = place % value.len().max(1);
        match value.get_mut(place) {
            Some(byte) if bits > 0 => *byte ^= bits as u8,
            _ => value.truncate(place),
        }
    }
    let store = open(damaged, clock());
    let of_table = ["table", "list_files", "history", "list_statistics"].map(|name| (name, json!({"table": "db.t"})));
    let of_store = ["show_locks", "get_open_txns_info", "show_compact"].map(|name| (name, Json::Null));
    for (name, arguments) in of_table.into_iter().chain(of_store) {
        if let Err(error) = store.clone().and_then(|store| store.call(name, arguments)) {
            assert_ne!(error.kind(), ErrorKind::Internal, "{name}: {error}");
        }
    }
}
