//! Taking nested arrays apart, and putting them together.
//!
//! Arrow lets anything lie under a NULL list or struct. The parts given here have nothing there.

use std::ops::Range;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::{
    Array, ArrayRef, BooleanArray, FixedSizeListArray, ListArray, MapArray, StructArray, UInt64Array,
    downcast_run_array, make_array,
};
use arrow_buffer::{ArrowNativeType, NullBuffer, OffsetBuffer};
use arrow_schema::{DataType as Arrow, Field, FieldRef, Fields};
use arrow_select::nullif::nullif;
use arrow_select::take::{TakeOptions, take};
use txnstore_core::{Error, Result};

use super::misfit::Misfit;
use super::unexpected;

/// Which items belong to each row of a column of lists or maps. A NULL row has none.
pub(crate) struct Lists {
    offsets: OffsetBuffer<i32>,
    nulls: Option<NullBuffer>,
}

impl Lists {
    pub fn new(lengths: Vec<usize>, nulls: Option<NullBuffer>) -> Result<Self> {
        i32::try_from(lengths.iter().sum::<usize>()).map_err(|_| Error::invalid("its lists are too long"))?;
        Ok(Self { offsets: OffsetBuffer::from_lengths(lengths), nulls })
    }

    /// Splits any kind of list, or a map, into its rows and their items.
    pub fn split(array: &dyn Array) -> Result<(Self, ArrayRef)> {
        let (all_items, mut ranges) = item_ranges(array)?;
        for (row, range) in ranges.iter_mut().enumerate() {
            if array.is_null(row) {
                range.end = range.start;
            }
        }
        let lists = Self::new(ranges.iter().map(Range::len).collect(), array.nulls().cloned())?;
        ranges.retain(|range| !range.is_empty());
        let items = if ranges.windows(2).all(|pair| pair[0].end == pair[1].start) {
            all_items.slice(ranges.first().map_or(0, |range| range.start), lists.offsets[array.len()].as_usize())
        } else {
            let places = UInt64Array::from_iter_values(ranges.into_iter().flatten().map(|place| place as u64));
            take(&all_items, &places, None).map_err(unexpected)?
        };
        Ok((lists, items))
    }

    /// Each row's items, or `None` for NULL.
    pub fn rows(&self) -> impl Iterator<Item = Option<Range<usize>>> {
        self.offsets.windows(2).enumerate().map(|(row, ends)| {
            let is_valid = self.nulls.as_ref().is_none_or(|nulls| nulls.is_valid(row));
            is_valid.then(|| ends[0].as_usize()..ends[1].as_usize())
        })
    }

    pub fn items_of(&self, row: usize) -> Range<usize> {
        self.offsets[row].as_usize()..self.offsets[row + 1].as_usize()
    }

    /// Makes the fault of an item that of its row.
    pub fn blame(&self, misfit: Misfit) -> Misfit {
        misfit.in_parent(|item| self.offsets.partition_point(|start| start.as_usize() <= item) - 1)
    }

    pub fn into_list(self, item: &Field, items: ArrayRef) -> Result<ArrayRef> {
        let list = ListArray::try_new(holding(item, &items), self.offsets, items, self.nulls);
        Ok(Arc::new(list.map_err(unexpected)?))
    }

    pub fn into_fixed_size_list(self, item: &Field, size: i32, mut items: ArrayRef) -> Result<ArrayRef, Misfit> {
        let width = size.as_usize();
        for (row, range) in self.rows().enumerate() {
            if let Some(length) = range.map(|range| range.len()).filter(|length| *length != width) {
                let message = format!("the list's length is {length}, and must be {size}");
                return Err(Misfit::at(row, Error::invalid(message)));
            }
        }
        if self.nulls.as_ref().is_some_and(|nulls| nulls.null_count() > 0) {
            // A NULL takes as much room as any other row.
            let places = |range: Option<Range<usize>>| {
                (0..width).map(move |item| range.as_ref().map(|range| (range.start + item) as u64))
            };
            items = take(&items, &self.rows().flat_map(places).collect::<UInt64Array>(), None).map_err(unexpected)?;
        }
        let list = FixedSizeListArray::try_new(holding(item, &items), size, items, self.nulls);
        Ok(Arc::new(list.map_err(unexpected)?))
    }

    /// `pair` is the fields of a key and a value.
    pub fn into_map(self, pair: [&Field; 2], keys: ArrayRef, values: ArrayRef) -> Result<ArrayRef, Misfit> {
        if let Some(entry) = keys.logical_nulls().and_then(|nulls| nulls.iter().position(|is_valid| !is_valid)) {
            return Err(self.blame(Misfit::at(entry, Error::invalid("a map's key cannot be null"))));
        }
        let fields = vec![holding(&pair[0].clone().with_nullable(false), &keys), holding(pair[1], &values)];
        let entries = StructArray::try_new(fields.into(), vec![keys, values], None).map_err(unexpected)?;
        let entry = Arc::new(Field::new("key_value", entries.data_type().clone(), false));
        Ok(Arc::new(MapArray::try_new(entry, self.offsets, entries, self.nulls, false).map_err(unexpected)?))
    }
}

fn item_ranges(array: &dyn Array) -> Result<(ArrayRef, Vec<Range<usize>>)> {
    fn between<O: ArrowNativeType>(offsets: &[O]) -> Vec<Range<usize>> {
        offsets.windows(2).map(|ends| ends[0].as_usize()..ends[1].as_usize()).collect()
    }
    fn sized<O: ArrowNativeType>(starts: &[O], sizes: &[O]) -> Vec<Range<usize>> {
        starts.iter().zip(sizes).map(|(start, size)| start.as_usize()..start.as_usize() + size.as_usize()).collect()
    }
    Ok(if let Some(list) = array.as_list_opt::<i32>() {
        (list.values().clone(), between(list.value_offsets()))
    } else if let Some(list) = array.as_list_opt::<i64>() {
        (list.values().clone(), between(list.value_offsets()))
    } else if let Some(list) = array.as_list_view_opt::<i32>() {
        (list.values().clone(), sized(list.value_offsets(), list.value_sizes()))
    } else if let Some(list) = array.as_list_view_opt::<i64>() {
        (list.values().clone(), sized(list.value_offsets(), list.value_sizes()))
    } else if let Some(list) = array.as_fixed_size_list_opt() {
        let size = list.value_length().as_usize();
        (list.values().clone(), (0..list.len()).map(|row| row * size..(row + 1) * size).collect())
    } else if let Some(map) = array.as_map_opt() {
        (Arc::new(map.entries().clone()), between(map.value_offsets()))
    } else {
        return Err(Error::invalid(format!("{} is not a list", array.data_type())));
    })
}

/// The field of a list's items, for any kind of list.
pub(super) fn item_field(list: &Arrow) -> Option<&FieldRef> {
    match list {
        Arrow::List(item)
        | Arrow::LargeList(item)
        | Arrow::ListView(item)
        | Arrow::LargeListView(item)
        | Arrow::FixedSizeList(item, _) => Some(item),
        _ => None,
    }
}

/// The fields directly inside a list, a map or a struct.
pub(crate) fn children(data_type: &Arrow) -> &[FieldRef] {
    match data_type {
        Arrow::Struct(fields) => fields,
        Arrow::Map(entry, _) => std::slice::from_ref(entry),
        other => item_field(other).map_or(&[], std::slice::from_ref),
    }
}

/// The same kind of nested type, with other [`children`].
pub(crate) fn with_fields(nested: &Arrow, fields: Fields) -> Arrow {
    match nested {
        Arrow::Struct(_) => Arrow::Struct(fields),
        Arrow::Map(_, is_sorted) => Arrow::Map(fields[0].clone(), *is_sorted),
        Arrow::FixedSizeList(_, size) => Arrow::FixedSizeList(fields[0].clone(), *size),
        Arrow::LargeList(_) | Arrow::LargeListView(_) => Arrow::LargeList(fields[0].clone()),
        _ => Arrow::List(fields[0].clone()),
    }
}

/// The values that a dictionary or a run-end encoding stands for. Any other array is itself.
pub(super) fn decoded(array: &dyn Array) -> Result<ArrayRef> {
    let values = match array.as_any_dictionary_opt() {
        Some(dictionary) => take(dictionary.values(), dictionary.keys(), Some(TakeOptions { check_bounds: true })),
        None => downcast_run_array! {
            array => {
                let runs = (0..array.len()).map(|row| array.get_physical_index(row) as u64);
                take(array.values(), &UInt64Array::from_iter_values(runs), None)
            },
            _ => return Ok(make_array(array.to_data())),
        },
    };
    decoded(&values.map_err(|cause| Error::invalid(cause.to_string()))?)
}

/// A field of a struct, which is NULL wherever the struct is.
pub(crate) fn field_of(array: &StructArray, place: usize) -> Result<ArrayRef> {
    masked(array.column(place), array.nulls())
}

/// The array with these NULLs beside its own.
pub(crate) fn masked(array: &ArrayRef, nulls: Option<&NullBuffer>) -> Result<ArrayRef> {
    match nulls.filter(|nulls| nulls.null_count() > 0 && array.logical_null_count() < array.len()) {
        Some(nulls) => nullif(&decoded(array)?, &BooleanArray::new(!nulls.inner(), None)).map_err(unexpected),
        None => Ok(array.clone()),
    }
}

pub(crate) fn into_struct(fields: Vec<(Field, ArrayRef)>, nulls: Option<NullBuffer>) -> Result<ArrayRef> {
    let (fields, children): (Vec<_>, Vec<_>) =
        fields.into_iter().map(|(field, child)| (holding(&field, &child), child)).unzip();
    Ok(Arc::new(StructArray::try_new(fields.into(), children, nulls).map_err(unexpected)?))
}

fn holding(field: &Field, values: &ArrayRef) -> FieldRef {
    Arc::new(field.clone().with_data_type(values.data_type().clone()))
}
