//! The start of a store's file: a header, and a fixed run of bytes that holds the latest commits.
//!
//! Each commit is one frame: its round, its length, a checksum, its changes, and a seal. The seal
//! is written once the frame is durable, so it shows the frame to other processes, and it tells a
//! frame that was damaged later from one that was never finished.

use std::ops::Range;
use std::sync::Arc;

use redb::{BackendError, StorageBackend};
use twox_hash::XxHash64;

use crate::error::{Error, ErrorKind, Result};
use crate::storage::redb::backend_failure;
use crate::storage::{format, outcome_unknown};

const MAGIC: &[u8; 8] = b"txnstore";
/// Of the header and the frames. The records have a version of their own.
const LAYOUT: u64 = 1;

const WORD: usize = size_of::<u64>();
const HEAD: usize = 3 * WORD;
/// The size of redb's pages, and of the kernel's.
pub(super) const PAGE: u64 = 4096;
const FIRST_FRAME: u64 = PAGE;
/// Where redb's part of the file begins.
pub const JOURNAL_END: u64 = 512 << 10;

/// A round ends when the frames are folded into redb, and the next starts again at the first frame.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Position {
    pub round: u64,
    offset: u64,
}

impl Position {
    pub fn start_of(round: u64) -> Self {
        Self { round, offset: FIRST_FRAME }
    }

    pub fn after(self, changes: &[u8]) -> Self {
        Self { offset: self.offset + frame_size(changes.len()) as u64, ..self }
    }

    pub fn has_room_for(self, changes: &[u8]) -> bool {
        self.after(changes).offset <= JOURNAL_END
    }

    /// The rest of the journal, which holds only what earlier rounds left.
    pub fn unused(self) -> Range<u64> {
        self.offset..JOURNAL_END
    }

    fn room(self) -> usize {
        (JOURNAL_END - self.offset) as usize
    }
}

fn frame_size(changes: usize) -> usize {
    HEAD + changes.next_multiple_of(WORD) + WORD
}

fn word(bytes: &[u8], place: usize) -> u64 {
    bytes[place * WORD..].first_chunk().map_or(0, |word| u64::from_le_bytes(*word))
}

fn words(words: &[u64]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}

pub(super) struct Frame {
    pub changes: Vec<u8>,
    pub is_sealed: bool,
}

enum Found<'a> {
    Nothing,
    /// It takes this many bytes to tell.
    Short(usize),
    Torn,
    Whole {
        changes: &'a [u8],
        is_sealed: bool,
    },
}

#[derive(Clone)]
pub(super) struct Journal {
    pub file: Arc<dyn StorageBackend>,
    /// Keeps a user's text, left over from an earlier round, from ever passing for a frame or a seal.
    secret: u64,
}

impl Journal {
    /// Writes every byte, so that no later commit has to change the file's size or find room on the disk.
    pub fn create(file: Arc<dyn StorageBackend>, secret: u64) -> Result<Self> {
        let mut bytes = [&MAGIC[..], &words(&[LAYOUT, secret])].concat();
        bytes.extend(XxHash64::oneshot(0, &bytes).to_le_bytes());
        bytes.resize(JOURNAL_END as usize, 0);
        file.set_len(JOURNAL_END).map_err(backend_failure)?;
        // A page at a time, or the kernel caches it in large pieces, and each commit writes a whole one.
        let mut pages = (0..).step_by(PAGE as usize).zip(bytes.chunks(PAGE as usize));
        pages.try_for_each(|(offset, page)| file.write(offset, page)).map_err(backend_failure)?;
        Ok(Self { file, secret })
    }

    pub fn open(file: Arc<dyn StorageBackend>) -> Result<Self> {
        let mut header = [0; 4 * WORD];
        if file.len().map_err(backend_failure)? > JOURNAL_END {
            file.read(0, &mut header).map_err(backend_failure)?;
        }
        let is_whole = header.starts_with(MAGIC) && word(&header, 3) == XxHash64::oneshot(0, &header[..3 * WORD]);
        match word(&header, 1) {
            LAYOUT if is_whole => Ok(Self { file, secret: word(&header, 2) }),
            newer if is_whole => Err(format::too_new(newer)),
            _ => Err(format::not_a_store()),
        }
    }

    fn salt(&self, round: u64) -> u64 {
        XxHash64::oneshot(self.secret, &round.to_le_bytes())
    }

    fn checksum(&self, at: Position, changes: &[u8]) -> u64 {
        XxHash64::oneshot(self.salt(at.round) ^ at.offset, changes)
    }

    /// That of the frame which ends here.
    fn seal(&self, end: Position) -> u64 {
        self.salt(end.round) ^ end.offset
    }

    fn read(&self, from: Position, at_most: usize) -> Result<Vec<u8>> {
        let mut bytes = vec![0; at_most.min(from.room())];
        self.file.read(from.offset, &mut bytes).map(|()| bytes).map_err(backend_failure)
    }

    fn parse<'a>(&self, at: Position, bytes: &'a [u8]) -> Found<'a> {
        if at.room() < frame_size(0) || (bytes.len() >= HEAD && word(bytes, 0) != at.round) {
            return Found::Nothing;
        }
        let length = if bytes.len() < HEAD { 0 } else { word(bytes, 1).min(JOURNAL_END) as usize };
        let size = frame_size(length);
        match bytes.get(..size) {
            None if size <= at.room() => Found::Short(size),
            Some(frame) if word(frame, 2) == self.checksum(at, &frame[HEAD..HEAD + length]) => {
                let changes = &frame[HEAD..HEAD + length];
                Found::Whole { changes, is_sealed: word(frame, size / WORD - 1) == self.seal(at.after(changes)) }
            }
            _ => Found::Torn,
        }
    }

    /// Hands over the sealed frames from here on, and tells whether an unsealed one follows them.
    pub fn follow(&self, mut at: Position, mut take: impl FnMut(&[u8]) -> Result<()>) -> Result<bool> {
        let mut wanted = 64 * WORD;
        loop {
            let (start, bytes) = (at.offset, self.read(at, wanted)?);
            wanted = loop {
                match self.parse(at, &bytes[(at.offset - start) as usize..]) {
                    Found::Whole { changes, is_sealed: true } => at = take(changes).map(|()| at.after(changes))?,
                    Found::Short(size) => break 4 * size.max(wanted),
                    Found::Nothing => return Ok(false),
                    Found::Torn | Found::Whole { .. } => return Ok(true),
                }
            };
        }
    }

    /// Every whole frame from here on, while nobody writes. Fails if one that was sealed is lost.
    pub fn survey(&self, from: Position) -> Result<Vec<Frame>> {
        let (bytes, mut at, mut frames) = (self.read(from, usize::MAX)?, from, Vec::new());
        let rest = |at: Position| &bytes[(at.offset - from.offset) as usize..];
        while let Found::Whole { changes, is_sealed } = self.parse(at, rest(at)) {
            frames.push(Frame { changes: changes.to_vec(), is_sealed });
            at = at.after(changes);
        }
        let (salt, ends) = (self.salt(at.round), (at.offset + WORD as u64..).step_by(WORD));
        let has_seal = rest(at).chunks_exact(WORD).zip(ends).any(|(bytes, end)| word(bytes, 0) == salt ^ end);
        // If redb has lost the commit that ended this round, the next one has written over it.
        let later = Position { round: word(&bytes, 0), ..from };
        let is_outrun = later > from && matches!(self.parse(later, &bytes), Found::Whole { .. });
        match has_seal || is_outrun {
            true => Err(Error::new(ErrorKind::Corrupted, "the store's file is damaged (a recent commit is missing)")),
            false => Ok(frames),
        }
    }

    /// Fails unless the file still leads up to here, as it does not once another has been copied over it.
    /// Nobody could read a frame that was added then.
    pub fn require_reaches(&self, end: Position) -> Result<()> {
        let (offset, expected) = match end.offset {
            FIRST_FRAME => (2 * WORD as u64, self.secret),
            offset => (offset - WORD as u64, self.seal(end)),
        };
        if word(&self.read(Position { offset, ..end }, WORD)?, 0) == expected {
            return Ok(());
        }
        Err(Error::new(ErrorKind::Corrupted, "the store's file was overwritten or damaged while in use"))
    }

    pub fn append(&self, at: Position, changes: &[u8]) -> Result<()> {
        debug_assert!(at.has_room_for(changes), "a frame would run into redb's pages");
        if at.offset == FIRST_FRAME {
            // Whoever ended the last round may have died before its sync, and this writes over that round.
            self.file.sync_data().map_err(backend_failure)?;
        }
        let (mut frame, end) =
            (words(&[at.round, changes.len() as u64, self.checksum(at, changes)]), at.after(changes));
        frame.extend_from_slice(changes);
        frame.resize(frame_size(changes.len()), 0);
        let store = || -> Result<(), BackendError> {
            self.file.write(at.offset, &frame)?;
            self.file.sync_data()?;
            self.file.write(end.offset - WORD as u64, &self.seal(end).to_le_bytes())
        };
        store().map_err(|cause| outcome_unknown(backend_failure(cause)))
    }
}
