//! What the journal's frames have changed, laid over what redb holds.

use std::ops::Bound::{Excluded, Included};
use std::ops::RangeInclusive;
use std::sync::{Arc, OnceLock};

use rpds::RedBlackTreeMapSync;

use super::journal::{JOURNAL_END, Position};
use crate::error::Result;
use crate::storage::{Changes, Entry, View, format};

const PUT: u8 = 1;
/// Removes a key that redb has.
const HIDE: u8 = 2;
/// Removes a key that only the journal has, as that of a short transaction is. It leaves no trace.
const FORGET: u8 = 3;

/// The first and the last key that redb has, if any.
type Extent = Option<RangeInclusive<Vec<u8>>>;

/// A clone costs nothing, so a reader keeps one and delays no writer.
#[derive(Clone)]
pub(super) struct Recent {
    pub end: Position,
    /// `None` hides redb's value.
    values: RedBlackTreeMapSync<Vec<u8>, Option<Vec<u8>>>,
    frames: usize,
    hidden: usize,
    /// By the kind of record. They hold for the round, and most look-ups fall outside.
    extents: Arc<[OnceLock<Extent>]>,
}

impl Recent {
    pub fn new(round: u64) -> Self {
        let extents = (0..u8::MAX).map(|_| OnceLock::new()).collect();
        Self { end: Position::start_of(round), values: RedBlackTreeMapSync::new_sync(), frames: 0, hidden: 0, extents }
    }

    /// A scan steps over each key that is hidden, so many of them end a round that has had its use.
    pub fn slows_scans(&self) -> bool {
        self.hidden >= 256 && self.frames >= 128
    }

    /// False only if `older` has no key from `first` to `last`.
    fn may_have(&self, older: &dyn View, first: &[u8], last: &[u8]) -> Result<bool> {
        let Some(&kind) = first.first().filter(|kind| last.first() == Some(kind) && **kind < u8::MAX) else {
            return Ok(true);
        };
        let known = &self.extents[usize::from(kind)];
        let extent = match known.get() {
            Some(extent) => extent,
            None => {
                let end = |reverse| older.range(&[kind], &[kind + 1], reverse, 1).map(|mut found| found.pop());
                let found = end(false)?.zip(end(true)?).map(|((lowest, _), (highest, _))| lowest..=highest);
                known.get_or_init(|| found)
            }
        };
        Ok(extent.as_ref().is_some_and(|extent| first <= &extent.end()[..] && &extent.start()[..] <= last))
    }

    fn older_value(&self, older: &dyn View, key: &[u8]) -> Result<Option<Vec<u8>>> {
        if self.may_have(older, key, key)? { older.get(key) } else { Ok(None) }
    }

    pub fn is_empty(&self) -> bool {
        self.end == Position::start_of(self.end.round)
    }

    /// A frame's changes: each is its kind, and then its key and its value after their 32-bit lengths.
    /// One that no journal has room for is left unfinished, which saves a copy of a large commit.
    pub fn encode(&self, changes: &Changes, older: &dyn View) -> Result<Vec<u8>> {
        let mut bytes = Vec::with_capacity(1024);
        for (key, value) in changes {
            if bytes.len() as u64 > JOURNAL_END {
                break;
            }
            bytes.push(match value {
                Some(_) => PUT,
                None if self.older_value(older, key)?.is_some() => HIDE,
                None if self.values.contains_key(key) => FORGET,
                None => continue,
            });
            for part in [key, value.as_deref().unwrap_or_default()] {
                bytes.extend((part.len() as u32).to_le_bytes());
                bytes.extend_from_slice(part);
            }
        }
        Ok(bytes)
    }

    /// Takes in the next frame.
    pub fn apply(&mut self, frame: &[u8]) -> Result<()> {
        fn part<'a>(rest: &mut &'a [u8]) -> Option<&'a [u8]> {
            let length = u32::from_le_bytes(rest.split_off(..4)?.try_into().ok()?);
            rest.split_off(..length as usize)
        }
        let mut rest = frame;
        while let Some(kind) = rest.split_off_first() {
            match (*kind, part(&mut rest), part(&mut rest)) {
                (PUT, Some(key), Some(value)) => self.values.insert_mut(key.to_vec(), Some(value.to_vec())),
                (HIDE, Some(key), Some([])) => {
                    self.values.insert_mut(key.to_vec(), None);
                    self.hidden += 1;
                }
                (FORGET, Some(key), Some([])) => drop(self.values.remove_mut(key)),
                _ => return Err(format::not_a_store()),
            }
        }
        (self.end, self.frames) = (self.end.after(frame), self.frames + 1);
        Ok(())
    }

    /// All that redb lacks, once `newer` has followed.
    pub fn followed_by(&self, mut newer: Changes) -> Changes {
        for (key, value) in &self.values {
            newer.entry(key.clone()).or_insert_with(|| value.clone());
        }
        newer
    }
}

pub(super) struct Layered<'a> {
    pub recent: &'a Recent,
    pub older: &'a dyn View,
}

impl View for Layered<'_> {
    fn get(&self, key: &[u8]) -> Result<Option<Vec<u8>>> {
        self.recent.values.get(key).map_or_else(|| self.recent.older_value(self.older, key), |value| Ok(value.clone()))
    }

    fn range(&self, start: &[u8], end: &[u8], reverse: bool, limit: usize) -> Result<Vec<Entry>> {
        if start >= end {
            return Ok(Vec::new());
        }
        let mut range = self.recent.values.range::<[u8], _>((Included(start), Excluded(end)));
        let (mut newer, mut present) = (Vec::new(), 0);
        while present < limit
            && let Some((key, value)) = if reverse { range.next_back() } else { range.next() }
        {
            present += usize::from(value.is_some());
            newer.push((key, value));
        }
        let older = match self.recent.may_have(self.older, start, end)? {
            true => self.older.range(start, end, reverse, limit.saturating_add(newer.len() - present))?,
            false => Vec::new(),
        };
        if newer.is_empty() {
            return Ok(older);
        }
        let (mut older, mut merged) = (older.into_iter().peekable(), Vec::new());
        for (key, value) in newer {
            merged.extend(std::iter::from_fn(|| older.next_if(|(old, _)| old != key && (old < key) != reverse)));
            older.next_if(|(old, _)| old == key);
            merged.extend(value.clone().map(|value| (key.clone(), value)));
        }
        merged.extend(older);
        merged.truncate(limit);
        Ok(merged)
    }
}
