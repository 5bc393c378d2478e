//! What Hive's clients need of a catalog beyond the core's own: databases, the partitions of
//! foreign tables, Hive's types, and the fields that they expect to get back.
//!
//! A table's name, location, schema, properties and figures stay where every other operation
//! finds them. The records here hold only the rest.

pub(crate) mod databases;
pub(crate) mod figures;
mod filter;
pub(crate) mod partition_changes;
pub(crate) mod partitions;
mod patterns;
pub(crate) mod table_changes;
pub(crate) mod tables;
mod types;
pub(crate) mod unlisted;

use std::collections::BTreeMap;

use crate::access::checks;
use crate::catalog::locations;
use crate::prelude::*;

type Parameters = BTreeMap<String, String>;

/// A location in its stored form. Only an admin may name a new one outside `home`.
fn checked_location(db: &Db, given: &str, current: Option<&str>, home: &str) -> Result<String> {
    let location = locations::normalize(db, given, false)?;
    let is_home = location
        .strip_prefix(home)
        .is_some_and(|rest| (rest.is_empty() || rest.starts_with('/')) && !rest.split('/').any(|part| part == ".."));
    checks::admin_if(db, !is_home && current != Some(&location))?;
    Ok(location)
}

fn check_kept(parameters: &Parameters, columns: &[HiveColumn], extra: Option<&str>) -> Result<()> {
    limits::check_count("parameters", parameters.len(), limits::COLUMNS)?;
    for (key, value) in parameters {
        limits::check_text("a parameter's name", key, limits::TEXT_BYTES)?;
        limits::check_text(&format!("the parameter {}", quoted(key)), value, limits::LONG_TEXT_BYTES)?;
    }
    limits::check_count("columns", columns.len(), limits::COLUMNS)?;
    for HiveColumn { name, r#type, comment, .. } in columns {
        limits::check_text("a column name", name, limits::TEXT_BYTES)?;
        limits::check_text("a column's type", r#type, limits::LONG_TEXT_BYTES)?;
        limits::check_text("a column's comment", comment.as_deref().unwrap_or_default(), limits::LONG_TEXT_BYTES)?;
    }
    // Room for a view's text in two forms, once encoded.
    limits::check_text("extra", extra.unwrap_or_default(), 4 * limits::LONG_TEXT_BYTES)
}

/// Hive's clients leave the time out of a definition that they have changed.
fn stamp(db: &Db, parameters: &mut Parameters) {
    let time = parameters.entry("transient_lastDdlTime".to_owned()).or_default();
    if matches!(time.as_str(), "" | "0") {
        *time = (db.wall_ms / 1000).to_string();
    }
}

fn most(limit: Option<u64>) -> usize {
    limit.and_then(|limit| limit.try_into().ok()).unwrap_or(usize::MAX)
}
