//! Rows as aligned columns, for a person.

use txnstore::{Column, Given, shown};
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use crate::command::words::count;
use crate::printable;

/// So many rows decide the widths, so that the rest can be printed as they come.
const MEASURED_ROWS: usize = 1000;

/// A longer value is cut, unless it is the only column.
const WIDEST_CELL: usize = 60;

pub struct Table {
    are_numbers: Vec<bool>,
    widths: Vec<usize>,
    /// The lines that wait to be measured.
    held: Vec<Vec<String>>,
    rows: u64,
}

impl Table {
    pub fn new(columns: &[Column]) -> Self {
        let is_number = |column: &Column| column.data_type.is_float() || column.data_type.has_exact_sum();
        let names = Vec::from_iter(columns.iter().map(|column| printable::text(&column.name)));
        let widths = names.iter().map(|name| name.width()).collect();
        Self { are_numbers: columns.iter().map(is_number).collect(), widths, held: vec![names], rows: 0 }
    }

    pub fn write_row(&mut self, text: &mut String, row: &[Given], columns: &[Column]) {
        let mut cells = Vec::new();
        for ((value, column), is_number) in row.iter().zip(columns).zip(&self.are_numbers) {
            let whole = printable::text(&shown(value, &column.data_type));
            cells.push(if *is_number || columns.len() == 1 { whole } else { cut(whole) });
        }
        self.widths.iter_mut().zip(&cells).for_each(|(width, cell)| *width = cell.width().max(*width));
        self.held.push(cells);
        self.rows += 1;
        if self.rows >= MEASURED_ROWS as u64 {
            self.write_held(text);
        }
    }

    pub fn finish(&mut self, text: &mut String) {
        self.write_held(text);
        *text += &format!("({})\n", count(self.rows, "row"));
    }

    fn write_held(&mut self, text: &mut String) {
        for cells in self.held.drain(..) {
            let cells = cells.iter().zip(&self.widths).zip(&self.are_numbers).map(|((cell, width), is_number)| {
                let padding = " ".repeat(width - cell.width());
                if *is_number { padding + cell } else { format!("{cell}{padding}") }
            });
            text.extend([Vec::from_iter(cells).join("  ").trim_end(), "\n"]);
        }
    }
}

fn cut(cell: String) -> String {
    if cell.width() <= WIDEST_CELL {
        return cell;
    }
    let mut width = 0;
    let fits = |character: &char| {
        width += character.width().unwrap_or(0);
        width < WIDEST_CELL
    };
    cell.chars().take_while(fits).chain(['…']).collect()
}
