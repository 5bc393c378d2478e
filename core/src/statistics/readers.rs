//! A table's figures and aggregates as one reader gets them: exact or refused, never a guess.

use indexmap::IndexMap;

use super::foreign::reports;
use super::write_id_view::WriteIdView;
use super::{foreign, managed};
use crate::prelude::*;
use crate::records::{Accuracy, Counts, Selection};
use crate::segments::view::TableView;

pub(crate) fn get_table_statistics(db: &Db, args: GetTableStatistics) -> Result<TableStatistics> {
    if args.txn_id.is_some() && args.valid_write_ids.is_some() {
        return Err(Error::invalid("give txn_id or valid_write_ids, not both"));
    }
    let view = TableView::of_any_name(db, &args.table, args.txn_id)?;
    let list = args.valid_write_ids.map(|text| WriteIdView::parse(db, &text, &view.name, view.table.id)).transpose()?;
    let selection = match reports::partition_name(db, &view.table, args.partition.as_ref())?.as_str() {
        "" => Selection::All,
        partition => Selection::one(partition),
    };
    let judged = if view.table.is_managed() { managed::judged } else { foreign::judged };
    let (figures, misfit) = judged(db, &view, list.as_ref(), &selection)?;
    let valid = if misfit.is_some() { Accuracy::default() } else { figures.accuracy };
    let is_planning = view.txn.is_none() && list.is_none();
    let [row_count, file_count, total_size] =
        if valid.basic || is_planning { figures.counts } else { Counts::default() };
    let column = |(name, figures): (String, ColumnFigures)| {
        let valid = valid.columns.contains(&name);
        (name, ColumnStatistics::new(valid, if valid || is_planning { figures } else { ColumnFigures::default() }))
    };
    Ok(TableStatistics {
        valid: valid.basic,
        reason: misfit.or((!valid.basic).then_some(InvalidReason::NotAccurate)),
        row_count,
        file_count,
        total_size,
        columns: figures.columns.into_iter().map(column).collect(),
        column_stats_accurate: valid.to_string(),
    })
}

impl ColumnStatistics {
    fn new(valid: bool, figures: ColumnFigures) -> Self {
        let ColumnFigures {
            null_count,
            min,
            max,
            bounds_exact,
            sum,
            distinct_count,
            max_length,
            avg_length,
            true_count,
            ..
        } = figures;
        Self { valid, null_count, min, max, bounds_exact, sum, distinct_count, max_length, avg_length, true_count }
    }
}

pub(crate) fn find_columns_with_stats(db: &Db, OnePartition { table, partition }: OnePartition) -> Result<Vec<String>> {
    match get_table_statistics(db, GetTableStatistics { table, partition, ..Default::default() }) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(Vec::new()),
        found => Ok(found?
            .columns
            .into_iter()
            .filter(|(_, column)| *column != Default::default())
            .map(|(name, _)| name)
            .collect()),
    }
}

pub(crate) fn aggregate(db: &Db, args: Aggregate) -> Result<IndexMap<String, Option<Value>>> {
    let args = Aggregate { reader: Some(Reader::default()), ..args };
    Ok(plan_aggregate(db, args)?.answers()?.into_iter().map(|(text, answer)| (text, answer.value)).collect())
}

pub(crate) fn plan_aggregate(db: &Db, args: Aggregate) -> Result<AggregatePlan> {
    limits::check_count("expressions", args.expressions.len(), limits::ITEMS)?;
    let expressions = args.expressions.into_iter().map(Expression::parse).collect::<Result<Vec<_>>>()?;
    let view = TableView::of_any_name(db, &args.table, args.txn_id)?;
    let plan = if view.table.is_managed() { managed::plan } else { foreign::plan };
    let mut plan = plan(db, &view, expressions, args.partitions.as_ref())?;
    if args.reader.is_none() {
        plan.short = plan.short.map(FileListing::for_plain_reader).transpose()?;
    }
    Ok(plan)
}
