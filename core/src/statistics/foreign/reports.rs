//! The figures that a foreign table's engine reports: staged in its transaction, applied at the commit.

use std::collections::{BTreeMap, BTreeSet};

use super::Update;
use crate::catalog::{lookup, schemas};
use crate::prelude::*;
use crate::records::{
    Accuracy, Counts, Effect, Flagged, Kind, Report, STAGED_REPORTS, TOUCHES, TXN_TABLES, Table, TableName, Touch, Txn,
};
use crate::statistics::write_id_view::WriteIdView;
use crate::txns::touches::edit_written;
use crate::txns::write_ids::Reach;
use crate::txns::{self, resolve, touches, write_ids};

/// A created table insists on a name that fits its keys, since figures under another would be counted twice.
pub(in crate::statistics) fn partition_name(db: &Db, table: &Table, partition: Option<&Partition>) -> Result<String> {
    match partition {
        Some(partition) if table.kind != Kind::Unregistered => {
            schemas::latest(db, table.id)?.partitioning(table).resolve(partition)
        }
        _ => lookup::partition_name(db, Some(table), partition),
    }
}

pub(crate) fn set_table_statistics(db: &mut Db, args: SetTableStatistics) -> Result<()> {
    let (name, txn) = (TableName::parse(&args.table)?, txns::require_open(db, args.txn_id)?);
    let table = resolve::intern(db, &name, Some(&txn))?;
    if table.is_managed() {
        let message = format!("{name} is a managed table, whose figures come from its files; use analyze");
        return Err(Error::new(ErrorKind::Unmodifiable, message).with("table", name.to_string()));
    }
    let partition = partition_name(db, &table, args.partition.as_ref())?;
    if partition.is_empty() && (!table.partition_keys.is_empty() || super::totals(db, table.id)?.partitions > 0) {
        return Err(Error::invalid(format!("the figures of {name} are those of its partitions; name one")));
    }
    if let Some(text) = &args.valid_write_ids {
        WriteIdView::parse(db, text, &name, table.id)?;
    }
    let (mode, valid_write_ids) = (args.mode, args.valid_write_ids.clone());
    let figures = checked(db, &table, args)?;
    let report = match STAGED_REPORTS.get(db, (txn.id, table.id, &partition))? {
        Some(mut earlier) if mode == StatisticsMode::Merge => {
            earlier.figures.add(&figures);
            earlier
        }
        _ => Report { mode, figures, valid_write_ids },
    };
    STAGED_REPORTS.put(db, (txn.id, table.id, &partition), &report);
    let has_write_id = edit_written(db, txn.id, table.id, |written| {
        written.has_reports = true;
        !written.write_ids.is_empty()
    })?;
    if mode == StatisticsMode::Merge {
        // It says that rows were added, whether or not a lock did.
        touches::record(db, txn.id, table.id, &partition, Touch { known: Some(Effect::Insert), placeholder: None })?;
        if !has_write_id {
            write_ids::take_next(db, txn.id, table.id, Reach::AnyPartition)?;
        }
    }
    Ok(())
}

fn checked(db: &Db, table: &Table, args: SetTableStatistics) -> Result<Flagged> {
    let counts = [args.row_count, args.file_count, args.total_size];
    if counts.iter().flatten().any(|count| *count > limits::LARGEST_COUNT) {
        return Err(Error::invalid(format!("a count or a size may be at most {}", limits::LARGEST_COUNT)));
    }
    limits::check_count("columns", args.columns.len(), limits::COLUMNS)?;
    let schema = schemas::latest(db, table.id)?.columns;
    let columns = match schema.is_empty() {
        true => ColumnFigures::normalize_untyped(args.columns, args.row_count)?,
        false => ColumnFigures::normalize_all(args.columns, &schema, args.row_count)?,
    };
    let mut accuracy = Accuracy { basic: args.row_count.is_some(), columns: columns.keys().cloned().collect() };
    if let Some(claimed) = args.column_stats_accurate.as_deref().map(str::parse::<Accuracy>).transpose()? {
        let names: BTreeSet<_> = claimed.columns.iter().map(|name| name.to_lowercase()).collect();
        accuracy.basic &= claimed.basic;
        accuracy.columns.retain(|name| names.contains(&name.to_lowercase()));
    }
    Ok(Flagged { counts, columns, accuracy })
}

/// Removes a transaction's reports, and gives them by partition.
pub(crate) fn take(db: &mut Db, txn: TxnId, table: TableId) -> Result<BTreeMap<String, Report>> {
    Ok(STAGED_REPORTS
        .drain(db, (txn, table))?
        .into_iter()
        .map(|((.., partition), report)| (partition, report))
        .collect())
}

/// Whether an open transaction may have written rows in a partition, or with "" anywhere in the table.
pub(in crate::statistics) fn may_have_written(db: &Db, txn: TxnId, table: TableId, partition: &str) -> Result<bool> {
    let Some(written) = TXN_TABLES.get(db, (txn, table))? else { return Ok(false) };
    if TOUCHES.under(db, (txn, table)).is_empty()? {
        return Ok(!written.write_ids.is_empty());
    }
    Ok(partition.is_empty()
        || TOUCHES.contains(db, (txn, table, ""))?
        || TOUCHES.contains(db, (txn, table, partition))?)
}

/// A commit's part in a foreign table's figures.
pub(crate) fn apply(
    db: &mut Db,
    table: &Table,
    txn: &Txn,
    commit: CommitNumber,
    effects: &BTreeMap<String, Effect>,
    write_ids: &[WriteId],
    mut reports: BTreeMap<String, Report>,
) -> Result<()> {
    // A lock may name any partition, even in a table that has none.
    let is_unpartitioned = table.kind == Kind::Foreign && table.partition_keys.is_empty();
    let whole = if is_unpartitioned { effects.values().max() } else { effects.get("") };
    let written = effects.keys().map(|partition| if is_unpartitioned { String::new() } else { partition.clone() });
    let partitions: BTreeSet<_> = written.chain(reports.keys().cloned()).collect();
    let mut update = Update::begin(db, table, commit)?;
    for partition in partitions {
        let (report, effect) = (reports.remove(&partition), whole.max(effects.get(&partition)).copied());
        let text = report.as_ref().and_then(|report| report.valid_write_ids.as_ref());
        // The table may have been renamed since the list was checked.
        let view = text.map(|text| WriteIdView::parse(db, text, &table.name, table.id).ok());
        update.edit(db, &partition, |version| {
            let saw_all = match &view {
                Some(view) => view.as_ref().is_some_and(|view| view.misses(&version.writers).is_none()),
                None => version.changed_at <= txn.snapshot,
            };
            if settle(&mut version.figures, report, effect, saw_all) {
                version.written(commit, write_ids);
            }
        })?;
    }
    update.finish(db);
    Ok(())
}

/// Brings one partition's figures up to date, and tells whether its rows changed.
fn settle(stored: &mut Flagged, report: Option<Report>, effect: Option<Effect>, saw_all: bool) -> bool {
    let Some(Report { mode, figures, .. }) = report else {
        stored.accuracy = Accuracy::default();
        return true;
    };
    // Another count for what should be the same rows shows a write that went unannounced.
    let is_recount = saw_all && stored.rows().zip(figures.rows()).is_some_and(|(old, new)| old != new);
    let wrote = effect.is_some() || is_recount;
    match mode {
        StatisticsMode::Merge => stored.add(&figures),
        StatisticsMode::Replace if wrote => *stored = figures,
        StatisticsMode::Replace => fill_in(stored, figures, saw_all),
    }
    let is_exact = if mode == StatisticsMode::Merge { effect == Some(Effect::Insert) } else { saw_all || !wrote };
    if !is_exact {
        stored.accuracy = Accuracy::default();
    }
    wrote
}

/// New figures of the same rows. What they leave out stays, and a stale one displaces no accurate one.
fn fill_in(stored: &mut Flagged, new: Flagged, saw_all: bool) {
    let is_accurate = new.accuracy.basic && saw_all;
    if is_accurate && stored.accuracy.basic {
        stored.counts = std::array::from_fn(|place| new.counts[place].or(stored.counts[place]));
    } else if !stored.accuracy.basic && new.counts != Counts::default() {
        (stored.counts, stored.accuracy.basic) = (new.counts, is_accurate);
    }
    for (name, figures) in new.columns {
        if saw_all && new.accuracy.columns.contains(&name) {
            stored.accuracy.columns.insert(name.clone());
        } else if stored.accuracy.columns.contains(&name) {
            continue;
        }
        stored.columns.insert(name, figures);
    }
}
