//! Showing a column's values to a sketch, as bytes that are the same for equal values.

use arrow_array::Array;
use arrow_array::cast::AsArray;
use arrow_schema::DataType;
use txnstore_core::DistinctSketch;

use super::layouts::doubles;

/// The array is in its normal form, and not nested.
pub(crate) fn add_to(sketch: &mut DistinctSketch, array: &dyn Array) {
    match (array.data_type(), array.data_type().primitive_width()) {
        (DataType::Utf8, _) => add_runs(sketch, array.as_string::<i32>().iter().flatten().map(str::as_bytes)),
        (DataType::Binary, _) => add_runs(sketch, array.as_binary::<i32>().iter().flatten()),
        (DataType::FixedSizeBinary(_), _) => add_runs(sketch, array.as_fixed_size_binary().iter().flatten()),
        (DataType::Boolean, _) => add_runs(sketch, array.as_boolean().iter().flatten().map(|value| [u8::from(value)])),
        (float, _) if float.is_floating() => {
            // Every NaN is one value, and so are the two zeros.
            let canonical = |value: f64| if value.is_nan() { f64::NAN } else { value + 0.0 }.to_le_bytes();
            add_runs(sketch, doubles(array).iter().flatten().map(canonical));
        }
        (_, Some(width)) => {
            let data = array.to_data();
            let values = data.buffers()[0][data.offset() * width..].chunks_exact(width).take(array.len());
            add_runs(sketch, values.enumerate().filter(|(row, _)| data.is_valid(*row)).map(|(_, value)| value));
        }
        _ => {}
    }
}

fn add_runs<T: AsRef<[u8]> + PartialEq>(sketch: &mut DistinctSketch, values: impl Iterator<Item = T>) {
    let mut last = None;
    for value in values {
        if last.as_ref() != Some(&value) {
            sketch.add(last.insert(value).as_ref());
        }
    }
}
