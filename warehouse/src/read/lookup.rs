//! Narrowing a search within a row group, by the Bloom filters and page indexes of our own files.

use std::ops::Range;

use arrow_buffer::{BooleanBuffer, BooleanBufferBuilder};
use bytes::Bytes;
use parquet::bloom_filter::Sbbf;
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::file::page_index::column_index::ColumnIndexMetaData as ColumnIndex;
use parquet::file::page_index::index_reader::{decode_column_index, decode_offset_index};
use parquet::file::page_index::offset_index::OffsetIndexMetaData as OffsetIndex;
use txnstore_core::{Column, DataType, Result, TimeUnit, Value};

use super::facts::{Facts, judge};
use super::file::ParquetFile;
use crate::expression::bounds::Verdict;
use crate::filter::Predicate;

/// Whether it is stored as an integer or as bytes, in the order of its values.
pub(crate) fn can_index(data_type: &DataType) -> bool {
    use DataType::*;
    data_type.integer_range().is_some()
        || matches!(data_type, Date | Timestamp(..) | String | Binary | FixedSizeBinary(_) | Uuid)
}

/// What a column chunk has beside its pages.
impl ParquetFile {
    pub fn bloom_filter(&self, chunk: &ColumnChunkMetaData) -> Result<Option<Sbbf>> {
        let bytes = self.fetch_part(chunk.bloom_filter_offset(), chunk.bloom_filter_length())?;
        bytes.map(|bytes| Sbbf::from_bytes(&bytes).map_err(|cause| self.unreadable(cause))).transpose()
    }

    pub fn page_index(&self, chunk: &ColumnChunkMetaData) -> Result<Option<(ColumnIndex, OffsetIndex)>> {
        let Some(bounds) = self.fetch_part(chunk.column_index_offset(), chunk.column_index_length())? else {
            return Ok(None);
        };
        let Some(places) = self.fetch_part(chunk.offset_index_offset(), chunk.offset_index_length())? else {
            return Ok(None);
        };
        let decoded = decode_column_index(&bounds, chunk.column_type())
            .and_then(|bounds| Ok((bounds, decode_offset_index(&places)?)));
        decoded.map(Some).map_err(|cause| self.unreadable(cause))
    }

    /// Only what a checksum vouches for is believed.
    fn fetch_part(&self, offset: Option<i64>, length: Option<i32>) -> Result<Option<Bytes>> {
        let Some((offset, length)) = offset.zip(length).filter(|_| self.is_verified()) else { return Ok(None) };
        let range: Range<u64> = offset as u64..offset as u64 + length as u64;
        Ok(self.fetch(&[range])?.pop())
    }
}

/// The rows of a row group that may match; None for all. `of_group` gives what is known of a column in all of it.
pub(super) fn candidates(
    file: &ParquetFile,
    group: usize,
    predicate: &Predicate,
    of_group: &dyn Fn(&Column) -> Facts,
) -> Result<Option<BooleanBuffer>> {
    let (rows, mut candidates) = (file.rows_in_group(group), None::<BooleanBuffer>);
    for (place, column) in predicate.columns.iter().enumerate().filter(|_| file.is_verified()) {
        let Some((leaf, stored)) = file.flat_column(&column.name).filter(|(_, stored)| can_index(stored)) else {
            continue;
        };
        let chunk = file.footer().row_group(group).column(leaf);
        if chunk.bloom_filter_offset().is_some()
            && let Some(values) = predicate.few_values(place)
            && let Some(filter) = file.bloom_filter(chunk)?
            && !values.iter().any(|value| plain_bytes(value, &stored).is_none_or(|bytes| filter.check(&bytes[..])))
        {
            return Ok(Some(BooleanBuffer::new_unset(rows)));
        }
        let Some((bounds, places)) = file.page_index(chunk)? else { continue };
        let starts = Vec::from_iter(places.page_locations().iter().map(|page| page.first_row_index as usize));
        let verdicts = judge(predicate, starts.len(), |other| match other == column {
            true => (0..starts.len()).map(|page| of_page(&bounds, page, &stored).within(&of_group(other))).collect(),
            false => vec![of_group(other); starts.len()],
        })?;
        let mut in_pages = BooleanBufferBuilder::new(rows);
        for (end, verdict) in starts.iter().skip(1).chain([&rows]).zip(verdicts) {
            in_pages.append_n(end.saturating_sub(in_pages.len()), verdict != Verdict::None);
        }
        let in_pages = in_pages.finish();
        candidates = Some(candidates.map_or(in_pages.clone(), |so_far| &so_far & &in_pages));
    }
    Ok(candidates)
}

fn of_page(index: &ColumnIndex, page: usize, stored: &DataType) -> Facts {
    let of_bytes = |bytes: &[u8]| match stored {
        DataType::String => str::from_utf8(bytes).ok().map(Value::from),
        _ => Some(Value::Binary(bytes.to_vec())),
    };
    let of_count = |count: i64| match stored {
        DataType::UInt32 => Value::Integer((count as u32).into()),
        DataType::UInt64 => Value::Integer((count as u64).into()),
        DataType::Date => Value::Date(count as i32),
        DataType::Timestamp(unit, zone) => {
            Value::Timestamp { nanos: i128::from(count) * unit.nanos(), zoned: zone.is_some() }
        }
        _ => Value::Integer(count.into()),
    };
    let [min, max] = match index {
        ColumnIndex::INT32(pages) => {
            [pages.min_value(page), pages.max_value(page)].map(|bound| bound.map(|count| of_count((*count).into())))
        }
        ColumnIndex::INT64(pages) => {
            [pages.min_value(page), pages.max_value(page)].map(|bound| bound.copied().map(of_count))
        }
        ColumnIndex::BYTE_ARRAY(pages) | ColumnIndex::FIXED_LEN_BYTE_ARRAY(pages) => {
            [pages.min_value(page), pages.max_value(page)].map(|bound| bound.and_then(of_bytes))
        }
        _ => [None, None],
    };
    Facts { min, max, ..Facts::default() }
}

/// As the column stores it, which is what its Bloom filter hashes. None if that cannot be told.
fn plain_bytes(value: &Value, stored: &DataType) -> Option<Vec<u8>> {
    let in_units = |nanos: i128, unit: &TimeUnit| ((nanos / unit.nanos()) as i64).to_le_bytes().to_vec();
    Some(match (value, stored) {
        (Value::Integer(value), DataType::Int64 | DataType::UInt64) => (*value as u64).to_le_bytes().to_vec(),
        (Value::Integer(value), _) if stored.integer_range().is_some() => (*value as u32).to_le_bytes().to_vec(),
        (Value::Date(days), DataType::Date) => days.to_le_bytes().to_vec(),
        (Value::Timestamp { nanos, .. }, DataType::Timestamp(unit, _)) => in_units(*nanos, unit),
        (Value::String(text), DataType::String) => text.clone().into_bytes(),
        (Value::Binary(bytes), DataType::Binary | DataType::FixedSizeBinary(_) | DataType::Uuid) => bytes.clone(),
        _ => return None,
    })
}
