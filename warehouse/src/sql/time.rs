//! Dates and times. An instant is on the calendar of its own zone, if that is UTC or an offset.
//!
//! No table of named zones is built in, so in one of those a date is refused, and never guessed.

use chrono::{Datelike, Months, NaiveDate};
use txnstore_core::{DataType, Error, Result, Value, quoted, suggestion};

use super::constants::of_own_type;
use super::family::{Family, finer_unit, is_integer, mismatch};
use super::functions::Definition;
use super::functions::Takes::{Anything, Text};
use super::interval::{Interval, NANOS_PER_SECOND};
use super::syntax::Operator;
use crate::columns::values::NANOS_PER_DAY;
use crate::expression::{Call, Expr, Function, Place};

pub(super) const FUNCTIONS: &[Definition] = &[
    Definition::new("date_part", &[Text, Anything], |place, arguments| {
        part(place, &word(&arguments[0])?, arguments[1].clone())
    }),
    Definition::new("date_trunc", &[Text, Anything], |place, arguments| {
        truncate(place, &word(&arguments[0])?, arguments[1].clone())
    }),
    Definition::new("date", &[Anything], |place, arguments| {
        super::casts::cast(place, arguments[0].clone(), &DataType::Date, false)
    }),
];

/// The calendar repeats every 400 years, which stretches chrono's range to any date.
#[derive(Clone, Copy)]
struct Day {
    cycle: i64,
    date: NaiveDate,
}

const DAYS_PER_CYCLE: i64 = 146_097;
const MONTHS_PER_CYCLE: i64 = 400 * 12;

impl Day {
    fn new(days: i64) -> Self {
        let date = NaiveDate::from_epoch_days(days.rem_euclid(DAYS_PER_CYCLE) as i32).unwrap_or_default();
        Self { cycle: days.div_euclid(DAYS_PER_CYCLE), date }
    }

    fn nanos(self) -> i128 {
        i128::from(self.cycle * DAYS_PER_CYCLE + i64::from(self.date.to_epoch_days())) * NANOS_PER_DAY
    }

    /// The 31st becomes the last day of a shorter month.
    fn plus_months(self, months: i64) -> Self {
        let date = self.date + Months::new(months.rem_euclid(MONTHS_PER_CYCLE) as u32);
        Self { cycle: self.cycle + months.div_euclid(MONTHS_PER_CYCLE), date }
    }
}

/// How to read each from a day and the seconds since its midnight.
type Part = (&'static str, fn(Day, i64) -> i64);

const OF_DAY: [Part; 8] = [
    ("year", |day, _| i64::from(day.date.year()) + 400 * day.cycle),
    ("quarter", |day, _| day.date.quarter().into()),
    ("month", |day, _| day.date.month().into()),
    ("week", |day, _| day.date.iso_week().week().into()),
    ("day", |day, _| day.date.day().into()),
    ("dayofweek dow", |day, _| day.date.weekday().num_days_from_sunday().into()),
    ("isodow", |day, _| day.date.weekday().number_from_monday().into()),
    ("dayofyear doy", |day, _| day.date.ordinal().into()),
];
const OF_CLOCK: [Part; 3] = [
    ("hour", |_, seconds| seconds / 3600),
    ("minute", |_, seconds| seconds / 60 % 60),
    ("second", |_, seconds| seconds % 60),
];

pub(super) fn part_names() -> impl Iterator<Item = &'static str> {
    OF_DAY.into_iter().chain(OF_CLOCK).flat_map(|(names, _)| names.split(' '))
}

pub(super) fn is_part(name: &str) -> bool {
    part_names().any(|known| known == name)
}

fn word(expr: &Expr) -> Result<String> {
    match expr.as_value() {
        Some(Value::String(word)) => Ok(word.to_ascii_lowercase()),
        _ => Err(Error::invalid("the part of a date, or a zone, must be a constant")),
    }
}

pub(super) fn part(place: &Place, name: &str, moment: Expr) -> Result<Expr> {
    let is_named = |(names, _): &Part| names.split(' ').any(|known| known == name);
    let (_, read) = OF_DAY.into_iter().chain(OF_CLOCK).find(is_named).ok_or_else(|| {
        Error::invalid(format!("{} is not a part of a date{}", quoted(name), suggestion(name, part_names())))
    })?;
    let is_clock = Family::of(&moment.data_type) == Family::Time && OF_CLOCK.iter().any(is_named);
    let moment = if is_clock { moment } else { local(place, moment)? };
    let kernel = move |call: &Call<'_>| {
        let moment = call.day_and_time(0);
        call.integers(|row| {
            let (days, nanos) = moment(row);
            read(Day::new(days), nanos / NANOS_PER_SECOND as i64)
        })
    };
    Expr::call(Function::new(place, kernel).rising_if(name == "year"), vec![moment], DataType::Int64)
}

/// A week begins on Monday.
fn truncate(place: &Place, name: &str, moment: Expr) -> Result<Expr> {
    let unit = Interval::unit(name).ok_or_else(|| Error::invalid(format!("{} is not a unit of time", quoted(name))))?;
    on_local_clock(place, moment, true, move |days, nanos| {
        const FIRST_MONDAY: i128 = 4 * NANOS_PER_DAY;
        let moment = i128::from(days) * NANOS_PER_DAY + i128::from(nanos);
        if unit.months == 0 {
            return moment - (moment - FIRST_MONDAY).rem_euclid(unit.nanos);
        }
        let day = Day::new(days);
        let first = Day { date: day.date.with_day(1).unwrap_or(day.date), ..day };
        first.plus_months(-(i64::from(day.date.month0()) % unit.months)).nanos()
    })
}

/// Where clocks change, a day may have 23 hours or 25.
pub(super) fn require_even_days(of: &DataType) -> Result<()> {
    match of {
        DataType::Timestamp(_, Some(zone)) if offset_of(zone).is_err() => Err(Error::invalid(format!(
            "days and months in the zone {} have no fixed length; write the interval in hours",
            quoted(zone)
        ))),
        _ => Ok(()),
    }
}

pub(super) fn add_interval(place: &Place, moment: Expr, Interval { months, nanos, .. }: Interval) -> Result<Expr> {
    // It is not rising: late on the 30th and early on the 31st can change places.
    let moved = on_local_clock(place, moment, false, move |days, nanos| {
        Day::new(days).plus_months(months).nanos() + i128::from(nanos)
    })?;
    match nanos == 0 || moved.is_always_null() {
        true => Ok(moved),
        false => arithmetic(place, Operator::Add, moved, of_own_type(Value::Duration(nanos))?),
    }
}

/// Changes a moment, given as its day and its time, and keeps its type.
fn on_local_clock(
    place: &Place,
    moment: Expr,
    is_rising: bool,
    change: impl Fn(i64, i64) -> i128 + Send + Sync + 'static,
) -> Result<Expr> {
    let (own_type, moment) = (moment.data_type.clone(), local(place, moment)?);
    let kernel = move |call: &Call<'_>| {
        let moment = call.day_and_time(0);
        call.times(|row| Ok(change(moment(row).0, moment(row).1)))
    };
    let to = moment.data_type.clone();
    let changed = Expr::call(Function::new(place, kernel).rising_if(is_rising), vec![moment], to)?;
    match &own_type {
        DataType::Timestamp(_, Some(zone)) => shifted(place, changed, -offset_of(zone)?, own_type),
        _ => Ok(changed),
    }
}

/// In nanoseconds east of Greenwich.
fn offset_of(zone: &str) -> Result<i128> {
    let offset = if ["utc", "gmt", "z", "etc/utc"].contains(&zone.to_ascii_lowercase().as_str()) { "Z" } else { zone };
    match Value::from_tagged("timestamp", &format!("1970-01-01T00:00{offset}")) {
        Ok(Value::Timestamp { nanos, zoned: true })
            if offset.starts_with(['Z', '+', '-'])
                && nanos.abs() < NANOS_PER_DAY
                && nanos % (60 * NANOS_PER_SECOND) == 0 =>
        {
            Ok(-nanos)
        }
        _ => Err(Error::invalid(format!(
            "dates and times in the zone {} cannot be worked out here; compare with instants, such as '2025-03-01 00:00+01:00', \
             or use at time zone with 'UTC' or an offset",
            quoted(zone)
        ))),
    }
}

fn shifted(place: &Place, moment: Expr, by: i128, to: DataType) -> Result<Expr> {
    let kernel = move |call: &Call<'_>| {
        let nanos = call.nanos(0);
        call.times(|row| Ok(nanos(row) + by))
    };
    Expr::call(Function::new(place, kernel).rising_if(true), vec![moment], to)
}

/// A date or a timestamp, as the clocks of its own zone show it.
pub(super) fn local(place: &Place, moment: Expr) -> Result<Expr> {
    match moment.data_type.clone() {
        DataType::Null | DataType::Date | DataType::Timestamp(_, None) => Ok(moment),
        DataType::Timestamp(unit, Some(zone)) => {
            shifted(place, moment, offset_of(&zone)?, DataType::Timestamp(unit, None))
        }
        other => Err(Error::invalid(format!("expected a date or a timestamp, and found a value of type {other}"))),
    }
}

/// Makes a local time of an instant, and an instant of a local time.
pub(super) fn at_time_zone(place: &Place, moment: Expr, zone: &Expr) -> Result<Expr> {
    let offset = offset_of(&zone.as_value().map_or_else(|| word(zone), |zone| Ok(zone.to_string()))?)?;
    let unit = finer_unit(&moment.data_type, &moment.data_type);
    match Family::of(&moment.data_type) {
        Family::Instant => shifted(place, moment, offset, DataType::Timestamp(unit, None)),
        _ => shifted(place, local(place, moment)?, -offset, DataType::timestamp(unit, Some("UTC"))),
    }
}

pub(super) fn arithmetic(place: &Place, operator: Operator, left: Expr, right: Expr) -> Result<Expr> {
    use Operator::{Add, Multiply, Subtract};
    let (own, other) = (left.data_type.clone(), right.data_type.clone());
    let unit = finer_unit(&own, &other);
    let whole = |number: Expr| super::casts::cast(place, number, &DataType::Int64, false);
    let to = match (Family::of(&own), operator, Family::of(&other)) {
        (Family::Number, Add | Multiply, Family::Local | Family::Duration)
        | (Family::Duration, Add, Family::Local | Family::Instant) => {
            return arithmetic(place, operator, right, left);
        }
        (Family::Duration, Multiply, _) if is_integer(&other) => {
            let kernel = |call: &Call<'_>| {
                let (nanos, times) = (call.nanos(0), call.count(1));
                call.times(|row| Ok(nanos(row).saturating_mul(times(row).into())))
            };
            return Expr::call(Function::new(place, kernel), vec![left, whole(right)?], own);
        }
        (_, Add | Subtract, _) if own == DataType::Date && is_integer(&other) => {
            let kernel = move |call: &Call<'_>| {
                let (day, days, sign) = (call.nanos(0), call.count(1), if operator == Add { 1 } else { -1 });
                call.times(|row| Ok(day(row) + sign * i128::from(days(row)) * NANOS_PER_DAY))
            };
            return Expr::call(Function::new(place, kernel).rising_if(true), vec![left, whole(right)?], own);
        }
        (_, Subtract, _) if own == DataType::Date && other == DataType::Date => {
            let kernel = |call: &Call<'_>| {
                let (later, earlier) = (call.count(0), call.count(1));
                call.integers(|row| later(row) - earlier(row))
            };
            return Expr::call(Function::new(place, kernel).rising_if(true), vec![left, right], DataType::Int64);
        }
        (Family::Local | Family::Instant, Add | Subtract, Family::Duration) => match &own {
            DataType::Timestamp(_, zone) => DataType::Timestamp(unit, zone.clone()),
            _ => DataType::Timestamp(unit, None),
        },
        (Family::Duration, Add | Subtract, Family::Duration)
        | (Family::Local, Subtract, Family::Local)
        | (Family::Instant, Subtract, Family::Instant) => DataType::Duration(unit),
        _ => return Err(mismatch(&format!("{} does not take", operator.symbol()), &own, &other)),
    };
    let kernel = move |call: &Call<'_>| {
        let (left, right) = (call.nanos(0), call.nanos(1));
        call.times(|row| Ok(if operator == Add { left(row) + right(row) } else { left(row) - right(row) }))
    };
    Expr::call(Function::new(place, kernel).rising_if(true), vec![left, right], to)
}
