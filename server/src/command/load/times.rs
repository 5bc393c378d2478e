//! Dates and timestamps as text.

use chrono::format::{Parsed, StrftimeItems};
use chrono::{DateTime, Datelike, Utc};
use txnstore::Value;

const NANOS_PER_SECOND: u32 = 1_000_000_000;

/// Of `2013-01-01T10:00:00`.
const SECONDS_LENGTH: usize = 19;

/// A date or a timestamp in ISO 8601, as databases write it too: with a space for the `T`, or ` UTC` for the `Z`.
pub fn iso(text: &str) -> Option<Value> {
    // `01-02-03` is not of the year 1.
    let (year, _) = text.strip_prefix('-').unwrap_or(text).split_once('-')?;
    if year.len() < 4 || !year.bytes().all(|byte| byte.is_ascii_digit()) {
        return None;
    }
    if let Some(timestamp) = rfc_3339(text) {
        return Some(timestamp);
    }
    let Some((date, rest)) = text.split_once(['T', ' ']) else { return Value::from_tagged("date", text).ok() };
    let (time, zone) = rest.split_at(rest.find([' ', 'Z', 'U', '+', '-']).unwrap_or(rest.len()));
    let zone = match zone.trim_start() {
        zone @ ("" | "Z") => zone.to_owned(),
        "UTC" => "Z".to_owned(),
        offset => {
            let (hours, minutes) = offset.split_at_checked(3)?;
            let minutes = minutes.strip_prefix(':').unwrap_or(minutes);
            hours.get(1..)?.parse::<u8>().ok().filter(|hours| *hours < 24)?;
            format!("{hours}:{}", if minutes.is_empty() { "00" } else { minutes })
        }
    };
    Value::from_tagged("timestamp", &format!("{date}T{time}{zone}")).ok()
}

/// The usual form, which chrono reads many times faster.
fn rfc_3339(text: &str) -> Option<Value> {
    let after_seconds = text.get(SECONDS_LENGTH..)?;
    let zone = after_seconds.trim_start_matches(|part: char| part == '.' || part.is_ascii_digit());
    // chrono drops the digits beyond the nanoseconds.
    if after_seconds.len() - zone.len() > ".123456789".len() {
        return None;
    }
    let zoned = !zone.is_empty();
    let time =
        if zoned { DateTime::parse_from_rfc3339(text) } else { DateTime::parse_from_rfc3339(&[text, "Z"].concat()) };
    timestamp(time.ok()?.to_utc(), zoned)
}

/// By a pattern such as `%d/%m/%Y %H:%M`.
pub fn formatted(text: &str, format: &str) -> Option<Value> {
    let mut parts = Parsed::new();
    chrono::format::parse(&mut parts, text, StrftimeItems::new(format)).ok()?;
    if parts.offset().is_some() || parts.timestamp().is_some() {
        let time = parts.to_datetime().map(|time| time.to_utc()).or_else(|_| parts.to_datetime_with_timezone(&Utc));
        return timestamp(time.ok()?, true);
    }
    // `%Y` takes the `13` of `01/02/13` for the year 13.
    let date = parts.to_naive_date().ok().filter(|date| date.year() >= 100)?;
    if parts.hour_mod_12().is_none() && parts.minute().is_none() {
        return Some(Value::Date(date.to_epoch_days()));
    }
    timestamp(date.and_time(parts.to_naive_time().ok()?).and_utc(), false)
}

/// None for a leap second, which no column holds.
fn timestamp(time: DateTime<Utc>, zoned: bool) -> Option<Value> {
    let fraction = Some(time.timestamp_subsec_nanos()).filter(|nanos| *nanos < NANOS_PER_SECOND)?;
    let nanos = i128::from(time.timestamp()) * i128::from(NANOS_PER_SECOND) + i128::from(fraction);
    Some(Value::Timestamp { nanos, zoned })
}

/// The common patterns that read this text.
pub fn likely_formats(text: &str) -> Vec<String> {
    let Some(mark) = text.trim_start_matches(|part: char| part.is_ascii_digit()).chars().next() else {
        return Vec::new();
    };
    if mark == ' ' {
        return Vec::from_iter(formatted(text, "%d %b %Y").map(|_| "%d %b %Y".to_owned()));
    }
    let date = text.split(' ').next().unwrap_or(text);
    // `1.2.10` is a version.
    if !text.starts_with(|first: char| first.is_ascii_digit())
        || !"/.-".contains(mark)
        || (mark != '/' && date.len() < 8)
    {
        return Vec::new();
    }
    let times: &[&str] = if date == text { &[""] } else { &[" %H:%M", " %H:%M:%S%.f", " %I:%M %p", " %I:%M:%S %p"] };
    let dates = ["%d/%m/%Y", "%m/%d/%Y", "%Y/%m/%d", "%d/%m/%y", "%m/%d/%y", "%d/%b/%Y", "%d/%b/%y"];
    let formats =
        dates.iter().flat_map(|date| times.iter().map(move |time| date.replace('/', &mark.to_string()) + time));
    formats.filter(|format| formatted(text, format).is_some()).collect()
}
