//! The compaction worker: claim a job, write its merges, sync, publish.

use std::time::Duration;

use arrow_array::RecordBatch;
use txnstore_core::operations::{
    ClaimCompaction, Compact, CompactionPlan, DataFile, FindNeededCompactions, MarkFailed, Merge, OneTxn,
    PublishCompaction,
};
use txnstore_core::{Error, ErrorKind, Partitions, Result, interrupt};

use super::{Maintenance, Meter, Reporter, Stage};
use crate::Store;
use crate::columns::types::file_schema;
use crate::files::{Drafts, Home, Placement};
use crate::parallel;
use crate::read::sequence::Sequence;
use crate::write::input::Gathered;
use crate::write::parquet_files::DirectoryWriter;

/// Small files are encoded this many bytes at a time, which is enough to share among threads.
const GATHERED_BYTES: usize = 8 << 20;

/// Between looks at a partition that another worker has.
const PAUSE: Duration = Duration::from_millis(50);

/// Compacts now, waiting out any other worker that is on the same partition.
pub(crate) fn now(
    store: &Store,
    wanted: FindNeededCompactions,
    mut progress: Option<Reporter<'_>>,
) -> Result<Maintenance> {
    let (mut report, needed) = (Maintenance::default(), store.ops().find_needed_compactions(wanted)?);
    let mut meter = Meter::new(&mut progress, Stage::Compact, needed.len());
    for request in needed {
        while !if_free(store, &request, &mut meter, &mut report)? && is_needed(store, &request)? {
            interrupt::check()?;
            // The job may be one of this opener's own, whose end could not be recorded.
            store.end_abandoned()?;
            store.pause(PAUSE).map_err(|error| error.about("another worker is compacting that partition"))?;
        }
        meter.step_done(&request.table)?;
    }
    Ok(report)
}

fn is_needed(store: &Store, request: &Compact) -> Result<bool> {
    let wanted = FindNeededCompactions {
        table: Some(request.table.clone()),
        partitions: request.partition.clone().map(|partition| Partitions::List(vec![partition])),
        r#type: Some(request.r#type),
        ..Default::default()
    };
    Ok(!store.ops().find_needed_compactions(wanted)?.is_empty())
}

/// Queues a job and runs it. False if the partition's job was someone else's, whoever ran it, or had no merges.
pub(super) fn if_free(
    store: &Store,
    request: &Compact,
    meter: &mut Meter<'_, '_>,
    report: &mut Maintenance,
) -> Result<bool> {
    let queued = store.ops().compact(request.clone())?;
    let Some(plan) =
        store.ops().claim_compaction(ClaimCompaction { id: queued.id, scope: Some(0), ..Default::default() })?
    else {
        return Ok(false);
    };
    let home = store.home(&plan.table.location);
    let discard = || home.iter().for_each(|home| home.discard(plan.merges.iter().map(|merge| merge.output.clone())));
    let outcome = store.keeping_alive(plan.txn_id, || {
        // If the job was taken back, its inputs may have been cleaned, which is no damage.
        let explain = |error| store.ops().get_snapshot(OneTxn { txn_id: plan.txn_id }).err().unwrap_or(error);
        let outputs = home.clone().and_then(|home| write_merges(&home, &plan, meter));
        let outputs = outputs.map_err(|error| if is_own_failure(&error) { explain(error) } else { error });
        let outputs = outputs.inspect_err(|error| {
            discard();
            // A full disk is not held against the partition: the abort puts its job back in the queue.
            if is_own_failure(error) && !error.is(txnstore_core::Reason::DiskFull) {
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
        Ok(store
            .ops()
            .publish_compaction(PublishCompaction { txn_id: plan.txn_id, outputs, ..Default::default() })?
            .then_some(written))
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
    let of_the_files = matches!(
        error.kind(),
        ErrorKind::Corrupted
            | ErrorKind::Io
            | ErrorKind::InvalidArgument
            | ErrorKind::Unmodifiable
            | ErrorKind::Internal
    );
    of_the_files && !interrupt::is_interruption(error)
}

fn input_files(merge: &Merge) -> impl Iterator<Item = &DataFile> {
    merge.inputs.iter().flat_map(|input| &input.files)
}

fn write_merges(home: &Home, plan: &CompactionPlan, meter: &mut Meter<'_, '_>) -> Result<Vec<Vec<DataFile>>> {
    let (table, schema, mut drafts) = (&plan.table, file_schema(&plan.table)?, Drafts::new(home)?);
    let total = plan.merges.iter().flat_map(input_files).count().max(1);
    let (mut outputs, mut placements, mut done) = (Vec::new(), Vec::new(), 0);
    for merge in &plan.merges {
        let draft = drafts.new_directory()?;
        let mut writer = DirectoryWriter::new(&drafts.volume, draft.clone(), schema.clone(), table.target_file_size);
        let (mut inputs, mut gathered) =
            (Sequence::new(home.clone(), schema.clone(), &merge.inputs), Gathered::new(&schema));
        let gather = |send: &mut dyn FnMut(RecordBatch) -> Result<()>| {
            while let Some(batch) = inputs.next(table, &merge.inputs)? {
                if gathered.push(batch) >= GATHERED_BYTES {
                    send(gathered.take()?)?;
                    meter.within_step(&table.name, (done + inputs.files_opened()) as f64 / total as f64)?;
                }
            }
            Ok(())
        };
        parallel::pipeline(&*drafts.volume, gather, |batch| writer.write(&batch))?;
        writer.write(&gathered.take()?)?;
        done += inputs.files_opened();
        meter.within_step(&table.name, done as f64 / total as f64)?;
        let files = writer.finish()?;
        // Adopted files may lie under another spelling of the partition's name.
        let is_first = merge.inputs.iter().all(|input| input.path.is_empty());
        placements.push(Placement::of(&merge.output, is_first, Some(draft), &files));
        outputs.push(files);
    }
    home.place(&placements).map(|()| outputs)
}
