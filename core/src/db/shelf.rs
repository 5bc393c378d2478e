//! Reading and writing a shelf's records.

use std::collections::BTreeSet;
use std::marker::PhantomData;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{Db, decoding};
use crate::error::{Error, ErrorKind, Result};
use crate::ids::TableId;
use crate::records::{Decode, Encode, Like, Prefix, Shelf, Tag};

impl<K: Decode, V: Serialize + DeserializeOwned> Shelf<K, V> {
    pub fn get(&self, db: &Db, key: impl Like<K>) -> Result<Option<V>> {
        db.records.get(&bytes(self.tag, &key))?.map(|value| decode(self.tag, &value)).transpose()
    }

    /// A record that another record says is there.
    pub fn expect(&self, db: &Db, key: impl Like<K>) -> Result<V> {
        self.get(db, key)?.ok_or_else(|| damaged(self.tag, "is missing"))
    }

    pub fn contains(&self, db: &Db, key: impl Like<K>) -> Result<bool> {
        Ok(db.records.get(&bytes(self.tag, &key))?.is_some())
    }

    pub fn put(&self, db: &mut Db, key: impl Like<K>, value: &V) {
        let value = rmp_serde::to_vec(value).expect("records encode into memory without fail");
        db.records.set(bytes(self.tag, &key), Some(value));
    }

    pub fn remove(&self, db: &mut Db, key: impl Like<K>) {
        db.records.set(bytes(self.tag, &key), None);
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
            drained.push((decode_key(self.tag, &key)?, decode(self.tag, &value)?));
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
        self.starting_with(db, bytes(self.tag, &()))
    }

    pub fn under<'a>(&self, db: &'a Db, prefix: impl Prefix<K>) -> Scan<'a, K, V> {
        self.starting_with(db, bytes(self.tag, &prefix))
    }

    /// As [`Self::under`], where the prefix ends in text that need only begin the key's text.
    pub fn under_text<'a>(&self, db: &'a Db, prefix: impl Prefix<K>) -> Scan<'a, K, V> {
        let mut start = bytes(self.tag, &prefix);
        start.pop();
        self.starting_with(db, start)
    }

    /// The tables that have any record here, in order. It reads one record of each.
    pub fn tables(&self, db: &Db) -> Result<Vec<TableId>>
    where
        (TableId,): Prefix<K>,
    {
        let (mut tables, mut next) = (Vec::new(), TableId(0));
        while let Some((key, _)) = (Scan { start: bytes(self.tag, &next), ..self.all(db) }).raw().next().transpose()? {
            let table: TableId = decode_key(self.tag, &key)?;
            tables.push(table);
            next = TableId(table.0 + 1);
        }
        Ok(tables)
    }

    fn starting_with<'a>(&self, db: &'a Db, start: Vec<u8>) -> Scan<'a, K, V> {
        // No part of a key begins with this byte, and no text holds it.
        let end = [start.as_slice(), &[0xff]].concat();
        Scan { db, tag: self.tag, start, end, reverse: false, columns: None, types: PhantomData }
    }
}

/// A run of one shelf's records, in key order.
pub(crate) struct Scan<'a, K, V> {
    db: &'a Db<'a>,
    tag: Tag,
    start: Vec<u8>,
    end: Vec<u8>,
    reverse: bool,
    columns: Option<&'a BTreeSet<String>>,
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

    /// Leaves out the figures of other columns than these, if any are given. Such records must not be stored again.
    pub fn with_figures_of(self, columns: Option<&'a BTreeSet<String>>) -> Self {
        Self { columns, ..self }
    }

    fn raw(self) -> super::overlay::Merged<'a> {
        self.db.records.range(self.start, self.end, self.reverse)
    }

    pub fn iter(self) -> impl Iterator<Item = Result<(K, V)>> + use<'a, K, V> {
        let (tag, columns) = (self.tag, self.columns);
        self.raw().map(move |entry| {
            entry.and_then(|(key, value)| Ok((decode_key(tag, &key)?, decode_part(tag, &value, columns)?)))
        })
    }

    pub fn keys(self) -> impl Iterator<Item = Result<K>> + use<'a, K, V> {
        let tag = self.tag;
        self.raw().map(move |entry| decode_key(tag, &entry?.0))
    }

    /// All at once, for a caller that goes on to change the records.
    pub fn key_list(self) -> Result<Vec<K>> {
        self.keys().collect()
    }

    pub fn value_list(self) -> Result<Vec<V>> {
        self.iter().map(|entry| Ok(entry?.1)).collect()
    }

    pub fn first(self) -> Result<Option<(K, V)>> {
        self.iter().next().transpose()
    }

    /// The first value. `last` has the one before with its bytes, and spares decoding the same again.
    pub fn first_value(self, last: &mut Option<(Vec<u8>, V)>) -> Result<Option<V>>
    where
        V: Clone,
    {
        let tag = self.tag;
        let Some((_, bytes)) = self.raw().next().transpose()? else { return Ok(None) };
        if last.as_ref().is_none_or(|(known, _)| known[..] != bytes[..]) {
            *last = Some((bytes.to_vec(), decode(tag, &bytes)?));
        }
        Ok(last.as_ref().map(|(_, value)| value.clone()))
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
    bytes.push(tag.byte);
    key.encode(&mut bytes);
    bytes
}

pub(super) fn decode_key<K: Decode>(tag: Tag, key: &[u8]) -> Result<K> {
    key.get(1..).and_then(|mut rest| K::decode(&mut rest)).ok_or_else(|| damaged(tag, "has a malformed key"))
}

pub(crate) fn decode<V: DeserializeOwned>(tag: Tag, value: &[u8]) -> Result<V> {
    decode_part(tag, value, None)
}

fn decode_part<V: DeserializeOwned>(tag: Tag, value: &[u8], columns: Option<&BTreeSet<String>>) -> Result<V> {
    decoding::decode(value, columns).map_err(|cause| damaged(tag, &format!("is malformed ({cause})")))
}

fn damaged(tag: Tag, how: &str) -> Error {
    Error::new(ErrorKind::Corrupted, format!("the store is damaged: a record of {} {how}", tag.name))
}
