//! Sets of values, in Arrow's row format.

use arrow_array::{Array, ArrayRef};
use arrow_buffer::BooleanBuffer;
use arrow_schema::DataType as Arrow;
use indexmap::IndexSet;
use txnstore_core::{Result, Value};

use crate::columns::comparable::{Encoder, Hashing};
use crate::columns::values::value_at;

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
        Ok(Self { encoder, sorted, chunks: chunks.to_vec(), firsts })
    }

    pub(super) fn only_value(&self) -> Option<ArrayRef> {
        if let [(chunk, row)] = self.firsts[..] { Some(self.chunks[chunk].slice(row, 1)) } else { None }
    }

    pub(super) fn values(&self) -> Vec<Option<Value>> {
        self.firsts.iter().map(|(chunk, row)| value_at(&self.chunks[*chunk], *row)).collect()
    }

    pub(super) fn contains(&self, values: &ArrayRef) -> Result<BooleanBuffer> {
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
