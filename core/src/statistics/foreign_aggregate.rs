//! Aggregates of a foreign table. There are no files to fall back on, so every partition must be valid.

use super::aggregate::refusal;
use super::api::{AggregatePlan, ColumnFigures, Expression, Figures, Function, InvalidReason};
use super::foreign::{self, Version};
use super::readers;
use crate::catalog::selection::{Partitions, Selection};
use crate::catalog::{Kind, lookup};
use crate::db::Db;
use crate::error::Result;
use crate::segments::view::TableView;

pub(super) fn plan(
    db: &Db,
    view: &TableView,
    mut expressions: Vec<Expression>,
    partitions: Option<&Partitions>,
) -> Result<AggregatePlan> {
    if partitions.is_none()
        && expressions.iter().all(|expression| expression.column.is_none())
        && let ([row_count @ Some(_), ..], _) = readers::counts(db, view)?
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

    let mut versions = foreign::versions(db, &view.table, &selection)?;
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
        let (misfit, place) = (readers::misfit(db, view, None, &partition, &version)?, view.table.describe(&partition));
        if let Some(expression) = expressions.iter().find(|wanted| misfit.is_some() || wanted.over(&figures).is_none())
        {
            let why = match misfit {
                Some(InvalidReason::WriterNotCommitted) => {
                    format!("this transaction has written {place}; commit first")
                }
                Some(_) => format!("{place} has changed since the snapshot; open a new one"),
                None => format!("{place} has no {}; have its engine replace the figures", expression.needs()),
            };
            return Err(refusal(expression, &view.name.to_string(), &partition, &why));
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
