//! A copy of a store that is in use. It is made under another name, so it appears whole or not at all.

mod target;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use txnstore_core::operations::{Authorize, Privilege};
use txnstore_core::{CopiedTable, Error, ErrorKind, OpenOptions, RESERVE_FILE, Result};

use self::target::Target;
use super::{Backup, MaintainOptions, Meter, Reporter, Stage};
use crate::Store;
use crate::files::{EntryKind, disk};

pub(crate) fn backup(store: &Store, target: &Path, mut progress: Option<Reporter<'_>>) -> Result<Backup> {
    store.ops().authorize(Authorize { privilege: Privilege::Admin, ..Default::default() })?;
    let target = Target::prepare(target)?;

    // Older than the records that are copied, so it keeps every file that they name.
    let pin = store.read(None)?;
    let tables = store.copy_records(&target.unfinished())?;
    let copy = Store::open(target.unfinished(), OpenOptions { exclusive: true, ..Default::default() })?;
    let mut report = Backup { commit_number: copy.read(None)?.commit_number()?, ..Backup::default() };
    let mut meter = Meter::new(&mut progress, Stage::Backup, tables.len());
    for table in &tables {
        let copied = copy_files(store, &copy, table, &mut meter, &mut report);
        copied.or_else(|error| pin.require_whole(table.listing.table.id).and(Err(error)))?;
        meter.step_done(&table.listing.table.name)?;
    }
    if tables.iter().any(|table| table.needs_purge) {
        purge(&copy)?;
    }
    // A backup at rest needs no room kept for it.
    copy.home("")?.files.local.discard(&target.unfinished().join(RESERVE_FILE), EntryKind::File(0));
    copy.close();
    target.finish().map(|()| report)
}

fn purge(copy: &Store) -> Result<()> {
    let failures = copy.maintain(MaintainOptions { retention_ms: Some(0), ..Default::default() })?.failures;
    failures.into_iter().next().map_or(Ok(()), |failure| Err(Error::new(ErrorKind::Io, failure)))
}

fn copy_files(
    store: &Store,
    copy: &Store,
    table: &CopiedTable,
    meter: &mut Meter<'_, '_>,
    report: &mut Backup,
) -> Result<()> {
    let (listing, source) = (&table.listing, store.home(&table.source)?);
    let (target, mut copied, mut by_id) = (copy.home(&listing.table.location)?, Vec::new(), BTreeMap::new());
    for (done, directory) in listing.directories.iter().enumerate() {
        meter.within_step(&listing.table.name, done as f64 / listing.directories.len() as f64)?;
        for file in &directory.files {
            let path = directory.path_of(file);
            let (from, to) = (source.resolve(&path), PathBuf::from(target.resolve(&path)));
            to.parent().map(|parent| target.files.local.create_directory(parent)).transpose()?;
            // A tag may keep a file under the name that it had before an edit linked it elsewhere.
            if by_id.insert(file.state.id, to.clone()).is_some_and(|first| std::fs::hard_link(first, &to).is_ok()) {
                copied.push(path);
                continue;
            }
            match source.files.open(&from).and_then(|from| disk::copy(&*from, target.files.local.create_file(&to), &to))
            {
                Ok(size) if size == file.size => (report.files, report.bytes) = (report.files + 1, report.bytes + size),
                Err(error) if error.kind() != ErrorKind::NotFound => return Err(error),
                _ => {
                    let message = format!("the data file {from} is missing or has another size than was committed");
                    return Err(Error::new(ErrorKind::Corrupted, message).of_file(from));
                }
            }
            if file.state.checksum.is_some() {
                let verified = target.open(&listing.table, directory, file).and_then(|copy| copy.verify());
                verified.map_err(|error| error.about(format!("the copy of {from}")))?;
            }
            copied.push(path);
        }
    }
    target.sync(copied.iter().map(String::as_str))
}
