//! Reading JSON text straight into typed values. A tree of it would take up to a hundred times the text's size.
//!
//! `serde_json` has checked the syntax, and reads each string and number. This only steps over the punctuation.

use serde::de::value::MapAccessDeserializer;
use serde::de::{DeserializeOwned, DeserializeSeed, Error as _, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::Value as Json;

use super::reading::{Fault, Reader, Source, located};
use crate::error::{Error, Result};
use crate::operations::{Call, Request, Response, json};
use crate::{allowance, limits};

/// JSON whose syntax is sound.
pub struct JsonText(Vec<u8>);

impl JsonText {
    /// Text that a user gave. No text at all is null.
    pub fn new(text: Vec<u8>) -> Result<Self> {
        json::checked(text).map(Self)
    }

    /// As the arguments of a call, and within the limits of those.
    pub fn arguments<T: DeserializeOwned>(&self) -> Result<T> {
        Cursor::new(&self.0, Role::Arguments).read()
    }

    /// Whether it is a mapping.
    pub fn is_object(&self) -> bool {
        self.0.trim_ascii().starts_with(b"{")
    }

    /// As [`Call::from_json`].
    pub fn call(&self, name: &str) -> Result<Call> {
        let text: &[u8] = match self.0.trim_ascii() {
            b"null" => b"{}",
            text if self.is_object() => text,
            _ => return Err(Error::invalid("the arguments of an operation must be a mapping of names to values")),
        };
        let mut cursor = Cursor::new(text, Role::Call);
        let request = Request::read(name, &mut cursor)?;
        limits::check_optional_text("request_id", cursor.request_id.as_deref())?;
        Ok(Call { request_id: cursor.request_id, ..request.into() })
    }
}

impl Response {
    /// The response of the operation of this name, from the text that a server sent.
    pub fn from_text(name: &str, text: &[u8]) -> Result<Self> {
        json::check_syntax(text, usize::MAX)?;
        Self::read(name, &mut Cursor::new(text, Role::Result))
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Role {
    /// Arguments, among which one that is null was left out, and a `request_id` travels.
    Call,
    Arguments,
    /// It is as long as the store makes it.
    Result,
}

struct Cursor<'a> {
    rest: &'a [u8],
    role: Role,
    /// A rule may take a text apart into many times its size.
    longest_text: usize,
    request_id: Option<String>,
    /// Why reading stopped, where that is not a value's misfit.
    refusal: Option<Error>,
}

impl Source for &mut Cursor<'_> {
    fn read<T: DeserializeOwned>(self) -> Result<T> {
        let read = serde_path_to_error::deserialize(&mut *self).map_err(located);
        read.map_err(|error| match self.refusal.take() {
            Some(refusal) => {
                let located = Error::new(refusal.kind(), error.message());
                refusal.context().iter().fold(located, |error, (key, value)| error.with(key, value))
            }
            None => error,
        })
    }
}

impl<'a> Cursor<'a> {
    fn new(text: &'a [u8], role: Role) -> Self {
        let longest_text = if role == Role::Result { usize::MAX } else { limits::LONGEST_TEXT_BYTES };
        Self { rest: text, role, longest_text, request_id: None, refusal: None }
    }

    fn peek(&mut self) -> Option<u8> {
        self.rest = self.rest.trim_ascii_start();
        self.rest.first().copied()
    }

    /// Steps over these bytes if they come next.
    fn skip(&mut self, expected: &[u8]) -> bool {
        let rest = self.rest.trim_ascii_start().strip_prefix(expected);
        self.rest = rest.unwrap_or(self.rest);
        rest.is_some()
    }

    fn require(&mut self, checked: Result<()>) -> Result<(), Fault> {
        checked.map_err(|refusal| Fault::custom(self.refusal.insert(refusal)))
    }

    fn scalar(&mut self) -> Result<Json, Fault> {
        let mut values = serde_json::Deserializer::from_slice(self.rest).into_iter();
        let value = values.next().transpose().map_err(Fault::custom)?.unwrap_or_default();
        self.rest = &self.rest[values.byte_offset()..];
        if let Json::String(text) = &value {
            self.require(limits::check_text("the text", text, self.longest_text))?;
        }
        Ok(value)
    }

    /// Hands `visit` the items of the list or the mapping that comes next, which it must read to the end.
    fn items<T>(
        &mut self,
        most: usize,
        visit: impl FnOnce(&mut Items<'_, 'a>) -> Result<T, Fault>,
    ) -> Result<T, Fault> {
        let closing = if self.peek() == Some(b'[') { b']' } else { b'}' };
        self.rest = &self.rest[1..];
        let is_call = self.role == Role::Call;
        if is_call {
            self.role = Role::Arguments;
        }
        let mut items = Items { cursor: self, closing, count: 0, most, is_call };
        let value = visit(&mut items)?;
        if self.skip(&[closing]) { Ok(value) } else { Err(Fault::custom("it has too many items")) }
    }
}

struct Items<'c, 'a> {
    cursor: &'c mut Cursor<'a>,
    closing: u8,
    count: usize,
    most: usize,
    is_call: bool,
}

impl Items<'_, '_> {
    fn has_next(&mut self) -> Result<bool, Fault> {
        self.cursor.skip(b",");
        if self.cursor.peek() == Some(self.closing) {
            return Ok(false);
        }
        self.count += 1;
        self.cursor.require(limits::check_items(self.count, self.most).and_then(|()| allowance::check()))?;
        Ok(true)
    }

    fn key(&mut self) -> Result<Option<Json>, Fault> {
        while self.has_next()? {
            let key = self.cursor.scalar()?;
            self.cursor.skip(b":");
            if self.is_call && key == "request_id" {
                let id = Option::deserialize(&mut *self.cursor);
                self.cursor.request_id = id.map_err(|fault| Fault::custom(format!("request_id: {fault}")))?;
            } else if !(self.is_call && self.cursor.skip(b"null")) {
                return Ok(Some(key));
            }
        }
        Ok(None)
    }
}

impl<'de> SeqAccess<'de> for Items<'_, '_> {
    type Error = Fault;

    fn next_element_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>, Fault> {
        if self.has_next()? { seed.deserialize(&mut *self.cursor).map(Some) } else { Ok(None) }
    }
}

impl<'de> MapAccess<'de> for Items<'_, '_> {
    type Error = Fault;

    fn next_key_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>, Fault> {
        self.key()?.map(|key| seed.deserialize(Reader(key))).transpose()
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, Fault> {
        seed.deserialize(&mut *self.cursor)
    }
}

/// Whatever is no list or mapping is left to [`Reader`], so that both read alike.
impl<'de> Deserializer<'de> for &mut Cursor<'_> {
    type Error = Fault;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
        match self.peek() {
            Some(b'[') => self.items(usize::MAX, |items| visitor.visit_seq(items)),
            Some(b'{') => self.items(usize::MAX, |entries| visitor.visit_map(entries)),
            _ => Reader(self.scalar()?).deserialize_any(visitor),
        }
    }

    /// A list inside a statistic's value does not come this way, and may be longer.
    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
        match self.peek() {
            Some(b'[') if self.role != Role::Result => self.items(limits::ITEMS, |items| visitor.visit_seq(items)),
            _ => self.deserialize_any(visitor),
        }
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Fault> {
        if self.skip(b"null") { visitor.visit_none() } else { visitor.visit_some(self) }
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(self, _: &str, visitor: V) -> Result<V::Value, Fault> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_struct<V: Visitor<'de>>(self, name: &str, _: &[&str], visitor: V) -> Result<V::Value, Fault> {
        match self.peek() {
            // A bound may be as long as a column's value, and is then merely unknown.
            Some(b'{') if name == "ColumnFigures" => {
                let longest_text = std::mem::replace(&mut self.longest_text, usize::MAX);
                let figures = self.items(usize::MAX, |entries| visitor.visit_map(entries));
                self.longest_text = longest_text;
                figures
            }
            Some(b'{') => self.items(usize::MAX, |entries| visitor.visit_map(entries)),
            Some(b'[') => Reader(Json::Array(Vec::new())).refuse_as_struct(),
            _ => Reader(self.scalar()?).refuse_as_struct(),
        }
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        name: &'static str,
        words: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Fault> {
        match self.peek() {
            Some(b'{') => self.items(usize::MAX, |entry| visitor.visit_enum(MapAccessDeserializer::new(entry))),
            Some(b'[') => Reader(Json::Array(Vec::new())).deserialize_enum(name, words, visitor),
            _ => Reader(self.scalar()?).deserialize_enum(name, words, visitor),
        }
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 i128 u8 u16 u32 u64 u128 f32 f64 char str string bytes byte_buf unit unit_struct
        tuple tuple_struct map identifier ignored_any
    }
}
