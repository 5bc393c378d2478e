//! Opening transactions.

use super::{locking, timeouts};
use crate::catalog::{lookup, schemas};
use crate::locks::heartbeats::{self, Owner};
use crate::prelude::*;
use crate::records::{Charge, Component, Holder, LockRequest, OPEN_TXNS, Quota, Table, TableName, Txn};
use crate::txns::{history, outcomes, pins, uncreated};

pub(crate) fn open(db: &mut Db, holder: Holder, tables: Option<Vec<TableId>>) -> Result<Txn> {
    let limit = db.settings.max_open_txns;
    // Those that have timed out give up their places.
    while db.counters.open_txns >= limit && timeouts::expire_silent(db, 1)? > 0 {}
    if db.counters.open_txns >= limit {
        let message = format!("max_open_txns allows {limit} open transactions; end some, or raise it");
        return Err(Error::new(ErrorKind::LimitExceeded, message).with("limit", limit));
    }
    db.counters.txn += 1;
    db.counters.open_txns += 1;
    let (id, snapshot) = (TxnId(db.counters.txn), db.counters.commit);
    let txn = Txn {
        id,
        snapshot,
        holder,
        started_ms: db.now,
        heartbeat_ms: db.now,
        tables,
        compaction: None,
        is_historic: false,
        has_sent_figures: false,
    };
    if let Some(user) = &txn.holder.owner {
        charge(db, user, &txn)?;
    }
    OPEN_TXNS.put(db, id, &txn);
    heartbeats::schedule(db, Owner::Txn(id), &txn.holder);
    pins::pin(db, &txn);
    log!(db, DEBUG, "opened {id} at commit {snapshot}");
    Ok(txn)
}

fn charge(db: &mut Db, user: &str, txn: &Txn) -> Result<()> {
    // An abort cannot be refused, so the room for one is found now.
    Quota::Aborts.make_room(db, user, 1, outcomes::forget_if_clean)?;
    Quota::Aborts.require_room(db, user, 1)?;
    if let Some(tables) = txn.tables.as_ref().filter(|tables| !tables.is_empty()) {
        Quota::DeclaredTables.take(db, user, txn.id.0, Charge::of(tables.len()))?;
    }
    Quota::Txns.take(db, user, txn.id.0, Charge::of(1))
}

fn parse_names(names: &[String]) -> Result<Vec<TableName>> {
    limits::check_count("tables", names.len(), limits::TABLES_IN_TXN)?;
    names.iter().map(|name| TableName::parse(name)).collect()
}

pub(crate) fn open_txns(db: &mut Db, args: OpenTxns) -> Result<Vec<TxnId>> {
    let (count, limit) = (args.count.unwrap_or(1), db.settings.max_open_batch);
    if count == 0 {
        return Err(Error::invalid("count must be at least 1"));
    }
    if count > limit {
        let message = format!("max_open_batch allows {limit} transactions in one call, not {count}");
        return Err(Error::new(ErrorKind::LimitExceeded, message).with("limit", limit));
    }
    let holder = Holder::new(db, args.user, args.host, None, None)?;
    let tables = args.tables.map(|names| uncreated::intern_all(db, &parse_names(&names)?)).transpose()?;
    (0..count).map(|_| Ok(open(db, holder.clone(), tables.clone())?.id)).collect()
}

pub(crate) fn begin(db: &mut Db, args: Begin) -> Result<Begun> {
    if args.as_of.is_some() && args.lock.is_some() {
        return Err(Error::invalid("a snapshot of the past takes no lock"));
    }
    let snapshot = args.as_of.map_or(Ok(db.counters.commit), |as_of| history::resolve(db, as_of))?;
    let find = |names: &Vec<String>| {
        parse_names(names)?.iter().map(|name| lookup::as_of(db, name, snapshot)).collect::<Result<Vec<Table>>>()
    };
    let tables = args.tables.as_ref().map(find).transpose()?;
    let mut components = Vec::new();
    match (args.lock, &tables) {
        (Some(lock_type), Some(tables)) => {
            for table in tables {
                let selection = schemas::latest(db, table.id)?.partitioning(table).select(args.partitions.as_ref())?;
                components.extend(Component::covering(&table.name, &selection, lock_type));
            }
        }
        (Some(_), None) => return Err(Error::invalid("lock needs tables, to say what is locked")),
        (None, _) if args.partitions.is_some() => {
            return Err(Error::invalid("partitions narrows a lock, and none is asked for"));
        }
        (None, _) => {}
    }
    let holder = Holder::new(db, None, None, args.label, args.scope)?;
    let txn = open(db, holder, tables.map(|tables| tables.iter().map(|table| table.id).collect()))?;
    if args.as_of.is_some() {
        pins::move_snapshot(db, Txn { is_historic: true, ..txn.clone() }, snapshot);
    }
    let request = LockRequest { takes_snapshot: true, ..LockRequest::new(Some(txn.id), txn.holder, components) };
    let lock = (!request.components.is_empty()).then(|| locking::request(db, request)).transpose()?;
    Ok(Begun { txn_id: txn.id, snapshot, lock })
}
