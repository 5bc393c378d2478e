//! A table's partitions a page at a time, in the order of their keys' values.
//!
//! The records are in the order of the names, so each page looks at every name. It fetches only its own statistics.

use super::{foreign, managed, partitions};
use crate::catalog::{lookup, schemas};
use crate::partitions::{Partitioning, Place};
use crate::prelude::*;
use crate::records::{PARTITION_CUSTOM, Table, TableName};

const USUAL_PAGE: u64 = 100;
const LONGEST_PAGE: u64 = 1000;

pub(crate) fn browse_partitions(db: &Db, args: BrowsePartitions) -> Result<PartitionPage> {
    limits::check_optional_text("start", args.start.as_deref())?;
    limits::check_optional_text("go_to", args.go_to.as_deref())?;
    let limit = match args.limit.unwrap_or(USUAL_PAGE) {
        limit @ 1..=LONGEST_PAGE => limit as usize,
        _ => return Err(Error::invalid(format!("limit must be from 1 to {LONGEST_PAGE}"))),
    };
    let table = lookup::require(db, &TableName::parse(&args.table)?)?;
    let (keys, names) = (schemas::latest(db, table.id)?.partitioning(&table), names(db, &table)?);
    let start = match (&args.start, &args.go_to) {
        (Some(_), Some(_)) => return Err(Error::invalid("give start or go_to, not both")),
        (Some(name), None) => keys.place_of_name(name),
        (None, Some(name)) if names.contains(name) && !shows_another(name, &names, &keys) => keys.place_of_name(name),
        (None, typed) => keys.place_of_typed(typed.as_deref().unwrap_or_default())?,
    };

    // The nearest on each side of the start, nearest first.
    let (mut earlier, mut later, mut offset) = (Vec::<Place>::new(), Vec::<Place>::new(), 0);
    for name in &names {
        let place = keys.place_of_name(name);
        if place.is_before(&start) {
            offset += 1;
            earlier.insert(earlier.partition_point(|kept| place.is_before(kept)), place);
            earlier.truncate(limit);
        } else {
            later.insert(later.partition_point(|kept| kept.is_before(&place)), place);
            later.truncate(limit + 1);
        }
    }
    let next = if later.len() > limit { later.pop().map(|place| place.name) } else { None };

    let mut listed = Vec::new();
    for Place { name, .. } in later {
        let only_this = ListPartitionStatistics {
            table: args.table.clone(),
            start: Some(name.clone()),
            end: Some(name.clone()),
            end_inclusive: Some(true),
            ..Default::default()
        };
        let statistics = partitions::list(db, only_this)?.into_values().next().unwrap_or_default();
        listed.push(BrowsedPartition { name, statistics });
    }
    let previous = earlier.pop().map(|place| place.name);
    Ok(PartitionPage { total: names.len() as u64, offset, partitions: listed, previous, next })
}

/// Whether this name is also how another partition is shown, as `c=a%2Fb` is for `c=a%252Fb`.
fn shows_another(name: &str, names: &[String], keys: &Partitioning) -> bool {
    let is_shown_otherwise = name.contains('%') || name.contains("=NULL");
    let is_there = |typed: Place| names.iter().any(|other| keys.place_of_name(other).has_values_of(&typed));
    is_shown_otherwise && keys.place_of_typed(name).is_ok_and(is_there)
}

/// Of the partitions that have data or custom statistics.
fn names(db: &Db, table: &Table) -> Result<Vec<String>> {
    // "" is the table itself.
    let counted: Box<dyn Iterator<Item = _>> = match table.is_managed() {
        true => Box::new(managed::counts_from(db, table.id, "\0")),
        false => Box::new(foreign::counts_from(db, table, "\0")?),
    };
    let mut names = Vec::new();
    for entry in counted {
        let (name, counts, _) = entry?;
        if counts[..2] != [Some(0), Some(0)] {
            names.push(name);
        }
    }
    let with_data = names.len();
    for key in PARTITION_CUSTOM.under(db, (table.id,)).keys() {
        let (_, name, _) = key?;
        if names.last() != Some(&name) && names[..with_data].binary_search(&name).is_err() {
            names.push(name);
        }
    }
    Ok(names)
}
