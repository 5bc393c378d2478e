//! Stepping in by hand: `abort`, `unlock` and `call`.

use std::io::Read;

use serde_json::json;
use txnstore::operations::{AbortTxns, OneLock, OneTxn};
use txnstore::{Error, LockId, Result, Store, TxnId};

use super::Output;
use super::target::Target;
use crate::printable;

pub fn abort(store: &Store, txn_ids: Vec<TxnId>, output: Output) -> Result<()> {
    // `abort_txns` passes over a mistyped id in silence, and a transaction that has been aborted already is no mistake.
    for &txn_id in &txn_ids {
        match store.ops().get_snapshot(OneTxn { txn_id }) {
            Err(error) if !error.kind().is_abort() => return Err(error),
            _ => {}
        }
    }
    store.ops().abort_txns(AbortTxns { txn_ids: txn_ids.clone(), ..Default::default() })?;
    output.lines(&json!({"aborted": txn_ids}), txn_ids.iter().map(|txn| format!("Aborted {txn}.")))
}

pub fn unlock(store: &Store, lock_id: LockId, output: Output) -> Result<()> {
    // `unlock` takes an unknown id for one that it has freed before.
    store.ops().peek_lock(OneLock { lock_id })?;
    store.ops().unlock(OneLock { lock_id })?;
    output.line(&json!({"unlocked": lock_id}), format!("Freed {lock_id}."))
}

pub fn call(target: &Target, operation: &str, arguments: Option<String>, output: Output) -> Result<()> {
    let mut text = arguments.unwrap_or_default().into_bytes();
    if text == b"-" {
        text.clear();
        std::io::stdin().read_to_end(&mut text).map_err(|cause| Error::io("read standard input", &cause))?;
    }
    let arguments = txnstore::operations::json::parse(text)?;
    let result = target.open()?.call(operation, arguments)?;
    output.lines(&result, format!("{result:#}").lines().map(printable::line_of_json))
}
