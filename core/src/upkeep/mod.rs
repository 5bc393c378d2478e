//! Looking after a store: compacting, cleaning, erasing, expiring, checking, and its settings.

pub(crate) mod backup;
pub(crate) mod check;
pub(crate) mod compacting;
mod erasure;
pub(crate) mod garbage;
pub(crate) mod held_back;
pub(crate) mod housekeeping;
pub(crate) mod settings;
