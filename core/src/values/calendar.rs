//! Dates and times as ISO 8601 text, over the whole range that Parquet can hold.

use chrono::{Datelike, NaiveDate};

pub(super) const NANOS_PER_SECOND: i128 = 1_000_000_000;
pub(super) const NANOS_PER_DAY: i128 = 86_400 * NANOS_PER_SECOND;

// The calendar repeats every 400 years, which stretches chrono's range to any date.
const DAYS_PER_CYCLE: i128 = 146_097;

pub(super) fn date_text(days: i128) -> String {
    let date = NaiveDate::from_epoch_days(days.rem_euclid(DAYS_PER_CYCLE) as i32).unwrap_or_default();
    let year = i128::from(date.year()) + 400 * days.div_euclid(DAYS_PER_CYCLE);
    let sign = if year < 0 { "-" } else { "" };
    format!("{sign}{:04}-{:02}-{:02}", year.abs(), date.month(), date.day())
}

pub(super) fn parse_date(text: &str) -> Option<i128> {
    let mut parts = text.rsplitn(3, '-');
    let (day, month) = (parts.next()?.parse().ok()?, parts.next()?.parse().ok()?);
    let year: i32 = parts.next()?.parse().ok()?;
    let date = NaiveDate::from_ymd_opt(year.rem_euclid(400), month, day)?;
    Some(i128::from(date.to_epoch_days()) + DAYS_PER_CYCLE * i128::from(year.div_euclid(400)))
}

/// The digits after the point, with the point, and without trailing zeros.
fn fraction_text(nanos: i128) -> String {
    format!(".{:09}", nanos.rem_euclid(NANOS_PER_SECOND)).trim_end_matches('0').trim_end_matches('.').to_owned()
}

pub(super) fn time_text(nanos: i128) -> String {
    let seconds = nanos.div_euclid(NANOS_PER_SECOND);
    format!(
        "{:02}:{:02}:{:02}{}",
        seconds.div_euclid(3600),
        seconds.rem_euclid(3600) / 60,
        seconds.rem_euclid(60),
        fraction_text(nanos)
    )
}

pub(super) fn parse_time(text: &str) -> Option<i128> {
    let mut parts = text.splitn(3, ':');
    let hours: i32 = parts.next()?.parse().ok()?;
    let minutes: u8 = parts.next()?.parse().ok().filter(|minutes| *minutes < 60)?;
    let nanos =
        parse_seconds(parts.next().unwrap_or("0")).filter(|nanos| (0..60 * NANOS_PER_SECOND).contains(nanos))?;
    Some((i128::from(hours) * 60 + i128::from(minutes)) * 60 * NANOS_PER_SECOND + nanos)
}

pub(super) fn seconds_text(nanos: i128) -> String {
    let (sign, nanos) = (if nanos < 0 { "-" } else { "" }, nanos.saturating_abs());
    format!("{sign}{}{}", nanos / NANOS_PER_SECOND, fraction_text(nanos))
}

pub(super) fn parse_seconds(text: &str) -> Option<i128> {
    text.parse::<super::Decimal>().ok()?.times(NANOS_PER_SECOND as u64).to_integer()
}

pub(super) fn timestamp_text(nanos: i128, separator: char) -> String {
    format!("{}{separator}{}", date_text(nanos.div_euclid(NANOS_PER_DAY)), time_text(nanos.rem_euclid(NANOS_PER_DAY)))
}

/// As in `05:30`, `0530` or `05`.
fn parse_offset(text: &str) -> Option<i128> {
    let nanos = match text.split_at_checked(2) {
        _ if text.contains(':') => parse_time(text),
        Some((hours, minutes)) if minutes.len() == 2 => parse_time(&format!("{hours}:{minutes}")),
        _ => parse_time(&format!("{text}:00")),
    };
    nanos.filter(|nanos| (0..NANOS_PER_DAY).contains(nanos))
}

/// Of a timestamp's text that has a `Z` or an offset.
pub(super) fn is_in_utc(text: &str) -> bool {
    text.ends_with('Z') || text.rsplit_once(['+', '-']).is_some_and(|(_, offset)| parse_offset(offset) == Some(0))
}

/// The nanoseconds, and whether the text had a `Z` or an offset.
pub(super) fn parse_timestamp(text: &str) -> Option<(i128, bool)> {
    let (date, rest) = text.split_once(['T', ' ']).unwrap_or((text, "00:00"));
    let (time, zone) = rest.split_at(rest.find(['Z', '+', '-']).unwrap_or(rest.len()));
    let offset = match zone.split_at_checked(1) {
        None | Some(("Z", "")) => 0,
        Some((sign @ ("+" | "-"), offset)) => {
            let offset = parse_offset(offset)?;
            if sign == "-" { -offset } else { offset }
        }
        Some(_) => return None,
    };
    let time = parse_time(time).filter(|time| *time < NANOS_PER_DAY)?;
    Some((parse_date(date)? * NANOS_PER_DAY + time - offset, !zone.is_empty()))
}
