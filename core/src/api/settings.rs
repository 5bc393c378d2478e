//! Settings live in the store, so that all processes agree on them.

use std::collections::BTreeMap;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use crate::error::{Error, Result, quoted, suggestion};
use crate::extensible::{arguments, results};

const SECOND: u64 = 1000;
const HOUR: u64 = 3600 * SECOND;
const DAY: u64 = 24 * HOUR;

/// The largest number that every host holds exactly.
const LARGEST: u64 = (1 << 53) - 1;

pub(crate) const RETENTION_PROPERTY: &str = "retention_ms";

macro_rules! settings {
    ($($(#[$doc:meta])* $name:ident: $type:ty = $default:expr, $parse:expr, [$($hive:literal),*];)*) => {
        /// A store's settings.
        #[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
        #[non_exhaustive]
        pub struct Settings {
            $($(#[$doc])* pub $name: $type,)*
        }

        impl Default for Settings {
            fn default() -> Self {
                Self { $($name: $default,)* }
            }
        }

        /// Each setting, with Hive's names for it less their `hive.` or `metastore.`.
        const SETTING_NAMES: &[(&str, &[&str])] = &[$((stringify!($name), &[$($hive),*]),)*];

        impl Settings {
            /// Sets one by our name, and gives the value as it is stored.
            fn set(&mut self, name: &str, given: Given<'_>) -> Result<Json> {
                $(if name == stringify!($name) {
                    self.$name = $parse(given)?;
                    return Ok(serde_json::json!(self.$name));
                })*
                Ok(Json::Null)
            }
        }
    };
}

settings! {
    /// How long a transaction or a stand-alone lock lives without a heartbeat.
    txn_timeout_ms: u64 = 300 * SECOND, time(1), ["txn.timeout"];
    /// How long a handle waits for a lock, unless it is given a timeout.
    lock_timeout_ms: u64 = 300 * SECOND, time(0), [];
    /// How long a write waits for a process that is stopped in the middle of a commit.
    busy_timeout_ms: u64 = 30 * SECOND, time(100), [];
    /// How long replaced and dropped data, and the history of commits, are kept.
    retention_ms: u64 = DAY, time(0), ["compactor.cleaner.retention.time.seconds"];
    /// The directory, or the `s3://` URL, in which new tables go. With none, inside the store.
    warehouse: Option<Arc<str>> = None, location, ["warehouse.dir"];
    /// How many transactions may be open at once.
    max_open_txns: u64 = 100_000, count(1, LARGEST), ["max.open.txns"];
    /// How many transactions one call may open.
    max_open_batch: u64 = 1000, count(1, crate::limits::ITEMS as u64), ["txn.max.open.batch"];
    /// How many transactions one user may have open, and never more than half of `max_open_txns`.
    max_user_txns: u64 = 10_000, count(1, LARGEST), [];
    /// How long heartbeats keep a user's transaction open.
    max_user_txn_ms: u64 = DAY, time(1), [];
    /// How many lock components one user may hold or wait for, and how many tables their transactions may declare.
    max_user_locks: u64 = 250_000, count(1, LARGEST), [];
    /// How many aborted transactions, never-created names and compaction requests one user may leave, of each.
    max_user_backlog: u64 = 10_000, count(1, LARGEST), [];
    /// How many bytes of answers are remembered for one user's `request_id`s.
    max_user_reply_bytes: u64 = 64 << 20, count(1, LARGEST), [];
    /// How many bytes one user's open transactions may hold in the records.
    max_user_staged_bytes: u64 = 1 << 30, count(1, LARGEST), [];
    /// How many timed-out transactions and locks one `perform_time_outs` ends.
    timeout_batch: u64 = 50_000, count(1, LARGEST), [];
    /// The size in bytes at which a writer or a compaction starts another file.
    target_file_size: u64 = 256 << 20, count(1024, LARGEST), [];
    /// A partition with more deltas than this is compacted.
    delta_num_threshold: u64 = 10, count(0, LARGEST), ["compactor.delta.num.threshold"];
    /// A partition whose deltas outweigh this share of its base gets a major compaction.
    delta_pct_threshold: f64 = 0.1, ratio, ["compactor.delta.pct.threshold"];
    /// A foreign partition with more aborted transactions than this gets a major compaction.
    aborted_txn_threshold: u64 = 1000, count(0, LARGEST), ["compactor.abortedtxn.threshold"];
    /// A foreign partition with an aborted transaction older than this gets a minor compaction.
    aborted_txn_age_ms: u64 = 12 * HOUR, time_in(HOUR, 0), ["compactor.aborted.txn.time.threshold"];
    /// How long a worker may hold a job of a foreign table.
    worker_timeout_ms: u64 = DAY, time(1), ["compactor.worker.timeout"];
    /// After this many failures in a row, `maintain` stops compacting a partition.
    failed_compactions_threshold: u64 = 2, count(1, LARGEST), ["compactor.initiator.failed.compacts.threshold"];
    /// How long after the last of those failures it tries again; 0 for never.
    failed_compactions_retry_ms: u64 = 7 * DAY, time_in(DAY, 0), ["compactor.initiator.failed.retry.time"];
    /// How many succeeded compactions are remembered for each partition.
    history_succeeded: u64 = 3, count(0, LARGEST), ["compactor.history.retention.succeeded"];
    /// How many failed ones.
    history_failed: u64 = 3, count(0, LARGEST), ["compactor.history.retention.failed"];
    /// How many that could not be queued.
    history_attempted: u64 = 2, count(0, LARGEST), ["compactor.history.retention.attempted", "compactor.history.retention.did.not.initiate"];
    /// How long a failure or an attempt is remembered once a later compaction has made up for it.
    history_timeout_ms: u64 = 7 * DAY, time_in(DAY, 0), ["compactor.history.retention.timeout"];
}

#[derive(Clone, Copy)]
struct Given<'a> {
    value: &'a Json,
    /// Under Hive's name a bare time counts in that setting's own unit, not in milliseconds.
    under_hive_name: bool,
}

impl Given<'_> {
    fn text(self) -> String {
        self.value.as_str().map_or_else(|| self.value.to_string(), |text| text.trim().to_lowercase())
    }

    fn refuse(self, expected: impl std::fmt::Display) -> Error {
        Error::invalid(format!("expected {expected}, not {}", quoted(&self.text())))
    }
}

fn count(least: u64, most: u64) -> impl Fn(Given<'_>) -> Result<u64> {
    move |given| {
        let count = given.text().parse().ok().filter(|count| (least..=most).contains(count));
        count.ok_or_else(|| given.refuse(format!("a whole number from {least} to {most}")))
    }
}

fn location(given: Given<'_>) -> Result<Option<Arc<str>>> {
    match given.value {
        Json::Null => Ok(None),
        Json::String(text) => Ok((!text.is_empty()).then(|| text.as_str().into())),
        _ => Err(given.refuse("a directory or a URL")),
    }
}

fn ratio(given: Given<'_>) -> Result<f64> {
    let ratio = given.text().parse().ok().filter(|ratio: &f64| ratio.is_finite() && *ratio >= 0.0);
    ratio.ok_or_else(|| given.refuse("a number that is not negative"))
}

fn time(least_ms: u64) -> impl Fn(Given<'_>) -> Result<u64> {
    time_in(SECOND, least_ms)
}

fn time_in(hive_unit_ms: u64, least_ms: u64) -> impl Fn(Given<'_>) -> Result<u64> {
    move |given| {
        let text = given.text();
        let (digits, unit) = text.split_at(text.find(|digit: char| !digit.is_ascii_digit()).unwrap_or(text.len()));
        let unit_ms = match unit.trim() {
            "" => Some(if given.under_hive_name { hive_unit_ms } else { 1 }),
            "ms" | "msec" | "millisecond" | "milliseconds" => Some(1),
            "s" | "sec" | "second" | "seconds" => Some(SECOND),
            "m" | "min" | "minute" | "minutes" => Some(60 * SECOND),
            "h" | "hour" | "hours" => Some(HOUR),
            "d" | "day" | "days" => Some(DAY),
            _ => None,
        };
        let ms = unit_ms.and_then(|unit_ms| digits.parse::<u64>().ok()?.checked_mul(unit_ms));
        ms.filter(|ms| (least_ms..=LARGEST).contains(ms))
            .ok_or_else(|| given.refuse(format!("a time of at least {least_ms} ms, such as 30000 or \"30s\"")))
    }
}

impl Settings {
    /// The defaults, with the changes that are stored.
    pub(crate) fn with_changes(changes: BTreeMap<String, Json>) -> Result<Self> {
        let mut settings = Self::default();
        for (name, value) in changes {
            settings.set(&name, Given { value: &value, under_hive_name: false })?;
        }
        Ok(settings)
    }

    /// Sets one by any of its names, and gives our name and the value to store.
    pub(crate) fn set_by_any_name(&mut self, name: &str, value: &Json) -> Result<(&'static str, Json)> {
        let unprefixed = ["hive.metastore.", "hive.", "metastore."].iter().find_map(|prefix| name.strip_prefix(prefix));
        let known =
            SETTING_NAMES.iter().find(|(ours, hive)| unprefixed.map_or(*ours == name, |name| hive.contains(&name)));
        let Some((ours, _)) = known else {
            let hive: Vec<_> =
                SETTING_NAMES.iter().flat_map(|(_, names)| *names).map(|name| format!("hive.{name}")).collect();
            let nearest =
                suggestion(name, SETTING_NAMES.iter().map(|(ours, _)| *ours).chain(hive.iter().map(String::as_str)));
            return Err(Error::invalid(format!("there is no setting {}{nearest}", quoted(name))).with("setting", name));
        };
        let stored = self.set(ours, Given { value, under_hive_name: unprefixed.is_some() });
        Ok((ours, stored.map_err(|error| error.about(name).with("setting", name))?))
    }

    /// A table's own retention, if its properties give one.
    pub(crate) fn retention_among(properties: &BTreeMap<String, String>) -> Result<Option<u64>> {
        let parse = |text: &String| time(0)(Given { value: &text.as_str().into(), under_hive_name: false });
        let retention_ms = properties.get(RETENTION_PROPERTY).map(parse).transpose();
        retention_ms.map_err(|error| error.about(format!("property {}", quoted(RETENTION_PROPERTY))))
    }

    /// These settings with a table's own thresholds, which Hive keeps among its properties.
    pub(crate) fn for_table(&self, properties: &BTreeMap<String, String>) -> Result<Self> {
        let mut settings = self.clone();
        for (key, value) in properties {
            if let Some(name) = key.strip_prefix("compactorthreshold.") {
                settings
                    .set_by_any_name(name, &value.as_str().into())
                    .map_err(|error| error.about(format!("property {}", quoted(key))))?;
            }
        }
        Ok(settings)
    }
}

arguments!(
    pub struct SetConf {
        /// Values by txnstore's names or Hive's. A time may carry a unit, as in `"300s"`.
        pub settings: BTreeMap<String, Json>,
    }

    pub struct SetTimeout {
        pub timeout_ms: u64,
    }
);

results!(
    /// The settings that any user may see.
    #[derive(Copy)]
    pub struct Timeouts {
        pub txn_timeout_ms: u64,
        pub lock_timeout_ms: u64,
    }
);
