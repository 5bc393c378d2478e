//! The first half of a backup, on every host: its records.

use std::sync::Arc;
use std::time::Duration;

use crate::db::Db;
use crate::error::Result;
use crate::host::Host;
use crate::operations::Connection;
use crate::storage::Storage;
use crate::upgrade;
use crate::upkeep::backup::{self, CopiedTable};

/// Fills a storage that has no records, and gives the tables whose files must follow. A snapshot
/// that is older must keep those files.
pub fn copy_records(source: &dyn Connection, copy: &dyn Storage, host: &dyn Host) -> Result<Vec<CopiedTable>> {
    source.export(&mut |mut page| {
        copy.write(Duration::ZERO, &mut |_| Ok(page.drain(..).map(|(key, value)| (key, Some(value))).collect()))
    })?;
    upgrade::finish(copy, host)?;
    let mut tables = Vec::new();
    copy.write(Duration::ZERO, &mut |view| {
        let mut db = Db::new(view, host, Arc::default())?;
        tables = backup::cut_loose(&mut db)?;
        Ok(db.into_changes())
    })?;
    // What was just removed must not stay in the file.
    copy.vacuum(Duration::ZERO).map(|()| tables)
}
