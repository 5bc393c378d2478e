//! The options that say how files are to be read.

use std::path::Path;

use clap::{Args, ValueEnum};
use encoding_rs::Encoding;
use txnstore::DataType;

use super::notation::Notation;
use crate::command::args::typed_column;

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Format {
    Parquet,
    Csv,
    Tsv,
    /// JSON Lines: one object to a line
    #[value(alias = "jsonl", alias = "ndjson")]
    Json,
}

impl Format {
    pub fn of_ending(path: &Path) -> Option<Self> {
        Self::from_str(path.extension()?.to_str()?, true).ok()
    }

    /// For a pipe, which has no ending. It tells apart what `scan` writes.
    pub fn of_first_bytes(bytes: &[u8]) -> Self {
        match bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes).trim_ascii_start() {
            [b'P', b'A', b'R', b'1', next, ..] if next.is_ascii_control() && !next.is_ascii_whitespace() => {
                Self::Parquet
            }
            [b'{', ..] => Self::Json,
            _ => Self::Csv,
        }
    }
}

#[derive(Args, Clone)]
#[command(next_help_heading = "Reading files")]
#[group(skip)]
pub struct Options {
    /// By default each file's ending tells, and an unknown one is Parquet
    #[arg(long)]
    pub(super) format: Option<Format>,
    /// Read a column as this type, such as zip=string; may be repeated
    #[arg(long = "type", value_name = "COLUMN=TYPE", value_parser = typed_column)]
    pub(super) types: Vec<(String, DataType)>,
    #[command(flatten)]
    pub(super) notation: Notation,
    /// Of text with no byte-order mark, such as windows-1252 or utf-16le
    #[arg(long, value_name = "NAME", default_value = "utf-8", value_parser = encoding)]
    pub(super) encoding: &'static Encoding,
    /// Pass over so many lines at the top of each file
    #[arg(long, value_name = "LINES", default_value_t = 0, hide_default_value = true)]
    pub(super) skip: u64,
    /// Between the values of a CSV file; by default a comma, a semicolon, a tab or | is found
    #[arg(long, value_name = "CHARACTER", value_parser = character)]
    pub(super) delimiter: Option<u8>,
    /// Around the values of a CSV file
    #[arg(long, value_name = "CHARACTER", default_value = "\"", value_parser = character)]
    quote: u8,
    /// Quotes are text like any other
    #[arg(long, conflicts_with = "quote")]
    no_quotes: bool,
    /// The first line of a CSV file is its header, even if it looks like values
    #[arg(long)]
    pub(super) header: bool,
    /// The names of the columns of a CSV file that has no header
    #[arg(
        id = "column_names",
        long = "names",
        value_name = "COLUMN",
        value_delimiter = ',',
        conflicts_with = "header"
    )]
    pub(super) names: Vec<String>,
}

impl Options {
    pub(super) fn quote(&self) -> Option<u8> {
        (!self.no_quotes).then_some(self.quote)
    }

    /// Whether `--type` makes JSON of this column, in which a string of JSON Lines then stands for itself too.
    pub(super) fn reads_as_json(&self, column: &str) -> bool {
        let is_json = |(name, data_type): &(String, DataType)| {
            *data_type == DataType::Json && name.to_lowercase() == column.to_lowercase()
        };
        self.types.iter().any(is_json)
    }
}

fn encoding(label: &str) -> Result<&'static Encoding, &'static str> {
    let found = Encoding::for_label_no_replacement(label.as_bytes());
    found.ok_or("expected the name of an encoding, such as windows-1252, latin1, shift_jis or utf-16le")
}

fn character(text: &str) -> Result<u8, &'static str> {
    match text.as_bytes() {
        b"tab" | b"\\t" => Ok(b'\t'),
        [byte] if !matches!(byte, b'\n' | b'\r') => Ok(*byte),
        _ => Err("expected one ASCII character, or tab"),
    }
}
