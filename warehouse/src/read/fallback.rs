//! Aggregates whose statistics fall short, finished by reading only the files and columns that do.

use std::collections::BTreeSet;

use txnstore_core::operations::AggregatePlan;
use txnstore_core::{Answers, Result};

use super::file::key_values;
use super::footer;
use crate::Snapshot;

pub(crate) fn finish(snapshot: &Snapshot, mut plan: AggregatePlan) -> Result<Answers> {
    let Some(short) = &mut plan.short else { return plan.answers() };
    let home = snapshot.home(&short.table.location)?;
    let read = short.directories.iter_mut().try_for_each(|directory| {
        let keys = key_values(&short.table, &directory.partition)?;
        for place in 0..directory.files.len() {
            let (file, record) = (home.open(directory, &directory.files[place])?, &mut directory.files[place]);
            record.row_count = Some(file.rows());
            let unanswered = plan.expressions.iter().filter(|expression| !expression.is_answered_by(record));
            let names: BTreeSet<_> = unanswered.filter_map(|expression| expression.column.as_ref()).collect();
            let columns = names.iter().filter_map(|name| short.table.schema.column(name));
            record.columns.append(&mut footer::measure(&file, columns, &keys)?);
        }
        Ok(())
    });
    // A file that went missing because the snapshot ended is no damage.
    read.or_else(|error| snapshot.require_open().and(Err(error)))?;
    plan.answers()
}
