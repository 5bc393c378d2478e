//! Gravitino's partition statistics: custom ones under names of the caller's own, listed together
//! with the reserved figures of the partitions that have data.

use std::collections::BTreeMap;

use indexmap::IndexMap;

use super::{custom, foreign, managed, named};
use crate::catalog::{lookup, schemas};
use crate::db::vacuum;
use crate::prelude::*;
use crate::records::{CustomStatistic, CustomUpdate, PARTITION_CUSTOM, STAGED_CUSTOM, Selection, Table, TableName};
use crate::txns::{self, resolve};

/// By partition.
type Updates = BTreeMap<String, CustomUpdate>;

/// Checks the names, and each partition's entry with `check`, which gives its number of statistics.
fn check_batch<T>(batch: &BTreeMap<String, T>, check: impl Fn(&T) -> Result<usize>) -> Result<()> {
    named::check_length("partitions", batch.len())?;
    let mut statistics = 0;
    for (partition, entry) in batch {
        limits::check_text("a partition's name", partition, limits::TEXT_BYTES)?;
        if partition.trim().is_empty() {
            return Err(Error::invalid("a partition's name cannot be blank"));
        }
        let about = |error: Error| error.about(format!("partition {}", quoted(partition))).with("partition", partition);
        statistics += check(entry).map_err(about)?;
        limits::check_count("statistics in one batch", statistics, 10 * limits::ITEMS)?;
    }
    Ok(())
}

fn find(db: &Db, table: &str) -> Result<Table> {
    lookup::require(db, &TableName::parse(table)?)
}

fn add_expectations(updates: &mut Updates, expect: Option<BTreeMap<String, Expected>>) -> Result<()> {
    let Some(expect) = expect.filter(|expect| !expect.is_empty()) else { return Ok(()) };
    check_batch(&expect, |expected| named::check_expected(expected).map(|()| expected.len()))?;
    for (partition, expected) in expect {
        updates.entry(partition).or_default().add(StatisticValues::default(), Some(expected));
    }
    Ok(())
}

/// Fails unless the statistics have the values that are expected.
pub(super) fn check(db: &Db, table: &Table, updates: &Updates) -> Result<()> {
    for (partition, update) in updates {
        for (name, expected) in &update.expect {
            let found = PARTITION_CUSTOM.get(db, (table.id, partition, name))?.map(|stored| stored.value);
            named::require_as_expected(table, partition, name, found.as_ref(), expected.as_ref())?;
        }
    }
    Ok(())
}

pub(super) fn apply(db: &mut Db, table: TableId, updates: Updates, user: Option<String>) -> Result<()> {
    for (partition, update) in updates {
        for (name, value) in update.values {
            let key = (table, &partition, &name);
            let new = CustomStatistic::new(db, value, user.clone(), PARTITION_CUSTOM.get(db, key)?.as_ref());
            PARTITION_CUSTOM.put(db, key, &new);
        }
    }
    Ok(())
}

pub(crate) fn update(db: &mut Db, args: UpdatePartitionStatistics) -> Result<()> {
    check_batch(&args.values, |values| named::check_values(values).map(|()| values.len()))?;
    let txn = txns::optional(db, args.txn_id)?;
    let (table, mut update) = match &txn {
        Some(txn) => {
            let table = resolve::for_write(db, &TableName::parse(&args.table)?, Some(txn))?;
            let staged = STAGED_CUSTOM.get(db, (txn.id, table.id))?.unwrap_or_default();
            (table, staged)
        }
        None => (find(db, &args.table)?, CustomUpdate::default()),
    };
    add_expectations(&mut update.partitions, args.expect)?;
    for (partition, values) in args.values {
        update.partitions.entry(partition).or_default().add(values, None);
    }
    if let Some(txn) = txn {
        return custom::stage(db, txn.id, table.id, &update);
    }
    check(db, &table, &update.partitions)?;
    apply(db, table.id, update.partitions, db.caller.user.clone())
}

pub(crate) fn drop(db: &mut Db, args: DropPartitionStatistics) -> Result<bool> {
    check_batch(&args.names, |names| named::droppable(names).map(|_| names.len()))?;
    let mut expected = Updates::new();
    add_expectations(&mut expected, args.expect)?;
    let table = find(db, &args.table)?;
    check(db, &table, &expected)?;
    let mut was_any = false;
    for (partition, names) in &args.names {
        for name in named::droppable(names)? {
            was_any |= PARTITION_CUSTOM.take(db, (table.id, partition, name))?.is_some();
        }
    }
    if was_any {
        vacuum::note_removal(db)?;
    }
    Ok(was_any)
}

pub(crate) fn list(db: &Db, args: ListPartitionStatistics) -> Result<IndexMap<String, Statistics>> {
    limits::check_optional_text("start", args.start.as_deref())?;
    limits::check_optional_text("end", args.end.as_deref())?;
    let table = find(db, &args.table)?;
    // The name just above another is that name and a NUL. "" is the table itself.
    let start = args.start.unwrap_or_default();
    let start = if args.start_inclusive == Some(false) || start.is_empty() { start + "\0" } else { start };
    let end = args.end.map(|end| if args.end_inclusive == Some(true) { end + "\0" } else { end });
    let limit = args.limit.map_or(usize::MAX, |limit| usize::try_from(limit).unwrap_or(usize::MAX));
    let (selection, depth) = match &args.partitions {
        Some(partitions) => {
            let partitioning = schemas::latest(db, table.id)?.partitioning(&table);
            (partitioning.select(Some(partitions))?, Some(partitioning.keys().len()))
        }
        None => (Selection::All, None),
    };
    // A name of the caller's own may have fewer parts than the table has keys.
    let is_selected = |name: &str| selection.matches(name) && depth.is_none_or(|keys| name.split('/').count() == keys);

    let (mut listed, mut spans) = (IndexMap::new(), selection.spans());
    spans.sort_by(|a, b| a.first().cmp(b.first()));
    for span in spans {
        let is_in_range = |name: &str| span.holds(name) && end.as_deref().is_none_or(|end| name < end);
        let names = Names { start: span.first().max(&start), is_in_range: &is_in_range, is_selected: &is_selected };
        listed.extend(list_among(db, &table, names, limit - listed.len())?);
    }
    Ok(listed)
}

/// The selected ones in a run of partitions' names.
struct Names<'a> {
    start: &'a str,
    is_in_range: &'a dyn Fn(&str) -> bool,
    is_selected: &'a dyn Fn(&str) -> bool,
}

fn list_among(db: &Db, table: &Table, names: Names<'_>, limit: usize) -> Result<Vec<(String, Statistics)>> {
    let Names { start, is_in_range, is_selected } = names;
    let mut listed = BTreeMap::<String, Statistics>::new();
    let with_data: Box<dyn Iterator<Item = _>> = match table.is_managed() {
        true => Box::new(managed::counts_from(db, table.id, start)),
        false => Box::new(foreign::counts_from(db, table, start)?),
    };
    for entry in with_data {
        let (partition, counts, changed_at) = entry?;
        if !is_in_range(&partition) || listed.len() >= limit {
            break;
        }
        if is_selected(&partition) && counts[..2] != [Some(0), Some(0)] {
            listed.insert(partition, named::reserved(db, table, counts, changed_at)?);
        }
    }
    let (mut last, mut with_custom) = (String::new(), 0);
    for entry in PARTITION_CUSTOM.under(db, (table.id,)).from((table.id, start, "")).iter() {
        let ((_, partition, name), stored) = entry?;
        let is_wanted = is_selected(&partition);
        with_custom += usize::from(is_wanted && partition != last);
        if !is_in_range(&partition) || with_custom > limit {
            break;
        }
        if is_wanted {
            last.clone_from(&partition);
            listed.entry(partition).or_default().extend([stored.named(name)]);
        }
    }
    Ok(listed.into_iter().take(limit).collect())
}
