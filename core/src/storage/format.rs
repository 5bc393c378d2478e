//! The format version, which is the one record that every release can read.

use super::{Changes, View};
use crate::error::{Error, ErrorKind, Result};

/// The version of the stored format that this release writes.
pub const FORMAT_VERSION: u32 = 2;

pub(crate) const KEY: &[u8] = b"\0txnstore";

/// How far an upgrade has come, while one is unfinished. It starts empty.
pub(crate) const UPGRADE_KEY: &[u8] = b"\0upgrade";

/// The contents of a new store.
pub fn stamp() -> Changes {
    Changes::from([(KEY.to_vec(), Some(FORMAT_VERSION.to_be_bytes().to_vec()))])
}

/// The first commit of an upgrade, after which older releases refuse the store. None of their
/// processes may have it open, since they look at the version only when they open it.
pub fn begin_upgrade() -> Changes {
    let mut changes = stamp();
    changes.insert(UPGRADE_KEY.to_vec(), Some(Vec::new()));
    changes
}

/// Whether the records are of an earlier version. Fails unless this release can open them.
pub fn is_older(view: &dyn View) -> Result<bool> {
    let stored = view.get(KEY)?.and_then(|bytes| <[u8; 4]>::try_from(bytes).ok());
    match stored.map(u32::from_be_bytes) {
        Some(version @ 1..=FORMAT_VERSION) => Ok(version < FORMAT_VERSION),
        Some(version) if version > FORMAT_VERSION => Err(too_new(version.into())),
        _ => Err(not_a_store()),
    }
}

/// Fails unless these are the records of a store that this release can open.
pub fn check(view: &dyn View) -> Result<()> {
    is_older(view).map(drop)
}

/// What opening gives while the upgrade has to wait.
pub fn in_use_by_older_release() -> Error {
    let message = format!(
        "it must be upgraded to format version {FORMAT_VERSION}, and a process of an older release has it open; \
         end that process first"
    );
    Error::new(ErrorKind::Unavailable, message)
}

pub(super) fn too_new(version: u64) -> Error {
    let message =
        format!("it has format version {version} and this release reads up to {FORMAT_VERSION}; upgrade txnstore");
    Error::invalid(message).with("format_version", version)
}

pub(super) fn not_a_store() -> Error {
    Error::new(ErrorKind::Corrupted, "it is not a txnstore store, or it is damaged")
}
