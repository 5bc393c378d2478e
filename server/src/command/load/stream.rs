//! The rows of a load as the data of writes, whose errors then name a file and a line.

use std::cell::RefCell;
use std::sync::Arc;

use indicatif::ProgressBar;
use txnstore::arrow_array::{RecordBatch, RecordBatchIterator};
use txnstore::arrow_schema::{ArrowError, Field, Schema as ArrowSchema};
use txnstore::interchange::Stream;
use txnstore::interchange::rows::{self, RowOptions};
use txnstore::{Data, Error, ErrorKind, Growth, Result, to_arrow_schema};

use super::lines::{Lines, at_line, row_of};
use super::spool::Piece;
use super::{Content, Input, Load, json_lines};
use crate::command::progress;

impl Load {
    /// Gives `write` each run of like files, so that many small ones make a few large ones.
    pub fn write_each(&self, doing: String, mut write: impl FnMut(Data<'_>) -> Result<()>) -> Result<()> {
        let bar = match self.inputs.iter().map(Input::rows).sum() {
            Some(rows) => progress::rows(self.output, doing, rows),
            None => progress::counting(self.output, doing),
        };
        for inputs in self.inputs.chunk_by(Input::is_like) {
            let run = Run { load: self, inputs, bar: &bar, lines: RefCell::default(), failure: RefCell::default() };
            let written = run.data().and_then(&mut write);
            written.map_err(|error| run.blame(error))?;
        }
        Ok(())
    }

    /// Whether it takes more than one write.
    pub fn has_unlike_files(&self) -> bool {
        self.inputs.iter().any(|input| !input.is_like(&self.inputs[0]))
    }

    /// For a call that must have all its rows at once.
    pub fn write_all(&self, doing: String, write: impl FnMut(Data<'_>) -> Result<()>) -> Result<()> {
        let first = &self.inputs[0];
        if let Some(unlike) = self.inputs.iter().find(|input| !input.is_like(first)) {
            let (unlike, first) = (&unlike.source.name, &first.source.name);
            return Err(Error::invalid(format!(
                "{unlike} has other columns or another format than {first}; load it on its own"
            )));
        }
        self.write_each(doing, write)
    }
}

impl Input {
    fn rows(&self) -> Option<u64> {
        match &self.content {
            Content::Parquet(file) => Some(file.rows),
            Content::Csv(file) => file.rows,
            Content::Json { rows } => *rows,
        }
    }

    fn is_like(&self, other: &Self) -> bool {
        match (&self.content, &other.content) {
            (Content::Parquet(own), Content::Parquet(other)) => own.schema.fields() == other.schema.fields(),
            (Content::Csv(own), Content::Csv(other)) => own.names() == other.names(),
            (Content::Json { .. }, Content::Json { .. }) => true,
            _ => false,
        }
    }
}

/// Files that are alike, of which there is at least one.
struct Run<'a> {
    load: &'a Load,
    inputs: &'a [Input],
    bar: &'a ProgressBar,
    lines: RefCell<Lines>,
    /// What ended the stream. The write would tell it as a failure of its data, whatever its kind.
    failure: RefCell<Option<Error>>,
}

type Items<'a, T> = Box<dyn Iterator<Item = Result<T>> + 'a>;

impl Run<'_> {
    fn data(&self) -> Result<Data<'_>> {
        let (schema, batches) = self.stream()?;
        let batches = batches.map(|batch| {
            let batch = batch.inspect_err(|error| *self.failure.borrow_mut() = Some(error.clone()));
            let batch = batch.map_err(|error| ArrowError::ExternalError(error.into()))?;
            self.bar.inc(batch.num_rows() as u64);
            Ok(batch)
        });
        Ok(Data::stream(RecordBatchIterator::new(batches, schema)))
    }

    fn stream(&self) -> Result<Stream<'_>> {
        let Load { options, table, spool, left_out, .. } = self.load;
        if let Content::Json { .. } = self.inputs[0].content {
            let runs = self.one_after_another(move |file, input| {
                let objects = json_lines::objects(&input.source, options, &table.schema)?;
                Ok(Box::new(objects.map(move |objects| {
                    let objects = objects?;
                    self.lines.borrow_mut().extend(file, &objects.lines);
                    Ok(objects.runs)
                })))
            });
            // The types have all the room that they need by now.
            return rows::read(
                runs,
                RowOptions { is_stream: true, left_out: *left_out, growth: Growth::default() },
                table,
            );
        }
        let schema = Arc::new(to_arrow_schema(&self.load.schema_of(&self.inputs[0])?));
        let of_batches = schema.clone();
        let batches = self.one_after_another(move |file, input| match &input.content {
            Content::Parquet(parquet) => Ok(Box::new(parquet.batches()?)),
            Content::Csv(csv) => {
                let (pieces, schema) = (csv.pieces(&input.source, options, &table.schema, spool)?, of_batches.clone());
                Ok(Box::new(pieces.map(move |piece| self.batch(file, piece?, &schema))))
            }
            Content::Json { .. } => unreachable!("the files of a run are alike"),
        });
        Ok((schema, Box::new(batches)))
    }

    /// Each file is opened when its turn comes.
    fn one_after_another<'a, T: 'a>(
        &'a self,
        open: impl Fn(usize, &'a Input) -> Result<Items<'a, T>> + 'a,
    ) -> impl Iterator<Item = Result<T>> {
        self.inputs.iter().enumerate().flat_map(move |(file, input)| {
            let items = open(file, input).unwrap_or_else(|error| Box::new(std::iter::once(Err(error))));
            items.map(|item| item.map_err(|error| input.source.blame(error)))
        })
    }

    /// A piece may have narrower types than its stream, which the write casts.
    fn batch(&self, file: usize, Piece { columns, lines }: Piece, schema: &ArrowSchema) -> Result<RecordBatch> {
        self.lines.borrow_mut().extend(file, &lines);
        let fields = schema.fields().iter().zip(&columns);
        let fields = fields.map(|(field, column)| Field::clone(field).with_data_type(column.data_type().clone()));
        let batch = RecordBatch::try_new(Arc::new(ArrowSchema::new(Vec::from_iter(fields))), columns);
        batch.map_err(|cause| Error::new(ErrorKind::Internal, cause.to_string()))
    }

    fn blame(&self, error: Error) -> Error {
        let error = self.failure.take().unwrap_or(error);
        if let Some((file, line)) = row_of(&error).and_then(|row| self.lines.borrow().find(row)) {
            return self.inputs[file].source.blame(at_line(error, line));
        }
        let is_about_data = error.kind() == ErrorKind::InvalidArgument && error.context().contains_key("column");
        match self.inputs {
            _ if !is_about_data || error.context().contains_key("file") => error,
            [only] => only.source.blame(error),
            // A row in the error is counted through all these files.
            [first, .., last] => error.about(format!("{} to {}", first.source.name, last.source.name)),
            [] => error,
        }
    }
}
