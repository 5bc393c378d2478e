//! Listing a table's files. A reader that knows nothing of deleted rows and renamed columns is refused where there are any.

use std::collections::BTreeSet;

use super::view::{Seen, TableView, Wanted, require_reachable};
use crate::catalog::schemas;
use crate::prelude::*;
use crate::records::{Selection, TableName, TableSchema};
use crate::txns::{self, resolve, write_ids};

pub(crate) fn list_files(db: &Db, args: ListFiles) -> Result<FileListing> {
    let mut view = TableView::new(db, &args.table, args.txn_id)?;
    view.table.require_managed()?;
    let reader = args.reader.clone().unwrap_or_default();
    if let Some(at) = args.at {
        require_reachable(db, &view.name, view.table.id, at)?;
        view.snapshot = at;
    } else if reader.is_latest {
        view.snapshot = db.counters.commit;
    }
    if reader.is_for_restore {
        view = view.committed();
    }
    let schema = view.schema()?;
    if args.at.is_some() && args.reader.is_none() {
        require_unaltered(db, &view, &schema)?;
    }
    let selection = schema.partitioning(&view.table).select(args.partitions.as_ref())?;
    let wanted = match &reader.columns {
        _ if !args.figures => Wanted::None,
        _ if reader.is_for_restore => Wanted::AsWritten,
        Some(names) => Wanted::Of(names),
        None => Wanted::All,
    };
    let mut visible = Vec::new();
    view.for_each_segment(&schema, &selection, wanted, |mut seen| {
        args.share.into_iter().for_each(|share| only_share(&mut seen, share));
        visible.push(seen);
    })?;
    let directories = in_order(visible, wanted);
    let listing = FileListing { table: view.table.info(db, &view.name, schema), directories };
    if args.reader.is_some() { Ok(listing) } else { listing.for_plain_reader() }
}

/// A restore by version 0.1.0 would take the files of that time for files of the present columns.
fn require_unaltered(db: &Db, view: &TableView<'_>, then: &TableSchema) -> Result<()> {
    if schemas::latest(db, view.table.id)?.lineage.version == then.lineage.version {
        return Ok(());
    }
    let message = format!(
        "{} has been altered since commit {}; read it in a snapshot of that time, or restore it with txnstore 0.2 or later",
        view.name, view.snapshot
    );
    Err(Error::invalid(message).with("table", view.name.to_string()))
}

/// By partition, and then in the order of writing. A file that has lost every row is left out.
pub(crate) fn in_order(mut visible: Vec<Seen>, wanted: Wanted<'_>) -> Vec<Directory> {
    visible.sort_by(|a, b| (&a.directory.partition, a.write_id).cmp(&(&b.directory.partition, b.write_id)));
    let is_emptied = |file: &DataFile| {
        let uncounted = if matches!(wanted, Wanted::AsWritten) { file.state.deleted.len() } else { 0 };
        !file.state.deleted.is_empty() && file.row_count == Some(uncounted)
    };
    let mut directories = Vec::from_iter(visible.into_iter().map(|seen| seen.directory));
    directories.iter_mut().for_each(|directory| directory.files.retain(|file| !is_emptied(file)));
    directories.retain(|directory| !directory.files.is_empty());
    directories
}

/// Which share a file is in depends on nothing but the file, so that the shares of one snapshot make the whole.
fn only_share(seen: &mut Seen, (share, shares): (u64, u64)) {
    let first = twox_hash::XxHash64::oneshot(seen.write_id, seen.directory.partition.as_bytes());
    for (place, file) in (0..).zip(&mut seen.directory.files) {
        if first.wrapping_add(place).checked_rem(shares) != Some(share) {
            (file.columns, file.all_columns) = Default::default();
        }
    }
}

pub(crate) fn partitions(db: &Db, args: TableInTxn) -> Result<Vec<String>> {
    let view = TableView::new(db, &args.table, args.txn_id)?;
    let mut names = BTreeSet::new();
    let changed = view.split_partitions(&Selection::All, |name, stored| {
        if stored.figures.file_count > 0 {
            names.insert(name);
        }
    })?;
    view.for_each_segment(&TableSchema::default(), &Selection::Names(changed), Wanted::None, |seen| {
        if !seen.directory.files.is_empty() {
            names.insert(seen.directory.partition);
        }
    })?;
    names.remove("");
    Ok(names.into_iter().collect())
}

/// Hive's readers take the list, and then read whatever is in the directories that it selects.
pub(crate) fn get_valid_write_ids(db: &Db, args: TableInTxn) -> Result<WriteIdList> {
    let list = write_ids::get_valid_write_ids(db, args.clone())?;
    let (name, txn) = (TableName::parse(&args.table)?, txns::optional(db, args.txn_id)?);
    let Some(table) = resolve::target(db, &name, txn.as_ref())?.filter(|table| table.is_managed()) else {
        return Ok(list);
    };
    unplain(db, &TableView::of(db, name, table, txn)?)?.map_or(Ok(list), Err)
}

/// Why its files cannot be read by themselves. Unlike a listing, this minds a file that has lost every row.
pub(crate) fn unplain(db: &Db, view: &TableView<'_>) -> Result<Option<Error>> {
    let (schema, mut directories) = (view.schema()?, Vec::new());
    if schema.rules.merge_on_read {
        view.for_each_segment(&schema, &Selection::All, Wanted::None, |seen| directories.push(seen.directory))?;
    }
    Ok(FileListing { table: view.table.info(db, &view.name, schema), directories }.for_plain_reader().err())
}
