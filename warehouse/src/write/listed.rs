//! Writers that name no files, as Hive's do. What they wrote is found by listing their write id's directories.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use txnstore_core::location::join;
use txnstore_core::operations::{AddFiles, CommitWrites, DataFile, OneTxn, UnlistedWrite};
use txnstore_core::{Error, ErrorKind, Partition, Reason, Result, Schema, TxnId, WriteId, quoted};

use super::inspect::{inspect, refusal};
use super::unique::check_for_commit;
use crate::Store;
use crate::files::{Entry, EntryKind, Home};
use crate::read::file::ParquetFile;

impl Store {
    /// Commits a transaction that took its write ids with `allocate_write_id`, with the Parquet
    /// files that it put in managed tables. If one does not fit its table, the transaction is aborted.
    #[doc(hidden)]
    pub fn commit_listed(&self, txn_id: TxnId) -> Result<()> {
        let unlisted = self.ops().unlisted_writes(OneTxn { txn_id })?;
        match unlisted.into_iter().map(|write| list(self, txn_id, write)).collect() {
            Ok(writes) => self.commit_with_keys(CommitWrites { txn_id, writes, ..Default::default() }),
            Err(Failure::Unfit(error)) => self.abort_unfit(txn_id, error),
            Err(Failure::Other(error)) => Err(error),
        }
    }

    fn commit_with_keys(&self, request: CommitWrites) -> Result<()> {
        match self.ops().commit(request.clone()) {
            Err(error) if error.is(Reason::UncheckedKeys) => {}
            outcome => return outcome.map(drop),
        }
        let txn_id = request.txn_id;
        request.writes.into_iter().try_for_each(|write| self.ops().add_files(write))?;
        match check_for_commit(self, &self.join(txn_id)?) {
            Ok(keys) => self.ops().commit(CommitWrites { txn_id, keys, ..Default::default() }).map(drop),
            Err(error) if error.kind() == ErrorKind::AlreadyExists => self.abort_unfit(txn_id, error),
            Err(error) => Err(error),
        }
    }

    fn abort_unfit(&self, txn_id: TxnId, error: Error) -> Result<()> {
        self.ops().abort_txn(OneTxn { txn_id })?;
        Err(error.about(format!("{txn_id} was aborted")).as_kind(ErrorKind::TxnAborted))
    }
}

enum Failure {
    /// A file or a directory does not fit its table, so the transaction can never commit.
    Unfit(Error),
    Other(Error),
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Other(error)
    }
}

fn list(store: &Store, txn_id: TxnId, write: UnlistedWrite) -> Result<AddFiles, Failure> {
    let UnlistedWrite { mut table, write_id, partitions, .. } = write;
    let home = store.home(&table.location)?;
    home.require_owned()?;
    let (mut files, mut paths) = (BTreeMap::<_, Vec<DataFile>>::new(), Vec::new());
    let (mut schema, may_add_columns) = (None, table.schema.is_empty());
    for directory in below(&home, &partitions.unwrap_or_else(|| vec![String::new()]), &[write_id])? {
        let about = |path: &str, error| match refusal(error, Path::new(&home.resolve(path))) {
            error if error.kind() == ErrorKind::InvalidArgument => Failure::Unfit(error),
            error => Failure::Other(error),
        };
        let (partition, name) = directory.rsplit_once('/').unwrap_or(("", &directory));
        let (place, expected) = (Partition::from(partition), format!("delta_{write_id:07}_{write_id:07}_0000"));
        let expected =
            join(&table.partitioning().resolve(&place).map_err(|error| about(&directory, error))?, &expected);
        if directory != expected {
            let what = if name.starts_with("base_") { "can only append" } else { "must write one statement" };
            let why = format!("a writer that names no files {what}, in {}", quoted(&expected));
            return Err(about(&directory, Error::invalid(why)));
        }
        for Entry { name, kind } in home.list(&directory)? {
            let name = name.to_string_lossy().into_owned();
            let path = join(&directory, &name);
            if name.starts_with(['_', '.']) {
                continue;
            } else if kind == EntryKind::Directory {
                return Err(about(&path, Error::invalid("it is not a plain file")));
            }
            let file = ParquetFile::open(&home.files, &home.resolve(&path));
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
pub(crate) fn directories(home: &Home, write_ids: &[WriteId]) -> Result<Vec<String>> {
    if write_ids.is_empty() { Ok(Vec::new()) } else { below(home, &[String::new()], write_ids) }
}

fn below(home: &Home, partitions: &[String], write_ids: &[WriteId]) -> Result<Vec<String>> {
    let (wanted, mut found) = (BTreeSet::from_iter(write_ids), Vec::new());
    for partition in partitions {
        found.append(&mut home.write_directories(partition)?);
    }
    found.retain(|path| path.rsplit('/').next().and_then(writer_of).is_some_and(|id| wanted.contains(&id)));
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
