//! The changes of a batch, laid over the stored state until they are committed.

use std::cell::Cell;
use std::collections::btree_map;
use std::iter::Peekable;
use std::ops::Range;

use super::rewrites::Rewrite;
use crate::allowance;
use crate::error::Result;
use crate::storage::{Changes, Entry, View};

/// About how many times larger than its bytes a record of figures is once decoded.
const DECODED_GROWTH: usize = 16;

/// A new value, or none for a removal.
type Change = Option<Vec<u8>>;

pub(crate) struct Overlay<'a> {
    pub(super) stored: &'a dyn View,
    changes: Changes,
    /// What `changes` held for each key that the current operation wrote.
    undo: Vec<(Range<usize>, Option<Change>)>,
    /// Those keys, end to end, which saves an allocation for each.
    undo_keys: Vec<u8>,
    work: Work,
}

/// Counts one for each record that is read or written, and one more for each KiB of it.
#[derive(Default)]
struct Work(Cell<u64>);

impl Work {
    fn count(&self, value: Option<&Vec<u8>>) {
        self.0.set(self.0.get() + 1 + value.map_or(0, |value| value.len() as u64 >> 10));
    }
}

impl<'a> Overlay<'a> {
    pub fn new(stored: &'a dyn View) -> Self {
        Self { stored, changes: Changes::new(), undo: Vec::new(), undo_keys: Vec::new(), work: Work::default() }
    }

    pub fn work_done(&self) -> u64 {
        self.work.0.get()
    }

    pub fn get(&self, key: &[u8]) -> Result<Option<Vec<u8>>> {
        let value = match self.changes.get(key) {
            Some(value) => value.clone(),
            None => {
                let value = self.stored.get(key)?;
                allowance::check_for(value.as_ref().map_or(0, Vec::len).saturating_mul(DECODED_GROWTH))?;
                value
            }
        };
        self.work.count(value.as_ref());
        Ok(value)
    }

    pub fn set(&mut self, key: Vec<u8>, value: Option<Vec<u8>>) {
        self.work.count(value.as_ref());
        let start = self.undo_keys.len();
        self.undo_keys.extend_from_slice(&key);
        self.undo.push((start..self.undo_keys.len(), self.changes.insert(key, value)));
    }

    /// Makes the writes so far safe from [`Self::roll_back`].
    pub fn keep(&mut self) {
        self.undo.clear();
        self.undo_keys.clear();
    }

    pub fn roll_back(&mut self) {
        for (key, previous) in self.undo.drain(..).rev() {
            match previous {
                Some(value) => self.changes.insert(self.undo_keys[key].to_vec(), value),
                None => self.changes.remove(&self.undo_keys[key]),
            };
        }
    }

    pub fn rewrites(&self) -> Vec<Rewrite<'_>> {
        let mut rewrites = Vec::from_iter(self.undo.iter().map(|(key, earlier)| {
            let key = &self.undo_keys[key.clone()];
            Rewrite { key, value: &self.changes[key], earlier: earlier.as_ref() }
        }));
        // The sort is stable, so a key's first write stays, which knows what was there before.
        rewrites.sort_by_key(|rewrite| rewrite.key);
        rewrites.dedup_by_key(|rewrite| rewrite.key);
        rewrites
    }

    pub fn has_changes(&self) -> bool {
        !self.changes.is_empty()
    }

    pub fn has_unkept_changes(&self) -> bool {
        !self.undo.is_empty()
    }

    pub fn into_changes(self) -> Changes {
        self.changes
    }

    /// The entries with `start <= key < end`.
    pub fn range(&self, start: Vec<u8>, end: Vec<u8>, reverse: bool) -> Merged<'_> {
        let end = if end < start { start.clone() } else { end };
        let changed = self.changes.range::<Vec<u8>, _>(&start..&end);
        let pages = Pages { view: self.stored, start, end, reverse, page: Vec::new().into_iter(), next_size: Some(2) };
        Merged {
            stored: pages.peekable(),
            changed: Directed { changed, reverse }.peekable(),
            reverse,
            work: &self.work,
        }
    }
}

/// Stored entries, fetched in growing pages so that a glance at the first one stays cheap.
struct Pages<'a> {
    view: &'a dyn View,
    start: Vec<u8>,
    end: Vec<u8>,
    reverse: bool,
    page: std::vec::IntoIter<Entry>,
    next_size: Option<usize>,
}

impl Iterator for Pages<'_> {
    type Item = Result<Entry>;

    fn next(&mut self) -> Option<Self::Item> {
        if let Some(entry) = self.page.next() {
            return Some(allowed(entry));
        }
        let size = self.next_size.take()?;
        let page = match self.view.range(&self.start, &self.end, self.reverse, size) {
            Ok(page) => page,
            Err(error) => return Some(Err(error)),
        };
        if let Some((last, _)) = page.get(size - 1) {
            // A page is fetched before the allowance is asked, and its records may be large.
            self.next_size = Some((size * 8).min(if allowance::is_in_force() { 64 } else { 1024 }));
            if self.reverse {
                self.end.clone_from(last);
            } else {
                self.start = [last.as_slice(), &[0]].concat();
            }
        }
        self.page = page.into_iter();
        self.page.next().map(allowed)
    }
}

fn allowed(entry: Entry) -> Result<Entry> {
    allowance::check_for(entry.1.len().saturating_mul(DECODED_GROWTH)).map(|()| entry)
}

struct Directed<'a> {
    changed: btree_map::Range<'a, Vec<u8>, Option<Vec<u8>>>,
    reverse: bool,
}

impl<'a> Iterator for Directed<'a> {
    type Item = (&'a Vec<u8>, &'a Option<Vec<u8>>);

    fn next(&mut self) -> Option<Self::Item> {
        if self.reverse { self.changed.next_back() } else { self.changed.next() }
    }
}

pub(crate) struct Merged<'a> {
    stored: Peekable<Pages<'a>>,
    changed: Peekable<Directed<'a>>,
    reverse: bool,
    work: &'a Work,
}

impl Iterator for Merged<'_> {
    type Item = Result<Entry>;

    fn next(&mut self) -> Option<Self::Item> {
        let entry = self.next_entry();
        self.work.count(entry.iter().flatten().next().map(|(_, value)| value));
        entry
    }
}

impl Merged<'_> {
    fn next_entry(&mut self) -> Option<Result<Entry>> {
        loop {
            let stored_is_first = match (self.stored.peek(), self.changed.peek()) {
                (_, None) | (Some(Err(_)), _) => true,
                (None, Some(_)) => false,
                (Some(Ok((stored, _))), Some((changed, _))) => {
                    stored != *changed && (stored < *changed) != self.reverse
                }
            };
            if stored_is_first {
                return self.stored.next();
            }
            let (key, value) = self.changed.next()?;
            self.stored.next_if(|entry| entry.as_ref().is_ok_and(|(stored, _)| stored == key));
            if let Some(value) = value {
                return Some(Ok((key.clone(), value.clone())));
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;
    use std::time::Duration;

    use rand::{RngExt, SeedableRng, rngs::SmallRng};

    use super::*;
    use crate::storage::{Redb, Storage};

    #[test]
    fn an_overlay_reads_like_a_plain_map() -> Result<()> {
        let (storage, mut random) = (Redb::in_memory()?, SmallRng::seed_from_u64(1));
        let mut model = BTreeMap::new();
        for _ in 0..50 {
            storage.write(Duration::ZERO, &mut |view| {
                let mut overlay = Overlay::new(view);
                for _ in 0..20 {
                    let mut attempt = model.clone();
                    for _ in 0..4 {
                        let key = vec![1, random.random_range(0..100)];
                        let value = random.random_bool(0.6).then(|| vec![random.random::<u8>()]);
                        attempt.insert(key.clone(), value.clone());
                        overlay.set(key, value);
                    }
                    if random.random_bool(0.3) {
                        overlay.roll_back();
                    } else {
                        overlay.keep();
                        model = attempt;
                    }
                    let (start, end) = (vec![1, random.random_range(0..50)], vec![1, random.random_range(50..101)]);
                    let present = |(key, value): (&Vec<u8>, &Option<Vec<u8>>)| Some((key.clone(), value.clone()?));
                    let mut expected: Vec<Entry> =
                        model.range(start.clone()..end.clone()).filter_map(present).collect();
                    for reverse in [false, true] {
                        let found = overlay.range(start.clone(), end.clone(), reverse).collect::<Result<Vec<_>>>()?;
                        assert_eq!(found, expected);
                        expected.reverse();
                    }
                }
                Ok(overlay.into_changes())
            })?;
        }
        Ok(())
    }
}
