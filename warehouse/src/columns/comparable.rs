//! Equality, as filters and keys have it: equal values get equal bytes in Arrow's row format.
//!
//! At any depth, all NaNs are one value, and so are the two zeros; NULL equals NULL, whatever lies
//! under it; and a map's entries are in no order.

use std::hash::BuildHasher;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::Float64Type;
use arrow_array::{Array, ArrayRef, LargeBinaryArray, new_empty_array, new_null_array};
use arrow_row::{RowConverter, Rows, SortField};
use arrow_schema::{DataType as Arrow, Field};
use txnstore_core::Result;

use super::layouts::doubles;
use super::nested::{Lists, field_of, into_struct};
use super::unexpected;

/// Encodes rows of some columns, which are in their normal forms. The bytes of single values sort as the values do.
pub(crate) struct Encoder(RowConverter);

impl Encoder {
    pub fn new<'a>(types: impl IntoIterator<Item = &'a Arrow>) -> Result<Self> {
        let field = |data_type| Ok(SortField::new(canonical(&new_empty_array(data_type))?.data_type().clone()));
        RowConverter::new(types.into_iter().map(field).collect::<Result<_>>()?).map(Self).map_err(unexpected)
    }

    pub fn encode(&self, columns: &[ArrayRef]) -> Result<Rows> {
        self.0.convert_columns(&columns.iter().map(canonical).collect::<Result<Vec<_>>>()?).map_err(unexpected)
    }
}

/// A quick hash for those bytes, which is the same in every run.
#[derive(Clone, Default)]
pub(crate) struct Hashing;

impl BuildHasher for Hashing {
    type Hasher = ahash::AHasher;

    fn build_hasher(&self) -> Self::Hasher {
        ahash::RandomState::with_seeds(1, 2, 3, 4).build_hasher()
    }
}

/// An array in which values are the same bit for bit just where those of this one are equal.
fn canonical(array: &ArrayRef) -> Result<ArrayRef> {
    let unnamed = || Field::new("", Arrow::Null, true);
    match array.data_type() {
        // It takes no bytes in the row format, where a list of them would have no length.
        Arrow::Null => Ok(new_null_array(&Arrow::Boolean, array.len())),
        float if float.is_floating() => {
            let canonical = |value: f64| if value.is_nan() { f64::NAN } else { value + 0.0 };
            Ok(Arc::new(doubles(array).unary::<_, Float64Type>(canonical)))
        }
        Arrow::List(_) | Arrow::FixedSizeList(..) => {
            let (lists, items) = Lists::split(array)?;
            lists.into_list(&unnamed(), canonical(&items)?)
        }
        Arrow::Struct(fields) => {
            let field = |place| Ok((unnamed(), canonical(&field_of(array.as_struct(), place)?)?));
            into_struct((0..fields.len()).map(field).collect::<Result<_>>()?, array.nulls().cloned())
        }
        Arrow::Map(..) => {
            let (lists, entries) = Lists::split(array)?;
            let sorted = sorted_entries(&lists, &entries)?;
            lists.into_list(&unnamed(), sorted)
        }
        _ => Ok(array.clone()),
    }
}

/// The bytes of each map's entries, by key. Those that repeat a key keep their order, since the last one counts.
fn sorted_entries(lists: &Lists, entries: &ArrayRef) -> Result<ArrayRef> {
    let encoded = |array: &ArrayRef| {
        let array = canonical(array)?;
        let converter = RowConverter::new(vec![SortField::new(array.data_type().clone())]).map_err(unexpected)?;
        converter.convert_columns(&[array]).map_err(unexpected)
    };
    let (keys, values) = (encoded(entries.as_struct().column(0))?, encoded(entries.as_struct().column(1))?);
    let mut order: Vec<_> = (0..entries.len()).collect();
    for map in lists.rows().flatten() {
        order[map].sort_by_key(|entry| keys.row(*entry));
    }
    let bytes = order.into_iter().map(|entry| [keys.row(entry).data(), values.row(entry).data()].concat());
    Ok(Arc::new(LargeBinaryArray::from_iter_values(bytes)))
}
