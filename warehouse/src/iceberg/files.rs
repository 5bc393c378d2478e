//! The files of one export. Most entries name the table's own; the rest are made here, or linked from an earlier export.

use std::collections::{BTreeMap, BTreeSet};
use std::io::Write;
use std::path::PathBuf;

use arrow_array::RecordBatch;
use arrow_schema::SchemaRef;
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;
use twox_hash::XxHash64;
use txnstore_core::location::join;
use txnstore_core::operations::{DataFile, Directory, FileListing, FileState, TableInfo};
use txnstore_core::{FileId, Result, SchemaVersion, interrupt};

use super::conformance::Expected;
use super::deletes::positions_file;
use super::manifests::{About, Entry};
use super::schema::Definition;
use super::{ENDS_URI_PATH, read_json, uri_of};
use crate::columns::types::to_arrow_schema;
use crate::columns::{about_column, cast};
use crate::files::{Home, Placement, failed};
use crate::parallel;
use crate::read::batches::batch_of;
use crate::read::file::{KeyValues, ParquetFile, key_values};
use crate::write::layout::Layout;
use crate::write::parquet_files::DirectoryWriter;

pub(super) const NOTES_FILE: &str = "txnstore.json";

/// Footers are read this many at a time from a bucket, so that their round trips overlap.
const REQUESTS_AT_ONCE: usize = 8;

/// What an export found and made, so that the next opens only the data files that are new.
#[derive(Default, Serialize, Deserialize)]
struct Notes {
    /// They hold only for this schema.
    schema: Json,
    /// The ids of the data files that need no copy.
    conforming: BTreeSet<FileId>,
    /// The sizes of the copies, and of the files of deleted positions, by their names.
    made: BTreeMap<String, u64>,
}

/// The directory of an export that is being written.
pub(super) struct Draft<'a> {
    home: &'a Home,
    path: PathBuf,
    placement: Placement,
    notes: Notes,
    earlier: Option<(&'a str, Notes)>,
}

/// Where an entry's bytes are.
enum Stored {
    /// In the table's own file.
    Own,
    /// In that file too, under a name in the export, since a reader would mistake its path.
    Linked {
        name: String,
    },
    Made {
        name: String,
        size: u64,
    },
}

/// A data file, as Iceberg's readers are to find it.
struct Examined {
    data: Stored,
    rows: u64,
    /// The name and the size of the file of its deleted positions.
    deletes: Option<(String, u64)>,
}

/// What each data file of a snapshot is held against.
struct Standard<'a> {
    table: &'a TableInfo,
    expected: BTreeMap<Option<SchemaVersion>, Expected>,
    /// The files whose paths some reader would mistake.
    mistakable: BTreeSet<FileId>,
    /// The table's columns in its own types, and in Iceberg's.
    own: SchemaRef,
    held: SchemaRef,
}

/// The values of each directory's keys, in Iceberg's types.
pub(super) fn held_keys(listing: &FileListing, definition: &Definition) -> Result<Vec<KeyValues>> {
    let of_directory = |directory: &Directory| {
        let mut keys = key_values(&listing.table, &directory.partition)?;
        for (_, key) in definition.partition_fields() {
            if let Some(Some(value)) = keys.get_mut(&key.name) {
                *value = value.coerce(&key.data_type).map_err(about_column(&key.name))?;
            }
        }
        Ok(keys)
    };
    listing.directories.iter().map(of_directory).collect()
}

impl<'a> Draft<'a> {
    pub fn new(
        home: &'a Home,
        path: PathBuf,
        directory: &str,
        schema: &Json,
        earlier: Option<&'a str>,
    ) -> Result<Self> {
        let read = |earlier| read_json::<Notes>(home, &join(earlier, NOTES_FILE));
        let notes = earlier.map(read).transpose()?.flatten().filter(|notes| notes.schema == *schema);
        Ok(Self {
            home,
            placement: Placement::of(directory, true, Some(path.clone()), &[]),
            path,
            notes: Notes { schema: schema.clone(), ..Notes::default() },
            earlier: earlier.zip(notes),
        })
    }

    /// Of a file in it, once it is placed.
    pub fn uri(&self, name: &str) -> String {
        uri_of(&self.home.resolve(&join(&self.placement.directory, name)))
    }

    pub fn add(&mut self, name: &str, bytes: &[u8]) -> Result<()> {
        self.placement.written.push(name.to_owned());
        self.write(name, bytes)
    }

    fn write(&self, name: &str, bytes: &[u8]) -> Result<()> {
        let path = self.path.join(name);
        let mut file = self.home.files.local.create_file(&path).map_err(failed("create", &path))?;
        file.write_all(bytes).and_then(|()| file.flush()).map_err(failed("write", &path))
    }

    pub fn place(mut self) -> Result<()> {
        self.add(NOTES_FILE, serde_json::json!(self.notes).to_string().as_bytes())?;
        self.home.place(&[self.placement])
    }

    /// The entries for the data files, and those for their deleted rows. `keys` are those of each directory.
    pub fn entries<'l>(
        &mut self,
        listing: &'l FileListing,
        keys: &'l [KeyValues],
        definition: &Definition,
    ) -> Result<[Vec<Entry<'l>>; 2]> {
        let (table, mut files) = (&listing.table, Vec::new());
        for (directory, keys) in listing.directories.iter().zip(keys) {
            files.extend(
                directory.files.iter().filter(|file| file.row_count != Some(0)).map(|file| (directory, file, keys)),
            );
        }
        let versions = BTreeSet::from_iter(files.iter().map(|(_, file, _)| file.state.version));
        let expect = |version: Option<_>| (version, Expected::of(table, version.unwrap_or(table.lineage.version)));
        let standard = Standard {
            table,
            expected: versions.into_iter().map(expect).collect(),
            mistakable: with_mistakable_paths(listing),
            own: to_arrow_schema(&table.schema).into(),
            held: to_arrow_schema(&definition.held_schema()?).into(),
        };
        let threads = if self.home.is_local() { parallel::cores(&*self.home.files.local) } else { REQUESTS_AT_ONCE };
        let examined = parallel::map(&files, threads, |(directory, file, _)| self.examine(&standard, directory, file))?;

        let (mut data_entries, mut delete_entries) = (Vec::new(), Vec::new());
        for ((directory, file, keys), Examined { data, rows, deletes }) in files.into_iter().zip(examined) {
            let uri = self.uri_of_data(&data, directory, file);
            if let Some((name, size)) = deletes {
                let (rows, about) = (file.state.deleted.len(), About::Deletes(uri.clone()));
                delete_entries.push(Entry { uri: self.uri(&name), size, rows, keys, about });
                self.take_in(name, size);
            }
            let mut entry = Entry { uri, size: file.size, rows, keys, about: About::Data(file) };
            match data {
                Stored::Own => drop(self.notes.conforming.insert(file.state.id)),
                Stored::Linked { name } => {
                    self.notes.conforming.insert(file.state.id);
                    self.placement.carried.push((directory.path_of(file), name));
                }
                Stored::Made { name, size } => {
                    entry.size = size;
                    self.take_in(name, size);
                }
            }
            data_entries.extend((rows > 0).then_some(entry));
        }
        Ok([data_entries, delete_entries])
    }

    fn uri_of_data(&self, data: &Stored, directory: &Directory, file: &DataFile) -> String {
        match data {
            Stored::Own => uri_of(&self.home.resolve(&directory.path_of(file))),
            Stored::Linked { name } | Stored::Made { name, .. } => self.uri(name),
        }
    }

    fn made_earlier(&self, name: &str) -> Option<u64> {
        self.earlier.as_ref()?.1.made.get(name).copied()
    }

    fn take_in(&mut self, name: String, size: u64) {
        match &self.earlier {
            Some((earlier, notes)) if notes.made.contains_key(&name) => {
                self.placement.carried.push((join(earlier, &name), name.clone()));
            }
            _ => self.placement.written.push(name.clone()),
        }
        self.notes.made.insert(name, size);
    }

    fn examine(&self, standard: &Standard<'_>, directory: &Directory, file: &DataFile) -> Result<Examined> {
        interrupt::check()?;
        let (mut data, rows) = self.data_of(standard, directory, file)?;
        if matches!(data, Stored::Own) && standard.mistakable.contains(&file.state.id) {
            data = Stored::Linked { name: format!("link-{}.parquet", file.state.id) };
        }
        let deleted = &file.state.deleted;
        if deleted.is_empty() {
            return Ok(Examined { data, rows, deletes: None });
        }
        // A file only ever loses rows, so their count tells which they are.
        let uri = self.uri_of_data(&data, directory, file);
        let name = format!(
            "deletes-{}-{:016x}-{}.parquet",
            file.state.id,
            XxHash64::oneshot(0, uri.as_bytes()),
            deleted.len()
        );
        let write =
            || positions_file(&uri, deleted).and_then(|bytes| self.write(&name, &bytes).map(|()| bytes.len() as u64));
        let size = self.made_earlier(&name).map_or_else(write, Ok)?;
        Ok(Examined { data, rows, deletes: Some((name, size)) })
    }

    /// With the count of all its rows.
    fn data_of(&self, standard: &Standard<'_>, directory: &Directory, record: &DataFile) -> Result<(Stored, u64)> {
        let (id, table) = (record.state.id, standard.table);
        let name = format!("copy-{id}-00000.parquet");
        let copied = self.made_earlier(&name).map(|size| Stored::Made { name: name.clone(), size });
        let conforms = self.earlier.as_ref().is_some_and(|(_, notes)| notes.conforming.contains(&id));
        let known = copied.or(conforms.then_some(Stored::Own));
        let state = FileState { deleted: Default::default(), ..record.state.clone() };
        let open = || {
            self.home.open(
                table,
                directory,
                &DataFile { state, row_count: record.row_count, ..record.without_figures() },
            )
        };
        if let Some(known) = known {
            return Ok((known, record.row_count.map_or_else(|| open().map(|file| file.rows()), Ok)?));
        }
        let file = open()?;
        if file.rows() == 0 || standard.expected[&record.state.version].is_met_by(&file, table, record) {
            return Ok((Stored::Own, file.rows()));
        }
        let size = self.copy(standard, &file, &key_values(table, &directory.partition)?, id)?;
        Ok((Stored::Made { name, size }, file.rows()))
    }

    /// Of every row, in order, so that the positions of those that are deleted stay right. Gives its size.
    fn copy(&self, standard: &Standard<'_>, file: &ParquetFile, keys: &KeyValues, id: FileId) -> Result<u64> {
        let mut layout = Layout::new(standard.table, standard.held.clone());
        layout.target_file_size = u64::MAX;
        let mut writer =
            DirectoryWriter::new(&self.home.files.local, self.path.clone(), layout).named(format!("copy-{id}"));
        for batch in file.read(standard.own.clone(), keys)? {
            interrupt::check().and_then(|()| writer.write(&in_held_types(&batch?, &standard.held)?))?;
        }
        Ok(writer.finish()?.iter().map(|copy| copy.size).sum())
    }
}

/// PyIceberg ends a path at `?` or `#`. DuckDB gives a file the deletes of any whose path differs only in case.
fn with_mistakable_paths(listing: &FileListing) -> BTreeSet<FileId> {
    let mut by_path = BTreeMap::<_, Vec<_>>::new();
    for directory in &listing.directories {
        for file in &directory.files {
            by_path.entry(directory.path_of(file).to_lowercase()).or_default().push(&file.state);
        }
    }
    by_path.retain(|path, files| {
        path.contains(ENDS_URI_PATH) || (files.len() > 1 && files.iter().any(|file| !file.deleted.is_empty()))
    });
    by_path.into_values().flatten().map(|file| file.id).collect()
}

fn in_held_types(batch: &RecordBatch, held: &SchemaRef) -> Result<RecordBatch> {
    let columns = batch.columns().iter().zip(held.fields());
    let cast =
        columns.map(|(values, field)| cast::lossless(values, field.data_type()).map_err(about_column(field.name())));
    batch_of(held.clone(), cast.collect::<Result<_>>()?, batch.num_rows())
}
