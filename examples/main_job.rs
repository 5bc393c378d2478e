//! The main job without Python: several processes append to one table, a reader keeps its snapshot
//! through a compaction, and statistics give the same answers as a scan.
//!
//! `cargo run --example main_job`

use std::error::Error;
use std::process::Command;
use std::sync::Arc;

use txnstore::arrow_array::cast::AsArray;
use txnstore::arrow_array::types::Int64Type;
use txnstore::arrow_array::{ArrayRef, Int64Array, RecordBatch};
use txnstore::operations::{CompactionType, CreateTable};
use txnstore::{MaintainOptions, Snapshot, Store, Table, Value};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const TABLE: &str = "plant.readings";
const WRITERS: i64 = 4;
const BATCHES: i64 = 10;
const BATCH_ROWS: i64 = 1000;

fn main() -> Result<()> {
    if let [_, directory, writer] = std::env::args().collect::<Vec<_>>().as_slice() {
        return append_share(directory, writer.parse()?);
    }
    let directory = tempfile::tempdir()?;
    let start =
        |writer: i64| Command::new(std::env::current_exe()?).arg(directory.path()).arg(writer.to_string()).spawn();
    for mut writer in (0..WRITERS).map(start).collect::<std::io::Result<Vec<_>>>()? {
        assert!(writer.wait()?.success());
    }

    let store = Store::open(directory.path(), Default::default())?;
    let reader = store.read(None)?;
    report("appended", &reader)?;
    store.table(TABLE)?.compact(CompactionType::Major, None, None)?;
    store.maintain(MaintainOptions { retention_ms: Some(0), ..Default::default() })?;
    report("the same reader, after a compaction", &reader)?;
    report("a new reader", &store.read(None)?)
}

fn append_share(directory: &str, writer: i64) -> Result<()> {
    let readings: Table = Store::open(directory, Default::default())?.create_table(CreateTable {
        table: TABLE.into(),
        partition_keys: vec!["sensor".into()],
        exist_ok: true,
        ..Default::default()
    })?;
    for batch in writer * BATCHES..(writer + 1) * BATCHES {
        let ids = batch * BATCH_ROWS..(batch + 1) * BATCH_ROWS;
        let sensors: ArrayRef = Arc::new(Int64Array::from_iter_values(ids.clone().map(|id| id % 3)));
        let ids: ArrayRef = Arc::new(Int64Array::from_iter_values(ids));
        readings.append(RecordBatch::try_from_iter([("sensor", sensors), ("id", ids)])?, Default::default())?;
    }
    Ok(())
}

fn report(when: &str, snapshot: &Snapshot) -> Result<()> {
    let (mut rows, mut sum) = (0, 0);
    for batch in snapshot.scan(TABLE, Default::default())?.batches()? {
        let batch = batch?;
        rows += batch.num_rows() as i64;
        sum += batch["id"].as_primitive::<Int64Type>().values().iter().sum::<i64>();
    }
    let answers = snapshot.aggregate(TABLE, &["count(*)", "sum(id)"], None)?;
    assert_eq!(rows, WRITERS * BATCHES * BATCH_ROWS);
    assert_eq!(
        [&answers["count(*)"].value, &answers["sum(id)"].value],
        [&Some(Value::from(rows)), &Some(Value::from(sum))]
    );
    println!(
        "{when}: {rows} rows in {} files, sum(id) = {sum} by statistics and by scan",
        snapshot.files(TABLE, None)?.len()
    );
    Ok(())
}
