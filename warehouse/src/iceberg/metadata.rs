//! Iceberg's table metadata: the JSON that names a schema, and the manifest list of each snapshot.

use serde_json::{Value as Json, json};
use twox_hash::XxHash64;
use txnstore_core::location::join;
use txnstore_core::operations::ExportListing;

use super::manifests::Entry;
use super::schema::{Definition, last_id, name_mapping};

/// The name that Iceberg keeps for the current snapshot.
pub(super) const MAIN: &str = "main";

pub(super) fn snapshot(listing: &ExportListing, manifest_list: String, [data, deletes]: &[Vec<Entry<'_>>; 2]) -> Json {
    let rows = |entries: &[Entry<'_>]| entries.iter().map(|entry| entry.rows).sum::<u64>().to_string();
    json!({
        "snapshot-id": listing.commit_number,
        "sequence-number": listing.commit_number,
        "timestamp-ms": listing.time_ms,
        "manifest-list": manifest_list,
        "schema-id": 0,
        "summary": {
            "operation": "overwrite",
            "total-records": rows(data),
            "total-data-files": data.len().to_string(),
            "total-files-size": data.iter().chain(deletes).map(|entry| entry.size).sum::<u64>().to_string(),
            "total-position-deletes": rows(deletes),
            "total-delete-files": deletes.len().to_string(),
            "total-equality-deletes": "0",
        },
    })
}

/// `location` is the URI of the table's directory, and `a_file` that of a file in the export.
pub(super) fn table(
    listing: &ExportListing,
    definition: &Definition,
    location: &str,
    a_file: &str,
    snapshot: Json,
) -> Json {
    let ExportListing { table, commit_number, time_ms, .. } = listing;
    // A writer makes its files before it asks the catalog. Here it fails on a disk, and in a bucket the cleaner gets them.
    let nowhere = join(a_file, "this-table-is-read-only-through-iceberg");
    let mut metadata = json!({
        "format-version": definition.format_version(),
        "table-uuid": uuid(location, table.id.0),
        "location": location,
        "last-sequence-number": commit_number,
        "last-updated-ms": time_ms,
        "last-column-id": last_id(&table.lineage.fields),
        "current-schema-id": 0,
        "schemas": [definition.schema],
        "default-spec-id": 0,
        "partition-specs": [{"spec-id": 0, "fields": definition.partition_spec()}],
        "last-partition-id": definition.last_partition_id(),
        "default-sort-order-id": 0,
        "sort-orders": [{"order-id": 0, "fields": []}],
        "properties": {
            "schema.name-mapping.default": name_mapping(&table.lineage.fields).to_string(),
            // Or an engine's own upkeep might delete the table's files.
            "gc.enabled": "false",
            "write.data.path": nowhere,
            "write.metadata.path": nowhere,
        },
        "current-snapshot-id": commit_number,
        "refs": {MAIN: {"snapshot-id": commit_number, "type": "branch"}},
        "snapshots": [snapshot],
        "snapshot-log": [{"snapshot-id": commit_number, "timestamp-ms": time_ms}],
        "metadata-log": [],
    });
    if definition.format_version() >= 3 {
        metadata["next-row-id"] = 0.into();
    }
    metadata
}

/// Gives a table's metadata the snapshot and the schema of another export of it, under a tag.
pub(super) fn add_tag(metadata: &mut Json, name: &str, tagged: &Json) {
    let (mut snapshot, mut schema) = (tagged["snapshots"][0].clone(), tagged["schemas"][0].clone());
    metadata["refs"][name] = json!({"snapshot-id": snapshot["snapshot-id"], "type": "tag"});
    for last in ["last-sequence-number", "last-updated-ms"] {
        metadata[last] = metadata[last].as_u64().max(tagged[last].as_u64()).into();
    }
    if let Some(schemas) = metadata["schemas"].as_array_mut() {
        let known = schemas.iter().position(|known| known["fields"] == schema["fields"]);
        snapshot["schema-id"] = known.unwrap_or(schemas.len()).into();
        schema["schema-id"] = snapshot["schema-id"].clone();
        schemas.extend(known.is_none().then_some(schema));
    }
    if let Some(snapshots) = metadata["snapshots"].as_array_mut()
        && snapshots.iter().all(|known| known["snapshot-id"] != snapshot["snapshot-id"])
    {
        snapshots.push(snapshot);
    }
}

/// DuckDB reads a table as of its transaction's start, by the snapshots' times, and a commit may have come since. So the
/// current snapshot is made a little older. For any earlier time DuckDB would give no rows, or a tag's, and is made to fail.
pub(super) fn adapt_to_duckdb(metadata: &mut Json, now_ms: u64) {
    const GRACE_MS: u64 = 10_000;
    let (current, committed_ms) =
        (metadata["current-snapshot-id"].clone(), metadata["snapshot-log"][0]["timestamp-ms"].as_u64());
    let since_ms = committed_ms.unwrap_or_default().min(now_ms.saturating_sub(GRACE_MS));
    let mut past = metadata["snapshots"][0].clone();
    let missing = join(
        metadata["location"].as_str().unwrap_or_default(),
        "only-the-latest-commit-and-tags-can-be-read-through-iceberg",
    );
    (past["snapshot-id"], past["timestamp-ms"], past["manifest-list"]) = (0.into(), 1.into(), missing.into());
    if let Some(snapshots) = metadata["snapshots"].as_array_mut() {
        for snapshot in snapshots.iter_mut() {
            snapshot["timestamp-ms"] = if snapshot["snapshot-id"] == current { since_ms } else { 0 }.into();
        }
        snapshots.push(past);
    }
    metadata["last-updated-ms"] = since_ms.into();
    metadata["snapshot-log"] =
        json!([{"snapshot-id": 0, "timestamp-ms": 1}, {"snapshot-id": current, "timestamp-ms": since_ms}]);
}

/// The same for as long as the table stays where it is. Version 8 is for those that are made in one's own way.
fn uuid(location: &str, table_id: u64) -> String {
    let hash = format!("{:016x}{table_id:016x}", XxHash64::oneshot(0, location.as_bytes()));
    format!("{}-{}-8{}-8{}-{}", &hash[..8], &hash[8..12], &hash[13..16], &hash[17..20], &hash[20..])
}
