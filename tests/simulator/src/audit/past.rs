//! What the store keeps of the past: all that tags and the change feed need, and nothing else.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use txnstore::operations::{AsOf, ListFiles, Reader};
use txnstore::{ErrorKind, Store, Table};

use super::{as_auditor, erase, listing, must, paths};
use crate::machine::{Machine, ROOT, lock};
use crate::model::Range;
use crate::workload::past::replay;
use crate::workload::rows;
use crate::{Verdict, ensure};

/// Each tag reads as it did when it was made. Gives the files of each.
pub(super) fn tags(machine: &Machine, store: &Store) -> Verdict<BTreeMap<String, BTreeSet<PathBuf>>> {
    let (tags, mut files) = (lock(&machine.model).tags.clone(), BTreeMap::<_, BTreeSet<_>>::new());
    let expected = BTreeMap::from_iter(tags.iter().map(|(name, tag)| (name.clone(), tag.commit)));
    ensure!(must(store.tags())? == expected, "the tags should be {expected:?}");
    for (tag_name, tag) in &tags {
        let (snapshot, names) = (must(store.read_tag(None, tag_name))?, lock(&machine.model).tagged_tables(tag));
        for name in names {
            let expected = lock(&machine.model).table(&name, tag.commit).cloned().unwrap_or_default();
            let what = format!("{name} at the tag {tag_name}");
            rows::check_rows(&what, &must(rows::scan(&snapshot, &name, Default::default()))?, &expected, &None)?;
            let answers = must(snapshot.aggregate_or_scan(&name, &rows::expressions(&expected), None))?;
            rows::check_answers(&what, &answers, &expected, &None)?;
            let (txn_id, reader) = (Some(must(snapshot.txn_id())?), Some(Reader::default()));
            let listed = must(store.ops().list_files(ListFiles { table: name, txn_id, reader, ..Default::default() }))?;
            files.entry(tag_name.clone()).or_default().extend(paths(store, &listed));
        }
    }
    Ok(files)
}

/// Replays all the changes that each table owes.
fn feeds(machine: &Machine, store: &Store) -> Verdict {
    for name in must(store.tables(None))? {
        let table = must(store.table(&name))?;
        let id = must(table.info())?.id;
        let range = {
            let model = lock(&machine.model);
            Range {
                table: id,
                since: model.owed_from(id, machine.time()).max(model.named_at(&name)),
                until: model.latest(),
            }
        };
        replay_latest(machine, &table, range)?;
    }
    Ok(())
}

/// From the last return of a dropped column on, if the range has one.
fn replay_latest(machine: &Machine, table: &Table, range: Range) -> Verdict {
    let returned = lock(&machine.model).last_return(range);
    if returned.is_some() {
        let refusal = table.changes(AsOf::Commit(range.since), Default::default()).err();
        let told = refusal.and_then(|error| error.context().get("commit")?.as_u64());
        ensure!(told == returned, "in {range:?} a dropped column came back at {returned:?}, and not at {told:?}");
        machine.count("an audit met a column's return".to_owned());
    }
    let since = returned.unwrap_or(range.since);
    let scan = must(table.changes(AsOf::Commit(since), Default::default()))?;
    must(replay(machine, &scan, Range { since, ..range }))?
}

/// For once every client has gone. Drops one tag after another, and after each the cleaner must leave just what the rest need.
pub(crate) fn end(machine: &Arc<Machine>) -> Verdict {
    as_auditor(machine, |store| {
        feeds(machine, store)?;
        // Those that hold history go first, since they keep everything.
        let mut remaining = Vec::from_iter(lock(&machine.model).tags.clone());
        remaining.sort_by_key(|(_, tag)| tag.holds_history);
        loop {
            let mut held_back = erase(machine, store)?.held_back;
            // An adopted table that was dropped keeps its files.
            held_back.retain(|held| {
                held.location.as_ref().is_none_or(|left| Path::new(left).starts_with(Path::new(ROOT).join("db.db")))
            });
            let (holders, tagged) =
                (BTreeSet::from_iter(held_back.into_iter().map(|held| held.tag)), tags(machine, store)?);
            if remaining.last().is_some_and(|(_, tag)| tag.holds_history) {
                feeds(machine, store)?;
            } else {
                only_needed_files(machine, store, &tagged, &holders)?;
            }
            let Some((name, _)) = remaining.pop() else {
                ensure!(holders.is_empty(), "with no tag and no snapshot, {holders:?} hold the cleaner back");
                return feeds_are_gone(machine, store);
            };
            must(store.drop_tag(&name))?;
        }
    })
}

fn only_needed_files(
    machine: &Machine,
    store: &Store,
    tagged: &BTreeMap<String, BTreeSet<PathBuf>>,
    holders: &BTreeSet<Option<String>>,
) -> Verdict {
    let mut live = BTreeSet::new();
    for name in must(store.tables(None))? {
        live.extend(paths(store, &listing(store, &name)?));
    }
    // It has the tables that were dropped too. Those that were adopted lie elsewhere, and a drop leaves their files.
    let own = Path::new(ROOT).join("db.db");
    for (tag, files) in tagged {
        let keeps_any = files.difference(&live).any(|path| path.starts_with(&own));
        let is_told = holders.contains(&Some(tag.clone()));
        ensure!(is_told || !keeps_any, "the tag {tag} keeps replaced files, and held_back does not say so");
    }
    let mut strays = lock(&machine.files).files_below(&own);
    strays.retain(|path| path.extension().is_some_and(|ending| ending == "parquet"));
    strays.retain(|path| !live.contains(path) && !tagged.values().any(|files| files.contains(path)));
    ensure!(strays.is_empty() || machine.plan.may_leave_strays(), "no tag needs {strays:?}, but the cleaner left them");
    Ok(())
}

/// Each table's last change is refused, and the earliest commit that the refusal names works.
fn feeds_are_gone(machine: &Machine, store: &Store) -> Verdict {
    for name in must(store.tables(None))? {
        let table = must(store.table(&name))?;
        let id = must(table.info())?.id;
        let (until, last) = {
            let model = lock(&machine.model);
            (model.latest(), model.last_change(id).filter(|last| *last > model.named_at(&name)))
        };
        let Some(last) = last else { continue };
        let refusal = table.changes(AsOf::Commit(last - 1), Default::default()).err();
        let refusal = refusal.filter(|error| error.kind() == ErrorKind::NotFound);
        let earliest = refusal.and_then(|error| error.context().get("oldest_commit")?.as_u64());
        let since = earliest.ok_or(format!("commit {last} of {name} was erased, but its changes are not refused"))?;
        replay_latest(machine, &table, Range { table: id, since, until })?;
    }
    Ok(())
}
