//! Writers that name no files, as Hive's do. What they wrote is found by listing their write id's directories.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use txnstore_core::operations::{AddFiles, CommitWrites, DataFile, OneTxn, UnlistedWrite};
use txnstore_core::{Error, ErrorKind, Partition, Result, Schema, TxnId, WriteId, quoted};

use super::inspect::{inspect, refusal};
use crate::Store;
use crate::files::{Entry, EntryKind, join, local};
use crate::read::file::ParquetFile;

impl Store {
    /// Commits a transaction that took its write ids with `allocate_write_id`, with the Parquet
    /// files that it put in managed tables. If one does not fit its table, the transaction is aborted.
    #[doc(hidden)]
    pub fn commit_listed(&self, txn_id: TxnId) -> Result<()> {
        let unlisted = self.ops().unlisted_writes(OneTxn { txn_id })?;
        let writes = unlisted.into_iter().map(|write| list(self, txn_id, write)).collect::<Result<_>>();
        match writes.and_then(|writes| self.ops().commit(CommitWrites { txn_id, writes, ..Default::default() })) {
            Err(error) if error.context().contains_key("path") && error.kind() == ErrorKind::InvalidArgument => {
                self.ops().abort_txn(OneTxn { txn_id })?;
                Err(error.about(format!("{txn_id} was aborted")).as_kind(ErrorKind::TxnAborted))
            }
            outcome => outcome.map(drop),
        }
    }
}

fn list(store: &Store, txn_id: TxnId, write: UnlistedWrite) -> Result<AddFiles> {
    let UnlistedWrite { mut table, write_id, partitions, .. } = write;
    let (home, location) = (store.home(&table.location)?, table.location.clone());
    home.require_owned()?;
    let (mut files, mut paths) = (BTreeMap::<_, Vec<DataFile>>::new(), Vec::new());
    let (mut schema, may_add_columns) = (None, table.schema.is_empty());
    for directory in below(store, &location, partitions.unwrap_or_else(|| vec![String::new()]), &[write_id])? {
        let about = |path: &str, error| refusal(error, Path::new(&home.resolve(path)));
        let (partition, name) = directory.rsplit_once('/').unwrap_or(("", &directory));
        let (place, expected) = (Partition::from(partition), format!("delta_{write_id:07}_{write_id:07}_0000"));
        let expected =
            join(&table.partitioning().resolve(&place).map_err(|error| about(&directory, error))?, &expected);
        if directory != expected {
            let what = if name.starts_with("base_") { "can only append" } else { "must write one statement" };
            let why = format!("a writer that names no files {what}, in {}", quoted(&expected));
            return Err(about(&directory, Error::invalid(why)));
        }
        for (name, is_directory) in entries(store, &join(&location, &directory))? {
            let path = join(&directory, &name);
            if name.starts_with(['_', '.']) {
                continue;
            } else if is_directory {
                return Err(about(&path, Error::invalid("it is not a plain file")));
            }
            let file = ParquetFile::open(&home.files, &home.resolve(&path), None);
            let inspected = file.and_then(|file| inspect(&file, name, &mut table, &place, may_add_columns));
            let (file, columns) = inspected.map_err(|error| about(&path, error))?;
            for column in columns.iter().flat_map(Schema::columns) {
                schema.get_or_insert_with(Schema::default).set(column.clone())?;
            }
            files.entry(partition.to_owned()).or_default().push(file);
            paths.push(path);
        }
    }
    home.sync(paths.iter().map(String::as_str))?;
    Ok(AddFiles { txn_id, table_id: table.id, write_id, files, schema, ..Default::default() })
}

/// The directories of these write ids in any partition, relative to the table.
pub(crate) fn directories(store: &Store, location: &str, write_ids: &[WriteId]) -> Result<Vec<String>> {
    if write_ids.is_empty() { Ok(Vec::new()) } else { below(store, location, vec![String::new()], write_ids) }
}

fn below(store: &Store, location: &str, mut partitions: Vec<String>, write_ids: &[WriteId]) -> Result<Vec<String>> {
    let (wanted, mut found) = (BTreeSet::from_iter(write_ids), Vec::new());
    while let Some(partition) = partitions.pop() {
        for (name, _) in
            entries(store, &join(location, &partition))?.into_iter().filter(|(_, is_directory)| *is_directory)
        {
            match writer_of(&name) {
                Some(id) => found.extend(wanted.contains(&id).then(|| join(&partition, &name))),
                None => partitions.extend(name.contains('=').then(|| join(&partition, &name))),
            }
        }
    }
    Ok(found)
}

/// The write id in `base_N`, `delta_N_N` or `delta_N_N_STATEMENT`. A compaction's directory has none.
fn writer_of(name: &str) -> Option<WriteId> {
    let (kind, ids) = name.split_once('_')?;
    let ids = ids.split('_').map(|id| id.parse().ok()).collect::<Option<Vec<WriteId>>>()?;
    match (kind, ids.as_slice()) {
        ("base", [id]) => Some(*id),
        ("delta", [low, high] | [low, high, _]) if low == high => Some(*low),
        _ => None,
    }
}

/// What is directly in a directory, and whether each is a directory too.
fn entries(store: &Store, location: &str) -> Result<BTreeMap<String, bool>> {
    let home = store.home(location)?;
    let path = home.resolve("");
    if path.contains("://") {
        let top =
            |(file, _): (String, u64)| (file.split('/').next().unwrap_or_default().to_owned(), file.contains('/'));
        return Ok(home.walk()?.into_iter().map(top).collect());
    }
    let entry = |Entry { name, kind }| (name.to_string_lossy().into_owned(), matches!(kind, EntryKind::Directory));
    Ok(local::list(&*home.files.disk, Path::new(&path))?.into_iter().map(entry).collect())
}
