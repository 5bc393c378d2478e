//! Whether Iceberg's readers get a data file right as it is. If they might not, an export has a copy of it.

use std::collections::BTreeMap;

use arrow_schema::{DataType as Arrow, Field as ArrowField, FieldRef, TimeUnit as ArrowUnit};
use parquet::basic::{LogicalType, Type as Physical};
use parquet::schema::types::{Type, TypePtr};
use txnstore_core::operations::{DataFile, TableInfo};
use txnstore_core::{DataType, Field, SchemaVersion};

use super::schema::{first_holders, held_as, parts_of};
use crate::columns::nested::children;
use crate::columns::types::from_type;
use crate::read::facts::has_narrow_bounds;
use crate::read::file::ParquetFile;

/// The fields at one depth that a file of some schema version may hold, by their names in that version.
pub(super) struct Expected(BTreeMap<String, ExpectedField>);

struct ExpectedField {
    id: u32,
    /// Whether the name mapping leads from its name to its id.
    is_mapped: bool,
    /// Its type in Iceberg's schema; none if it was dropped.
    held: Option<DataType>,
    inside: Expected,
}

impl Expected {
    pub fn of(table: &TableInfo, version: SchemaVersion) -> Self {
        Self::among(&table.lineage.fields, parts_of(&table.schema), version)
    }

    fn among(fields: &[Field], parts: Vec<(&str, &DataType)>, version: SchemaVersion) -> Self {
        let (holders, parts) = (first_holders(fields), BTreeMap::from_iter(parts));
        let expect = |field: &Field| {
            let (name, now) = (field.name_in(version)?, field.name().and_then(|name| parts.get(name)));
            let inside = Self::among(&field.fields, now.map(|now| now.parts()).unwrap_or_default(), version);
            let (is_mapped, held) = (holders.get(name) == Some(&field.id), now.and_then(|now| held_as(now).ok()));
            Some((name.to_owned(), ExpectedField { id: field.id, is_mapped, held, inside }))
        };
        Self(fields.iter().filter_map(expect).collect())
    }

    pub fn is_met_by(&self, file: &ParquetFile, table: &TableInfo, record: &DataFile) -> bool {
        let about = file.footer().file_metadata();
        let stored = about.schema().get_fields();
        // Readers go by ids if a file has any, and otherwise by names.
        let has_ids = stored.first().is_some_and(|first| first.get_basic_info().has_id());
        let may_skip_rows = || table.schema.columns().any(|column| has_narrow_bounds(file, record, column));
        u64::try_from(about.num_rows()) == Ok(file.rows())
            && self.fits(stored, file.schema().fields(), has_ids, true)
            && (file.is_written_as_ours() || !may_skip_rows())
    }

    /// With none of its fields left, a reader could not tell which of its values are NULL.
    fn fits(&self, stored: &[TypePtr], fields: &[FieldRef], has_ids: bool, is_read: bool) -> bool {
        let fits = |(stored, field): (&TypePtr, &FieldRef)| {
            self.0.get(stored.name()).is_some_and(|expected| expected.fits(stored, field, has_ids))
        };
        let is_left = |stored: &TypePtr| self.0.get(stored.name()).is_some_and(|expected| expected.held.is_some());
        stored.len() == fields.len() && stored.iter().zip(fields).all(fits) && (!is_read || stored.iter().any(is_left))
    }
}

impl ExpectedField {
    fn fits(&self, stored: &Type, field: &ArrowField, has_ids: bool) -> bool {
        let about = stored.get_basic_info();
        let is_found = match about.has_id() {
            true => has_ids && u32::try_from(about.id()) == Ok(self.id),
            false => !has_ids && self.is_mapped,
        };
        if !is_found {
            return false;
        }
        let (held, is_read) = (self.held.as_ref(), self.held.is_some());
        if stored.is_primitive() {
            // Iceberg lets floats and decimals widen too, but some readers then narrow a filter's values to the file's type.
            let is_read_as =
                |own: DataType, held: &DataType| own == *held || (own, held) == (DataType::Int32, &DataType::Int64);
            return plain_type(stored, field).is_some_and(|own| held.is_none_or(|held| is_read_as(own, held)));
        }
        // Lists and maps have had other layouts and names, on which readers differ.
        let repeated = |name| match stored.get_fields() {
            [group] if group.name() == name && group.is_group() => group.get_fields(),
            _ => &[],
        };
        let (stored, fields) = match (field.data_type(), held) {
            (Arrow::Struct(fields), None | Some(DataType::Struct(_))) => (stored.get_fields(), &fields[..]),
            (list @ (Arrow::List(_) | Arrow::LargeList(_)), None | Some(DataType::List(_))) => {
                (repeated("list"), children(list))
            }
            (Arrow::Map(entry, _), None | Some(DataType::Map(..))) => {
                (repeated("key_value"), children(entry.data_type()))
            }
            _ => return false,
        };
        field.extension_type_name().is_none() && self.inside.fits(stored, fields, has_ids, is_read)
    }
}

/// Iceberg's type for a leaf, if that is stored as its readers expect. They fail on some others, and Java's
/// compares the bounds of milliseconds as if they were microseconds, and so skips rows.
fn plain_type(stored: &Type, field: &ArrowField) -> Option<DataType> {
    let logical = stored.get_basic_info().logical_type_ref();
    let is_plain = match field.data_type() {
        Arrow::FixedSizeBinary(16) if logical == Some(&LogicalType::Uuid) => return Some(DataType::Uuid),
        Arrow::Boolean | Arrow::Float32 | Arrow::Float64 | Arrow::Decimal128(..) | Arrow::Date32 => true,
        Arrow::Int8 | Arrow::Int16 | Arrow::Int32 | Arrow::Int64 => true,
        Arrow::Utf8 | Arrow::LargeUtf8 => logical != Some(&LogicalType::Json),
        Arrow::Binary | Arrow::LargeBinary | Arrow::FixedSizeBinary(_) => logical.is_none(),
        Arrow::Time64(unit) => *unit == ArrowUnit::Microsecond,
        Arrow::Timestamp(ArrowUnit::Microsecond | ArrowUnit::Nanosecond, zone) => {
            stored.get_physical_type() == Physical::INT64 && zone.as_deref().is_none_or(|zone| zone == "UTC")
        }
        _ => false,
    };
    let own = from_type(field.data_type(), 0).ok().filter(|_| is_plain && field.extension_type_name().is_none())?;
    held_as(&own).ok()
}
