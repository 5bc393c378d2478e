//! Sets of values, in Arrow's row format.

use arrow_array::{Array, ArrayRef, BooleanArray};
use arrow_buffer::{BooleanBuffer, ScalarBuffer};
use arrow_schema::DataType as Arrow;
use arrow_select::filter::filter;
use indexmap::IndexSet;
use txnstore_core::{Result, Value};

use crate::columns::comparable::{Encoder, Hashing};
use crate::columns::values::value_at;
use crate::columns::{spread, unexpected};

/// What an [`Encoder`] gave.
pub(crate) type KeySet = IndexSet<Box<[u8]>, Hashing>;

/// Values of one type, none of them NULL.
pub(crate) struct ValueSet {
    encoder: Encoder,
    sorted: KeySet,
    /// As they were given, with any NULLs and repeats.
    chunks: Vec<ArrayRef>,
    /// The chunk and the row where each first comes.
    firsts: Vec<(usize, usize)>,
    /// If they are whole numbers of some kind.
    sieve: Option<Sieve>,
}

/// A bit for each of many hashes, which is set if a value has it. That rules out most other numbers at a glance.
struct Sieve {
    bits: Vec<u64>,
    shift: u32,
}

impl Sieve {
    /// None unless equal values are equal in all their 4 or 8 bytes.
    fn of(data_type: &Arrow, chunks: &[ArrayRef], count: usize) -> Option<Self> {
        const BITS_FOR_EACH: usize = 64;
        const MOST_BITS: usize = 1 << 23;
        if data_type.is_floating() || !matches!(data_type.primitive_width(), Some(4 | 8)) {
            return None;
        }
        let bits = count.saturating_mul(BITS_FOR_EACH).clamp(64, MOST_BITS).next_power_of_two();
        let mut sieve = Self { bits: vec![0; bits / 64], shift: u64::BITS - bits.ilog2() };
        for number in chunks.iter().flat_map(|chunk| numbers(chunk).to_vec()) {
            let place = sieve.place(number);
            sieve.bits[place / 64] |= 1 << (place % 64);
        }
        Some(sieve)
    }

    fn place(&self, number: u64) -> usize {
        (number.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> self.shift) as usize
    }

    fn passes(&self, values: &ArrayRef) -> BooleanBuffer {
        let numbers = numbers(values);
        BooleanBuffer::collect_bool(numbers.len(), |row| {
            let place = self.place(numbers[row]);
            self.bits[place / 64] >> (place % 64) & 1 == 1
        })
    }
}

/// The bits of values that have 4 or 8 bytes, with whatever lies under a NULL.
fn numbers(values: &ArrayRef) -> ScalarBuffer<u64> {
    let data = values.to_data();
    match data.data_type().primitive_width() {
        Some(8) => ScalarBuffer::new(data.buffers()[0].clone(), data.offset(), data.len()),
        _ => data.buffer::<u32>(0)[..data.len()].iter().map(|number| u64::from(*number)).collect(),
    }
}

impl ValueSet {
    pub(super) fn new(data_type: &Arrow, chunks: &[ArrayRef]) -> Result<Self> {
        let (encoder, mut sorted, mut firsts) = (Encoder::new([data_type])?, KeySet::default(), Vec::new());
        for (place, chunk) in chunks.iter().enumerate() {
            let (encoded, nulls) = (encoder.encode(std::slice::from_ref(chunk))?, chunk.logical_nulls());
            let rows = (0..chunk.len()).filter(|row| nulls.as_ref().is_none_or(|nulls| nulls.is_valid(*row)));
            firsts.extend(rows.filter(|row| sorted.insert(encoded.row(*row).data().into())).map(|row| (place, row)));
        }
        sorted.sort_unstable();
        let sieve = Sieve::of(data_type, chunks, firsts.len());
        Ok(Self { encoder, sorted, chunks: chunks.to_vec(), firsts, sieve })
    }

    pub(super) fn only_value(&self) -> Option<ArrayRef> {
        if let [(chunk, row)] = self.firsts[..] { Some(self.chunks[chunk].slice(row, 1)) } else { None }
    }

    pub(super) fn values(&self) -> Vec<Option<Value>> {
        self.firsts.iter().map(|(chunk, row)| value_at(&self.chunks[*chunk], *row)).collect()
    }

    pub(super) fn contains(&self, values: &ArrayRef) -> Result<BooleanBuffer> {
        let Some(sieve) = &self.sieve else { return self.look_up(values) };
        let passed = BooleanArray::new(sieve.passes(values), None);
        Ok(spread(&self.look_up(&filter(values, &passed).map_err(unexpected)?)?, passed.values()))
    }

    fn look_up(&self, values: &ArrayRef) -> Result<BooleanBuffer> {
        let encoded = self.encoder.encode(std::slice::from_ref(values))?;
        Ok(BooleanBuffer::collect_bool(values.len(), |row| self.sorted.contains(encoded.row(row).data())))
    }

    /// Whether each range holds one of them. A bound that is NULL is not known.
    pub(super) fn meets(&self, low: &ArrayRef, high: &ArrayRef) -> Result<BooleanBuffer> {
        let encode = |bounds| self.encoder.encode(std::slice::from_ref(bounds));
        let (lows, highs) = (encode(low)?, encode(high)?);
        Ok(BooleanBuffer::collect_bool(low.len(), |row| {
            // NULL sorts below every value.
            let lowest = self.sorted.get_index(self.sorted.partition_point(|value| **value < *lows.row(row).data()));
            lowest.is_some_and(|lowest| high.is_null(row) || **lowest <= *highs.row(row).data())
        }))
    }
}
