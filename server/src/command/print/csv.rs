//! Rows as CSV.

use txnstore::{Column, DataType, Given};

use super::values::{is_bare, write_text};
use crate::command::load::{NULL_MARK, is_plain_name, needs_quotes};
use crate::printable;

/// A spreadsheet takes a cell that begins with one of these for a formula.
const FORMULA_STARTS: [char; 8] = ['=', '+', '-', '@', '＝', '＋', '－', '＠'];

#[derive(Clone, Copy)]
pub struct Csv {
    pub for_spreadsheet: bool,
    pub for_terminal: bool,
}

impl Csv {
    pub fn write_header(self, text: &mut String, columns: &[Column]) {
        // Without the mark, Excel does not take the file for UTF-8.
        text.extend((self.for_spreadsheet && !self.for_terminal).then_some('\u{feff}'));
        for (place, column) in columns.iter().enumerate() {
            text.extend((place > 0).then_some(','));
            // Quotes tell `append` that a name such as 2024 is no value.
            self.write_cell(text, &column.name, !is_plain_name(&column.name));
        }
        self.end_line(text);
    }

    pub fn write_row(self, text: &mut String, row: &[Given], columns: &[Column]) {
        // A blank row would be passed over. `""` is NULL where it cannot be a value, and other readers know it best.
        let is_blank = !self.for_spreadsheet && row.iter().all(|value| *value == Given::Null);
        let may_be_empty =
            |column: &Column| matches!(column.data_type, DataType::String | DataType::Binary | DataType::Null);
        let marked = is_blank.then(|| columns.iter().position(|column| !may_be_empty(column)).unwrap_or(0));
        let mut cell = String::new();
        for (place, (value, column)) in row.iter().zip(columns).enumerate() {
            text.extend((place > 0).then_some(','));
            match value {
                Given::Null if marked == Some(place) => {
                    text.push_str(if may_be_empty(column) { NULL_MARK } else { "\"\"" })
                }
                Given::Null => {}
                _ if is_bare(value) || matches!(column.data_type, DataType::Duration(_)) => {
                    write_text(text, value, &column.data_type);
                }
                _ => {
                    cell.clear();
                    write_text(&mut cell, value, &column.data_type);
                    // A row must not read as the header again.
                    self.write_cell(text, &cell, cell == column.name && is_plain_name(&cell));
                }
            }
        }
        self.end_line(text);
    }

    fn write_cell(self, text: &mut String, cell: &str, must_quote: bool) {
        let defused = self.for_spreadsheet.then(|| without_formulas(cell));
        let cell = defused.as_deref().unwrap_or(cell);
        let shown = self.for_terminal.then(|| printable::text(cell));
        let cell = shown.as_deref().unwrap_or(cell);
        if must_quote || needs_quotes(cell) {
            text.extend(["\"", &cell.replace('"', "\"\""), "\""]);
        } else {
            text.push_str(cell);
        }
    }

    fn end_line(self, text: &mut String) {
        text.push_str(if self.for_spreadsheet && !self.for_terminal { "\r\n" } else { "\n" });
    }
}

/// Puts an apostrophe before each formula. A spreadsheet that is set to another delimiter takes no notice of our
/// quotes, so for it a cell also begins after a semicolon, a tab or the end of a line.
fn without_formulas(cell: &str) -> String {
    let (mut safe, mut may_begin) = (String::with_capacity(cell.len() + 1), true);
    for character in cell.chars() {
        if may_begin && FORMULA_STARTS.contains(&character) {
            safe.push('\'');
        }
        let is_passed_over =
            character.is_whitespace() || character.is_control() || matches!(character, '"' | '\u{feff}');
        may_begin = matches!(character, ';' | '\t' | '\n' | '\r') || (may_begin && is_passed_over);
        safe.push(character);
    }
    safe
}
