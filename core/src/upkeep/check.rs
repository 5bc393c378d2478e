//! Recomputes what the records derive from one another, and reports where they disagree.

use std::collections::BTreeMap;

use crate::db::Findings;
use crate::prelude::*;
use crate::records::{EMPTY_BASES, LIVE, Segment, Selection, TABLES, Table, UNSETTLED};
use crate::rights::quotas;
use crate::segments::{self, deleted, live_in};
use crate::statistics::managed::folds::{self, Fold};
use crate::statistics::managed::{self};
use crate::tables::leftovers;
use crate::txns::{self, past, write_ids};
use crate::{catalog, compaction, locks};

fn check_segments(db: &Db, findings: &mut Findings) -> Result<()> {
    let tables = TABLES.all(db).to_vec()?;
    for (_, table) in tables.iter().filter(|(_, table)| table.is_managed()) {
        // The cleaner takes such a table apart a page at a time.
        let is_only_for_tags = table.is_dropped && past::get(db, table.id)?.has_passed_tags;
        if !is_only_for_tags && !table.is_unreachable(db)? {
            check_table(db, table, findings)?;
        }
    }
    leftovers::check(db, findings)
}

fn check_table(db: &Db, table: &Table, findings: &mut Findings) -> Result<()> {
    let (mut partitions, last_id) = (Vec::new(), write_ids::last(db, table.id)?);
    let fold = Fold::get(db, table.id)?;
    let (mut all, mut covered, mut empty_bases) = (Figures::empty(), Figures::empty(), Vec::new());
    for entry in segments::partitions(db, table.id, &Selection::All) {
        let (partition, stored) = entry?;
        let (segments, place) = (live_in(db, table.id, &partition)?, table.describe(&partition));
        let is_stale = check_deleted_rows(db, table, &partition, &segments, findings)?;
        let of_files = deleted::figures(db, table.id, &partition, &segments)?;
        if !if is_stale { claims_no_more(&stored.figures, &of_files) } else { agree(&stored.figures, &of_files) } {
            findings.add(format_args!("the statistics of {place} are not those of its files"));
        }
        for pair in segments.windows(2).filter(|pair| pair[1].name.low.is_none_or(|low| low <= pair[0].name.high)) {
            findings.add(format_args!("{} and {} overlap in {place}", pair[0].name, pair[1].name));
        }
        for segment in &segments {
            let id = segment.name.high;
            if id > last_id || segment.added > stored.changed_at || UNSETTLED.contains(db, (table.id, id))? {
                findings.add(format_args!("{} in {place} is of a write that has not committed", segment.name));
            }
        }
        let empty = segments.iter().filter(|segment| segment.is_empty_base(&partition));
        empty_bases.extend(empty.map(|base| (table.id, base.added, partition.clone())));
        all.add(&stored.figures);
        if fold.as_ref().is_some_and(|fold| fold.covers(&partition)) {
            covered.add(&stored.figures);
        }
        partitions.push(Ok(partition));
    }
    let with_segments = LIVE.under(db, (table.id,)).keys().map(|key| Ok(key?.1)).collect::<Result<Vec<_>>>()?;
    findings.compare_index(&format!("the partitions of {}", table.name), partitions.into_iter(), with_segments)?;

    let indexed = EMPTY_BASES.under(db, (table.id,)).keys();
    findings.compare_index(&format!("the empty bases of {}", table.name), indexed, empty_bases)?;

    let is_folded_right = match fold {
        Some(fold) => rows_agree(&fold.figures, &covered),
        None => table.partition_keys.is_empty() || all.file_count == 0,
    };
    let whole = folds::whole(db, table.id)?;
    if managed::totals(db, table.id)?.figures().counts() != all.counts()
        || whole.is_some_and(|whole| whole.counts() != all.counts())
        || !is_folded_right
    {
        findings.add(format_args!("the statistics of {} are not those of its partitions", table.name));
    }
    Ok(())
}

/// Tells whether a file has lost rows since its figures were taken.
fn check_deleted_rows(
    db: &Db,
    table: &Table,
    partition: &str,
    segments: &[Segment],
    findings: &mut Findings,
) -> Result<bool> {
    let (place, mut files) = (table.describe(partition), BTreeMap::new());
    for file in segments.iter().flat_map(|segment| &segment.files) {
        if files.insert(file.id, file).is_some() || !(1..=db.counters.file).contains(&file.id) {
            findings.add(format_args!("the file {} in {place} has no id of its own", file.name));
        }
    }
    let mut is_stale = false;
    for (id, record) in deleted::thinned(db, table.id, partition)? {
        let (rows, file) = (deleted::rows(db, table.id, id)?, files.get(&id));
        let is_past_the_end = file.and_then(|file| file.row_count).is_some_and(|count| rows.last() >= Some(count));
        if rows.len() != record.count || is_past_the_end || file.is_some() != record.removed_at.is_none() {
            findings.add(format_args!("the deleted rows of a file in {place} are not those that were counted"));
        }
        is_stale |= file.is_some() && !record.is_settled_at(record.count);
    }
    Ok(is_stale)
}

/// A deletion takes from a partition's figures without a look at its files, so they may know less than those do.
fn claims_no_more(stored: &Figures, of_files: &Figures) -> bool {
    let is_borne_out = |name: &String| {
        let (stored, known) = (stored.column(name), of_files.column(name));
        let holds = |bound: &Option<Value>, of_files| !stored.bounds_exact || bound.is_none() || bound == of_files;
        (stored.null_count.is_none() || stored.null_count == known.null_count)
            && (stored.sum.is_none() || stored.sum == known.sum)
            && holds(&stored.min, &known.min)
            && holds(&stored.max, &known.max)
    };
    stored.counts() == of_files.counts() && stored.columns.keys().chain(of_files.columns.keys()).all(is_borne_out)
}

fn agree(a: &Figures, b: &Figures) -> bool {
    a.counts() == b.counts() && rows_agree(a, b)
}

/// In all that an aggregate can come from. An average depends on the order in which it was folded.
fn rows_agree(a: &Figures, b: &Figures) -> bool {
    let same_column = |name: &String| {
        let (a, b) = (a.column(name), b.column(name));
        (a.null_count, &a.min, &a.max, &a.sum) == (b.null_count, &b.min, &b.max, &b.sum)
    };
    a.row_count == b.row_count && a.columns.keys().chain(b.columns.keys()).all(same_column)
}

pub(crate) fn check_records(db: &Db) -> Result<Vec<String>> {
    let mut findings = Findings::default();
    let checks = [
        txns::check::check,
        locks::check::check,
        catalog::check::check,
        compaction::check,
        check_segments,
        quotas::check,
    ];
    checks.iter().try_for_each(|check| check(db, &mut findings)).map(|()| findings.0)
}
