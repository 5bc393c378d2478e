//! The ways out for other engines: `export` and `export-iceberg`.

use std::path::PathBuf;

use clap::{Args, ValueHint};
use serde_json::json;
use txnstore::{ExportOptions, Result};

use super::Output;
use super::sql::SomeRows;
use super::target::{Moment, OneTable};
use super::words::{count, size};

#[derive(Args)]
pub struct Export {
    #[command(flatten)]
    of: OneTable,
    /// A new or empty directory
    #[arg(value_hint = ValueHint::DirPath)]
    directory: PathBuf,
    #[command(flatten)]
    rows: SomeRows,
    #[command(flatten)]
    moment: Moment,
}

#[derive(Args)]
pub struct ExportIceberg {
    #[command(flatten)]
    of: OneTable,
    #[command(flatten)]
    moment: Moment,
}

pub fn export(Export { of, directory, rows, moment }: Export, output: Output) -> Result<()> {
    let options = ExportOptions { filter: rows.filter()?, ..Default::default() };
    let store = of.target.open_to_read()?;
    let done = moment.snapshot(&store, &of.table)?.export(&of.table, &directory, options)?;
    let (rows, files, to) = (count(done.rows, "row"), count(done.files, "file"), directory.display());
    output.line(
        &done,
        format!("Copied {rows} as of commit {} to {to}, in {files} ({}).", done.commit_number, size(done.bytes)),
    )
}

pub fn export_iceberg(ExportIceberg { of, moment }: ExportIceberg, output: Output) -> Result<()> {
    let store = of.target.open()?;
    let location = moment.snapshot(&store, &of.table)?.export_iceberg(&of.table)?;
    output.line(&json!({"location": location}), location.clone())
}
