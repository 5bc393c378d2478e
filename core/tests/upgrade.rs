//! Opening the store that the first release wrote: with its processes about, and with a crash at each commit.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::path::Path;
use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use redb::backends::FileBackend;
use serde::de::IgnoredAny;
use serde_json::{Value, json};
use tempfile::TempDir;
use txnstore_core::storage::format::{self, FORMAT_VERSION};
use txnstore_core::storage::{Changes, JOURNAL_END, Sharing, Storage, StoreFile, View};
use txnstore_core::{Caller, Engine, Error, ErrorKind, ManualClock, OpenOptions, Result, Store};

type Records = BTreeMap<Vec<u8>, Vec<u8>>;

// The first bytes of keys, which the format fixes.
const STAGED_FILES: u8 = 0x1a;
const TABLES: u8 = 0x30;
const SCHEMAS: u8 = 0x33;
const LIVE: u8 = 0x60;
const RETIRED: u8 = 0x61;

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

fn records(storage: &dyn Storage) -> Records {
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

/// The step that an unfinished upgrade has reached.
fn step_of(records: &Records) -> Option<usize> {
    let progress = records.get(b"\0upgrade".as_slice())?;
    Some(if progress.is_empty() { 0 } else { rmp_serde::from_slice::<(usize, IgnoredAny)>(progress).unwrap().0 })
}

fn put(directory: &Path, changes: Changes) {
    file_of(directory, Sharing::Exclusive).write(Duration::ZERO, &mut |_| Ok(changes.clone())).unwrap();
}

/// With each record of files copied to so many other partitions that no one commit can take them all.
fn enlarged() -> TempDir {
    let directory = released();
    let in_key = |text: &str| Vec::from_iter(text.bytes().map(|byte| byte + 1));
    let mut copies = Changes::new();
    let all = records(&file_of(directory.path(), Sharing::Exclusive));
    for kind in [LIVE, RETIRED, STAGED_FILES] {
        let (key, value) = all.range(vec![kind]..).next().unwrap();
        let end = key.windows(4).position(|window| window == in_key("day=")).unwrap() + 4;
        for day in 1000..2100 {
            copies.insert([&key[..end], &in_key(&day.to_string()), &key[end..]].concat(), Some(value.clone()));
        }
    }
    put(directory.path(), copies);
    directory
}

#[test]
fn it_finishes_though_it_crashes_after_every_commit_of_every_step() {
    let (whole, crashed) = (enlarged(), enlarged());
    let stored = |directory: &TempDir| records(&file_of(directory.path(), Sharing::Exclusive));
    // For each step, the kinds of record that each of its commits changed.
    let mut steps = BTreeMap::<usize, Vec<BTreeSet<u8>>>::new();
    assert!(!upgrade(crashed.path(), 0, true));
    let mut before = stored(&crashed);
    while let Some(step) = step_of(&before) {
        assert!(!upgrade(crashed.path(), 0, true));
        let after = stored(&crashed);
        let changed = after.iter().filter(|(key, value)| before.get(*key) != Some(value)).map(|(key, _)| key[0]);
        steps.entry(step).or_default().push(changed.collect());
        before = after;
    }
    assert!(steps.keys().copied().eq(0..steps.len()));
    for (step, kind, least_commits) in [(7, SCHEMAS, 1), (8, LIVE, 2), (9, RETIRED, 2), (10, STAGED_FILES, 2)] {
        assert!(steps[&step].iter().filter(|kinds| kinds.contains(&kind)).count() >= least_commits, "step {step}");
    }
    assert!(upgrade(whole.path(), usize::MAX, true) && upgrade(crashed.path(), usize::MAX, true));
    assert!(stored(&crashed) == stored(&whole));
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

/// The released store, with a compaction queued, in which a later release has given these tables a feature.
fn with_unknown_feature(tables: &[&str]) -> (TempDir, Store, Value) {
    let directory = released();
    let options = || OpenOptions { clock: Some(Arc::new(ManualClock::new(1_700_000_000_000))), ..Default::default() };
    let store = Store::open(directory.path(), options()).unwrap();
    let job = store.call("compact", json!({"table": "app.events", "partition": "day=2", "type": "major"})).unwrap();
    for txn in [14, 16] {
        store.call("abort_txn", json!({"txn_id": txn})).unwrap();
    }
    drop(store);

    let mut changes = Changes::new();
    for (key, value) in records(&file_of(directory.path(), Sharing::Exclusive)).range(vec![TABLES]..vec![TABLES + 1]) {
        let mut fields: Vec<Value> = rmp_serde::from_slice(value).unwrap();
        if tables.iter().any(|table| fields[3] == table.replace('.', ".db/")) {
            // Format 1 ends before `is_only_named` and `features`.
            fields.resize(13, json!(false));
            fields[12] = json!(["merge_on_read", "time_crystals"]);
            changes.insert(key.clone(), Some(rmp_serde::to_vec(&fields).unwrap()));
        }
    }
    assert_eq!(changes.len(), tables.len());
    put(directory.path(), changes);
    let store = Store::open(directory.path(), options()).unwrap();
    (directory, store, job["id"].clone())
}

#[test]
fn a_table_with_an_unknown_feature_is_refused_by_name() {
    let (_known, known, job) = with_unknown_feature(&[]);
    let (_unknown, unknown, _) = with_unknown_feature(&["app.events", "app.daily"]);
    let table = "app.events";
    let calls = [
        ("list_files", json!({"table": table})),
        ("list_files", json!({"table": table, "reader": {}})),
        ("partitions", json!({"table": table})),
        ("plan_aggregate", json!({"table": table, "expressions": ["count(*)"]})),
        ("get_table_statistics", json!({"table": table})),
        ("get_valid_write_ids", json!({"table": table})),
        ("find_needed_compactions", json!({"table": table, "type": "major"})),
        ("claim_compaction", json!({"id": job})),
        ("begin_write", json!({"table": table, "partitions": ["day=1"]})),
        ("compact", json!({"table": table, "partition": "day=3", "type": "major"})),
        ("allocate_write_id", json!({"table": table, "txn_id": 12})),
        // It wrote to the other table before that had the feature.
        ("commit_txn", json!({"txn_id": 12})),
    ];
    let mut unrefused = Vec::new();
    for (operation, arguments) in calls {
        known.call(operation, arguments.clone()).unwrap();
        match unknown.call(operation, arguments) {
            Err(refusal) if refusal.message().contains("uses the feature time_crystals") => {
                assert_eq!(refusal.kind(), ErrorKind::InvalidArgument);
            }
            other => unrefused.push((operation, other)),
        }
    }
    assert!(unrefused.is_empty(), "{unrefused:?}");

    let listed = json!({"table": "app.awkward"});
    assert_eq!(unknown.call("list_files", listed.clone()).unwrap(), known.call("list_files", listed.clone()).unwrap());
    let begun = unknown.call("begin_write", listed).unwrap();
    unknown.call("commit_txn", json!({"txn_id": begun["txn_id"]})).unwrap();
    assert!(unknown.tables(None).unwrap().contains(&table.to_owned()));
}

#[test]
fn the_cleaner_leaves_a_table_with_an_unknown_feature_as_it_is() {
    // The tables that had directories to delete, and how many replaced segments are still recorded afterwards.
    let clean = |tables| {
        let (directory, store, _) = with_unknown_feature(tables);
        store.call("abort_txn", json!({"txn_id": 12})).unwrap();
        let garbage = store.call("list_garbage", json!({"retention_ms": 0})).unwrap();
        store.call("forget_garbage", json!({"garbage": garbage})).unwrap();
        drop(store);
        let listed = garbage.as_array().unwrap().iter().filter(|table| table["directories"] != json!([]));
        let left = records(&file_of(directory.path(), Sharing::Exclusive));
        let of_events = left.keys().filter(|key| key.starts_with(&[RETIRED, 1, 2])).count();
        (Value::from_iter(listed.map(|table| table["table"].clone())), of_events)
    };
    assert_eq!(clean(&[]), (json!(["app.events", "app.daily", "app.dropped"]), 0));
    assert_eq!(clean(&["app.events"]), (json!(["app.daily", "app.dropped"]), 3));
}
