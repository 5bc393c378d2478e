//! What the `parquet` crate takes on trust in a page, and panics on if it is false.
//!
//! A panic ends a WASI instance for good, so it is not enough to catch one. Whatever the crate
//! itself refuses is left to it. Only lengths and the headers of runs are looked at, not the values.

use parquet::basic::{ConvertedType, Encoding, Type as Physical};
use parquet::column::page::Page;
use parquet::schema::types::ColumnDescriptor;

use super::pages::value_bytes;
use super::thrift::Walk;

/// `None` if the page is damaged. `has_dictionary` tells whether its chunk has given one.
pub(super) fn check(page: &Page, column: &ColumnDescriptor, has_dictionary: bool) -> Option<()> {
    let (mut walk, count) = (Walk::new(page.buffer()), u64::from(page.num_values()));
    let (repetitions, definitions, most_values) = match *page {
        Page::DictionaryPage { .. } => {
            let bits = if column.physical_type() == Physical::BOOLEAN { 1 } else { 8 * value_bytes(column) as u64 };
            require(count.saturating_mul(bits) <= 8 * walk.rest().len() as u64)?;
            return plain_values(walk, column);
        }
        Page::DataPage { rep_level_encoding, def_level_encoding, .. } => (
            Levels::of_first_version(&mut walk, column.max_rep_level(), rep_level_encoding, count)?,
            Levels::of_first_version(&mut walk, column.max_def_level(), def_level_encoding, count)?,
            count,
        ),
        Page::DataPageV2 { rep_levels_byte_len, def_levels_byte_len, num_nulls, .. } => (
            Levels { bytes: walk.take(rep_levels_byte_len.into())?, highest: column.max_rep_level(), has_runs: true },
            Levels { bytes: walk.take(def_levels_byte_len.into())?, highest: column.max_def_level(), has_runs: true },
            count.checked_sub(num_nulls.into())?,
        ),
    };
    repetitions.each_run(&mut |_| ())?;
    definitions.each_run(&mut |_| ())?;

    match page.encoding() {
        Encoding::PLAIN => plain_values(walk, column),
        Encoding::PLAIN_DICTIONARY | Encoding::RLE_DICTIONARY => {
            require(has_dictionary)?;
            let bits = walk.byte().unwrap_or_default();
            each_run(walk.rest(), bits.into(), &mut |_| ())
        }
        Encoding::RLE => each_run(walk.prefixed()?, 1, &mut |_| ()),
        Encoding::BYTE_STREAM_SPLIT => {
            let held = walk.rest().len().checked_div(value_bytes(column))? as u64;
            require(most_values <= held || definitions.count_highest(count) <= held)
        }
        Encoding::DELTA_BINARY_PACKED => require(deltas(&mut walk)? > 0 || definitions.count_highest(count) == 0),
        Encoding::DELTA_LENGTH_BYTE_ARRAY => require(deltas(&mut walk)? <= count),
        Encoding::DELTA_BYTE_ARRAY => require(deltas(&mut walk)? <= count && deltas(&mut walk)? <= count),
        _ => Some(()),
    }
}

fn require(holds: bool) -> Option<()> {
    holds.then_some(())
}

/// A decimal that is stored with its length must fit its integer.
fn plain_values(mut walk: Walk, column: &ColumnDescriptor) -> Option<()> {
    if column.physical_type() == Physical::BYTE_ARRAY && column.converted_type() == ConvertedType::DECIMAL {
        let most_bytes = if column.type_precision() <= 38 { 16 } else { 32 };
        while let Some(value) = walk.prefixed() {
            require(value.len() <= most_bytes)?;
        }
    }
    Some(())
}

/// Passes over integers in the delta encoding, and gives their number.
fn deltas(walk: &mut Walk) -> Option<u64> {
    let (per_block, miniblocks, count, _first) = (walk.varint()?, walk.varint()?, walk.varint()?, walk.varint()?);
    let per_miniblock = u64::from(u32::try_from(per_block).ok()?).checked_div(miniblocks)?;
    let mut left = count.saturating_sub(1);
    while left > 0 {
        let _least = walk.varint()?;
        for bits in walk.take(miniblocks)? {
            if left > 0 {
                // Some writers do not pad the last.
                walk.take_up_to(u64::from(*bits) * per_miniblock / 8);
                left = left.saturating_sub(per_miniblock);
            }
        }
    }
    Some(count)
}

/// Some numbers, side by side in `bytes`, or else one number that is repeated.
struct Run<'a> {
    count: u64,
    bytes: &'a [u8],
    is_packed: bool,
}

/// Visits numbers of so many bits in the hybrid encoding. It fails only on a header that is too long for a number.
fn each_run(bytes: &[u8], bits: u64, visit: &mut impl FnMut(Run)) -> Option<()> {
    let mut walk = Walk::new(bytes);
    while let Some(header) = walk.varint() {
        let (count, is_packed) = ((header / 2).min(u32::MAX.into()), header % 2 == 1);
        let (count, length) = if is_packed { (count * 8, count * bits) } else { (count, bits.div_ceil(8)) };
        visit(Run { count, bytes: walk.take_up_to(if count == 0 { 0 } else { length }), is_packed });
    }
    require(walk.rest().is_empty())
}

/// The repetition or definition levels of a page.
struct Levels<'a> {
    bytes: &'a [u8],
    highest: i16,
    /// Early writers only packed them.
    has_runs: bool,
}

impl<'a> Levels<'a> {
    fn of_first_version(walk: &mut Walk<'a>, highest: i16, encoding: Encoding, count: u64) -> Option<Self> {
        let mut levels = Self { bytes: &[], highest, has_runs: encoding == Encoding::RLE };
        if highest > 0 {
            let packed_bytes = (count * levels.bits()).div_ceil(8);
            levels.bytes = if levels.has_runs { walk.prefixed()? } else { walk.take(packed_bytes)? };
        }
        Some(levels)
    }

    fn bits(&self) -> u64 {
        (i16::BITS - self.highest.leading_zeros()).into()
    }

    fn each_run(&self, visit: &mut impl FnMut(Run)) -> Option<()> {
        if self.has_runs && self.highest > 0 {
            return each_run(self.bytes, self.bits(), visit);
        }
        visit(Run { count: u64::MAX, bytes: self.bytes, is_packed: self.highest > 0 });
        Some(())
    }

    /// No fewer than the decoder will find among the first `count`. Of definition levels, these are the
    /// values that are not NULL.
    fn count_highest(&self, count: u64) -> u64 {
        let (bits, mut left, mut found) = (self.bits(), count, 0);
        self.each_run(&mut |run| {
            let mask = if run.is_packed { (1 << bits) - 1 } else { u32::MAX };
            let is_highest = |place: &u64| {
                let (start, shift) = ((place * bits / 8) as usize, place * bits % 8);
                let byte = |at| run.bytes.get(start + at).copied().unwrap_or_default();
                (u32::from_le_bytes([byte(0), byte(1), byte(2), 0]) >> shift) & mask >= self.highest as u32
            };
            // The crate's decoders do not agree on what follows an empty run.
            let count = if run.count == 0 { left } else { run.count.min(left) };
            left -= count;
            if run.count == 0 || (!run.is_packed && is_highest(&0)) {
                found += count;
            } else if run.is_packed {
                found += (0..count.min(8 * run.bytes.len() as u64)).filter(is_highest).count() as u64;
            }
        });
        found
    }
}
