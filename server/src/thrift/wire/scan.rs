//! Finds where a value ends. An unframed message tells its length in no other way.

use super::{Decoded, Malformed, tag};

/// Thrift's own libraries stop at the same depth.
const DEPTH: usize = 64;
pub(super) const TOO_LONG: Malformed = Malformed("it is too long");

/// It can be stopped at any byte and go on when more have come, so each is looked at once.
pub(super) struct Scanner {
    at: usize,
    open: Vec<Open>,
}

enum Open {
    Struct,
    /// Values whose types alternate, as a map's do.
    Values {
        tags: [u8; 2],
        left: usize,
    },
}

/// The fewest bytes that a value of this type takes.
fn least_bytes(tag: u8) -> Decoded<usize> {
    Ok(match tag {
        tag::BOOL | tag::BYTE | tag::STRUCT => 1,
        tag::I16 => 2,
        tag::I32 | tag::STRING => 4,
        tag::SET | tag::LIST => 5,
        tag::MAP => 6,
        tag::DOUBLE | tag::I64 => 8,
        tag::UUID => 16,
        _ => return Err(Malformed("it holds an unknown type")),
    })
}

pub(super) fn length(bytes: [u8; 4]) -> Decoded<usize> {
    i32::from_be_bytes(bytes).try_into().map_err(|_| Malformed("it holds a negative length"))
}

impl Scanner {
    /// For one value of this type, which starts at this offset.
    pub fn new(tag: u8, at: usize) -> Self {
        Self { at, open: vec![Open::Values { tags: [tag; 2], left: 1 }] }
    }

    /// The value's end, once `bytes` reach it. Fails as soon as it is certain to lie past `limit`.
    pub fn advance(&mut self, bytes: &[u8], limit: usize) -> Decoded<Option<usize>> {
        while let Some(open) = self.open.last() {
            let (tag, start) = match (open, bytes.get(self.at)) {
                (Open::Values { left: 0, .. }, _) => (None, self.at),
                (Open::Values { tags, left }, _) => (Some(tags[left % 2]), self.at),
                (Open::Struct, Some(&tag::STOP)) => (None, self.at + 1),
                (Open::Struct, Some(tag)) => (Some(*tag), self.at + 3),
                (Open::Struct, None) => return if self.at < limit { Ok(None) } else { Err(TOO_LONG) },
            };
            let Some(tag) = tag else {
                self.at = start;
                self.open.pop();
                continue;
            };
            if !self.enter(tag, start, bytes, limit)? {
                return Ok(None);
            }
        }
        if self.at > limit { Err(TOO_LONG) } else { Ok((self.at <= bytes.len()).then_some(self.at)) }
    }

    /// Steps over a plain value or into a container, unless its first bytes have yet to come.
    fn enter(&mut self, tag: u8, start: usize, bytes: &[u8], limit: usize) -> Decoded<bool> {
        let end = start + least_bytes(tag)?;
        if end > limit {
            return Err(TOO_LONG);
        }
        let Some(head) = bytes.get(start..end) else { return Ok(false) };
        let (at, inside) = match (tag, head) {
            (tag::STRUCT, _) => (start, Some(Open::Struct)),
            (tag::STRING, &[a, b, c, d]) => (end.saturating_add(length([a, b, c, d])?), None),
            (tag::SET | tag::LIST, &[item, a, b, c, d]) => {
                (end, Some(Open::Values { tags: [item; 2], left: length([a, b, c, d])? }))
            }
            (tag::MAP, &[key, value, a, b, c, d]) => {
                (end, Some(Open::Values { tags: [key, value], left: 2 * length([a, b, c, d])? }))
            }
            _ => (end, None),
        };
        let promised = match inside {
            Some(Open::Values { tags: [first, second], left: left @ 1.. }) => {
                left.saturating_mul(least_bytes(first)? + least_bytes(second)?) / 2
            }
            _ => 0,
        };
        if at.saturating_add(promised) > limit {
            return Err(TOO_LONG);
        }
        if let Some(Open::Values { left, .. }) = self.open.last_mut() {
            *left -= 1;
        }
        self.at = at;
        self.open.extend(inside);
        if self.open.len() > DEPTH + 1 { Err(Malformed("it is nested too deeply")) } else { Ok(true) }
    }
}
