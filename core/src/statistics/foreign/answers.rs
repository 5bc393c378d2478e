//! A foreign table's figures and aggregates, as one reader gets them.

use super::reports;
use crate::catalog::lookup;
use crate::prelude::*;
use crate::records::{Counts, Flagged, Kind, Selection, Version};
use crate::segments::view::TableView;
use crate::statistics::Judged;
use crate::statistics::write_id_view::WriteIdView;

/// There are no files to fall back on, so every partition must be valid.
pub(in crate::statistics) fn plan(
    db: &Db,
    view: &TableView,
    mut expressions: Vec<Expression>,
    partitions: Option<&Partitions>,
) -> Result<AggregatePlan> {
    if partitions.is_none()
        && expressions.iter().all(|expression| expression.column.is_none())
        && let ([row_count @ Some(_), ..], _) = counts(db, view)?
    {
        return Ok(AggregatePlan { expressions, known: Figures { row_count, ..Figures::empty() }, short: None });
    }
    let schema = view.schema()?;
    let partitioning = schema.partitioning(&view.table);
    for expression in &mut expressions {
        match schema.columns.is_empty() {
            true => expression.column = expression.column.as_deref().map(str::to_lowercase),
            false => expression.resolve(&schema.columns)?,
        }
    }
    let selection = match partitions {
        Some(Partitions::List(list)) if view.table.kind == Kind::Unregistered => Selection::Names(
            list.iter().map(|partition| lookup::partition_name(db, None, Some(partition))).collect::<Result<_>>()?,
        ),
        _ => partitioning.select(partitions)?,
    };

    let mut versions = super::versions(db, &view.table, &selection)?;
    if !matches!(selection, Selection::Names(_)) {
        // The reader's own write may be to a partition that has no record yet.
        versions.push((String::new(), Version::empty()));
    }
    let mut known = Figures::empty();
    for (partition, version) in versions {
        let mut figures = version.figures.to_figures();
        for (key, value) in
            partitioning.keys().iter().zip(partitioning.values(&partition.as_str().into()).unwrap_or_default())
        {
            let constant = ColumnFigures::constant(value.as_ref(), &key.data_type, figures.row_count);
            figures.columns.entry(key.name.clone()).or_insert(constant);
        }
        let (misfit, place) = (misfit(db, view, None, &partition, &version)?, view.table.describe(&partition));
        if let Some(expression) = expressions.iter().find(|wanted| misfit.is_some() || wanted.over(&figures).is_none())
        {
            let why = match misfit {
                Some(InvalidReason::WriterNotCommitted) => {
                    format!("this transaction has written {place}; commit first")
                }
                Some(_) => format!("{place} has changed since the snapshot; open a new one"),
                None => format!("{place} has no {}; have its engine replace the figures", expression.needs()),
            };
            return Err(stats_unavailable(expression, &view.name.to_string(), &partition, &why));
        }
        known.add(&figures);
    }
    if schema.columns.is_empty() {
        for expression in expressions.iter_mut().filter(|expression| expression.function != Function::Count) {
            if let Some(Some(value)) = expression.over(&known) {
                expression.data_type = value.natural_type();
            }
        }
    }
    Ok(AggregatePlan { expressions, known, short: None })
}

/// Why a foreign partition's figures, whatever their flags, are not this reader's.
pub(in crate::statistics) fn misfit(
    db: &Db,
    view: &TableView,
    list: Option<&WriteIdView>,
    partition: &str,
    version: &Version,
) -> Result<Option<InvalidReason>> {
    for txn in view.txn.iter().map(|txn| txn.id).chain(list.into_iter().flat_map(WriteIdView::uncommitted)) {
        if reports::may_have_written(db, txn, view.table.id, partition)? {
            return Ok(Some(InvalidReason::WriterNotCommitted));
        }
    }
    Ok(match list {
        Some(list) => list.misses(&version.writers),
        None => (version.changed_at > view.snapshot).then_some(InvalidReason::SnapshotDiffers),
    })
}

pub(in crate::statistics) fn judged(
    db: &Db,
    view: &TableView,
    list: Option<&WriteIdView>,
    selection: &Selection,
) -> Result<Judged> {
    // The reader's own write may be to a partition that has no record yet.
    let is_all = matches!(selection, Selection::All);
    let mut reason = if is_all { misfit(db, view, list, "", &Version::default())? } else { None };
    let mut fold = Flagged::empty();
    for (partition, version) in super::versions(db, &view.table, selection)? {
        reason = reason.map_or_else(|| misfit(db, view, list, &partition, &version), |found| Ok(Some(found)))?;
        fold.add(&version.figures);
        if version.figures.counts == Counts::default() {
            fold.counts = Counts::default();
        }
        if fold.rows() == Some(0) {
            (fold.columns, fold.accuracy.columns) = (version.figures.columns, version.figures.accuracy.columns);
        }
    }
    Ok((fold, reason))
}

/// The whole table's counts that are valid for a reader, and the last commit that it knows to have changed them.
pub(in crate::statistics) fn counts(db: &Db, view: &TableView) -> Result<(Counts, CommitNumber)> {
    let (mut whole, totals) = (super::whole(db, &view.table)?, super::totals(db, view.table.id)?);
    let counts = if totals.partitions > 0 { totals.counts() } else { whole.figures.accurate_counts() };
    whole.changed_at = whole.changed_at.max(totals.changed_at);
    Ok(if misfit(db, view, None, "", &whole)?.is_some() { Default::default() } else { (counts, whole.changed_at) })
}
