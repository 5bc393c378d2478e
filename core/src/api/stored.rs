//! Between what calls carry and what is stored.

use super::{Audit, Commit, DataFile, Deletion, Edit, FileState, HiveColumn, Removal, StatedChanges};
use crate::error::Error;
use crate::records::{
    Committed, File, RowChange, StagedChanges, StagedDeletion, StagedEdit, StoredAudit, StoredColumn, StoredError,
};

/// Conversions both ways between two types that have these fields.
macro_rules! alike {
    ($given:ident $({ $($rest:ident),* })?, $stored:ident: $($field:ident),*) => {
        impl From<$given> for $stored {
            fn from($given { $($field,)* .. }: $given) -> Self {
                Self { $($field),* }
            }
        }

        impl From<$stored> for $given {
            fn from($stored { $($field),* }: $stored) -> Self {
                Self { $($field,)* $($($rest: Default::default()),*)? }
            }
        }
    };
}

alike!(Audit, StoredAudit: creator, created_ms, last_modifier, last_modified_ms);
alike!(Commit, Committed: txn_id, commit_number, rows, inserted, updated, deleted);
alike!(Deletion, StagedDeletion: partition, file, rows, updated);
alike!(Edit { _extensible }, StagedEdit: operation, rows, read_at, inserted, updated, deleted);
alike!(HiveColumn { _extensible }, StoredColumn: name, r#type, comment);

pub(crate) fn convert_all<T: Into<U>, U>(items: impl IntoIterator<Item = T>) -> Vec<U> {
    items.into_iter().map(T::into).collect()
}

impl From<StatedChanges> for StagedChanges {
    fn from(StatedChanges { removed, mut updated }: StatedChanges) -> Self {
        updated.sort_by(|a, b| (&a.0, &a.1).cmp(&(&b.0, &b.1)));
        let change =
            |Removal { partition, file, rows, updated }| RowChange { is_removal: true, partition, file, rows, updated };
        Self { removed: removed.into_iter().map(change).collect(), updated }
    }
}

impl From<DataFile> for File {
    fn from(DataFile { name, size, row_count, columns, all_columns, state, .. }: DataFile) -> Self {
        let FileState { id, version, checksum, is_sorted, .. } = state;
        Self {
            name,
            size,
            row_count,
            columns,
            all_columns,
            id,
            version: version.unwrap_or_default(),
            checksum,
            is_sorted,
        }
    }
}

impl From<File> for DataFile {
    fn from(File { name, size, row_count, columns, all_columns, id, version, checksum, is_sorted }: File) -> Self {
        let state = FileState { id, version: Some(version), checksum, is_sorted, ..FileState::default() };
        Self { name, size, row_count, columns, all_columns, state, ..Self::default() }
    }
}

impl From<&Error> for StoredError {
    fn from(error: &Error) -> Self {
        let (kind, message) = (error.kind(), error.message().to_owned());
        Self { kind, message, is_retryable: kind.is_retryable(), context: error.context().clone() }
    }
}

impl From<StoredError> for Error {
    fn from(StoredError { kind, message, context, .. }: StoredError) -> Self {
        context.iter().fold(Self::new(kind, message), |error, (key, value)| error.with(key, value))
    }
}
