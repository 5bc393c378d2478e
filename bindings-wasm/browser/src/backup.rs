//! The data files that the page must add to a backup's records.

use serde::Serialize;
use txnstore_core::location::{join, resolve};
use txnstore_core::operations::ListFiles;
use txnstore_core::{CopiedTable, Result, Store};

#[derive(Serialize)]
pub struct TableFiles {
    table: String,
    files: Vec<FileToCopy>,
    needs_purge: bool,
}

#[derive(Serialize)]
struct FileToCopy {
    /// Its full path.
    from: String,
    /// Its path inside the backup.
    to: String,
    size: u64,
}

/// `root` is the directory of the store that was copied.
pub fn files_of(copy: &Store, table: CopiedTable, root: &str) -> Result<TableFiles> {
    let listing = copy.ops().list_files(ListFiles {
        table: table.name.clone(),
        reader: Some(Default::default()),
        ..Default::default()
    })?;
    let (source, mut files) = (resolve(root, &table.source), Vec::new());
    for directory in &listing.directories {
        for file in &directory.files {
            let path = directory.path_of(file);
            let (from, to) = (join(&source, &path), join(&listing.table.location, &path));
            files.push(FileToCopy { from, to, size: file.size });
        }
    }
    Ok(TableFiles { table: table.name, files, needs_purge: table.needs_purge })
}
