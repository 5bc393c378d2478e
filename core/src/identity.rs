//! The store's identity, by which it marks the locations that it owns.
//!
//! A copy has the same records, so the identity holds only in the place where it was given.
//! Anywhere else the store goes by another, and writes nothing to do so.

use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use twox_hash::XxHash64;

use crate::db::{Db, Shelf, Tag};
use crate::engine::Host;
use crate::error::Result;
use crate::storage::{Place, Storage};

const IDENTITY: Shelf<(), Identity> = Shelf::new(Tag::Identity);

const PATIENCE: Duration = Duration::from_secs(30);

#[derive(Default, Serialize, Deserialize)]
struct Identity {
    id: u64,
    place: Place,
}

/// The identity that a store has where it is now.
pub(crate) struct Current {
    pub id: u64,
    /// False if it may be a copy.
    pub is_original: bool,
}

pub(crate) fn current(db: &Db) -> Result<Current> {
    let Identity { id, place: given_in } = IDENTITY.get(db, ())?.unwrap_or_default();
    Ok(match db.place.as_deref() {
        Some(here) if here.is_same_as(&given_in) => Current { id, is_original: true },
        here => {
            let object = here.map_or("", |here| &here.object);
            Current { id: XxHash64::oneshot(id, object.as_bytes()), is_original: false }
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
        if !IDENTITY.contains(&db, ())? {
            IDENTITY.put(&mut db, (), &Identity { id: u64::from_le_bytes(id), place: Place::clone(place) });
        }
        Ok(db.into_changes())
    })
}

/// Has the store keep the identity that it has here once it is in `place`.
pub(crate) fn carry_to(db: &mut Db, place: Place) -> Result<()> {
    if IDENTITY.contains(db, ())? {
        let id = current(db)?.id;
        IDENTITY.put(db, (), &Identity { id, place });
    }
    Ok(())
}

/// For a backup, which gets its own when it is first opened.
#[cfg(unix)]
pub(crate) fn forget(db: &mut Db) {
    IDENTITY.remove(db, ());
}
