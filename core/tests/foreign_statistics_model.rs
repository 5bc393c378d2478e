//! Seeded interleavings of a foreign table's writers and readers, beside a plain list of its commits.

use rand::{RngExt, SeedableRng, rngs::SmallRng};
use serde_json::{Value as Json, json};
use txnstore_core::{OpenOptions, Store};

const PARTITIONS: usize = 3;

/// The values in each partition.
type Rows = [Vec<i64>; PARTITIONS];

struct Txn {
    id: Json,
    /// Its write ids when it opened, in Hive's text.
    list: Json,
    seen: Rows,
    /// The partition, whether it is replaced, and the values.
    write: Option<(usize, bool, Vec<i64>)>,
    is_used: bool,
}

fn figures(values: &[i64]) -> (usize, Json) {
    let (min, max) = (values.iter().min(), values.iter().max());
    (values.len(), json!({"n": {"null_count": 0, "min": min, "max": max, "bounds_exact": true}}))
}

/// Gives how many answers were valid, and how many were not.
fn run(seed: u64, appends_only: bool) -> [u32; 2] {
    let (mut random, store) = (SmallRng::seed_from_u64(seed), Store::open(":memory:", OpenOptions::default()).unwrap());
    let call = |operation: &str, arguments: Json| store.call(operation, arguments).unwrap();
    call(
        "create_table",
        json!({"table": "t", "managed": false, "schema": {"n": "int64", "p": "int64"}, "partition_keys": ["p"]}),
    );
    let (mut rows, mut open, mut verdicts) = (Rows::default(), Vec::<Txn>::new(), [0, 0]);
    for _ in 0..300 {
        let (place, p) = (random.random_range(0..=open.len().min(4)), random.random_range(0..PARTITIONS));
        let partition = format!("p={p}");
        let Some(txn) = open.get_mut(place) else {
            let list = call("get_valid_write_ids", json!({"table": "t"}))["text"].clone();
            open.push(Txn {
                id: call("open_txns", json!({}))[0].clone(),
                list,
                seen: rows.clone(),
                write: None,
                is_used: false,
            });
            continue;
        };
        let report = |id: &Json, mode: &str, values: &[i64]| {
            let (row_count, columns) = figures(values);
            let target = json!({"txn_id": id, "table": "t", "partition": partition, "mode": mode, "row_count": row_count, "columns": columns});
            call("set_table_statistics", target);
        };
        let declare = |id: &Json, operation: &str| {
            call("allocate_write_id", json!({"txn_id": id, "table": "t"}));
            call(
                "add_dynamic_partitions",
                json!({"txn_id": id, "table": "t", "partitions": [partition], "operation": operation}),
            );
        };
        let values: Vec<i64> = (0..random.random_range(1..4)).map(|_| random.random_range(-999..999)).collect();
        match random.random_range(0..if appends_only { 5 } else { 9 }) {
            0 | 1 if !txn.is_used => {
                report(&txn.id, "merge", &values);
                (txn.write, txn.is_used) = (Some((p, false, values)), true);
            }
            2 => {
                let txn = open.remove(place);
                let ending = if random.random_bool(0.8) { "commit_txn" } else { "abort_txn" };
                let has_committed = store.call(ending, json!({"txn_id": txn.id})).is_ok() && ending == "commit_txn";
                if let Some((p, replaces, values)) = txn.write.filter(|_| has_committed) {
                    // As in Hive, an update leaves the rows that were inserted beside it.
                    rows[p].retain(|value| !replaces || !txn.seen[p].contains(value));
                    rows[p].extend(values);
                }
            }
            5 if !txn.is_used => {
                declare(&txn.id, "insert");
                (txn.write, txn.is_used) = (Some((p, false, values)), true);
            }
            6 if !txn.is_used => {
                declare(&txn.id, "update");
                report(&txn.id, "replace", &values);
                (txn.write, txn.is_used) = (Some((p, true, values)), true);
            }
            7 | 8 if !txn.is_used => {
                report(&txn.id, "replace", &txn.seen[p]);
                txn.is_used = true;
            }
            _ => {
                let one = random.random_bool(0.5).then_some(p);
                let of = |rows: &Rows| one.map_or_else(|| rows.concat(), |p| rows[p].clone());
                let wrote_there = txn.write.as_ref().is_some_and(|(written, ..)| one.is_none_or(|p| p == *written));
                for (key, reader, expected) in [
                    ("txn_id", &txn.id, of(&txn.seen)),
                    ("valid_write_ids", &txn.list, of(&txn.seen)),
                    ("txn_id", &Json::Null, of(&rows)),
                ] {
                    let found = call(
                        "get_table_statistics",
                        json!({"table": "t", "partition": one.map(|_| &partition), key: reader}),
                    );
                    let ((count, columns), is_valid) = (figures(&expected), found["valid"] == true);
                    verdicts[usize::from(!is_valid)] += 1;
                    assert!(!is_valid || found["row_count"] == count, "seed {seed}: {found} is not {expected:?}");
                    assert!(!(is_valid && wrote_there && *reader == txn.id), "seed {seed}: its own write is missing");
                    assert!(is_valid || !appends_only || !reader.is_null(), "seed {seed}: {found}");
                    let (found, columns) = (&found["columns"]["n"], &columns["n"]);
                    let is_right = (&found["min"], &found["max"]) == (&columns["min"], &columns["max"]);
                    assert!(found["valid"] != true || is_right, "seed {seed}: {found} is not {expected:?}");
                }
                if let Ok(total) = store.call("aggregate", json!({"table": "t", "expressions": ["count(*)"]})) {
                    assert_eq!(total["count(*)"], rows.concat().len(), "seed {seed}");
                }
            }
        }
    }
    verdicts
}

#[test]
fn each_figure_that_is_called_valid_equals_a_recount() {
    let verdicts: Vec<_> = (0..30).map(|seed| run(seed, seed % 3 == 0)).collect();
    for verdict in 0..2 {
        assert!(verdicts.iter().map(|counts| counts[verdict]).sum::<u32>() > 1000, "{verdicts:?}");
    }
}
