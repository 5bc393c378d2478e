//! Working out a table from a directory that other writers have filled.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use txnstore_core::operations::{CreateTable, DataFile, Directory, TableInfo};
use txnstore_core::{Column, DataType, Error, Partition, Partitioning, Result, Schema, interrupt, quoted};

use crate::columns::types::from_arrow_schema;
use crate::columns::widen::widen;
use crate::files::Home;
use crate::other_formats::{self, is_hidden};
use crate::parallel;
use crate::read::file::ParquetFile;
use crate::read::footer;
use crate::write::inspect::{check_spelling, refusal};
use crate::write::unique::require_distinct_keys;

/// Gives the definition the schema, the keys if it has none, and the files, which are then synced.
pub(crate) fn inspect(home: &Home, definition: &mut CreateTable) -> Result<()> {
    let paths = data_files(home)?;
    let first =
        paths.first().ok_or_else(|| Error::invalid(format!("there is no file to adopt in {}", home.resolve(""))))?;
    if definition.partition_keys.is_empty() {
        definition.partition_keys =
            Partition::keys_in(directory_of(first)).map_err(|error| about(home, first, error))?;
    }
    let threads = if home.files.local.is_concurrent() { 2 * parallel::cores(&*home.files.local) } else { 1 };
    let on_each = |work: &(dyn Fn(&String, ParquetFile) -> Result<Found> + Sync)| {
        parallel::map(&paths, threads, |path| {
            interrupt::check()?;
            let file = ParquetFile::open(&home.files, &home.resolve(path));
            file.and_then(|file| work(path, file)).map_err(|error| about(home, path, error))
        })
    };

    // Most directories have one schema, so the first file's is tried before all are compared.
    let columns_of = |path: &String| {
        let file = ParquetFile::open(&home.files, &home.resolve(path));
        file.and_then(|file| from_arrow_schema(file.schema())).map_err(|error| about(home, path, error))
    };
    let guess = columns_of(first)?;
    let mut layout = Layout::new(definition, [(first, guess.clone())].into_iter(), home)?;
    let mut found = on_each(&|path, file| match from_arrow_schema(file.schema())? {
        columns if columns == guess => layout.describe(path, &file).map(Found::File).or(Ok(Found::Columns(columns))),
        columns => Ok(Found::Columns(columns)),
    })?;
    if found.iter().any(|found| matches!(found, Found::Columns(_))) {
        let columns = |found| if let Found::Columns(columns) = found { columns } else { guess.clone() };
        layout = Layout::new(definition, paths.iter().zip(found.into_iter().map(columns)), home)?;
        found = on_each(&|path, file| layout.describe(path, &file).map(Found::File))?;
    }

    let mut adopted = BTreeMap::<_, Vec<_>>::new();
    for found in found {
        if let Found::File((partition, file)) = found {
            adopted.entry(partition).or_default().push(file);
        }
    }
    definition.schema = Some(layout.schema);
    if !definition.primary_key.is_empty() {
        let directories =
            adopted.iter().map(|(partition, files)| Directory::new(partition.clone(), String::new(), files.clone()));
        let (table, directories) = (TableInfo::to_be(definition)?, Vec::from_iter(directories));
        require_distinct_keys(home, &table, &directories)?;
    }
    definition.adopted = Some(adopted);
    home.sync(paths.iter().map(String::as_str))
}

enum Found {
    /// Its partition, and its record.
    File((String, DataFile)),
    /// It does not fit the layout that was tried.
    Columns(Schema),
}

fn about(home: &Home, path: &str, error: Error) -> Error {
    refusal(error, Path::new(&home.resolve(path)))
}

fn directory_of(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(directory, _)| directory)
}

/// Markers and checksums are passed over, as Hive and Spark do.
fn data_files(home: &Home) -> Result<Vec<String>> {
    let mut paths: Vec<_> = home.walk()?.into_iter().map(|(path, _)| path).collect();
    other_formats::refuse(home, &paths)?;
    paths.retain(|path| {
        let name = path.rsplit('/').next().unwrap_or_default();
        let is_marker = name.starts_with(['_', '.']) || name.ends_with(".crc") || name.ends_with("_$folder$");
        !is_marker && !path.split('/').any(is_hidden)
    });
    Ok(paths)
}

struct Layout {
    schema: Schema,
    partitioning: Partitioning,
    not_null: Vec<String>,
}

impl Layout {
    fn new<'a>(
        definition: &CreateTable,
        files: impl Iterator<Item = (&'a String, Schema)>,
        home: &Home,
    ) -> Result<Self> {
        let mut schema = definition.schema.clone().unwrap_or_default();
        // A schema of only the keys types them, and leaves the rest to the files.
        let is_key =
            |column: &Column| definition.partition_keys.iter().any(|key| key.eq_ignore_ascii_case(&column.name));
        let (given, is_fixed) = (schema.clone(), !schema.columns().all(is_key));
        for (path, columns) in files.filter(|_| !is_fixed) {
            for column in columns.columns().filter(|column| given.column(&column.name).is_none()) {
                let merged = schema.column(&column.name).map_or(Ok(column.clone()), |known| {
                    let (name, new, old) = (quoted(&column.name), &column.data_type, &known.data_type);
                    let clash = || Error::invalid(format!("its column {name} is {new}, where other files have {old}"));
                    widen(old, new).map(|wide| Column::new(&known.name, wide)).ok_or_else(clash)
                });
                merged.and_then(|merged| schema.set(merged)).map_err(|error| about(home, path, error))?;
            }
        }
        let mut keys = definition.partition_keys.clone();
        for key in &mut keys {
            let known = schema.column(key).cloned().unwrap_or_else(|| Column::new(&*key, DataType::Null));
            key.clone_from(&known.name);
            if known.data_type == DataType::Null {
                schema.set(Column::new(known.name, DataType::String))?;
            }
        }
        let partitioning = Partitioning::new(&keys, &schema, &BTreeSet::new());
        let not_null = [&definition.primary_key[..], &definition.not_null].concat();
        partitioning.check_types().map(|()| Self { schema, partitioning, not_null })
    }

    fn describe(&self, path: &str, file: &ParquetFile) -> Result<(String, DataFile)> {
        check_spelling(&from_arrow_schema(file.schema())?, &self.schema)?;
        let mut columns = footer::figures(file, &self.schema)?;
        footer::count_nulls(file, &mut columns, &self.schema, &self.not_null)?;
        let partition = self.partition(directory_of(path))?;
        footer::check_keys(file, &columns, &self.partitioning, &partition.as_str().into(), &self.schema)?;
        Ok((
            partition,
            DataFile {
                name: path.to_owned(),
                size: file.size(),
                row_count: Some(file.rows()),
                columns,
                all_columns: true,
                ..Default::default()
            },
        ))
    }

    fn partition(&self, directory: &str) -> Result<String> {
        // DuckDB once wrote NULL so. Where that is no value of the key's type, nothing else can be meant.
        let respell = |segment: &str| match segment.split_once('=') {
            Some((key, "NULL")) if self.schema.column(key).is_some_and(|key| key.data_type != DataType::String) => {
                format!("{key}=__HIVE_DEFAULT_PARTITION__")
            }
            _ => segment.to_owned(),
        };
        self.partitioning.resolve(&Partition::Name(directory.split('/').map(respell).collect::<Vec<_>>().join("/")))
    }
}
