//! The handles' methods, by the names that `bindings-js` asks for.

use std::sync::{Arc, Mutex};

use serde::Serialize;
use serde_json::{Value as Json, json};
use txnstore::operations::{DescribeTable, TableInfo, TxnList, WriteIdList};
use txnstore::{
    Accuracy, Answers, Data, Error, ErrorKind, Filter, LockGuard, MaintainOptions, ManualClock, OpenOptions, Progress,
    Result, ScanOptions, Snapshot, Store, Table, Transaction, TransactionOptions, Value, WriteOptions,
    from_arrow_schema,
};

use crate::arguments::Arguments;
use crate::input::Input;
use crate::pool::lock;
use crate::rows::RowOptions;
use crate::{ipc, rows};

#[expect(clippy::large_enum_variant, reason = "each is alone in an `Arc`")]
pub enum Target {
    Store(Store),
    Table(Table),
    Snapshot(Snapshot),
    Transaction(Transaction),
    Lock(Mutex<Option<LockGuard>>),
    Rows(Mutex<Option<rows::Reader>>),
    Ipc(Mutex<Option<ipc::Encoder>>),
}

pub enum Outcome {
    Json(Json),
    Bytes(Vec<u8>),
    /// With the facts that JavaScript shows without asking.
    Handle(Arc<Target>, Json),
}

pub struct Call<'a> {
    pub method: &'a str,
    pub arguments: Arguments,
    pub input: Input<'a>,
    pub report: &'a dyn Fn(&Progress<'_>),
}

/// Shared by the stores that tests open with `manualClock`.
static CLOCK: std::sync::LazyLock<Arc<ManualClock>> =
    std::sync::LazyLock::new(|| Arc::new(ManualClock::new(1_700_000_000_000)));

pub fn dispatch(target: Option<&Target>, call: Call<'_>) -> Result<Outcome> {
    match target {
        None => of_module(call),
        Some(Target::Store(store)) => of_store(store, call),
        Some(Target::Table(table)) => of_table(table, call),
        Some(Target::Snapshot(snapshot)) => of_snapshot(snapshot, call),
        Some(Target::Transaction(txn)) => of_transaction(txn, call),
        Some(Target::Lock(guard)) => plain(lock(guard).take().map(LockGuard::release).transpose()?),
        Some(Target::Rows(reader)) => of_reader(reader, call, |reader, _| reader.next_page().map(Outcome::Json)),
        Some(Target::Ipc(encoder)) => {
            of_reader(encoder, call, |encoder, mut given| encoder.next(given.take("atLeast")?).map(Outcome::Bytes))
        }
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

fn lock_handle(guard: LockGuard) -> Result<Outcome> {
    let id = guard.id();
    handle(Target::Lock(Mutex::new(Some(guard))), id)
}

fn answers(answers: Answers) -> Result<Outcome> {
    let typed = answers.into_iter().map(|(expression, answer)| (expression, answer.value, answer.data_type));
    plain(typed.collect::<Vec<_>>())
}

fn unknown(method: &str) -> Result<Outcome> {
    Err(Error::new(ErrorKind::Internal, format!("the native module has no method {method}; build it again")))
}

fn reporting(report: &dyn Fn(&Progress<'_>)) -> impl FnMut(&Progress<'_>) -> Result<()> {
    move |progress| {
        report(progress);
        Ok(())
    }
}

fn of_module(Call { method, arguments: mut given, .. }: Call<'_>) -> Result<Outcome> {
    match method {
        "open" => {
            let options = OpenOptions {
                exclusive: given.flag("exclusive")?,
                create: given.take::<Option<bool>>("create")?.unwrap_or(true),
                user: given.take("user")?,
                token: given.take("token")?,
                storage_options: given.take::<Option<_>>("storageOptions")?.unwrap_or_default(),
                clock: given.flag("manualClock")?.then(|| CLOCK.clone()),
                ..Default::default()
            };
            handle(Target::Store(Store::open(given.text("target")?, options)?), ())
        }
        "advanceClock" => given.take("ms").map(|ms| CLOCK.advance(ms)).and_then(plain),
        "schemaOf" => {
            let Value::Binary(bytes) = given.take("ipc")? else { return unknown(method) };
            let schema = from_arrow_schema(&ipc::read(std::iter::once(Ok(bytes)))?.0)?;
            plain(schema.columns().map(|column| (&column.name, &column.data_type)).collect::<Vec<_>>())
        }
        "parseColumnStatsAccurate" => plain(given.text("text")?.parse::<Accuracy>()?),
        "formatColumnStatsAccurate" => plain(given.take::<Accuracy>("flags")?.to_string()),
        "parseValidTxns" => plain(given.text("text")?.parse::<TxnList>()?),
        "parseValidWriteIds" => plain(given.text("text")?.parse::<WriteIdList>()?),
        "selectDirectories" => {
            let (listing, txns): (Vec<String>, Option<String>) = (given.take("listing")?, given.take("validTxns")?);
            let (write_ids, txns) = (given.text("validWriteIds")?.parse()?, txns.map(|text| text.parse()).transpose()?);
            plain(txnstore::select_directories(&listing, &write_ids, txns.as_ref())?)
        }
        _ => unknown(method),
    }
}

fn of_store(store: &Store, Call { method, arguments: mut given, report, .. }: Call<'_>) -> Result<Outcome> {
    match method {
        "call" => store.call(&given.text("operation")?, given.take("arguments")?).map(Outcome::Json),
        "createTable" => table_handle(store.create_table(given.take("createTable")?)?),
        "table" => table_handle(store.table(&given.text("name")?)?),
        "renameTable" => plain(store.rename_table(&given.text("name")?, &given.text("newName")?)?),
        "dropTable" => plain(store.drop_table(&given.text("name")?)?),
        "transaction" => {
            let options = TransactionOptions {
                tables: given.take("tables")?,
                lock: given.take("lock")?,
                partitions: given.take("partitions")?,
                timeout: given.timeout()?,
                label: given.take("label")?,
                ..Default::default()
            };
            handle(Target::Transaction(store.transaction(options)?), ())
        }
        "read" => match (given.take("tables")?, given.take("asOf")?) {
            (tables, Some(as_of)) => handle(Target::Snapshot(store.read_as_of(tables, as_of)?), ()),
            (tables, None) => handle(Target::Snapshot(store.read(tables)?), ()),
        },
        "locked" => {
            let table = given.text("table")?;
            lock_handle(store.locked(&table, given.take("type")?, given.take("partition")?, given.timeout()?)?)
        }
        "mutex" => lock_handle(store.mutex(&given.text("key")?, given.timeout()?)?),
        "maintain" => {
            let retention_ms = given.take("retentionMs")?;
            plain(store.maintain(MaintainOptions {
                retention_ms,
                progress: Some(&mut reporting(report)),
                ..Default::default()
            })?)
        }
        "actingAs" => handle(Target::Store(store.acting_as(&given.text("user")?)?), ()),
        "backup" => plain(store.backup(given.text("path")?, Some(&mut reporting(report)))?),
        "claim" => plain(store.claim()?),
        "check" => plain(store.check()?),
        "close" => {
            store.close();
            plain(())
        }
        _ => unknown(method),
    }
}

/// The table that a write is to, in a transaction or in a new one. Its types tell what JavaScript's values mean.
enum Destination<'a> {
    Table(&'a Table),
    Within(&'a Transaction, &'a str),
}

impl Destination<'_> {
    fn describe(&self) -> Result<TableInfo> {
        match self {
            Self::Within(txn, table) => txn.table_for_write(table),
            Self::Table(table) => {
                let request = DescribeTable { table: table.name().to_owned(), for_write: true, ..Default::default() };
                table.store().ops().table(request)
            }
        }
    }

    fn data<'a>(&self, method: &str, input: Input<'a>, given: &mut Arguments) -> Result<Data<'a>> {
        let options = RowOptions { is_stream: given.flag("isStream")?, is_upsert: method == "upsert" };
        input.into_data(options, || self.describe())
    }

    fn filter(&self, given: &mut Arguments) -> Result<Filter> {
        rows::filter(&given.text("where")?, &self.describe()?)
    }
}

fn write_options(given: &mut Arguments) -> Result<WriteOptions> {
    Ok(WriteOptions { add_columns: given.flag("addColumns")?, ..Default::default() })
}

fn of_table(table: &Table, Call { method, arguments: mut given, input, report }: Call<'_>) -> Result<Outcome> {
    let destination = Destination::Table(table);
    let data = |given: &mut Arguments| destination.data(method, input, given);
    match method {
        "location" => plain(table.location()?),
        "append" => plain(table.append(data(&mut given)?, write_options(&mut given)?)?),
        "overwrite" => {
            plain(table.overwrite(data(&mut given)?, given.take("partitions")?, write_options(&mut given)?)?)
        }
        "aggregate" => {
            let (expressions, partitions): (Vec<String>, _) = (given.take("expressions")?, given.take("partitions")?);
            match given.flag("mayScan")? {
                true => answers(table.aggregate_or_scan(&expressions, partitions)?),
                false => answers(table.aggregate(&expressions, partitions)?),
            }
        }
        "upsert" => plain(table.upsert(data(&mut given)?, &given.take::<Vec<String>>("on")?)?),
        "delete" => plain(table.delete_matching(&destination.filter(&mut given)?)?),
        "restore" => plain(table.restore(given.take("asOf")?)?),
        "analyze" => plain(table.analyze(given.take("partitions")?, Some(&mut reporting(report)))?),
        "compact" => {
            plain(table.compact(given.take("type")?, given.take("partitions")?, Some(&mut reporting(report)))?)
        }
        _ => unknown(method),
    }
}

fn of_snapshot(snapshot: &Snapshot, Call { method, arguments: mut given, .. }: Call<'_>) -> Result<Outcome> {
    match method {
        "txnId" => return plain(snapshot.txn_id()?),
        "commitNumber" => return plain(snapshot.commit_number()?),
        "close" => return plain(snapshot.close()?),
        _ => {}
    }
    let (table, partitions) = (given.text("table")?, given.take("partitions")?);
    match method {
        "schema" => plain(snapshot.schema(&table)?),
        "files" => plain(snapshot.files(&table, partitions)?),
        "partitions" => plain(snapshot.partitions(&table)?),
        "listStatistics" => plain(snapshot.list_statistics(&table)?),
        "validWriteIds" => plain(snapshot.valid_write_ids(&table)?),
        "aggregate" => {
            let expressions: Vec<String> = given.take("expressions")?;
            match given.flag("mayScan")? {
                true => answers(snapshot.aggregate_or_scan(&table, &expressions, partitions)?),
                false => answers(snapshot.aggregate(&table, &expressions, partitions)?),
            }
        }
        "scanRows" | "scanIpc" => {
            let scan = snapshot
                .scan(&table, ScanOptions { columns: given.take("columns")?, partitions, ..Default::default() })?;
            if method == "scanIpc" {
                return handle(Target::Ipc(Mutex::new(Some(ipc::Encoder::new(scan.batches()?)?))), ());
            }
            let reader = rows::Reader::new(scan.batches()?);
            let forms = reader.forms()?;
            handle(Target::Rows(Mutex::new(Some(reader))), forms)
        }
        _ => unknown(method),
    }
}

fn of_transaction(txn: &Transaction, call: Call<'_>) -> Result<Outcome> {
    let Call { method, arguments: mut given, input, report } = call;
    match method {
        "append" | "overwrite" | "upsert" => {
            let (table, options) = (given.text("table")?, write_options(&mut given)?);
            let data = Destination::Within(txn, &table).data(method, input, &mut given)?;
            match method {
                "append" => plain(txn.append(&table, data, options)?),
                "upsert" => plain(txn.upsert(&table, data, &given.take::<Vec<String>>("on")?)?),
                _ => plain(txn.overwrite(&table, data, given.take("partitions")?, options)?),
            }
        }
        "delete" => {
            let table = given.text("table")?;
            plain(txn.delete_matching(&table, &Destination::Within(txn, &table).filter(&mut given)?)?)
        }
        "writeDir" => {
            plain(txn.write_dir(&given.text("table")?, given.take("partition")?, given.flag("overwrite")?)?)
        }
        "addFiles" => plain(txn.add_files(&given.text("table")?, given.take("files")?, given.take("partition")?)?),
        "updateStatistics" => {
            plain(txn.update_statistics(&given.text("table")?, given.take("values")?, given.take("expect")?)?)
        }
        "commit" => plain(txn.commit()?),
        "abort" => plain(txn.abort()?),
        "finish" => plain(txn.finish()?),
        "close" => plain(txn.close()?),
        _ => of_snapshot(txn, Call { method, arguments: given, input, report }),
    }
}

/// A reader gives its `next` part until it is told to `close`, which lets go of its open file.
fn of_reader<T>(
    reader: &Mutex<Option<T>>,
    call: Call<'_>,
    next: impl FnOnce(&mut T, Arguments) -> Result<Outcome>,
) -> Result<Outcome> {
    let mut reader = lock(reader);
    match (call.method, reader.as_mut()) {
        ("next", Some(reader)) => next(reader, call.arguments),
        ("close", _) => plain(reader.take().map(drop)),
        (method, _) => unknown(method),
    }
}
