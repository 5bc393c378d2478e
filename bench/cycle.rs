//! Durable open, lock, commit cycles in Rust, for `bench/hive_cycle.py` and `bench/hosts.py`.
//!
//! ```text
//! cycle STORE shared|exclusive run THREADS SECONDS    prints cycles a second
//! cycle STORE shared|exclusive medians SECONDS        prints the times of a cycle and of count(*) on bench.rows
//! cycle STORE shared|exclusive open-txns COUNT        leaves that many transactions open
//! cycle STORE shared|exclusive held-locks COUNT       leaves that many locks held
//! ```

use std::error::Error;
use std::thread;
use std::time::{Duration, Instant};

use txnstore_core::operations::{
    DataOperation, Lock, LockComponent, LockState, LockType, OneTxn, OpenTxns, Ops, SetConf,
};
use txnstore_core::{OpenOptions, Partition, Result, Store, TxnId};

const FILLING_THREADS: u64 = 100;

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let arguments: Vec<&str> = arguments.iter().map(String::as_str).collect();
    let [target, mode @ ("shared" | "exclusive"), command @ ..] = arguments.as_slice() else {
        return Err("usage: cycle STORE shared|exclusive COMMAND".into());
    };
    let store = Store::open(target, OpenOptions { exclusive: *mode == "exclusive", ..Default::default() })?;
    let ops = store.ops();
    let settings = [("max_open_txns".into(), 1_000_000.into()), ("txn_timeout_ms".into(), "1h".into())];
    ops.set_conf(SetConf { settings: settings.into() })?;
    match command {
        ["run", threads, seconds] => {
            println!("{}", cycles_per_second(ops, threads.parse()?, Duration::from_secs_f64(seconds.parse()?))?);
        }
        ["medians", seconds] => {
            let (length, rows) = (Duration::from_secs_f64(seconds.parse()?), store.table("bench.rows")?);
            let cycle_us = median_us(length, || cycle(ops, 0))?;
            let aggregate_us = median_us(length, || rows.aggregate(&["count(*)"], None).map(drop))?;
            println!(r#"{{"cycle_us": {cycle_us}, "aggregate_us": {aggregate_us}}}"#);
        }
        ["open-txns", count] => open_txns(ops, count.parse()?)?,
        ["held-locks", count] => hold_locks(ops, count.parse()?)?,
        _ => {
            return Err(
                "the command is run THREADS SECONDS, medians SECONDS, open-txns COUNT or held-locks COUNT".into()
            );
        }
    }
    Ok(())
}

fn lock_partition(ops: &Ops, txn_id: Option<TxnId>, partition: String) -> Result<()> {
    let component = LockComponent {
        r#type: LockType::SharedWrite,
        table: Some("bench.events".into()),
        partition: Some(Partition::Name(partition)),
        operation: Some(DataOperation::Insert),
        ..Default::default()
    };
    let status = ops.lock(Lock { components: vec![component], txn_id, ..Default::default() })?;
    assert_eq!(status.state, LockState::Acquired);
    Ok(())
}

fn cycle(ops: &Ops, writer: u64) -> Result<()> {
    let txn_id = ops.open_txns(OpenTxns::default())?[0];
    lock_partition(ops, Some(txn_id), format!("writer={writer}"))?;
    ops.commit_txn(OneTxn { txn_id })
}

#[expect(clippy::disallowed_methods, reason = "a benchmark measures real time")]
fn median_us(length: Duration, work: impl Fn() -> Result<()>) -> Result<f64> {
    let (start, mut times) = (Instant::now(), Vec::new());
    while times.is_empty() || start.elapsed() < length {
        let started = Instant::now();
        work()?;
        times.push(started.elapsed());
    }
    times.sort();
    Ok(times[times.len() / 2].as_secs_f64() * 1e6)
}

fn sum_over_threads(threads: u64, work: impl Fn(u64) -> Result<u64> + Sync) -> Result<u64> {
    let work = &work;
    thread::scope(|scope| {
        let running: Vec<_> = (0..threads).map(|thread| scope.spawn(move || work(thread))).collect();
        running.into_iter().map(|thread| thread.join().expect("a benchmark thread panicked")).sum()
    })
}

#[expect(clippy::disallowed_methods, reason = "a benchmark measures real time")]
fn cycles_per_second(ops: &Ops, threads: u64, length: Duration) -> Result<f64> {
    let start = Instant::now();
    let cycles = sum_over_threads(threads, |thread| {
        let mut cycles = 0;
        while start.elapsed() < length {
            cycle(ops, thread)?;
            cycles += 1;
        }
        Ok(cycles)
    })?;
    Ok(cycles as f64 / start.elapsed().as_secs_f64())
}

fn open_txns(ops: &Ops, count: u64) -> Result<()> {
    let batch = ops.get_conf()?.max_open_batch;
    while let missing @ 1.. = count.saturating_sub(ops.count_open_txns()?) {
        ops.open_txns(OpenTxns { count: Some(missing.min(batch)), ..Default::default() })?;
    }
    Ok(())
}

/// Each is a request of its own, on the table that the cycles write.
fn hold_locks(ops: &Ops, count: u64) -> Result<()> {
    sum_over_threads(FILLING_THREADS, |thread| {
        let mut numbers = (thread..count).step_by(FILLING_THREADS as usize);
        numbers.try_for_each(|number| lock_partition(ops, None, format!("writer=idle{number}"))).map(|()| 0)
    })?;
    assert_eq!(ops.num_locks_in_lock_table()?, count);
    Ok(())
}
