//! Reading and listing partitions.

use txnstore::operations::{HivePartition, HivePartitions};
use txnstore::{Error, ErrorKind, Result};

use super::{calls, statistics, tables};
use crate::thrift::definitions::Partition;
use crate::thrift::session::{Session, limit, nonempty, table_name};

type Text = Option<String>;
type Most = Option<i16>;

calls! { session;
    get_partition | get_partition_with_auth: (1 database: String, 2 table: String, 3 values: Vec<String>)
        throws [Meta, NoSuchObject] => with_values(session, of(None, &database, &table, None, None), values);
    get_partition_req: {1 catalog: Text, 2 database: String, 3 table: String, 4 values: Vec<String>, 5 list: Text}
        throws [Meta, NoSuchObject] => Ok((with_values(session, of(catalog, &database, &table, None, list), values)?,));
    get_partition_by_name: (1 database: String, 2 table: String, 3 name: String) throws [Meta, NoSuchObject] => {
        let request = HivePartitions { names: Some(vec![name.clone()]), ..of(None, &database, &table, None, None) };
        get(session, request)?.pop().ok_or_else(|| not_found(&[name]))
    };

    get_partitions | get_partitions_with_auth: (1 database: String, 2 table: String, 3 most: Most)
        throws [NoSuchObject, Meta] => get(session, of(None, &database, &table, most, None));
    get_partitions_req: {1 catalog: Text, 2 database: String, 3 table: String, 4 most: Most, 5 list: Text}
        throws [NoSuchObject, Meta] => Ok((get(session, of(catalog, &database, &table, most, list))?,));
    get_partitions_ps: (1 database: String, 2 table: String, 3 values: Vec<String>, 4 most: Most)
        throws [Meta, NoSuchObject] =>
        get(session, HivePartitions { key_values: values, ..of(None, &database, &table, most, None) });
    get_partitions_ps_with_auth: (1 database: String, 2 table: String, 3 values: Vec<String>, 4 most: Most)
        throws [NoSuchObject, Meta] =>
        get(session, HivePartitions { key_values: values, ..of(None, &database, &table, most, None) });
    get_partitions_ps_with_auth_req:
        {1 catalog: Text, 2 database: String, 3 table: String, 4 values: Vec<String>, 5 most: Most, 8 list: Text,
            13 names: Option<Vec<String>>}
        throws [Meta, NoSuchObject] => {
        let request = HivePartitions { key_values: values, names, ..of(catalog, &database, &table, most, list) };
        Ok((get(session, request)?,))
    };
    get_partitions_by_names: (1 database: String, 2 table: String, 3 names: Vec<String>) throws [Meta, NoSuchObject] =>
        get(session, HivePartitions { names: Some(names), ..of(None, &database, &table, None, None) });
    get_partitions_by_names_req: {1 database: String, 2 table: String, 3 names: Vec<String>, 4 statistics: bool,
        8 list: Text}
        throws [Meta, NoSuchObject] => {
        let request = HivePartitions { names: Some(names), ..of(None, &database, &table, None, list) };
        Ok((if statistics { with_statistics(session, request) } else { get(session, request) }?,))
    };
    get_partitions_by_filter: (1 database: String, 2 table: String, 3 filter: Text, 4 most: Most)
        throws [Meta, NoSuchObject] =>
        get(session, HivePartitions { filter, ..of(None, &database, &table, most, None) });
    get_partitions_by_filter_req: {1 catalog: Text, 2 database: String, 3 table: String, 4 filter: Text, 5 most: Most}
        throws [Meta, NoSuchObject] =>
        get(session, HivePartitions { filter, ..of(catalog, &database, &table, most, None) });
    get_num_partitions_by_filter: (1 database: String, 2 table: String, 3 filter: Text) throws [Meta, NoSuchObject] =>
        Ok(names(session, HivePartitions { filter, ..of(None, &database, &table, None, None) })?.len() as i32);

    get_partition_names: (1 database: String, 2 table: String, 3 most: Most) throws [NoSuchObject, Meta] =>
        names(session, of(None, &database, &table, most, None));
    fetch_partition_names_req: {1 catalog: Text, 2 database: String, 3 table: String, 4 most: Most}
        throws [NoSuchObject, Meta] => names(session, of(catalog, &database, &table, most, None));
    get_partition_names_ps: (1 database: String, 2 table: String, 3 values: Vec<String>, 4 most: Most)
        throws [Meta, NoSuchObject] =>
        names(session, HivePartitions { key_values: values, ..of(None, &database, &table, most, None) });
    get_partition_names_ps_req: {1 catalog: Text, 2 database: String, 3 table: String, 4 values: Vec<String>,
        5 most: Most}
        throws [Meta, NoSuchObject] =>
        Ok((names(session, HivePartitions { key_values: values, ..of(catalog, &database, &table, most, None) })?,));
}

fn of(catalog: Text, database: &str, table: &str, most: Most, valid_write_ids: Text) -> HivePartitions {
    let (table, valid_write_ids) = (table_name(catalog.as_deref(), database, table), nonempty(valid_write_ids));
    HivePartitions { table, limit: limit(most), valid_write_ids, ..HivePartitions::default() }
}

fn get(session: &Session, request: HivePartitions) -> Result<Vec<Partition>> {
    let table = request.table.clone();
    Ok(session.ops().hive_partitions(request)?.into_iter().map(|found| Partition::of(session, &table, found)).collect())
}

fn names(session: &Session, request: HivePartitions) -> Result<Vec<String>> {
    let found = session.ops().hive_partitions(HivePartitions { brief: true, ..request })?;
    Ok(found.into_iter().map(|partition| partition.name).collect())
}

fn not_found(values: &[String]) -> Error {
    Error::new(ErrorKind::NotFound, format!("there is no partition {}", txnstore::quoted(&values.join("/"))))
}

/// In a listing, an empty or missing value would match any.
pub(super) fn exactly(session: &Session, request: HivePartitions, values: Vec<String>) -> Result<HivePartition> {
    let found =
        session.ops().hive_partitions(HivePartitions { key_values: values.clone(), limit: Some(1), ..request })?.pop();
    let is_whole =
        |found: &HivePartition| found.key_values.len() == values.len() && !values.iter().any(String::is_empty);
    found.filter(is_whole).ok_or_else(|| not_found(&values))
}

fn with_values(session: &Session, request: HivePartitions, values: Vec<String>) -> Result<Partition> {
    let table = request.table.clone();
    Ok(Partition::of(session, &table, exactly(session, request, values)?))
}

fn with_statistics(session: &Session, request: HivePartitions) -> Result<Vec<Partition>> {
    let (table, list) = (tables::definition(session, &request.table)?, request.valid_write_ids.clone());
    let partition = |found: HivePartition| {
        let statistics = statistics::all_columns(session, &table, Some(&found.name), &list)?;
        Ok(Partition { statistics, ..Partition::of(session, &table.name, found) })
    };
    session.ops().hive_partitions(request)?.into_iter().map(partition).collect()
}
