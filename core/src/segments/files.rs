//! Checks what a writer says about its files, and puts it in the form that is stored.

use std::collections::BTreeSet;

use crate::allowance::DirectorySize;
use crate::limits::{self, LARGEST_COUNT};
use crate::prelude::*;
use crate::records::DirectoryName;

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
