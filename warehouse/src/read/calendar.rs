//! Spark's old calendar, which is Julian before 1582 and has other offsets for zones before 1900.
//!
//! Only Java's own table of zones could convert its values, so those that would be misread are refused.

use arrow_array::ArrayRef;
use arrow_schema::DataType;
use parquet::file::metadata::ParquetMetaData;
use txnstore_core::{Error, Result};

use super::writers::note;
use crate::columns::figures::nanos_in;
use crate::columns::layouts::counts;
use crate::columns::values::NANOS_PER_DAY;

/// A day from which the two calendars agree.
#[derive(Clone, Copy)]
pub(super) struct Agreement {
    day: i128,
    text: &'static str,
}

const REFORM: Agreement = Agreement { day: -141_427, text: "1582-10-15" };
const STANDARD_TIME: Agreement = Agreement { day: -25_567, text: "1900-01-01" };

/// Each is `None` if the file has such values in our calendar.
#[derive(Clone, Copy)]
pub(super) struct Calendar {
    pub dates: Option<Agreement>,
    /// Of 64 bits. Spark has never had a timestamp without a zone in the old calendar.
    pub instants: Option<Agreement>,
    pub int96: Option<Agreement>,
}

impl Calendar {
    /// By the signs that Spark's own reader goes by.
    pub fn of(footer: &ParquetMetaData) -> Self {
        let spark = |key: &str| note(footer, &format!("org.apache.spark.{key}"));
        let version = match spark("version") {
            Some(version) => Some(version.split('.').map_while(|part| part.parse().ok()).collect::<Vec<u32>>()),
            // Before 2.4.6 it noted only its schema.
            None => spark("sql.parquet.row.metadata").map(|_| vec![2]),
        };
        let is_old = |until: [u32; 2], mode| {
            spark(mode).is_some() || version.as_ref().is_some_and(|version| version[..] < until[..])
        };
        let in_zone = if matches!(spark("timeZone"), Some("UTC" | "Etc/UTC" | "GMT")) { REFORM } else { STANDARD_TIME };
        let has_old_dates = is_old([3, 0], "legacyDateTime");
        Self {
            dates: has_old_dates.then_some(REFORM),
            instants: has_old_dates.then_some(in_zone),
            int96: is_old([3, 1], "legacyINT96").then_some(in_zone),
        }
    }

    pub fn is_old(self) -> bool {
        self.dates.or(self.int96).is_some()
    }
}

/// Gives back these dates or timestamps, unless one is earlier than the calendars agree.
pub(super) fn checked(values: ArrayRef, agreement: Option<Agreement>) -> Result<ArrayRef> {
    let Some(Agreement { day, text }) = agreement else { return Ok(values) };
    let unit = if let DataType::Timestamp(unit, _) = values.data_type() { nanos_in(unit) } else { NANOS_PER_DAY };
    if counts(&values).iter().flatten().any(|count| i128::from(count) * unit < day * NANOS_PER_DAY) {
        return Err(Error::invalid(format!(
            "it holds a value before {text} in Spark's legacy calendar, which only Spark reads rightly; write it \
             again with Spark, with datetimeRebaseModeInWrite and int96RebaseModeInWrite set to CORRECTED"
        )));
    }
    Ok(values)
}
