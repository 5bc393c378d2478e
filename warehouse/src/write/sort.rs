//! Sorting rows in bounded memory: runs that fit are sorted and set aside, and then merged.

use std::collections::VecDeque;
use std::ops::Range;

use arrow_array::{RecordBatch, UInt64Array};
use arrow_row::Rows;
use arrow_schema::SchemaRef;
use arrow_select::take::take_record_batch;
use txnstore_core::{Result, Schema, interrupt};

use super::Sender;
use super::input::{Gathered, HELD_BYTES};
use super::spill::{Spill, Spilled};
use crate::columns::comparable::Encoder;
use crate::columns::{unexpected, weight};
use crate::files::Drafts;

/// A run is sorted in memory, which takes as much again for its keys and its new order.
const RUN_BYTES: usize = HELD_BYTES / 2;

/// So many runs are merged at once, with a piece of each in memory.
const MOST_RUNS: usize = if cfg!(test) { 4 } else { 64 };
const PIECE_BYTES: usize = RUN_BYTES / MOST_RUNS;

type Run = VecDeque<Range<u64>>;

/// Ascending, with NULL first and NaN last.
pub(crate) struct Sorter {
    order: Order,
    held: Gathered,
    spill: Option<Spill>,
    runs: Vec<Run>,
}

struct Order {
    schema: SchemaRef,
    columns: Vec<usize>,
    encoder: Encoder,
}

impl Sorter {
    /// `schema` begins with the `columns`. None if it has none of those to sort `by`.
    pub fn new(schema: &SchemaRef, columns: &Schema, by: &[String]) -> Result<Option<Self>> {
        let columns = Vec::from_iter(by.iter().filter_map(|name| columns.position(name)));
        if columns.is_empty() {
            return Ok(None);
        }
        let encoder = Encoder::new(columns.iter().map(|place| schema.field(*place).data_type()))?;
        let order = Order { schema: schema.clone(), columns, encoder };
        Ok(Some(Self { order, held: Gathered::new(schema), spill: None, runs: Vec::new() }))
    }

    pub fn push(&mut self, batch: RecordBatch, drafts: &mut Drafts) -> Result<()> {
        if self.held.push(batch) < RUN_BYTES { Ok(()) } else { self.set_aside(drafts) }
    }

    fn set_aside(&mut self, drafts: &mut Drafts) -> Result<()> {
        let spill = self.spill.take().map_or_else(|| Spill::new(drafts, &self.order.schema), Ok)?;
        let (spill, mut run) = (self.spill.insert(spill), Run::new());
        write_pieces(spill, &self.order.sorted(self.held.take()?)?, &mut run)?;
        self.runs.push(run);
        Ok(())
    }

    /// Does all but the last merge, which needs no more drafts.
    pub fn finish(mut self, drafts: &mut Drafts) -> Result<Sorted> {
        if self.spill.is_some() {
            self.set_aside(drafts)?;
        }
        let Self { order, mut held, spill, mut runs } = self;
        let mut spilled = spill.map(Spill::finish).transpose()?;
        while let Some(from) = spilled.as_mut().filter(|_| runs.len() > MOST_RUNS) {
            let (mut spill, mut longer) = (Spill::new(drafts, &order.schema)?, Vec::new());
            for some in runs.chunks(MOST_RUNS) {
                let mut run = Run::new();
                order.merge(from, some.to_vec(), &mut |batch| write_pieces(&mut spill, &batch, &mut run))?;
                longer.push(run);
            }
            (spilled, runs) = (Some(spill.finish()?), longer);
        }
        Ok(Sorted { held: held.take()?, order, spilled, runs })
    }
}

fn write_pieces(spill: &mut Spill, batch: &RecordBatch, run: &mut Run) -> Result<()> {
    for piece in weight::cut(batch, PIECE_BYTES).iter().filter(|piece| piece.num_rows() > 0) {
        run.push_back(spill.write(piece)?);
    }
    Ok(())
}

pub(crate) struct Sorted {
    order: Order,
    held: RecordBatch,
    spilled: Option<Spilled>,
    runs: Vec<Run>,
}

impl Sorted {
    pub fn send(self, send: Sender<'_>) -> Result<()> {
        match self.spilled {
            Some(mut spilled) => self.order.merge(&mut spilled, self.runs, send),
            None => weight::cut(&self.order.sorted(self.held)?, RUN_BYTES / 8).into_iter().try_for_each(send),
        }
    }
}

/// The piece of a run that is being merged.
struct Head {
    rest: Run,
    batch: RecordBatch,
    keys: Rows,
    next: usize,
}

impl Order {
    fn keys(&self, batch: &RecordBatch) -> Result<Rows> {
        self.encoder.encode(&Vec::from_iter(self.columns.iter().map(|place| batch.column(*place).clone())))
    }

    fn sorted(&self, batch: RecordBatch) -> Result<RecordBatch> {
        let keys = self.keys(&batch)?;
        if keys.iter().is_sorted() {
            return Ok(batch);
        }
        let mut rows = Vec::from_iter(keys.iter().zip(0..));
        rows.sort_unstable();
        take_record_batch(&batch, &UInt64Array::from_iter_values(rows.into_iter().map(|(_, row)| row)))
            .map_err(unexpected)
    }

    fn head(&self, spilled: &mut Spilled, mut rest: Run) -> Result<Option<Head>> {
        let Some(batch) = rest.pop_front().map(|piece| spilled.read(piece)).transpose()? else { return Ok(None) };
        Ok(Some(Head { rest, keys: self.keys(&batch)?, batch, next: 0 }))
    }

    /// Each round sends the rows up to the end of the piece that ends first, since no later piece has any before them.
    fn merge(&self, spilled: &mut Spilled, runs: Vec<Run>, send: Sender<'_>) -> Result<()> {
        let mut heads = Vec::new();
        for run in runs {
            heads.extend(self.head(spilled, run)?);
        }
        let mut gathered = Gathered::new(&self.schema);
        while let Some(last) = heads.iter().map(|head| head.keys.row(head.keys.num_rows() - 1)).min() {
            interrupt::check()?;
            let last = last.owned();
            for mut head in std::mem::take(&mut heads) {
                let end = (head.next..head.keys.num_rows()).find(|row| head.keys.row(*row) > last.row());
                let end = end.unwrap_or(head.keys.num_rows());
                if end > head.next {
                    gathered.push(head.batch.slice(head.next, end - head.next));
                }
                head.next = end;
                heads.extend(if end < head.keys.num_rows() { Some(head) } else { self.head(spilled, head.rest)? });
            }
            send(self.sorted(gathered.take()?)?)?;
        }
        Ok(())
    }
}
