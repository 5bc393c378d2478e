//! Rows that are dealt into piles on disk. Each row has a number, in a last column.

use std::collections::BTreeMap;
use std::ops::Range;

use arrow_array::{RecordBatch, UInt64Array};
use arrow_schema::{Schema as ArrowSchema, SchemaRef};
use arrow_select::take::take_record_batch;
use txnstore_core::{Result, interrupt};

use crate::columns::unexpected;
use crate::files::Drafts;
use crate::write::Sender;
use crate::write::input::{Gathered, HELD_BYTES};
use crate::write::numbers::with_numbers;
use crate::write::spill::{Spill, Spilled};

pub(super) fn rows_at(batch: &RecordBatch, rows: &[u64]) -> Result<RecordBatch> {
    take_record_batch(batch, &UInt64Array::from(rows.to_vec())).map_err(unexpected)
}

/// Where each pile's pieces are, in the order that they came.
type Pieces = BTreeMap<u64, Vec<Range<u64>>>;

pub(super) struct Piles {
    schema: SchemaRef,
    spill: Spill,
    pieces: Pieces,
    /// They wait, so that each pile gets a piece worth writing.
    waiting: Gathered,
    waiting_for: Vec<u64>,
}

impl Piles {
    /// `schema` is without the numbers.
    pub fn new(drafts: &mut Drafts, schema: &ArrowSchema) -> Result<Self> {
        let schema = with_numbers(schema);
        let (spill, waiting) = (Spill::new(drafts, &schema)?, Gathered::new(&schema));
        Ok(Self { schema, spill, pieces: Pieces::new(), waiting, waiting_for: Vec::new() })
    }

    /// With the pile of each row.
    pub fn add(&mut self, batch: RecordBatch, piles: Vec<u64>) -> Result<()> {
        self.waiting_for.extend(piles);
        if self.waiting.push(batch) < HELD_BYTES / 2 { Ok(()) } else { self.deal() }
    }

    fn deal(&mut self) -> Result<()> {
        let (batch, mut rows) = (self.waiting.take()?, BTreeMap::<u64, Vec<u64>>::new());
        self.waiting_for.drain(..).zip(0..).for_each(|(pile, row)| rows.entry(pile).or_default().push(row));
        for (pile, rows) in rows {
            interrupt::check()?;
            self.pieces.entry(pile).or_default().push(self.spill.write(&rows_at(&batch, &rows)?)?);
        }
        Ok(())
    }

    pub fn finish(mut self) -> Result<Dealt> {
        self.deal()?;
        Ok(Dealt { schema: self.schema, spilled: self.spill.finish()?, pieces: self.pieces })
    }
}

/// Each pile can be read once.
pub(super) struct Dealt {
    schema: SchemaRef,
    spilled: Spilled,
    pieces: Pieces,
}

impl Dealt {
    /// Those that hold a row, in order.
    pub fn piles(&self) -> Vec<u64> {
        self.pieces.keys().copied().collect()
    }

    pub fn for_each_piece(&mut self, pile: u64, take: Sender<'_>) -> Result<()> {
        let pieces = self.pieces.remove(&pile).unwrap_or_default();
        pieces.into_iter().try_for_each(|piece| take(interrupt::check().and_then(|()| self.spilled.read(piece))?))
    }

    pub fn whole(&mut self, pile: u64) -> Result<RecordBatch> {
        let mut whole = Gathered::new(&self.schema);
        self.for_each_piece(pile, &mut |piece| {
            whole.push(piece);
            Ok(())
        })?;
        whole.take()
    }
}
