//! A store writes and deletes only in locations that it can prove are its own.
//!
//! Each location holds a mark with its owner's identity, and with how far the table had come when it
//! was last used. So neither a copy of the store nor an older state of its records passes for the owner.

pub(crate) mod marks;

use std::collections::BTreeSet;

use self::marks::{Mark, name_of};
use crate::access::checks;
use crate::catalog::locations;
use crate::compaction;
use crate::db::identity;
use crate::lifecycle::abort;
use crate::location::Location;
use crate::prelude::*;
use crate::records::{LIVE, OPEN_TXNS, Object, RETIRED, SCHEMAS, TABLES, Table, TableName, UNSETTLED};
use crate::statistics::managed;
use crate::txns::{debris, resolve, write_ids};

/// The owner of a location that is copied and moved with the records, whichever store holds it.
const ENCLOSING_STORE: &str = "inside";

/// A table that the caller may not write gives nothing, and the call that follows says why.
pub(crate) fn get_ownership(db: &Db, args: GetOwnership) -> Result<Vec<Ownership>> {
    let tables: Vec<_> = match args {
        GetOwnership { table: Some(name), txn_id, .. } => {
            let txn = txn_id.map(|id| OPEN_TXNS.get(db, id)).transpose()?.flatten();
            resolve::even_if_lost(db, &TableName::parse(&name)?, txn.as_ref())?.into_iter().collect()
        }
        GetOwnership { table_id: Some(id), .. } => TABLES.get(db, id)?.into_iter().collect(),
        GetOwnership { location: Some(location), .. } => table_at(db, &location)?.into_iter().collect(),
        GetOwnership { job: Some(job), .. } => match compaction::table_and_txn(db, job)? {
            Some((table, _)) => vec![TABLES.expect(db, table)?],
            None => Vec::new(),
        },
        _ => {
            checks::store(db, Privilege::Admin)?;
            TABLES.all(db).value_list()?
        }
    };
    let mut found = Vec::new();
    for table in tables {
        let has_files = table.is_managed() && (!table.is_dropped || table.deletes_files_when_dropped());
        if has_files && Object::of(&table).allows(db, Privilege::Modify)? {
            found.push(ownership_of(db, &table)?);
        }
    }
    Ok(found)
}

fn table_at(db: &Db, location: &str) -> Result<Option<Table>> {
    Ok(locations::holding(db, &format!("{location}/"))?.filter(|table| table.location == location))
}

fn ownership_of(db: &Db, table: &Table) -> Result<Ownership> {
    let store = identity::current(db)?;
    let (id, enclosing) = (format!("{:016x}", store.id), ENCLOSING_STORE.to_owned());
    let has_made = store.has_made(table.created_ms);
    let is_inside = table.is_inside() && (has_made || !is_linked_outside(db, table));
    let is_beside_records = is_inside && db.place.as_ref().is_none_or(|place| place.holds_files);
    // A move takes the records away from a relative location, or back to it.
    let owners = match (is_inside, is_beside_records) {
        (true, true) => vec![enclosing, id],
        (true, false) if store.is_original => vec![id, enclosing],
        _ => vec![id],
    };
    let created = SCHEMAS.under(db, (table.id,)).keys().next().transpose()?.map_or(0, |(_, commit)| commit);
    Ok(Ownership {
        table_id: table.id,
        table: table.name.to_string(),
        location: table.location.clone(),
        is_dropped: table.is_dropped,
        owners,
        owns_unmarked: is_beside_records || (is_inside && store.is_original) || has_made,
        last_write_id: write_ids::last(db, table.id)?,
        last_commit: created.max(managed::totals(db, table.id)?.changed_at),
    })
}

/// A copy of the store has the link, and shares the files behind it with the original.
fn is_linked_outside(db: &Db, table: &Table) -> bool {
    db.place.as_ref().filter(|place| place.holds_files).is_some_and(|place| {
        let real = db.host.stored_location(&format!("{}/{}", place.path, table.location));
        !real.is_ok_and(|real| Location::of(&real) == Location::Inside)
    })
}

/// The records' half of a claim. The host then replaces the marks.
pub(crate) fn claim_location(db: &mut Db, args: ClaimLocation) -> Result<Option<ClaimedLocation>> {
    let Some(table) = table_at(db, &args.location)?.filter(Table::is_managed) else {
        return Err(Error::new(ErrorKind::NotFound, format!("no managed table is in {}", quoted(&args.location))));
    };
    let found = args.found.ok_or_else(|| Error::invalid("claim needs a host that can look at the location"))?;
    let before = ownership_of(db, &table)?;
    match before.standing(&found.marks, &found.directories) {
        marks::Standing::Owner | marks::Standing::Unmarked => return Ok(None),
        // The cleaner would then delete a table that someone is using.
        marks::Standing::Behind if table.is_dropped => return Ok(None),
        marks::Standing::Behind | marks::Standing::Stranger => {}
    }

    // What is unfinished here may have committed for the former owner, so it must not be cleaned.
    for txn in writers_of(db, &table)? {
        abort::abort_because(db, txn, "its table's location was claimed")?;
    }
    debris::forget_table(db, table.id)?;

    // No name that is there is given again. One more puts a former owner of the same identity behind.
    let names: Vec<_> = found.directories.iter().filter_map(|path| name_of(path)).collect();
    let marked = found.marks.iter().filter_map(|name| Mark::parse(name)).map(|mark| mark.write_id());
    let highest = names.iter().map(|name| name.high).chain(marked).fold(before.last_write_id, u64::max);
    let last_txn = names.iter().filter_map(|name| name.compacted_by).fold(TxnId(db.counters.txn), TxnId::max);
    if highest.max(last_txn.0) > limits::LARGEST_COUNT {
        return Err(Error::invalid(format!("a name in {} holds an id that no store gave", quoted(&table.location))));
    }
    write_ids::skip_to(db, table.id, highest + 1)?;
    db.counters.txn = last_txn.0;

    let known = known_directories(db, &table)?;
    let left = found.directories.into_iter().filter(|path| !known.contains(path)).collect();
    log!(db, INFO, "claimed the location of {}", table.name);
    Ok(Some(ClaimedLocation { ownership: ownership_of(db, &table)?, left }))
}

fn writers_of(db: &Db, table: &Table) -> Result<BTreeSet<TxnId>> {
    let mut writers = BTreeSet::new();
    for entry in UNSETTLED.under(db, (table.id,)).iter() {
        writers.insert(entry?.1.txn);
    }
    for entry in OPEN_TXNS.all(db).iter() {
        let (id, txn) = entry?;
        if txn.compaction.is_some() && txn.tables == Some(vec![table.id]) {
            writers.insert(id);
        }
    }
    Ok(writers)
}

fn known_directories(db: &Db, table: &Table) -> Result<BTreeSet<String>> {
    let live = LIVE.under(db, (table.id,)).iter();
    let live = live.map(|entry| entry.map(|((_, partition, _), segment)| segment.name.path(&partition)));
    let retired = RETIRED.under(db, (table.id,)).iter();
    let retired = retired.map(|entry| entry.map(|((_, _, partition, _), old)| old.segment.name.path(&partition)));
    live.chain(retired).collect()
}
