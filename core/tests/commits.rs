//! What no scenario can show of a commit: it needs too much input, or a look at the records.

use std::sync::Arc;

use serde_json::{Map, json};
use txnstore_core::operations::{BeginWrite, Call, Connection, Request, Response};
use txnstore_core::{Error, ErrorKind, OpenOptions, Result, Store, limits};

#[test]
fn a_commit_that_is_refused_for_no_conflict_leaves_its_transaction_open() -> Result<()> {
    let store = Store::open(":memory:", OpenOptions::default())?;
    store.call("create_table", json!({"table": "t"}))?;
    for id in [1, 2] {
        let schema: Map<_, _> = (0..=limits::COLUMNS / 2).map(|n| (format!("c{id}_{n}"), json!("int64"))).collect();
        store.call("begin_write", json!({"table": "t"}))?;
        store.call("add_files", json!({"txn_id": id, "table_id": 1, "write_id": id, "files": {}, "schema": schema}))?;
    }
    store.call("commit_txn", json!({"txn_id": 1}))?;
    let refusal = store.call("commit_txn", json!({"txn_id": 2})).unwrap_err();
    assert!(refusal.message().contains("columns"), "{refusal}");
    assert_eq!(store.ops().count_open_txns()?, 1);
    Ok(())
}

fn write_sets(store: &Store) -> Result<usize> {
    // The first byte of their keys, which the format fixes.
    const KIND: u8 = 0x22;
    let mut count = 0;
    store.ops().connection().export(&mut |records| {
        count += records.iter().filter(|(key, _)| key[0] == KIND).count();
        Ok(())
    })?;
    Ok(count)
}

/// Commits a write that a reader misses, and then ends the reader.
fn write_beside_a_reader(store: &Store) -> Result<()> {
    let reader = store.read(None)?;
    let writer = store.call("open_txns", json!({}))?[0].clone();
    store.call("allocate_write_id", json!({"txn_id": writer, "table": "t"}))?;
    store.call("commit_txn", json!({"txn_id": writer}))?;
    reader.close()
}

#[test]
fn a_write_set_goes_with_the_next_commit_a_collection_or_its_table() -> Result<()> {
    let store = Store::open(":memory:", OpenOptions::default())?;
    store.call("create_table", json!({"table": "t"}))?;
    for _ in 0..3 {
        write_beside_a_reader(&store)?;
        assert_eq!(write_sets(&store)?, 1);
    }
    store.ops().perform_write_set_gc()?;
    assert_eq!(write_sets(&store)?, 0);

    write_beside_a_reader(&store)?;
    store.call("drop_table", json!({"table": "t"}))?;
    let garbage = store.call("list_garbage", json!({"retention_ms": 0}))?;
    store.call("forget_garbage", json!({"garbage": garbage}))?;
    assert_eq!(write_sets(&store)?, 0);
    Ok(())
}

/// A store that no abort or overwrite reaches.
struct Lossy(Store);

impl Connection for Lossy {
    fn call(&self, call: Call) -> Result<Response> {
        match call.request {
            Request::abort_txn(_)
            | Request::abort_txns(_)
            | Request::begin_write(BeginWrite { overwrite: true, .. }) => {
                Err(Error::new(ErrorKind::Unavailable, "no answer"))
            }
            _ => self.0.ops().connection().call(call),
        }
    }

    fn root(&self) -> &str {
        self.0.ops().connection().root()
    }

    fn is_closed(&self) -> bool {
        false
    }
}

#[test]
fn a_transaction_whose_abort_was_lost_still_answers() -> Result<()> {
    let store = Store::over(Arc::new(Lossy(Store::open(":memory:", OpenOptions::default())?)));
    store.call("create_table", json!({"table": "t"}))?;
    let txn = store.transaction(Default::default())?;
    txn.write_dir("t", None, false)?;
    assert_eq!(txn.write_dir("t", None, true).unwrap_err().kind(), ErrorKind::Unavailable);
    assert_eq!(txn.abort().unwrap_err().kind(), ErrorKind::Unavailable);
    assert_eq!(txn.commit_number()?, 1);
    Ok(())
}
