//! What a page may ask of an instance.

use std::sync::Arc;

use serde::Deserialize;
use serde_json::{Value as Json, json};
use txnstore::data_calls::Target;
use txnstore::operations::{DataFile, TableInfo};
use txnstore::sessions::{Inspector, block_on};
use txnstore::{HandedOut, Progress, Result, Store};
use txnstore_js::rows::{self, Call, Chunk, Outcome, Reader};
use txnstore_js::{Arguments, unknown_method};

use crate::disk::Files;
use crate::host::{Reply, ask, ask_with, typed};
use crate::page::{Kept, Page, STORE, TARGET};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Wanted {
    root: String,
    on: On,
    method: String,
    /// JSON.
    args: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
enum On {
    Store,
    Table(String),
    /// A transaction or a snapshot.
    Session,
    /// One that was handed to another writer.
    Directory,
}

pub fn run(Wanted { root, on, method, args }: Wanted) -> Result<Json> {
    let records = txnstore_core::Store::over(Arc::new(Page { root })).kept_by(Arc::new(Kept(STORE)));
    let (store, mut given) = (Store::unguarded(records, Arc::new(Files)), Arguments::parse(&args)?);
    match (on, &*method) {
        (On::Store, "schemaOf") => rows::schema_of(given),
        (On::Store, "createTable") => Ok(store.create_table(given.take("createTable")?)?.name().into()),
        (On::Store, _) => run_data_call(Target::Store(&store), &method, given),
        (On::Table(name), _) => run_data_call(Target::Table(&store.table_named(name)), &method, given),
        // The page's own commit was put off until the primary keys have been looked for.
        (On::Session, "commitWithKeys") => Ok(json!(store.borrow(Arc::new(Kept(TARGET))).commit()?)),
        (On::Session, _) => {
            let (txn, table) = (store.borrow(Arc::new(Kept(TARGET))), given.text("table")?);
            let is_write = rows::is_write(&method);
            run_data_call(
                if is_write { Target::Transaction(&txn, &table) } else { Target::Snapshot(&txn, &table) },
                &method,
                given,
            )
        }
        (On::Directory, _) => inspect(&store, &method, given),
    }
}

fn run_data_call(on: Target<'_>, method: &str, arguments: Arguments) -> Result<Json> {
    let report = |progress: &Progress<'_>| drop(ask("progress", json!(progress)));
    match rows::run(on, Call { method, arguments, next_chunk: &next_chunk, report: &report })? {
        Outcome::Json(json) => Ok(json),
        Outcome::Reader(mut reader, forms) => read(&mut reader, forms).map(|()| Json::Null),
    }
}

fn next_chunk() -> Result<Option<Chunk>> {
    Ok(match ask("chunk", json!([]))? {
        Reply::Text(text) if text.is_empty() => None,
        Reply::Text(text) => Some(Chunk::Rows(text)),
        Reply::Bytes(bytes) => Some(Chunk::Ipc(bytes)),
    })
}

/// A reading is one long call. The reply to each part asks for the next, until the page stops it.
fn read(reader: &mut Reader, forms: Json) -> Result<()> {
    let mut reply = ask("forms", forms)?;
    while let Reply::Text(arguments) = &reply {
        reply = ask_with("bytes", &Json::Null, &reader.next_part(Arguments::parse(arguments)?)?)?;
    }
    Ok(())
}

/// The methods of the page's inspector.
fn inspect(store: &Store, method: &str, mut given: Arguments) -> Result<Json> {
    let mut take = |name| given.remove(name).unwrap_or_default();
    let location: String = typed(take("location"))?;
    let directory = HandedOut::existing(store, &location, typed(take("directory"))?, typed(take("partition"))?)?;
    Ok(match method {
        "dataFiles" => json!(block_on(directory.data_files())?),
        "hash" => json!(block_on(directory.hash(&typed::<String>(take("name"))?, typed(take("size"))?))?),
        "requirePresent" => json!(block_on(directory.require_present(&typed::<Vec<DataFile>>(take("files"))?))?),
        "takeFound" => json!(block_on(directory.take_found(typed(take("table"))?, &typed(take("files"))?))?),
        "takeNamed" => {
            let (table, files): (TableInfo, Vec<DataFile>) = (typed(take("table"))?, typed(take("files"))?);
            directory.require_fitting(table.clone(), &files)?;
            json!(block_on(directory.take_named(table, files))?)
        }
        _ => return Err(unknown_method(method)),
    })
}
