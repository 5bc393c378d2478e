//! The data files that the page must add to a backup's records.

use serde::Serialize;
use txnstore_core::CopiedTable;
use txnstore_core::location::{join, resolve};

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
pub fn files_of(table: CopiedTable, root: &str) -> TableFiles {
    let (source, listing, mut files) = (resolve(root, &table.source), table.listing, Vec::new());
    for directory in &listing.directories {
        for file in &directory.files {
            let path = directory.path_of(file);
            let (from, to) = (join(&source, &path), join(&listing.table.location, &path));
            files.push(FileToCopy { from, to, size: file.size });
        }
    }
    TableFiles { table: listing.table.name, files, needs_purge: table.needs_purge }
}
