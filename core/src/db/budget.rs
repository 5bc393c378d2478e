//! How a rule that has much to do stops in time, and goes on in a later call.

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::Db;
use super::shelf::{bytes, decode, decode_key};
use crate::error::Result;
use crate::ids::TableId;
use crate::records::{Cursor, Decode, Like, Shelf, Tag};

/// An allowance of records read and written. A large record counts as several.
pub(crate) struct Budget {
    end: u64,
}

impl Budget {
    /// A few milliseconds' worth.
    pub const RECORDS: usize = 2000;

    pub const UNLIMITED: Self = Self { end: u64::MAX };

    pub fn new(db: &Db) -> Self {
        Self { end: db.records.work_done() + Self::RECORDS as u64 }
    }

    pub fn is_spent(&self, db: &Db) -> bool {
        db.records.work_done() >= self.end
    }
}

/// Does a budget's worth of work from the cursor on, and gives the next cursor until it is done.
/// [`Shelf::walk`] makes one of a change to each record of a kind.
pub(crate) type Step = fn(&mut Db, Cursor) -> Result<Option<Cursor>>;

/// For a caller that cannot come back for the rest.
pub(crate) fn run_to_end(db: &mut Db, step: Step) -> Result<()> {
    let mut next = Some(Cursor::default());
    while let Some(cursor) = next {
        next = step(db, cursor)?;
    }
    Ok(())
}

impl<K: Decode, V: Serialize + DeserializeOwned> Shelf<K, V> {
    pub fn cursor_at(&self, key: impl Like<K>) -> Cursor {
        Cursor(bytes(self.tag, &key))
    }

    /// Visits its records from the cursor on, until that has spent a budget. A visit may change any of them.
    pub fn walk(
        &self,
        db: &mut Db,
        cursor: Cursor,
        mut visit: impl FnMut(&mut Db, K, V) -> Result<()>,
    ) -> Result<Option<Cursor>> {
        self.walk_skipping(db, cursor, |db, key, value| visit(db, key, value).map(|()| None))
    }

    /// As [`Self::walk`], where a visit may give a later place to skip to.
    pub fn walk_skipping(
        &self,
        db: &mut Db,
        Cursor(start): Cursor,
        mut visit: impl FnMut(&mut Db, K, V) -> Result<Option<Cursor>>,
    ) -> Result<Option<Cursor>> {
        let (tag, budget) = (self.tag, Budget::new(db));
        let mut start = start.max(vec![tag.byte]);
        while !budget.is_spent(db) {
            let next = db.records.range(start, vec![tag.byte, 0xff], false).next();
            let Some((key, value)) = next.transpose()? else { return Ok(None) };
            start = match visit(db, decode_key(tag, &key)?, decode(tag, &value)?)? {
                Some(Cursor(later)) => later,
                None => [key.as_slice(), &[0]].concat(),
            };
        }
        Ok(Some(Cursor(start)))
    }
}

impl Tag {
    /// Removes a table's records of this kind, whose keys must begin with its id. False if the budget ran out first.
    pub fn clear_table(self, db: &mut Db, table: TableId, budget: &Budget) -> Result<bool> {
        let start = bytes(self, &table);
        let (end, mut keys) = ([start.as_slice(), &[0xff]].concat(), Vec::new());
        let mut is_whole = true;
        for entry in db.records.range(start, end, false) {
            keys.push(entry?.0);
            if budget.is_spent(db) {
                is_whole = false;
                break;
            }
        }
        keys.into_iter().for_each(|key| db.records.set(key, None));
        Ok(is_whole)
    }
}
