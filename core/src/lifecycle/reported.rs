//! Where the files that a caller reports must be, for a host that can look before they count.

use super::adding;
use crate::compaction::merges;
use crate::prelude::*;
use crate::records::{DirectoryName, File, OPEN_TXNS, TABLES, TXN_TABLES, Table, TableSchema};
use crate::segments::{files, staging};
use crate::txns::{self, resolve};

pub(crate) fn locate_files(db: &Db, args: LocateFiles) -> Result<Vec<ReportedFiles>> {
    // Nothing can be added to one that has ended, and a repeated commit must still get its outcome.
    if (1..=db.counters.txn).contains(&args.txn_id.0) && !OPEN_TXNS.contains(db, args.txn_id)? {
        return Ok(Vec::new());
    }
    let txn = txns::require_open(db, args.txn_id)?;
    let mut reported = Vec::new();
    let mut report = |table: &Table, partition: String, name: DirectoryName, files: Vec<_>| -> Result<()> {
        files::check_names(&files, name)?;
        // A dropped table's commit is a conflict, whatever is there.
        if !files.is_empty() && !table.is_dropped {
            let directory = Directory { path: name.path(&partition), partition, files };
            reported.push(ReportedFiles { location: table.location.clone(), directory });
        }
        Ok(())
    };
    for write in args.writes {
        let (table, _) = adding::require_write(db, txn.id, &write)?;
        let mut schema = resolve::schema(db, table.id, db.counters.commit, Some(&txn))?;
        schema.overlay(&TableSchema::new(write.schema.unwrap_or_default(), |_| false))?;
        let partitioning = schema.partitioning(&table);
        let name = staging::directory_name(db, txn.id, table.id, write.write_id)?;
        for (partition, files) in write.files {
            report(&table, partitioning.resolve(&Partition::Name(partition))?, name, files)?;
        }
    }
    if let Some((job, table)) = txn.compaction.zip(txn.compacted_table()) {
        let table = TABLES.expect(db, table)?;
        for ((partition, name), files) in merges::outputs(db, job)?.into_iter().zip(args.outputs) {
            report(&table, partition, name, files)?;
        }
    }
    if args.added_before {
        for key in TXN_TABLES.under(db, (txn.id,)).keys() {
            let table = TABLES.expect(db, key?.1)?;
            let staged = staging::load(db, txn.id, table.id)?;
            for (partition, name, _) in staged.finished() {
                let files = staged.files(db, partition, name)?.into_iter();
                let files = files.map(|File { name, size, .. }| DataFile { name, size, ..DataFile::default() });
                report(&table, partition.to_owned(), name, files.collect())?;
            }
        }
    }
    Ok(reported)
}
