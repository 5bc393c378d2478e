//! The types in which columns are decoded, and the way from those to the ones that the file declares.
//!
//! Left to itself, Arrow's decoder wraps a value that is too large for its type, trusts some text
//! to be UTF-8, and copies a long value as often as it occurs. So it is asked for what is stored.

use std::ops::Range;
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::{Decimal128Type, Decimal256Type};
use arrow_array::{Array, ArrayRef, make_array};
use arrow_schema::{ArrowError, DataType, FieldRef, Fields};
use parquet::arrow::{FieldLevels, ProjectionMask, parquet_to_arrow_field_levels};
use parquet::basic::{ConvertedType, Encoding, Type as Physical};
use parquet::errors::ParquetError;
use parquet::file::metadata::{ParquetMetaData, RowGroupMetaData};
use parquet::schema::types::{SchemaDescPtr, SchemaDescriptor, Type, TypePtr};
use txnstore_core::{Error, ErrorKind, Result};

use super::calendar::{self, Calendar};
use super::file::ParquetFile;
use super::int96;
use super::writers::Writer;
use crate::columns::layouts::{counts, first_lost, from_counts};
use crate::columns::nested::{children, with_fields};
use crate::columns::unexpected;
use crate::columns::values::value_at;

/// The text of a column chunk is copied at once if it is known to be no larger.
const COPIED_BYTES: i64 = 64 << 20;

pub(super) struct Decoding {
    stored: SchemaDescPtr,
    fields: Fields,
    /// Parquet's leaf columns, for each of the file's columns.
    leaves: Vec<Range<usize>>,
}

impl Decoding {
    pub fn new(file: &ParquetFile) -> Result<Self, ParquetError> {
        let (footer, mut leaf_types) = (file.footer(), Vec::new());
        let (mut fields, mut leaves) = (Vec::new(), Vec::new());
        for field in file.schema().fields() {
            let first = leaf_types.len();
            let decoded = map_leaves(field.data_type(), &mut |declared| {
                let decoded = decoded_type(footer, leaf_types.len(), declared);
                leaf_types.push(decoded.clone());
                decoded
            });
            fields.push(retyped(field, decoded));
            leaves.push(first..leaf_types.len());
        }
        let mut stored = footer.file_metadata().schema_descr_ptr();
        if let Some(root) = as_stored(&stored.root_schema_ptr(), &mut leaf_types.iter())? {
            stored = Arc::new(SchemaDescriptor::new(root));
        }
        Ok(Self { stored, fields: fields.into(), leaves })
    }

    pub fn leaves(&self, columns: &[usize]) -> Vec<usize> {
        columns.iter().flat_map(|column| self.leaves[*column].clone()).collect()
    }

    pub fn levels(&self, leaves: &[usize]) -> Result<FieldLevels, ParquetError> {
        let mask = ProjectionMask::leaves(&self.stored, leaves.iter().copied());
        parquet_to_arrow_field_levels(&self.stored, mask, Some(&self.fields))
    }
}

fn decoded_type(footer: &ParquetMetaData, leaf: usize, declared: &DataType) -> DataType {
    use DataType::*;
    let is_small = |group: &RowGroupMetaData| {
        group.column(leaf).unencoded_byte_array_data_bytes().is_some_and(|bytes| bytes <= COPIED_BYTES)
    };
    let copied_or_viewed = |copied, viewed| if footer.row_groups().iter().all(is_small) { copied } else { viewed };
    match declared {
        Timestamp(..) if int96::is_leaf(footer, leaf) => FixedSizeBinary(int96::BYTES),
        Int8 | Int16 | UInt8 | UInt16 => Int32,
        Decimal32(precision, scale) | Decimal64(precision, scale) => Decimal128(*precision, *scale),
        Utf8 | LargeUtf8 | Utf8View => copied_or_viewed(Utf8, Utf8View),
        Binary | LargeBinary | BinaryView => copied_or_viewed(Binary, BinaryView),
        other => other.clone(),
    }
}

/// A part of Parquet's schema that makes the decoder give these types, if it must differ for that.
fn as_stored(node: &TypePtr, leaf_types: &mut std::slice::Iter<'_, DataType>) -> Result<Option<TypePtr>, ParquetError> {
    use ConvertedType::*;
    if let Type::GroupType { basic_info, fields } = &**node {
        let changed = fields.iter().map(|field| as_stored(field, leaf_types)).collect::<Result<Vec<_>, _>>()?;
        if changed.iter().all(Option::is_none) {
            return Ok(None);
        }
        let fields = changed.into_iter().zip(fields).map(|(new, old)| new.unwrap_or_else(|| old.clone())).collect();
        return Ok(Some(Arc::new(Type::GroupType { basic_info: basic_info.clone(), fields })));
    }
    let (info, plain) = (node.get_basic_info(), |physical| Type::primitive_type_builder(node.name(), physical));
    let leaf = match (leaf_types.next(), info.converted_type()) {
        (Some(DataType::FixedSizeBinary(size)), _) if node.get_physical_type() == Physical::INT96 => {
            plain(Physical::FIXED_LEN_BYTE_ARRAY).with_length(*size)
        }
        (_, INT_8 | INT_16 | UINT_8 | UINT_16) => plain(Physical::INT32),
        (Some(DataType::Utf8 | DataType::Utf8View), converted) if converted != UTF8 => {
            plain(Physical::BYTE_ARRAY).with_converted_type(UTF8)
        }
        _ => return Ok(None),
    };
    Ok(Some(Arc::new(leaf.with_repetition(info.repetition()).build()?)))
}

/// What a file's values are checked for only because of its writer.
#[derive(Clone, Copy)]
pub(super) struct Doubts {
    decimals: bool,
    text: bool,
    calendar: Calendar,
}

impl Doubts {
    pub fn about(footer: &ParquetMetaData) -> Self {
        // In this encoding the decoder checks that a page is UTF-8, but not where its values begin.
        let mut chunks = footer.row_groups().iter().flat_map(RowGroupMetaData::columns);
        let text = chunks.any(|chunk| chunk.encodings_mask().is_set(Encoding::DELTA_LENGTH_BYTE_ARRAY));
        // Writing a decimal beyond its precision would wrap it, unless it was stored just as we store it.
        Self { decimals: !matches!(Writer::of(footer), Writer::ArrowRust(_)), text, calendar: Calendar::of(footer) }
    }
}

/// A decoded column with the values of its `declared` type, or an error if one is not of it.
pub(super) fn restore(array: &ArrayRef, declared: &DataType, doubts: Doubts) -> Result<ArrayRef> {
    use DataType::*;
    let outside = |cause: ArrowError| {
        let ArrowError::InvalidArgumentError(words) = cause else {
            return unexpected(cause);
        };
        Error::invalid(format!("it holds a value outside its type: {words}"))
    };
    match (array.data_type(), declared) {
        (_, Dictionary(_, values)) => restore(array, values, doubts),
        (FixedSizeBinary(_), Timestamp(_, zone)) => {
            calendar::checked(int96::timestamps(array.as_fixed_size_binary(), zone.clone())?, doubts.calendar.int96)
        }
        (Timestamp(_, Some(_)), _) => calendar::checked(array.clone(), doubts.calendar.instants),
        (Date32, _) => calendar::checked(array.clone(), doubts.calendar.dates),
        (Int32, Int8 | Int16 | UInt8 | UInt16) => {
            let narrow = from_counts(&counts(array), declared)?;
            match first_lost(array, &narrow).and_then(|row| value_at(array, row)) {
                Some(value) => {
                    Err(Error::invalid(format!("it holds a value outside its type: {value} is no {declared}")))
                }
                None => Ok(narrow),
            }
        }
        (Decimal128(precision, _), _) if doubts.decimals => {
            array.as_primitive::<Decimal128Type>().validate_decimal_precision(*precision).map_err(outside)?;
            Ok(array.clone())
        }
        (Decimal256(precision, _), _) if doubts.decimals => {
            array.as_primitive::<Decimal256Type>().validate_decimal_precision(*precision).map_err(outside)?;
            Ok(array.clone())
        }
        (Utf8 | Utf8View, _) if doubts.text && splits_a_character(array) => {
            Err(Error::new(ErrorKind::Corrupted, "it holds text that is not UTF-8"))
        }
        (Map(..), _) if array.as_map().keys().null_count() > 0 => Err(Error::invalid("it holds a map with a NULL key")),
        _ if children(declared).is_empty() => Ok(array.clone()),
        _ => restore_children(array, declared, doubts),
    }
}

fn splits_a_character(text: &ArrayRef) -> bool {
    let is_continuation = |byte: Option<&u8>| matches!(byte, Some(0x80..0xc0));
    match text.as_string_opt::<i32>() {
        Some(text) => text.offsets().iter().any(|start| is_continuation(text.value_data().get(*start as usize))),
        None => text.as_string_view().bytes_iter().any(|value| is_continuation(value.first())),
    }
}

fn restore_children(array: &ArrayRef, declared: &DataType, doubts: Doubts) -> Result<ArrayRef> {
    let (data, mut restored) = (array.to_data(), Vec::new());
    for (child, field) in data.child_data().iter().zip(children(declared)) {
        restored.push(restore(&make_array(child.clone()), field.data_type(), doubts)?.to_data());
    }
    let data_type = with_children(array.data_type(), restored.iter().map(|child| child.data_type().clone()));
    if data_type == *array.data_type() {
        return Ok(array.clone());
    }
    data.into_builder().data_type(data_type).child_data(restored).build().map(make_array).map_err(unexpected)
}

/// Visits the leaves in Parquet's order. A dictionary gives way to its values.
pub(super) fn map_leaves(data_type: &DataType, change: &mut dyn FnMut(&DataType) -> DataType) -> DataType {
    match (data_type, children(data_type)) {
        (DataType::Dictionary(_, values), _) => map_leaves(values, change),
        (leaf, []) => change(leaf),
        (nested, fields) => with_children(nested, fields.iter().map(|field| map_leaves(field.data_type(), change))),
    }
}

fn with_children(nested: &DataType, types: impl Iterator<Item = DataType>) -> DataType {
    with_fields(nested, children(nested).iter().zip(types).map(|(field, new)| retyped(field, new)).collect())
}

pub(super) fn retyped(field: &FieldRef, data_type: DataType) -> FieldRef {
    if *field.data_type() == data_type { field.clone() } else { Arc::new((**field).clone().with_data_type(data_type)) }
}
