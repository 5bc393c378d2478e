//! The store's identity, by which it marks the locations that it owns.
//!
//! A copy has the same records, so the identity holds only in the place where it was given.
//! Anywhere else the store goes by another, and writes nothing to do so.

use std::sync::Arc;
use std::time::Duration;

use twox_hash::XxHash64;

use super::Db;
use crate::error::Result;
use crate::host::Host;
use crate::records::{IDENTITY, Identity, Place};
use crate::storage::Storage;

const PATIENCE: Duration = Duration::from_secs(30);

/// The identity that a store has where it is now.
pub(crate) struct Current {
    pub id: u64,
    /// False if it may be a copy.
    pub is_original: bool,
    own_since_ms: u64,
}

impl Current {
    /// Whether a table of this age was made by this very store, and not by one that it is a copy of.
    pub fn has_made(&self, created_ms: u64) -> bool {
        self.is_original && created_ms >= self.own_since_ms
    }
}

pub(crate) fn current(db: &Db) -> Result<Current> {
    let Identity { id, place: given_in, own_since_ms } = IDENTITY.get(db, ())?.unwrap_or_default();
    Ok(match db.place.as_deref() {
        Some(here) if here.is_same_as(&given_in) => Current { id, is_original: true, own_since_ms },
        here => {
            let object = here.map_or("", |here| &here.object);
            Current { id: XxHash64::oneshot(id, object.as_bytes()), is_original: false, own_since_ms }
        }
    })
}

pub(crate) fn is_missing(db: &Db) -> Result<bool> {
    Ok(db.place.is_some() && !IDENTITY.contains(db, ())?)
}

/// For a store that is new, or that was made by a host or a release that knows no places.
pub(crate) fn give(storage: &dyn Storage, host: &dyn Host, place: &Arc<Place>) -> Result<()> {
    let mut id = [0; 8];
    host.fill_random(&mut id)?;
    storage.write(PATIENCE, &mut |view| {
        let mut db = Db::new(view, host, Arc::default())?;
        db.place = Some(place.clone());
        give_if_missing(&mut db, u64::from_le_bytes(id))?;
        Ok(db.into_changes())
    })
}

pub(crate) fn give_if_missing(db: &mut Db, id: u64) -> Result<()> {
    if let Some(place) = db.place.as_deref().cloned()
        && !IDENTITY.contains(db, ())?
    {
        let own_since_ms = if db.counters.table > 0 { place.born_ms } else { 0 };
        IDENTITY.put(db, (), &Identity { id, place, own_since_ms });
    }
    Ok(())
}

/// Has the store keep the identity that it has here once it is in `place`, and own no more than it does here.
pub(crate) fn carry_to(db: &mut Db, place: Place) -> Result<()> {
    let here = current(db)?;
    let own_since_ms = if here.is_original { here.own_since_ms } else { u64::MAX };
    IDENTITY.put(db, (), &Identity { id: here.id, place, own_since_ms });
    Ok(())
}

/// Makes the store the original where it is now.
pub(crate) fn claim_place(db: &mut Db) -> Result<()> {
    if let Some(place) = db.place.as_deref().cloned() {
        let id = current(db)?.id;
        IDENTITY.put(db, (), &Identity { id, place, own_since_ms: 0 });
    }
    Ok(())
}

/// For a backup, which gets its own when it is first opened.
pub(crate) fn forget(db: &mut Db) {
    IDENTITY.remove(db, ());
}
