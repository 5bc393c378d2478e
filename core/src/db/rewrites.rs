//! The sizes of the records that the running operation has written or removed.

use super::Db;
use super::shelf::bytes;
use crate::error::{Error, ErrorKind, Result};
use crate::ids::TableId;
use crate::records::{Decode, Tag};

pub(crate) struct Rewrite<'a> {
    pub(super) key: &'a [u8],
    pub(super) value: &'a Option<Vec<u8>>,
    /// What an earlier operation of the batch left, if one wrote it.
    pub(super) earlier: Option<&'a Option<Vec<u8>>>,
}

impl Rewrite<'_> {
    pub fn is(&self, tag: Tag) -> bool {
        self.key.first() == Some(&tag.byte)
    }

    /// The leading parts of its key.
    pub fn key_start<K: Decode>(&self) -> Result<K> {
        let start = self.key.get(1..).and_then(|mut rest| K::decode(&mut rest));
        start.ok_or_else(|| Error::new(ErrorKind::Internal, "a key was read as one of another kind"))
    }

    /// With its key, or 0 if it was removed.
    pub fn bytes(&self) -> usize {
        size(self.key, self.value)
    }

    pub fn bytes_before(&self, db: &Db) -> Result<usize> {
        Ok(match self.earlier {
            Some(value) => size(self.key, value),
            None => size(self.key, &db.records.stored.get(self.key)?),
        })
    }
}

fn size(key: &[u8], value: &Option<Vec<u8>>) -> usize {
    value.as_ref().map_or(0, |value| key.len() + value.len())
}

impl Db<'_> {
    /// Each record once, in key order.
    pub fn rewrites(&self) -> Vec<Rewrite<'_>> {
        self.records.rewrites()
    }

    /// The size of a table's last record of one kind, as it was before this batch.
    pub fn last_stored_bytes(&self, tag: Tag, table: TableId) -> Result<usize> {
        let last = self.records.stored.range(&bytes(tag, &table), &bytes(tag, &TableId(table.0 + 1)), true, 1)?;
        Ok(last.first().map_or(0, |(key, value)| key.len() + value.len()))
    }
}
