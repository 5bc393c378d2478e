//! Rows on their way in, across Arrow's C interface.
//!
//! The `arrow` crate's own reader will not do: Polars gives a column of NULLs one buffer where the
//! specification has none, and that has to be put right before the batch is imported.

use std::ffi::{CStr, c_char, c_int, c_void};

use arrow_array::ffi::{FFI_ArrowArray, FFI_ArrowSchema, from_ffi_and_data_type};
use arrow_array::ffi_stream::FFI_ArrowArrayStream;
use arrow_array::{RecordBatch, RecordBatchIterator, RecordBatchOptions, RecordBatchReader, StructArray};
use arrow_schema::{ArrowError, DataType, Field, Schema, SchemaRef};
use pyo3::exceptions::PyKeyboardInterrupt;
use pyo3::prelude::*;
use pyo3::types::PyCapsule;
use txnstore::{Error, Result, about_column};

use crate::calls::hold_back;

const STRUCT_FORMAT: &str = "+s";

/// The start of the specification's `ArrowArrayStream`, whose fields the crate keeps private.
#[repr(C)]
#[derive(Clone, Copy)]
struct Callbacks {
    get_schema: Option<unsafe extern "C" fn(*mut FFI_ArrowArrayStream, *mut FFI_ArrowSchema) -> c_int>,
    get_next: Option<unsafe extern "C" fn(*mut FFI_ArrowArrayStream, *mut FFI_ArrowArray) -> c_int>,
    get_last_error: Option<unsafe extern "C" fn(*mut FFI_ArrowArrayStream) -> *const c_char>,
    release: *const c_void,
}

/// The start of the specification's `ArrowArray`.
#[repr(C)]
struct Layout {
    _counts: [i64; 3],
    n_buffers: i64,
    n_children: i64,
    _buffers: *const c_void,
    children: *const *mut Layout,
}

/// A stream taken out of its capsule, and not yet read.
pub struct Incoming(FFI_ArrowArrayStream);

impl Incoming {
    pub fn take(capsule: &Bound<'_, PyCapsule>) -> PyResult<Self> {
        let stream = capsule.pointer_checked(Some(c"arrow_array_stream"))?;
        // SAFETY: a capsule of this name holds such a stream, and this leaves a released one in its place.
        Ok(Self(unsafe { FFI_ArrowArrayStream::from_raw(stream.as_ptr().cast()) }))
    }

    pub fn schema(&mut self) -> Result<SchemaRef> {
        let mut exported = FFI_ArrowSchema::empty();
        self.call(|callbacks| callbacks.get_schema, &mut exported)
            .map_err(|cause| Error::invalid(format!("the data is not a stream of rows: {cause}")))?;
        if exported.format() != STRUCT_FORMAT {
            return Err(Error::invalid("the data is one column, not a stream of rows; give a table or a frame"));
        }
        let field = |column: &FFI_ArrowSchema| {
            let unknown = Error::invalid("Arrow has no such type; convert it first");
            Field::try_from(column).map_err(|_| about_column(column.name().unwrap_or_default())(unknown))
        };
        Ok(Schema::new(exported.children().map(field).collect::<Result<Vec<_>>>()?).into())
    }

    pub fn into_batches(mut self) -> Result<impl RecordBatchReader> {
        let schema = self.schema()?;
        let of_batches = schema.clone();
        Ok(RecordBatchIterator::new(std::iter::from_fn(move || self.next(&of_batches).transpose()), schema))
    }

    fn next(&mut self, schema: &SchemaRef) -> Result<Option<RecordBatch>, ArrowError> {
        let (mut array, rows) = (FFI_ArrowArray::empty(), DataType::Struct(schema.fields().clone()));
        self.call(|callbacks| callbacks.get_next, &mut array)?;
        if array.is_released() {
            return Ok(None);
        }
        // SAFETY: the producer has just filled the array in, to the schema that it gave.
        let data = unsafe {
            drop_buffers_of_nulls((&raw mut array).cast(), &rows);
            from_ffi_and_data_type(array, rows)?
        };
        let options = RecordBatchOptions::new().with_row_count(Some(data.len()));
        // In a stream of structs a whole row may be NULL, with anything under it.
        let (_, columns) = StructArray::from(data).flatten();
        RecordBatch::try_new_with_options(schema.clone(), columns, &options).map(Some)
    }

    fn call<T>(
        &mut self,
        pick: fn(Callbacks) -> Option<unsafe extern "C" fn(*mut FFI_ArrowArrayStream, *mut T) -> c_int>,
        out: &mut T,
    ) -> Result<(), ArrowError> {
        let stream = &raw mut self.0;
        // SAFETY: both types are laid out as the specification says, and its callbacks are used as
        // it says: only before the release, and the error's text only until the next call.
        unsafe {
            let callbacks = *stream.cast::<Callbacks>();
            let callback = pick(callbacks).filter(|_| !callbacks.release.is_null());
            match callback.ok_or_else(|| ArrowError::CDataInterface("the stream has been used".into()))?(stream, out) {
                0 => Ok(()),
                code => {
                    let text = callbacks.get_last_error.map(|get| get(stream)).filter(|text| !text.is_null());
                    let text = text.map_or_else(
                        || format!("error code {code}"),
                        |text| CStr::from_ptr(text).to_string_lossy().into_owned(),
                    );
                    // Across this interface, Ctrl-C inside a Python generator is only text.
                    if text.contains("KeyboardInterrupt") {
                        hold_back(PyKeyboardInterrupt::new_err(()));
                    }
                    Err(ArrowError::ExternalError(text.into()))
                }
            }
        }
    }
}

/// # Safety
///
/// `array` must be a live `ArrowArray` of this type that nothing else is using.
unsafe fn drop_buffers_of_nulls(array: *mut Layout, data_type: &DataType) {
    let children = match data_type {
        DataType::Struct(fields) => fields.as_ref(),
        DataType::List(item)
        | DataType::LargeList(item)
        | DataType::FixedSizeList(item, _)
        | DataType::Map(item, _) => std::slice::from_ref(item),
        _ => &[],
    };
    // SAFETY: as the caller promises, and no child beyond the array's own count is looked at.
    unsafe {
        if *data_type == DataType::Null {
            (*array).n_buffers = 0;
        }
        for (place, child) in (0..(*array).n_children).zip(children) {
            drop_buffers_of_nulls(*(*array).children.offset(place as isize), child.data_type());
        }
    }
}
