//! How many bytes some rows take once they are in their normal form, and cutting a batch by that.

use std::ops::Range;

use arrow_array::cast::AsArray;
use arrow_array::{Array, GenericListViewArray, OffsetSizeTrait, RecordBatch};
use arrow_array::{downcast_dictionary_array, downcast_run_array};
use arrow_buffer::ArrowNativeType;
use arrow_schema::DataType;

const OFFSET_BYTES: usize = 4;

/// Weighs any range of one array's rows.
type Scale<'a> = Box<dyn Fn(Range<usize>) -> usize + 'a>;

/// Whatever it was sliced from, and however often a dictionary or a view repeats a value.
pub(crate) fn of(batch: &RecordBatch) -> usize {
    together(batch.columns())(0..batch.num_rows())
}

pub(crate) fn of_column(column: &dyn Array) -> usize {
    scale(column)(0..column.len())
}

/// Slices in order, each of at most `limit` bytes or else of one row.
pub(crate) fn cut(batch: &RecordBatch, limit: usize) -> Vec<RecordBatch> {
    let (weigh, mut pieces, mut uncut) = (together(batch.columns()), Vec::new(), Vec::new());
    uncut.push(0..batch.num_rows());
    while let Some(rows) = uncut.pop() {
        if rows.len() > 1 && weigh(rows.clone()) > limit {
            let middle = rows.start + rows.len() / 2;
            uncut.extend([middle..rows.end, rows.start..middle]);
        } else {
            pieces.push(batch.slice(rows.start, rows.len()));
        }
    }
    pieces
}

/// What every value of a type takes, even a NULL.
pub(crate) fn least(data_type: &DataType) -> usize {
    match data_type {
        DataType::Null | DataType::Boolean => 1,
        DataType::FixedSizeBinary(size) => size.as_usize(),
        DataType::FixedSizeList(item, size) => least(item.data_type()).saturating_mul(size.as_usize()),
        DataType::Struct(fields) => fields.iter().map(|field| least(field.data_type())).fold(0, usize::saturating_add),
        other => other.primitive_width().unwrap_or(OFFSET_BYTES),
    }
}

fn together(columns: &[impl Array]) -> Scale<'_> {
    let scales: Vec<_> = columns.iter().map(|column| scale(column)).collect();
    Box::new(move |rows| scales.iter().map(|weigh| weigh(rows.clone())).sum())
}

fn scale(array: &dyn Array) -> Scale<'_> {
    let bytes = || -> Scale<'_> { Box::new(|bytes| bytes.len()) };
    match array.data_type() {
        DataType::Utf8 => by_offsets(array.as_string::<i32>().value_offsets(), bytes()),
        DataType::LargeUtf8 => by_offsets(array.as_string::<i64>().value_offsets(), bytes()),
        DataType::Binary => by_offsets(array.as_binary::<i32>().value_offsets(), bytes()),
        DataType::LargeBinary => by_offsets(array.as_binary::<i64>().value_offsets(), bytes()),
        DataType::Utf8View => by_views(array.as_string_view().views()),
        DataType::BinaryView => by_views(array.as_binary_view().views()),
        DataType::List(_) => by_offsets(array.as_list::<i32>().value_offsets(), scale(array.as_list::<i32>().values())),
        DataType::LargeList(_) => {
            by_offsets(array.as_list::<i64>().value_offsets(), scale(array.as_list::<i64>().values()))
        }
        DataType::ListView(_) => list_views(array.as_list_view::<i32>()),
        DataType::LargeListView(_) => list_views(array.as_list_view::<i64>()),
        DataType::Map(..) => by_offsets(array.as_map().value_offsets(), scale(array.as_map().entries())),
        DataType::Struct(_) => together(array.as_struct().columns()),
        DataType::FixedSizeList(_, size) => {
            let (items, size) = (scale(array.as_fixed_size_list().values()), size.as_usize());
            Box::new(move |rows| items(rows.start * size..rows.end * size))
        }
        DataType::Dictionary(..) => downcast_dictionary_array! {
            array => by_lookup(array.values(), |row| array.keys().values()[row].as_usize()),
            other => fixed(other),
        },
        DataType::RunEndEncoded(..) => downcast_run_array! {
            array => by_lookup(array.values(), |row| array.get_physical_index(row)),
            other => fixed(other),
        },
        other => fixed(other),
    }
}

fn fixed(data_type: &DataType) -> Scale<'static> {
    let width = least(data_type);
    Box::new(move |rows| rows.len() * width)
}

fn by_offsets<'a, O: OffsetSizeTrait>(offsets: &'a [O], items: Scale<'a>) -> Scale<'a> {
    Box::new(move |rows| {
        rows.len() * OFFSET_BYTES + items(offsets[rows.start].as_usize()..offsets[rows.end].as_usize())
    })
}

/// A view's lowest 32 bits are its length.
fn by_views(views: &[u128]) -> Scale<'_> {
    Box::new(|rows| views[rows].iter().map(|view| OFFSET_BYTES + *view as u32 as usize).sum())
}

fn list_views<O: OffsetSizeTrait>(lists: &GenericListViewArray<O>) -> Scale<'_> {
    let items = scale(lists.values());
    let one = move |row| {
        let start = lists.value_offset(row).as_usize();
        OFFSET_BYTES + items(start..start + lists.value_size(row).as_usize())
    };
    Box::new(move |rows| rows.map(&one).sum())
}

fn by_lookup<'a>(values: &'a dyn Array, place_of: impl Fn(usize) -> usize + 'a) -> Scale<'a> {
    let (weigh, count) = (scale(values), values.len());
    // The key of a NULL may point anywhere.
    Box::new(move |rows| rows.map(&place_of).filter(|place| *place < count).map(|place| weigh(place..place + 1)).sum())
}
