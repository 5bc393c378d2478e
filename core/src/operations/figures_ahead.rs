//! A client's side of sending figures ahead of a request that would be too large with them.

use std::mem;

use super::Request;
use crate::api::{AddFiles, DataFile, PartitionAnalysis, SendFigures};
use crate::ids::TxnId;
use crate::segments::sent_figures::{Spot, sketch_key};
use crate::values::{ColumnFigures, Value};

impl Request {
    /// Drops the bounds that are too long to be stored, and gives about how many bytes of JSON its figures then are.
    pub fn weigh_figures(&mut self) -> usize {
        let mut bytes = 0;
        self.for_each_file(|_, file| {
            file.columns.values_mut().for_each(ColumnFigures::drop_long_bounds);
            bytes += weight(file);
        });
        if let Self::record_analysis(analysis) = self {
            let sketches = analysis.partitions.iter().flat_map(|partition| partition.sketches.values());
            bytes += sketches.map(String::len).sum::<usize>();
        }
        bytes
    }

    /// The transaction that its figures can be sent in. An adoption has none until it is given one.
    pub fn figures_txn(&self) -> Option<TxnId> {
        match self {
            Self::add_files(args) => Some(args.txn_id),
            Self::commit(args) => Some(args.txn_id),
            Self::publish_compaction(args) => Some(args.txn_id),
            Self::record_analysis(args) => Some(args.txn_id),
            Self::create_table(args) => args.figures_txn,
            _ => None,
        }
    }

    /// Takes its figures out, in pieces of about this many bytes, or of one file.
    pub fn take_figures(&mut self, txn_id: TxnId, piece_bytes: usize) -> Vec<SendFigures> {
        let table = match self {
            Self::record_analysis(args) => Some(args.table.clone()),
            Self::create_table(args) => Some(args.table.clone()),
            _ => None,
        };
        let empty = SendFigures { txn_id, table, ..SendFigures::default() };
        let mut pieces = Pieces { full: Vec::new(), last: empty.clone(), empty, last_bytes: 0, piece_bytes };
        self.for_each_file(|place, file| {
            let (columns, all_columns) = (mem::take(&mut file.columns), file.all_columns);
            if !columns.is_empty() {
                // Without its figures, it must not say that every column is NULL.
                file.all_columns = false;
                let sent = DataFile { columns, all_columns, ..DataFile::default() };
                pieces.with_room_for(weight(&sent)).files.insert(place.key(file), sent);
            }
        });
        if let Self::record_analysis(args) = self {
            for PartitionAnalysis { partition, sketches, .. } in &mut args.partitions {
                for (column, sketch) in sketches {
                    let (key, sketch) = (sketch_key(&args.table, partition, column), mem::take(sketch));
                    pieces.with_room_for(key.len() + sketch.len()).sketches.insert(key, sketch);
                }
            }
        }
        pieces.full.push(pieces.last);
        pieces.full
    }

    fn for_each_file(&mut self, mut visit: impl FnMut(Spot<'_>, &mut DataFile)) {
        let mut visit_all =
            |place: Spot<'_>, files: &mut [DataFile]| files.iter_mut().for_each(|file| visit(place, file));
        let mut visit_write = |write: &mut AddFiles| {
            for (partition, files) in &mut write.files {
                visit_all(Spot::Write { table: write.table_id, write_id: write.write_id, partition }, files);
            }
        };
        match self {
            Self::add_files(write) => visit_write(write),
            Self::commit(args) => args.writes.iter_mut().for_each(visit_write),
            Self::create_table(args) => {
                for (partition, files) in args.adopted.iter_mut().flatten() {
                    visit_all(Spot::Adoption { partition }, files);
                }
            }
            Self::publish_compaction(args) => {
                for (number, files) in args.outputs.iter_mut().enumerate() {
                    visit_all(Spot::Merge { number }, files);
                }
            }
            Self::record_analysis(args) => {
                for (directory, files) in args.partitions.iter_mut().flat_map(|partition| &mut partition.files) {
                    visit_all(Spot::Analysis { table: &args.table, directory }, files);
                }
            }
            _ => {}
        }
    }
}

struct Pieces {
    full: Vec<SendFigures>,
    last: SendFigures,
    empty: SendFigures,
    last_bytes: usize,
    piece_bytes: usize,
}

impl Pieces {
    fn with_room_for(&mut self, bytes: usize) -> &mut SendFigures {
        if self.last_bytes > 0 && self.last_bytes + bytes > self.piece_bytes {
            self.full.push(mem::replace(&mut self.last, self.empty.clone()));
            self.last_bytes = 0;
        }
        self.last_bytes += bytes;
        &mut self.last
    }
}

fn weight(file: &DataFile) -> usize {
    /// The names of a column's figures, and their numbers.
    const COLUMN_BYTES: usize = 256;
    /// What JSON makes of a control character.
    const ESCAPE_BYTES: usize = 6;
    let column = |(name, figures): (&String, &ColumnFigures)| {
        let bounds = figures.min.iter().chain(&figures.max).map(Value::byte_length).sum::<usize>();
        COLUMN_BYTES + ESCAPE_BYTES * (name.len() + bounds)
    };
    file.columns.iter().map(column).sum()
}
