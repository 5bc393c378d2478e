//! The extension types whose values are not those of the type that holds them.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::Int8Type;
use arrow_array::{ArrayRef, BooleanArray, make_array};
use arrow_schema::{DataType as Arrow, Field, FieldRef};
use txnstore_core::{Error, Result};

use super::nested::children;
use super::unexpected;

/// Fails if a part of the field would be stored as a library's own code for its values.
pub(crate) fn refuse_codes(field: &Field) -> Result<()> {
    let is_duckdbs = || field.extension_type_metadata().is_some_and(|metadata| metadata.contains(r#""DuckDB""#));
    match field.extension_type_name() {
        Some("pandas.period") => Err(Error::invalid("no column holds a pandas Period; convert it with to_timestamp")),
        Some("arrow.opaque") if is_duckdbs() => {
            Err(Error::invalid("DuckDB gives its type only as bytes of its own; cast it in the query"))
        }
        _ => children(field.data_type()).iter().try_for_each(|child| refuse_codes(child)),
    }
}

/// Whether a part of the field is a boolean in a byte, which DuckDB gives when asked to keep every type.
pub(crate) fn has_bool8(field: &Field) -> bool {
    is_bool8(field) || children(field.data_type()).iter().any(|child| has_bool8(child))
}

/// The field with a plain boolean for each `bool8`.
pub(crate) fn without_bool8(field: &FieldRef) -> FieldRef {
    let data_type = match field.data_type() {
        _ if is_bool8(field) => return Arc::new(Field::new(field.name(), Arrow::Boolean, field.is_nullable())),
        Arrow::List(item) => Arrow::List(without_bool8(item)),
        Arrow::LargeList(item) => Arrow::LargeList(without_bool8(item)),
        Arrow::ListView(item) => Arrow::ListView(without_bool8(item)),
        Arrow::LargeListView(item) => Arrow::LargeListView(without_bool8(item)),
        Arrow::FixedSizeList(item, size) => Arrow::FixedSizeList(without_bool8(item), *size),
        Arrow::Map(entry, is_sorted) => Arrow::Map(without_bool8(entry), *is_sorted),
        Arrow::Struct(fields) => Arrow::Struct(fields.iter().map(without_bool8).collect()),
        _ => return field.clone(),
    };
    Arc::new(Field::clone(field).with_data_type(data_type))
}

/// The field's values, in the type that [`without_bool8`] gives it.
pub(crate) fn with_booleans(values: &ArrayRef, field: &FieldRef) -> Result<ArrayRef> {
    if is_bool8(field) {
        return Ok(Arc::new(BooleanArray::from_unary(values.as_primitive::<Int8Type>(), |byte| byte != 0)));
    }
    let (data, mut changed) = (values.to_data(), Vec::new());
    for (child, field) in data.child_data().iter().zip(children(field.data_type())) {
        changed.push(if has_bool8(field) {
            with_booleans(&make_array(child.clone()), field)?.to_data()
        } else {
            child.clone()
        });
    }
    let data_type = without_bool8(field).data_type().clone();
    data.into_builder().data_type(data_type).child_data(changed).build().map(make_array).map_err(unexpected)
}

fn is_bool8(field: &Field) -> bool {
    *field.data_type() == Arrow::Int8 && field.extension_type_name() == Some("arrow.bool8")
}
