//! The store's records: a map, and on some seeds also redb, which must equal the map after each recovery.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use txnstore::storage::{Changes, Entry, JOURNAL_END, Sharing, Storage, StoreFile, View, format};
use txnstore::{Error, ErrorKind, Result};

use super::lock;
use super::torn_file::{Mishap, TornFile};
use crate::dice::Dice;
use crate::{Verdict, ensure};

/// Above every record's key. No run is long enough to fill the journal, so two values of this do.
const BALLAST: &[u8] = b"\xffballast";

#[derive(Clone, Default, PartialEq)]
struct Map(BTreeMap<Vec<u8>, Vec<u8>>);

impl Map {
    fn of(redb: &StoreFile) -> Result<Self> {
        let mut map = Self::default();
        redb.read(&mut |view| view.range(&[], &[0xff], false, usize::MAX).map(|all| map.0.extend(all)))?;
        Ok(map)
    }

    fn apply(&mut self, changes: Changes) {
        for (key, value) in changes {
            match value {
                Some(value) => self.0.insert(key, value),
                None => self.0.remove(&key),
            };
        }
    }
}

impl View for Map {
    fn get(&self, key: &[u8]) -> Result<Option<Vec<u8>>> {
        Ok(self.0.get(key).cloned())
    }

    fn range(&self, start: &[u8], end: &[u8], reverse: bool, limit: usize) -> Result<Vec<Entry>> {
        let range = self.0.range(start.to_vec()..end.max(start).to_vec());
        let range = range.map(|(key, value)| (key.clone(), value.clone()));
        Ok(if reverse { range.rev().take(limit).collect() } else { range.take(limit).collect() })
    }
}

fn open(file: &TornFile) -> Result<StoreFile> {
    StoreFile::open(file.reopen(), Sharing::Exclusive)
}

struct Inner {
    map: Map,
    redb: Option<StoreFile>,
    file: TornFile,
    dice: Dice,
    mishap: Option<Mishap>,
    /// The error of a write that failed, and yet is there.
    hidden_error: Option<Error>,
    violation: Option<String>,
}

#[derive(Clone)]
pub(crate) struct Records(Arc<Mutex<Inner>>);

impl Records {
    pub fn new(on_redb: bool, dice: Dice) -> Self {
        let file = TornFile::default();
        let create = || StoreFile::create(file.reopen(), 1).and_then(|()| open(&file));
        let redb = on_redb.then(|| create().expect("an empty file becomes a store"));
        let mut map = Map::default();
        map.apply(format::stamp());
        Self(Arc::new(Mutex::new(Inner { map, redb, file, dice, mishap: None, hidden_error: None, violation: None })))
    }

    /// Runs `call`, whose commit meets this mishap. A commit that lands in spite of it looks to
    /// `call` like a success, so that the model learns the true reply; its error is given beside.
    pub fn with_mishap<T>(&self, mishap: Option<Mishap>, call: impl FnOnce() -> T) -> (T, Option<Error>, Verdict) {
        lock(&self.0).mishap = mishap;
        let (reply, mut inner) = (call(), lock(&self.0));
        inner.mishap = None;
        (reply, inner.hidden_error.take(), inner.violation.take().map_or(Ok(()), Err))
    }

    pub fn cut_power(&self) -> Verdict {
        let mut inner = lock(&self.0);
        if inner.redb.is_some() {
            ensure!(inner.recover(true)? == inner.map, "a power cut changed records that were acknowledged");
        }
        Ok(())
    }
}

impl Inner {
    fn recover(&mut self, is_torn: bool) -> Verdict<Map> {
        let file = self.file.reopen();
        self.redb = None;
        if is_torn {
            file.tear(&mut self.dice.fork());
        }
        let found = open(&file).and_then(|redb| Map::of(self.redb.insert(redb)));
        found.map_err(|error| format!("the store cannot be opened again: {error}"))
    }

    /// Whether the changes of a failed commit are there.
    fn has_landed(&mut self, changes: &Changes, error: &Error) -> Verdict<bool> {
        let is_unknown = error.kind() == ErrorKind::OutcomeUnknown;
        if self.redb.is_none() {
            return Ok(is_unknown && self.dice.one_in(2));
        }
        let (found, mut after) = (self.recover(self.mishap == Some(Mishap::Torn))?, self.map.clone());
        after.apply(changes.clone());
        ensure!(found == self.map || found == after, "a failed commit left some of its changes, or lost earlier ones");
        ensure!(found == self.map || is_unknown, "a commit landed in spite of a definite error: {error}");
        Ok(found != self.map)
    }

    /// The cut comes at any of its syncs, or after the last.
    fn vacuum_until_power_cut(&mut self) -> Verdict {
        let Some(redb) = &self.redb else { return Ok(()) };
        self.file.arm_after(self.dice.roll() % 12, Some(Mishap::Torn));
        let _ = redb.vacuum(Duration::ZERO);
        ensure!(self.recover(true)? == self.map, "a vacuum changed the records");
        Ok(())
    }

    fn store(&mut self, changes: Changes) -> Result<()> {
        self.file.arm(self.mishap);
        let stored = match (&self.redb, self.mishap) {
            (Some(redb), mishap) => {
                let is_heavy = self.dice.one_in(if mishap.is_some() { 2 } else { 16 });
                let ballast = is_heavy.then(|| (BALLAST.to_vec(), Some(vec![1; JOURNAL_END as usize / 2])));
                redb.write(Duration::ZERO, &mut |_| Ok(changes.clone().into_iter().chain(ballast.clone()).collect()))
            }
            (None, Some(Mishap::Refused)) => Err(Error::new(ErrorKind::Io, "the disk is full")),
            (None, Some(_)) => Err(Error::new(ErrorKind::OutcomeUnknown, "the sync failed")),
            (None, None) => Ok(()),
        };
        self.file.arm(None);
        if let Err(error) = stored {
            match self.has_landed(&changes, &error) {
                Ok(true) => self.hidden_error = Some(error),
                verdict => {
                    self.violation = verdict.err();
                    return Err(error);
                }
            }
        }
        self.map.apply(changes);
        Ok(())
    }
}

impl Storage for Records {
    fn read(&self, work: &mut dyn FnMut(&dyn View) -> Result<()>) -> Result<()> {
        let inner = lock(&self.0);
        match &inner.redb {
            Some(redb) => redb.read(work),
            None => work(&inner.map),
        }
    }

    fn write(&self, _: Duration, work: &mut dyn FnMut(&dyn View) -> Result<Changes>) -> Result<()> {
        let mut changes = Changes::new();
        self.read(&mut |view| work(view).map(|made| changes = made))?;
        if changes.is_empty() { Ok(()) } else { lock(&self.0).store(changes) }
    }

    fn vacuum(&self, _: Duration) -> Result<()> {
        let mut inner = lock(&self.0);
        inner.violation = inner.vacuum_until_power_cut().err();
        Ok(())
    }
}
