//! Checks the store's records against one another, and each live data file against its record.

use txnstore_core::{ErrorKind, Reason, Result, interrupt};

use crate::Store;

pub(crate) fn check(store: &Store) -> Result<Vec<String>> {
    let mut problems = store.ops().check_records()?;
    for table in store.tables(None)? {
        match check_files(store, &table) {
            // It has been dropped meanwhile.
            Err(error) if error.kind() == ErrorKind::NotFound => {}
            found => problems.extend(found?),
        }
    }
    Ok(problems)
}

fn check_files(store: &Store, table: &str) -> Result<Vec<String>> {
    // A snapshot, so that no cleaner deletes a file that is being looked for.
    let (snapshot, mut problems) = (store.read(Some(vec![table.to_owned()]))?, Vec::new());
    if !snapshot.table_info(table)?.managed {
        return Ok(problems);
    }
    let listing = snapshot.list_files(table, None, false)?;
    for directory in &listing.directories {
        for record in &directory.files {
            interrupt::check()?;
            let problem = store.home(&listing.table.location)?.open(directory, record).err();
            if let Some(problem) = problem.filter(|problem| !problem.is(Reason::OutOfReach)) {
                snapshot.require_open()?;
                problems.push(format!("{table}: {problem}; restore the file, or overwrite its partition"));
            }
        }
    }
    Ok(problems)
}
