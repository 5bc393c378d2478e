//! Recomputes what the records derive from one another, and reports where they disagree.

use crate::catalog::selection::Selection;
use crate::catalog::{TABLES, Table};
use crate::db::Db;
use crate::error::Result;
use crate::locks::{LOCKS, Target};
use crate::segments::live_in;
use crate::statistics::api::Figures;
use crate::statistics::managed;
use crate::txns::OPEN_TXNS;
use crate::txns::debris::DEBRIS;
use crate::txns::write_ids::UNSETTLED;

pub(crate) fn check_records(db: &Db) -> Result<Vec<String>> {
    let mut problems = Vec::new();
    check_txns_and_locks(db, &mut problems)?;
    for (_, table) in TABLES.all(db).to_vec()?.iter().filter(|(_, table)| table.is_managed()) {
        check_table(db, table, &mut problems)?;
    }
    Ok(problems)
}

fn check_txns_and_locks(db: &Db, problems: &mut Vec<String>) -> Result<()> {
    let open = OPEN_TXNS.all(db).to_vec()?.len() as u64;
    if open != db.counters.open_txns {
        problems.push(format!("{open} transactions are open, but {} are counted", db.counters.open_txns));
    }
    let mut components = 0;
    for (_, request) in LOCKS.all(db).to_vec()? {
        components +=
            request.components.iter().filter(|component| !matches!(component.target, Target::Mutex(_))).count() as u64;
        if request.owner().pulse(db)?.is_none() {
            problems.push(format!("{request} has outlived its transaction"));
        }
        if let Some(blocker) = request.parked_on
            && !LOCKS.contains(db, blocker)?
        {
            problems.push(format!("{request} waits for {blocker}, which is gone"));
        }
    }
    if components != db.counters.lock_components {
        problems
            .push(format!("there are {components} lock components, but {} are counted", db.counters.lock_components));
    }
    for ((table, id), write) in UNSETTLED.all(db).to_vec()? {
        let is_known = if write.is_aborted {
            DEBRIS.contains(db, (table, write.txn))?
        } else {
            OPEN_TXNS.contains(db, write.txn)?
        };
        if !is_known {
            problems.push(format!("write id {id} of {} has outlived {}", TABLES.expect(db, table)?.name, write.txn));
        }
    }
    Ok(())
}

fn check_table(db: &Db, table: &Table, problems: &mut Vec<String>) -> Result<()> {
    for entry in managed::partitions(db, table.id, &Selection::All) {
        let (partition, stored) = entry?;
        let segments = live_in(db, table.id, &partition)?;
        if !agree(&stored.figures, &Figures::of(segments.iter().flat_map(|segment| &segment.files))) {
            problems.push(format!("the statistics of {} are not those of its files", table.describe(&partition)));
        }
        for pair in segments.windows(2).filter(|pair| pair[1].name.low.is_none_or(|low| low <= pair[0].name.high)) {
            problems.push(format!("{} and {} overlap in {}", pair[0].name, pair[1].name, table.describe(&partition)));
        }
    }
    let (folded, totals) = (managed::fold_partitions(db, table.id)?, managed::totals(db, table.id)?.figures());
    if counts(&totals) != counts(&folded) || managed::fold(db, table.id)?.is_some_and(|fold| !agree(&fold, &folded)) {
        problems.push(format!("the statistics of {} are not those of its partitions", table.name));
    }
    Ok(())
}

fn counts(figures: &Figures) -> (Option<u64>, u64, u64) {
    (figures.row_count, figures.file_count, figures.total_size)
}

/// In all that an aggregate can come from. An average depends on the order in which it was folded.
fn agree(a: &Figures, b: &Figures) -> bool {
    let same_column = |name: &String| {
        let (a, b) = (a.column(name), b.column(name));
        (a.null_count, &a.min, &a.max, &a.sum) == (b.null_count, &b.min, &b.max, &b.sum)
    };
    counts(a) == counts(b) && a.columns.keys().chain(b.columns.keys()).all(same_column)
}
