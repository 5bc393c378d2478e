//! Spans of time as SQL writes them.

use std::str::FromStr;

use txnstore_core::{Error, Result, Value, quoted};

use crate::columns::values::NANOS_PER_DAY;

pub(super) const NANOS_PER_SECOND: i128 = 1_000_000_000;

const UNITS: [(&str, Interval); 11] = [
    ("year", Interval { months: 12, nanos: 0 }),
    ("quarter", Interval { months: 3, nanos: 0 }),
    ("month", Interval { months: 1, nanos: 0 }),
    ("week", Interval { months: 0, nanos: 7 * NANOS_PER_DAY }),
    ("day", Interval { months: 0, nanos: NANOS_PER_DAY }),
    ("hour", Interval { months: 0, nanos: 3600 * NANOS_PER_SECOND }),
    ("minute", Interval { months: 0, nanos: 60 * NANOS_PER_SECOND }),
    ("second", Interval { months: 0, nanos: NANOS_PER_SECOND }),
    ("millisecond", Interval { months: 0, nanos: 1_000_000 }),
    ("microsecond", Interval { months: 0, nanos: 1000 }),
    ("nanosecond", Interval { months: 0, nanos: 1 }),
];

/// Months differ in length, so they are counted apart. A day has 24 hours.
#[derive(Clone, Copy, Default)]
pub(super) struct Interval {
    pub months: i64,
    pub nanos: i128,
}

impl Interval {
    /// One of a unit, whose name may be a plural.
    pub fn unit(name: &str) -> Option<Self> {
        let name = name.strip_suffix(['s', 'S']).unwrap_or(name);
        UNITS.into_iter().find(|(known, _)| known.eq_ignore_ascii_case(name)).map(|(_, unit)| unit)
    }

    pub fn is_unit(name: &str) -> bool {
        Self::unit(name).is_some()
    }

    pub fn negated(self) -> Self {
        Self { months: -self.months, nanos: -self.nanos }
    }

    /// Adds so many of a unit, if that comes to whole months and nanoseconds within reach.
    fn plus(self, count: &str, unit: Self) -> Option<Self> {
        let Value::Duration(billionths) = Value::from_tagged("duration", count).ok()? else { return None };
        let times = |each: i128| {
            billionths.checked_mul(each).filter(|all| all % NANOS_PER_SECOND == 0).map(|all| all / NANOS_PER_SECOND)
        };
        let months = i32::try_from(times(unit.months.into())?).ok()?;
        Some(Self { months: self.months + i64::from(months), nanos: self.nanos + times(unit.nanos)? })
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
