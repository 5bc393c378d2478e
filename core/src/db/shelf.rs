//! Typed records over the seam. A shelf holds one kind of record under one leading byte.
//!
//! Values are MessagePack arrays, so a record evolves by gaining `#[serde(default)]` fields at
//! its end, never by reordering or removing any.

use std::marker::PhantomData;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::Db;
use super::key::{Decode, Encode, Like, Prefix};
use crate::error::{Error, ErrorKind, Result};

/// The leading bytes, which are part of the format. Small shelves that every transaction writes
/// come first and side by side, so that they share pages.
#[derive(Clone, Copy, Debug)]
#[repr(u8)]
pub(crate) enum Tag {
    Counters = 0x01,
    Settings = 0x02,
    Identity = 0x03,
    Sweeps = 0x0f,
    OpenTxns = 0x10,
    Heartbeats = 0x11,
    Pins = 0x12,
    Locks = 0x13,
    LockQueue = 0x14,
    TxnLocks = 0x15,
    Parked = 0x16,
    TxnTables = 0x17,
    Touches = 0x18,
    Writes = 0x19,
    StagedFiles = 0x1a,
    StagedFigures = 0x1b,
    StagedCustom = 0x1c,
    SentFigures = 0x1d,
    LastChanges = 0x1f,
    UnsettledWriteIds = 0x20,
    LastWriteIds = 0x21,
    WriteSets = 0x22,
    Totals = 0x23,
    Candidates = 0x24,
    ForeignTotals = 0x25,
    ForeignFigures = 0x26,
    TableFigures = 0x27,
    PartitionFigures = 0x28,
    PartialFolds = 0x29,
    WatchedCandidates = 0x2a,
    Tables = 0x30,
    Names = 0x31,
    UnregisteredNames = 0x32,
    Schemas = 0x33,
    Locations = 0x34,
    DroppedTables = 0x35,
    Grants = 0x38,
    Tokens = 0x39,
    Charges = 0x3a,
    ChargeTotals = 0x3b,
    HiveDatabases = 0x3c,
    HiveTables = 0x3d,
    HiveLayouts = 0x3e,
    HivePartitions = 0x3f,
    AbortedTxns = 0x40,
    DeadlockedLocks = 0x41,
    Debris = 0x42,
    TxnDebris = 0x43,
    SweptDebris = 0x44,
    Removals = 0x4f,
    Compactions = 0x50,
    CompactionsByTarget = 0x51,
    CompactionsByState = 0x52,
    CompactionsToClean = 0x53,
    CompactionsToTrim = 0x54,
    Segments = 0x60,
    RetiredSegments = 0x61,
    EmptyBases = 0x62,
    CleaningByTable = 0x63,
    CleaningByCommit = 0x64,
    Custom = 0x68,
    ReplacedCustom = 0x69,
    PartitionCustom = 0x6a,
    Sketches = 0x6b,
    Outcomes = 0x70,
    History = 0x71,
    Replies = 0x72,
    RepliesByAge = 0x73,
    VacatedLocations = 0x74,
}

pub(crate) struct Shelf<K, V>(Tag, PhantomData<fn() -> (K, V)>);

impl<K: Decode, V: Serialize + DeserializeOwned> Shelf<K, V> {
    pub const fn new(tag: Tag) -> Self {
        Self(tag, PhantomData)
    }

    pub(super) fn tag(&self) -> Tag {
        self.0
    }

    pub fn get(&self, db: &Db, key: impl Like<K>) -> Result<Option<V>> {
        db.records.get(&bytes(self.0, &key))?.map(|value| decode(self.0, &value)).transpose()
    }

    /// A record that another record says is there.
    pub fn expect(&self, db: &Db, key: impl Like<K>) -> Result<V> {
        self.get(db, key)?.ok_or_else(|| damaged(self.0, "is missing"))
    }

    pub fn contains(&self, db: &Db, key: impl Like<K>) -> Result<bool> {
        Ok(db.records.get(&bytes(self.0, &key))?.is_some())
    }

    pub fn put(&self, db: &mut Db, key: impl Like<K>, value: &V) {
        let value = rmp_serde::to_vec(value).expect("records encode into memory without fail");
        db.records.set(bytes(self.0, &key), Some(value));
    }

    pub fn remove(&self, db: &mut Db, key: impl Like<K>) {
        db.records.set(bytes(self.0, &key), None);
    }

    pub fn take(&self, db: &mut Db, key: impl Like<K> + Copy) -> Result<Option<V>> {
        let value = self.get(db, key)?;
        if value.is_some() {
            self.remove(db, key);
        }
        Ok(value)
    }

    /// Removes the records under a prefix, and returns them.
    pub fn drain(&self, db: &mut Db, prefix: impl Prefix<K>) -> Result<Vec<(K, V)>> {
        let entries = self.under(db, prefix).raw().collect::<Result<Vec<_>>>()?;
        let mut drained = Vec::with_capacity(entries.len());
        for (key, value) in entries {
            drained.push((decode_key(self.0, &key)?, decode(self.0, &value)?));
            db.records.set(key, None);
        }
        Ok(drained)
    }

    /// Removes the records under a prefix.
    pub fn clear(&self, db: &mut Db, prefix: impl Prefix<K>) -> Result<()> {
        let keys = self.under(db, prefix).raw().map(|entry| Ok(entry?.0)).collect::<Result<Vec<_>>>()?;
        keys.into_iter().for_each(|key| db.records.set(key, None));
        Ok(())
    }

    pub fn all<'a>(&self, db: &'a Db) -> Scan<'a, K, V> {
        self.starting_with(db, bytes(self.0, &()))
    }

    pub fn under<'a>(&self, db: &'a Db, prefix: impl Prefix<K>) -> Scan<'a, K, V> {
        self.starting_with(db, bytes(self.0, &prefix))
    }

    /// As [`Self::under`], where the prefix ends in text that need only begin the key's text.
    pub fn under_text<'a>(&self, db: &'a Db, prefix: impl Prefix<K>) -> Scan<'a, K, V> {
        let mut start = bytes(self.0, &prefix);
        start.pop();
        self.starting_with(db, start)
    }

    fn starting_with<'a>(&self, db: &'a Db, start: Vec<u8>) -> Scan<'a, K, V> {
        // No part of a key begins with this byte, and no text holds it.
        let end = [start.as_slice(), &[0xff]].concat();
        Scan { db, tag: self.0, start, end, reverse: false, types: PhantomData }
    }
}

/// A run of one shelf's records, in key order.
pub(crate) struct Scan<'a, K, V> {
    db: &'a Db<'a>,
    tag: Tag,
    start: Vec<u8>,
    end: Vec<u8>,
    reverse: bool,
    types: PhantomData<fn() -> (K, V)>,
}

impl<'a, K: Decode, V: DeserializeOwned> Scan<'a, K, V> {
    /// Leaves out the keys below this one.
    pub fn from(mut self, key: impl Like<K>) -> Self {
        self.start = self.start.max(bytes(self.tag, &key));
        self
    }

    /// Leaves out this key and those above it.
    pub fn before(mut self, key: impl Like<K>) -> Self {
        self.end = self.end.min(bytes(self.tag, &key));
        self
    }

    pub fn rev(mut self) -> Self {
        self.reverse = true;
        self
    }

    fn raw(self) -> super::overlay::Merged<'a> {
        self.db.records.range(self.start, self.end, self.reverse)
    }

    pub fn iter(self) -> impl Iterator<Item = Result<(K, V)>> + use<'a, K, V> {
        let tag = self.tag;
        self.raw().map(move |entry| entry.and_then(|(key, value)| Ok((decode_key(tag, &key)?, decode(tag, &value)?))))
    }

    pub fn keys(self) -> impl Iterator<Item = Result<K>> + use<'a, K, V> {
        let tag = self.tag;
        self.raw().map(move |entry| decode_key(tag, &entry?.0))
    }

    pub fn first(self) -> Result<Option<(K, V)>> {
        self.iter().next().transpose()
    }

    #[expect(clippy::wrong_self_convention, reason = "a scan is used once")]
    pub fn is_empty(self) -> Result<bool> {
        Ok(self.raw().next().transpose()?.is_none())
    }

    #[expect(clippy::wrong_self_convention, reason = "a scan is used once")]
    pub fn to_vec(self) -> Result<Vec<(K, V)>> {
        self.iter().collect()
    }
}

pub(super) fn bytes(tag: Tag, key: &impl Encode) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(48);
    bytes.push(tag as u8);
    key.encode(&mut bytes);
    bytes
}

pub(super) fn decode_key<K: Decode>(tag: Tag, key: &[u8]) -> Result<K> {
    key.get(1..).and_then(|mut rest| K::decode(&mut rest)).ok_or_else(|| damaged(tag, "has a malformed key"))
}

pub(super) fn decode<V: DeserializeOwned>(tag: Tag, value: &[u8]) -> Result<V> {
    rmp_serde::from_slice(value).map_err(|cause| damaged(tag, &format!("is malformed ({cause})")))
}

fn damaged(tag: Tag, how: &str) -> Error {
    Error::new(ErrorKind::Corrupted, format!("the store is damaged: a record of {tag:?} {how}"))
}
