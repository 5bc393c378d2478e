//! Decoding the MessagePack that `rmp_serde` writes.
//!
//! Its own decoder offers every type every form of value, which costs the browser a tenth of its module. This one
//! goes by the type, and can pass over the figures of the columns that a reader does not want.

use std::collections::BTreeSet;

use rmp::Marker;
use serde::de::value::{BorrowedStrDeserializer, Error};
use serde::de::{
    DeserializeOwned, DeserializeSeed, Deserializer, EnumAccess, Error as _, MapAccess, SeqAccess, VariantAccess,
    Visitor,
};

use crate::records::BY_COLUMN;

/// Far more than any record has, and few enough for the stack.
const MOST_DEPTH: usize = 256;

const FEW_COLUMNS: usize = 4;

/// `columns` are the keys of the figures to decode; None for all.
pub(crate) fn decode<T: DeserializeOwned>(bytes: &[u8], columns: Option<&BTreeSet<String>>) -> Result<T, Error> {
    T::deserialize(&mut Decoder { rest: bytes, columns, depth: 0 })
}

struct Decoder<'a> {
    rest: &'a [u8],
    columns: Option<&'a BTreeSet<String>>,
    depth: usize,
}

/// A value, or the start of one that holds so many items.
enum Head<'a> {
    Nil,
    Boolean(bool),
    Unsigned(u64),
    Signed(i64),
    Float(f64),
    Text(&'a [u8]),
    Bytes(&'a [u8]),
    Array(usize),
    Map(usize),
}

#[cold]
fn expected(what: &str) -> Error {
    Error::custom(format_args!("expected {what}"))
}

fn utf8(text: &[u8]) -> Result<&str, Error> {
    str::from_utf8(text).map_err(|_| expected("UTF-8"))
}

impl<'a> Decoder<'a> {
    fn take(&mut self, count: usize) -> Result<&'a [u8], Error> {
        self.rest.split_off(..count).ok_or_else(|| expected("more bytes"))
    }

    fn number(&mut self, bytes: usize) -> Result<u64, Error> {
        Ok(self.take(bytes)?.iter().fold(0, |number, byte| number << 8 | u64::from(*byte)))
    }

    /// What follows a length of so many bytes.
    fn sized(&mut self, bytes: usize) -> Result<&'a [u8], Error> {
        self.number(bytes).and_then(|length| self.take(length as usize))
    }

    fn head(&mut self) -> Result<Head<'a>, Error> {
        Ok(match Marker::from_u8(self.take(1)?[0]) {
            Marker::Null => Head::Nil,
            Marker::True => Head::Boolean(true),
            Marker::False => Head::Boolean(false),
            Marker::FixPos(number) => Head::Unsigned(number.into()),
            Marker::U8 => Head::Unsigned(self.number(1)?),
            Marker::U16 => Head::Unsigned(self.number(2)?),
            Marker::U32 => Head::Unsigned(self.number(4)?),
            Marker::U64 => Head::Unsigned(self.number(8)?),
            Marker::FixNeg(number) => Head::Signed(number.into()),
            Marker::I8 => Head::Signed((self.number(1)? as i8).into()),
            Marker::I16 => Head::Signed((self.number(2)? as i16).into()),
            Marker::I32 => Head::Signed((self.number(4)? as i32).into()),
            Marker::I64 => Head::Signed(self.number(8)? as i64),
            Marker::F32 => Head::Float(f32::from_bits(self.number(4)? as u32).into()),
            Marker::F64 => Head::Float(f64::from_bits(self.number(8)?)),
            Marker::FixStr(length) => Head::Text(self.take(length.into())?),
            Marker::Str8 => Head::Text(self.sized(1)?),
            Marker::Str16 => Head::Text(self.sized(2)?),
            Marker::Str32 => Head::Text(self.sized(4)?),
            Marker::Bin8 => Head::Bytes(self.sized(1)?),
            Marker::Bin16 => Head::Bytes(self.sized(2)?),
            Marker::Bin32 => Head::Bytes(self.sized(4)?),
            Marker::FixArray(count) => Head::Array(count.into()),
            Marker::Array16 => Head::Array(self.number(2)? as usize),
            Marker::Array32 => Head::Array(self.number(4)? as usize),
            Marker::FixMap(count) => Head::Map(count.into()),
            Marker::Map16 => Head::Map(self.number(2)? as usize),
            Marker::Map32 => Head::Map(self.number(4)? as usize),
            _ => return Err(expected("no extension")),
        })
    }

    fn skip(&mut self) -> Result<(), Error> {
        let mut left = 1usize;
        while left > 0 {
            // Most figures are a small count, nil or a boolean, which is one byte.
            if let [0..=0x7f | 0xc0 | 0xc2 | 0xc3, rest @ ..] = self.rest {
                (self.rest, left) = (rest, left - 1);
                continue;
            }
            let inside = match self.head()? {
                Head::Array(count) => count,
                Head::Map(count) => count.saturating_mul(2),
                _ => 0,
            };
            left = (left - 1).saturating_add(inside);
        }
        Ok(())
    }

    fn unsigned(&mut self) -> Result<u64, Error> {
        let Head::Unsigned(number) = self.head()? else { return Err(expected("a count")) };
        Ok(number)
    }

    fn text(&mut self) -> Result<&'a str, Error> {
        let Head::Text(text) = self.head()? else { return Err(expected("text")) };
        utf8(text)
    }

    fn array(&mut self) -> Result<Items<'_, 'a>, Error> {
        let Head::Array(count) = self.head()? else { return Err(expected("an array")) };
        self.items(count)
    }

    fn map(&mut self) -> Result<Items<'_, 'a>, Error> {
        let Head::Map(count) = self.head()? else { return Err(expected("a map")) };
        self.items(count)
    }

    fn items(&mut self, left: usize) -> Result<Items<'_, 'a>, Error> {
        self.depth += 1;
        if self.depth > MOST_DEPTH {
            Err(expected("less nesting"))
        } else {
            Ok(Items { decoder: self, left, keys: None })
        }
    }
}

struct Items<'d, 'a> {
    decoder: &'d mut Decoder<'a>,
    left: usize,
    /// Entries with other keys are passed over.
    keys: Option<&'a BTreeSet<String>>,
}

impl Items<'_, '_> {
    fn visit<T>(mut self, visit: impl FnOnce(&mut Self) -> Result<T, Error>) -> Result<T, Error> {
        let value = visit(&mut self)?;
        self.decoder.depth -= 1;
        if self.left == 0 { Ok(value) } else { Err(expected("fewer items")) }
    }

    fn has_next(&mut self) -> Result<bool, Error> {
        while self.left > 0 {
            self.left -= 1;
            let (Some(keys), start) = (self.keys, self.decoder.rest) else { return Ok(true) };
            let Head::Text(key) = self.decoder.head()? else { return Err(expected("text")) };
            let is_wanted = match keys.len() {
                // Most keys then differ by their length alone.
                ..=FEW_COLUMNS => keys.iter().any(|wanted| wanted.as_bytes() == key),
                _ => keys.contains(utf8(key)?),
            };
            if is_wanted {
                self.decoder.rest = start;
                return Ok(true);
            }
            self.decoder.skip()?;
        }
        Ok(false)
    }
}

impl<'a> SeqAccess<'a> for Items<'_, 'a> {
    type Error = Error;

    fn next_element_seed<S: DeserializeSeed<'a>>(&mut self, seed: S) -> Result<Option<S::Value>, Error> {
        if self.has_next()? { seed.deserialize(&mut *self.decoder).map(Some) } else { Ok(None) }
    }

    fn size_hint(&self) -> Option<usize> {
        Some(self.left.min(self.decoder.rest.len()))
    }
}

impl<'a> MapAccess<'a> for Items<'_, 'a> {
    type Error = Error;

    fn next_key_seed<S: DeserializeSeed<'a>>(&mut self, seed: S) -> Result<Option<S::Value>, Error> {
        self.next_element_seed(seed)
    }

    fn next_value_seed<S: DeserializeSeed<'a>>(&mut self, seed: S) -> Result<S::Value, Error> {
        seed.deserialize(&mut *self.decoder)
    }
}

struct Variant<'d, 'a> {
    decoder: &'d mut Decoder<'a>,
    name: &'a str,
    holds: bool,
}

impl<'d, 'a> Variant<'d, 'a> {
    fn content(self) -> Result<&'d mut Decoder<'a>, Error> {
        if self.holds { Ok(self.decoder) } else { Err(expected("what a variant holds")) }
    }
}

impl<'a> EnumAccess<'a> for Variant<'_, 'a> {
    type Error = Error;
    type Variant = Self;

    fn variant_seed<S: DeserializeSeed<'a>>(self, seed: S) -> Result<(S::Value, Self), Error> {
        Ok((seed.deserialize(BorrowedStrDeserializer::new(self.name))?, self))
    }
}

impl<'a> VariantAccess<'a> for Variant<'_, 'a> {
    type Error = Error;

    fn unit_variant(self) -> Result<(), Error> {
        if self.holds { Err(expected("a variant that holds nothing")) } else { Ok(()) }
    }

    fn newtype_variant_seed<S: DeserializeSeed<'a>>(self, seed: S) -> Result<S::Value, Error> {
        seed.deserialize(self.content()?)
    }

    fn tuple_variant<V: Visitor<'a>>(self, _: usize, visitor: V) -> Result<V::Value, Error> {
        self.content()?.deserialize_seq(visitor)
    }

    fn struct_variant<V: Visitor<'a>>(self, _: &[&str], visitor: V) -> Result<V::Value, Error> {
        self.content()?.deserialize_seq(visitor)
    }
}

macro_rules! as_method {
    ($target:ident: $($method:ident($($type:ty),*))*) => {$(
        fn $method<V: Visitor<'a>>(self, $(_: $type,)* visitor: V) -> Result<V::Value, Error> {
            self.$target(visitor)
        }
    )*};
}

impl<'a> Deserializer<'a> for &mut Decoder<'a> {
    type Error = Error;

    fn is_human_readable(&self) -> bool {
        false
    }

    fn deserialize_any<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value, Error> {
        match self.head()? {
            Head::Nil => visitor.visit_unit(),
            Head::Boolean(value) => visitor.visit_bool(value),
            Head::Unsigned(number) => visitor.visit_u64(number),
            Head::Signed(number) => visitor.visit_i64(number),
            Head::Float(number) => visitor.visit_f64(number),
            Head::Text(text) => visitor.visit_borrowed_str(utf8(text)?),
            Head::Bytes(bytes) => visitor.visit_borrowed_bytes(bytes),
            Head::Array(count) => self.items(count)?.visit(|items| visitor.visit_seq(items)),
            Head::Map(count) => self.items(count)?.visit(|entries| visitor.visit_map(entries)),
        }
    }

    fn deserialize_u64<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_u64(self.unsigned()?)
    }

    fn deserialize_str<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_borrowed_str(self.text()?)
    }

    fn deserialize_seq<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value, Error> {
        self.array()?.visit(|items| visitor.visit_seq(items))
    }

    fn deserialize_map<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value, Error> {
        self.map()?.visit(|entries| visitor.visit_map(entries))
    }

    fn deserialize_option<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value, Error> {
        let Some(rest) = self.rest.strip_prefix(&[Marker::Null.to_u8()]) else { return visitor.visit_some(self) };
        self.rest = rest;
        visitor.visit_none()
    }

    fn deserialize_newtype_struct<V: Visitor<'a>>(self, name: &str, visitor: V) -> Result<V::Value, Error> {
        if name != BY_COLUMN {
            return visitor.visit_newtype_struct(self);
        }
        let keys = self.columns;
        Items { keys, ..self.map()? }.visit(|entries| visitor.visit_map(entries))
    }

    /// A variant is its name, or a map from that to what it holds.
    fn deserialize_enum<V: Visitor<'a>>(self, _: &str, _: &[&str], visitor: V) -> Result<V::Value, Error> {
        let (name, holds) = match self.head()? {
            Head::Text(name) => (utf8(name)?, false),
            Head::Map(1) => (self.text()?, true),
            _ => return Err(expected("a variant")),
        };
        self.items(0)?.visit(|Items { decoder, .. }| visitor.visit_enum(Variant { decoder, name, holds }))
    }

    fn deserialize_ignored_any<V: Visitor<'a>>(self, visitor: V) -> Result<V::Value, Error> {
        self.skip().and_then(|()| visitor.visit_unit())
    }

    as_method!(deserialize_u64: deserialize_u8() deserialize_u16() deserialize_u32());
    as_method!(deserialize_str: deserialize_string() deserialize_identifier());
    as_method!(deserialize_seq: deserialize_tuple(usize) deserialize_tuple_struct(&str, usize) deserialize_struct(&str, &[&str]));

    serde::forward_to_deserialize_any! {
        <V: Visitor<'a>>
        bool i8 i16 i32 i64 f32 f64 char bytes byte_buf unit unit_struct
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use serde::{Deserialize, Serialize};

    use super::*;
    use crate::values::Value;

    #[derive(Debug, PartialEq, Serialize, Deserialize)]
    enum Shape {
        Unit,
        One(Option<i64>),
        Pair(u16, f64),
        Named { texts: BTreeMap<String, bool>, values: Vec<Value> },
        Nested(Box<Shape>),
    }

    /// Each size of number, text, array and map has a marker of its own.
    fn shapes() -> Vec<Shape> {
        let mut shapes = vec![Shape::Unit, Shape::One(None), Shape::Pair(u16::MAX, -0.5)];
        shapes.extend((0..64).flat_map(|bits| [i64::MAX >> bits, i64::MIN >> bits].map(|n| Shape::One(Some(n)))));
        for size in [0, 15, 16, 32, 256, 1 << 16] {
            let mut values = vec![Value::Binary(vec![7; size]), Value::String("x".repeat(size)), Value::Date(-1)];
            values.resize(size + 3, Value::Integer(u64::MAX.into()));
            shapes.push(Shape::Named { texts: (0..size).map(|n| (n.to_string(), n % 2 == 0)).collect(), values });
        }
        shapes
    }

    #[test]
    fn it_reads_and_skips_all_that_is_written_and_nothing_shorter() {
        for shape in shapes() {
            let bytes = rmp_serde::to_vec(&(&shape, 9)).unwrap();
            assert_eq!(decode::<(serde::de::IgnoredAny, u8)>(&bytes, None).unwrap().1, 9);
            assert!(decode::<(Shape, u8)>(&bytes[..bytes.len() - 1], None).is_err());
            assert!(decode::<(Shape,)>(&bytes, None).is_err());
            assert_eq!(decode(&bytes, None), Ok((shape, 9u8)));
        }
    }

    #[test]
    fn deep_nesting_is_refused() {
        let bytes = b"\x81\xa6Nested".repeat(100_000);
        assert_eq!(decode::<Shape>(&bytes, None), Err(expected("less nesting")));
    }
}
