//! Taking over the locations of a store that cannot prove that they are its own.

use schemars::JsonSchema;
use serde::Serialize;
use txnstore_core::Result;
use txnstore_core::location::join;
use txnstore_core::operations::{ClaimLocation, GetOwnership};

use crate::Store;

/// What [`Store::claim`] took over.
#[derive(Clone, Debug, Default, PartialEq, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Claim {
    /// The tables that could only be read before.
    pub tables: Vec<String>,
    /// The directories in their locations that this store has no record of. It never reads or deletes them.
    pub left: Vec<String>,
}

pub(crate) fn claim(store: &Store) -> Result<Claim> {
    let mut claim = Claim::default();
    for table in store.ops().get_ownership(GetOwnership::default())? {
        txnstore_core::interrupt::check()?;
        let location = ClaimLocation { location: table.location.clone(), ..Default::default() };
        if let Some(claimed) = store.ops().claim_location(location)? {
            claim.left.extend(claimed.left.iter().map(|path| store.resolve(&join(&table.location, path))));
            claim.tables.push(table.table);
        }
    }
    // Last, since it makes every location that is still unmarked pass for the store's.
    store.ops().claim_place().map(|()| claim)
}
