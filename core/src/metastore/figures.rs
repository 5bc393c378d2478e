//! Statistics as Hive's clients hold them: basic figures and flags among the parameters, and
//! columns' figures apart.

use std::collections::{BTreeMap, BTreeSet};

use super::Parameters;
use super::partitions::Partitioned;
use super::tables::VIEW;
use crate::access::checks;
use crate::catalog::schemas;
use crate::prelude::*;
use crate::records::{Accuracy, HIVE_PARTITIONS, Table, UNSETTLED};
use crate::statistics::stated::{self, Basic, Reader, Statement, Writer};

const COUNTS: [&str; 3] = ["numRows", "numFiles", "totalSize"];
const FLAGS: &str = "COLUMN_STATS_ACCURATE";

/// A partitioned table's figures are its partitions', so what it is told of the whole stays plain parameters.
pub(super) fn are_kept_for_whole(table: &HiveTable) -> bool {
    table.partition_keys.is_empty() && table.table_type != VIEW
}

/// Takes the figures out of the parameters. One that is no count, such as Hive's -1, stays there.
pub(super) fn take(parameters: &mut Parameters) -> Basic {
    let counts = COUNTS.map(|name| {
        let count = parameters.get(name)?.parse().ok().filter(|count| *count <= limits::LARGEST_COUNT)?;
        parameters.remove(name).map(|_| count)
    });
    Basic { counts, accuracy: parameters.remove(FLAGS).and_then(|text| text.parse().ok()).unwrap_or_default() }
}

/// Puts the figures among the parameters, and tells whether they are valid for the reader.
pub(super) fn show(reader: &Reader, partition: &str, parameters: &mut Parameters) -> Result<bool> {
    let Basic { counts, accuracy } = reader.basic(partition)?;
    parameters
        .extend(COUNTS.iter().zip(counts).filter_map(|(name, count)| Some((name.to_string(), count?.to_string()))));
    parameters.extend((accuracy != Accuracy::default()).then(|| (FLAGS.to_owned(), accuracy.to_string())));
    Ok(accuracy.basic)
}

/// For a new table or partition, which has just the figures that its creator gives.
pub(super) fn start(db: &mut Db, table: &Table, partition: &str, basic: Basic) -> Result<()> {
    stated::apply(db, table, partition, Statement::First(basic), None)
}

pub(super) fn restate(
    db: &mut Db,
    table: &Table,
    partition: &str,
    basic: Basic,
    writer: Option<&HiveWriter>,
) -> Result<()> {
    let writer = open_writer(db, table, writer)?;
    // With no write id there is no telling which writes the figures reflect, so they can only be withdrawn.
    let statement = match writer.is_none() && table.has_flag("transactional") {
        true => Statement::AtMost(basic.accuracy),
        false => Statement::Basic(basic),
    };
    stated::apply(db, table, partition, statement, writer.as_ref())
}

fn open_writer(db: &Db, table: &Table, writer: Option<&HiveWriter>) -> Result<Option<Writer>> {
    let Some(HiveWriter { write_id, valid_write_ids, .. }) = writer else { return Ok(None) };
    let Some(write) = UNSETTLED.get(db, (table.id, *write_id))?.filter(|write| !write.is_aborted) else {
        return Ok(None);
    };
    checks::own_txns(db, [write.txn])?;
    Ok(Some(Writer { txn: write.txn, valid_write_ids: valid_write_ids.clone() }))
}

pub(super) fn forget_columns(db: &mut Db, table: &Table, columns: BTreeSet<String>) -> Result<()> {
    if columns.is_empty() {
        return Ok(());
    }
    let mut partitions =
        HIVE_PARTITIONS.under(db, (table.id,)).keys().map(|key| Ok(key?.1)).collect::<Result<Vec<_>>>()?;
    partitions.extend(table.partition_keys.is_empty().then(String::new));
    partitions.iter().try_for_each(|key| stated::apply(db, table, key, Statement::Without(&columns), None))
}

pub(crate) fn change(db: &mut Db, args: ChangeHiveStatistics) -> Result<()> {
    limits::check_count("partitions", args.columns.len(), limits::ITEMS)?;
    let of = Partitioned::named(db, &args.table)?;
    let (table, schema) = (&of.table, schemas::latest(db, of.table.id)?.columns);
    // Hive's writers report what they wrote, but a managed table's figures come from its files.
    if table.is_managed() {
        return Ok(());
    }
    let writer = open_writer(db, table, args.writer.as_ref())?;
    for (partition, columns) in args.columns {
        let key = of.key_of_name(&partition)?;
        if !key.is_empty() && !HIVE_PARTITIONS.contains(db, (table.id, &key))? {
            return Err(of.not_found(&key));
        }
        let (mut set, mut removed) = (BTreeMap::new(), BTreeSet::new());
        for (name, figures) in columns {
            match figures {
                Some(figures) => set.extend([(name, figures)]),
                None => removed.extend([schema.require(&name)?.name.clone()]),
            }
        }
        if !set.is_empty() && writer.is_none() && table.has_flag("transactional") {
            return Err(Error::invalid(format!(
                "{} is transactional, so its figures need an open write id",
                table.name
            )));
        }
        let set = ColumnFigures::normalize_all(set, &schema, None)?;
        for statement in
            [Statement::Without(&removed), if args.merge { Statement::Added(set) } else { Statement::Columns(set) }]
        {
            stated::apply(db, table, &key, statement, writer.as_ref())?;
        }
    }
    Ok(())
}
