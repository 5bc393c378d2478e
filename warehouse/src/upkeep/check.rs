//! Checks the store's records against one another, and each live data file against its record.

use txnstore_core::{ErrorKind, Result, interrupt};

use crate::Store;

pub(crate) fn check(store: &Store) -> Result<Vec<String>> {
    let mut problems = store.ops().check_records()?;
    for name in store.tables(None)? {
        // A snapshot, so that no cleaner deletes a file that is being looked for.
        let listed =
            store.read(Some(vec![name.clone()])).and_then(|snapshot| match snapshot.table_info(&name)?.managed {
                true => Ok(Some((snapshot.list_files(&name, None, false)?, snapshot))),
                false => Ok(None),
            });
        let (listing, snapshot) = match listed {
            Ok(Some(listed)) => listed,
            Err(error) if error.kind() != ErrorKind::NotFound => return Err(error),
            _ => continue,
        };
        let home = store.home(&listing.table.location)?;
        for directory in &listing.directories {
            for record in &directory.files {
                interrupt::check()?;
                let problem = home.open(directory, record).err();
                problem.iter().try_for_each(|_| snapshot.require_open())?;
                problems.extend(
                    problem.map(|problem| format!("{name}: {problem}; restore the file, or overwrite its partition")),
                );
            }
        }
    }
    Ok(problems)
}
