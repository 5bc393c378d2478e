//! The rows of a scan on standard output.

mod csv;
mod table;
mod values;

use std::io::{self, IsTerminal};

use clap::{Args, ValueEnum};
use parquet::arrow::ArrowWriter;
use parquet::basic::Compression;
use parquet::errors::ParquetError;
use parquet::file::properties::WriterProperties;
use txnstore::arrow_array::{Array, RecordBatch};
use txnstore::{Column, Error, ErrorKind, Given, Result, Scan, from_arrow_schema, interrupt, value_at};

use self::csv::Csv;
use self::table::Table;
pub use self::values::{field_type, item_type, write_json};
use super::Output;
use crate::printable;

/// Text is written out in blocks of about this size.
const BLOCK_BYTES: usize = 64 << 10;

/// A row group waits in memory until it is whole.
const ROW_GROUP_BYTES: usize = 64 << 20;

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Format {
    /// Aligned columns, with long values cut
    Table,
    Csv,
    /// CSV in which no text can become a formula
    Spreadsheet,
    /// JSON Lines: one object to a line
    #[value(alias = "jsonl", alias = "ndjson")]
    Json,
    Parquet,
}

#[derive(Args)]
pub struct Printing {
    /// By default a table on a terminal, and otherwise CSV
    #[arg(long)]
    format: Option<Format>,
}

impl Printing {
    pub fn print(self, scan: &Scan, output: Output) -> Result<()> {
        let for_terminal = io::stdout().is_terminal();
        let format = self.format.unwrap_or(match (output.as_json, for_terminal) {
            (true, _) => Format::Json,
            (false, true) => Format::Table,
            (false, false) => Format::Csv,
        });
        let columns = Vec::from_iter(from_arrow_schema(&scan.schema())?.columns().cloned());
        let form = match format {
            Format::Parquet if for_terminal => {
                return Err(Error::invalid("Parquet is not for a terminal; send it to a file or a pipe"));
            }
            Format::Parquet => return print_parquet(scan),
            Format::Table => Form::Table(Table::new(&columns)),
            Format::Csv => Form::Csv(Csv { for_spreadsheet: false, for_terminal }),
            Format::Spreadsheet => Form::Csv(Csv { for_spreadsheet: true, for_terminal }),
            Format::Json => Form::Json,
        };
        print_text(scan, &columns, form)
    }
}

enum Form {
    Table(Table),
    Csv(Csv),
    Json,
}

fn print_text(scan: &Scan, columns: &[Column], mut form: Form) -> Result<()> {
    let (mut batches, mut text, mut row) = (scan.batches()?, String::new(), Vec::new());
    if let Form::Csv(csv) = &form
        && !columns.is_empty()
    {
        csv.write_header(&mut text, columns);
    }
    while let Some(batch) = batches.next_batch()? {
        for number in 0..batch.num_rows() {
            read_row(&batch, number, &mut row)?;
            match &mut form {
                Form::Table(table) => table.write_row(&mut text, &row, columns),
                Form::Csv(csv) => csv.write_row(&mut text, &row, columns),
                Form::Json => write_object(&mut text, &row, columns),
            }
            if text.len() >= BLOCK_BYTES && !send(std::mem::take(&mut text).as_bytes())? {
                return Ok(());
            }
        }
    }
    if let Form::Table(table) = &mut form {
        table.finish(&mut text);
    }
    send(text.as_bytes()).map(drop)
}

fn read_row(batch: &RecordBatch, number: usize, row: &mut Vec<Given>) -> Result<()> {
    row.clear();
    for column in batch.columns() {
        let is_nested = column.data_type().is_nested();
        row.push(if is_nested { Given::from_arrow(column, number)? } else { value_at(column, number).into() });
    }
    Ok(())
}

fn write_object(text: &mut String, row: &[Given], columns: &[Column]) {
    let mut line = String::new();
    values::enclosed(&mut line, ['{', '}'], row.iter().zip(columns), |line, (value, column)| {
        values::write_key(line, &column.name);
        write_json(line, value, &column.data_type);
    });
    text.extend([&printable::line_of_json(&line), "\n"]);
}

fn print_parquet(scan: &Scan) -> Result<()> {
    let failed = |cause: ParquetError| Error::new(ErrorKind::Internal, format!("cannot write Parquet: {cause}"));
    if scan.schema().fields().is_empty() {
        return Err(Error::invalid("the table has no columns yet, and a Parquet file needs one"));
    }
    let properties = WriterProperties::builder().set_compression(Compression::SNAPPY).build();
    let mut writer = ArrowWriter::try_new(Vec::new(), scan.schema(), Some(properties)).map_err(failed)?;
    let mut batches = scan.batches()?;
    while let Some(batch) = batches.next_batch()? {
        writer.write(&batch).map_err(failed)?;
        if writer.memory_size() >= ROW_GROUP_BYTES {
            writer.flush().map_err(failed)?;
        }
        if !send(&std::mem::take(writer.inner_mut()))? {
            return Ok(());
        }
    }
    send(&writer.into_inner().map_err(failed)?).map(drop)
}

/// Tells whether anyone still reads.
fn send(bytes: &[u8]) -> Result<bool> {
    interrupt::check()?;
    super::output::write_to_reader(bytes)
}
