//! The library counts rows, and a person looks for a line.

use std::collections::VecDeque;

use txnstore::Error;

/// A write refuses a row soon after it gets it, so the earliest can be forgotten.
const MOST_RUNS: usize = 1 << 18;

/// Where the rows of one write came from.
#[derive(Default)]
pub struct Lines {
    runs: VecDeque<Run>,
    rows: u64,
}

/// Rows on successive lines of one file.
struct Run {
    first_row: u64,
    file: usize,
    first_line: u64,
}

impl Lines {
    /// Notes the next rows.
    pub fn extend(&mut self, file: usize, lines: &[u64]) {
        for (row, &line) in (self.rows..).zip(lines) {
            if !self.runs.back().is_some_and(|run| run.file == file && run.first_line + (row - run.first_row) == line) {
                self.runs.push_back(Run { first_row: row, file, first_line: line });
            }
        }
        self.runs.drain(..self.runs.len().saturating_sub(MOST_RUNS));
        self.rows += lines.len() as u64;
    }

    /// The file and the line of a row.
    pub fn find(&self, row: u64) -> Option<(usize, u64)> {
        let run = self.runs.iter().rfind(|run| run.first_row <= row).filter(|_| row < self.rows)?;
        Some((run.file, run.first_line + (row - run.first_row)))
    }
}

pub fn row_of(error: &Error) -> Option<u64> {
    error.context().get("row")?.as_u64()
}

/// The same error about a line, in place of any row that it named.
pub fn at_line(error: Error, line: u64) -> Error {
    let row = row_of(&error).map(|row| format!("row {row}: ")).unwrap_or_default();
    let message = format!("line {line}: {}", error.message().replacen(&row, "", 1));
    error.reworded(message).without("row").with("line", line)
}

/// For an error about one of some rows, which are on these lines.
pub fn among(lines: &[u64]) -> impl Fn(Error) -> Error {
    |error| match row_of(&error).and_then(|row| lines.get(row as usize)) {
        Some(line) => at_line(error, *line),
        None => error,
    }
}
