//! The rows of the files that a command is given: Parquet, CSV, TSV and JSON Lines.
//!
//! Text is decoded and cut into chunks of whole rows, which are parsed on several threads. Where the table gives every
//! type, the rows stream straight into the write. Otherwise all the text is first looked through, to choose the rest.

mod chunks;
mod columns;
mod csv;
mod grid;
mod header;
mod json_lines;
mod json_values;
mod lines;
mod notation;
mod numbers;
mod options;
mod parquet_files;
mod source;
mod spool;
mod stream;
mod survey;
mod times;
mod workers;

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::path::PathBuf;

use txnstore::interchange::rows::LeftOut;
use txnstore::operations::TableInfo;
use txnstore::{Column, DataType, Error, Growth, Result, Schema, Store, WriteOptions, from_arrow_schema, quoted};

use self::csv::{CsvFile, Findings};
use self::header::Header;
pub use self::header::{DELIMITERS, is_word};
pub use self::notation::NULL_MARK;
use self::options::Format;
pub use self::options::Options;
use self::parquet_files::ParquetFile;
use self::source::Source;
use self::spool::Spool;
use super::{Output, progress};

/// What the rows are for.
pub struct Purpose {
    pub table: TableInfo,
    /// Whether the table is still to be made. The files are then read through first, so that a bad one makes nothing.
    pub is_new: bool,
    pub options: WriteOptions,
    /// What it means that a JSON object lacks a column.
    pub left_out: LeftOut,
}

impl Purpose {
    /// For a table that must be there.
    pub fn of(store: &Store, table: &str, options: WriteOptions, left_out: LeftOut) -> Result<Self> {
        Ok(Self { table: store.table_for_write(table, None)?, is_new: false, options, left_out })
    }
}

struct Input {
    source: Source,
    content: Content,
}

enum Content {
    Parquet(ParquetFile),
    Csv(CsvFile),
    Json { rows: Option<u64> },
}

/// Files whose columns and types are settled.
pub struct Load {
    inputs: Vec<Input>,
    options: Options,
    /// With the types that the text is read as.
    table: TableInfo,
    left_out: LeftOut,
    spool: RefCell<Spool>,
    output: Output,
}

impl Load {
    pub fn prepare(paths: Vec<PathBuf>, options: Options, purpose: Purpose, output: Output) -> Result<Self> {
        options.notation.check()?;
        if paths.iter().filter(|path| path.as_os_str() == "-").count() > 1 {
            return Err(Error::invalid("standard input can be read only once"));
        }
        let mut table = declared(&purpose, &options)?;
        let mut inputs = Vec::new();
        for path in paths {
            let source = Source::open(path)?;
            let content = inspect(&source, &options, &mut table.schema).map_err(|error| source.blame(error))?;
            inputs.push(Input { source, content });
        }
        let (left_out, spool) = (purpose.left_out, RefCell::new(Spool::new()));
        let mut load = Self { inputs, options, table, left_out, spool, output };
        load.choose_types(&purpose)?;
        Ok(load)
    }

    fn choose_types(&mut self, purpose: &Purpose) -> Result<()> {
        let Self { inputs, options, table, spool, .. } = self;
        let WriteOptions { add_columns, widen, .. } = purpose.options;
        let bar = progress::counting(self.output, "read".to_owned());
        let (mut findings, mut names) = (Findings::default(), BTreeSet::new());
        for Input { source, content } in inputs.iter_mut() {
            match content {
                Content::Parquet(file) if purpose.is_new => file.verify()?,
                Content::Csv(file) => {
                    let columns = file.columns(&table.schema);
                    names.extend(file.names().iter().map(|name| name.to_lowercase()));
                    if purpose.is_new || widen || columns.iter().any(|column| column.data_type == DataType::Null) {
                        let found = file.look_through(source, options, columns, widen, spool.get_mut(), &bar);
                        findings.add(found.map_err(|error| source.blame(error))?, source);
                    }
                }
                _ => {}
            }
        }
        for input in inputs.iter() {
            if let Content::Csv(file) = &input.content {
                findings.settle(file.columns(&table.schema), &mut table.schema)?;
            }
        }

        // Any line of JSON may bring a new column. A merge takes those too, for its SQL to read.
        let has_open_type =
            table.schema.columns().any(|column| column.data_type.contains(&|part| *part == DataType::Null));
        let may_grow = add_columns || widen || purpose.options.replace_schema || purpose.left_out == LeftOut::Kept;
        if may_grow || has_open_type || purpose.table.schema.is_empty() || !options.types.is_empty() {
            let growth =
                Growth::asked(|option| (option == "add_columns" && add_columns) || (option == "widen" && widen));
            let declared = table.clone();
            for Input { source, content } in inputs.iter_mut() {
                if let Content::Json { rows } = content {
                    let found = json_lines::look_through(
                        source,
                        options,
                        &declared,
                        growth,
                        &mut table.schema,
                        &mut names,
                        &bar,
                    );
                    *rows = Some(found.map_err(|error| source.blame(error))?);
                }
            }
        }
        match options.types.iter().find(|(name, _)| !names.contains(&name.to_lowercase())) {
            Some((name, _)) => Err(Error::invalid(format!("--type: no file of text has a column {}", quoted(name)))),
            None => Ok(()),
        }
    }

    /// Fails unless every file has this column.
    pub fn require_partition_key(&self, key: &str) -> Result<()> {
        for input in &self.inputs {
            if self.schema_of(input)?.column(key).is_none() {
                return Err(Error::invalid(format!(
                    "{} has no column {} to partition by",
                    input.source.name,
                    quoted(key)
                )));
            }
        }
        Ok(())
    }

    /// The columns of all the files.
    pub fn schema(&self) -> &Schema {
        &self.table.schema
    }

    fn schema_of(&self, input: &Input) -> Result<Schema> {
        match &input.content {
            Content::Parquet(file) => from_arrow_schema(&file.schema),
            Content::Csv(file) => Schema::new(file.columns(&self.table.schema)),
            Content::Json { .. } => Ok(self.table.schema.clone()),
        }
    }
}

/// The table with the types that are known before a file is read. The others are `null`.
fn declared(purpose: &Purpose, options: &Options) -> Result<TableInfo> {
    let replacing = Growth::asked(|option| option == "replace_schema" && purpose.options.replace_schema);
    let mut table = replacing.guide(purpose.table.clone())?;
    for name in std::mem::take(&mut table.tentative_columns) {
        table.schema.set(Column::new(name, DataType::Null))?;
    }
    for (name, data_type) in &options.types {
        let name = table.schema.column(name).map_or(name, |column| &column.name).clone();
        table.schema.set(Column::new(name, data_type.clone()))?;
    }
    Ok(table)
}

/// Reads the footer or the header. A Parquet file's types count as declared for the files of text beside it.
fn inspect(source: &Source, options: &Options, types: &mut Schema) -> Result<Content> {
    let format = match options.format.or_else(|| Format::of_ending(source.given_path())) {
        Some(format) => format,
        None if source.is_pipe() => Format::of_first_bytes(&source.first_bytes()?),
        None => Format::Parquet,
    };
    Ok(match format {
        Format::Json => Content::Json { rows: None },
        Format::Csv | Format::Tsv => Content::Csv(CsvFile::new(Header::read(source, format, options, types)?)),
        Format::Parquet => {
            let file = ParquetFile::inspect(source)?;
            for column in from_arrow_schema(&file.schema)?.columns() {
                if types.column(&column.name).is_none_or(|known| known.data_type == DataType::Null) {
                    types.set(column.clone())?;
                }
            }
            Content::Parquet(file)
        }
    })
}
