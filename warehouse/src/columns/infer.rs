//! The type that a host's values call for, where the table has none yet.

use txnstore_core::{DataType, TimeUnit, Value};

use super::given::Given;

/// The first value decides its kind, and the rest only how wide it is. What is inside a nested type is left open.
pub(super) fn outermost_type(values: &[Given]) -> DataType {
    let open = || Box::new(DataType::Null);
    let singles = || values.iter().filter_map(Given::single);
    match values.iter().find(|value| !value.is_null()) {
        None | Some(Given::Null) => DataType::Null,
        Some(Given::List(_)) => DataType::List(open()),
        Some(Given::Record(_)) => DataType::Struct(Vec::new()),
        Some(Given::Map(_)) => DataType::Map(open(), open()),
        Some(Given::Value(first) | Given::Loose(first) | Given::Narrow(first)) => match first.natural_type() {
            DataType::Int64 | DataType::Float64 | DataType::Decimal { .. } => number_type(singles()),
            DataType::Time(_) => DataType::Time(unit(singles())),
            DataType::Timestamp(_, zone) => DataType::Timestamp(unit(singles()), zone),
            DataType::Duration(_) => DataType::Duration(unit(singles())),
            other => other,
        },
    }
}

fn number_type<'a>(mut values: impl Iterator<Item = &'a Value> + Clone) -> DataType {
    const WIDEST: u8 = 76;
    const WIDEST_FOR_ENGINES: u8 = 38;
    let (mut has_float, mut decimal_scale, mut least, mut greatest) = (false, None, 0, 0);
    for value in values.clone() {
        match value {
            Value::Float(_) => has_float = true,
            Value::Decimal(value) => decimal_scale = decimal_scale.max(Some(value.scale())),
            Value::Integer(value) => (least, greatest) = (least.min(*value), greatest.max(*value)),
            _ => {}
        }
    }
    let narrow = |scale| DataType::Decimal { precision: WIDEST_FOR_ENGINES, scale };
    match decimal_scale {
        _ if has_float => DataType::Float64,
        None if i64::try_from(least).is_ok() && i64::try_from(greatest).is_ok() => DataType::Int64,
        None if least == 0 && u64::try_from(greatest).is_ok() => DataType::UInt64,
        // Negative numbers beside ones that need the 64th bit are more likely a mistake than a decimal.
        None if i64::try_from(least).is_ok() && u64::try_from(greatest).is_ok() => DataType::Int64,
        Some(scale @ ..=WIDEST_FOR_ENGINES) if values.all(|value| value.coerce(&narrow(scale)).is_ok()) => {
            narrow(scale)
        }
        scale => DataType::Decimal { precision: WIDEST, scale: scale.unwrap_or_default().min(WIDEST) },
    }
}

/// Microseconds, unless a value needs a finer unit.
fn unit<'a>(mut values: impl Iterator<Item = &'a Value>) -> TimeUnit {
    let is_finer = |value: &Value| match value {
        Value::Time(nanos) | Value::Timestamp { nanos, .. } | Value::Duration(nanos) => nanos % 1000 != 0,
        _ => false,
    };
    if values.any(is_finer) { TimeUnit::Nanosecond } else { TimeUnit::Microsecond }
}
