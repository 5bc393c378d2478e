//! Removing the matching rows from a listing's files. Only a file that holds one is written again.

use std::path::PathBuf;

use arrow_array::BooleanArray;
use arrow_buffer::{BooleanBuffer, BooleanBufferBuilder};
use arrow_select::filter::filter_record_batch;
use txnstore_core::operations::{DataFile, Directory, FileListing, TableInfo};
use txnstore_core::{Result, interrupt};

use super::lacking::Lacking;
use super::matcher::Matcher;
use crate::columns::types::file_schema;
use crate::columns::unexpected;
use crate::files::{Drafts, Home};
use crate::parallel;
use crate::read::file::{KeyValues, key_values};
use crate::write::Content;
use crate::write::parquet_files::DirectoryWriter;

/// So few runs of rows are written as they lie.
const RUNS_WORTH_NO_COPY: usize = 3;

type Place<'a> = (&'a Directory, &'a DataFile);

/// What an edit does to one file.
enum Fate {
    Kept,
    /// With its rows.
    Dropped(u64),
    /// With the rows that stay.
    Filtered(BooleanBuffer),
}

/// The new contents of each partition that loses a row, and how many rows are lost.
pub(super) fn without(
    matcher: &Matcher,
    lacking: &Lacking,
    home: &Home,
    listing: &FileListing,
    drafts: &mut Drafts,
) -> Result<(Vec<Content>, u64)> {
    let files: Vec<Place<'_>> = listing
        .directories
        .iter()
        .flat_map(|directory| directory.files.iter().map(move |file| (directory, file)))
        .collect();
    let threads = parallel::cores(&*home.files.local);
    let fates = parallel::map(&files, threads, |place| fate(matcher, lacking, home, &listing.table, *place))?;

    let (mut contents, mut rewrites, mut removed) = (Vec::new(), Vec::new(), 0);
    let judged: Vec<_> = files.into_iter().zip(fates).collect();
    for partition in judged.chunk_by(|((a, _), _), ((b, _), _)| a.partition == b.partition) {
        if partition.iter().all(|(_, fate)| matches!(fate, Fate::Kept)) {
            continue;
        }
        let mut content = Content { partition: partition[0].0.0.partition.clone(), ..Content::default() };
        for (number, (place @ (directory, file), fate)) in partition.iter().enumerate() {
            match fate {
                // It would keep an emptied partition, and so its name.
                Fate::Kept if file.row_count == Some(0) => {}
                Fate::Kept => content.carried.push((directory.path_of(file), (*file).clone())),
                Fate::Dropped(rows) => removed += rows,
                Fate::Filtered(stays) => {
                    removed += (stays.len() - stays.count_set_bits()) as u64;
                    let draft = content.draft.take().map_or_else(|| drafts.new_directory(), Ok)?;
                    rewrites.push((contents.len(), *place, stays, content.draft.insert(draft).clone(), number));
                }
            }
        }
        contents.push(content);
    }
    let written = parallel::map(&rewrites, threads, |(_, place, stays, draft, number)| {
        filter(home, &listing.table, *place, stays, draft.clone(), *number)
    })?;
    rewrites.iter().zip(written).for_each(|((content, ..), files)| contents[*content].written.extend(files));
    Ok((contents, removed))
}

fn fate(
    matcher: &Matcher,
    lacking: &Lacking,
    home: &Home,
    table: &TableInfo,
    (directory, record): Place<'_>,
) -> Result<Fate> {
    // First, so that a partition whose files have no rows goes too.
    if matcher.matches_every_row() {
        return record
            .row_count
            .map_or_else(|| home.open(directory, record).map(|file| file.rows()), Ok)
            .map(Fate::Dropped);
    }
    if !matcher.may_match(record) {
        return Ok(Fate::Kept);
    }
    let (file, keys) = (home.open(directory, record)?, key_values(table, &directory.partition)?);
    let mut matches = BooleanBufferBuilder::new(0);
    for batch in file.read(matcher.schema(), &keys)? {
        matches.append_buffer(matcher.matches(&interrupt::check().and(batch)?)?.values());
    }
    let matches = matches.finish();
    let count = matches.count_set_bits();
    if count == 0 {
        return Ok(Fate::Kept);
    }
    lacking.require_null(&file, record, &keys, &matches)?;
    Ok(if count == matches.len() { Fate::Dropped(count as u64) } else { Fate::Filtered(!&matches) })
}

fn filter(
    home: &Home,
    table: &TableInfo,
    (directory, record): Place<'_>,
    stays: &BooleanBuffer,
    draft: PathBuf,
    number: usize,
) -> Result<Vec<DataFile>> {
    let (schema, mut read) = (file_schema(table)?, 0);
    let mut writer =
        DirectoryWriter::new(&home.files.local, draft, schema.clone(), table.target_file_size).numbered(number);
    for batch in home.open(directory, record)?.read(schema, &KeyValues::new())? {
        let batch = interrupt::check().and(batch)?;
        let staying = stays.slice(read, batch.num_rows());
        read += batch.num_rows();
        if staying.set_slices().nth(RUNS_WORTH_NO_COPY).is_none() {
            staying.set_slices().try_for_each(|(start, end)| writer.write(&batch.slice(start, end - start)))?;
        } else {
            writer.write(&filter_record_batch(&batch, &BooleanArray::new(staying, None)).map_err(unexpected)?)?;
        }
    }
    writer.finish()
}
