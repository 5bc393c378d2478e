//! Typed values, to and from their bytes.

use std::collections::BTreeMap;

use txnstore::limits;

use super::scan::{Scanner, length};
use super::{Decoded, Malformed, tag};

const CUT: Malformed = Malformed("it ends too soon");

/// An empty struct is one byte on the wire and hundreds in memory, so decoding gets an allowance.
const ALLOWANCE_PER_BYTE: usize = 8;
const LEAST_ALLOWANCE: usize = 16 << 20;

/// A longer list grows as its items are read.
const RESERVED_ITEMS: usize = 1024;

pub trait Wire: Default {
    const TAG: u8;

    fn read(input: &mut Reader) -> Decoded<Self>;

    fn write(&self, out: &mut Vec<u8>);

    /// Whether a struct's field that holds it is written at all.
    fn is_set(&self) -> bool {
        true
    }
}

pub fn write_field<T: Wire>(out: &mut Vec<u8>, id: i16, value: &T) {
    if value.is_set() {
        out.push(T::TAG);
        id.write(out);
        value.write(out);
    }
}

pub struct Reader<'a> {
    rest: &'a [u8],
    allowance: usize,
}

impl<'a> Reader<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        Self { rest: bytes, allowance: LEAST_ALLOWANCE + ALLOWANCE_PER_BYTE * bytes.len() }
    }

    /// The id and type of a struct's next field, unless the struct has ended.
    pub fn field(&mut self) -> Decoded<Option<(i16, u8)>> {
        match self.array()? {
            [tag::STOP] => Ok(None),
            [tag] => Ok(Some((i16::read(self)?, tag))),
        }
    }

    /// Gives the bytes of the value that it passes over.
    pub fn skip(&mut self, tag: u8) -> Decoded<&'a [u8]> {
        let end = Scanner::new(tag, 0).advance(self.rest, self.rest.len())?;
        self.take(end.ok_or(CUT)?)
    }

    fn take(&mut self, count: usize) -> Decoded<&'a [u8]> {
        self.rest.split_off(..count).ok_or(CUT)
    }

    fn array<const N: usize>(&mut self) -> Decoded<[u8; N]> {
        self.take(N)?.try_into().map_err(|_| CUT)
    }

    fn sized(&mut self) -> Decoded<&'a [u8]> {
        let count = length(self.array()?)?;
        if count > limits::LONGEST_TEXT_BYTES {
            Err(Malformed("it holds a text that is too long"))
        } else {
            self.take(count)
        }
    }

    /// Reads the head of a container whose items have these types and take this much memory each.
    fn count<const N: usize>(&mut self, tags: [u8; N], item_bytes: usize) -> Decoded<usize> {
        let (found, count) = (self.array::<N>()?, length(self.array()?)?);
        if count > 0 && found != tags {
            return Err(Malformed("a list or a map holds items of the wrong type"));
        }
        let left = self.allowance.checked_sub(count.saturating_mul(item_bytes));
        self.allowance = left.ok_or(Malformed("it holds too many items for its size"))?;
        Ok(count)
    }
}

fn item<T: Wire>(input: &mut Reader) -> Decoded<T> {
    txnstore::allowance::check().map_err(|_| Malformed("it takes too much memory"))?;
    T::read(input)
}

fn write_length(length: usize, out: &mut Vec<u8>) {
    (length as i32).write(out);
}

macro_rules! numbers {
    ($($type:ty = $tag:ident),*) => {$(
        impl Wire for $type {
            const TAG: u8 = tag::$tag;

            fn read(input: &mut Reader) -> Decoded<Self> {
                input.array().map(Self::from_be_bytes)
            }

            fn write(&self, out: &mut Vec<u8>) {
                out.extend(self.to_be_bytes());
            }
        }
    )*};
}

numbers!(i16 = I16, i32 = I32, i64 = I64, f64 = DOUBLE);

impl Wire for bool {
    const TAG: u8 = tag::BOOL;

    fn read(input: &mut Reader) -> Decoded<Self> {
        Ok(input.array()? != [0])
    }

    fn write(&self, out: &mut Vec<u8>) {
        out.push(u8::from(*self));
    }
}

impl Wire for String {
    const TAG: u8 = tag::STRING;

    fn read(input: &mut Reader) -> Decoded<Self> {
        str::from_utf8(input.sized()?).map(str::to_owned).map_err(|_| Malformed("it holds text that is not UTF-8"))
    }

    fn write(&self, out: &mut Vec<u8>) {
        write_length(self.len(), out);
        out.extend(self.as_bytes());
    }
}

#[derive(Clone, Debug, Default)]
pub struct Bytes(pub Vec<u8>);

impl Wire for Bytes {
    const TAG: u8 = tag::STRING;

    fn read(input: &mut Reader) -> Decoded<Self> {
        Ok(Self(input.sized()?.to_vec()))
    }

    fn write(&self, out: &mut Vec<u8>) {
        write_length(self.0.len(), out);
        out.extend(&self.0);
    }
}

/// A struct that is passed on unread: the bytes of its fields. By default it has none.
#[derive(Clone, Debug, Default)]
pub struct Opaque(Vec<u8>);

impl Wire for Opaque {
    const TAG: u8 = tag::STRUCT;

    fn read(input: &mut Reader) -> Decoded<Self> {
        Ok(Self(input.skip(tag::STRUCT)?.split_last().ok_or(CUT)?.1.to_vec()))
    }

    fn write(&self, out: &mut Vec<u8>) {
        out.extend(&self.0);
        out.push(tag::STOP);
    }
}

/// The result of a call that has none.
impl Wire for () {
    const TAG: u8 = tag::STOP;

    fn read(_: &mut Reader) -> Decoded<Self> {
        Ok(())
    }

    fn write(&self, _: &mut Vec<u8>) {}

    fn is_set(&self) -> bool {
        false
    }
}

impl<T: Wire> Wire for Option<T> {
    const TAG: u8 = T::TAG;

    fn read(input: &mut Reader) -> Decoded<Self> {
        T::read(input).map(Some)
    }

    fn write(&self, out: &mut Vec<u8>) {
        self.iter().for_each(|value| value.write(out));
    }

    fn is_set(&self) -> bool {
        self.is_some()
    }
}

impl<T: Wire> Wire for Vec<T> {
    const TAG: u8 = tag::LIST;

    fn read(input: &mut Reader) -> Decoded<Self> {
        let count = input.count([T::TAG], size_of::<T>())?;
        let mut items = Self::with_capacity(count.min(RESERVED_ITEMS));
        for _ in 0..count {
            items.push(item(input)?);
        }
        Ok(items)
    }

    fn write(&self, out: &mut Vec<u8>) {
        out.push(T::TAG);
        write_length(self.len(), out);
        self.iter().for_each(|item| item.write(out));
    }
}

#[derive(Clone, Debug, Default)]
pub struct Set<T>(pub Vec<T>);

impl<T: Wire> Wire for Set<T> {
    const TAG: u8 = tag::SET;

    fn read(input: &mut Reader) -> Decoded<Self> {
        Vec::read(input).map(Self)
    }

    fn write(&self, out: &mut Vec<u8>) {
        self.0.write(out);
    }
}

impl<K: Wire + Ord, V: Wire> Wire for BTreeMap<K, V> {
    const TAG: u8 = tag::MAP;

    fn read(input: &mut Reader) -> Decoded<Self> {
        let count = input.count([K::TAG, V::TAG], 2 * size_of::<(K, V)>())?;
        (0..count).map(|_| Ok((K::read(input)?, item(input)?))).collect()
    }

    fn write(&self, out: &mut Vec<u8>) {
        out.extend([K::TAG, V::TAG]);
        write_length(self.len(), out);
        for (key, value) in self {
            key.write(out);
            value.write(out);
        }
    }
}
