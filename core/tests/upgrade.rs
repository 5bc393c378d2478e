//! Opening the store that the first release wrote: with its processes about, and with a crash at each commit.

use std::collections::BTreeMap;
use std::fs::File;
use std::path::Path;
use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use redb::backends::FileBackend;
use serde_json::json;
use tempfile::TempDir;
use txnstore_core::storage::format::{self, FORMAT_VERSION};
use txnstore_core::storage::{Changes, JOURNAL_END, Sharing, Storage, StoreFile, View};
use txnstore_core::{Caller, Engine, Error, ErrorKind, ManualClock, OpenOptions, Result, Store};

fn released() -> TempDir {
    let directory = tempfile::tempdir().unwrap();
    let archive = concat!(env!("CARGO_MANIFEST_DIR"), "/../tests/format/format-1.tar.xz");
    let unpacked =
        Command::new("tar").args(["-xf", archive, "--strip-components=2", "./lake"]).current_dir(&directory).status();
    assert!(unpacked.unwrap().success());
    directory
}

fn file_of(directory: &Path, sharing: Sharing) -> StoreFile {
    let file = File::options().read(true).write(true).open(directory.join("txnstore.redb")).unwrap();
    StoreFile::open(FileBackend::new(file), sharing).unwrap()
}

fn records(storage: &dyn Storage) -> BTreeMap<Vec<u8>, Vec<u8>> {
    let mut all = Vec::new();
    storage.read(&mut |view| view.range(&[], &[0xff], false, usize::MAX).map(|found| all = found)).unwrap();
    all.into_iter().collect()
}

#[test]
fn it_waits_for_the_older_releases_processes() {
    let directory = released();
    let older = file_of(directory.path(), Sharing::Processes);
    let before = records(&older);
    let refusal = Store::open(directory.path(), OpenOptions::default()).err().unwrap();
    assert_eq!(refusal.kind(), ErrorKind::Unavailable);
    assert!(refusal.message().contains("a process of an older release has it open"), "{refusal}");
    assert!(records(&older) == before);

    drop(older);
    let store = Store::open(directory.path(), OpenOptions::default()).unwrap();
    assert_eq!(store.ops().check_records().unwrap(), Vec::<String>::new());
}

/// Fails a commit, having stored it or not.
struct Crashing {
    file: StoreFile,
    commits_left: AtomicUsize,
    keeps_the_last: bool,
}

impl Storage for Crashing {
    fn read(&self, work: &mut dyn FnMut(&dyn View) -> Result<()>) -> Result<()> {
        self.file.read(work)
    }

    fn write(&self, patience: Duration, work: &mut dyn FnMut(&dyn View) -> Result<Changes>) -> Result<()> {
        let is_last = self.commits_left.fetch_sub(1, Relaxed) == 0;
        if !is_last || self.keeps_the_last {
            self.file.write(patience, work)?;
        }
        if is_last { Err(Error::new(ErrorKind::OutcomeUnknown, "the power went")) } else { Ok(()) }
    }
}

fn upgrade(directory: &Path, commits: usize, keeps_the_last: bool) -> bool {
    let storage =
        Crashing { file: file_of(directory, Sharing::Exclusive), commits_left: commits.into(), keeps_the_last };
    Engine::new(storage, Arc::new(ManualClock::new(0)), Caller::default()).is_ok()
}

#[test]
fn a_crash_at_any_commit_leaves_the_same_store() {
    let upgraded = |directory: TempDir| {
        assert!(upgrade(directory.path(), usize::MAX, true));
        records(&file_of(directory.path(), Sharing::Exclusive))
    };
    let expected = upgraded(released());
    for keeps_the_last in [false, true] {
        for commits in 0.. {
            let directory = released();
            if upgrade(directory.path(), commits, keeps_the_last) {
                assert!(commits > 2);
                break;
            }
            assert!(upgraded(directory) == expected, "after {commits} commits");
        }
    }
}

/// An older release reads the version from redb, before it looks at the journal.
#[test]
fn the_version_goes_past_the_journal() {
    let directory = released();
    let file = file_of(directory.path(), Sharing::Exclusive);
    file.write(Duration::ZERO, &mut |_| Ok(format::begin_upgrade())).unwrap();
    let bytes = std::fs::read(directory.path().join("txnstore.redb")).unwrap();
    let record = b"\0upgrade";
    let (journal, redb) = bytes.split_at(JOURNAL_END as usize);
    let holds_it = |part: &[u8]| part.windows(record.len()).any(|window| window == record);
    assert_eq!((holds_it(journal), holds_it(redb)), (false, true));
}

#[test]
fn an_open_store_refuses_every_call_once_a_later_release_has_upgraded_it() {
    let directory = tempfile::tempdir().unwrap();
    let store = Store::open(directory.path(), OpenOptions::default()).unwrap();
    let newer = Changes::from([(b"\0txnstore".to_vec(), Some((FORMAT_VERSION + 1).to_be_bytes().to_vec()))]);
    file_of(directory.path(), Sharing::Processes).write(Duration::ZERO, &mut |_| Ok(newer.clone())).unwrap();
    for refusal in [store.tables(None).map(drop), store.ops().housekeep().map(drop)] {
        assert!(refusal.unwrap_err().message().contains("upgrade txnstore"));
    }
}

#[test]
fn a_store_without_an_identity_is_a_copy_for_the_tables_that_are_older_than_its_directory() {
    let directory = tempfile::tempdir().unwrap();
    for (name, clock) in [("older", Some(Arc::new(ManualClock::new(1)))), ("younger", None)] {
        let store = Store::open(directory.path(), OpenOptions { clock, ..Default::default() }).unwrap();
        store.call("create_table", json!({"table": name, "location": format!("s3://bucket/{name}")})).unwrap();
    }
    let identity = vec![0x03];
    let file = file_of(directory.path(), Sharing::Exclusive);
    file.write(Duration::ZERO, &mut |_| Ok([(identity.clone(), None)].into())).unwrap();
    drop(file);

    let store = Store::open(directory.path(), OpenOptions::default()).unwrap();
    let owned = || store.ops().get_ownership(Default::default()).unwrap().into_iter().map(|table| table.owns_unmarked);
    assert_eq!(Vec::from_iter(owned()), [false, true]);
    store.ops().claim_place().unwrap();
    assert_eq!(Vec::from_iter(owned()), [true, true]);
}
