//! A managed table's figures and aggregates, as one reader gets them.

use std::collections::BTreeMap;

use super::{folds, sketches};
use crate::prelude::*;
use crate::records::{Counts, Flagged, Segment, Selection, TableSchema};
use crate::segments::view::{Seen, TableView, Wanted};
use crate::segments::{self, deleted};
use crate::statistics::Judged;
use crate::statistics::write_id_view::WriteIdView;
use crate::txns::write_ids;

pub(in crate::statistics) fn plan(
    db: &Db,
    view: &TableView,
    mut expressions: Vec<Expression>,
    partitions: Option<&Partitions>,
) -> Result<AggregatePlan> {
    let suffice = |expressions: &[Expression], fold: &Figures| {
        expressions.iter().all(|expression| expression.is_answered_by_fold(fold, &view.table.partition_keys))
    };

    // From the cheapest source to the dearest: the totals, the table's fold, partitions, files.
    let totals = super::totals(db, view.table.id)?;
    let sees_whole_latest = partitions.is_none() && totals.changed_at <= view.snapshot && !view.has_own_writes();
    if sees_whole_latest
        && expressions.iter().all(|expression| expression.column.is_none())
        && suffice(&expressions, &totals.figures())
    {
        return Ok(AggregatePlan { expressions, known: totals.figures(), short: None });
    }
    let schema = view.schema()?;
    expressions.iter_mut().try_for_each(|expression| expression.resolve(&schema.columns))?;
    let keys = schema.lineage.figure_keys();
    if sees_whole_latest
        && let Some(known) =
            folds::whole(db, view.table.id)?.map(|fold| named(fold, &keys)).filter(|fold| suffice(&expressions, fold))
    {
        return Ok(AggregatePlan { expressions, known, short: None });
    }

    let selection = schema.partitioning(&view.table).select(partitions)?;
    let (mut known, mut lacking) = (Figures::empty(), Vec::new());
    let mut by_file = view.split_partitions(&selection, |partition, stored| {
        let figures = named(stored.figures, &keys);
        if suffice(&expressions, &figures) { known.add(&figures) } else { lacking.push(partition) }
    })?;
    by_file.extend(lacking);
    let mut unanswered = BTreeMap::new();
    view.for_each_segment(&schema, &Selection::Names(by_file), Wanted::All, |seen| {
        let Seen { mut directory, write_id: id, .. } = seen;
        let is_enough = |file: &mut DataFile| expressions.iter().all(|expression| expression.is_answered_by(file));
        directory.files.extract_if(.., is_enough).for_each(|file| known.add_file(&file));
        if !directory.files.is_empty() {
            unanswered.insert((directory.partition.clone(), id), directory);
        }
    })?;
    let directories = Vec::from_iter(unanswered.into_values());
    let short =
        (!directories.is_empty()).then(|| FileListing { table: view.table.info(db, &view.name, schema), directories });
    Ok(AggregatePlan { expressions, known, short })
}

fn named(stored: Figures, keys: &FigureKeys) -> Figures {
    Figures { columns: keys.named(stored.columns), ..stored }
}

pub(in crate::statistics) fn judged(
    db: &Db,
    view: &TableView,
    list: Option<&WriteIdView>,
    selection: &Selection,
) -> Result<Judged> {
    if list.is_some_and(|list| list.uncommitted().next().is_some()) {
        return Ok((Flagged::default(), Some(InvalidReason::WriterNotCommitted)));
    }
    let (last, schema) = (write_ids::last(db, view.table.id)?, view.schema()?);
    let keys = schema.lineage.figure_keys();
    let (fold, distinct) = match list.filter(|list| !list.sees_all(1, last) || list.calls_a_commit_aborted()) {
        None => (seen_by(db, view, &schema, selection)?, sketches::estimates(db, view, selection)?),
        Some(list) => match fold_by_list(db, view, list, selection)? {
            Some(fold) => (named(fold, &keys), Default::default()),
            None => return Ok((Flagged::default(), Some(InvalidReason::SnapshotDiffers))),
        },
    };
    let mut flagged = Flagged { counts: fold.counts(), ..Flagged::default() };
    flagged.accuracy.basic = fold.row_count.is_some();
    for name in schema.columns.columns().map(|column| &column.name) {
        let figures =
            ColumnFigures { distinct_count: distinct.get(&keys.key(name)).copied(), ..fold.column(name).into_owned() };
        let is_known = figures.null_count.is_some() || figures.min.is_some() || figures.max.is_some();
        flagged.accuracy.columns.extend(is_known.then(|| name.clone()));
        flagged.columns.insert(name.clone(), if is_known { figures } else { ColumnFigures::default() });
    }
    Ok((flagged, None))
}

/// The live segments that the list sees, unless it sees part of one, or what one has replaced.
fn fold_by_list(db: &Db, view: &TableView, list: &WriteIdView, selection: &Selection) -> Result<Option<Figures>> {
    let mut fold = Figures::empty();
    for entry in segments::live(db, view.table.id, selection, None) {
        let (partition, Segment { name, files, .. }) = entry?;
        // A deletion has no directory for the list to tell by.
        if !deleted::live_thinned(db, view.table.id, &partition)?.is_empty() {
            return Ok(None);
        }
        let is_seen = match name.compacted_by {
            Some(_) => list.sees_all(name.low.unwrap_or(1), name.high),
            None => list.list.is_valid(name.high),
        };
        if is_seen {
            fold.add_stored(&files);
        } else if name.low.is_none_or(|low| list.list.any_valid(low, name.high)) {
            return Ok(None);
        }
    }
    Ok(Some(fold))
}

/// The figures of the selected rows that a reader sees.
fn seen_by(db: &Db, view: &TableView, schema: &TableSchema, selection: &Selection) -> Result<Figures> {
    let keys = schema.lineage.figure_keys();
    let sees_latest = super::totals(db, view.table.id)?.changed_at <= view.snapshot && !view.has_own_writes();
    if sees_latest
        && matches!(selection, Selection::All)
        && let Some(fold) = folds::whole(db, view.table.id)?
    {
        return Ok(named(fold, &keys));
    }
    let mut fold = Figures::empty();
    let changed = view.split_partitions(selection, |_, stored| fold.add(&named(stored.figures, &keys)))?;
    view.for_each_segment(schema, &Selection::Names(changed), Wanted::All, |seen| {
        seen.directory.files.iter().for_each(|file| fold.add_file(file));
    })?;
    Ok(fold)
}

pub(in crate::statistics) fn counts(db: &Db, view: &TableView) -> Result<(Counts, CommitNumber)> {
    let totals = super::totals(db, view.table.id)?;
    match totals.changed_at <= view.snapshot && !view.has_own_writes() {
        true => Ok((totals.figures().counts(), totals.changed_at)),
        false => Ok((seen_by(db, view, &view.schema()?, &Selection::All)?.counts(), 0)),
    }
}
