//! Spans of time as SQL writes them.

use std::str::FromStr;

use txnstore_core::{Error, Result, Value, quoted};

use crate::columns::values::NANOS_PER_DAY;

pub(super) const NANOS_PER_SECOND: i128 = 1_000_000_000;

const UNITS: [(&str, Interval); 11] = [
    ("year", Interval::of_unit(12, 0)),
    ("quarter", Interval::of_unit(3, 0)),
    ("month", Interval::of_unit(1, 0)),
    ("week", Interval::of_unit(0, 7 * NANOS_PER_DAY)),
    ("day", Interval::of_unit(0, NANOS_PER_DAY)),
    ("hour", Interval::of_unit(0, 3600 * NANOS_PER_SECOND)),
    ("minute", Interval::of_unit(0, 60 * NANOS_PER_SECOND)),
    ("second", Interval::of_unit(0, NANOS_PER_SECOND)),
    ("millisecond", Interval::of_unit(0, 1_000_000)),
    ("microsecond", Interval::of_unit(0, 1000)),
    ("nanosecond", Interval::of_unit(0, 1)),
];

/// Months differ in length, so they are counted apart. A day has 24 hours.
#[derive(Clone, Copy, Default)]
pub(super) struct Interval {
    pub months: i64,
    pub nanos: i128,
    /// It names days or longer units, whose lengths depend on the zone.
    pub is_of_calendar: bool,
}

impl Interval {
    const fn of_unit(months: i64, nanos: i128) -> Self {
        Self { months, nanos, is_of_calendar: nanos % NANOS_PER_DAY == 0 }
    }

    /// One of a unit, whose name may be a plural.
    pub fn unit(name: &str) -> Option<Self> {
        let name = name.strip_suffix(['s', 'S']).unwrap_or(name);
        UNITS.into_iter().find(|(known, _)| known.eq_ignore_ascii_case(name)).map(|(_, unit)| unit)
    }

    pub fn is_unit(name: &str) -> bool {
        Self::unit(name).is_some()
    }

    pub fn negated(self) -> Self {
        Self { months: -self.months, nanos: -self.nanos, ..self }
    }

    /// Adds so many of a unit, if that comes to whole months and nanoseconds within reach.
    fn plus(self, count: &str, unit: Self) -> Option<Self> {
        let Value::Duration(billionths) = Value::from_tagged("duration", count).ok()? else { return None };
        let times = |each: i128| {
            billionths.checked_mul(each).filter(|all| all % NANOS_PER_SECOND == 0).map(|all| all / NANOS_PER_SECOND)
        };
        let months = i32::try_from(times(unit.months.into())?).ok()?;
        Some(Self {
            months: self.months + i64::from(months),
            nanos: self.nanos + times(unit.nanos)?,
            is_of_calendar: self.is_of_calendar || unit.is_of_calendar,
        })
    }
}

impl FromStr for Interval {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let refusal =
            || Error::invalid(format!("{} is not an interval, such as '3 days' or '1 hour 30 minutes'", quoted(text)));
        let words: Vec<_> = text.split_whitespace().collect();
        let add = |sum: Self, pair: &[&str]| sum.plus(pair[0], Self::unit(pair.get(1)?)?);
        words.chunks(2).try_fold(Self::default(), add).filter(|_| !words.is_empty()).ok_or_else(refusal)
    }
}
