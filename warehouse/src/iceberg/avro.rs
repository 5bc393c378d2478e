//! The part of Avro that Iceberg's manifests use: its binary values, and a container of one compressed block.

use std::io::Write;

use flate2::Compression;
use flate2::write::DeflateEncoder;
use serde_json::{Value as Json, json};

const MAGIC: &[u8] = b"Obj\x01";

/// Readers look for it only where a block ends, so it need not be random.
const SYNC_MARKER: &[u8; 16] = b"txnstore iceberg";

/// Values one after another, in the order of their schema.
#[derive(Default)]
pub(super) struct Encoder(Vec<u8>);

impl Encoder {
    /// An `int` is written alike.
    pub fn long(&mut self, value: i64) {
        let mut zigzag = ((value << 1) ^ (value >> 63)) as u64;
        while zigzag >= 0x80 {
            self.0.push(zigzag as u8 | 0x80);
            zigzag >>= 7;
        }
        self.0.push(zigzag as u8);
    }

    pub fn count(&mut self, count: u64) {
        self.long(count.try_into().unwrap_or(i64::MAX));
    }

    pub fn bytes(&mut self, bytes: impl AsRef<[u8]>) {
        self.count(bytes.as_ref().len() as u64);
        self.fixed(bytes.as_ref());
    }

    pub fn fixed(&mut self, bytes: &[u8]) {
        self.0.extend_from_slice(bytes);
    }

    pub fn boolean(&mut self, value: bool) {
        self.0.push(value.into());
    }

    /// For a field that [`optional`] declares.
    pub fn optional<T>(&mut self, value: Option<T>, write: impl FnOnce(&mut Self, T)) {
        self.long(value.is_some().into());
        if let Some(value) = value {
            write(self, value);
        }
    }

    /// A map is written as an array of pairs.
    pub fn array<T>(&mut self, items: Vec<T>, mut write: impl FnMut(&mut Self, T)) {
        if !items.is_empty() {
            self.count(items.len() as u64);
            items.into_iter().for_each(|item| write(self, item));
        }
        self.long(0);
    }

    /// A whole file, of the `records` that have been written.
    pub fn into_file(self, records: usize, schema: &Json, notes: &[(&str, String)]) -> Vec<u8> {
        let own_notes = [("avro.schema", schema.to_string()), ("avro.codec", "deflate".to_owned())];
        let mut file = Self(MAGIC.to_vec());
        file.array(own_notes.iter().chain(notes).collect(), |file, (key, value)| {
            file.bytes(key);
            file.bytes(value);
        });
        file.fixed(SYNC_MARKER);
        if records > 0 {
            let mut block = DeflateEncoder::new(Vec::new(), Compression::new(2));
            let block = block.write_all(&self.0).and_then(|()| block.finish()).expect("memory takes every write");
            file.count(records as u64);
            file.bytes(block);
            file.fixed(SYNC_MARKER);
        }
        file.0
    }
}

pub(super) fn record(name: &str, fields: Vec<Json>) -> Json {
    json!({"type": "record", "name": name, "fields": fields})
}

pub(super) fn required(id: u32, name: &str, avro_type: impl Into<Json>) -> Json {
    json!({"name": name, "type": avro_type.into(), "field-id": id})
}

pub(super) fn optional(id: u32, name: &str, avro_type: impl Into<Json>) -> Json {
    json!({"name": name, "type": ["null", avro_type.into()], "default": null, "field-id": id})
}

pub(super) fn is_name(text: &str) -> bool {
    !text.starts_with(|first: char| first.is_ascii_digit())
        && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
}
