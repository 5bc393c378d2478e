//! Numbers, times and people as a person reads them.

use chrono::DateTime;
use indicatif::{HumanBytes, HumanCount};

use crate::now_ms;

pub fn number(count: u64) -> String {
    HumanCount(count).to_string()
}

pub fn size(bytes: u64) -> String {
    HumanBytes(bytes).to_string()
}

/// "1 file", "1,200 files".
pub fn count(count: u64, noun: &str) -> String {
    format!("{} {noun}{}", number(count), if count == 1 { "" } else { "s" })
}

pub fn optional(value: Option<impl ToString>) -> String {
    value.map(|value| value.to_string()).unwrap_or_default()
}

pub fn validity(is_valid: bool) -> String {
    if is_valid { "valid" } else { "stale" }.to_owned()
}

/// In UTC, as `restore` takes it.
pub fn time(time_ms: u64) -> String {
    let time = i64::try_from(time_ms).ok().and_then(DateTime::from_timestamp_millis);
    optional(time.map(|time| time.format("%Y-%m-%dT%H:%M:%SZ")))
}

/// How long ago, in its two largest units.
pub fn age(time_ms: u64) -> String {
    match now_ms().saturating_sub(time_ms) / 1000 {
        seconds @ ..60 => format!("{seconds}s"),
        seconds @ ..3600 => format!("{}m{:02}s", seconds / 60, seconds % 60),
        seconds @ ..86_400 => format!("{}h{:02}m", seconds / 3600, seconds % 3600 / 60),
        seconds => format!("{}d{:02}h", seconds / 86_400, seconds % 86_400 / 3600),
    }
}

/// `user@host pid 7 "label"`, with whichever of those are known.
pub fn who(user: &Option<String>, host: &Option<String>, pid: Option<u32>, label: &Option<String>) -> String {
    let account = [user.as_deref(), host.as_deref()].into_iter().flatten().collect::<Vec<_>>().join("@");
    let facts =
        [Some(account), pid.map(|pid| format!("pid {pid}")), label.as_ref().map(|label| format!("\"{label}\""))];
    facts.into_iter().flatten().filter(|fact| !fact.is_empty()).collect::<Vec<_>>().join(" ")
}
