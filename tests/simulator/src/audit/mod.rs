//! Looks at the whole store from outside, while every client stands still.

pub(crate) mod past;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parquet::arrow::arrow_reader::ParquetRecordBatchReader;
use txnstore::operations::{CompactionState, CompactionType, FileListing, ListFiles, Reader, ShowLocks, TableInfo};
use txnstore::{CheckOptions, DataType, MaintainOptions, Maintenance, Result, Store};

use crate::machine::{Machine, Process, lock};
use crate::model::{Row, Table};
use crate::plan::TXN_TIMEOUT_MS;
use crate::workload::rows;
use crate::{Verdict, ensure, model};

fn must<T>(outcome: Result<T>) -> Verdict<T> {
    outcome.map_err(|error| format!("with no fault in the way, {:?}: {error}", error.kind()))
}

pub(crate) fn locks(auditor: &Arc<Process>) -> Verdict {
    model::locks::check(&must(auditor.store().ops().show_locks(ShowLocks::default()))?)
}

/// With the files that cannot be read by themselves.
fn listing(store: &Store, name: &str) -> Verdict<FileListing> {
    let reader = Some(Reader::default());
    must(store.ops().list_files(ListFiles { table: name.to_owned(), reader, ..Default::default() }))
}

fn paths(store: &Store, listing: &FileListing) -> Vec<PathBuf> {
    let (root, mut paths) = (PathBuf::from(store.resolve(&listing.table.location)), Vec::new());
    for directory in &listing.directories {
        paths.extend(directory.files.iter().map(|file| root.join(directory.path_of(file))));
    }
    paths
}

fn latest_table(machine: &Machine, name: &str) -> Table {
    let model = lock(&machine.model);
    model.table(name, model.latest()).cloned().unwrap_or_default()
}

fn check_definition(found: &TableInfo, expected: &Table) -> Verdict {
    let retention = (found.properties.get("retention_ms").cloned(), expected.retention_ms.map(|ms| ms.to_string()));
    let (name, expected) = (&found.name, &expected.definition);
    ensure!(retention.0 == retention.1, "{name} has the retention {:?}, not {:?}", retention.0, retention.1);
    let is_added = |column: &&String| column.starts_with('c');
    let not_null = BTreeSet::from_iter(found.not_null.iter().filter(is_added).cloned());
    let rules = (&found.primary_key, &not_null, &found.sort_by, found.merge_on_read);
    let expected_rules = (&expected.key, &expected.not_null, &expected.sort_by, expected.merge_on_read);
    ensure!(rules == expected_rules, "{name} has the rules {rules:?}, not {expected_rules:?}");
    let columns = found.schema.columns().filter(|column| is_added(&&column.name));
    let narrow = BTreeMap::from_iter(columns.map(|column| (&column.name, column.data_type == DataType::Int32)));
    let expected = BTreeMap::from_iter(expected.added.iter().map(|(name, column)| (name, column.is_narrow)));
    ensure!(narrow == expected, "which columns of {name} are narrow is {narrow:?}, not {expected:?}");
    Ok(())
}

/// For just after a commit: all that it names must already be safe from a power cut.
pub(crate) fn live_files(auditor: &Arc<Process>) -> Verdict {
    let (machine, store, mut live) = (&auditor.machine, auditor.store(), BTreeSet::new());
    let names = lock(&machine.model).names();
    ensure!(must(store.tables(None))? == names, "the tables should be {names:?}");
    let (told, last) =
        (must(store.ops().wait_for_commit(Default::default()))?, lock(&machine.model).last_but_compactions());
    ensure!(told == Some(last), "a wait for a commit ends at {told:?}, not {last}");
    for name in names {
        let (listing, expected) = (listing(&store, &name)?, latest_table(machine, &name));
        check_definition(&listing.table, &expected)?;
        let files = listing.directories.iter().flat_map(|directory| &directory.files);
        let (count, expected) = (files.map(|file| file.row_count).sum::<Option<u64>>(), expected.rows.len() as u64);
        ensure!(count == Some(expected), "the files of {name} count {count:?} rows for {expected}");
        live.extend(paths(&store, &listing));
    }
    if let Some(path) = live.iter().find(|path| !lock(&machine.files).is_durable(path)) {
        return Err(format!("{} is committed, but a power cut could lose it", path.display()));
    }
    lock(&machine.model).live_files = live;
    Ok(())
}

fn as_auditor(machine: &Arc<Machine>, look: impl FnOnce(&Store) -> Verdict) -> Verdict {
    let (auditor, full_until_ms) =
        (Process::start(machine, None), std::mem::take(&mut machine.state().disk_full_until_ms));
    let verdict = auditor.act(0, false, || look(&auditor.store()));
    machine.state().disk_full_until_ms = full_until_ms;
    auditor.kill();
    verdict
}

/// Every row and every figure of every table, now and at each tag.
pub(crate) fn tables(machine: &Arc<Machine>) -> Verdict {
    as_auditor(machine, |store| {
        let (snapshot, names) = (must(store.read(None))?, lock(&machine.model).names());
        let (commit, latest) = (must(snapshot.commit_number())?, lock(&machine.model).latest());
        ensure!(commit == latest, "the last commit is {commit}, not {latest}");
        for name in &names {
            let expected = latest_table(machine, name);
            rows::check_rows(name, &must(rows::scan(&snapshot, name, Default::default()))?, &expected, &None)?;
            let answers = must(snapshot.aggregate_or_scan(name, &rows::expressions(&expected), None))?;
            rows::check_answers(name, &answers, &expected, &None)?;
        }
        past::tags(machine, store)?;
        let problems = must(store.check_with(CheckOptions { deep: true, ..Default::default() }))?;
        ensure!(problems.is_empty(), "a deep check found {problems:?}");
        Ok(())
    })
}

/// Lets all that is open time out, and cleans with no retention. An aborted write takes two rounds.
fn erase(machine: &Machine, store: &Store) -> Verdict<Maintenance> {
    let round = || {
        machine.state().time.pass(2 * TXN_TIMEOUT_MS);
        let done = must(store.maintain(MaintainOptions { retention_ms: Some(0), ..Default::default() }))?;
        ensure!(done.failures.is_empty(), "maintenance failed: {:?}", done.failures);
        Ok(done)
    };
    round().and_then(|_| round())
}

/// For once every client has gone: maintenance must leave nothing open, and no file that is not live.
pub(crate) fn leftovers(machine: &Arc<Machine>) -> Verdict {
    as_auditor(machine, |store| {
        erase(machine, store)?;
        let (txns, locks) = (must(store.ops().get_open_txns_info())?, must(store.ops().num_locks_in_lock_table())?);
        ensure!(txns.is_empty() && locks == 0, "{locks} locks and these transactions are left: {txns:?}");
        let jobs = must(store.ops().show_compact())?;
        let is_stuck = |state| matches!(state, CompactionState::Working | CompactionState::ReadyForCleaning);
        ensure!(!jobs.iter().any(|job| is_stuck(job.state)), "a compaction never ended: {jobs:?}");
        let problems = must(store.check())?;
        ensure!(problems.is_empty(), "check found {problems:?}");

        for name in must(store.tables(None))?.iter().filter(|_| !machine.plan.may_leave_strays()) {
            let listing = listing(store, name)?;
            let mut files = listing.directories.iter().flat_map(|directory| &directory.files);
            ensure!(files.all(|file| file.state.deleted.is_empty()), "maintenance left deleted rows in {name}");
            let live = paths(store, &listing);
            let location = must(store.table(name).and_then(|table| table.location()))?;
            let mut strays = lock(&machine.files).files_below(Path::new(&location));
            strays.retain(|path| !live.contains(path));
            // An empty base holds just this marker.
            strays.retain(|path| !path.ends_with("_orc_acid_version"));
            strays.retain(|path| !path.starts_with(Path::new(&location).join(txnstore::MARKS)));
            ensure!(strays.is_empty(), "the cleaner left {strays:?}");
        }
        Ok(())
    })
}

/// After a compaction the files alone are the table, for any reader of Parquet, and each is in the table's order.
pub(crate) fn compacted_files(machine: &Arc<Machine>) -> Verdict {
    as_auditor(machine, |store| {
        for name in &must(store.tables(None))? {
            must(store.table(name).and_then(|table| table.compact(CompactionType::Major, None, None)))?;
            let expected = latest_table(machine, name);
            let mut found = Table { rows: Vec::new(), ..expected.clone() };
            for path in must(store.read(None).and_then(|snapshot| snapshot.files(name, None)))? {
                let rows = plain_rows(machine, &path).map_err(|error| format!("{path}: {error}"))?;
                let order = &expected.definition.sort_by;
                let is_sorted = rows.is_sorted_by_key(|row| Vec::from_iter(order.iter().map(|name| row.value(name))));
                ensure!(is_sorted, "after a compaction, {path} is not sorted by {order:?}");
                found.rows.extend(rows);
            }
            rows::check_rows(name, &found, &expected, &None)?;
        }
        Ok(())
    })
}

fn plain_rows(machine: &Machine, path: &str) -> Result<Vec<Row>, Box<dyn std::error::Error>> {
    let (bytes, mut rows) = (lock(&machine.files).read(Path::new(path))?, Vec::new());
    for batch in ParquetRecordBatchReader::try_new(bytes::Bytes::from(bytes), 1024)? {
        rows.extend(rows::of_batch(&batch?));
    }
    if let Some(p) = path.split('/').find_map(|part| part.strip_prefix("p=")).map(str::parse).transpose()? {
        rows.iter_mut().for_each(|row| row.p = p);
    }
    Ok(rows)
}
