//! Brings the records of an earlier format up to date, before any rule sees them.
//!
//! Each batch is one commit that also says how far the upgrade has come. So it survives a crash at
//! any point, and every process that opens the store meanwhile takes its share.

use std::sync::Arc;
use std::time::Duration;

use crate::catalog::schemas;
use crate::compaction::{self, initiator};
use crate::db::{Step, vacuum};
use crate::host::Host;
use crate::prelude::*;
use crate::records::{Cursor, LIVE, Progress};
use crate::segments::{self, changes, files};
use crate::statistics::managed::{folds, sketches};
use crate::storage::{Changes, Storage, View, format};
use crate::tables::{adoption, leftovers};

/// From format 1, in order.
const STEPS: &[Step] = &[
    vacuum::note_earlier_removals,
    leftovers::visit_every_table,
    index_live,
    compaction::index_jobs,
    initiator::review,
    folds::index_missing,
    sketches::forget_outdated,
    schemas::number_columns,
    files::number_live,
    files::number_retired,
    files::number_staged,
    changes::start_feeds,
];

const PATIENCE: Duration = Duration::from_secs(30);

pub(crate) fn is_due(view: &dyn View) -> Result<bool> {
    Ok(format::is_older(view)? || view.get(format::UPGRADE_KEY)?.is_some())
}

/// A storage that processes share has begun the upgrade itself, since it alone knows who else has it open.
pub(crate) fn finish(storage: &dyn Storage, host: &dyn Host) -> Result<()> {
    let mut is_finished = false;
    while !is_finished {
        storage.write(PATIENCE, &mut |view| {
            let changes = next_batch(view, host)?;
            is_finished = changes.is_empty();
            Ok(changes)
        })?;
    }
    Ok(())
}

fn next_batch(view: &dyn View, host: &dyn Host) -> Result<Changes> {
    if format::is_older(view)? {
        return Ok(format::begin_upgrade());
    }
    let damaged = |_| Error::new(ErrorKind::Corrupted, "the record of the store's upgrade is damaged");
    let Progress { step, cursor } = match view.get(format::UPGRADE_KEY)? {
        None => return Ok(Changes::new()),
        Some(bytes) if bytes.is_empty() => Progress::default(),
        Some(bytes) => crate::db::decoding::decode(&bytes, None).map_err(damaged)?,
    };
    let Some(run) = STEPS.get(step) else { return Ok([(format::UPGRADE_KEY.to_vec(), None)].into()) };
    let mut db = Db::new(view, host, Arc::default())?;
    let progress = match run(&mut db, cursor)? {
        Some(cursor) => Progress { step, cursor },
        None => Progress { step: step + 1, cursor: Cursor::default() },
    };
    let mut changes = db.into_changes();
    let progress = rmp_serde::to_vec(&progress).expect("records encode into memory without fail");
    changes.insert(format::UPGRADE_KEY.to_vec(), Some(progress));
    Ok(changes)
}

fn index_live(db: &mut Db, cursor: Cursor) -> Result<Option<Cursor>> {
    LIVE.walk(db, cursor, |db, (table, partition, _), segment| {
        if segment.name.is_adopted() {
            adoption::nominate_if_crowded(db, table, &partition, &segment)?;
        }
        segments::index_if_empty(db, table, &partition, &segment)
    })
}
