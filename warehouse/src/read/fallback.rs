//! Aggregates whose statistics fall short, finished by reading only the files and columns that do.

use std::collections::BTreeSet;
use std::path::Path;

use txnstore_core::operations::AggregatePlan;
use txnstore_core::{Answers, Result, Snapshot};

use super::file::{ParquetFile, key_values};
use super::footer;

pub(crate) fn finish(snapshot: &Snapshot, mut plan: AggregatePlan) -> Result<Answers> {
    let Some(short) = &mut plan.short else { return plan.answers() };
    let root = snapshot.store().resolve(&short.table.location);
    let read = short.directories.iter_mut().try_for_each(|directory| {
        let keys = key_values(&short.table, &directory.partition)?;
        for record in &mut directory.files {
            let file =
                ParquetFile::open(&Path::new(&root).join(&directory.path).join(&record.name), Some(record.size))?;
            record.row_count = Some(file.rows());
            let unanswered = plan.expressions.iter().filter(|expression| !expression.is_answered_by(record));
            let names: BTreeSet<_> = unanswered.filter_map(|expression| expression.column.as_ref()).collect();
            record.columns.append(&mut footer::measure(
                &file,
                names.iter().filter_map(|name| short.table.schema.column(name)),
                &keys,
            )?);
        }
        Ok(())
    });
    // A file that went missing because the snapshot ended is no damage.
    read.or_else(|error| snapshot.require_open().and(Err(error)))?;
    plan.answers()
}
