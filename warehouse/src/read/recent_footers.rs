//! The large footers that were decoded last. A small edit or a look-up would spend a tenth of its time decoding one again.
//!
//! They are found by their bytes, which are read and verified each time, so none can be stale.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use arrow_schema::SchemaRef;
use bytes::Bytes;
use parquet::file::metadata::ParquetMetaData;
use txnstore_core::Result;

pub(super) type Footer = (Arc<ParquetMetaData>, SchemaRef);

const LEAST_BYTES: usize = 16 << 10;
/// Of them all. Decoded, they take about five times as much.
const MOST_BYTES: usize = 2 << 20;

/// Nobody waits for it, since a fork may have left it locked.
static RECENT: Mutex<VecDeque<(Bytes, Footer)>> = Mutex::new(VecDeque::new());

pub(super) fn decoded(bytes: &[u8], decode: impl FnOnce() -> Result<Footer>) -> Result<Footer> {
    if !(LEAST_BYTES..=MOST_BYTES).contains(&bytes.len()) {
        return decode();
    }
    let known = RECENT.try_lock().ok().and_then(|mut recent| {
        let place = recent.iter().position(|(known, _)| known == bytes)?;
        recent.remove(place)
    });
    let (bytes, footer) = match known {
        Some(known) => known,
        None => (Bytes::copy_from_slice(bytes), decode()?),
    };
    if let Ok(mut recent) = RECENT.try_lock() {
        recent.push_front((bytes, footer.clone()));
        let mut held = 0;
        recent.retain(|(bytes, _)| {
            held += bytes.len();
            held <= MOST_BYTES
        });
    }
    Ok(footer)
}
