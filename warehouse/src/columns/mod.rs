//! Arrow columns: their types, lossless casts, and figures.

#[cfg(test)]
mod agreement;
pub(crate) mod build;
pub(crate) mod cast;
pub(crate) mod check;
pub(crate) mod comparable;
pub(crate) mod distinct;
pub(crate) mod extensions;
pub(crate) mod figures;
pub(crate) mod given;
pub(crate) mod growth;
mod infer;
pub(crate) mod kernels;
pub mod layouts;
pub(crate) mod misfit;
pub(crate) mod nested;
pub(crate) mod rounding;
pub(crate) mod shown;
pub(crate) mod types;
pub(crate) mod values;
pub(crate) mod weight;
pub(crate) mod widen;

use arrow_buffer::{BooleanBuffer, BooleanBufferBuilder};
use arrow_schema::ArrowError;
use txnstore_core::{Error, ErrorKind, quoted};

/// For the Arrow calls that sound data cannot make fail.
pub(crate) fn unexpected(cause: ArrowError) -> Error {
    Error::new(ErrorKind::Internal, cause.to_string())
}

pub fn about_column(name: &str) -> impl Fn(Error) -> Error {
    move |error| error.about(format!("column {}", quoted(name))).with("column", name)
}

/// `bits` has one for each bit that is set in `places`. This puts each in its place.
pub(crate) fn spread(bits: &BooleanBuffer, places: &BooleanBuffer) -> BooleanBuffer {
    let (mut spread, mut next) = (BooleanBufferBuilder::new(places.len()), 0);
    for (start, end) in places.set_slices() {
        spread.append_n(start - spread.len(), false);
        spread.append_buffer(&bits.slice(next, end - start));
        next += end - start;
    }
    spread.append_n(places.len() - spread.len(), false);
    spread.finish()
}
