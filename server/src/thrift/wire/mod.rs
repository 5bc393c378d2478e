//! Thrift's binary protocol, with no I/O and no knowledge of Hive.

mod define;
mod message;
mod scan;
mod values;

pub(super) use self::define::{read_fields, structs};
pub(super) use self::message::{Header, Kind, Splitter};
pub(super) use self::values::{Bytes, Opaque, Reader, Set, Wire, write_field};

/// Why some bytes are not what they should be.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Malformed(pub &'static str);

pub type Decoded<T> = Result<T, Malformed>;

/// The byte that tells a value's type.
pub mod tag {
    pub const STOP: u8 = 0;
    pub const BOOL: u8 = 2;
    pub const BYTE: u8 = 3;
    pub const DOUBLE: u8 = 4;
    pub const I16: u8 = 6;
    pub const I32: u8 = 8;
    pub const I64: u8 = 10;
    pub const STRING: u8 = 11;
    pub const STRUCT: u8 = 12;
    pub const MAP: u8 = 13;
    pub const SET: u8 = 14;
    pub const LIST: u8 = 15;
    pub const UUID: u8 = 16;
}
