//! The top of a CSV file: its dialect, and the names of its columns.

use txnstore::{Column, DataType, Error, Result, Schema, quoted};

use super::chunks::{Chunk, Chunks};
use super::delimiters::{self, DELIMITERS};
use super::grid::{Cell, Dialect, Grid, TITLE_LINES};
use super::lines::at_line;
use super::notation::NULL_MARK;
use super::options::{Format, Options};
use super::source::{Pass, Source};
use super::survey::may_be_value;

pub struct Header {
    pub dialect: Dialect,
    /// As the table spells them.
    pub names: Vec<String>,
    /// For each place in a row, up to the last column. A spreadsheet writes blank columns too.
    pub are_named: Vec<bool>,
    /// For each name, whether it is in quotes that it does not need.
    pub are_quoted: Vec<bool>,
    /// Its line as it is written, if a row can be told from that.
    text: Option<String>,
    /// The line that the names are on, unless an option or the table settles that they are names.
    pub line_in_doubt: Option<u64>,
    /// How many lines come before the rows.
    pub lines: u64,
}

impl Header {
    pub fn read(source: &Source, format: Format, options: &Options, table: &Schema) -> Result<Self> {
        let top = Chunks::new(source.read(Pass::Early)?, options.encoding, options.skip, None).next().transpose()?;
        let mut top = top.unwrap_or(Chunk { text: String::new(), first_line: options.skip.saturating_add(1) });
        if top.lines().next().is_some_and(|(_, line)| line.contains('\0')) {
            let message = "it holds zero bytes; if it is UTF-16, give --encoding utf-16le or utf-16be";
            return Err(at_line(Error::invalid(message), top.first_line));
        }
        let declared = options.delimiter.or(take_declared_delimiter(&mut top));
        let delimiter = match declared {
            Some(delimiter) => delimiter,
            None if format == Format::Tsv => b'\t',
            None => delimiters::find(&top, options)?,
        };
        let dialect = Dialect { delimiter, quote: options.quote(), is_spaced: is_spaced(&top, delimiter) };
        if dialect.quote == Some(delimiter) {
            return Err(Error::invalid("the delimiter cannot also be the quote"));
        }
        if !options.names.is_empty() {
            return Self::of_names(options.names.iter().map(String::as_str), dialect, top.first_line - 1, table);
        }

        let Some((row, last_line)) = Grid::first_row(&top, dialect)? else {
            return Err(Error::invalid("it is empty, with not even a header"));
        };
        let (cells, line) = (Vec::from_iter((0..row.width()).map(|place| row.cell(0, place))), row.lines[0]);
        let on_its_line = |error| at_line(error, line);
        if !options.header {
            refuse_other_dialect(&cells, declared.is_some()).map_err(on_its_line)?;
        }
        let header =
            Self::of_names(cells.iter().map(|cell| cell.text), dialect, last_line, table).map_err(on_its_line)?;
        let is_known = header.names.iter().any(|name| table.column(name).is_some());
        let is_settled = options.header || is_known;
        if !is_settled {
            refuse_title(&top, delimiter, last_line, table)?;
        }
        let named = cells.iter().zip(&header.are_named).filter(|(_, is_named)| **is_named);
        let are_quoted = named.map(|(cell, _)| cell.is_quoted && !cell.text.contains(char::from(delimiter))).collect();
        // `scan` could not write such names in another way when they are values.
        let is_distinct = line == last_line && !cells.iter().all(|cell| cell.is_quoted && needs_quotes(cell.text));
        let text =
            top.lines().find(|(number, _)| is_distinct && *number == line).map(|(_, text)| bare(text).to_owned());
        Ok(Self { line_in_doubt: (!is_settled).then_some(line), are_quoted, text, ..header })
    }

    /// Files that were joined with `cat` have a header each. The chunk's rows begin on these `lines`.
    pub fn refuse_repeat(&self, chunk: &Chunk, lines: &[u64]) -> Result<()> {
        let Some(own) =
            self.text.as_deref().filter(|own| memchr::memmem::find(chunk.text.as_bytes(), own.as_bytes()).is_some())
        else {
            return Ok(());
        };
        let repeat = chunk.lines().find(|(line, text)| bare(text) == own && lines.binary_search(line).is_ok());
        repeat.map_or(Ok(()), |(line, _)| {
            let advice = format!("take it out, or if it is a row, give --skip {} --names A,B,...", self.lines);
            Err(at_line(Error::invalid(format!("the header is repeated here; {advice}")), line))
        })
    }

    fn of_names<'a>(
        given: impl Iterator<Item = &'a str>,
        dialect: Dialect,
        lines: u64,
        table: &Schema,
    ) -> Result<Self> {
        let mut names = Vec::from_iter(given.map(|name| column_name(name, table)));
        names.truncate(names.iter().rposition(|name| !name.is_empty()).map_or(0, |last| last + 1));
        let are_named = names.iter().map(|name| !name.is_empty()).collect();
        names.retain(|name| !name.is_empty());
        if names.is_empty() {
            return Err(Error::invalid("the header names no column"));
        }
        // It refuses a name that is given twice, or that no column can have.
        Schema::new(names.iter().map(|name| Column::new(name, DataType::Null)))?;
        Ok(Self { dialect, names, are_named, are_quoted: Vec::new(), text: None, line_in_doubt: None, lines })
    }
}

/// Without a byte-order mark and an ending.
fn bare(line: &str) -> &str {
    line.trim_start_matches('\u{feff}').trim_end_matches(['\r', '\n'])
}

/// Whether it is taken for a name with no quotes, unlike `2024` or `NA`.
pub fn is_plain_name(name: &str) -> bool {
    let is_word = name.starts_with(|first: char| first.is_alphabetic() || first == '_');
    is_word && !name.starts_with("sep=") && !may_be_value(name)
}

/// Whether this text would be read as something else without quotes.
pub fn needs_quotes(text: &str) -> bool {
    let is_special = |part: char| DELIMITERS.contains(&part) || matches!(part, '"' | '\n' | '\r');
    text.is_empty() || text == NULL_MARK || text.contains(is_special) || text.trim().len() < text.len()
}

/// For a first row, up to `last_line`, that names no column of the table.
fn refuse_title(top: &Chunk, delimiter: u8, last_line: u64, table: &Schema) -> Result<()> {
    let names_columns = |text: &str| {
        let cells = text.split(char::from(delimiter)).map(|cell| cell.trim().trim_matches('"'));
        let mut names = cells.filter(|name| !name.is_empty()).peekable();
        names.peek().is_some() && names.all(|name| table.column(&column_name(name, table)).is_some())
    };
    let mut later = top.lines().filter(|(line, _)| *line > last_line).take(TITLE_LINES as usize);
    later.find(|(_, text)| names_columns(text)).map_or(Ok(()), |(line, _)| {
        let advice = format!("if it is the header, under a title, give --skip {}, and otherwise --header", line - 1);
        Err(at_line(Error::invalid(format!("it has the names of the table's columns; {advice}")), line))
    })
}

/// Excel's first line `sep=;`.
fn take_declared_delimiter(top: &mut Chunk) -> Option<u8> {
    let (_, line) = top.lines().next()?;
    let &[delimiter] = line.strip_prefix("sep=")?.trim_end_matches(['\r', '\n']).as_bytes() else { return None };
    top.text.drain(..line.len());
    top.first_line += 1;
    Some(delimiter)
}

/// Whether the first line has a space after each delimiter.
fn is_spaced(top: &Chunk, delimiter: u8) -> bool {
    let first = top.lines().map(|(_, line)| line.trim()).find(|line| !line.is_empty()).unwrap_or_default();
    let unquoted = Vec::from_iter(first.split('"').step_by(2)).join("x");
    let mut later = unquoted.split(char::from(delimiter)).skip(1).peekable();
    delimiter != b' ' && later.peek().is_some() && later.all(|name| name.starts_with(' '))
}

/// A file that is read in the wrong dialect would otherwise make a table of nonsense.
fn refuse_other_dialect(cells: &[Cell<'_>], has_delimiter: bool) -> Result<()> {
    let is_in_apostrophes =
        |cell: &Cell<'_>| cell.text.len() > 1 && cell.text.starts_with('\'') && cell.text.ends_with('\'');
    let times = |mark: char| {
        cells.iter().filter(|cell| !cell.is_quoted).map(|cell| cell.text.matches(mark).count()).sum::<usize>()
    };
    let rival = DELIMITERS.into_iter().find(|mark| !has_delimiter && times(*mark) >= (cells.len() - 1).max(1));
    if let Some(rival) = rival {
        let rival = quoted(&rival.to_string());
        let message =
            format!("the header could as well be split at {rival}; give the --delimiter, or --skip if this is a title");
        return Err(Error::invalid(message));
    }
    if cells.iter().all(|cell| !cell.is_quoted && is_in_apostrophes(cell)) {
        return Err(Error::invalid(r#"the names are in single quotes; give --quote "'", or --header to keep those"#));
    }
    Ok(())
}

/// The table's column that `Dep Delay` stands for, or else that name without the spaces round it.
fn column_name(given: &str, table: &Schema) -> String {
    if let Some(column) = table.column(given).or_else(|| table.column(given.trim())) {
        return column.name.clone();
    }
    let letters =
        |name: &str| name.to_lowercase().replace(|part: char| part.is_whitespace() || "_-".contains(part), "");
    let wanted = letters(given);
    let mut alike = table.columns().filter(|column| !wanted.is_empty() && letters(&column.name) == wanted);
    match (alike.next(), alike.next()) {
        (Some(column), None) => column.name.clone(),
        _ => given.trim().to_owned(),
    }
}
