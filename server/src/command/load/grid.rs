//! The cells of a chunk of CSV, as text.
//!
//! This calls the parser that is inside Arrow's reader. That reader itself tells neither `""` from NULL nor a row's line.

use csv_core::{ReadFieldResult, ReadRecordResult, Reader, ReaderBuilder};
use txnstore::{Error, Result};

use super::chunks::{Chunk, line_ends};
use super::header::Header;
use super::lines::at_line;
use crate::command::words::count;

/// So far down, a line may still be the header under a title.
pub const TITLE_LINES: u64 = 30;

#[derive(Clone, Copy)]
pub struct Dialect {
    pub delimiter: u8,
    pub quote: Option<u8>,
    /// Whether spaces follow each delimiter, as in `a, b`.
    pub is_spaced: bool,
}

#[derive(Clone, Copy)]
pub struct Cell<'a> {
    pub text: &'a str,
    pub is_quoted: bool,
}

pub struct Grid {
    /// The cells' text, row after row.
    text: String,
    /// Where each cell begins, and then the end.
    offsets: Vec<u32>,
    are_quoted: Vec<bool>,
    width: usize,
    /// Where each row begins.
    pub lines: Vec<u64>,
}

impl Grid {
    /// The places that the header does not name must be blank.
    pub fn parse(chunk: &Chunk, header: &Header) -> Result<Self> {
        let (dialect, are_named) = (header.dialect, &header.are_named);
        let mut parser = Parser::new(chunk, dialect);
        let (mut lines, may_be_plain) = (Vec::new(), !dialect.is_spaced && !are_named.contains(&false));
        loop {
            if may_be_plain {
                parser.take_plain_rows(are_named.len(), &mut lines);
            }
            let Some(row) = parser.next_row(|place| are_named.get(place) == Some(&true))? else { break };
            if row.has_stray_value || row.fields < are_named.len() {
                return Err(at_line(misshapen(&row, header), row.line));
            }
            lines.push(row.line);
        }
        header.refuse_repeat(chunk, &lines)?;
        Ok(parser.into_grid(are_named.iter().filter(|is_named| **is_named).count(), lines))
    }

    /// Only the first row that is not blank, with the last line that it takes.
    pub fn first_row(chunk: &Chunk, dialect: Dialect) -> Result<Option<(Self, u64)>> {
        let mut parser = Parser::new(chunk, dialect);
        let Some(row) = parser.next_row(|_| true)? else { return Ok(None) };
        let last_line = parser.line_at(parser.read - 1);
        Ok(Some((parser.into_grid(row.fields, vec![row.line]), last_line)))
    }

    pub fn width(&self) -> usize {
        self.width
    }

    pub fn column(&self, place: usize) -> impl ExactSizeIterator<Item = Cell<'_>> + Clone {
        (0..self.lines.len()).map(move |row| self.cell(row, place))
    }

    #[inline]
    pub fn cell(&self, row: usize, place: usize) -> Cell<'_> {
        let index = row * self.width + place;
        let text = &self.text[self.offsets[index] as usize..self.offsets[index + 1] as usize];
        Cell { text, is_quoted: self.are_quoted[index] }
    }
}

struct Row {
    line: u64,
    fields: usize,
    /// In a place that is no column's.
    has_stray_value: bool,
}

struct Parser<'a> {
    reader: Reader,
    quote: Option<u8>,
    is_spaced: bool,
    input: &'a [u8],
    read: usize,
    next_quote: usize,
    first_line: u64,
    line_ends: Vec<usize>,
    lines_passed: usize,
    /// As long as the input, which is the most that it can take.
    output: Vec<u8>,
    offsets: Vec<u32>,
    are_quoted: Vec<bool>,
    field_ends: Vec<usize>,
}

impl<'a> Parser<'a> {
    fn new(chunk: &'a Chunk, Dialect { delimiter, quote, is_spaced }: Dialect) -> Self {
        let mut builder = ReaderBuilder::new();
        let reader = builder.delimiter(delimiter).quoting(quote.is_some()).quote(quote.unwrap_or(b'"')).build();
        let mut parser = Self {
            reader,
            quote,
            is_spaced,
            input: chunk.text.as_bytes(),
            read: 0,
            next_quote: 0,
            first_line: chunk.first_line,
            line_ends: line_ends(&chunk.text).collect(),
            lines_passed: 0,
            output: vec![0; chunk.text.len() + 1],
            offsets: vec![0],
            are_quoted: Vec::new(),
            field_ends: Vec::new(),
        };
        parser.restart();
        parser
    }

    fn restart(&mut self) {
        self.reader.reset();
        // It drops a byte-order mark from the first that it reads, which here would be part of a value.
        self.reader.read_field(b"\n", &mut [0]);
    }

    /// Tells whether a row is left.
    fn pass_empty_lines(&mut self) -> bool {
        self.read += self.input[self.read..].iter().take_while(|byte| matches!(byte, b'\n' | b'\r')).count();
        self.read < self.input.len()
    }

    /// A whole row is parsed twice as fast as its fields one by one, but that does not tell which were quoted. So this
    /// stops before a row that has a quote, is blank or is of another width.
    fn take_plain_rows(&mut self, width: usize, lines: &mut Vec<u64>) {
        if self.next_quote <= self.read {
            let found = self.quote.and_then(|quote| memchr::memchr(quote, &self.input[self.read..]));
            self.next_quote = found.map_or(self.input.len(), |place| self.read + place);
        }
        self.field_ends.resize(width, 0);
        while self.pass_empty_lines() {
            let line = self.line_at(self.read);
            if self.line_ends[self.lines_passed] > self.next_quote {
                return;
            }
            let written = self.offsets[self.are_quoted.len()] as usize;
            let (input, output) = (&self.input[self.read..], &mut self.output[written..]);
            let (outcome, read, length, fields) = self.reader.read_record(input, output, &mut self.field_ends);
            if outcome != ReadRecordResult::Record || fields != width || output[..length].trim_ascii().is_empty() {
                return self.restart();
            }
            self.offsets.extend(self.field_ends.iter().map(|end| (written + end) as u32));
            self.are_quoted.resize(self.offsets.len() - 1, false);
            self.read += read;
            lines.push(line);
        }
    }

    /// Keeps the cells in the places that are wanted. It passes over rows that have only delimiters and spaces.
    fn next_row(&mut self, is_wanted: impl Fn(usize) -> bool) -> Result<Option<Row>> {
        loop {
            if !self.pass_empty_lines() {
                return Ok(None);
            }
            let mut row = Row { line: self.line_at(self.read), fields: 0, has_stray_value: false };
            let (first_cell, mut is_blank) = (self.are_quoted.len(), true);
            let mut written = self.offsets[first_cell] as usize;
            loop {
                if self.is_spaced && row.fields > 0 {
                    self.read += self.input[self.read..].iter().take_while(|byte| **byte == b' ').count();
                }
                let (input, output) = (&self.input[self.read..], &mut self.output[written..]);
                let (outcome, read, length) = self.reader.read_field(input, output);
                let (text, is_quoted) = (&output[..length], input.first().copied() == self.quote);
                let ReadFieldResult::Field { record_end } = outcome else {
                    return Err(self.bad_quotes("a quote is never closed"));
                };
                if is_quoted && !is_wholly_quoted(&input[..read - 1], text) {
                    return Err(self.bad_quotes("a value goes on after its closing quote"));
                }
                is_blank = is_blank && !is_quoted && text.trim_ascii().is_empty();
                if is_wanted(row.fields) {
                    written += length;
                    self.offsets.push(written as u32);
                    self.are_quoted.push(is_quoted);
                } else {
                    row.has_stray_value |= !text.trim_ascii().is_empty();
                }
                self.read += read;
                row.fields += 1;
                if record_end {
                    break;
                }
            }
            if !is_blank {
                return Ok(Some(row));
            }
            self.offsets.truncate(first_cell + 1);
            self.are_quoted.truncate(first_cell);
        }
    }

    /// The places that it is asked about never go back.
    fn line_at(&mut self, place: usize) -> u64 {
        self.lines_passed += self.line_ends[self.lines_passed..].iter().take_while(|end| **end <= place).count();
        self.first_line + self.lines_passed as u64
    }

    fn bad_quotes(&mut self, what: &str) -> Error {
        let advice = "double each quote inside a quoted value, or give --no-quotes if quotes are plain text here";
        at_line(Error::invalid(format!("{what}; {advice}")), self.line_at(self.read))
    }

    fn into_grid(mut self, width: usize, lines: Vec<u64>) -> Grid {
        self.output.truncate(self.offsets[self.are_quoted.len()] as usize);
        let text = String::from_utf8(self.output).expect("only ASCII has been taken out of the text");
        Grid { text, offsets: self.offsets, are_quoted: self.are_quoted, width, lines }
    }
}

/// The parser reads `"a"b` as `ab`, and so would hide a quote that has swallowed the rows after it.
fn is_wholly_quoted(written: &[u8], text: &[u8]) -> bool {
    let doubled = text.iter().filter(|byte| **byte == written[0]).count();
    written.last() == written.first() && written.len() == text.len() + 2 + doubled
}

fn misshapen(row: &Row, Header { are_named, lines, .. }: &Header) -> Error {
    let (values, columns) = (count(row.fields as u64, "value"), count(are_named.len() as u64, "column"));
    let mut parts = vec![format!("it has {values}, and the header has {columns}")];
    let mut may_be_title = row.has_stray_value && (2..=TITLE_LINES).contains(&row.line);
    if row.fields == are_named.len() {
        parts[0] = "it has a value in a column with no name".to_owned();
        parts.push(format!("name every column with --skip {lines} --names A,B,..."));
        // R and pandas leave just one name empty, that of their row numbers.
        may_be_title &= are_named.iter().filter(|is_named| !**is_named).count() > 1;
    }
    if may_be_title {
        parts.push(format!("if this line is the header, under a title, give --skip {}", row.line - 1));
    }
    if row.fields > are_named.len() {
        parts.push("a value that holds the delimiter needs quotes, and --delimiter names another".to_owned());
    }
    Error::invalid(parts.join("; "))
}
