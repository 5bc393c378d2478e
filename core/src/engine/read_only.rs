//! An engine that cannot write keeps its snapshots in memory. No cleaner knows of them, so each read checks that
//! its snapshot is still whole.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use super::Engine;
use crate::db::{self, Db};
use crate::error::{Error, ErrorKind, Result};
use crate::ids::TxnId;
use crate::operations::{Call, Commit, Request, Response};
use crate::records::{OPEN_TXNS, Txn};
use crate::storage::catching_damage;
use crate::sync::lock;
use crate::txns;

/// The open ones, and how many there have been.
#[derive(Default)]
pub(super) struct Snapshots(Mutex<(Arc<BTreeMap<TxnId, Txn>>, u64)>);

impl Snapshots {
    pub fn open(&self) -> Arc<BTreeMap<TxnId, Txn>> {
        lock(&self.0).0.clone()
    }

    fn add(&self, txn: Txn) -> TxnId {
        let (open, count) = &mut *lock(&self.0);
        *count += 1;
        let id = TxnId(TxnId::FIRST_UNRECORDED.0 + *count);
        Arc::make_mut(open).insert(id, Txn { id, ..txn });
        id
    }

    fn end(&self, ids: &[TxnId]) -> Result<()> {
        if ids.iter().any(|id| !id.is_unrecorded()) {
            return Err(Error::read_only());
        }
        Arc::make_mut(&mut lock(&self.0).0).retain(|id, _| !ids.contains(id));
        Ok(())
    }
}

impl Engine {
    /// Its snapshots, for a host that keeps no engine between calls. Empty if it can write.
    pub fn save_snapshots(&self) -> Vec<u8> {
        let Some(snapshots) = &self.snapshots else { return Vec::new() };
        let (open, count) = &*lock(&snapshots.0);
        rmp_serde::to_vec(&(Vec::from_iter(open.values()), count)).expect("records encode into memory without fail")
    }

    /// Takes over what [`Self::save_snapshots`] gave.
    pub fn load_snapshots(&self, saved: &[u8]) -> Result<()> {
        if let Some(snapshots) = self.snapshots.as_ref().filter(|_| !saved.is_empty()) {
            let (open, count): (Vec<Txn>, u64) = db::decode(OPEN_TXNS.tag, saved)?;
            let mut by_id = BTreeMap::new();
            for txn in open {
                by_id.insert(txn.id, txn);
            }
            *lock(&snapshots.0) = (Arc::new(by_id), count);
        }
        Ok(())
    }

    /// For the writes that open and end snapshots.
    pub(super) fn write_in_memory(&self, snapshots: &Snapshots, call: Call) -> Result<Response> {
        match &call.request {
            Request::begin(_) => self.begin_in_memory(snapshots, &call),
            Request::commit(args) => {
                let txn_id = args.txn_id;
                let latest = |db: &Db| txns::require_open(db, txn_id).map(|_| db.counters.commit);
                let commit_number = self.read(&call.behalf, latest)?;
                snapshots.end(&[txn_id])?;
                Ok(Response::commit(Commit { txn_id, commit_number, rows: 0, inserted: 0, updated: 0, deleted: 0 }))
            }
            Request::abort_txn(args) => snapshots.end(&[args.txn_id]).map(Response::abort_txn),
            Request::abort_txns(args) => snapshots.end(&args.txn_ids).map(Response::abort_txns),
            Request::keep_alive(_) => Ok(Response::keep_alive(())),
            _ => Err(Error::read_only()),
        }
    }

    /// Runs the rule, and keeps nothing of what it wrote but the transaction.
    fn begin_in_memory(&self, snapshots: &Snapshots, call: &Call) -> Result<Response> {
        let mut answer = None;
        catching_damage(|| {
            self.storage.read(&mut |view| {
                let mut db = Db::new(view, &*self.host, self.caller.clone())?;
                self.introduce(&mut db, &call.behalf);
                call.behalf.require_token(&db)?;
                // The limit is on the records, which this takes no place in.
                db.counters.open_txns = 0;
                if let Response::begin(mut begun) = call.request.clone().apply(&mut db)? {
                    begun.txn_id = snapshots.add(OPEN_TXNS.expect(&db, begun.txn_id)?);
                    answer = Some(Response::begin(begun));
                }
                Ok(())
            })
        })?;
        answer.ok_or_else(|| Error::new(ErrorKind::Internal, "the storage skipped a read"))
    }
}
