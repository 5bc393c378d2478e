//! Plain JavaScript rows to and from Arrow. Whether a value fits its column is the warehouse's to say.

mod given;
mod incoming;
mod outgoing;

pub use self::given::filter;
pub use self::incoming::{RowOptions, read};
pub use self::outgoing::Reader;
