//! The rows of the files that a command is given: Parquet, CSV, TSV and JSON Lines.
//!
//! Text is decoded and cut into chunks of whole rows, which are parsed on several threads. Where the table gives every
//! type, the rows stream straight into the write. Otherwise all the text is first looked through, to choose the rest.

mod chunks;
mod columns;
mod csv;
mod delimiters;
mod grid;
mod header;
mod json_lines;
mod json_shapes;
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
use std::path::PathBuf;

use txnstore::interchange::rows::LeftOut;
use txnstore::operations::TableInfo;
use txnstore::{Column, DataType, Error, Growth, Result, Schema, Store, WriteOptions, from_arrow_schema, quoted};

use self::csv::{CsvFile, Findings};
use self::header::Header;
pub use self::header::{is_plain_name, needs_quotes};
use self::json_shapes::{Fields, Shape};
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
        let mut table = declared(&purpose)?;
        let own_columns = table.schema.clone();
        for (name, data_type) in &options.types {
            let name = table.schema.column(name).map_or(name, |column| &column.name).clone();
            table.schema.set(Column::new(name, data_type.clone()))?;
        }
        let mut inputs = Vec::new();
        for path in paths {
            let source = Source::open(path)?;
            let content = inspect(&source, &options, &mut table.schema).map_err(|error| source.blame(error))?;
            inputs.push(Input { source, content });
        }
        let (left_out, spool) = (purpose.left_out, RefCell::new(Spool::new()));
        let mut load = Self { inputs, options, table, left_out, spool, output };
        let names = load.choose_types(&purpose)?;
        if let Some((name, _)) = load.options.types.iter().find(|(name, _)| names.column(name).is_none()) {
            return Err(Error::invalid(format!("--type: no file of text has a column {}", quoted(name))));
        }
        // New columns come in the order of the files, wherever their types came from.
        let mut columns = Vec::from_iter(load.table.schema.columns().cloned());
        columns.sort_by_cached_key(|column| {
            [&own_columns, &names].map(|order| order.position(&column.name).unwrap_or(usize::MAX))
        });
        load.table.schema = Schema::new(columns)?;
        Ok(load)
    }

    /// Gives the columns that it has seen in the files of text, with no types.
    fn choose_types(&mut self, purpose: &Purpose) -> Result<Schema> {
        let Self { inputs, options, table, spool, .. } = self;
        let WriteOptions { add_columns, widen, .. } = purpose.options;
        let bar = progress::counting(self.output, "read".to_owned());
        let (mut findings, mut names) = (Findings::default(), Schema::default());
        for Input { source, content } in inputs.iter_mut() {
            match content {
                Content::Parquet(file) if purpose.is_new => file.verify()?,
                Content::Csv(file) => {
                    let columns = file.columns(&table.schema);
                    file.names().iter().try_for_each(|name| names.set(Column::new(name, DataType::Null)))?;
                    if purpose.is_new || widen || columns.iter().any(|column| column.data_type == DataType::Null) {
                        let found = file.look_through(source, options, columns, widen, spool.get_mut(), &bar);
                        findings.add(found.map_err(|error| source.blame(error))?, source);
                    }
                }
                _ => {}
            }
        }
        let has_json = inputs.iter().any(|input| matches!(input.content, Content::Json { .. }));
        let mut shapes = Fields::default();
        for input in inputs.iter() {
            if let Content::Csv(file) = &input.content {
                let columns = file.columns(&table.schema);
                // The numbers in the JSON have a say too, so these columns stay open.
                for Column { name, .. } in
                    columns.iter().filter(|column| has_json && column.data_type == DataType::Null)
                {
                    if let Some(survey) = findings.take_numbers(name) {
                        *shapes.entry(&name.to_lowercase())? = Shape::of_numbers(survey);
                    }
                }
                findings.settle(columns, &mut table.schema)?;
            }
        }

        // Any line of JSON may bring a new column. A merge takes those too, for its SQL to read.
        let has_open_type =
            table.schema.columns().any(|column| column.data_type.contains(&|part| *part == DataType::Null));
        let may_grow = add_columns || widen || purpose.options.replace_schema || purpose.left_out == LeftOut::Kept;
        if may_grow || has_open_type || purpose.table.schema.is_empty() || !options.types.is_empty() {
            let declared = table.clone();
            for Input { source, content } in inputs.iter_mut() {
                if let Content::Json { rows } = content {
                    let found = json_lines::look_through(
                        source,
                        options,
                        &declared,
                        purpose.options,
                        &mut table.schema,
                        &mut shapes,
                        &bar,
                    );
                    *rows = Some(found.map_err(|error| source.blame(error))?);
                }
            }
        }
        json_lines::fill(&mut table.schema, &shapes, add_columns)?;
        shapes.iter().try_for_each(|(name, _)| names.set(Column::new(name, DataType::Null)))?;
        Ok(names)
    }

    /// Fails unless all the lines of JSON have the same keys.
    pub fn require_same_keys(&self) -> Result<()> {
        let mut keys = None;
        for Input { source, content } in &self.inputs {
            if let Content::Json { .. } = content {
                json_lines::require_same_keys(source, &self.options, &mut keys).map_err(|error| source.blame(error))?;
            }
        }
        Ok(())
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

/// The table with the types that it gives the files. The others are `null`.
fn declared(purpose: &Purpose) -> Result<TableInfo> {
    let replacing = Growth::asked(|option| option == "replace_schema" && purpose.options.replace_schema);
    let mut table = replacing.guide(purpose.table.clone())?;
    for name in std::mem::take(&mut table.tentative_columns) {
        table.schema.set(Column::new(name, DataType::Null))?;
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
        Format::Csv | Format::Tsv => {
            let file = CsvFile::new(Header::read(source, format, options, types)?);
            // A later file may spell these names in its own way.
            file.columns(types).into_iter().try_for_each(|column| types.set(column))?;
            Content::Csv(file)
        }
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
