//! What a read-only opener may ask. It opens snapshots, and ends only those.

use std::collections::{BTreeSet, VecDeque};
use std::sync::Mutex;

use crate::error::{Error, Result};
use crate::fork::between_forks;
use crate::ids::TxnId;
use crate::operations::{Call, Connection, Request, Response};
use crate::sync::lock;

/// A heartbeat or a close may still name a snapshot that another thread has just ended.
const REMEMBERED: usize = 1024;

/// Locked only between forks.
#[derive(Default)]
pub(super) struct ReadOnly(Mutex<OwnSnapshots>);

#[derive(Default)]
struct OwnSnapshots {
    open: BTreeSet<TxnId>,
    lately_ended: VecDeque<TxnId>,
}

impl OwnSnapshots {
    fn has(&self, id: &TxnId) -> bool {
        self.open.contains(id) || self.lately_ended.contains(id)
    }

    fn end(&mut self, id: TxnId) {
        self.lately_ended.extend(self.open.take(&id));
        if self.lately_ended.len() > REMEMBERED {
            self.lately_ended.pop_front();
        }
    }
}

impl ReadOnly {
    fn with_own<T>(&self, work: impl FnOnce(&mut OwnSnapshots) -> T) -> T {
        between_forks(|| work(&mut lock(&self.0)))
    }

    pub fn call(&self, store: &dyn Connection, call: Call) -> Result<Response> {
        call.request.require_read_only()?;
        let (named, ends) = match &call.request {
            Request::commit(args) => (vec![args.txn_id], true),
            Request::abort_txn(args) => (vec![args.txn_id], true),
            Request::abort_txns(args) => (args.txn_ids.clone(), true),
            Request::keep_alive(args) => (args.txn_ids.clone(), false),
            _ => (Vec::new(), false),
        };
        if !named.is_empty() && !self.with_own(|own| named.iter().all(|id| own.has(id))) {
            return Err(Error::read_only());
        }
        let response = store.call(call);
        let is_over = response.as_ref().map_or_else(|error| error.kind().is_txn_over(), |_| true);
        if let Ok(Response::begin(begun)) = &response {
            self.with_own(|own| own.open.insert(begun.txn_id));
        } else if ends && is_over {
            self.with_own(|own| named.into_iter().for_each(|id| own.end(id)));
        }
        response
    }
}
