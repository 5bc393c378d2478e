//! Finding and recording the directories that hold a table's Iceberg metadata. The warehouse writes their files.

use super::view::{TableView, require_reachable};
use crate::catalog::cleaning;
use crate::prelude::*;
use crate::records::{EXPORTS, Export, LAST_CHANGES, MANAGED_TOTALS};
use crate::txns::exports::UNFINISHED;
use crate::txns::history;

/// In a table's directory. Hive's readers pass over a name that begins so.
pub const EXPORTS_DIRECTORY: &str = "_txnstore_iceberg";

/// One snapshot has several exports if they were made at once, or for other paths to the store.
const MOST_LISTED: usize = 8;

/// A table as it was from one commit up to another, or up to now.
struct Span<'a> {
    view: TableView<'a>,
    from: CommitNumber,
    until: Option<CommitNumber>,
}

impl<'a> Span<'a> {
    fn new(db: &'a Db<'a>, table: &str, txn: Option<TxnId>, at: Option<CommitNumber>) -> Result<Self> {
        let mut view = TableView::new(db, table, txn)?;
        let id = view.table.id;
        view.table.require_managed()?;
        if view.table.is_dropped && !view.table.deletes_files_when_dropped() {
            return Err(Error::no_table(&view.name, format!("{table} has been dropped, and its location given back")));
        }
        if view.has_own_writes() {
            let message = format!("this transaction has written to {table}; commit before exporting it to Iceberg");
            return Err(Error::invalid(message).with("table", table));
        }
        if let Some(at) = at {
            require_reachable(db, &view.name, id, at)?;
            view.snapshot = at;
        }
        // Only the last change is known, so an earlier snapshot stands for itself alone.
        let compacted = MANAGED_TOTALS.get(db, id)?.map(|totals| totals.changed_at);
        Ok(match compacted.max(LAST_CHANGES.get(db, id)?) {
            Some(last) if last > view.snapshot => Self { from: view.snapshot, until: Some(view.snapshot + 1), view },
            last => Self { from: last.filter(|last| *last > UNFINISHED).unwrap_or(view.snapshot), until: None, view },
        })
    }
}

pub(crate) fn find_exports(db: &Db, args: FindExports) -> Result<ExportListing> {
    let Span { view, from, .. } = Span::new(db, &args.table, args.txn_id, args.at)?;
    let id = view.table.id;
    let (mut directories, mut earlier) = (Vec::new(), None);
    let finished = EXPORTS.under(db, (id,)).from((id, UNFINISHED + 1, 0)).before((id, view.snapshot + 1, 0));
    for entry in finished.rev().iter().take(MOST_LISTED) {
        let (_, export) = entry?;
        match export.until {
            Some(until) if until <= view.snapshot => drop(earlier.get_or_insert(export.directory)),
            _ => directories.push(export.directory),
        }
    }
    let time_ms = history::author(db, from)?.map_or(db.wall_ms, |(_, time_ms)| time_ms);
    let table = view.table.info(db, &view.name, view.schema()?);
    Ok(ExportListing { table, commit_number: from, time_ms, directories, earlier })
}

pub(crate) fn record_export(db: &mut Db, args: RecordExport) -> Result<String> {
    let Span { view, from, until } = Span::new(db, &args.table, Some(args.txn_id), args.at)?;
    let id = view.table.id;
    drop(view);
    cleaning::clean_after(db, id, cleaning::AT_ONCE)?;
    let Some(directory) = args.finished else {
        db.counters.file += 1;
        // With the time, a store whose records were put back does not meet its own earlier directory.
        let directory = format!("{EXPORTS_DIRECTORY}/{from}-{}-{}", db.wall_ms, db.counters.file);
        let export = Export { directory: directory.clone(), until: None, writer: Some(args.txn_id) };
        EXPORTS.put(db, (id, UNFINISHED, db.counters.file), &export);
        return Ok(directory);
    };
    for ((_, _, number), export) in EXPORTS.under(db, (id, UNFINISHED)).to_vec()? {
        if export.directory == directory && export.writer == Some(args.txn_id) {
            EXPORTS.remove(db, (id, UNFINISHED, number));
            EXPORTS.put(db, (id, from, number), &Export { until, writer: None, ..export });
            return Ok(directory);
        }
    }
    Err(Error::invalid(format!("{} is no unfinished export of {}", quoted(&directory), args.txn_id)))
}
