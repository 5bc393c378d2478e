//! The native side of wasi_rows.py: what the component does with `arrow-file` and `save-arrow`.
//!
//! `rows STORE INPUT OUTPUT` loads an Arrow IPC stream into `bench.flights`, scans the table into
//! another, and prints the milliseconds of each as JSON.

use std::error::Error;
use std::fs::File;
use std::io::{Read, Write};
use std::time::Instant;

use txnstore::arrow_array::RecordBatchIterator;
use txnstore::arrow_schema::ArrowError;
use txnstore::interchange::ipc;
use txnstore::{Data, OpenOptions, Store};

const PIECE_BYTES: usize = 1 << 20;

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [store, input, output] = &arguments[..] else { return Err("usage: rows STORE INPUT OUTPUT".into()) };
    let table = Store::open(store, OpenOptions { exclusive: true, ..Default::default() })?.table("bench.flights")?;

    let (started, input) = (Instant::now(), File::open(input)?);
    let pieces = std::iter::from_fn(|| {
        let mut piece = Vec::with_capacity(PIECE_BYTES);
        let length = (&input).take(PIECE_BYTES as u64).read_to_end(&mut piece).expect("the input can be read");
        (length > 0).then_some(Ok(piece))
    });
    let (schema, batches) = ipc::read(pieces)?;
    let batches = batches.map(|batch| batch.map_err(|error| ArrowError::ExternalError(error.into())));
    table.append(Data::stream(RecordBatchIterator::new(batches, schema)), Default::default())?;
    let load = started.elapsed();

    let (started, mut output) = (Instant::now(), File::create_new(output)?);
    let mut encoder = ipc::Encoder::new(table.scan(Default::default())?.batches()?)?;
    while let piece = encoder.next(PIECE_BYTES)?
        && !piece.is_empty()
    {
        output.write_all(&piece)?;
    }
    println!("[{}, {}]", load.as_secs_f64() * 1e3, started.elapsed().as_secs_f64() * 1e3);
    Ok(())
}
