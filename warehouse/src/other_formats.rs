//! Recognising the directories of table formats. They hold files that their table does not have,
//! and the format's own tools delete files, so they cannot be adopted.

use std::path::Path;

use txnstore_core::{Error, MARKS, Result};

use crate::files::{Home, machine};

/// The directories in which formats keep their records, beside the data.
const RECORDS: [(&str, &str); 4] = [
    (MARKS, "a table of txnstore"),
    ("_delta_log", "a Delta table"),
    (".hoodie", "a Hudi table"),
    ("_spark_metadata", "the output of a Spark stream"),
];
const ICEBERG: &str = "an Iceberg table";
const HIVE: &str = "a transactional table of Hive or of txnstore";
const DUCKLAKE: &str = "a DuckLake table";

/// `paths` are all the files below `home`.
pub(crate) fn refuse(home: &Home, paths: &[String]) -> Result<()> {
    let inside = paths.iter().find_map(|path| Some((format_of(path)?, home.resolve(path))));
    inside.or_else(|| format_above(home)).map_or(Ok(()), |(format, sign)| Err(refusal(format, sign)))
}

/// For an entry of a handed-out directory, which a format's own writer may have been pointed at.
pub(crate) fn refuse_records(name: &str, path: &Path) -> Result<()> {
    let found = RECORDS.iter().find(|(records, _)| *records == name);
    found.map_or(Ok(()), |(_, format)| Err(refusal(format, path.display().to_string())))
}

fn refusal(format: &str, sign: String) -> Error {
    let why = "whose files include some that it does not count; read it with its own library, and append the rows";
    Error::invalid(format!("{sign} shows that the directory belongs to {format}, {why}")).of_file(sign)
}

/// As in Hive and Spark.
pub(crate) fn is_hidden(directory: &str) -> bool {
    directory.starts_with(['_', '.']) && !directory.contains('=')
}

fn format_of(path: &str) -> Option<&'static str> {
    let (directories, name) = path.rsplit_once('/').unwrap_or(("", path));
    for directory in directories.split('/') {
        if let Some((_, format)) = RECORDS.iter().find(|(records, _)| *records == directory) {
            return Some(format);
        } else if is_hidden(directory) {
            return None;
        } else if is_of_a_write(directory) {
            return Some(HIVE);
        } else if directory == "metadata" && is_iceberg_metadata(name) {
            return Some(ICEBERG);
        }
    }
    name.starts_with("ducklake-").then_some(DUCKLAKE)
}

/// For one partition of a table, or Iceberg's `data`. What may not be listed is not seen.
fn format_above(home: &Home) -> Option<(&'static str, String)> {
    let given = home.resolve("");
    let real = machine::real_path(&given);
    let mut directory = real.as_deref().unwrap_or(&given).trim_end_matches('/');
    let files_in = |path: &str| home.at(path).and_then(|other| other.walk()).unwrap_or_default();
    while let Some((parent, name)) = directory.rsplit_once('/').filter(|(parent, _)| !parent.ends_with(":/")) {
        if is_of_a_write(name) {
            return Some((HIVE, directory.to_owned()));
        }
        for (records, format) in RECORDS {
            let records = format!("{parent}/{records}");
            if !files_in(&records).is_empty() {
                return Some((format, records));
            }
        }
        let metadata = format!("{parent}/metadata");
        if name == "data" && files_in(&metadata).iter().any(|(name, _)| is_iceberg_metadata(name)) {
            return Some((ICEBERG, metadata));
        }
        directory = parent;
    }
    None
}

fn is_iceberg_metadata(name: &str) -> bool {
    name.ends_with(".metadata.json") || name.ends_with(".metadata.json.gz")
}

/// `base_0000001`, `delta_0000001_0000001` and the like. The padding tells them from `base_20240101`.
fn is_of_a_write(directory: &str) -> bool {
    let rest = ["base_", "delta_", "delete_delta_"].iter().find_map(|kind| directory.strip_prefix(kind));
    let write_id = rest.and_then(|rest| rest.split('_').next());
    write_id.is_some_and(|id| id.len() == 7 && id.bytes().all(|digit| digit.is_ascii_digit()))
}
