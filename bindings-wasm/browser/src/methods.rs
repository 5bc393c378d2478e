//! The handles' methods that touch no data file, by the names that `bindings-js` asks for.

use std::cell::Cell;
use std::rc::Rc;
use std::sync::Arc;

use serde::Serialize;
use serde_json::{Value as Json, json};
use txnstore_core::operations::{AsyncOps, TableInfo};
use txnstore_core::sessions::{Opener, Platform, Session};
use txnstore_core::{LockId, Reason, Result};
use txnstore_js::{Arguments, typed_answers, unknown_method};
use wasm_bindgen::prelude::*;

use crate::files::HandedOut;
use crate::job::{Job, port};
use crate::page::Connection;
use crate::parse;

type Store = Arc<Opener<Connection>>;

enum Target {
    Store(Store),
    Table(Store, String),
    Session(Box<Session<Connection>>),
    /// With whether it has yet to be released.
    Lock(Store, LockId, Cell<bool>),
}

/// For a handle that is collected. The keeper ends what it still holds.
impl Drop for Target {
    fn drop(&mut self) {
        match self {
            Self::Session(session) => session.abandon(),
            Self::Lock(store, lock, is_held) if is_held.get() => store.abandon_lock(*lock),
            Self::Store(_) | Self::Table(..) | Self::Lock(..) => {}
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

    /// One that a data call has sent from the second module. If it `opens` a session, its job gives that handle.
    #[wasm_bindgen(js_name = startStep)]
    pub fn start_step(&self, name: String, arguments: String, scope: f64, opens: bool) -> Job {
        let target = self.0.clone();
        let work = async move {
            match (&*target, parse(&arguments)?) {
                (Target::Store(store), given) if opens => {
                    handle(Target::Session(Box::new(store.open_step(&name, given).await?)), ())
                }
                (Target::Store(store), given) => store.step(&name, given).await,
                (Target::Session(session), given) => session.step(&name, given).await,
                _ => Err(unknown_method(&name)),
            }
        };
        Job::new(scope as u64, work).for_step()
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
            store.aggregate(name, given.take("expressions")?, given.take("partitions")?).await.map(typed_answers)
        }
        (Target::Lock(store, lock, is_held), "release") => match is_held.take() {
            true => plain(store.release(*lock).await?),
            false => plain(()),
        },
        (Target::Lock(store, lock, _), "check") => plain(store.check(*lock).await?),
        _ => Err(unknown_method(method)),
    }
}

fn plain(result: impl Serialize) -> Result<Json> {
    Ok(json!(result))
}

/// Only the second module can look for primary keys, so JavaScript has that make the commit.
fn unless_put_off(commit: Result<impl Serialize>) -> Result<Json> {
    match commit {
        Err(error) if error.is(Reason::UncheckedKeys) => plain("putOff"),
        outcome => plain(outcome?),
    }
}

/// With the facts that JavaScript shows without asking.
fn handle(target: Target, facts: impl Serialize) -> Result<Json> {
    port().keep(Handle(Rc::new(target)));
    plain(facts)
}

async fn of_store(store: &Store, method: &str, mut given: Arguments) -> Result<Json> {
    let table = |TableInfo { name, .. }| handle(Target::Table(store.clone(), name.clone()), name);
    let session = |session| handle(Target::Session(Box::new(session)), ());
    let lock = |id| handle(Target::Lock(store.clone(), id, true.into()), id);
    match method {
        "createTable" => table(store.ops().create_table(given.take("createTable")?).await?),
        "table" => table(store.table(&given.text("name")?, None).await?),
        "renameTable" => plain(store.rename_table(&given.text("name")?, &given.text("newName")?).await?),
        "dropTable" => plain(store.drop_table(&given.text("name")?).await?),
        "transaction" => session(store.transaction(given.transaction_options()?).await?),
        "read" => session(store.read(given.take("tables")?, given.when()?).await?),
        "locked" => {
            let table = given.text("table")?;
            lock(store.locked(&table, given.take("type")?, given.take("partition")?, given.lock_options()?).await?)
        }
        "mutex" => lock(store.mutex(&given.text("key")?, given.lock_options()?).await?),
        "close" => plain(store.close().await),
        _ => Err(unknown_method(method)),
    }
}

async fn of_session(session: &Session<Connection>, method: &str, mut given: Arguments) -> Result<Json> {
    match method {
        "txnId" => plain(session.txn_id().await?),
        "commitNumber" => plain(session.commit_number().await?),
        "commit" => unless_put_off(session.commit().await),
        "abort" => plain(session.abort().await?),
        "finish" => unless_put_off(session.finish().await),
        "close" => plain(session.close().await?),
        "letGo" => {
            session.let_go().await;
            plain(())
        }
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
            let plan = session.plan_aggregate(table, given.take("expressions")?, given.take("partitions")?).await?;
            plan.answers().map(typed_answers)
        }
        "updateStatistics" => {
            plain(session.update_statistics(table, given.take("values")?, given.take("expect")?).await?)
        }
        "updatePartitionStatistics" => {
            plain(session.update_partition_statistics(table, given.take("values")?, given.take("expect")?).await?)
        }
        "writeDir" => {
            let (partition, overwrite) = (given.take("partition")?, given.flag("overwrite")?);
            plain(session.write_dir(table, partition, overwrite, HandedOut::make).await?.path())
        }
        "addFiles" => plain(session.add_files(table, given.take("files")?, given.take("partition")?).await?),
        _ => Err(unknown_method(method)),
    }
}
