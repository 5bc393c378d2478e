//! A copy of a snapshot's rows as plain Parquet. It is made under another name, so it appears whole or not at all.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use schemars::JsonSchema;
use serde::Serialize;
use txnstore_core::location::{Location, join};
use txnstore_core::operations::{Directory, FileListing, TableInfo};
use txnstore_core::{Error, ErrorKind, Extensible, Result, Value, interrupt, quoted};

use crate::files::machine::{self, TemporaryDirectory};
use crate::files::{EntryKind, Filled, Placement, Volume};
use crate::read::file::key_values;
use crate::write::layout::Layout;
use crate::write::parquet_files::DirectoryWriter;
use crate::{Filter, Scan, ScanOptions, Snapshot};

/// Text that some reader takes for a value of another type, in a directory's name.
const KEYWORDS: [&str; 11] =
    ["null", "true", "false", "nan", "inf", "infinity", "epoch", "today", "tomorrow", "yesterday", "now"];

/// The days from 0001-01-01 to 9999-12-31, which every reader knows for dates.
const PLAIN_DAYS: std::ops::RangeInclusive<i32> = -719_162..=2_932_896;

/// What an export copies.
#[derive(Clone, Debug, Default)]
pub struct ExportOptions {
    /// Only the rows that match.
    pub filter: Option<Filter>,
    #[doc(hidden)]
    pub _extensible: Extensible,
}

/// What `export` wrote.
#[derive(Clone, Debug, Default, Serialize, JsonSchema)]
#[non_exhaustive]
pub struct Export {
    /// The last commit that it holds.
    pub commit_number: u64,
    pub rows: u64,
    pub files: u64,
    pub bytes: u64,
    /// The columns that are in the directories' names, and not in the files.
    pub partition_keys: Vec<String>,
}

pub(crate) fn export(snapshot: &Snapshot, table: &str, directory: &Path, options: ExportOptions) -> Result<Export> {
    let scan = snapshot.scan(table, ScanOptions { filter: options.filter, ..Default::default() })?;
    let listing = scan.listing();
    if listing.table.schema.is_empty() {
        return Err(Error::invalid(format!("{table} has no columns yet, and a Parquet file needs some")));
    }
    let target = Target::prepare(snapshot.home(&listing.table.location)?.files.local, directory)?;
    let partition_keys = keys_for_paths(listing)?;
    let (mut files, mut export) = (Vec::new(), Export { partition_keys, ..Export::default() });
    for (path, directories) in by_path(listing, &export.partition_keys) {
        files.extend(target.write(&path, &scan.within(directories, &export.partition_keys), Empty::Skip)?);
    }
    if files.is_empty() {
        // Readers fail on a directory with no file.
        export.partition_keys.clear();
        files = target.write("", &scan.within(Vec::new(), &[]), Empty::Write)?;
    }
    for WrittenFile { rows, size, .. } in &files {
        (export.rows, export.files, export.bytes) = (export.rows + rows, export.files + 1, export.bytes + size);
    }
    export.commit_number = snapshot.commit_number()?;
    target.finish(&files).map(|()| export)
}

pub(crate) fn require_reachable(volume: &dyn Volume) -> Result<()> {
    if volume.is_private() {
        return Err(Error::invalid("this store's files are in memory, where no other engine can read an export"));
    }
    Ok(())
}

/// Readers guess a key's type from the directories' names. A key with a value that one would get wrong goes in the files.
fn keys_for_paths(listing: &FileListing) -> Result<Vec<String>> {
    let mut keys = listing.table.partition_keys.clone();
    keys.retain(|key| starts_with_letter(key) && key.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_'));
    for directory in &listing.directories {
        let values = key_values(&listing.table, &directory.partition)?;
        keys.retain(|key| values.get(key).and_then(Option::as_ref).is_some_and(survives_in_path));
    }
    Ok(keys)
}

fn survives_in_path(value: &Value) -> bool {
    match value {
        Value::Integer(number) => i32::try_from(*number).is_ok(),
        Value::Date(days) => PLAIN_DAYS.contains(days),
        Value::String(text) => starts_with_letter(text) && !KEYWORDS.contains(&text.trim().to_lowercase().as_str()),
        _ => false,
    }
}

fn starts_with_letter(text: &str) -> bool {
    text.starts_with(char::is_alphabetic)
}

/// The table's directories, by the directory of the export that gets their rows.
fn by_path(listing: &FileListing, keys: &[String]) -> BTreeMap<String, Vec<Directory>> {
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for directory in &listing.directories {
        let values = directory.partition.split('/').map(|part| part.split_once('=').map_or("", |(_, value)| value));
        let named = listing.table.partition_keys.iter().zip(values).filter(|(key, _)| keys.contains(key));
        let path = Vec::from_iter(named.map(|(key, value)| format!("{key}={value}"))).join("/");
        groups.entry(path).or_default().push(directory.clone());
    }
    groups
}

#[derive(PartialEq)]
enum Empty {
    Skip,
    Write,
}

struct WrittenFile {
    path: String,
    rows: u64,
    size: u64,
}

/// Removes what is unfinished when dropped.
struct Target {
    volume: Arc<dyn Volume>,
    parent: String,
    name: String,
    unfinished: PathBuf,
    _workplace: Option<TemporaryDirectory>,
}

impl Target {
    fn prepare(volume: Arc<dyn Volume>, directory: &Path) -> Result<Self> {
        require_reachable(&*volume)?;
        let given = directory.to_str().ok_or_else(|| Error::invalid("the export's path is not UTF-8"))?;
        if given.is_empty() || Location::of(given).is_url() {
            return Err(Error::invalid(
                "an export goes to a directory of this machine, where it can appear all at once",
            ));
        }
        let path = machine::full_path(given)?;
        let (parent, name) = match path.trim_end_matches('/').rsplit_once('/') {
            Some((parent, name)) => (if parent.is_empty() { "/" } else { parent }, name),
            None => (".", path.trim_end_matches('/')),
        };
        let is_free = match volume.find(parent, &[name])?[0] {
            Some(EntryKind::Directory) => !volume.holds_anything(&path)?,
            other => other.is_none(),
        };
        if !is_free {
            return Err(taken(&path));
        }
        if machine::real_path(&path).is_some_and(|real| Some(real) == machine::real_path(".")) {
            return Err(Error::invalid(
                "an export takes its directory's place, so that cannot be the working directory",
            ));
        }
        let (workplace, unfinished) = machine::hidden_directory_in(Path::new(parent))?;
        if let Filled::Taken(other) = volume.create_directory(&unfinished)? {
            return Err(taken(&other));
        }
        Ok(Self { volume, parent: parent.to_owned(), name: name.to_owned(), unfinished, _workplace: workplace })
    }

    fn write(&self, path: &str, scan: &Scan, empty: Empty) -> Result<Vec<WrittenFile>> {
        let mut batches = scan.batches()?;
        let mut next = batches.next_batch()?;
        while next.as_ref().is_some_and(|batch| batch.num_rows() == 0) {
            next = batches.next_batch()?;
        }
        if next.is_none() && empty == Empty::Skip {
            return Ok(Vec::new());
        }
        let directory = self.unfinished.join(path);
        if !path.is_empty()
            && let Filled::Taken(_) = self.volume.create_directory(&directory)?
        {
            return Err(Error::invalid(format!(
                "this file system takes {} for another partition's name",
                quoted(path)
            )));
        }
        // With no ids, and no encoding for keys, which some readers lack.
        let mut plain = TableInfo::clone(&scan.listing().table);
        (plain.lineage, plain.primary_key) = Default::default();
        let mut writer = DirectoryWriter::new(&self.volume, directory, Layout::new(&plain, scan.schema()));
        writer.begin_file()?;
        while let Some(batch) = next {
            interrupt::check().and_then(|()| writer.write(&batch))?;
            next = batches.next_batch()?;
        }
        let files = writer.finish()?.into_iter();
        Ok(files
            .map(|file| WrittenFile {
                path: join(path, &file.name),
                rows: file.row_count.unwrap_or_default(),
                size: file.size,
            })
            .collect())
    }

    fn finish(self, files: &[WrittenFile]) -> Result<()> {
        let (path, unfinished) = (join(&self.parent, &self.name), self.unfinished.to_string_lossy());
        machine::keep_mode(Path::new(&path), &self.unfinished)?;
        // Before the rename, so that a power cut cannot leave part of it under its name.
        self.volume.sync(&unfinished, &Vec::from_iter(files.iter().map(|file| &*file.path)))?;
        let mut placement = Placement::of(&self.name, true, Some(self.unfinished.clone()), &[]);
        placement.written.extend(files.iter().map(|file| file.path.clone()));
        match self.volume.place(&self.parent, &[placement])? {
            Filled::Whole => Ok(()),
            Filled::Taken(_) => Err(taken(&path)),
        }
    }
}

impl Drop for Target {
    fn drop(&mut self) {
        self.volume.discard(&self.unfinished, EntryKind::Directory);
    }
}

fn taken(path: &str) -> Error {
    let message = format!("{path} is already there; an export needs a new or empty directory");
    Error::new(ErrorKind::AlreadyExists, message).of_file(path)
}
