//! Files that were there before their table become its first segments.

use std::collections::BTreeMap;

use crate::compaction::initiator;
use crate::prelude::*;
use crate::records::{DirectoryName, LIVE, Segment, Table, TableSchema};
use crate::segments::changes::Log;
use crate::segments::sent_figures::Spot;
use crate::segments::{self, files, sent_figures};
use crate::statistics::managed;
use crate::txns::{self, write_sets};

/// Gives the figures of them all.
pub(crate) fn adopt(
    db: &mut Db,
    table: &Table,
    schema: &TableSchema,
    commit: CommitNumber,
    found: BTreeMap<String, Vec<DataFile>>,
    figures_txn: Option<TxnId>,
) -> Result<Figures> {
    let figures_txn = txns::optional(db, figures_txn)?;
    let (partitioning, name) = (schema.partitioning(table), DirectoryName::ADOPTED);
    let (mut figures, mut all) = (managed::Update::begin(db, table, commit)?, Figures::empty());
    let mut log = Log::default();
    for (partition, mut files) in found {
        if let Some(txn) = &figures_txn {
            sent_figures::restore(db, txn, Spot::Adoption { partition: &partition }, &mut files)?;
        }
        let partition = partitioning.resolve(&partition.as_str().into())?;
        if LIVE.contains(db, (table.id, &partition, name.high))? {
            return Err(Error::invalid(format!("{} is named twice", table.describe(&partition))));
        }
        files::normalize(&mut files, &schema.columns, &partitioning, &partition, name)?;
        files.iter().try_for_each(|file| file.require_no_null(&schema.rules.not_null, &schema.columns))?;
        let segment = Segment { name, added: commit, files: files::stored(db, files, schema) };
        figures.written(db, &partition, name, &segment.files)?;
        all.add_stored(&segment.files);
        log.added(&partition, &segment, None);
        segments::add(db, table.id, &partition, &segment)?;
        nominate_if_crowded(db, table.id, &partition, &segment)?;
    }
    figures.finish(db);
    log.save(db, table.id, commit)?;
    write_sets::record_adoption(db, table.id, commit)?;
    Ok(all)
}

/// No transaction wrote these files, but several of them may need compacting all the same.
pub(crate) fn nominate_if_crowded(db: &mut Db, table: TableId, partition: &str, adopted: &Segment) -> Result<()> {
    if adopted.files.len() > 1 {
        initiator::nominate_managed(db, table, partition, TxnId(0), adopted.added)
    } else {
        Ok(())
    }
}
