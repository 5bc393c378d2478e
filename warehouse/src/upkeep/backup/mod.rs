//! A copy of a store that is in use. It is made under another name, so it appears whole or not at all.

mod target;

use std::path::Path;

use txnstore_core::operations::{Authorize, Privilege};
use txnstore_core::{CopiedTable, Error, ErrorKind, OpenOptions, RESERVE_FILE, Result};

use self::target::Target;
use super::{Backup, Meter, Reporter, Stage};
use crate::Store;
use crate::files::disk::{self, Syncs};
use crate::files::{Disk, RealDisk, Volume};

pub(crate) fn backup(store: &Store, target: &Path, mut progress: Option<Reporter<'_>>) -> Result<Backup> {
    store.ops().authorize(Authorize { privilege: Privilege::Admin, ..Default::default() })?;
    let target = Target::prepare(target)?;

    // Older than the records that are copied, so it keeps every file that they name.
    let pin = store.read(None)?;
    let tables = store.copy_records(&target.unfinished())?;
    let copy = Store::open(target.unfinished(), OpenOptions { exclusive: true, ..Default::default() })?;
    // A backup at rest needs no room kept for it.
    let _ = RealDisk.remove_file(&target.unfinished().join(RESERVE_FILE));
    let mut report = Backup { commit_number: copy.read(None)?.commit_number()?, ..Backup::default() };
    let mut meter = Meter::new(&mut progress, Stage::Backup, tables.len());
    for table in &tables {
        copy_files(store, &copy, table, &mut meter, &mut report).or_else(|error| pin.require_open().and(Err(error)))?;
        meter.step_done(&table.name)?;
    }
    copy.close();
    target.finish().map(|()| report)
}

fn copy_files(
    store: &Store,
    copy: &Store,
    table: &CopiedTable,
    meter: &mut Meter<'_, '_>,
    report: &mut Backup,
) -> Result<()> {
    let (listing, source) = (copy.table(&table.name)?.list_files(None, false)?, store.home(&table.source)?);
    let (root, mut syncs) = (copy.resolve(&listing.table.location), Syncs::default());
    for (done, directory) in listing.directories.iter().enumerate() {
        meter.within_step(&table.name, done as f64 / listing.directories.len() as f64)?;
        for file in &directory.files {
            let (from, to) = (source.resolve(&directory.path_of(file)), Path::new(&root).join(directory.path_of(file)));
            to.parent().map(|parent| RealDisk.create_directory(parent)).transpose()?;
            match source.files.open(&from).and_then(|from| disk::copy(&*from, &RealDisk, &to)) {
                Ok(size) if size == file.size => (report.files, report.bytes) = (report.files + 1, report.bytes + size),
                Err(error) if error.kind() != ErrorKind::NotFound => return Err(error),
                _ => {
                    let message = format!("the data file {from} is missing or has another size than was committed");
                    return Err(Error::new(ErrorKind::Corrupted, message).of_file(from));
                }
            }
            syncs.new_file(&to, Path::new(&root));
        }
    }
    syncs.run(&RealDisk)
}
