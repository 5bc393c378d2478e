//! Recording what `analyze` found. A file's rows never change, so its figures are right for every
//! snapshot, whatever was written meanwhile. Those of a file that has lost rows are kept apart, with how many.

use std::collections::BTreeMap;

use super::sketches;
use crate::catalog::schemas;
use crate::prelude::*;
use crate::records::{File, Settled, TABLES, THINNED, TableSchema, Thinned, WATCHED};
use crate::segments::sent_figures::Spot;
use crate::segments::view::TableView;
use crate::segments::{self, deleted, files, sent_figures};
use crate::txns;

pub(crate) fn record_analysis(db: &mut Db, args: RecordAnalysis) -> Result<()> {
    limits::check_count("partitions", args.partitions.len(), limits::ITEMS)?;
    let view = TableView::new(db, &args.table, Some(args.txn_id))?;
    view.table.require_managed()?;
    if view.has_own_writes() {
        return Err(Error::invalid("an analysis must come from a transaction that has not written the table"));
    }
    let (read, latest) = (view.schema()?, schemas::latest(db, view.table.id)?);
    let TableView { table, snapshot, .. } = view;
    let keeps_sketches = sketches::can_merge(&read, &latest);
    let schema = if read.lineage.version == latest.lineage.version { latest } else { read };
    let (partitioning, keys) = (schema.partitioning(&table), schema.lineage.figure_keys());
    let mut figures = super::Update::begin(db, &table, super::totals(db, table.id)?.changed_at)?;
    let txn = txns::require_open(db, args.txn_id)?;
    for mut analysis in args.partitions {
        sent_figures::restore_sketches(db, &txn, &args.table, &mut analysis)?;
        let partition = partitioning.resolve(&analysis.partition.as_str().into())?;
        let live = segments::live_in(db, table.id, &partition)?;
        if live.is_empty() {
            continue;
        }
        for mut segment in live {
            let path = segment.name.path(&partition);
            let Some(mut analyzed) = analysis.files.remove(&path) else { continue };
            sent_figures::restore(db, &txn, Spot::Analysis { table: &args.table, directory: &path }, &mut analyzed)?;
            files::normalize(&mut analyzed, &schema.columns, &partitioning, &partition, segment.name)?;
            let mut committed =
                BTreeMap::from_iter(segment.files.iter_mut().map(|file| ((file.name.clone(), file.size), file)));
            for mut found in analyzed {
                let other = || Error::invalid(format!("the analysis of {path} names other files than were committed"));
                let file = committed.remove(&(found.name.clone(), found.size)).ok_or_else(other)?;
                found.columns = keys.stored(found.columns);
                record_file(db, table.id, &partition, &schema, file, found)?;
            }
            segments::add(db, table.id, &partition, &segment)?;
        }
        if analysis.adds_to.is_none() {
            figures.refold(db, &partition)?;
        }
        if keeps_sketches && !analysis.sketches.is_empty() {
            let sketches = analysis.sketches.into_iter().map(|(name, sketch)| (keys.key(&name), sketch));
            sketches::save(db, table.id, &partition, snapshot, (sketches.collect(), analysis.adds_to))?;
        }
    }
    figures.finish(db);
    Ok(())
}

/// The file keeps the figures of its dropped columns, which an older snapshot can ask for.
fn record_file(
    db: &mut Db,
    table: TableId,
    partition: &str,
    schema: &TableSchema,
    file: &mut File,
    found: DataFile,
) -> Result<()> {
    let count = found.state.deleted.len();
    file.row_count = found.row_count.map(|rows| rows.saturating_add(count));
    if count == 0 {
        let is_plain = schema.lineage.renames_since(file.version).is_none();
        if is_plain {
            (file.columns, file.all_columns) = (found.columns, found.all_columns);
        } else {
            file.columns.extend(found.columns);
        }
    } else if let Some(record) = THINNED.get(db, (table, partition, file.id))?
        && record.settled.as_ref().is_none_or(|settled| settled.count <= count)
    {
        let settled = Some(Settled { count, columns: found.columns });
        THINNED.put(db, (table, partition, file.id), &Thinned { settled, ..record });
    }
    Ok(())
}

/// Each partition with deleted rows is watched until they are purged.
pub(crate) fn find_needed_analyses(db: &Db, round: Round) -> Result<Vec<StalePartition>> {
    let mut stale = Vec::new();
    for key in WATCHED.all(db).keys() {
        let (table, partition) = key?;
        if round.covers(table)
            && deleted::live_thinned(db, table, &partition)?.values().any(|file| !file.is_settled_at(file.count))
        {
            let table = TABLES.expect(db, table)?;
            stale.extend((!table.is_dropped).then(|| StalePartition { table: table.name.to_string(), partition }));
        }
    }
    Ok(stale)
}
