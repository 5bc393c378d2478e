//! What maintenance costs, counted in the records that it reads and writes.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde_json::{Map, Value as Json, json};
use txnstore::files::RealDisk;
use txnstore::storage::{Changes, Entry, Storage, View, format};
use txnstore::{Caller, Engine, MaintainOptions, Maintenance, ManualClock, Result, Store};

#[derive(Clone, Copy, Default)]
struct Cost {
    records: usize,
    /// The most in one hold of the write lock.
    longest_write: usize,
}

#[derive(Default)]
struct Records {
    map: BTreeMap<Vec<u8>, Vec<u8>>,
    cost: Mutex<Cost>,
}

impl Records {
    fn count(&self, records: usize) -> usize {
        let mut cost = self.cost.lock().unwrap();
        cost.records += records;
        cost.records
    }
}

impl View for Records {
    fn get(&self, key: &[u8]) -> Result<Option<Vec<u8>>> {
        self.count(1);
        Ok(self.map.get(key).cloned())
    }

    fn range(&self, start: &[u8], end: &[u8], reverse: bool, limit: usize) -> Result<Vec<Entry>> {
        let found = self.map.range(start.to_vec()..end.to_vec()).map(|(key, value)| (key.clone(), value.clone()));
        let found: Vec<_> = if reverse { found.rev().take(limit).collect() } else { found.take(limit).collect() };
        self.count(found.len().max(1));
        Ok(found)
    }
}

#[derive(Clone, Default)]
struct Counting(Arc<Mutex<Records>>);

impl Storage for Counting {
    fn read(&self, work: &mut dyn FnMut(&dyn View) -> Result<()>) -> Result<()> {
        work(&*self.0.lock().unwrap())
    }

    fn write(&self, _: Duration, work: &mut dyn FnMut(&dyn View) -> Result<Changes>) -> Result<()> {
        let mut records = self.0.lock().unwrap();
        let before = records.count(0);
        let changes = work(&*records)?;
        let spent = records.count(changes.len()) - before;
        let cost = records.cost.get_mut().unwrap();
        cost.longest_write = cost.longest_write.max(spent);
        for (key, value) in changes {
            match value {
                Some(value) => records.map.insert(key, value),
                None => records.map.remove(&key),
            };
        }
        Ok(())
    }
}

/// A store whose data files are only records.
struct Lake {
    store: txnstore_core::Store,
    storage: Counting,
}

impl Lake {
    fn new() -> Self {
        let storage = Counting::default();
        storage.write(Duration::ZERO, &mut |_| Ok(format::stamp())).unwrap();
        let engine = Engine::new(storage.clone(), Arc::new(ManualClock::new(1)), Caller::default()).unwrap();
        Self { store: txnstore_core::Store::over(Arc::new(engine)), storage }
    }

    fn call(&self, operation: &str, arguments: Json) -> Json {
        self.store.call(operation, arguments).unwrap()
    }

    fn create(&self, table: &str) -> Json {
        let schema = json!({"p": "int64", "n": "int64"});
        self.call("create_table", json!({"table": table, "partition_keys": ["p"], "schema": schema}))["id"].clone()
    }

    /// Gives each partition a file with one row.
    fn write(&self, table: &str, partitions: std::ops::Range<usize>, n: i64, replace: Option<&str>) {
        let names: Vec<_> = partitions.map(|p| format!("p={p}")).collect();
        let write = json!({"table": table, "partitions": names, "overwrite": replace.is_some(), "replace": replace});
        let begun = self.call("begin_write", write);
        let files: Map<_, _> = names.into_iter().map(|name| (name, json!([file(1, n)]))).collect();
        let (txn_id, table_id) = (&begun["txn_id"], &self.call("table", json!({"table": table}))["id"]);
        let write = json!({"txn_id": txn_id, "table_id": table_id, "write_id": begun["write_id"], "files": files});
        self.call("commit", json!({"txn_id": txn_id, "writes": [write]}));
    }

    fn compact(&self, table: &str, partition: usize) {
        let job = self.call("compact", json!({"table": table, "partition": format!("p={partition}"), "type": "major"}));
        let plan = self.call("claim_compaction", json!({"id": job["id"]}));
        self.call("publish_compaction", json!({"txn_id": plan["txn_id"], "outputs": [[file(2, 1)]]}));
    }

    fn maintain(&self, retention_ms: Option<u64>) -> Maintenance {
        let store = Store::on_disk(self.store.clone(), Arc::new(RealDisk));
        let report = store.maintain(MaintainOptions { retention_ms, ..Default::default() }).unwrap();
        assert_eq!(report.failures, [""; 0]);
        report
    }

    fn cost_of<T>(&self, work: impl FnOnce() -> T) -> Cost {
        let take = || std::mem::take(self.storage.0.lock().unwrap().cost.get_mut().unwrap());
        take();
        work();
        take()
    }

    fn assert_sound(&self) {
        assert_eq!(self.call("check_records", Json::Null), json!([]));
    }

    fn size(&self) -> usize {
        self.storage.0.lock().unwrap().map.len()
    }
}

fn file(rows: u64, n: i64) -> Json {
    let figures = json!({"min": n, "max": n, "null_count": 0, "bounds_exact": true});
    json!({"name": "f", "size": 9, "row_count": rows, "columns": {"n": figures}})
}

/// Before the retention has passed, and once the compactions are only history.
fn idle_costs(size: usize) -> [usize; 2] {
    let lake = Lake::new();
    for number in 0..size {
        let table = &format!("t{number}");
        lake.create(table);
        lake.write(table, 0..2, 1, None);
        lake.write(table, 0..1, 1, None);
        lake.compact(table, 0);
        lake.call("update_statistics", json!({"table": table, "values": {"custom-n": 1}}));
    }
    let costs = [None, Some(0)].map(|retention_ms| {
        lake.maintain(retention_ms);
        lake.cost_of(|| lake.maintain(retention_ms)).records
    });
    lake.assert_sound();
    costs
}

#[test]
fn an_idle_round_reads_about_as_much_at_ten_times_the_tables_and_compactions() {
    for (small, large) in idle_costs(20).into_iter().zip(idle_costs(200)) {
        assert!(large < small * 5 / 4, "{small} records, and then {large}");
    }
}

/// The longest hold of the write lock while a table is overwritten, emptied and dropped.
fn longest_writes(partitions: usize) -> [usize; 4] {
    let lake = Lake::new();
    for table in ["kept", "dropped"] {
        lake.create(table);
        lake.write(table, 0..partitions, 9, None);
    }
    let drop = lake.cost_of(|| lake.call("drop_table", json!({"table": "dropped"})));
    let purge = lake.cost_of(|| lake.maintain(Some(0)));

    lake.write("kept", 0..partitions, 1, Some("all"));
    let overwrite = lake.cost_of(|| lake.maintain(Some(0)));
    let largest = || lake.call("aggregate", json!({"table": "kept", "expressions": ["max(n)"]}));
    assert!(lake.cost_of(largest).records < 20, "the table's figures were not folded again");
    assert_eq!(largest()["max(n)"], 1);

    lake.write("kept", 0..1, 1, Some("all"));
    let emptying = lake.cost_of(|| lake.maintain(Some(0)));
    lake.assert_sound();
    assert!(lake.size() < 50, "{} records are left", lake.size());
    [drop, purge, overwrite, emptying].map(|cost| cost.longest_write)
}

#[test]
fn no_step_holds_the_write_lock_for_longer_when_more_has_changed() {
    for (small, large) in longest_writes(2500).into_iter().zip(longest_writes(5000)) {
        assert!(large < small * 5 / 4, "{small} records, and then {large}");
    }
}

#[test]
fn writes_beside_a_refold_are_in_it() {
    let lake = Lake::new();
    lake.create("t");
    lake.write("t", 0..4500, 5, None);
    lake.write("t", 0..1, 5, Some("dynamic"));
    // In the order of names, p=1 is among the first and p=999 is the last.
    let mut writes = [(1, 9, None), (999, 1, None), (1, 7, Some("dynamic")), (999, 2, Some("dynamic"))].into_iter();
    for _ in 0..2 {
        while lake.call("housekeep", Json::Null)["more"] == true {
            if let Some((partition, n, replace)) = writes.next() {
                lake.write("t", partition..partition + 1, n, replace);
                lake.assert_sound();
            }
        }
    }
    let bounds = || lake.call("aggregate", json!({"table": "t", "expressions": ["min(n)", "max(n)"]}));
    assert_eq!((writes.len(), bounds()), (0, json!({"min(n)": 2, "max(n)": 7})));
    assert!(lake.cost_of(bounds).records < 20);
}

#[test]
fn the_jobs_of_a_dropped_table_are_gone_at_once_however_many() {
    let lake = Lake::new();
    lake.call("create_table", json!({"table": "t", "managed": false}));
    for p in 0..1000 {
        lake.call("compact", json!({"table": "t", "partition": format!("p={p}"), "type": "major"}));
    }
    lake.call("drop_table", json!({"table": "t"}));
    assert_eq!(lake.call("show_compact", Json::Null), json!([]));
    assert_eq!(lake.call("find_next_to_compact", json!({"worker_id": "w-1"})), Json::Null);
    lake.maintain(None);
    lake.assert_sound();
    assert!(lake.size() < 50, "{} records are left", lake.size());
}

#[test]
fn check_misses_the_loss_of_no_index_of_what_is_due() {
    // The first bytes of their keys, which the format fixes.
    for kind in [0x29, 0x2a, 0x53, 0x54, 0x62, 0x63, 0x64] {
        let lake = Lake::new();
        lake.create("t");
        lake.write("t", 0..2, 1, None);
        lake.write("t", 0..1, 1, None);
        lake.compact("t", 0);
        lake.write("t", 0..1, 1, Some("all"));
        lake.write("t", 0..1, 1, None);
        lake.call("mark_failed", json!({"table": "t"}));
        lake.assert_sound();
        lake.storage.0.lock().unwrap().map.retain(|key, _| key[0] != kind);
        assert_ne!(lake.call("check_records", Json::Null), json!([]), "{kind:#x}");
    }
}
