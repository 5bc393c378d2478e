//! The handles' methods, by the names that `bindings-js` asks for. Any other name is that of a data call.

use std::sync::{Arc, Mutex};

use serde::Serialize;
use serde_json::{Value as Json, json};
use txnstore::data_calls::Target as On;
use txnstore::{LockGuard, LockId, ManualClock, OpenOptions, Result, Snapshot, Store, Table, Transaction};
use txnstore_js::rows::{self, Call, Reader};
use txnstore_js::unknown_method;

use crate::pool::lock;

pub enum Target {
    Store(Store),
    Table(Table),
    Snapshot(Snapshot),
    Transaction(Transaction),
    /// The guard is there until it is released.
    Lock(Store, LockId, Mutex<Option<LockGuard>>),
    Reader(Mutex<Option<Reader>>),
}

pub enum Outcome {
    Json(Json),
    Bytes(Vec<u8>),
    /// With the facts that JavaScript shows without asking.
    Handle(Arc<Target>, Json),
}

/// Shared by the stores that tests open with `manualClock`.
static CLOCK: std::sync::LazyLock<Arc<ManualClock>> =
    std::sync::LazyLock::new(|| Arc::new(ManualClock::new(1_700_000_000_000)));

pub fn dispatch(target: Option<&Target>, call: Call<'_>) -> Result<Outcome> {
    match target {
        None => of_module(call),
        Some(Target::Store(store)) => of_store(store, call),
        Some(Target::Table(table)) if call.method == "location" => plain(table.location()?),
        Some(Target::Table(table)) => run_data_call(On::Table(table), call),
        Some(Target::Snapshot(snapshot)) => of_snapshot(snapshot, call),
        Some(Target::Transaction(txn)) => of_transaction(txn, call),
        Some(Target::Lock(store, id, _)) if call.method == "check" => plain(store.require_held(*id)?),
        Some(Target::Lock(.., guard)) => plain(lock(guard).take().map(LockGuard::release).transpose()?),
        Some(Target::Reader(reader)) => of_reader(reader, call),
    }
}

fn plain(result: impl Serialize) -> Result<Outcome> {
    Ok(Outcome::Json(json!(result)))
}

fn handle(target: Target, facts: impl Serialize) -> Result<Outcome> {
    Ok(Outcome::Handle(Arc::new(target), json!(facts)))
}

fn table_handle(table: Table) -> Result<Outcome> {
    handle(Target::Table(table.clone()), table.name())
}

fn lock_handle(store: &Store, guard: LockGuard) -> Result<Outcome> {
    let id = guard.id();
    handle(Target::Lock(store.clone(), id, Mutex::new(Some(guard))), id)
}

fn of_module(Call { method, arguments: mut given, .. }: Call<'_>) -> Result<Outcome> {
    match method {
        "open" => {
            let options = OpenOptions {
                exclusive: given.flag("exclusive")?,
                create: given.take::<Option<bool>>("create")?.unwrap_or(true),
                read_only: given.flag("readOnly")?,
                maintain: given.flag("maintain")?,
                user: given.take("user")?,
                token: given.take("token")?,
                storage_options: given.take::<Option<_>>("storageOptions")?.unwrap_or_default(),
                clock: given.flag("manualClock")?.then(|| CLOCK.clone()),
                ..Default::default()
            };
            handle(Target::Store(Store::open(given.text("target")?, options)?), ())
        }
        "advanceClock" => given.take("ms").map(|ms| CLOCK.advance(ms)).and_then(plain),
        _ => txnstore_js::hive_rule(method, given).map(Outcome::Json),
    }
}

fn of_store(store: &Store, mut call: Call<'_>) -> Result<Outcome> {
    let given = &mut call.arguments;
    match call.method {
        "call" => store.call(&given.text("operation")?, given.take("arguments")?).map(Outcome::Json),
        "createTable" => table_handle(store.create_table_from_here(given.take("createTable")?)?),
        "table" => table_handle(store.table(&given.text("name")?)?),
        "renameTable" => plain(store.rename_table(&given.text("name")?, &given.text("newName")?)?),
        "dropTable" => plain(store.drop_table(&given.text("name")?)?),
        "transaction" => handle(Target::Transaction(store.transaction(given.transaction_options()?)?), ()),
        "read" => handle(Target::Snapshot(store.read_when(given.take("tables")?, given.when()?)?), ()),
        "locked" => {
            let table = given.text("table")?;
            let (r#type, partition) = (given.take("type")?, given.take("partition")?);
            lock_handle(store, store.locked_with(&table, r#type, partition, given.lock_options()?)?)
        }
        "mutex" => lock_handle(store, store.mutex_with(&given.text("key")?, given.lock_options()?)?),
        "schemaOf" => rows::schema_of(call.arguments).map(Outcome::Json),
        "actingAs" => handle(Target::Store(store.acting_as(&given.text("user")?)?), ()),
        "close" => {
            store.close();
            plain(())
        }
        _ => run_data_call(On::Store(store), call),
    }
}

fn of_snapshot(snapshot: &Snapshot, mut call: Call<'_>) -> Result<Outcome> {
    let mut table = || call.arguments.text("table");
    match call.method {
        "txnId" => plain(snapshot.txn_id()?),
        "commitNumber" => plain(snapshot.commit_number()?),
        "close" => plain(snapshot.close()?),
        "schema" => plain(snapshot.schema(&table()?)?),
        "listStatistics" => plain(snapshot.list_statistics(&table()?)?),
        _ => run_data_call(On::Snapshot(snapshot, &table()?), call),
    }
}

fn of_transaction(txn: &Transaction, mut call: Call<'_>) -> Result<Outcome> {
    let given = &mut call.arguments;
    match call.method {
        "updateStatistics" => {
            plain(txn.update_statistics(&given.text("table")?, given.take("values")?, given.take("expect")?)?)
        }
        "updatePartitionStatistics" => plain(txn.update_partition_statistics(
            &given.text("table")?,
            given.take("values")?,
            given.take("expect")?,
        )?),
        "commit" => plain(txn.commit()?),
        "abort" => plain(txn.abort()?),
        "finish" => plain(txn.finish()?),
        "close" => plain(txn.close()?),
        method if rows::is_write(method) => run_data_call(On::Transaction(txn, &given.text("table")?), call),
        _ => of_snapshot(txn, call),
    }
}

fn run_data_call(on: On<'_>, call: Call<'_>) -> Result<Outcome> {
    match rows::run(on, call)? {
        rows::Outcome::Json(json) => Ok(Outcome::Json(json)),
        rows::Outcome::Reader(reader, forms) => handle(Target::Reader(Mutex::new(Some(reader))), forms),
    }
}

/// A reader gives its `next` part until it is told to `close`, which lets go of its open file.
fn of_reader(reader: &Mutex<Option<Reader>>, call: Call<'_>) -> Result<Outcome> {
    let mut reader = lock(reader);
    match (call.method, reader.as_mut()) {
        ("next", Some(reader)) => reader.next_part(call.arguments).map(Outcome::Bytes),
        ("close", _) => plain(reader.take().map(drop)),
        (method, _) => Err(unknown_method(method)),
    }
}
