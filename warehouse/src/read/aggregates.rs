//! Aggregates that the store cannot answer alone: those of a filter's rows, and those whose statistics fall short.

use std::collections::BTreeSet;
use std::sync::Arc;

use txnstore_core::operations::{AggregatePlan, DataFile, Expression};
use txnstore_core::{Answers, Error, ErrorKind, Extensible, Partitions, Result, Schema};

use super::file::key_values;
use super::footer;
use super::matching::TableFile;
use super::search::{Reach, Search};
use crate::Snapshot;
use crate::columns::figures::Tally;
use crate::columns::types::to_arrow_schema;
use crate::expression::bounds::Verdict;
use crate::files::machine;
use crate::filter::{Filter, Predicate};
use crate::parallel;

/// Which rows to aggregate, and how.
#[derive(Clone, Debug, Default)]
pub struct AggregateOptions {
    /// These partitions; by default all.
    pub partitions: Option<Partitions>,
    /// Only the rows that match. Statistics answer for the files that match wholly or not at all.
    pub filter: Option<Filter>,
    /// Reads the files and columns whose statistics fall short, where otherwise it is `stats_unavailable`.
    pub may_scan: bool,
    #[doc(hidden)]
    pub _extensible: Extensible,
}

pub(crate) fn aggregate(
    snapshot: &Snapshot,
    table: &str,
    expressions: &[impl AsRef<str>],
    options: AggregateOptions,
) -> Result<Answers> {
    let AggregateOptions { partitions, filter, may_scan, .. } = options;
    let answer = || {
        let mut plan = match filter {
            None => snapshot.plan_aggregate(table, expressions, partitions)?,
            Some(filter) => {
                let now_ms = machine::now_ms();
                let search = Search::new(
                    snapshot,
                    table,
                    Reach { partitions, needs_figures: true, is_latest: false },
                    |table| Predicate::new(&filter, table, now_ms),
                )?;
                // Of no rows, so that the store checks the expressions.
                let plan = snapshot.plan_aggregate(table, expressions, Some(Partitions::List(Vec::new())))?;
                with_matches(snapshot, plan, search.narrowed(), may_scan)?
            }
        };
        if may_scan {
            measure_short_files(snapshot, &mut plan)?;
        }
        plan.answers()
    };
    // A file that went missing because the snapshot ended is no damage.
    answer().or_else(|error| {
        if error.kind() == ErrorKind::Corrupted { snapshot.require_open().and(Err(error)) } else { Err(error) }
    })
}

/// Adds the files that match wholly to the plan, and the figures of the matching rows of the others.
fn with_matches(
    snapshot: &Snapshot,
    mut plan: AggregatePlan,
    mut search: Search,
    may_scan: bool,
) -> Result<AggregatePlan> {
    let (table, home) = (&search.listing.table, snapshot.home(&search.listing.table.location)?);
    let partial: Vec<_> = search.files().filter(|(.., verdict)| *verdict == Verdict::Some).collect();
    if let Some((directory, file, _)) = partial.first().filter(|_| !may_scan) {
        let path = directory.path_of(file);
        let message = format!(
            "the statistics of {} cannot answer for this filter: only some rows of the file {path} may match; use fallback=\"scan\"",
            table.name
        );
        return Err(Error::new(ErrorKind::StatsUnavailable, message)
            .with("table", &table.name)
            .with("partition", Some(&directory.partition).filter(|name| !name.is_empty())));
    }
    let columns = columns_of(plan.expressions.iter()).filter_map(|name| table.schema.column(name).cloned());
    let schema = Arc::new(to_arrow_schema(&Schema::new(columns)?));
    let tallies = parallel::map(partial, parallel::cores(&*home.files.local), |(directory, record, _)| {
        let mut tally = Tally::default();
        let mut batches =
            TableFile::open(&home, table, directory, record)?.read(schema.clone(), Some(&search.predicate))?;
        batches.try_for_each(|batch| batch.map(|batch| tally.add(&batch))).map(|()| tally)
    })?;
    for Tally { rows, columns } in tallies {
        plan.known.add_file(&DataFile { row_count: Some(rows), columns, ..Default::default() });
    }
    let mut verdicts = search.verdicts.iter();
    for directory in &mut search.listing.directories {
        directory.files.retain(|_| verdicts.next() == Some(&Verdict::All));
    }
    plan.short = Some(search.listing);
    Ok(plan)
}

fn columns_of<'a>(expressions: impl Iterator<Item = &'a Expression>) -> impl Iterator<Item = &'a String> {
    BTreeSet::from_iter(expressions.filter_map(|expression| expression.column.as_ref())).into_iter()
}

fn measure_short_files(snapshot: &Snapshot, plan: &mut AggregatePlan) -> Result<()> {
    let Some(short) = &mut plan.short else { return Ok(()) };
    let home = snapshot.home(&short.table.location)?;
    for directory in &mut short.directories {
        let keys = key_values(&short.table, &directory.partition)?;
        for place in 0..directory.files.len() {
            if plan.expressions.iter().all(|expression| expression.is_answered_by(&directory.files[place])) {
                continue;
            }
            let (file, record) =
                (home.open(&short.table, directory, &directory.files[place])?, &mut directory.files[place]);
            record.row_count = Some(file.live_rows());
            let unanswered = plan.expressions.iter().filter(|expression| !expression.is_answered_by(record));
            let columns = columns_of(unanswered).filter_map(|name| short.table.schema.column(name));
            record.columns.append(&mut footer::measure(&file, columns, &keys)?);
        }
    }
    Ok(())
}
