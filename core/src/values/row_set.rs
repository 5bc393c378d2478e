//! Some rows of one file, by their places in it.

use std::fmt;

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use roaring::RoaringBitmap;
use serde::de::{self, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// A Roaring bitmap in its portable form, which in JSON is Base64.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct RowSet(RoaringBitmap);

impl RowSet {
    /// A file with more rows cannot have any marked as deleted.
    pub const MOST_ROWS: u64 = u32::MAX as u64;

    pub fn len(&self) -> u64 {
        self.0.len()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// In order, from this row on.
    pub fn from(&self, first: u64) -> impl Iterator<Item = u64> {
        self.0.range(first.min(Self::MOST_ROWS) as u32..).map(u64::from)
    }

    pub fn last(&self) -> Option<u64> {
        self.0.max().map(u64::from)
    }

    pub fn contains(&self, row: u64) -> bool {
        row.try_into().is_ok_and(|row| self.0.contains(row))
    }

    /// How many are before this row.
    pub fn count_before(&self, row: u64) -> u64 {
        row.checked_sub(1).map_or(0, |last| self.0.rank(last.min(Self::MOST_ROWS) as u32))
    }

    pub fn insert(&mut self, row: u64) {
        debug_assert!(row < Self::MOST_ROWS);
        self.0.insert(row as u32);
    }

    pub fn add(&mut self, other: &Self) {
        self.0 |= &other.0;
    }

    pub fn remove(&mut self, other: &Self) {
        self.0 -= &other.0;
    }
}

/// Some rows of a file, in whichever form is the shorter. The default is none.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum SomeRows {
    Only(RowSet),
    AllBut(RowSet),
}

impl Default for SomeRows {
    fn default() -> Self {
        Self::Only(RowSet::default())
    }
}

impl SomeRows {
    pub fn all() -> Self {
        Self::AllBut(RowSet::default())
    }

    pub fn contains(&self, row: u64) -> bool {
        match self {
            Self::Only(rows) => rows.contains(row),
            Self::AllBut(rows) => !rows.contains(row),
        }
    }

    /// How many they are in a file of so many rows.
    pub fn count_among(&self, all: Option<u64>) -> Option<u64> {
        match self {
            Self::Only(rows) => Some(rows.len()),
            Self::AllBut(rows) => all.map(|all| all.saturating_sub(rows.len())),
        }
    }
}

impl FromIterator<u64> for RowSet {
    fn from_iter<I: IntoIterator<Item = u64>>(rows: I) -> Self {
        let mut set = Self::default();
        rows.into_iter().for_each(|row| set.insert(row));
        set.0.optimize();
        set
    }
}

impl Serialize for RowSet {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut bytes = Vec::new();
        self.0.serialize_into(&mut bytes).map_err(serde::ser::Error::custom)?;
        match serializer.is_human_readable() {
            true => serializer.serialize_str(&BASE64.encode(bytes)),
            false => serializer.serialize_bytes(&bytes),
        }
    }
}

impl<'de> Deserialize<'de> for RowSet {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Portable)
    }
}

struct Portable;

impl Visitor<'_> for Portable {
    type Value = RowSet;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a Roaring bitmap")
    }

    fn visit_bytes<E: de::Error>(self, bytes: &[u8]) -> Result<RowSet, E> {
        RoaringBitmap::deserialize_from(bytes).map(RowSet).map_err(E::custom)
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<RowSet, E> {
        self.visit_bytes(&BASE64.decode(text).map_err(E::custom)?)
    }
}
