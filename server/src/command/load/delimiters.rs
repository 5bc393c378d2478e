//! Which delimiter a CSV file has.

use csv_nose::Sniffer;
use txnstore::{Error, Result, quoted};

use super::chunks::Chunk;
use super::lines::at_line;
use super::options::Options;

/// Those that need no `--delimiter`.
pub const DELIMITERS: [char; 4] = [',', ';', '\t', '|'];

const SAMPLED_LINES: usize = 30;
const SAMPLED_CHARACTERS: usize = 4096;

/// In a shape, a comma that the options let be part of a number.
const NUMBER_COMMA: &str = "n";

/// If the file has one column, one that does not split it.
pub fn find(top: &Chunk, options: &Options) -> Result<u8> {
    let shape = shape(top, options);
    let (split, whole) = (shape.replace(NUMBER_COMMA, ","), shape.replace(&format!("{NUMBER_COMMA}x"), ""));
    let names = options.names.len();
    if names > 1 {
        match (&giving(names, &split)[..], &giving(names, &whole)[..]) {
            ([only], _) | ([_, _, ..], [only]) => return Ok(*only as u8),
            ([first, second, ..], _) => {
                let [first, second] = [first, second].map(|mark| quoted(&mark.to_string()));
                let message =
                    format!("the rows could as well be split at {first} as at {second}; give the --delimiter");
                return Err(at_line(Error::invalid(message), top.first_line));
            }
            ([], _) => {}
        }
    }
    let first = shape.lines().next().unwrap_or_default();
    let has_one_column = names == 1 || (names == 0 && !first.contains(NUMBER_COMMA));
    if has_one_column && split != whole && !whole.contains(DELIMITERS) {
        return Ok(b';');
    }
    let shape = if first.contains(',') { split } else { whole };
    let found = Sniffer::new().sniff_bytes(shape.as_bytes()).ok().map(|found| found.dialect.delimiter);
    Ok(found.filter(|found| shape.contains(char::from(*found))).unwrap_or(b','))
}

/// Those that give each line of a shape so many values, and after them only empty ones.
fn giving(values: usize, shape: &str) -> Vec<char> {
    let lines = Vec::from_iter(shape.lines().filter(|line| line.contains('x')));
    let gives = |mark: char, line: &str| {
        line.split(mark).count() >= values && line.trim_end_matches(mark).split(mark).count() <= values
    };
    DELIMITERS.into_iter().filter(|mark| !lines.is_empty() && lines.iter().all(|line| gives(*mark, line))).collect()
}

/// The first lines, with an `x` for whatever is between the marks that may be delimiters. The sniffer cannot be told
/// which to choose from, and would split a column of names at their spaces.
fn shape(top: &Chunk, options: &Options) -> String {
    let (quote, mut shape, mut is_quoted, mut before) = (options.quote().map(char::from), String::new(), false, '\n');
    let lines = top.lines().filter(|(_, line)| !line.trim().is_empty()).take(SAMPLED_LINES);
    let mut characters =
        lines.flat_map(|(_, line)| line.trim_end_matches(['\r', '\n']).chars().chain(['\n'])).peekable();
    while let Some(character) = characters.next() {
        // The quote of `5" disk` opens nothing.
        is_quoted ^= Some(character) == quote && (is_quoted || !before.is_alphanumeric());
        let is_in_number = before.is_ascii_digit() && characters.peek().is_some_and(char::is_ascii_digit);
        if !is_quoted && character == '\n' && shape.len() > SAMPLED_CHARACTERS {
            break;
        } else if !is_quoted && character == ',' && is_in_number && options.notation.has_commas() {
            shape.push_str(NUMBER_COMMA);
        } else if !is_quoted && (character == '\n' || DELIMITERS.contains(&character)) {
            shape.push(character);
        } else if !shape.ends_with('x') {
            shape.push('x');
        }
        before = character;
    }
    shape
}
