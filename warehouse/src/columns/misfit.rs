//! An error about a column that is still to learn which column, and which row of the whole input.

use txnstore_core::{Error, quoted};

use super::about_column;

pub(crate) type Fitted<T> = Result<T, Misfit>;

pub(crate) struct Misfit {
    error: Error,
    /// In the array at hand. None if the fault is in its type.
    row: Option<usize>,
}

impl Misfit {
    pub fn at(row: usize, error: Error) -> Self {
        Self { error, row: Some(row) }
    }

    /// The same fault, as one of the array that holds this one.
    pub fn in_parent(self, row_of: impl FnOnce(usize) -> usize) -> Self {
        Self { row: self.row.map(row_of), ..self }
    }

    pub fn in_field(self, name: &str) -> Self {
        Self { error: self.error.about(format!("field {}", quoted(name))).with("field", name), ..self }
    }

    /// `first_row` is the place of the array's first row in the whole input.
    pub fn in_column(self, name: &str, first_row: u64) -> Error {
        about_column(name)(self.counted_from(first_row))
    }

    pub fn counted_from(self, first_row: u64) -> Error {
        match self.row.map(|row| first_row + row as u64) {
            Some(row) => self.error.about(format!("row {row}")).with("row", row),
            None => self.error,
        }
    }

    /// For where the array is no run of a caller's rows.
    pub fn without_row(self) -> Error {
        self.error
    }
}

impl From<Error> for Misfit {
    fn from(error: Error) -> Self {
        Self { error, row: None }
    }
}
