//! Adding, altering and dropping partitions for Hive's clients.

use std::collections::BTreeSet;

use super::partitions::Partitioned;
use super::{check_kept, checked_location, figures, stamp};
use crate::catalog::locations;
use crate::location::join;
use crate::prelude::*;
use crate::records::{HIVE_PARTITIONS, StoredPartition};
use crate::statistics::foreign;

pub(crate) fn change(db: &mut Db, args: ChangeHivePartitions) -> Result<Vec<HivePartition>> {
    limits::check_count("partitions", args.partitions.len(), limits::ITEMS)?;
    let mut of = Partitioned::named(db, &args.table)?;
    if of.table.is_managed() {
        return args.partitions.iter().map(|new| accept_for_managed(db, &of, new, args.change)).collect();
    }
    let (mut changed, mut emptied, writer) = (Vec::new(), BTreeSet::new(), args.writer.as_ref());
    for new in args.partitions {
        let key = key_of(&of, &new)?;
        changed.push(match (args.change, HIVE_PARTITIONS.get(db, (of.table.id, &key))?) {
            (HiveChange::Create, Some(_)) | (HiveChange::Drop, None) if args.lenient => continue,
            (HiveChange::Create, Some(_)) => return Err(already_exists(&of, &key)),
            (_, None) if args.change != HiveChange::Create => return Err(of.not_found(&key)),
            (HiveChange::Drop, Some(old)) => {
                HIVE_PARTITIONS.remove(db, (of.table.id, &key));
                emptied.insert(key);
                of.show(old)
            }
            (_, old) => put(db, &mut of, &key, old, new, writer)?,
        });
    }
    if !emptied.is_empty() {
        foreign::emptied(db, &of.table, Some(&emptied))?;
    }
    Ok(changed)
}

fn key_of(of: &Partitioned, partition: &HivePartition) -> Result<String> {
    if partition.name.is_empty() { of.key_of_values(&partition.key_values) } else { of.key_of_name(&partition.name) }
}

fn already_exists(of: &Partitioned, key: &str) -> Error {
    let message = format!("{} already exists", of.table.describe(key));
    Error::new(ErrorKind::AlreadyExists, message).with("table", of.table.name.to_string()).with("partition", key)
}

/// Hive's writers add and alter the partitions that they write. Here those come with the commit, so nothing is stored.
fn accept_for_managed(db: &Db, of: &Partitioned, new: &HivePartition, change: HiveChange) -> Result<HivePartition> {
    let key = &key_of(of, new)?;
    let implied = of.implied(key)?;
    let location = new.location.as_ref().map(|given| locations::normalize(db, given, false)).transpose()?;
    let why =
        if change == HiveChange::Drop || (!new.key_values.is_empty() && of.key_of_values(&new.key_values)? != *key) {
            "cannot be dropped or renamed; overwrite it".to_owned()
        } else if location.is_some() && location != implied.location {
            format!("must be in the directory {}", quoted(key))
        } else {
            return Ok(of.show(implied));
        };
    Err(Error::invalid(format!("{} is managed, and {why}", of.table.describe(key))))
}

fn put(
    db: &mut Db,
    of: &mut Partitioned,
    old_key: &str,
    old: Option<StoredPartition>,
    mut new: HivePartition,
    writer: Option<&HiveWriter>,
) -> Result<HivePartition> {
    check_kept(&new.parameters, new.columns.as_deref().unwrap_or_default(), new.extra.as_deref())?;
    let values = match (new.key_values.is_empty(), &old) {
        (false, _) => new.key_values,
        (true, Some(old)) => old.values.clone(),
        (true, None) => of.implied(old_key)?.values,
    };
    let (id, key) = (of.table.id, of.key_of_values(&values)?);
    let is_new = old.is_none() || key != old_key;
    if key != old_key {
        if HIVE_PARTITIONS.contains(db, (id, &key))? {
            return Err(already_exists(of, &key));
        }
        HIVE_PARTITIONS.remove(db, (id, old_key));
        foreign::emptied(db, &of.table, Some(&[old_key.to_owned()].into()))?;
    }
    let old = old.unwrap_or_else(|| StoredPartition {
        location: of.definition.location.as_ref().map(|table| join(table, &of.hive_name(&values))),
        created_ms: db.wall_ms,
        extra: of.definition.extra.clone(),
        ..StoredPartition::default()
    });
    let checked = |given: String| checked_location(db, &given, old.location.as_deref(), &of.table.location);
    let location = new.location.map(checked).transpose()?.or(old.location);
    let layout = match (new.columns, old.layout) {
        (None, Some(layout)) => layout,
        (columns, _) => {
            let mut columns = columns.unwrap_or_else(|| of.definition.columns.clone());
            columns.iter_mut().for_each(|column| column.name = column.name.to_lowercase());
            of.layout(db, &columns)
        }
    };

    stamp(db, &mut new.parameters);
    let (shown, stated) = (new.parameters.clone(), figures::take(&mut new.parameters));
    match (is_new, writer) {
        (true, None) => figures::start(db, &of.table, &key, stated)?,
        (true, Some(_)) => {
            figures::start(db, &of.table, &key, Default::default())?;
            figures::restate(db, &of.table, &key, stated, writer)?;
        }
        (false, _) => figures::restate(db, &of.table, &key, stated, writer)?,
    }
    let (parameters, extra) = (new.parameters, new.extra.or(old.extra));
    let stored =
        StoredPartition { values, location, layout: Some(layout), parameters, created_ms: old.created_ms, extra };
    HIVE_PARTITIONS.put(db, (id, &key), &stored);
    Ok(HivePartition { parameters: shown, ..of.show(stored) })
}
