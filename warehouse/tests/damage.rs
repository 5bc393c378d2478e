//! Damaged Parquet and Arrow IPC are refused without a panic, which a WASI instance would not outlive.
#![cfg(unix)]

use std::iter;
use std::sync::Arc;

use arrow_array::builder::{ListBuilder, StringBuilder};
use arrow_array::{ArrayRef, BooleanArray, FixedSizeBinaryArray, Float64Array, Int64Array, RecordBatch, StringArray};
use arrow_ipc::writer::{FileWriter, StreamWriter};
use parquet::arrow::ArrowWriter;
use parquet::basic::{Compression, Encoding};
use parquet::file::properties::{EnabledStatistics, WriterProperties, WriterPropertiesBuilder, WriterVersion};
use rand::rngs::SmallRng;
use rand::{RngExt, SeedableRng};
use tempfile::NamedTempFile;
use txnstore::interchange::ipc;
use txnstore::{ErrorKind, LooseFile, Result};

const ROWS: usize = 40;

fn rows_of(column: ArrayRef) -> RecordBatch {
    RecordBatch::try_from_iter_with_nullable([("c", column, true)]).unwrap()
}

fn numbers() -> impl Iterator<Item = Option<i64>> {
    (0..ROWS as i64).map(|row| (row % 5 != 3).then_some(row * row % 23))
}

/// Each with its encodings, beside the dictionary's and the plain one.
fn columns() -> Vec<(ArrayRef, Vec<Encoding>)> {
    use Encoding::*;
    let texts = || numbers().map(|number| number.map(|number| format!("text {number}")));
    let mut lists = ListBuilder::new(StringBuilder::new());
    lists.extend(texts().enumerate().map(|(row, text)| (row % 7 > 0).then(|| vec![text; row % 3])));
    let fixed = numbers().map(|number| number.map(i64::to_le_bytes));
    let fixed = FixedSizeBinaryArray::try_from_sparse_iter_with_size(fixed, 8).unwrap();
    vec![
        (Arc::new(BooleanArray::from_iter(numbers().map(|number| Some(number? > 9)))), vec![RLE]),
        (Arc::new(Int64Array::from_iter(numbers())), vec![DELTA_BINARY_PACKED]),
        (Arc::new(Float64Array::from_iter(numbers().map(|number| Some(number? as f64)))), vec![BYTE_STREAM_SPLIT]),
        (Arc::new(StringArray::from_iter(texts())), vec![DELTA_BYTE_ARRAY]),
        (Arc::new(fixed), vec![DELTA_BYTE_ARRAY, BYTE_STREAM_SPLIT]),
        (Arc::new(lists.finish()), vec![DELTA_BYTE_ARRAY]),
    ]
}

fn parquet(rows: &RecordBatch, properties: WriterPropertiesBuilder) -> Vec<u8> {
    let properties = properties.set_statistics_enabled(EnabledStatistics::None).set_offset_index_disabled(true);
    let mut writer = ArrowWriter::try_new(Vec::new(), rows.schema(), Some(properties.build())).unwrap();
    writer.write(rows).unwrap();
    writer.into_inner().unwrap()
}

fn read_parquet(file: &NamedTempFile, bytes: &[u8]) -> Result<Vec<RecordBatch>> {
    std::fs::write(file, bytes).unwrap();
    LooseFile::open(file.path())?.batches()?.collect()
}

/// A flipped bit, another byte, or a run of zeros or of ones, which begins before `end`.
fn damage(sound: &[u8], end: usize, dice: &mut SmallRng) -> Vec<u8> {
    let (mut bytes, start) = (sound.to_vec(), dice.random_range(0..end));
    let run = start..sound.len().min(start + dice.random_range(1..=16));
    match dice.random_range(0..4) {
        0 => bytes[start] ^= 1 << dice.random_range(0..8),
        1 => bytes[start] = dice.random(),
        2 => bytes[run].fill(0),
        _ => bytes[run].fill(0xff),
    }
    bytes
}

fn values_of(rows: &RecordBatch) -> Vec<txnstore::Given> {
    (0..rows.num_rows()).map(|row| txnstore::Given::from_arrow(rows.column(0), row).unwrap()).collect()
}

#[test]
fn no_damage_to_parquet_is_a_panic() {
    let (file, mut dice, mut refused) = (NamedTempFile::new().unwrap(), SmallRng::seed_from_u64(1), 0);
    for (column, encodings) in columns() {
        let rows = rows_of(column);
        for encoding in encodings.into_iter().map(Some).chain([Some(Encoding::PLAIN), None]) {
            for version in [WriterVersion::PARQUET_1_0, WriterVersion::PARQUET_2_0] {
                let mut properties = WriterProperties::builder()
                    .set_writer_version(version)
                    .set_write_batch_size(ROWS / 2)
                    .set_data_page_row_count_limit(ROWS / 2);
                if let Some(encoding) = encoding {
                    properties = properties.set_dictionary_enabled(false).set_encoding(encoding);
                }
                let sound = parquet(&rows, properties);
                let read = read_parquet(&file, &sound).unwrap();
                assert_eq!(values_of(&read[0]), values_of(&rows));

                let footer_bytes = u32::from_le_bytes(*sound[sound.len() - 8..].first_chunk().unwrap());
                let end_of_pages = sound.len() - 8 - footer_bytes as usize;
                for turn in 0..300 {
                    let end = if turn % 4 == 0 { sound.len() } else { end_of_pages };
                    if let Err(error) = read_parquet(&file, &damage(&sound, end, &mut dice)) {
                        assert!(!error.to_string().contains("unexpected fault"), "{encoding:?} {version:?}: {error}");
                        refused += usize::from(error.kind() == ErrorKind::Corrupted);
                    }
                }
            }
        }
    }
    assert!(refused > 4000, "{refused}");
}

#[test]
fn a_page_gets_no_more_memory_than_its_footer_bears_out() {
    // Its size takes four bytes in its header, after `PAR1` and its kind.
    const SIZE: std::ops::Range<usize> = 7..11;
    let rows = rows_of(Arc::new(StringArray::from(vec!["x".repeat(2 << 20)])));
    let mut bytes = parquet(&rows, WriterProperties::builder().set_compression(Compression::SNAPPY));
    bytes[SIZE].copy_from_slice(&[0xfe, 0xff, 0xff, 0x7f]);
    let error = read_parquet(&NamedTempFile::new().unwrap(), &bytes).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Corrupted);
    assert!(error.to_string().ends_with("a page of column \"c\" is damaged"), "{error}");
}

#[test]
fn no_damage_to_arrow_is_a_panic() {
    let read = |bytes| ipc::read(iter::once(Ok(bytes)))?.1.collect::<Result<Vec<_>>>();
    let (mut dice, mut refused) = (SmallRng::seed_from_u64(1), 0);
    for (column, _) in columns() {
        let rows = rows_of(column.slice(0, 5));
        let mut stream = StreamWriter::try_new(Vec::new(), &rows.schema()).unwrap();
        let mut file = FileWriter::try_new(Vec::new(), &rows.schema()).unwrap();
        stream.write(&rows).and(file.write(&rows)).unwrap();
        for sound in [stream.into_inner().unwrap(), file.into_inner().unwrap()] {
            assert_eq!(read(sound.clone()).unwrap(), std::slice::from_ref(&rows));
            for _ in 0..1000 {
                if let Err(error) = read(damage(&sound, sound.len(), &mut dice)) {
                    assert_eq!(error.kind(), ErrorKind::InvalidArgument);
                    // These are the words for a panic.
                    assert!(!error.to_string().ends_with("it is damaged"));
                    refused += 1;
                }
            }
        }
    }
    assert!(refused > 3000, "{refused}");
}
