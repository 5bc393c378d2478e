//! A server's copy of the records, in memory. The rules read it, and the database's log keeps it current.

use std::ops::Bound::{Excluded, Included};

use rpds::RedBlackTreeMapSync;
use tokio_postgres::{IsolationLevel, Row};
use txnstore::Result;
use txnstore::storage::{Entry, View};

use super::link::Session;

/// The commits from `$1` on, without the changes of the first, and the database's clock.
pub(super) const NEWS: &str = "
    select version, stamp, case when version > $1 then keys end, case when version > $1 then vals end,
           (extract(epoch from clock_timestamp()) * 1000000)::bigint
    from txnstore_log where version >= $1 order by version";

/// A load may take any time, so long as each page comes in time. A record can have megabytes, and so can a commit.
const PAGE_RECORDS: i32 = 1000;
const PAGE_COMMITS: i32 = 16;

/// A clone costs nothing, so a reader keeps one and delays no writer.
#[derive(Clone, Default)]
pub(super) struct Replica {
    pub version: i64,
    stamp: i64,
    /// How often it has been loaded afresh. Versions of different loads cannot be compared.
    pub loads: u64,
    records: RedBlackTreeMapSync<Vec<u8>, Vec<u8>>,
}

impl Replica {
    pub async fn load(session: &mut Session, loads: u64) -> Result<Self, tokio_postgres::Error> {
        let txn = session.client.build_transaction().isolation_level(IsolationLevel::RepeatableRead).start().await?;
        let mut replica = Self { loads, ..Self::default() };
        let all = txn.bind("select key, value from txnstore_records", &[]).await?;
        while let page = txn.query_portal(&all, PAGE_RECORDS).await?
            && !page.is_empty()
        {
            page.iter().for_each(|row| replica.records.insert_mut(row.get(0), row.get(1)));
            session.progress.notify_one();
        }
        let folded: i64 = txn.query_one("select folded from txnstore_state", &[]).await?.get(0);
        let news = txn.bind(NEWS, &[&folded]).await?;
        while let page = txn.query_portal(&news, PAGE_COMMITS).await?
            && !page.is_empty()
        {
            page.iter().for_each(|row| replica.take_in(row));
            session.progress.notify_one();
        }
        txn.commit().await.map(|()| replica)
    }

    /// Takes in the rows of [`NEWS`], unless they are no sequel to what it has.
    pub fn follow(&mut self, news: &[Row]) -> bool {
        let version = |row: &Row| row.get::<_, i64>(0);
        match news.iter().position(|row| version(row) == self.version) {
            Some(place) if news[place].get::<_, i64>(1) == self.stamp => {
                news[place + 1..].iter().for_each(|row| self.take_in(row));
                true
            }
            _ => false,
        }
    }

    fn take_in(&mut self, row: &Row) {
        let (keys, values): (Option<Vec<_>>, Option<Vec<_>>) = (row.get(2), row.get(3));
        self.apply(row.get(0), row.get(1), keys.into_iter().flatten().zip(values.into_iter().flatten()));
    }

    pub fn apply(&mut self, version: i64, stamp: i64, changes: impl IntoIterator<Item = (Vec<u8>, Option<Vec<u8>>)>) {
        for (key, value) in changes {
            match value {
                Some(value) => self.records.insert_mut(key, value),
                None => drop(self.records.remove_mut(&key)),
            }
        }
        (self.version, self.stamp) = (version, stamp);
    }

    pub fn has(&self, key: &[u8]) -> bool {
        self.records.contains_key(key)
    }
}

impl View for Replica {
    fn get(&self, key: &[u8]) -> Result<Option<Vec<u8>>> {
        Ok(self.records.get(key).cloned())
    }

    fn range(&self, start: &[u8], end: &[u8], reverse: bool, limit: usize) -> Result<Vec<Entry>> {
        if start >= end {
            return Ok(Vec::new());
        }
        let mut range = self.records.range::<[u8], _>((Included(start), Excluded(end)));
        let entries = std::iter::from_fn(|| if reverse { range.next_back() } else { range.next() });
        Ok(entries.take(limit).map(|(key, value)| (key.clone(), value.clone())).collect())
    }
}
