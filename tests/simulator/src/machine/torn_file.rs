//! The store's file. What was written since the last sync reaches the disk a sector at a time,
//! in any order, or never.

use std::collections::BTreeMap;
use std::io;
use std::sync::{Arc, Mutex};

use redb::{BackendError, StorageBackend};
use txnstore::storage::JOURNAL_END;

use super::lock;
use crate::dice::Dice;

const SECTOR: usize = 512;

/// How a commit is to fail.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Mishap {
    /// No write is taken.
    Refused,
    /// The sync fails, and the writes stay in the cache.
    FailedSync,
    /// The sync never ends, and only some writes have reached the disk.
    Torn,
}

#[derive(Debug, Default)]
struct Contents {
    bytes: Vec<u8>,
    /// What the disk still holds of each sector that was written since the last sync.
    unsynced: BTreeMap<usize, Vec<u8>>,
    /// The same for the journal's sectors whose sync failed. As on Linux, no later sync tries them again.
    given_up: BTreeMap<usize, Vec<u8>>,
    mishap: Option<Mishap>,
    /// The syncs that succeed before it strikes.
    syncs_first: u64,
    /// Handles from before the last recovery belong to a dead process.
    generation: u64,
}

#[derive(Debug, Default)]
pub(super) struct TornFile {
    contents: Arc<Mutex<Contents>>,
    generation: u64,
}

impl TornFile {
    /// A handle that takes over from all earlier ones.
    pub fn reopen(&self) -> Self {
        let mut contents = lock(&self.contents);
        (contents.generation, contents.mishap) = (contents.generation + 1, None);
        Self { contents: self.contents.clone(), generation: contents.generation }
    }

    pub fn arm(&self, mishap: Option<Mishap>) {
        self.arm_after(0, mishap);
    }

    pub fn arm_after(&self, syncs: u64, mishap: Option<Mishap>) {
        let mut contents = lock(&self.contents);
        (contents.syncs_first, contents.mishap) = (syncs, mishap);
    }

    pub fn tear(&self, dice: &mut Dice) {
        let (mut contents, lost_one_in) = (lock(&self.contents), dice.pick(&[1, 2, 50, u64::MAX]));
        for (start, old) in std::mem::take(&mut contents.given_up) {
            contents.bytes[start..start + old.len()].copy_from_slice(&old);
        }
        for (start, old) in std::mem::take(&mut contents.unsynced) {
            if let Some(sector) = contents.bytes.get_mut(start..start + old.len()).filter(|_| dice.one_in(lost_one_in))
            {
                sector.copy_from_slice(&old);
            }
        }
    }

    fn with<T>(&self, work: impl FnOnce(&mut Contents) -> io::Result<T>) -> Result<T, BackendError> {
        let mut contents = lock(&self.contents);
        if contents.generation != self.generation {
            return Err(io::Error::other("its process is dead").into());
        }
        Ok(work(&mut contents)?)
    }
}

impl StorageBackend for TornFile {
    fn len(&self) -> Result<u64, BackendError> {
        self.with(|contents| Ok(contents.bytes.len() as u64))
    }

    fn read(&self, offset: u64, out: &mut [u8]) -> Result<(), BackendError> {
        self.with(|contents| {
            let range = offset as usize..offset as usize + out.len();
            out.copy_from_slice(contents.bytes.get(range).ok_or(io::ErrorKind::UnexpectedEof)?);
            Ok(())
        })
    }

    fn set_len(&self, len: u64) -> Result<(), BackendError> {
        self.with(|contents| {
            let added = vec![0; (len as usize).saturating_sub(contents.bytes.len())];
            contents.bytes.truncate(len as usize);
            contents.bytes.extend_from_slice(&added);
            Ok(())
        })
    }

    fn sync_data(&self) -> Result<(), BackendError> {
        self.with(|contents| {
            if contents.mishap == Some(Mishap::FailedSync) {
                let others = contents.unsynced.split_off(&(JOURNAL_END as usize));
                contents.given_up.extend(std::mem::replace(&mut contents.unsynced, others));
            }
            if contents.syncs_first > 0 {
                contents.syncs_first -= 1;
            } else if contents.mishap.is_some() {
                return Err(io::Error::other("the sync failed"));
            }
            contents.unsynced.clear();
            Ok(())
        })
    }

    fn write(&self, offset: u64, data: &[u8]) -> Result<(), BackendError> {
        self.with(|Contents { bytes, unsynced, given_up, mishap, .. }| {
            if *mishap == Some(Mishap::Refused) {
                return Err(io::ErrorKind::StorageFull.into());
            }
            let (start, end) = (offset as usize, offset as usize + data.len());
            bytes.resize(bytes.len().max(end), 0);
            for sector in (start / SECTOR * SECTOR..end).step_by(SECTOR) {
                let cached = || bytes[sector..bytes.len().min(sector + SECTOR)].to_vec();
                unsynced.entry(sector).or_insert_with(|| given_up.remove(&sector).unwrap_or_else(cached));
            }
            bytes[start..end].copy_from_slice(data);
            Ok(())
        })
    }
}
