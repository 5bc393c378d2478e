//! The handles' methods, by the names that `bindings-js` asks for.

use std::cell::Cell;
use std::rc::Rc;
use std::sync::Arc;

use serde::Serialize;
use serde_json::{Value as Json, json};
use txnstore_core::location::join;
use txnstore_core::operations::{AsyncOps, CreateTable, DataFile, Directory, FindTablesToClean, TableInfo};
use txnstore_core::sessions::{Maintenance, Opener, Platform, Reporter, Session};
use txnstore_core::{Answers, Error, ErrorKind, LockId, Result};
use txnstore_js::{Arguments, typed_answers, unknown_method};
use wasm_bindgen::prelude::*;

use crate::files::{self, HandedOut};
use crate::job::{self, Job, port};
use crate::page::Connection;

type Store = Arc<Opener<Connection>>;

enum Target {
    Store(Store),
    Table(Store, String),
    Session(Box<Session<Connection>>),
    /// Empty once it is released.
    Lock(Store, Cell<Option<LockId>>),
}

/// For a handle that is collected. The keeper ends what it still holds.
impl Drop for Target {
    fn drop(&mut self) {
        match self {
            Self::Session(session) => session.abandon(),
            Self::Lock(store, held) => held.get().into_iter().for_each(|lock| store.abandon_lock(lock)),
            Self::Store(_) | Self::Table(..) => {}
        }
    }
}

#[wasm_bindgen]
pub struct Handle(Rc<Target>);

#[wasm_bindgen]
impl Handle {
    /// The store at the other end of a connection.
    #[wasm_bindgen(constructor)]
    pub fn over(connection: Connection) -> Self {
        Self(Rc::new(Target::Store(Opener::new(connection))))
    }

    pub fn start(&self, method: String, arguments: String, scope: f64) -> Job {
        let target = self.0.clone();
        Job::new(scope as u64, async move { dispatch(&target, &method, Arguments::parse(&arguments)?).await })
    }
}

async fn dispatch(target: &Target, method: &str, mut given: Arguments) -> Result<Json> {
    match (target, method) {
        (Target::Store(store), _) => of_store(store, method, given).await,
        (Target::Session(session), _) => of_session(session, method, given).await,
        (Target::Table(store, name), "location") => {
            plain(store.ops().resolve(&store.table(name, None).await?.location))
        }
        (Target::Table(store, name), "aggregate") => {
            let expressions: Vec<String> = given.take("expressions")?;
            answered(store.aggregate(name, &expressions, given.take("partitions")?).await, given)
        }
        (Target::Lock(store, held), "release") => match held.take() {
            Some(lock) => plain(store.release(lock).await?),
            None => plain(()),
        },
        _ => Err(unknown_method(method)),
    }
}

fn plain(result: impl Serialize) -> Result<Json> {
    Ok(json!(result))
}

/// With the facts that JavaScript shows without asking.
fn handle(target: Target, facts: impl Serialize) -> Result<Json> {
    port().keep(Handle(Rc::new(target)));
    plain(facts)
}

async fn of_store(store: &Store, method: &str, mut given: Arguments) -> Result<Json> {
    let table = |TableInfo { name, .. }| handle(Target::Table(store.clone(), name.clone()), name);
    let session = |session| handle(Target::Session(Box::new(session)), ());
    let lock = |id| handle(Target::Lock(store.clone(), Some(id).into()), id);
    match method {
        "createTable" => match given.take("createTable")? {
            CreateTable { adopt: true, .. } => {
                Err(Error::invalid("adopt reads Parquet files, which txnstore-wasm cannot"))
            }
            definition => table(store.ops().create_table(definition).await?),
        },
        "table" => table(store.table(&given.text("name")?, None).await?),
        "renameTable" => plain(store.rename_table(&given.text("name")?, &given.text("newName")?).await?),
        "dropTable" => plain(store.drop_table(&given.text("name")?).await?),
        "transaction" => session(store.transaction(given.transaction_options()?).await?),
        "read" => session(store.read(given.take("tables")?, given.take("asOf")?).await?),
        "locked" => {
            let table = given.text("table")?;
            lock(store.locked(&table, given.take("type")?, given.take("partition")?, given.timeout()?).await?)
        }
        "mutex" => lock(store.mutex(&given.text("key")?, given.timeout()?).await?),
        "maintain" => plain(maintain(store, given.take("retentionMs")?).await?),
        "check" => {
            let look = async |table: &TableInfo, directory: &Directory, file: &DataFile| {
                files::problem_with(store.ops().resolve(&join(&table.location, &directory.path_of(file))), file).await
            };
            plain(store.check(look).await?)
        }
        "close" => plain(store.close().await),
        _ => Err(unknown_method(method)),
    }
}

async fn of_session(session: &Session<Connection>, method: &str, mut given: Arguments) -> Result<Json> {
    match method {
        "txnId" => plain(session.txn_id().await?),
        "commitNumber" => plain(session.commit_number().await?),
        "commit" => plain(session.commit().await?),
        "abort" => plain(session.abort().await?),
        "finish" => plain(session.finish().await?),
        "close" => plain(session.close().await?),
        _ => of_table_in(session, &given.text("table")?, method, given).await,
    }
}

async fn of_table_in(session: &Session<Connection>, table: &str, method: &str, mut given: Arguments) -> Result<Json> {
    match method {
        "schema" => plain(session.table_info(table).await?.schema),
        "files" => plain(session.files(table, given.take("partitions")?).await?),
        "partitions" => plain(session.partitions(table).await?),
        "validWriteIds" => plain(session.valid_write_ids(table).await?),
        "listStatistics" => plain(session.list_statistics(table).await?),
        "aggregate" => {
            let expressions: Vec<String> = given.take("expressions")?;
            answered(session.plan_aggregate(table, &expressions, given.take("partitions")?).await?.answers(), given)
        }
        "updateStatistics" => {
            plain(session.update_statistics(table, given.take("values")?, given.take("expect")?).await?)
        }
        "writeDir" => {
            let (partition, overwrite) = (given.take("partition")?, given.flag("overwrite")?);
            plain(session.write_dir(table, partition, overwrite, HandedOut::make).await?.path())
        }
        "addFiles" => plain(session.add_files(table, given.take("files")?, given.take("partition")?).await?),
        _ => Err(unknown_method(method)),
    }
}

fn answered(answers: Result<Answers>, mut given: Arguments) -> Result<Json> {
    match answers {
        Err(error) if error.kind() == ErrorKind::StatsUnavailable && given.remove("fallback").is_some() => {
            Err(error.about("txnstore-wasm cannot scan Parquet"))
        }
        answers => answers.map(typed_answers),
    }
}

async fn maintain(store: &Store, retention_ms: Option<u64>) -> Result<Maintenance> {
    let (mut report, mut reporter) = (Maintenance::default(), job::report);
    store.housekeep(&mut report).await?;
    let (wanted, progress) =
        (FindTablesToClean { retention_ms, ..Default::default() }, &mut Some(&mut reporter as Reporter));
    store
        .clean(wanted, progress, &mut report, async |garbage, report| files::delete(store.ops(), garbage, report).await)
        .await?;
    store.finish_maintenance(retention_ms, &mut report).await.map(|()| report)
}
