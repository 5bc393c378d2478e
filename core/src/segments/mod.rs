//! The data of managed tables. A segment is one committed directory of a partition, and is
//! visible at snapshot S if it was added at or before S and removed after it.

pub(crate) mod changes;
pub(crate) mod deleted;
pub(crate) mod directories;
pub(crate) mod exports;
pub(crate) mod files;
pub(crate) mod listing;
pub(crate) mod sent_figures;
pub(crate) mod staging;
pub(crate) mod view;

use std::collections::BTreeSet;

use crate::catalog::cleaning;
use crate::db::Scan;
use crate::partitions::Span;
use crate::prelude::*;
use crate::records::{
    DirectoryName, EMPTY_BASES, LIVE, PARTITION_FIGURES, PartitionFigures, RETIRED, Retired, Segment, Selection,
};
use crate::txns::past;

/// The live segments of some partitions, by partition and then write id. `figures` are the keys of those that are wanted.
pub(crate) fn live<'a>(
    db: &'a Db,
    table: TableId,
    selection: &'a Selection,
    figures: Option<&'a BTreeSet<String>>,
) -> impl Iterator<Item = Result<(String, Segment)>> + 'a {
    let scan = move |span| match span {
        Span::Exactly(name) => LIVE.under(db, (table, &name)),
        Span::StartingWith(text) => LIVE.under_text(db, (table, &text)),
    };
    let found = selection
        .spans()
        .into_iter()
        .flat_map(move |span| scan(span).with_figures_of(figures).iter())
        .map(|entry| entry.map(|((_, partition, _), segment)| (partition, segment)));
    found.filter(|entry| entry.as_ref().map_or(true, |(partition, _)| selection.matches(partition)))
}

/// Every selected partition that has a segment, in name order.
pub(crate) fn partitions<'a>(
    db: &'a Db,
    table: TableId,
    selection: &'a Selection,
) -> impl Iterator<Item = Result<(String, PartitionFigures)>> + 'a {
    let scan = move |span| match span {
        Span::Exactly(name) => PARTITION_FIGURES.under(db, (table, &name)).iter(),
        Span::StartingWith(text) => PARTITION_FIGURES.under_text(db, (table, &text)).iter(),
    };
    let found = selection
        .spans()
        .into_iter()
        .flat_map(scan)
        .map(|entry| entry.map(|((_, partition), stored)| (partition, stored)));
    found.filter(|entry| entry.as_ref().map_or(true, |(partition, _)| selection.matches(partition)))
}

pub(crate) fn live_in(db: &Db, table: TableId, partition: &str) -> Result<Vec<Segment>> {
    LIVE.under(db, (table, partition)).value_list()
}

pub(crate) fn add(db: &mut Db, table: TableId, partition: &str, segment: &Segment) -> Result<()> {
    LIVE.put(db, (table, partition, segment.name.high), segment);
    deleted::set_removal(db, table, partition, segment, None)?;
    index_if_empty(db, table, partition, segment)
}

pub(crate) fn index_if_empty(db: &mut Db, table: TableId, partition: &str, segment: &Segment) -> Result<()> {
    if segment.is_empty_base(partition) {
        EMPTY_BASES.put(db, (table, segment.added, partition), &segment.name);
        cleaning::clean_after(db, table, segment.added)?;
    }
    Ok(())
}

pub(crate) fn retire(
    db: &mut Db,
    table: TableId,
    partition: &str,
    segment: Segment,
    commit: CommitNumber,
) -> Result<()> {
    debug_assert!(segment.added <= commit, "a segment is removed after it is added");
    LIVE.remove(db, (table, partition, segment.name.high));
    if segment.is_empty_base(partition) {
        EMPTY_BASES.remove(db, (table, segment.added, partition));
    }
    deleted::set_removal(db, table, partition, &segment, Some(commit))?;
    RETIRED.put(
        db,
        (table, commit, partition, segment.name.high),
        &Retired { time_ms: db.now, segment, changed_at: 0 },
    );
    cleaning::clean_after(db, table, commit)
}

/// The replaced segments, but for those that the cleaner has left for tags.
pub(crate) fn unjudged<'a>(db: &'a Db, table: TableId) -> Result<Scan<'a, RetiredKey, Retired>> {
    Ok(RETIRED.under(db, (table,)).from((table, past::get(db, table)?.judged + 1, "", 0)))
}

type RetiredKey = (TableId, CommitNumber, String, WriteId);

/// The oldest commit that replaced any of those.
pub(crate) fn first_retirement(db: &Db, table: TableId) -> Result<Option<CommitNumber>> {
    unjudged(db, table)?.keys().next().map(|key| Ok(key?.1)).transpose()
}

/// By the commit that added them. One that hides a tag's segments from Hive's readers must stay, and is left out.
pub(crate) fn spare_empty_bases<'a>(
    db: &'a Db,
    table: TableId,
) -> Result<impl Iterator<Item = Result<(CommitNumber, String, DirectoryName)>> + 'a> {
    let (mut bases, mut tagged) = (EMPTY_BASES.under(db, (table,)).iter().peekable(), BTreeSet::new());
    if bases.peek().is_some() {
        for key in RETIRED.under(db, (table,)).before((table, past::get(db, table)?.judged + 1, "", 0)).keys() {
            tagged.insert(key?.2);
        }
    }
    let bases = bases.map(|entry| entry.map(|((_, commit, partition), name)| (commit, partition, name)));
    Ok(bases.filter(move |base| !base.as_ref().is_ok_and(|(_, partition, _)| tagged.contains(partition))))
}

/// Whether a partition's directory is certain to be there, and to stay while a writer has its lock.
pub(crate) fn has_directory(db: &Db, table: TableId, partition: &str) -> Result<bool> {
    // Adopted files may lie under another spelling of the partition's name.
    let written = LIVE.under(db, (table, partition)).from((table, partition, 1)).keys().take(2);
    Ok(match written.collect::<Result<Vec<_>>>()?.as_slice() {
        [] => false,
        [(.., only)] => !LIVE.expect(db, (table, partition, *only))?.is_empty_base(partition),
        _ => true,
    })
}
