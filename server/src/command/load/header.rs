//! The top of a CSV file: its dialect, and the names of its columns.

use csv_nose::Sniffer;
use txnstore::{Column, DataType, Error, Result, Schema, quoted};

use super::chunks::{Chunk, Chunks};
use super::grid::{Cell, Dialect, Grid};
use super::lines::at_line;
use super::options::{Format, Options};
use super::source::{Pass, Source};

/// Those that need no `--delimiter`.
pub const DELIMITERS: [char; 4] = [',', ';', '\t', '|'];

const SAMPLED_LINES: usize = 30;
const SAMPLED_CHARACTERS: usize = 4096;

pub struct Header {
    pub dialect: Dialect,
    /// As the table spells them.
    pub names: Vec<String>,
    /// For each place in a row, up to the last column. A spreadsheet writes blank columns too.
    pub are_named: Vec<bool>,
    /// The line that the names are on, unless an option or their quotes settle that they are names.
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
        let delimiter = declared.unwrap_or_else(|| if format == Format::Tsv { b'\t' } else { find_delimiter(&top) });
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
        let is_settled = options.header || is_known || cells.iter().any(|cell| cell.is_quoted && !is_word(cell.text));
        Ok(Self { line_in_doubt: (!is_settled).then_some(line), ..header })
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
        Ok(Self { dialect, names, are_named, line_in_doubt: None, lines })
    }
}

/// Whether it begins as a name does, and not as a number or a date.
pub fn is_word(name: &str) -> bool {
    name.starts_with(|first: char| first.is_alphabetic() || first == '_')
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

/// A comma, if the file has one column.
fn find_delimiter(top: &Chunk) -> u8 {
    // The sniffer cannot be told which to choose from, and would split a column of names at their spaces. So it is
    // shown only the shape of the text.
    let (mut shape, mut is_quoted) = (String::new(), false);
    let lines = top.lines().filter(|(_, line)| !line.trim().is_empty()).take(SAMPLED_LINES);
    for character in lines.flat_map(|(_, line)| line.trim_end_matches(['\r', '\n']).chars().chain(['\n'])) {
        is_quoted ^= character == '"';
        if !is_quoted && character == '\n' && shape.len() > SAMPLED_CHARACTERS {
            break;
        } else if !is_quoted && (character == '\n' || DELIMITERS.contains(&character)) {
            shape.push(character);
        } else if !shape.ends_with('x') {
            shape.push('x');
        }
    }
    let found = Sniffer::new().sniff_bytes(shape.as_bytes()).ok().map(|found| found.dialect.delimiter);
    found.filter(|found| shape.contains(char::from(*found))).unwrap_or(b',')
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
