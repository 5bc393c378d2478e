//! What volumes share that hold whole files under URLs, and have neither directories nor renames.

use std::path::PathBuf;

use txnstore_core::Result;
use txnstore_core::location::join;

use super::{EMPTY_MARKER, Placement, Removed};
use crate::parallel;

/// Requests in flight.
pub(super) const AT_ONCE: usize = 8;

/// A file to be made.
pub(super) struct Transfer {
    pub from: Origin,
    pub to: String,
}

pub(super) enum Origin {
    /// A draft, or none for an empty file.
    Local(Option<PathBuf>),
    Url(String),
}

pub(super) fn transfers(placements: &[Placement], url_of: impl Fn(&str) -> String) -> Vec<Transfer> {
    let mut transfers = Vec::new();
    for Placement { directory, draft, written, carried, .. } in placements {
        let mut add = |from, name: &str| transfers.push(Transfer { from, to: url_of(&join(directory, name)) });
        if let Some(draft) = draft {
            written.iter().for_each(|name| add(Origin::Local(Some(draft.join(name))), name));
        }
        carried.iter().for_each(|(from, name)| add(Origin::Url(url_of(from)), name));
        if written.is_empty() && carried.is_empty() {
            add(Origin::Local(None), EMPTY_MARKER);
        }
    }
    transfers
}

pub(super) fn remove_each(paths: &[String], remove: impl Fn(&String) -> Result<Removed> + Sync) -> Result<Removed> {
    let mut removed = Removed::default();
    parallel::map(paths, AT_ONCE, remove)?.into_iter().for_each(|more| removed += more);
    Ok(removed)
}
