//! What must hold among the records of locks.

use super::blockers::Blockers;
use super::heartbeats::Owner;
use super::scopes;
use crate::db::Findings;
use crate::prelude::*;
use crate::records::{HEARTBEATS, LOCK_QUEUE, LOCKS, LockRequest, OPEN_TXNS, PARKED, TXN_LOCKS};

pub(crate) fn check(db: &Db, findings: &mut Findings) -> Result<()> {
    let requests = LOCKS.all(db).value_list()?;
    let components = requests.iter().map(LockRequest::listed_components).sum();
    findings.compare_counts("lock components", components, db.counters.lock_components);
    let places = requests.iter().flat_map(|request| {
        scopes::entries(&request.components).into_iter().map(|(scope, code)| (scope.to_string(), code, request.id))
    });
    findings.compare_index("locked names", LOCK_QUEUE.all(db).keys(), places)?;
    findings.compare_index(
        "waiters",
        PARKED.all(db).keys(),
        requests.iter().filter_map(|request| Some((request.parked_on?, request.id))),
    )?;
    let of_txns = requests.iter().filter_map(|request| Some(((request.txn?, request.id), request.parked_on.is_none())));
    findings.compare_index("transactions' locks", TXN_LOCKS.all(db).iter(), of_txns)?;

    let open = OPEN_TXNS.all(db).to_vec()?.into_iter().map(|(id, txn)| Owner::Txn(id).key(txn.heartbeat_ms));
    let alone = requests.iter().filter(|request| request.txn.is_none());
    let beats = open.chain(alone.map(|request| request.owner().key(request.heartbeat_ms)));
    findings.compare_index("heartbeats", HEARTBEATS.all(db).keys(), beats)?;

    for request in &requests {
        if request.owner().pulse(db)?.is_none() {
            findings.add(format_args!("{request} has outlived its transaction"));
        }
        match (request.parked_on, Blockers::of(db, request).nearest()?) {
            (None, Some(blocker)) if LOCKS.expect(db, blocker)?.parked_on.is_none() => {
                findings.add(format_args!("{request} is held together with {blocker}, which conflicts with it"));
            }
            (Some(blocker), _) if !LOCKS.contains(db, blocker)? => {
                findings.add(format_args!("{request} waits for {blocker}, which is gone"));
            }
            (Some(_), None) => findings.add(format_args!("{request} waits, with nothing in its way")),
            _ => {}
        }
    }
    Ok(())
}
