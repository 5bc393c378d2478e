//! Looks at the whole store from outside, while every client stands still.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use txnstore::operations::{CompactionState, ShowLocks};
use txnstore::{MaintainOptions, Result, Store};

use crate::machine::{Machine, Process, lock};
use crate::plan::TXN_TIMEOUT_MS;
use crate::workload::rows;
use crate::{Verdict, ensure, model};

fn must<T>(outcome: Result<T>) -> Verdict<T> {
    outcome.map_err(|error| format!("with no fault in the way, {:?}: {error}", error.kind()))
}

pub(crate) fn locks(auditor: &Arc<Process>) -> Verdict {
    model::locks::check(&must(auditor.store().ops().show_locks(ShowLocks::default()))?)
}

/// For just after a commit: all that it names must already be safe from a power cut.
pub(crate) fn live_files(auditor: &Arc<Process>) -> Verdict {
    let (machine, store, mut live) = (&auditor.machine, auditor.store(), BTreeSet::new());
    let names = lock(&machine.model).names();
    ensure!(must(store.tables(None))? == names, "the tables should be {names:?}");
    for name in names {
        let listing = must(store.table(&name).and_then(|table| table.list_files(None, false)))?;
        let root = PathBuf::from(store.resolve(&listing.table.location));
        for directory in &listing.directories {
            live.extend(directory.files.iter().map(|file| root.join(directory.path_of(file))));
        }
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

/// Every row and every figure of every table.
pub(crate) fn tables(machine: &Arc<Machine>) -> Verdict {
    as_auditor(machine, |store| {
        let (snapshot, names) = (must(store.read(None))?, lock(&machine.model).names());
        let (commit, latest) = (must(snapshot.commit_number())?, lock(&machine.model).latest());
        ensure!(commit == latest, "the last commit is {commit}, not {latest}");
        for name in &names {
            let expected = lock(&machine.model).table(name, latest).cloned().unwrap_or_default();
            rows::check_rows(name, &must(rows::scan(&snapshot, name, Default::default()))?, &expected, &None)?;
            let answers = must(snapshot.aggregate_or_scan(name, &rows::expressions(&expected), None))?;
            rows::check_answers(name, &answers, &expected, &None)?;
        }
        let problems = must(store.ops().check_records())?;
        ensure!(problems.is_empty(), "the records disagree: {problems:?}");
        Ok(())
    })
}

/// For once every client has gone: maintenance must leave nothing open, and no file that is not live.
pub(crate) fn leftovers(machine: &Arc<Machine>) -> Verdict {
    as_auditor(machine, |store| {
        for _ in 0..2 {
            machine.state().time.pass(2 * TXN_TIMEOUT_MS);
            let failures =
                must(store.maintain(MaintainOptions { retention_ms: Some(0), ..Default::default() }))?.failures;
            ensure!(failures.is_empty(), "maintenance failed: {failures:?}");
        }
        let (txns, locks) = (must(store.ops().get_open_txns_info())?, must(store.ops().num_locks_in_lock_table())?);
        ensure!(txns.is_empty() && locks == 0, "{locks} locks and these transactions are left: {txns:?}");
        let jobs = must(store.ops().show_compact())?;
        let is_stuck = |state| matches!(state, CompactionState::Working | CompactionState::ReadyForCleaning);
        ensure!(!jobs.iter().any(|job| is_stuck(job.state)), "a compaction never ended: {jobs:?}");
        let problems = must(store.check())?;
        ensure!(problems.is_empty(), "check found {problems:?}");

        for name in must(store.tables(None))?.iter().filter(|_| !machine.plan.may_leave_strays()) {
            let live = must(store.read(None).and_then(|snapshot| snapshot.files(name, None)))?;
            let location = must(store.table(name).and_then(|table| table.location()))?;
            let mut strays = lock(&machine.files).files_below(Path::new(&location));
            strays.retain(|path| !live.iter().any(|live| Path::new(live) == path));
            // An empty base holds just this marker.
            strays.retain(|path| !path.ends_with("_orc_acid_version"));
            strays.retain(|path| !path.starts_with(Path::new(&location).join(txnstore::MARKS)));
            ensure!(strays.is_empty(), "the cleaner left {strays:?}");
        }
        Ok(())
    })
}
