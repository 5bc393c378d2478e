//! Writing one merge of a compaction: small files and those with deleted rows are written again, and full ones are linked.

use std::collections::BTreeMap;
use std::ops::Range;

use arrow_array::RecordBatch;
use arrow_schema::Schema as ArrowSchema;
use txnstore_core::operations::{DataFile, Directory, Merge, TableInfo};
use txnstore_core::{FileId, Result, RowSet, interrupt};

use crate::columns::types::{file_schema, from_arrow_schema};
use crate::columns::unexpected;
use crate::files::{Drafts, Home, Placement};
use crate::parallel;
use crate::read::sequence::Sequence;
use crate::write::input::Gathered;
use crate::write::layout::Layout;
use crate::write::numbers::{numbered, numbers, with_numbers};
use crate::write::parquet_files::DirectoryWriter;
use crate::write::sort::Sorter;
use crate::write::spill::{Spill, Spilled};
use crate::write::{Sender, linked_name};

/// Small files are encoded this many bytes at a time, which is enough to share among threads.
const GATHERED_BYTES: usize = 8 << 20;

/// The output of a merge, in a draft.
pub(super) struct Merged {
    pub placement: Placement,
    pub files: Vec<DataFile>,
    rewrites: Vec<Rewritten>,
}

/// Some input files, and where their rows have gone.
struct Rewritten {
    /// With the rows that each had lost by then. The rows that were left are numbered through them all.
    inputs: Vec<DataFile>,
    /// Among the merge's files.
    outputs: Range<usize>,
    /// If they were sorted: the numbers in their new order.
    order: Option<(Spilled, Vec<Range<u64>>)>,
}

/// `opened` is told of each input file that has been read.
pub(super) fn write(
    home: &Home,
    table: &TableInfo,
    merge: &Merge,
    drafts: &mut Drafts,
    opened: &mut dyn FnMut(usize) -> Result<()>,
) -> Result<Merged> {
    // Adopted files may lie under another spelling of the partition's name.
    let is_first = merge.inputs.iter().all(|input| input.path.is_empty());
    let placement = Placement {
        directory: merge.output.clone(),
        is_first,
        draft: Some(drafts.new_directory()?),
        ..Default::default()
    };
    let mut merged = Merged { placement, files: Vec::new(), rewrites: Vec::new() };

    let mut inputs =
        Vec::from_iter(merge.inputs.iter().flat_map(|input| input.files.iter().map(move |file| (input, file))));
    // Rows stay in the order of writing, unless the table has another.
    let (kept, rest) = inputs.iter().partition::<Vec<_>, _>(|(_, file)| file.state.is_kept);
    if !table.sort_by.is_empty() {
        inputs = [kept, rest].concat();
    }
    let runs = Vec::from_iter(inputs.chunk_by(|(_, a), (_, b)| a.state.is_kept == b.state.is_kept));
    for (number, run) in runs.iter().enumerate() {
        if run[0].1.state.is_kept {
            run.iter().for_each(|(directory, file)| merged.link(directory, file));
        } else {
            merged.rewrite(home, table, run, (runs.len() > 1).then_some(number), drafts, opened)?;
        }
    }
    Ok(merged)
}

impl Merged {
    fn link(&mut self, directory: &Directory, file: &DataFile) {
        let name = linked_name(self.files.len());
        self.placement.carried.push((directory.path_of(file), name.clone()));
        let mut linked = DataFile { name, ..file.without_figures() };
        linked.state.id = file.state.id;
        self.files.push(linked);
    }

    fn rewrite(
        &mut self,
        home: &Home,
        table: &TableInfo,
        inputs: &[(&Directory, &DataFile)],
        number: Option<usize>,
        drafts: &mut Drafts,
        opened: &mut dyn FnMut(usize) -> Result<()>,
    ) -> Result<()> {
        let (schema, volume) = (file_schema(table)?, drafts.volume.clone());
        let alone = |(directory, file): &(&Directory, &DataFile)| directory.with_files(vec![(*file).clone()]);
        let directories = Vec::from_iter(inputs.iter().map(alone));
        let mut sequence = Sequence::new(home.clone(), schema.clone(), &directories);
        let mut read = |send: Sender<'_>| {
            let (mut gathered, mut told) = (Gathered::new(&schema), 0);
            while let Some(batch) = sequence.next(table, &directories)? {
                if gathered.push(batch) >= GATHERED_BYTES {
                    send(gathered.take()?)?;
                    opened(sequence.files_opened() - std::mem::replace(&mut told, sequence.files_opened()))?;
                }
            }
            opened(directories.len() - told).and_then(|()| gathered.take())
        };

        let writer = DirectoryWriter::new(
            &volume,
            self.placement.draft.clone().unwrap_or_default(),
            Layout::new(table, schema.clone()),
        );
        let (mut writer, mut order) = (number.into_iter().fold(writer, DirectoryWriter::numbered), None);
        if let Some(mut sorter) = Sorter::new(&with_numbers(&schema), &from_arrow_schema(&schema)?, &table.sort_by)? {
            let mut next = 0;
            let mut push = |batch: RecordBatch| {
                let numbers = (next..).take(batch.num_rows()).collect();
                next += batch.num_rows() as u64;
                sorter.push(numbered(&batch, numbers)?, drafts)
            };
            read(&mut push).and_then(push)?;
            let (sorted, only_numbers) = (sorter.finish(drafts)?, with_numbers(&ArrowSchema::empty()));
            let (mut spill, mut pieces) = (Spill::new(drafts, &only_numbers)?, Vec::new());
            let write = |batch: RecordBatch| {
                let (numbers, columns) = batch
                    .columns()
                    .split_last()
                    .map_or((Vec::new(), Vec::new()), |(last, rest)| (vec![last.clone()], rest.to_vec()));
                pieces.push(spill.write(&RecordBatch::try_new(only_numbers.clone(), numbers).map_err(unexpected)?)?);
                writer.write(&RecordBatch::try_new(schema.clone(), columns).map_err(unexpected)?)
            };
            parallel::pipeline(&*volume, |send| sorted.send(send), write)?;
            order = Some((spill.finish()?, pieces));
        } else {
            let mut last = None;
            parallel::pipeline(
                &*volume,
                |send| read(send).map(|rest| last = Some(rest)),
                |batch| writer.write(&batch),
            )?;
            last.iter().try_for_each(|batch| writer.write(batch))?;
        }

        let (first, written) = (self.files.len(), writer.finish()?);
        self.placement.written.extend(written.iter().map(|file| file.name.clone()));
        self.files.extend(written);
        let mut counted = Vec::new();
        for (directory, file) in inputs {
            let needs_count = file.row_count.is_none() && table.merge_on_read;
            let row_count =
                if needs_count { Some(home.open(table, directory, file)?.live_rows()) } else { file.row_count };
            counted.push(DataFile { row_count, ..(*file).clone() });
        }
        self.rewrites.push(Rewritten { inputs: counted, outputs: first..self.files.len(), order });
        Ok(())
    }

    /// Marks in the new files the rows that their inputs have lost since, and gives how many the inputs have lost in all.
    ///
    /// `present` has the deleted rows of each file of the partition. One that it lacks has lost every row.
    pub fn carry_over(&mut self, present: &BTreeMap<FileId, &RowSet>) -> Result<u64> {
        let mut lost_in_all = 0;
        for rewritten in &mut self.rewrites {
            let (mut first, mut lost) = (0, Vec::new());
            for DataFile { row_count, state, .. } in &rewritten.inputs {
                let (rows, before) = (row_count.unwrap_or_default(), lost.len());
                match present.get(&state.id) {
                    None => lost.extend(first..first + rows),
                    Some(now) => {
                        let mut since = RowSet::clone(now);
                        since.remove(&state.deleted);
                        lost.extend(since.from(0).map(|place| first + place - state.deleted.count_before(place)));
                    }
                }
                lost_in_all += state.deleted.len() + (lost.len() - before) as u64;
                first += rows;
            }
            let (mut outputs, mut start) = (self.files[rewritten.outputs.clone()].iter_mut().peekable(), 0);
            for place in rewritten.new_places(lost)? {
                while let Some(passed) = outputs.next_if(|file| place >= start + file.row_count.unwrap_or_default()) {
                    start += passed.row_count.unwrap_or_default();
                }
                outputs.peek_mut().into_iter().for_each(|file| file.state.deleted.insert(place - start));
            }
        }
        Ok(lost_in_all)
    }
}

impl Rewritten {
    /// Where the rows with these numbers are, counted through the outputs. Both lists are in rising order.
    fn new_places(&mut self, wanted: Vec<u64>) -> Result<Vec<u64>> {
        let Some((spilled, pieces)) = self.order.as_mut().filter(|_| !wanted.is_empty()) else { return Ok(wanted) };
        let (mut places, mut next) = (Vec::new(), 0..);
        for piece in pieces {
            let piece = interrupt::check().and_then(|()| spilled.read(piece.clone()))?;
            let found =
                numbers(&piece).iter().zip(next.by_ref()).filter(|(number, _)| wanted.binary_search(number).is_ok());
            places.extend(found.map(|(_, place)| place));
        }
        Ok(places)
    }
}
