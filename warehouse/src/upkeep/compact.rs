//! The compaction worker: claim a job, write its merges, sync, publish.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use txnstore_core::operations::{
    ClaimCompaction, Compact, CompactionPlan, DataFile, FindNeededCompactions, MarkFailed, Merge, PublishCompaction,
};
use txnstore_core::{Error, ErrorKind, Result, Schema, Store, interrupt};

use super::{Maintenance, Meter, Reporter, Stage};
use crate::columns::types::to_arrow_schema;
use crate::disk::{self, Syncs};
use crate::read::file::{KeyValues, ParquetFile};
use crate::write::parquet_files::DirectoryWriter;

/// How often a job that another worker holds is looked at.
const BUSY_PAUSE: Duration = Duration::from_millis(50);

/// Compacts now, waiting out any other worker that is on the same partition.
pub(crate) fn now(
    store: &Store,
    wanted: FindNeededCompactions,
    mut progress: Option<Reporter<'_>>,
) -> Result<Maintenance> {
    let (mut report, needed) = (Maintenance::default(), store.ops().find_needed_compactions(wanted)?);
    let mut meter = Meter::new(&mut progress, Stage::Compact, needed.len());
    for request in needed {
        while !if_free(store, &request, &mut meter, &mut report)? {
            interrupt::check()?;
            std::thread::sleep(BUSY_PAUSE);
        }
        meter.step_done(&request.table)?;
    }
    Ok(report)
}

/// Queues a job and runs it. False if the partition's job was someone else's, whoever ran it.
pub(super) fn if_free(
    store: &Store,
    request: &Compact,
    meter: &mut Meter<'_, '_>,
    report: &mut Maintenance,
) -> Result<bool> {
    let queued = store.ops().compact(request.clone())?;
    let Some(plan) = store.ops().claim_compaction(ClaimCompaction { id: queued.id, scope: Some(0) })? else {
        return Ok(queued.accepted);
    };
    let root = store.resolve(&plan.table.location);
    let discard =
        || plan.merges.iter().for_each(|merge| disk::discard(&Path::new(&root).join(&merge.output), Path::new(&root)));
    let outcome = store.keeping_alive(plan.txn_id, || {
        let outputs = write_merges(Path::new(&root), &plan, meter).inspect_err(|error| {
            discard();
            if is_own_failure(error) {
                let failed = MarkFailed {
                    id: Some(queued.id),
                    worker_id: Some(plan.worker_id.clone()),
                    error: Some(error.to_string()),
                    ..Default::default()
                };
                let _ = store.ops().mark_failed(failed);
            }
        })?;
        let written = outputs.iter().map(Vec::len).sum::<usize>();
        Ok(store.ops().publish_compaction(PublishCompaction { txn_id: plan.txn_id, outputs })?.then_some(written))
    });
    match outcome {
        Ok(Some(written)) => {
            report.compactions += 1;
            report.files_compacted += plan.merges.iter().map(|merge| input_files(merge).count() as u64).sum::<u64>();
            report.files_written += written as u64;
        }
        // A writer replaced the inputs, the table was dropped, or the job was taken back.
        Ok(None) => discard(),
        Err(error) if error.kind().is_abort() => discard(),
        Err(error) => return Err(error),
    }
    Ok(queued.accepted)
}

/// Whether it says something about the job, and not about the store or the caller.
pub(super) fn is_own_failure(error: &Error) -> bool {
    let of_the_files =
        matches!(error.kind(), ErrorKind::Corrupted | ErrorKind::Io | ErrorKind::InvalidArgument | ErrorKind::Internal);
    of_the_files && !interrupt::is_interruption(error)
}

fn input_files(merge: &Merge) -> impl Iterator<Item = (&str, &DataFile)> {
    merge.inputs.iter().flat_map(|input| input.files.iter().map(|file| (input.path.as_str(), file)))
}

fn write_merges(root: &Path, plan: &CompactionPlan, meter: &mut Meter<'_, '_>) -> Result<Vec<Vec<DataFile>>> {
    let table = &plan.table;
    let columns =
        Schema::new(table.schema.columns().filter(|column| !table.partition_keys.contains(&column.name)).cloned())?;
    if columns.is_empty() {
        return Err(Error::invalid("the table has no schema, so its files cannot be merged"));
    }
    let schema = Arc::new(to_arrow_schema(&columns));
    let total_size = plan.merges.iter().flat_map(input_files).map(|(_, file)| file.size).sum::<u64>();
    let (mut outputs, mut syncs, mut size_read) = (Vec::new(), Syncs::default(), 0);
    for merge in &plan.merges {
        let output = root.join(&merge.output);
        disk::create_directory(&output)?;
        let mut writer = DirectoryWriter::new(output.clone(), schema.clone(), table.target_file_size);
        for (directory, record) in input_files(merge) {
            meter.within_step(&table.name, size_read as f64 / total_size.max(1) as f64)?;
            for batch in ParquetFile::open(&root.join(directory).join(&record.name), Some(record.size))?
                .read(schema.clone(), &KeyValues::new())?
            {
                interrupt::check()?;
                writer.write(&batch?)?;
            }
            size_read += record.size;
        }
        let files = writer.finish()?;
        syncs.new_directory(&output, files.iter().map(|file| file.name.as_str()), root, false);
        outputs.push(files);
    }
    syncs.run().map(|()| outputs)
}
