//! Several openers of one file, against a plain map, while writers die and bytes go bad.

use std::collections::BTreeMap;
use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicI64, AtomicU64, Ordering::SeqCst};
use std::time::Duration;

use rand::{RngExt, SeedableRng, rngs::SmallRng};
use redb::backends::FileBackend;
use redb::{BackendError, StorageBackend};
use txnstore_core::storage::{Changes, Entry, JOURNAL_END, Sharing, Storage, StoreFile, View};
use txnstore_core::{ErrorKind, Result};

fn raw(path: &Path) -> File {
    File::options().read(true).write(true).create(true).truncate(false).open(path).unwrap()
}

fn new_file() -> tempfile::TempPath {
    let path = tempfile::NamedTempFile::new().unwrap().into_temp_path();
    StoreFile::create(FileBackend::new(raw(&path)), 7).unwrap();
    path
}

/// Fails once it has taken this many more of the journal's writes and syncs.
#[derive(Debug)]
struct Mortal(FileBackend, Arc<AtomicI64>);

impl Mortal {
    fn step(&self) -> io::Result<()> {
        if self.1.fetch_sub(1, SeqCst) > 0 { Ok(()) } else { Err(io::Error::other("it has died")) }
    }
}

macro_rules! passed_on {
    ($($name:ident($($argument:ident: $type:ty),*) -> $result:ty;)*) => {$(
        fn $name(&self, $($argument: $type),*) -> Result<$result, BackendError> {
            self.0.$name($($argument),*)
        }
    )*};
}

type End = std::ops::Bound<u64>;

impl StorageBackend for Mortal {
    fn sync_data(&self) -> Result<(), BackendError> {
        Ok(self.step()?)
    }

    fn write(&self, offset: u64, data: &[u8]) -> Result<(), BackendError> {
        self.step()?;
        self.0.write(offset, data)
    }

    passed_on! {
        len() -> u64;
        read(offset: u64, out: &mut [u8]) -> ();
        set_len(len: u64) -> ();
        close() -> ();
        try_lock_range(start: End, end: End) -> bool;
        try_lock_shared_range(start: End, end: End) -> bool;
        lock_range(start: End, end: End) -> ();
        lock_shared_range(start: End, end: End) -> ();
        unlock_range(start: End, end: End) -> ();
        query_lock_range(start: End, end: End) -> bool;
    }
}

fn open_mortal(path: &Path) -> Result<(StoreFile, Arc<AtomicI64>)> {
    let life = Arc::new(AtomicI64::new(i64::MAX));
    StoreFile::inspect(FileBackend::new(raw(path)), Sharing::Processes, false)?;
    Ok((StoreFile::open(Mortal(FileBackend::new(raw(path)), life.clone()), Sharing::Processes)?, life))
}

fn open(path: &Path) -> StoreFile {
    open_mortal(path).unwrap().0
}

fn write(file: &StoreFile, changes: &Changes) -> Result<()> {
    file.write(Duration::ZERO, &mut |_| Ok(changes.clone()))
}

fn range(file: &StoreFile, start: &[u8], end: &[u8], reverse: bool, limit: usize) -> Vec<Entry> {
    let mut found = Vec::new();
    file.read(&mut |view| view.range(start, end, reverse, limit).map(|entries| found = entries)).unwrap();
    found
}

fn all(file: &StoreFile) -> BTreeMap<Vec<u8>, Vec<u8>> {
    range(file, &[1], &[2], false, usize::MAX).into_iter().collect()
}

#[test]
fn every_opener_sees_each_acknowledged_commit_and_a_failed_one_whole_or_not_at_all() {
    let (path, mut random, mut model) = (new_file(), SmallRng::seed_from_u64(1), BTreeMap::new());
    let mut openers: Vec<_> = (0..3).map(|_| open_mortal(&path).unwrap()).collect();
    let mut landed_though_failed = 0;
    for _ in 0..1500 {
        let mut change = || {
            let length = if random.random_ratio(1, 500) { 600_000 } else { random.random_range(0..2000) };
            let key = vec![1, random.random_range(0..60)];
            (key, random.random_bool(0.5).then(|| vec![random.random(); length]))
        };
        let (changes, mut after): (Changes, _) = ((0..5).map(|_| change()).collect(), model.clone());
        for (key, value) in changes.clone() {
            after.remove(&key);
            after.extend(value.map(|value| (key, value)));
        }
        let writer = random.random_range(0..3);
        openers[writer].1.store(if random.random_ratio(1, 10) { random.random_range(0..4) } else { i64::MAX }, SeqCst);
        if let Err(error) = write(&openers[writer].0, &changes) {
            drop(openers.remove(writer));
            // The next to write settles it.
            openers[0].0.write(Duration::ZERO, &mut |_| Ok(Changes::new())).unwrap();
            let settled = all(&openers[1].0);
            assert!(settled == model || (settled == after && error.kind() == ErrorKind::OutcomeUnknown));
            landed_though_failed += usize::from(settled != model);
            after = settled;
            openers.push(open_mortal(&path).unwrap());
        }
        openers.iter().for_each(|(_, life)| life.store(i64::MAX, SeqCst));
        model = after;

        let (start, end) = (vec![1, random.random_range(0..30)], vec![1, random.random_range(30..61)]);
        let (reverse, limit) = (random.random(), random.random_range(1..20));
        let mut expected: Vec<_> =
            model.range(start.clone()..end.clone()).map(|(k, v)| (k.clone(), v.clone())).collect();
        if reverse {
            expected.reverse();
        }
        expected.truncate(limit);
        assert!(range(&openers[random.random_range(0..3)].0, &start, &end, reverse, limit) == expected);
    }
    assert!(landed_though_failed > 10);
    assert!(all(&open(&path)) == model);
}

#[test]
fn a_reader_is_never_behind_or_between_commits_while_rounds_end() {
    const COMMITS: u64 = 1500;
    let (path, acknowledged) = (new_file(), AtomicU64::new(0));
    let (writer, other) = (open(&path), open(&path));
    std::thread::scope(|scope| {
        for reader in [&writer, &other, &other] {
            scope.spawn(|| {
                while let least @ ..COMMITS = acknowledged.load(SeqCst) {
                    let numbers: Vec<_> = all(reader).values().map(|value| value[..8].to_vec()).collect();
                    assert!(least == 0 || (numbers[0] == numbers[1] && numbers[0] >= least.to_be_bytes().to_vec()));
                }
            });
        }
        for number in 1..=COMMITS {
            let value = Some(number.to_be_bytes().repeat(2000));
            write(&writer, &[(vec![1, 0], value.clone()), (vec![1, 1], value)].into()).unwrap();
            acknowledged.store(number, SeqCst);
        }
    });
}

#[test]
fn no_reader_sees_a_commit_before_its_sync() {
    let path = new_file();
    let ((writer, life), reader) = (open_mortal(&path).unwrap(), open(&path));
    write(&writer, &[(vec![1, 0], Some(vec![]))].into()).unwrap();
    life.store(1, SeqCst);
    assert_eq!(write(&writer, &[(vec![1, 1], Some(vec![]))].into()).unwrap_err().kind(), ErrorKind::OutcomeUnknown);
    assert_eq!(all(&reader).len(), 1);
    // For all that a new opener knows, it was acknowledged just before a power cut.
    assert_eq!((all(&open(&path)).len(), all(&reader).len()), (2, 2));
}

#[test]
fn a_bad_byte_anywhere_in_the_journal_is_refused_or_harmless() {
    let path = new_file();
    let writer = open(&path);
    (0..3).for_each(|number| write(&writer, &[(vec![1, number], Some(vec![number; 9]))].into()).unwrap());
    let expected = all(&writer);
    drop(writer);
    let (sound, file, mut refused) = (std::fs::read(&path).unwrap(), raw(&path), 0);
    for place in (0..40).chain(4096..4096 + 200).chain([JOURNAL_END as usize - 1]) {
        let mut damaged = sound.clone();
        damaged[place] ^= 0x10;
        file.write_all_at(&damaged, 0).unwrap();
        match open_mortal(&path) {
            Ok((opened, _)) => assert_eq!(all(&opened), expected, "byte {place}"),
            Err(error) => {
                assert_eq!(error.kind(), ErrorKind::Corrupted, "byte {place}");
                assert!(std::fs::read(&path).unwrap() == damaged);
                refused += 1;
            }
        }
    }
    assert!(refused > 150);
}

#[test]
fn a_fold_that_redb_has_lost_is_noticed() {
    let path = new_file();
    let before = std::fs::read(&path).unwrap();
    let writer = open(&path);
    write(&writer, &[(vec![1, 0], Some(vec![]))].into()).and_then(|()| writer.fold()).unwrap();
    write(&writer, &[(vec![1, 1], Some(vec![]))].into()).unwrap();
    drop(writer);
    raw(&path).set_len(before.len() as u64).unwrap();
    raw(&path).write_all_at(&before[JOURNAL_END as usize..], JOURNAL_END).unwrap();
    assert_eq!(open_mortal(&path).err().map(|error| error.kind()), Some(ErrorKind::Corrupted));
}

const REMOVED: &[u8] = b"removed";

/// Leaves the removed bytes in values and keys, of redb's pages and of the journal. Gives the records that stay.
fn write_and_remove(file: &StoreFile) -> BTreeMap<Vec<u8>, Vec<u8>> {
    let key = |number: u8| if number.is_multiple_of(3) { vec![1, number] } else { [&[1, number], REMOVED].concat() };
    let value = |number: u8| key(number).repeat(usize::from(number));
    let removals =
        |numbers: std::ops::Range<u8>| numbers.filter(|n| !n.is_multiple_of(3)).map(|n| (key(n), None)).collect();
    write(file, &(0..90).map(|number| (key(number), Some(value(number)))).collect())
        .and_then(|()| file.fold())
        .unwrap();
    write(file, &removals(0..45)).and_then(|()| file.fold()).unwrap();
    write(file, &removals(45..90)).unwrap();
    all(file)
}

fn holds_removed(path: &Path) -> bool {
    std::fs::read(path).unwrap().windows(REMOVED.len()).any(|bytes| bytes == REMOVED)
}

#[test]
fn a_vacuum_that_dies_at_any_step_loses_nothing() {
    let path = new_file();
    let expected = write_and_remove(&open(&path));
    let before = std::fs::read(&path).unwrap();
    for steps in 0.. {
        std::fs::write(&path, &before).unwrap();
        let ((dying, life), bystander) = (open_mortal(&path).unwrap(), open(&path));
        life.store(steps, SeqCst);
        let has_finished = dying.vacuum(Duration::ZERO).is_ok();
        drop(dying);
        assert!(all(&bystander) == expected, "after {steps} steps");
        if has_finished {
            return assert!(steps > 20 && !holds_removed(&path));
        }
        bystander.vacuum(Duration::ZERO).unwrap();
        drop(bystander);
        assert!(StoreFile::inspect(FileBackend::new(raw(&path)), Sharing::Exclusive, true).unwrap());
        assert!(all(&open(&path)) == expected, "after {steps} steps");
    }
}

#[test]
fn a_vacuum_takes_no_page_from_a_reader() {
    let path = new_file();
    let (own, other) = (open(&path), open(&path));
    for reader in [&own, &other] {
        let expected = write_and_remove(&own);
        let mut read = |view: &dyn View| {
            assert_eq!(own.vacuum(Duration::ZERO).unwrap_err().kind(), ErrorKind::Unavailable);
            assert!(view.range(&[1], &[2], false, usize::MAX)?.into_iter().eq(expected.clone()));
            Ok(())
        };
        reader.read(&mut read).unwrap();
        assert!(holds_removed(&path));
        // One who began after the rewrite is not in the way.
        reader.read(&mut |_| own.wipe(&|_| false).map(|is_done| assert!(is_done))).unwrap();
        assert!(!holds_removed(&path) && all(&other) == expected);
    }
}

#[test]
fn a_files_only_user_vacuums_it_again_and_again() {
    let path = new_file();
    let open = || StoreFile::verified(|| FileBackend::new(raw(&path))).unwrap();
    let file = open();
    let mut expected = BTreeMap::new();
    for _ in 0..5 {
        expected = write_and_remove(&file);
        file.vacuum(Duration::ZERO).unwrap();
        assert!(!holds_removed(&path) && all(&file) == expected);
    }
    drop(file);
    assert!(!holds_removed(&path) && all(&open()) == expected);
}

#[test]
fn a_vacuum_does_not_copy_damage() {
    let path = new_file();
    let file = open(&path);
    // Too large for the journal, so it is in a page of its own.
    write(&file, &[(vec![1, 0], Some(vec![7; JOURNAL_END as usize]))].into()).unwrap();
    let bytes = std::fs::read(&path).unwrap();
    let inside = bytes.chunks(4096).position(|page| page == [7; 4096]).unwrap();
    raw(&path).write_all_at(&[0], inside as u64 * 4096).unwrap();
    assert_eq!(file.vacuum(Duration::ZERO).unwrap_err().kind(), ErrorKind::Corrupted);
}
