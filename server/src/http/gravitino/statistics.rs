//! Table and partition statistics, between Gravitino's JSON and the operations.

use std::collections::BTreeMap;

use chrono::{DateTime, SecondsFormat};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value as Json, json};
use txnstore::operations::{
    DropPartitionStatistics, DropStatistics, JsonText, ListPartitionStatistics, Ops, Statistic, StatisticValues,
    Statistics, TableInTxn, UpdatePartitionStatistics, UpdateStatistics,
};
use txnstore::{Error, Result, allowance, quoted};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Updates<T> {
    updates: T,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Names {
    names: Vec<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Drops {
    drops: Vec<PartitionDrop>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct PartitionUpdate {
    partition_name: String,
    statistics: StatisticValues,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct PartitionDrop {
    partition_name: String,
    statistic_names: Vec<String>,
}

pub fn list(ops: &Ops, table: String) -> Result<Json> {
    let statistics = ops.list_statistics(TableInTxn { table, ..Default::default() })?;
    Ok(Json::from_iter([("statistics", listed(statistics)?)]))
}

pub fn update(ops: &Ops, table: String, body: Option<&JsonText>) -> Result<Json> {
    let Updates { updates: values } = request(body)?;
    ops.update_statistics(UpdateStatistics { table, values, ..Default::default() })?;
    Ok(json!({}))
}

pub fn drop(ops: &Ops, table: String, body: Option<&JsonText>) -> Result<Json> {
    let Names { names } = request(body)?;
    Ok(json!({"dropped": ops.drop_statistics(DropStatistics { table, names, ..Default::default() })?}))
}

pub fn list_partitions(ops: &Ops, table: String, query: &str) -> Result<Json> {
    let mut query: BTreeMap<_, _> = form_urlencoded::parse(query.as_bytes()).into_owned().collect();
    let (start, end) = (query.remove("from"), query.remove("to"));
    if start.is_none() && end.as_deref() == Some("") {
        return Err(Error::invalid("the bound `to` cannot be empty unless there is a `from`"));
    }
    let [start_inclusive, end_inclusive] =
        ["fromInclusive", "toInclusive"].map(|flag| query.get(flag).map(|text| text.eq_ignore_ascii_case("true")));
    let range = ListPartitionStatistics { table, start, end, start_inclusive, end_inclusive, ..Default::default() };
    let mut partitions = Vec::new();
    for (name, statistics) in ops.list_partition_statistics(range)? {
        partitions.push(Json::from_iter([("partitionName", name.into()), ("statistics", listed(statistics)?)]));
    }
    Ok(Json::from_iter([("partitionStatistics", partitions)]))
}

pub fn update_partitions(ops: &Ops, table: String, body: Option<&JsonText>) -> Result<Json> {
    let Updates::<Vec<PartitionUpdate>> { updates } = request(body)?;
    let values = by_partition(updates.into_iter().map(|update| (update.partition_name, update.statistics)))?;
    ops.update_partition_statistics(UpdatePartitionStatistics { table, values, ..Default::default() })?;
    Ok(json!({}))
}

pub fn drop_partitions(ops: &Ops, table: String, body: Option<&JsonText>) -> Result<Json> {
    let Drops { drops } = request(body)?;
    let names = by_partition(drops.into_iter().map(|drop| (drop.partition_name, drop.statistic_names)))?;
    Ok(
        json!({"dropped": ops.drop_partition_statistics(DropPartitionStatistics { table, names, ..Default::default() })?}),
    )
}

fn request<T: DeserializeOwned>(body: Option<&JsonText>) -> Result<T> {
    body.filter(|body| body.is_object()).ok_or_else(|| Error::invalid("the body must be a JSON object"))?.arguments()
}

/// Joins the entries that name one partition, so that the later one wins.
fn by_partition<T>(entries: impl Iterator<Item = (String, T)>) -> Result<BTreeMap<String, T>>
where
    T: Default + PartialEq + IntoIterator + Extend<T::Item>,
{
    let mut joined = BTreeMap::<_, T>::new();
    for (partition, entry) in entries {
        if entry == T::default() {
            return Err(Error::invalid(format!("partition {}: the entry names no statistics", quoted(&partition))));
        }
        joined.entry(partition).or_default().extend(entry);
    }
    Ok(joined)
}

fn listed(statistics: Statistics) -> Result<Json> {
    let instant = |ms: u64| {
        let time = i64::try_from(ms).ok().and_then(DateTime::from_timestamp_millis);
        time.map(|time| time.to_rfc3339_opts(SecondsFormat::Millis, true))
    };
    let entry = |Statistic { name, value, reserved, modifiable, audit, .. }| {
        let audit = json!({
            "creator": audit.creator,
            "createTime": instant(audit.created_ms),
            "lastModifier": audit.last_modifier,
            "lastModifiedTime": instant(audit.last_modified_ms),
        });
        json!({"name": name, "value": value, "reserved": reserved, "modifiable": modifiable, "audit": audit})
    };
    statistics.into_values().map(|statistic| allowance::check().map(|()| entry(statistic))).collect()
}
