//! Checks what a writer says about its files, and puts it in the form that is stored.

use std::collections::BTreeSet;

use crate::allowance::DirectorySize;
use crate::limits::{self, LARGEST_COUNT};
use crate::prelude::*;
use crate::records::{Cursor, DirectoryName, File, LIVE, RETIRED, STAGED_FILES, TableSchema};

/// Also gives each file the figures of the partition keys, which are in its path and not in it.
pub(crate) fn normalize(
    files: &mut [DataFile],
    schema: &Schema,
    partitioning: &Partitioning,
    partition: &str,
    directory: DirectoryName,
) -> Result<()> {
    check_names(files, directory)?;
    let key_values = partitioning.values(&Partition::from(partition))?;
    let (mut names, mut size) = (BTreeSet::new(), DirectorySize::default());
    for file in files {
        size.add_file(file.columns.len() + key_values.len())?;
        let about = format!("file {}", quoted(&file.name));
        normalize_file(file, schema, &mut names).map_err(|error| error.about(about))?;
        for (key, value) in partitioning.keys().iter().zip(&key_values) {
            file.columns
                .insert(key.name.clone(), ColumnFigures::constant(value.as_ref(), &key.data_type, file.row_count));
        }
    }
    Ok(())
}

/// The records of files that are normalized. Each that is new gets its id, and the schema's version.
pub(crate) fn stored(db: &mut Db, files: Vec<DataFile>, schema: &TableSchema) -> Vec<File> {
    let keys = schema.lineage.figure_keys();
    let store = |mut file: DataFile| {
        file.state.version.get_or_insert(schema.lineage.version);
        File { columns: keys.stored(std::mem::take(&mut file.columns)), ..file.into() }
    };
    let mut files = Vec::from_iter(files.into_iter().map(store));
    number(db, &mut files);
    files
}

fn number(db: &mut Db, files: &mut [File]) {
    for file in files.iter_mut().filter(|file| file.id == 0) {
        db.counters.file += 1;
        file.id = db.counters.file;
    }
}

/// For the upgrade, as the next two are: format 1 gave files no ids.
pub(crate) fn number_live(db: &mut Db, cursor: Cursor) -> Result<Option<Cursor>> {
    LIVE.walk(db, cursor, |db, (table, partition, id), mut segment| {
        number(db, &mut segment.files);
        LIVE.put(db, (table, &partition, id), &segment);
        Ok(())
    })
}

pub(crate) fn number_retired(db: &mut Db, cursor: Cursor) -> Result<Option<Cursor>> {
    RETIRED.walk(db, cursor, |db, (table, commit, partition, id), mut retired| {
        number(db, &mut retired.segment.files);
        RETIRED.put(db, (table, commit, &partition, id), &retired);
        Ok(())
    })
}

pub(crate) fn number_staged(db: &mut Db, cursor: Cursor) -> Result<Option<Cursor>> {
    STAGED_FILES.walk(db, cursor, |db, (txn, table, partition, id), mut files| {
        number(db, &mut files);
        STAGED_FILES.put(db, (txn, table, &partition, id), &files);
        Ok(())
    })
}

/// No name may lead out of the directory.
pub(crate) fn check_names(files: &[DataFile], directory: DirectoryName) -> Result<()> {
    limits::check_count("files in one directory", files.len(), limits::ITEMS)?;
    let check = |name| check_name(name, directory).map_err(|error| error.about(format!("file {}", quoted(name))));
    files.iter().try_for_each(|file| check(&file.name))
}

fn check_name(name: &str, directory: DirectoryName) -> Result<()> {
    for component in name.splitn(if directory.is_adopted() { usize::MAX } else { 1 }, '/') {
        limits::check_text("its name", component, limits::PATH_COMPONENT_BYTES)?;
        if ["", ".", ".."].contains(&component) || component.contains(['/', '\\', '\0']) {
            return Err(Error::invalid("a file's name must be one path component"));
        }
    }
    Ok(())
}

fn normalize_file(file: &mut DataFile, schema: &Schema, names: &mut BTreeSet<String>) -> Result<()> {
    if !names.insert(file.name.clone()) {
        return Err(Error::invalid("it is named twice"));
    }
    if file.size.max(file.row_count.unwrap_or_default()) > LARGEST_COUNT {
        return Err(Error::invalid(format!("its size and row count may be at most {LARGEST_COUNT}")));
    }
    file.columns = ColumnFigures::normalize_all(std::mem::take(&mut file.columns), schema, file.row_count)?;
    Ok(())
}
