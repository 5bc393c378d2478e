//! Ending those who have stopped sending heartbeats, or whose process has died.

use std::collections::BTreeMap;

use super::abort::abort;
use crate::locks;
use crate::locks::heartbeats::Owner;
use crate::prelude::*;
use crate::records::{Cursor, HEARTBEATS, OPEN_TXNS};

/// Ends it if it has timed out, its process has died, or its user may no longer keep it.
pub(crate) fn expire(db: &mut Db, owner: Owner) -> Result<bool> {
    let Some(why) = owner.lapse(db)? else { return Ok(false) };
    match owner {
        Owner::Txn(id) => {
            let txn = OPEN_TXNS.expect(db, id)?;
            abort(db, &txn, Error::new(ErrorKind::TxnAborted, why).with("last_heartbeat_ms", txn.heartbeat_ms))?;
        }
        Owner::Lock(id) => {
            log!(db, INFO, "released {id}: {why}");
            locks::queue::release(db, id)?;
        }
    }
    Ok(true)
}

fn expire_each(db: &mut Db, mut owners: Vec<Owner>) -> Result<usize> {
    // Youngest first, so that none is granted a lock that an older one is losing.
    owners.sort_by(|a, b| b.cmp(a));
    owners.into_iter().try_fold(0, |ended, owner| Ok(ended + usize::from(expire(db, owner)?)))
}

pub(crate) fn expire_silent(db: &mut Db, limit: usize) -> Result<usize> {
    let silent =
        HEARTBEATS.all(db).before((db.now.saturating_sub(db.settings.txn_timeout_ms), 0, 0)).keys().take(limit);
    let silent = silent.map(|key| key.map(Owner::from_key)).collect::<Result<_>>()?;
    expire_each(db, silent)
}

/// Asks the host once for each process.
fn has_died(db: &Db, is_alive: &mut BTreeMap<OpenerId, bool>, opener: Option<OpenerId>) -> bool {
    opener.is_some_and(|opener| !*is_alive.entry(opener).or_insert_with(|| db.host.is_alive(opener)))
}

/// Ends those whose processes have died, and counts them.
pub(crate) fn expire_dead(db: &mut Db, cursor: Cursor, ended: &mut u64) -> Result<Option<Cursor>> {
    let (mut is_alive, mut dead) = (BTreeMap::new(), Vec::new());
    let next = HEARTBEATS.walk(db, cursor, |db, key, opener| {
        if has_died(db, &mut is_alive, opener) {
            dead.push(Owner::from_key(key));
        }
        Ok(())
    })?;
    *ended += expire_each(db, dead)? as u64;
    Ok(next)
}

pub(crate) fn perform_time_outs(db: &mut Db) -> Result<()> {
    let (mut is_alive, mut lapsed) = (BTreeMap::new(), Vec::new());
    for entry in HEARTBEATS.all(db).iter() {
        let (key, opener) = entry?;
        let is_dead = has_died(db, &mut is_alive, opener);
        if (is_dead || db.is_older(key.0, db.settings.txn_timeout_ms))
            && (lapsed.len() as u64) < db.settings.timeout_batch
        {
            lapsed.push(Owner::from_key(key));
        }
    }
    expire_each(db, lapsed).map(drop)
}
