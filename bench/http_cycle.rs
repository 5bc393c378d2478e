//! The clients of `bench/http_cycle.py`: threads that use a store by its URL.
//!
//! ```text
//! http_cycle URL run CLIENTS SECONDS    prints open, lock, commit cycles a second
//! http_cycle URL wait CLIENTS           keeps that many waiting for a lock, until its input ends
//! ```

use std::error::Error;
use std::io::Read;
use std::thread;
use std::time::{Duration, Instant};

use serde_json::json;
use txnstore::operations::LockType;
use txnstore::{Result, Store};

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let open = |url| Store::open(url, Default::default());
    match arguments.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        [url, "run", clients, seconds] => {
            println!(
                "{}",
                cycles_per_second(&open(url)?, clients.parse()?, Duration::from_secs_f64(seconds.parse()?))?
            );
            Ok(())
        }
        [url, "wait", clients] => keep_waiting(&open(url)?, clients.parse()?),
        _ => Err("usage: http_cycle URL run CLIENTS SECONDS | http_cycle URL wait CLIENTS".into()),
    }
}

fn cycles_per_second(store: &Store, clients: u32, length: Duration) -> Result<f64> {
    let start = Instant::now();
    let cycle = |client| {
        let partition = format!("writer={client}");
        let insert =
            json!({"type": "shared_write", "table": "bench.events", "partition": partition, "operation": "insert"});
        let mut cycles = 0;
        while start.elapsed() < length {
            let txn_id = store.call("open_txns", json!({}))?[0].take();
            assert_eq!(store.call("lock", json!({"txn_id": txn_id, "components": [insert]}))?["state"], "acquired");
            store.call("commit_txn", json!({"txn_id": txn_id}))?;
            cycles += 1;
        }
        Ok(cycles)
    };
    let cycles: Result<u64> = thread::scope(|scope| {
        let running: Vec<_> = (0..clients).map(|client| scope.spawn(move || cycle(client))).collect();
        running.into_iter().map(|client| client.join().expect("a client panicked")).sum()
    });
    Ok(cycles? as f64 / start.elapsed().as_secs_f64())
}

fn keep_waiting(store: &Store, clients: u32) -> Result<(), Box<dyn Error>> {
    let lock = |kind| store.locked("bench.contended", kind, None, None);
    let held = lock(LockType::Exclusive)?;
    thread::scope(|scope| {
        for _ in 0..clients {
            scope.spawn(|| drop(lock(LockType::SharedRead).expect("a waiter failed")));
        }
        std::io::stdin().read_to_end(&mut Vec::new())?;
        Ok(held.release()?)
    })
}
