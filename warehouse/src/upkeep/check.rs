//! Checks the store's records against one another, and each live data file against its record.

use txnstore_core::operations::{DataFile, Directory, FileListing, TableInfo};
use txnstore_core::{Error, ErrorKind, Extensible, Reason, Result, interrupt, quoted};

use crate::Store;
use crate::edit::alter::first_with_null;
use crate::files::Home;
use crate::read::file::key_values;
use crate::read::{footer, search};
use crate::write::unique::require_distinct_keys;

const ATTEMPTS: usize = 3;

/// How to check a store.
#[derive(Clone, Copy, Debug, Default)]
pub struct CheckOptions {
    /// Also reads every byte of the live files.
    pub deep: bool,
    #[doc(hidden)]
    pub _extensible: Extensible,
}

pub(crate) fn check(store: &Store, options: CheckOptions) -> Result<Vec<String>> {
    let mut problems = store.ops().check_records()?;
    for table in store.tables(None)? {
        // A cleaner can pass the snapshot of a read-only opener.
        let is_lost =
            |found: &Result<_>| found.as_ref().is_err_and(|error: &Error| error.kind() == ErrorKind::NotFound);
        let check = || check_files(store, &table, options);
        match (0..ATTEMPTS - 1).map(|_| check()).find(|found| !is_lost(found)).unwrap_or_else(check) {
            // It has been dropped meanwhile.
            Err(error) if error.is(Reason::NoTable) => {}
            found => problems.extend(found?),
        }
    }
    Ok(problems)
}

fn check_files(store: &Store, table: &str, CheckOptions { deep, .. }: CheckOptions) -> Result<Vec<String>> {
    // A snapshot, so that no cleaner deletes a file that is being looked for.
    let (snapshot, mut problems) = (store.read(Some(vec![table.to_owned()]))?, Vec::new());
    if !snapshot.table_info(table)?.managed {
        return Ok(problems);
    }
    let listing = search::list(&snapshot, table, None, deep)?;
    for directory in &listing.directories {
        for record in &directory.files {
            interrupt::check()?;
            let problem =
                check_file(&store.home(&listing.table.location)?, &listing.table, directory, record, deep).err();
            if let Some(problem) = problem.filter(|problem| !problem.is(Reason::OutOfReach)) {
                interrupt::check().and_then(|()| snapshot.require_whole(listing.table.id))?;
                problems.push(format!("{table}: {problem}; restore the file, or overwrite its partition"));
            }
        }
    }
    if deep && problems.is_empty() {
        match check_rules(&store.home(&listing.table.location)?, &listing) {
            Err(broken) if matches!(broken.kind(), ErrorKind::AlreadyExists | ErrorKind::InvalidArgument) => {
                problems.push(broken.to_string())
            }
            Err(error) if !error.is(Reason::OutOfReach) => return Err(error),
            _ => {}
        }
    }
    Ok(problems)
}

fn check_rules(home: &Home, FileListing { table, directories, .. }: &FileListing) -> Result<()> {
    if let Some(column) = first_with_null(home, table, &table.not_null, directories)? {
        return Err(Error::invalid(format!("{}: column {} is not null, and holds NULL", table.name, quoted(&column))));
    }
    require_distinct_keys(home, table, directories)
}

/// A file with no checksum is decoded, and its values are held against its figures.
fn check_file(home: &Home, table: &TableInfo, directory: &Directory, record: &DataFile, is_deep: bool) -> Result<()> {
    let file = home.open(table, directory, record)?;
    if !is_deep {
        return Ok(());
    } else if file.is_verified() {
        return file.verify();
    }
    for (name, found) in footer::measure(&file, table.schema.columns(), &key_values(table, &directory.partition)?)? {
        let recorded = record.column(&name);
        let bounds =
            [(&recorded.min, &found.min), (&recorded.max, &found.max)].into_iter().filter(|_| recorded.bounds_exact);
        let differs = bounds
            .chain([(&recorded.sum, &found.sum)])
            .any(|(recorded, found)| recorded.is_some() && found.is_some() && recorded != found);
        if differs || recorded.null_count.is_some_and(|nulls| Some(nulls) != found.null_count) {
            let message = format!(
                "the data file {} does not hold the values of column {} that were recorded",
                file.path,
                quoted(&name)
            );
            return Err(Error::new(ErrorKind::Corrupted, message));
        }
    }
    Ok(())
}
