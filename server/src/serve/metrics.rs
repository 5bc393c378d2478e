//! What Prometheus is shown: the server's own counts, and the state of the store when it asks.

use std::time::Duration;

use prometheus_client::encoding::text;
use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::{Metric, Registry};
use txnstore::operations::{CompactionState, LockState, Ops, ShowLocks, TxnState};
use txnstore::{Error, ErrorKind, Maintenance, Result};

use crate::{now_ms, wire_name};

/// Each a name and its value.
type Labels<const N: usize> = [(&'static str, String); N];

pub struct Metrics {
    registry: Registry,
    requests: Family<Labels<2>, Counter>,
    durations: Family<Labels<1>, Histogram, fn() -> Histogram>,
    pub connections: Gauge,
    pub waiters: Gauge,
    pub maintenance_failures: Counter,
    maintained_at: Gauge,
    timed_out: Counter,
    files_compacted: Counter,
    bytes_deleted: Counter,
}

impl Metrics {
    pub fn new() -> Self {
        let mut registry = Registry::with_prefix("txnstore");
        let durations: Family<_, _, fn() -> Histogram> =
            Family::new_with_constructor(|| Histogram::new(exponential_buckets(0.00025, 4.0, 9)));
        registry.register("request_duration_seconds", "Time to answer, with any wait for a lock", durations.clone());
        Self {
            durations,
            requests: add(&mut registry, "requests", "Requests answered, as ok or by the kind of error"),
            connections: add(&mut registry, "connections", "Open connections"),
            waiters: add(&mut registry, "waiting_clients", "Requests that are waiting for a lock"),
            maintenance_failures: add(&mut registry, "maintenance_failures", "Rounds and jobs that failed"),
            maintained_at: add(&mut registry, "maintenance_timestamp_seconds", "When the last round finished"),
            timed_out: add(&mut registry, "maintenance_timed_out", "Transactions and locks ended by maintenance"),
            files_compacted: add(&mut registry, "maintenance_compacted_files", "Files replaced by compaction"),
            bytes_deleted: add(&mut registry, "maintenance_deleted_bytes", "Bytes deleted by the cleaner"),
            registry,
        }
    }

    /// `route` must come from a fixed set, never from the caller.
    pub fn answered(&self, route: &str, error: Option<ErrorKind>, took: Duration) {
        let outcome = error.map_or("ok".into(), |kind| wire_name(&kind));
        self.requests.get_or_create(&[("route", route.into()), ("outcome", outcome)]).inc();
        self.durations.get_or_create(&[("route", route.into())]).observe(took.as_secs_f64());
    }

    pub fn maintained(&self, done: &Maintenance) {
        self.maintained_at.set((now_ms() / 1000) as i64);
        self.maintenance_failures.inc_by(done.failures.len() as u64);
        self.timed_out.inc_by(done.timed_out);
        self.files_compacted.inc_by(done.files_compacted);
        self.bytes_deleted.inc_by(done.bytes_deleted);
    }

    /// In the OpenMetrics text format.
    pub fn render(&self, ops: &Ops) -> Result<String> {
        let (mut page, of_store) = (String::new(), of_store(ops)?);
        text::encode_registry(&mut page, &self.registry)
            .and_then(|()| text::encode(&mut page, &of_store))
            .map_err(|cause| Error::new(ErrorKind::Internal, format!("cannot write the metrics: {cause}")))?;
        Ok(page)
    }
}

fn of_store(ops: &Ops) -> Result<Registry> {
    use CompactionState::{Attempted, Failed, Initiated, ReadyForCleaning, Succeeded, Working};
    let (txns, locks, jobs) = (ops.get_open_txns_info()?, ops.show_locks(ShowLocks::default())?, ops.show_compact()?);
    let mut registry = Registry::with_prefix("txnstore");

    let states = txns.iter().map(|txn| txn.state);
    count_by_state(&mut registry, "transactions", &[TxnState::Open, TxnState::Aborted], states);
    let states = locks.iter().map(|lock| lock.state);
    count_by_state(&mut registry, "locks", &[LockState::Acquired, LockState::Waiting], states);
    let all = [Initiated, Working, ReadyForCleaning, Succeeded, Failed, Attempted];
    count_by_state(&mut registry, "compactions", &all, jobs.iter().map(|job| job.state));

    let opened = txns.iter().filter(|txn| txn.state == TxnState::Open).map(|txn| txn.started_ms);
    add::<Gauge>(&mut registry, "oldest_transaction_seconds", "Age of the oldest open transaction").set(age(opened));
    let asked = locks.iter().filter(|lock| lock.state == LockState::Waiting).map(|lock| lock.since_ms);
    add::<Gauge>(&mut registry, "longest_wait_seconds", "Age of the oldest waiting lock").set(age(asked));
    Ok(registry)
}

fn count_by_state<S: PartialEq + serde::Serialize>(
    registry: &mut Registry,
    name: &str,
    all: &[S],
    states: impl Iterator<Item = S> + Clone,
) {
    let counts: Family<Labels<1>, Gauge> = add(registry, name, &format!("The store's {name}, by state"));
    for state in all {
        let count = states.clone().filter(|other| other == state).count();
        counts.get_or_create(&[("state", wire_name(state))]).set(count as i64);
    }
}

/// The seconds since the earliest of these times.
fn age(times_ms: impl Iterator<Item = u64>) -> i64 {
    times_ms.min().map_or(0, |earliest| (now_ms().saturating_sub(earliest) / 1000) as i64)
}

fn add<M: Metric + Clone + Default>(registry: &mut Registry, name: &str, help: &str) -> M {
    let metric = M::default();
    registry.register(name, help, metric.clone());
    metric
}

/// Adds one to a gauge, until it is dropped.
pub struct Counted(Gauge);

pub fn count_one(gauge: &Gauge) -> Counted {
    gauge.inc();
    Counted(gauge.clone())
}

impl Drop for Counted {
    fn drop(&mut self) {
        self.0.dec();
    }
}
