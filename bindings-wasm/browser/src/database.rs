//! The store's file. It runs one operation at a time and keeps nothing between them but the open
//! database, so JavaScript can throw it away after a trap and lose nothing.

use std::sync::Arc;
use std::time::Duration;

use redb::StorageBackend;
use serde::Deserialize;
use serde_json::json;
use txnstore_core::operations::{Call, from_json};
use txnstore_core::storage::{Changes, Storage, StoreFile, View};
use txnstore_core::{Caller, Engine, Error, ErrorKind, Host, OpenerId, Result, Store, copy_records};
use wasm_bindgen::prelude::*;

use crate::host::{Bytes, World};
use crate::{backup, parse, thrown};

/// Who sent a call.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Sender {
    opener: OpenerId,
    user: Option<String>,
    acting_as: Option<String>,
    /// Only a read-only opener has these. It keeps them itself, so they outlive this owner.
    snapshots: Option<Vec<u8>>,
}

impl Sender {
    fn parse(json: &str) -> Result<Self> {
        from_json(parse(json)?)
    }
}

#[wasm_bindgen]
pub struct Database {
    storage: SharedStorage,
    world: Arc<World>,
}

#[wasm_bindgen]
impl Database {
    /// The store in these bytes, made if there are none.
    #[wasm_bindgen(constructor)]
    pub fn open(bytes: Bytes, world: World) -> Result<Self, String> {
        Self::over(&bytes, Arc::new(world)).map_err(thrown)
    }

    fn over(bytes: &Bytes, world: Arc<World>) -> Result<Self> {
        if bytes.len().is_ok_and(|size| size == 0) {
            let mut secret = [0; 8];
            world.fill_random(&mut secret)?;
            StoreFile::create(bytes.clone(), u64::from_le_bytes(secret))?;
        }
        let file = Arc::new(StoreFile::verified(|| bytes.clone())?);
        Ok(Self { storage: SharedStorage { file, world: world.clone(), is_read_only: false }, world })
    }

    /// Runs an operation. `request_id` is for one that brings none of its own.
    ///
    /// A read-only opener's write gives its result's text, and the snapshots that the opener has afterwards.
    pub fn call(
        &self,
        sender: &str,
        operation: &str,
        arguments: &str,
        request_id: Option<String>,
    ) -> Result<String, String> {
        let run = || {
            let (sender, mut call) = (Sender::parse(sender)?, Call::from_json(operation, parse(arguments)?)?);
            let changes_snapshots = sender.snapshots.is_some() && call.request.writes();
            call.request_id = call.request_id.or(request_id.filter(|_| call.request.takes_request_id()));
            let (store, engine) = self.store_for(sender)?;
            let result = store.ops().connection().call(call)?.to_json()?;
            Ok(if changes_snapshots { json!([result.to_string(), engine.save_snapshots()]) } else { result })
        };
        run().map(|json| json.to_string()).map_err(thrown)
    }

    /// Writes a backup's records to bytes that are empty, and lists the data files that belong with them.
    #[wasm_bindgen(js_name = copyRecords)]
    pub fn copy_records(&self, sender: &str, root: &str, into: Bytes) -> Result<String, String> {
        let run = || {
            let (source, copy) = (self.store_for(Sender::parse(sender)?)?.0, Self::over(&into, self.world.clone())?);
            let tables = copy_records(source.ops().connection(), &copy.storage, &*self.world)?;
            Ok(json!(Vec::from_iter(tables.into_iter().map(|table| backup::files_of(table, root)))).to_string())
        };
        run().map_err(thrown)
    }

    fn store_for(&self, Sender { opener, user, acting_as, snapshots }: Sender) -> Result<(Store, Arc<Engine>)> {
        let mut caller = Caller::default();
        (caller.opener, caller.user) = (Some(opener), user);
        let storage = SharedStorage { is_read_only: snapshots.is_some(), ..self.storage.clone() };
        let engine = Arc::new(Engine::new(storage, self.world.clone(), caller)?);
        engine.load_snapshots(&snapshots.unwrap_or_default())?;
        let store = Store::over(engine.clone());
        match acting_as {
            Some(user) => Ok((store.acting_as(&user)?, engine)),
            None => Ok((store, engine)),
        }
    }
}

/// An engine has one caller, and every tab is another.
#[derive(Clone)]
struct SharedStorage {
    file: Arc<StoreFile>,
    world: Arc<World>,
    is_read_only: bool,
}

impl Storage for SharedStorage {
    fn is_read_only(&self) -> bool {
        self.is_read_only
    }

    fn read(&self, work: &mut dyn FnMut(&dyn View) -> Result<()>) -> Result<()> {
        self.file.read(work)
    }

    fn write(&self, patience: Duration, work: &mut dyn FnMut(&dyn View) -> Result<Changes>) -> Result<()> {
        self.file.write(patience, work)
    }

    fn require_room(&self) -> Result<()> {
        if self.world.has_room() {
            return Ok(());
        }
        let message = "the browser's storage quota for this site is full, so nothing was written; \
                       make room, as maintain({ retentionMs: 0 }) may";
        Err(Error::new(ErrorKind::Io, message))
    }

    fn vacuum(&self, patience: Duration) -> Result<()> {
        self.file.vacuum(patience)
    }
}
