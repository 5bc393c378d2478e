//! One reading of a table, a piece at a time.

use std::cell::RefCell;
use std::io::Write;
use std::path::Path;

use txnstore::arrow_array::RecordBatch;
use txnstore::files::Disk;
use txnstore::interchange::{ipc, json};
use txnstore::{Batches, Error, Result, Schema, from_arrow_schema};

use crate::disk::Preopened;
use crate::rows::failed;
use crate::{api, tables};

const PIECE_BYTES: usize = 1 << 20;

pub struct Scan(RefCell<Reading>);

enum Reading {
    Unread(Box<txnstore::Scan>),
    Arrow(Box<ipc::Encoder>),
    Json(Box<JsonPages>),
    /// It has let go of its snapshot. After a failure it must not seem to have ended well.
    Over(Result<()>),
}

struct JsonPages {
    batches: Batches,
    schema: Schema,
    /// With the first of its rows that is still to be given.
    batch: Option<(RecordBatch, usize)>,
}

impl JsonPages {
    fn next(&mut self) -> Result<Option<String>> {
        let mut text = Vec::new();
        while text.len() < PIECE_BYTES {
            match &mut self.batch {
                Some((batch, row)) if *row < batch.num_rows() => {
                    text.push(if text.is_empty() { b'[' } else { b',' });
                    json::write_row(&mut text, &self.schema, batch, *row)?;
                    *row += 1;
                }
                _ => match self.batches.next_batch()? {
                    Some(batch) => self.batch = Some((batch, 0)),
                    None => break,
                },
            }
        }
        Ok((!text.is_empty()).then(|| format!("{}]", String::from_utf8_lossy(&text))))
    }
}

impl Scan {
    pub fn new(scan: txnstore::Scan) -> Self {
        Self(Reading::Unread(scan.into()).into())
    }

    fn next_ipc(&self) -> Result<Option<Vec<u8>>> {
        let mut reading = self.0.borrow_mut();
        if let Reading::Unread(scan) = &*reading {
            *reading = Reading::Arrow(ipc::Encoder::new(scan.batches()?)?.into());
        }
        let Reading::Arrow(encoder) = &mut *reading else { return reading.refusal() };
        let piece = encoder.next(PIECE_BYTES).map(|bytes| (!bytes.is_empty()).then_some(bytes));
        reading.end_unless_more(piece)
    }

    fn next_page(&self) -> Result<Option<String>> {
        let mut reading = self.0.borrow_mut();
        if let Reading::Unread(scan) = &*reading {
            let schema = from_arrow_schema(&scan.schema())?;
            *reading = Reading::Json(JsonPages { batches: scan.batches()?, schema, batch: None }.into());
        }
        let Reading::Json(pages) = &mut *reading else { return reading.refusal() };
        let piece = pages.next();
        reading.end_unless_more(piece)
    }

    fn save(&self, path: &Path) -> Result<()> {
        if !matches!(*self.0.borrow(), Reading::Unread(_)) {
            return Err(Error::invalid("the scan has been read; make another"));
        }
        let disk = Preopened::new();
        let mut file = disk.create_file(path).map_err(failed("create", path))?;
        let mut pieces = std::iter::from_fn(|| self.next_ipc().transpose());
        let saved = pieces.try_for_each(|piece| file.write_all(&piece?).map_err(failed("write", path)));
        // A stream that is cut between batches would pass for a whole one.
        saved.inspect_err(|error| {
            let _ = disk.remove_file(path);
            self.0.replace(Reading::Over(Err(error.clone())));
        })
    }
}

impl Reading {
    fn refusal<T>(&self) -> Result<Option<T>> {
        match self {
            Self::Over(outcome) => outcome.clone().map(|()| None),
            _ => Err(Error::invalid("a scan is read as Arrow or as JSON, not as both; make another")),
        }
    }

    fn end_unless_more<T>(&mut self, piece: Result<Option<T>>) -> Result<Option<T>> {
        match &piece {
            Ok(Some(_)) => {}
            Ok(None) => *self = Self::Over(Ok(())),
            Err(error) => *self = Self::Over(Err(error.clone())),
        }
        piece
    }
}

impl tables::GuestScan for Scan {
    fn next_arrow(&self) -> Result<Option<Vec<u8>>, api::Error> {
        Ok(self.next_ipc()?)
    }

    fn next_json(&self) -> Result<Option<String>, api::Error> {
        Ok(self.next_page()?)
    }

    fn save_arrow(&self, path: String) -> Result<(), api::Error> {
        Ok(self.save(Path::new(&path))?)
    }
}
