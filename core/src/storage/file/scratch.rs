//! A file that is only read, with whatever is written to it kept in memory. A repair can then change no byte.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::sync::Mutex;

use redb::{BackendError, StorageBackend};

use super::journal::PAGE;
use crate::sync::lock;

type Outcome<T = ()> = Result<T, BackendError>;

#[derive(Debug)]
pub(super) struct Scratch {
    file: Box<dyn StorageBackend>,
    written: Mutex<Written>,
}

#[derive(Debug)]
struct Written {
    len: u64,
    /// How much of the file has never been cut off.
    intact: u64,
    pages: BTreeMap<u64, Vec<u8>>,
}

impl Scratch {
    pub fn over(file: impl StorageBackend) -> Outcome<Self> {
        let len = file.len()?;
        Ok(Self { file: Box::new(file), written: Written { len, intact: len, pages: BTreeMap::new() }.into() })
    }

    fn read_original(&self, intact: u64, offset: u64, out: &mut [u8]) -> Outcome {
        let (present, past_the_end) = out.split_at_mut(intact.saturating_sub(offset).min(out.len() as u64) as usize);
        past_the_end.fill(0);
        if present.is_empty() { Ok(()) } else { self.file.read(offset, present) }
    }
}

/// The pages that these bytes touch: each one's start, the place in it, and the range among the bytes.
fn pieces(offset: u64, len: usize) -> impl Iterator<Item = (u64, usize, std::ops::Range<usize>)> {
    let end = offset + len as u64;
    (offset / PAGE * PAGE..end).step_by(PAGE as usize).map(move |page| {
        let (from, to) = (page.max(offset), (page + PAGE).min(end));
        (page, (from - page) as usize, (from - offset) as usize..(to - offset) as usize)
    })
}

impl StorageBackend for Scratch {
    fn len(&self) -> Outcome<u64> {
        Ok(lock(&self.written).len)
    }

    fn read(&self, offset: u64, out: &mut [u8]) -> Outcome {
        let written = lock(&self.written);
        if offset.saturating_add(out.len() as u64) > written.len {
            return Err(std::io::Error::from(std::io::ErrorKind::UnexpectedEof).into());
        }
        self.read_original(written.intact, offset, out)?;
        for (page, within, range) in pieces(offset, out.len()) {
            if let Some(bytes) = written.pages.get(&page) {
                out[range.clone()].copy_from_slice(&bytes[within..within + range.len()]);
            }
        }
        Ok(())
    }

    fn set_len(&self, len: u64) -> Outcome {
        let mut written = lock(&self.written);
        written.pages.retain(|page, _| *page < len);
        (written.len, written.intact) = (len, written.intact.min(len));
        Ok(())
    }

    fn sync_data(&self) -> Outcome {
        Ok(())
    }

    fn write(&self, offset: u64, data: &[u8]) -> Outcome {
        let Written { len, intact, pages } = &mut *lock(&self.written);
        for (page, within, range) in pieces(offset, data.len()) {
            let bytes = match pages.entry(page) {
                Entry::Occupied(known) => known.into_mut(),
                Entry::Vacant(unknown) => {
                    let mut bytes = vec![0; PAGE as usize];
                    self.read_original(*intact, page, &mut bytes)?;
                    unknown.insert(bytes)
                }
            };
            bytes[within..within + range.len()].copy_from_slice(&data[range]);
        }
        *len = (*len).max(offset + data.len() as u64);
        Ok(())
    }
}
