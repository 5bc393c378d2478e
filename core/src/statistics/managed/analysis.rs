//! Recording what `analyze` found. A file's rows never change, so its figures are right for every
//! snapshot, whatever was written meanwhile.

use super::sketches;
use crate::catalog::schemas;
use crate::prelude::*;
use crate::segments::sent_figures::Spot;
use crate::segments::view::TableView;
use crate::segments::{self, files, sent_figures};
use crate::txns;

pub(crate) fn record_analysis(db: &mut Db, args: RecordAnalysis) -> Result<()> {
    limits::check_count("partitions", args.partitions.len(), limits::ITEMS)?;
    let view = TableView::new(db, &args.table, Some(args.txn_id))?;
    view.table.require_managed()?;
    if view.has_own_writes() {
        return Err(Error::invalid("an analysis must come from a transaction that has not written the table"));
    }
    let TableView { table, snapshot, .. } = view;
    let schema = schemas::latest(db, table.id)?;
    let partitioning = schema.partitioning(&table);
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
            let committed = segment.files.iter().map(|file| (&file.name, file.size));
            if !analyzed.iter().map(|file| (&file.name, file.size)).eq(committed) {
                return Err(Error::invalid(format!("the analysis of {path} names other files than were committed")));
            }
            sent_figures::restore(db, &txn, Spot::Analysis { table: &args.table, directory: &path }, &mut analyzed)?;
            files::normalize(&mut analyzed, &schema.columns, &partitioning, &partition, segment.name)?;
            segment.files = convert_all(analyzed);
            segments::add(db, table.id, &partition, &segment)?;
        }
        figures.refold(db, &partition)?;
        sketches::save(db, table.id, &partition, snapshot, analysis.sketches)?;
    }
    figures.finish(db);
    Ok(())
}
