//! Figures that travel ahead of their request, which would be too large for a server with them.
//!
//! The request still names every file, and is still one step. Until then the figures have no effect, and they
//! end with their transaction.

use std::mem;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD as BASE64;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::api::{DataFile, SendFigures};
use crate::allowance::DirectorySize;
use crate::db::{Db, Shelf, Tag};
use crate::error::{Error, Result};
use crate::ids::{TableId, TxnId, WriteId};
use crate::limits;
use crate::operations::{AddFiles, Request};
use crate::statistics::api::{ColumnFigures, PartitionAnalysis};
use crate::txns::timeouts::Owner;
use crate::txns::touches::TXN_TABLES;
use crate::txns::{self, OPEN_TXNS, Txn};
use crate::values::Value;

const SENT: Shelf<(TxnId, String), Sent> = Shelf::new(Tag::SentFigures);

#[derive(Serialize, Deserialize)]
enum Sent {
    File(DataFile),
    Sketch(String),
}

/// Where in a request some files are.
#[derive(Clone, Copy)]
pub(crate) enum Place<'a> {
    Write { table: TableId, write_id: WriteId, partition: &'a str },
    Adoption { partition: &'a str },
    Merge { number: usize },
    Analysis { table: &'a str, directory: &'a str },
}

impl Place<'_> {
    fn key(self, file: &DataFile) -> String {
        let DataFile { name, size, row_count, .. } = file;
        let place = match self {
            Self::Write { table, write_id, partition } => format!("write {} {write_id} {partition:?}", table.0),
            Self::Adoption { partition } => format!("adoption {partition:?}"),
            Self::Merge { number } => format!("merge {number}"),
            Self::Analysis { table, directory } => format!("analysis {table:?} {directory:?}"),
        };
        digest(&format!("{place} {name:?} {size} {row_count:?}"))
    }
}

fn sketch_key(table: &str, partition: &str, column: &str) -> String {
    digest(&format!("sketch {table:?} {partition:?} {column:?}"))
}

fn digest(text: &str) -> String {
    BASE64.encode(&Sha256::digest(text)[..18])
}

pub(crate) fn send_figures(db: &mut Db, args: SendFigures) -> Result<()> {
    let txn = txns::require_open(db, args.txn_id)?;
    // The table is what the caller's right was checked on.
    if args.table.is_none() && txn.compaction.is_none() && TXN_TABLES.under(db, (txn.id,)).is_empty()? {
        return Err(Error::invalid(format!("{} has written nothing, so the figures must name their table", txn.id)));
    }
    let files = args.files.into_iter().map(|(key, file)| (key, Sent::File(file)));
    for (key, sent) in files.chain(args.sketches.into_iter().map(|(key, sketch)| (key, Sent::Sketch(sketch)))) {
        limits::check_text("the key of some figures", &key, limits::NAME_CHARS)?;
        SENT.put(db, (txn.id, &key), &sent);
    }
    let id = txn.id;
    OPEN_TXNS.put(db, id, &Txn { has_sent_figures: true, ..txn });
    Owner::Txn(id).beat(db)
}

/// Gives the files the figures that were sent for them.
pub(crate) fn restore(db: &mut Db, txn: &Txn, place: Place<'_>, files: &mut [DataFile]) -> Result<()> {
    let mut size = DirectorySize::default();
    for file in files.iter_mut().filter(|file| txn.has_sent_figures && file.columns.is_empty()) {
        if let Some(Sent::File(sent)) = SENT.take(db, (txn.id, &place.key(file)))? {
            size.add_file(sent.columns.len())?;
            (file.columns, file.all_columns) = (sent.columns, sent.all_columns);
        }
    }
    Ok(())
}

pub(crate) fn restore_sketches(db: &mut Db, txn: &Txn, table: &str, analysis: &mut PartitionAnalysis) -> Result<()> {
    for (column, sketch) in analysis.sketches.iter_mut().filter(|(_, sketch)| sketch.is_empty()) {
        if let Some(Sent::Sketch(sent)) = SENT.take(db, (txn.id, &sketch_key(table, &analysis.partition, column)))? {
            *sketch = sent;
        }
    }
    Ok(())
}

pub(crate) fn forget(db: &mut Db, txn: &Txn) -> Result<()> {
    if txn.has_sent_figures { SENT.clear(db, (txn.id,)) } else { Ok(()) }
}

/// A client's side.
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

    fn for_each_file(&mut self, mut visit: impl FnMut(Place<'_>, &mut DataFile)) {
        let mut visit_all =
            |place: Place<'_>, files: &mut [DataFile]| files.iter_mut().for_each(|file| visit(place, file));
        let mut visit_write = |write: &mut AddFiles| {
            for (partition, files) in &mut write.files {
                visit_all(Place::Write { table: write.table_id, write_id: write.write_id, partition }, files);
            }
        };
        match self {
            Self::add_files(write) => visit_write(write),
            Self::commit(args) => args.writes.iter_mut().for_each(visit_write),
            Self::create_table(args) => {
                for (partition, files) in args.adopted.iter_mut().flatten() {
                    visit_all(Place::Adoption { partition }, files);
                }
            }
            Self::publish_compaction(args) => {
                for (number, files) in args.outputs.iter_mut().enumerate() {
                    visit_all(Place::Merge { number }, files);
                }
            }
            Self::record_analysis(args) => {
                for (directory, files) in args.partitions.iter_mut().flat_map(|partition| &mut partition.files) {
                    visit_all(Place::Analysis { table: &args.table, directory }, files);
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
