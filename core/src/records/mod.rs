//! All that is stored, as `docs/format.md` describes it. Nothing here is on the wire, and nothing that is can be named here.
//!
//! Values are MessagePack arrays, so a record evolves by gaining `#[serde(default)]` fields at its end, never by
//! reordering or removing any.

mod catalog;
mod compaction;
mod directory_name;
mod figures;
mod hive;
mod key;
mod locks;
mod names;
mod past;
mod segments;
mod shelves;
mod statistics;
mod store;
mod txns;
mod users;

pub(crate) use self::catalog::*;
pub(crate) use self::compaction::*;
pub(crate) use self::directory_name::*;
pub(crate) use self::figures::*;
pub(crate) use self::hive::*;
pub(crate) use self::key::*;
pub(crate) use self::locks::*;
pub(crate) use self::names::*;
pub(crate) use self::past::*;
pub(crate) use self::segments::*;
pub(crate) use self::shelves::*;
pub use self::statistics::Accuracy;
pub(crate) use self::statistics::*;
pub use self::store::Place;
pub(crate) use self::store::*;
pub(crate) use self::txns::*;
pub(crate) use self::users::*;
