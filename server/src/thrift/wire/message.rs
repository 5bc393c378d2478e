//! Messages: a header and one struct, with or without a frame's length in front.

use std::ops::Range;

use super::scan::{Scanner, TOO_LONG, length};
use super::{Decoded, Malformed, Wire, tag};

const VERSION: [u8; 3] = [0x80, 0x01, 0x00];
const NAME_BYTES: usize = 256;
const FRAME_BYTES: usize = 4;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Call = 1,
    Reply = 2,
    Exception = 3,
    OneWay = 4,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Header {
    pub name: String,
    pub kind: Kind,
    sequence: i32,
    is_framed: bool,
    /// Where its arguments are. The message ends with them.
    pub body: Range<usize>,
}

/// Cuts a client's bytes into messages.
pub struct Splitter {
    limit: usize,
    scanner: Option<Scanner>,
}

impl Splitter {
    pub fn new(limit: usize) -> Self {
        Self { limit, scanner: None }
    }

    /// The message that `bytes` begin with, once it is whole. Until then, call again with the same bytes and more.
    pub fn first(&mut self, bytes: &[u8]) -> Decoded<Option<Header>> {
        let Some(&word) = bytes.first_chunk::<FRAME_BYTES>() else { return Ok(None) };
        // A length is not negative, and a version is.
        let frame_end = length(word).ok().map(|length| FRAME_BYTES + length);
        let (start, limit) = frame_end.map_or((0, self.limit), |end| (FRAME_BYTES, end));
        let Some(mut header) = header(&bytes[start..], start)? else {
            return if limit > self.limit || bytes.len() >= limit { Err(TOO_LONG) } else { Ok(None) };
        };
        if limit > self.limit {
            return Err(TOO_LONG);
        }
        let scanner = self.scanner.get_or_insert_with(|| Scanner::new(tag::STRUCT, header.body.start));
        let Some(end) = scanner.advance(bytes, limit)? else { return Ok(None) };
        if frame_end.is_some_and(|frame_end| frame_end != end) {
            return Err(Malformed("it does not fill its frame"));
        }
        (self.scanner, header.body.end) = (None, end);
        Ok(Some(header))
    }
}

fn header(bytes: &[u8], offset: usize) -> Decoded<Option<Header>> {
    if bytes.iter().zip(VERSION).any(|(byte, wanted)| *byte != wanted) {
        return Err(Malformed(
            "it is not in the binary protocol; SASL, TLS, HTTP and the compact protocol are not served",
        ));
    }
    let Some((&[_, _, _, kind, a, b, c, d], rest)) = bytes.split_first_chunk() else { return Ok(None) };
    let kind = [Kind::Call, Kind::OneWay].into_iter().find(|known| *known as u8 == kind);
    let (kind, name_bytes) = (kind.ok_or(Malformed("it is not a call"))?, length([a, b, c, d])?);
    if name_bytes > NAME_BYTES {
        return Err(Malformed("its name is too long"));
    }
    let Some(&sequence) = rest.get(name_bytes..).and_then(<[u8]>::first_chunk) else { return Ok(None) };
    let start = offset + 12 + name_bytes;
    Ok(Some(Header {
        name: String::from_utf8_lossy(&rest[..name_bytes]).into_owned(),
        kind,
        sequence: i32::from_be_bytes(sequence),
        is_framed: offset > 0,
        body: start..start,
    }))
}

impl Header {
    /// A message that answers this one, and is framed if it was. `fields` writes those of its struct.
    pub fn answer(&self, kind: Kind, fields: impl FnOnce(&mut Vec<u8>)) -> Vec<u8> {
        let mut out = Vec::with_capacity(128);
        out.resize(if self.is_framed { FRAME_BYTES } else { 0 }, 0);
        out.extend(VERSION);
        out.push(kind as u8);
        self.name.write(&mut out);
        self.sequence.write(&mut out);
        fields(&mut out);
        out.push(tag::STOP);
        if self.is_framed {
            let length = (out.len() - FRAME_BYTES) as u32;
            out[..FRAME_BYTES].copy_from_slice(&length.to_be_bytes());
        }
        out
    }
}
