//! Gravitino's partition statistics: custom ones under names of the caller's own, listed together
//! with the reserved figures of the partitions that have data.

use std::collections::BTreeMap;

use indexmap::IndexMap;

use super::{foreign, managed, named};
use crate::catalog::lookup;
use crate::db::vacuum;
use crate::prelude::*;
use crate::records::{CustomStatistic, PARTITION_CUSTOM, Table, TableName};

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

/// The table, if its partitions' statistics have the values in `expect`.
fn find_as_expected(db: &Db, table: &str, expect: &BTreeMap<String, Expected>) -> Result<Table> {
    if !expect.is_empty() {
        check_batch(expect, |expected| named::check_expected(expected).map(|()| expected.len()))?;
    }
    let table = find(db, table)?;
    for (partition, expected) in expect {
        for (name, value) in expected {
            let found = PARTITION_CUSTOM.get(db, (table.id, partition, name))?.map(|stored| stored.value);
            named::require_as_expected(&table, partition, name, found.as_ref(), value.as_ref().map(|value| &value.0))?;
        }
    }
    Ok(table)
}

pub(crate) fn update(db: &mut Db, args: UpdatePartitionStatistics) -> Result<()> {
    check_batch(&args.values, |values| named::check_values(values).map(|()| values.len()))?;
    let table = find_as_expected(db, &args.table, &args.expect.unwrap_or_default())?;
    for (partition, values) in args.values {
        for (name, StatisticValue(value)) in values {
            let key = (table.id, &partition, &name);
            PARTITION_CUSTOM.put(
                db,
                key,
                &CustomStatistic::new(db, value, db.caller.user.clone(), PARTITION_CUSTOM.get(db, key)?.as_ref()),
            );
        }
    }
    Ok(())
}

pub(crate) fn drop(db: &mut Db, args: DropPartitionStatistics) -> Result<bool> {
    check_batch(&args.names, |names| named::droppable(names).map(|_| names.len()))?;
    let table = find_as_expected(db, &args.table, &args.expect.unwrap_or_default())?.id;
    let mut was_any = false;
    for (partition, names) in &args.names {
        for name in named::droppable(names)? {
            was_any |= PARTITION_CUSTOM.take(db, (table, partition, name))?.is_some();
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
    let is_in_range = |name: &String| end.as_ref().is_none_or(|end| name < end);
    let limit = args.limit.map_or(usize::MAX, |limit| usize::try_from(limit).unwrap_or(usize::MAX));

    let mut listed = BTreeMap::<String, Statistics>::new();
    let with_data: Box<dyn Iterator<Item = _>> = match table.is_managed() {
        true => Box::new(managed::counts_from(db, table.id, &start)),
        false => Box::new(foreign::counts_from(db, &table, &start)?),
    };
    for entry in with_data {
        let (partition, counts, changed_at) = entry?;
        if !is_in_range(&partition) || listed.len() >= limit {
            break;
        }
        if counts[..2] != [Some(0), Some(0)] {
            listed.insert(partition, named::reserved(db, &table, counts, changed_at)?);
        }
    }
    let (mut last, mut with_custom) = (String::new(), 0);
    for entry in PARTITION_CUSTOM.under(db, (table.id,)).from((table.id, &start, "")).iter() {
        let ((_, partition, name), stored) = entry?;
        with_custom += usize::from(partition != last);
        if !is_in_range(&partition) || with_custom > limit {
            break;
        }
        last.clone_from(&partition);
        listed.entry(partition).or_default().extend([stored.named(name)]);
    }
    Ok(listed.into_iter().take(limit).collect())
}
