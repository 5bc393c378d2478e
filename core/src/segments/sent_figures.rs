//! Figures that travel ahead of their request, which would be too large for a server with them.
//!
//! The request still names every file, and is still one step. Until then the figures have no effect, and they
//! end with their transaction.

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD as BASE64;
use sha2::{Digest, Sha256};

use crate::allowance::DirectorySize;
use crate::locks::heartbeats::Owner;
use crate::prelude::*;
use crate::records::{OPEN_TXNS, SENT_FIGURES, Sent, TXN_TABLES, Txn};
use crate::txns;

/// Where in a request some files are.
#[derive(Clone, Copy)]
pub(crate) enum Spot<'a> {
    Write { table: TableId, write_id: WriteId, partition: &'a str },
    Adoption { partition: &'a str },
    Merge { number: usize },
    Analysis { table: &'a str, directory: &'a str },
}

impl Spot<'_> {
    pub fn key(self, file: &DataFile) -> String {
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

pub(crate) fn sketch_key(table: &str, partition: &str, column: &str) -> String {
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
    let files = args.files.into_iter().map(|(key, file)| (key, Sent::File(file.into())));
    for (key, sent) in files.chain(args.sketches.into_iter().map(|(key, sketch)| (key, Sent::Sketch(sketch)))) {
        limits::check_text("the key of some figures", &key, limits::NAME_CHARS)?;
        SENT_FIGURES.put(db, (txn.id, &key), &sent);
    }
    let id = txn.id;
    OPEN_TXNS.put(db, id, &Txn { has_sent_figures: true, ..txn });
    Owner::Txn(id).beat(db)
}

/// Gives the files the figures that were sent for them.
pub(crate) fn restore(db: &mut Db, txn: &Txn, place: Spot<'_>, files: &mut [DataFile]) -> Result<()> {
    let mut size = DirectorySize::default();
    for file in files.iter_mut().filter(|file| txn.has_sent_figures && file.columns.is_empty()) {
        if let Some(Sent::File(sent)) = SENT_FIGURES.take(db, (txn.id, &place.key(file)))? {
            size.add_file(sent.columns.len())?;
            (file.columns, file.all_columns) = (sent.columns, sent.all_columns);
        }
    }
    Ok(())
}

pub(crate) fn restore_sketches(db: &mut Db, txn: &Txn, table: &str, analysis: &mut PartitionAnalysis) -> Result<()> {
    for (column, sketch) in analysis.sketches.iter_mut().filter(|(_, sketch)| sketch.is_empty()) {
        if let Some(Sent::Sketch(sent)) =
            SENT_FIGURES.take(db, (txn.id, &sketch_key(table, &analysis.partition, column)))?
        {
            *sketch = sent;
        }
    }
    Ok(())
}

pub(crate) fn forget(db: &mut Db, txn: &Txn) -> Result<()> {
    if txn.has_sent_figures { SENT_FIGURES.clear(db, (txn.id,)) } else { Ok(()) }
}
