//! The rows of a write. A call cannot pause to ask its host for more, so pieces are gathered first:
//! a few megabytes in memory, and the rest in a file that has no name.

use std::cell::RefCell;
use std::io::Write;
use std::iter;
use std::path::Path;

use txnstore::arrow_array::RecordBatchIterator;
use txnstore::arrow_schema::ArrowError;
use txnstore::data_calls::Target;
use txnstore::files::{Disk, Part, Source};
use txnstore::interchange::rows::RowOptions;
use txnstore::interchange::{Stream, ipc, json, rows};
use txnstore::{Data, Error, Given, Result};
use wasip2::filesystem::types::{DescriptorFlags, OpenFlags};

use crate::disk::{OpenFile, Preopened};
use crate::store::Store;
use crate::{api, tables};

const HELD_BYTES: usize = 8 << 20;
const READ_AT_ONCE: u64 = 1 << 20;

/// It has this name only for a moment.
const SPOOL: &str = "txnstore.rows";

pub struct Rows(RefCell<Result<Gathered>>);

#[derive(Default)]
struct Gathered {
    /// The store's; `None` if it is in memory.
    directory: Option<String>,
    is_json: bool,
    pieces: Vec<Piece>,
    held_bytes: usize,
    spool: Option<OpenFile>,
}

enum Piece {
    Held(Vec<u8>),
    Spooled(Part),
}

pub fn failed<'a>(action: &'a str, path: &'a Path) -> impl Fn(std::io::Error) -> Error + 'a {
    move |cause| Error::io(format!("{action} {}", path.display()), &cause).of_file(path)
}

impl Gathered {
    fn add(&mut self, piece: tables::Piece) -> Result<()> {
        let (is_json, bytes) = match piece {
            tables::Piece::Json(text) => (true, text.into_bytes()),
            tables::Piece::Arrow(bytes) => (false, bytes),
        };
        if std::mem::replace(&mut self.is_json, is_json) != is_json && !self.pieces.is_empty() {
            return Err(Error::invalid("data: it mixes JSON and Arrow"));
        }
        let Some(directory) = self.directory.as_ref().filter(|_| self.held_bytes + bytes.len() > HELD_BYTES) else {
            self.held_bytes += bytes.len();
            self.pieces.push(Piece::Held(bytes));
            return Ok(());
        };
        let spool = self.spool.take().map_or_else(|| new_spool(&Path::new(directory).join(SPOOL)), Ok)?;
        let spool = self.spool.insert(spool);
        let start = spool.size;
        spool.write_all(&bytes).map_err(failed("write", &spool.path))?;
        self.pieces.push(Piece::Spooled(Part::Range(start..spool.size)));
        Ok(())
    }

    fn into_pieces(self) -> impl Iterator<Item = Result<Vec<u8>>> {
        let Self { pieces, spool, .. } = self;
        pieces.into_iter().filter_map(move |piece| match piece {
            Piece::Held(bytes) => Some(Ok(bytes)),
            Piece::Spooled(part) => Some(spool.as_ref()?.read(part).map(|(_, bytes)| bytes.into())),
        })
    }
}

fn new_spool(path: &Path) -> Result<OpenFile> {
    let (disk, access) = (Preopened::new(), DescriptorFlags::READ | DescriptorFlags::WRITE);
    let descriptor = disk.open_as(path, OpenFlags::CREATE | OpenFlags::TRUNCATE, access);
    let descriptor = descriptor.and_then(|descriptor| disk.remove_file(path).map(|()| descriptor));
    Ok(OpenFile { descriptor: descriptor.map_err(failed("create", path))?, size: 0, path: path.to_owned() })
}

impl tables::GuestRows for Rows {
    fn new(store: api::StoreBorrow<'_>) -> Self {
        Self(Ok(Gathered { directory: store.get::<Store>().directory.clone(), ..Gathered::default() }).into())
    }

    /// After a failure the rows have a gap, so they can only fail again.
    fn add(&self, piece: tables::Piece) -> Result<(), api::Error> {
        let mut gathered = self.0.borrow_mut();
        let added = gathered.as_mut().map_err(|error| error.clone()).and_then(|gathered| gathered.add(piece));
        Ok(added.inspect_err(|error| *gathered = Err(error.clone()))?)
    }
}

fn pieces_of_file(path: &str) -> Result<impl Iterator<Item = Result<Vec<u8>>> + use<>> {
    let (file, mut start) = (txnstore::files::Volume::open(&Preopened::new(), path)?, 0);
    Ok(iter::from_fn(move || {
        let piece = file.read(Part::Range(start..start + READ_AT_ONCE)).map(|(_, bytes)| Vec::from(bytes));
        start += READ_AT_ONCE;
        Some(piece).filter(|piece| !piece.as_ref().is_ok_and(Vec::is_empty))
    }))
}

/// JSON needs the table, whose types tell what its values stand for.
pub fn read(data: tables::Data, target: Target<'_>, options: RowOptions) -> Result<Data<'static>> {
    let of_json = |pieces: Box<dyn Iterator<Item = Result<Vec<u8>>>>, is_stream| {
        let chunks = pieces.map(|piece| json::parse_rows(&String::from_utf8_lossy(&piece?)));
        rows::read(chunks, RowOptions { is_stream, ..options }, &target.table_for_write()?)
    };
    Ok(into_data(match data {
        tables::Data::Json(text) => of_json(Box::new(iter::once(Ok(text.into_bytes()))), false)?,
        tables::Data::Arrow(bytes) => ipc::read(iter::once(Ok(bytes)))?,
        tables::Data::ArrowFile(path) => ipc::read(pieces_of_file(&path)?)?,
        tables::Data::Pieces(rows) => match rows.into_inner::<Rows>().0.into_inner()? {
            gathered if gathered.is_json || gathered.pieces.is_empty() => {
                of_json(Box::new(gathered.into_pieces()), true)?
            }
            gathered => ipc::read(gathered.into_pieces())?,
        },
    }))
}

/// For rows that came among a call's arguments.
pub fn of_list(list: Given, target: Target<'_>, options: RowOptions) -> Result<Data<'static>> {
    rows::read(iter::once(json::rows_of(list)), options, &target.table_for_write()?).map(into_data)
}

fn into_data((schema, batches): Stream<'static>) -> Data<'static> {
    let batches = batches.map(|batch| batch.map_err(|error| ArrowError::ExternalError(error.into())));
    Data::stream(RecordBatchIterator::new(batches, schema))
}
