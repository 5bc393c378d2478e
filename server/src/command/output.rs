//! Standard output: sentences and aligned tables for people, or JSON for programs.

use std::io::{self, Write};

use serde::Serialize;
use serde_json::json;
use txnstore::{Error, Result};
use unicode_width::UnicodeWidthStr;

use crate::printable;

#[derive(Clone, Copy)]
pub struct Output {
    pub as_json: bool,
}

impl Output {
    /// Prints `result` for a program, or `lines` for a person.
    pub fn lines(self, result: &impl Serialize, lines: impl IntoIterator<Item = String>) -> Result<()> {
        let text = match self.as_json {
            true => printable::json(&json!(result)) + "\n",
            false => lines.into_iter().map(|line| printable::text(&line) + "\n").collect(),
        };
        write(text.as_bytes())
    }

    pub fn line(self, result: &impl Serialize, line: String) -> Result<()> {
        self.lines(result, [line])
    }

    /// Prints a row for each item, or `if_none`.
    pub fn table<T: Serialize, const N: usize>(
        self,
        items: &[T],
        if_none: &str,
        titles: [Title; N],
        row: impl Fn(&T) -> [String; N],
    ) -> Result<()> {
        match items.is_empty() || self.as_json {
            true => self.line(&items, if_none.to_owned()),
            false => self.lines(&items, aligned(titles, items.iter().map(row))),
        }
    }
}

#[derive(Clone, Copy)]
pub enum Title {
    Text(&'static str),
    /// Aligned to the right.
    Number(&'static str),
}

/// The lines of a table. An empty cell shows as `-`, so that each line has every field.
pub fn aligned<const N: usize>(titles: [Title; N], rows: impl Iterator<Item = [String; N]>) -> Vec<String> {
    let shown = |cell: String| if cell.is_empty() { "-".to_owned() } else { printable::text(&cell) };
    let heading = titles.map(|(Title::Text(title) | Title::Number(title))| title.to_owned());
    let rows: Vec<_> = std::iter::once(heading).chain(rows.map(|row| row.map(shown))).collect();
    let widths: [usize; N] =
        std::array::from_fn(|column| rows.iter().map(|row| row[column].width()).max().unwrap_or(0));
    let line = |row: &[String; N]| {
        let cells = row.iter().zip(titles).zip(widths).map(|((cell, title), width)| {
            let padding = " ".repeat(width - cell.width());
            if matches!(title, Title::Number(_)) { padding + cell } else { format!("{cell}{padding}") }
        });
        cells.collect::<Vec<_>>().join("  ").trim_end().to_owned()
    };
    rows.iter().map(line).collect()
}

pub fn write(bytes: &[u8]) -> Result<()> {
    write_to_reader(bytes).map(drop)
}

/// Tells whether anyone still reads. A reader that has had enough, as `head` does, is no failure.
pub fn write_to_reader(bytes: &[u8]) -> Result<bool> {
    let mut stdout = io::stdout().lock();
    match stdout.write_all(bytes).and_then(|()| stdout.flush()) {
        Err(cause) if cause.kind() != io::ErrorKind::BrokenPipe => Err(Error::io("write the output", &cause)),
        written => Ok(written.is_ok()),
    }
}
