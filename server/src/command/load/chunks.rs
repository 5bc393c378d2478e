//! Bytes as text, in chunks of whole rows that can be parsed apart from one another.

use std::io::Read;

use encoding_rs::{Decoder, DecoderResult, Encoding};
use txnstore::{Error, Result};

use super::grid::Dialect;
use super::lines::at_line;
use super::source::{self, Bytes};

/// Small enough to stay in a core's cache while each of its columns is read.
const CHUNK_BYTES: usize = 512 << 10;

/// Beyond this, a quote that is never closed is likelier than a row.
const LONGEST_ROW_BYTES: usize = 128 << 20;

pub struct Chunk {
    /// It ends with the end of a line.
    pub text: String,
    /// Counted from 1.
    pub first_line: u64,
}

impl Chunk {
    /// Each with its number and its ending.
    pub fn lines(&self) -> impl Iterator<Item = (u64, &str)> {
        let mut start = 0;
        let lines = line_ends(&self.text).map(move |end| &self.text[std::mem::replace(&mut start, end)..end]);
        (self.first_line..).zip(lines)
    }
}

pub struct Chunks {
    bytes: Bytes,
    decoder: Decoder,
    /// For CSV, in which a quoted value may span lines.
    dialect: Option<Dialect>,
    lines_to_skip: u64,
    block: Vec<u8>,
    /// Decoded, and not yet given.
    text: String,
    /// Where `text` begins.
    line: u64,
    is_at_end: bool,
}

impl Chunks {
    /// A byte-order mark overrules the encoding.
    pub fn new(bytes: Bytes, encoding: &'static Encoding, lines_to_skip: u64, dialect: Option<Dialect>) -> Self {
        let (decoder, block, text) = (encoding.new_decoder(), Vec::new(), String::new());
        Self { bytes, decoder, dialect, lines_to_skip, block, text, line: 1, is_at_end: false }
    }

    fn next_chunk(&mut self) -> Result<Option<Chunk>> {
        while !self.is_at_end {
            self.fill()?;
            let skipped = line_ends(self.settled_text()).take(self.lines_to_skip as usize).last();
            if let Some(end) = skipped {
                let first_line = self.cut(end).first_line;
                self.lines_to_skip -= self.line - first_line;
            }
            let end = if self.is_at_end { self.text.len() } else { self.end_of_last_row() };
            if end > 0 {
                return Ok(Some(self.cut(end)));
            }
        }
        Ok(None)
    }

    fn fill(&mut self) -> Result<()> {
        if self.text.len() >= LONGEST_ROW_BYTES {
            let hint = if self.dialect.is_some() { "; is a quote not closed?" } else { "" };
            let message = format!("the row is longer than {} MiB{hint}", LONGEST_ROW_BYTES >> 20);
            return Err(at_line(Error::invalid(message), self.line));
        }
        // Doubling keeps the search for the end of a long row linear.
        let wanted = CHUNK_BYTES.max(self.text.len());
        self.block.clear();
        self.bytes.by_ref().take(wanted as u64).read_to_end(&mut self.block).map_err(source::failed)?;
        self.is_at_end = self.block.len() < wanted;

        self.text.reserve(self.decoder.max_utf8_buffer_length_without_replacement(self.block.len()).unwrap_or(0));
        let (outcome, _) =
            self.decoder.decode_to_string_without_replacement(&self.block, &mut self.text, self.is_at_end);
        if outcome != DecoderResult::InputEmpty {
            let advice = match self.block[..] {
                [1..0x80, 0, ..] => "give --encoding utf-16le",
                [0, 1..0x80, ..] => "give --encoding utf-16be",
                _ => "give its encoding, such as --encoding windows-1252, and unpack a compressed file",
            };
            let message = format!("the text is not {}; {advice}", self.decoder.encoding().name());
            return Err(at_line(Error::invalid(message), self.line + line_ends(&self.text).count() as u64));
        }
        if self.is_at_end && !self.text.is_empty() && !self.text.ends_with('\n') {
            self.text.push('\n');
        }
        Ok(())
    }

    /// Without a last CR, which may be half of a CRLF.
    fn settled_text(&self) -> &str {
        self.text.strip_suffix('\r').unwrap_or(&self.text)
    }

    /// 0 if no row is whole yet.
    fn end_of_last_row(&self) -> usize {
        let bytes = self.settled_text().as_bytes();
        let Some(Dialect { delimiter, quote: Some(quote), is_spaced }) = self.dialect else {
            return memchr::memrchr2(b'\n', b'\r', bytes).map_or(0, |place| place + 1);
        };
        let (mut end, mut is_quoted, mut after_quote) = (0, false, 0);
        for place in memchr::memchr3_iter(quote, b'\n', b'\r', bytes) {
            if bytes[place] != quote {
                end = if is_quoted { end } else { place + 1 };
            } else if is_quoted {
                (is_quoted, after_quote) = (false, place + 1);
            } else {
                // A quote opens only at the start of a value, or as the second of a doubled one.
                let before = bytes[end..place].iter().rfind(|byte| !is_spaced || **byte != b' ');
                is_quoted = place == end || place == after_quote || before == Some(&delimiter);
            }
        }
        end
    }

    fn cut(&mut self, end: usize) -> Chunk {
        let rest = self.text.split_off(end);
        let chunk = Chunk { text: std::mem::replace(&mut self.text, rest), first_line: self.line };
        self.line += line_ends(&chunk.text).count() as u64;
        chunk
    }
}

impl Iterator for Chunks {
    type Item = Result<Chunk>;

    fn next(&mut self) -> Option<Result<Chunk>> {
        self.next_chunk().inspect_err(|_| self.is_at_end = true).transpose()
    }
}

/// The place after each LF, CRLF or CR.
pub fn line_ends(text: &str) -> impl Iterator<Item = usize> {
    let bytes = text.as_bytes();
    let ends = memchr::memchr2_iter(b'\n', b'\r', bytes);
    ends.filter(|place| !bytes[*place..].starts_with(b"\r\n")).map(|place| place + 1)
}
