//! An erased row's values are in no live record and no name, of the store or of a backup.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;

use serde_json::json;
use txnstore::arrow_array::{ArrayRef, Int64Array, RecordBatch, StringArray};
use txnstore::operations::CompactionType;
use txnstore::{MaintainOptions, OneOrMany, Result, Store, Value};

const PARTITION: &str = "ada-lovelace";
const BOUND: &str = "zz-secret@example.org";

fn rows(id: i64, who: &str, email: &str) -> RecordBatch {
    let text = |value| Arc::new(StringArray::from(vec![value])) as ArrayRef;
    let id = Arc::new(Int64Array::from(vec![id])) as ArrayRef;
    RecordBatch::try_from_iter([("id", id), ("who", text(who)), ("email", text(email))]).unwrap()
}

/// The first bytes of the keys of the records that hold this text.
fn kinds_holding(store: &Store, text: &str) -> BTreeSet<u8> {
    let in_key: Vec<_> = text.bytes().map(|byte| byte + 1).collect();
    let holds = |bytes: &[u8]| bytes.windows(text.len()).any(|part| part == text.as_bytes() || part == in_key);
    kinds_where(store, |key, value| holds(key) || holds(value))
}

fn kinds_where(store: &Store, matches: impl Fn(&[u8], &[u8]) -> bool) -> BTreeSet<u8> {
    let mut kinds = BTreeSet::new();
    let mut take = |page: Vec<(Vec<u8>, Vec<u8>)>| {
        kinds.extend(page.iter().filter(|(key, value)| matches(key, value)).map(|(key, _)| key[0]));
        Ok(())
    };
    store.ops().connection().export(&mut take).unwrap();
    kinds
}

fn is_in_a_name(directory: &Path, text: &str) -> bool {
    let mut paths = std::fs::read_dir(directory).unwrap().map(|entry| entry.unwrap().path());
    paths.any(|path| path.to_string_lossy().contains(text) || (path.is_dir() && is_in_a_name(&path, text)))
}

fn assert_erased(store: &Store, directory: &Path) {
    const SKETCHES: u8 = 0x6b;
    assert!(!kinds_where(store, |_, _| true).contains(&SKETCHES));
    assert_values_erased(store, directory);
}

fn assert_values_erased(store: &Store, directory: &Path) {
    for value in [PARTITION, BOUND] {
        assert_eq!(kinds_holding(store, value), BTreeSet::new(), "{value}");
    }
    assert!(!is_in_a_name(directory, PARTITION));
    assert_eq!(store.check().unwrap(), [""; 0]);
}

/// Leaves the two values in every kind of record that can hold one, and deletes their rows.
fn store_after_a_delete(directory: &Path) -> Result<Store> {
    let store = Store::open(directory, Default::default())?;
    store.call("create_table", json!({"table": "t", "partition_keys": ["who"]}))?;
    let (table, partition) = (store.table("t")?, format!("who={PARTITION}"));
    for (id, who, email) in [(1, PARTITION, "a"), (1, PARTITION, "b"), (2, "bo", BOUND), (3, "bo", "c")] {
        table.append(rows(id, who, email), Default::default())?;
    }
    table.compact(CompactionType::Major, None, None)?;
    table.analyze(None, None)?;
    store.call("mark_failed", json!({"table": "t", "error": format!("cannot read {partition}")}))?;
    store.call("mark_failed", json!({"table": "t", "partition": "who=bo", "error": format!("{BOUND} is odd")}))?;

    let write = json!({"table": "t", "partitions": [partition], "request_id": "once"});
    store.call("abort_txn", json!({"txn_id": store.call("begin_write", write)?["txn_id"]}))?;
    let loser = store.transaction(Default::default())?;
    loser.list_files("t", None, false)?;
    let reader = store.read(None)?;
    let ids = OneOrMany::Many(vec![Some(Value::Integer(1)), Some(Value::Integer(2))]);
    let erased = [("id".to_owned(), ids)].into();
    table.delete(&erased)?;
    assert!(loser.delete("t", &erased).unwrap_err().message().contains(PARTITION));
    drop(loser);
    reader.close()?;

    // Write sets, figures, candidates, debris, jobs and their index, segments, outcomes and replies.
    let kinds = BTreeSet::from([0x22, 0x24, 0x28, 0x42, 0x50, 0x51, 0x60, 0x61, 0x70, 0x72]);
    assert_eq!(&kinds - &kinds_holding(&store, PARTITION), BTreeSet::new());
    Ok(store)
}

#[test]
fn maintenance_leaves_no_trace() -> Result<()> {
    let directory = tempfile::tempdir().unwrap();
    let store = store_after_a_delete(directory.path())?;
    store.maintain(MaintainOptions { retention_ms: Some(0), ..Default::default() })?;
    assert_values_erased(&store, directory.path());
    // Maintenance has made the sketches afresh. One that still held an erased value's hash would count it.
    let columns = &store.call("get_table_statistics", json!({"table": "t"}))?["columns"];
    assert_eq!([&columns["id"]["distinct_count"], &columns["email"]["distinct_count"]], [1, 1]);

    let repeat = json!({"table": "t", "partitions": [format!("who={PARTITION}")], "request_id": "once"});
    assert!(store.call("begin_write", repeat).unwrap_err().kind().is_abort());
    Ok(())
}

#[test]
fn a_backup_has_no_trace_before_any_maintenance() -> Result<()> {
    let directory = tempfile::tempdir().unwrap();
    let (store, backup) = (store_after_a_delete(&directory.path().join("lake"))?, directory.path().join("backup"));
    store.backup(&backup, None)?;
    assert_erased(&Store::open(&backup, Default::default())?, &backup);
    Ok(())
}

#[test]
fn a_dropped_table_leaves_no_trace() -> Result<()> {
    let directory = tempfile::tempdir().unwrap();
    let store = store_after_a_delete(directory.path())?;
    store.call("drop_table", json!({"table": "t"}))?;
    store.maintain(MaintainOptions { retention_ms: Some(0), ..Default::default() })?;
    assert_erased(&store, directory.path());
    Ok(())
}

#[test]
fn an_analysis_from_before_the_delete_leaves_no_sketch() -> Result<()> {
    let directory = tempfile::tempdir().unwrap();
    let store = Store::open(directory.path(), Default::default())?;
    store.call("create_table", json!({"table": "t"}))?;
    let table = store.table("t")?;
    table.append(rows(1, "bo", BOUND), Default::default())?;
    let erased = [("id".to_owned(), OneOrMany::One(Some(Value::Integer(1))))].into();
    table.analyze(None, Some(&mut |_| table.delete(&erased).map(drop)))?;
    store.maintain(MaintainOptions { retention_ms: Some(0), ..Default::default() })?;
    assert_erased(&store, directory.path());
    Ok(())
}
