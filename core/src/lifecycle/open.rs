//! Opening transactions.

use super::{locking, timeouts};
use crate::catalog::{lookup, schemas};
use crate::locks::heartbeats::{self, Owner};
use crate::prelude::*;
use crate::records::{Charge, Component, Holder, LockRequest, OPEN_TXNS, OpenedBy, Quota, Table, TableName, Txn};
use crate::segments::changes;
use crate::txns::past::Moment;
use crate::txns::{outcomes, pins, resolve, tags, uncreated};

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
        opened_by: OpenedBy::default(),
        changes_until: None,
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
    let tables = args.tables.map(|names| uncreated::intern_all(db, &TableName::parse_all(&names)?)).transpose()?;
    (0..count).map(|_| Ok(open(db, holder.clone(), tables.clone())?.id)).collect()
}

pub(crate) fn begin(db: &mut Db, args: Begin) -> Result<Begun> {
    if args.as_of.is_some() || args.tag.is_some() || args.changes.is_some() {
        return begin_in_the_past(db, args);
    }
    let snapshot = db.counters.commit;
    let find = |names: &Vec<String>| {
        TableName::parse_all(names)?.iter().map(|name| lookup::require(db, name)).collect::<Result<Vec<Table>>>()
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
        (None, _) if args.partitions.is_some() => return Err(Error::invalid(NARROWS_NO_LOCK)),
        (None, _) => {}
    }
    let holder = Holder::new(db, None, None, args.label, args.scope)?;
    let txn = open(db, holder, tables.map(|tables| tables.iter().map(|table| table.id).collect()))?;
    let request = LockRequest { takes_snapshot: true, ..LockRequest::new(Some(txn.id), txn.holder, components) };
    let lock = (!request.components.is_empty()).then(|| locking::request(db, request)).transpose()?;
    Ok(Begun { txn_id: txn.id, snapshot, lock })
}

const NARROWS_NO_LOCK: &str = "partitions narrows a lock, and none is asked for";

fn begin_in_the_past(db: &mut Db, args: Begin) -> Result<Begun> {
    if args.lock.is_some() {
        return Err(Error::invalid("a snapshot of the past takes no lock"));
    } else if args.partitions.is_some() {
        return Err(Error::invalid(NARROWS_NO_LOCK));
    }
    let (mut opened_by, mut changes_until) = (OpenedBy::Retention, None);
    let (snapshot, tables) = if let Some(range) = args.changes {
        let (table, (snapshot, until)) = (range.table_id, changes::open(db, range)?);
        changes_until = Some(until);
        (snapshot, Some(vec![table]))
    } else {
        let tag = args.tag.as_deref().map(|name| tags::require(db, name)).transpose()?;
        let moment = match (args.as_of, &tag) {
            (Some(as_of), None) => Moment::at(db, as_of)?,
            (None, Some(tag)) => Moment::at(db, AsOf::Commit(tag.commit))?,
            _ => return Err(Error::invalid("give as_of or tag, not both")),
        };
        let tagged = tag.and_then(|tag| tag.tables);
        let tables = match (&args.tables, args.table_id) {
            (Some(names), _) => Some(declared(moment.tables_named(db, names)?, tagged, args.tag)?),
            (None, Some(id)) => {
                let table = resolve::readable(db, id)?;
                moment.require_kept(db, &table.name, id)?;
                Some(declared(vec![table], tagged, args.tag)?)
            }
            (None, None) => tagged.map_or_else(|| moment.kept_tables(db), |tagged| Ok(Some(tagged)))?,
        };
        if tables.is_some() && args.tables.is_none() {
            opened_by = OpenedBy::SomeTables;
        } else if moment.has_tag_of_every_table(db)? {
            opened_by = OpenedBy::Tag;
        }
        (moment.commit, tables)
    };
    let txn = open(db, Holder::new(db, None, None, args.label, args.scope)?, tables)?;
    let txn_id = txn.id;
    pins::move_snapshot(db, Txn { is_historic: true, opened_by, changes_until, ..txn }, snapshot);
    Ok(Begun { txn_id, snapshot, lock: None })
}

/// A tag's other tables are refused even while the retention keeps them, or a program would work only for a day.
fn declared(tables: Vec<Table>, tagged: Option<Vec<TableId>>, tag: Option<String>) -> Result<Vec<TableId>> {
    match tables.iter().find(|table| tagged.as_ref().is_some_and(|tagged| !tagged.contains(&table.id))) {
        Some(Table { name, .. }) => {
            Err(Error::no_table(name, format!("the tag {} does not keep {name}", quoted(&tag.unwrap_or_default()))))
        }
        None => Ok(tables.iter().map(|table| table.id).collect()),
    }
}
