//! Chunks of rows as a stream of batches. A stream must say its columns first, so its first chunks wait.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ops::Range;
use std::sync::Arc;

use arrow_array::{Array, ArrayRef, BooleanArray, NullArray, RecordBatch, RecordBatchIterator};
use arrow_schema::{ArrowError, Field, Schema as ArrowSchema};
use txnstore_core::operations::TableInfo;

use super::Stream;
use super::cells::{Cells, Run};
use crate::{
    Column, Data, DataType, Error, Given, Growth, Omitted, Result, Schema, about_column, column_from_given,
    from_arrow_schema, to_arrow_schema,
};

/// How many of a stream's rows are looked at for its columns.
const SAMPLED_ROWS: u64 = 65_536;

#[derive(Clone, Copy)]
pub struct RowOptions {
    /// The rows may never fit in memory, so their first ones alone give the columns.
    pub is_stream: bool,
    pub left_out: LeftOut,
    pub growth: Growth,
}

/// What it means that a row leaves a column out.
#[derive(Clone, Copy, PartialEq)]
pub enum LeftOut {
    Null,
    /// For an upsert: NULL, unless that would erase a value.
    NullIfHarmless,
    /// For a merge: a match keeps what it has.
    Kept,
}

pub fn read<'a>(
    mut chunks: impl Iterator<Item = Result<Vec<Run>>> + 'a,
    options: RowOptions,
    table: &TableInfo,
) -> Result<Stream<'a>> {
    let (mut columns, mut sample) = (Columns::of(&options.growth.guide(table.clone())?, options)?, Vec::new());
    while (!options.is_stream || columns.rows < SAMPLED_ROWS)
        && let Some(rows) = chunks.next()
    {
        sample.push(columns.convert(rows?)?);
    }
    columns.may_go_on = options.is_stream && columns.rows >= SAMPLED_ROWS;
    columns.settle_types(&mut sample)?;
    let schema = Arc::new(columns.arrow_schema()?);
    let sample: Vec<_> = sample.iter().map(|chunk| columns.batch(chunk)).collect();
    let rest = chunks.map(move |rows| {
        let chunk = columns.convert(rows?)?;
        columns.batch(&chunk)
    });
    Ok((schema, Box::new(sample.into_iter().chain(rest))))
}

/// As [`read`], for rows that are all at hand.
pub fn read_all(chunks: Vec<Vec<Run>>, left_out: LeftOut, growth: Growth, table: &TableInfo) -> Result<Data<'static>> {
    let (schema, batches) = read(chunks.into_iter().map(Ok), RowOptions { is_stream: false, left_out, growth }, table)?;
    let batches = batches.map(|batch| batch.map_err(|error| ArrowError::ExternalError(error.into())));
    Ok(Data::stream(RecordBatchIterator::new(batches, schema)))
}

struct Chunk {
    rows: usize,
    /// By the place of the column.
    arrays: HashMap<usize, ArrayRef>,
    /// For an upsert or a merge, the fields of structs that its rows left out.
    omitted: HashMap<usize, Omitted>,
    /// For a merge, the rows that have each column.
    having: HashMap<usize, Vec<Range<usize>>>,
}

struct Columns {
    /// The table's columns, and then those that only the rows have. A `null` in a type is open.
    schema: Schema,
    /// For an upsert or a merge, by the place of the column, how many of the rows that settled the columns have it.
    rows_having: HashMap<usize, u64>,
    left_out: LeftOut,
    growth: Growth,
    /// How many rows settled the columns, once they have.
    settled_by: Option<u64>,
    /// Whether more rows may follow those.
    may_go_on: bool,
    rows: u64,
}

impl Columns {
    fn of(table: &TableInfo, RowOptions { left_out, growth, .. }: RowOptions) -> Result<Self> {
        let mut schema = table.schema.clone();
        for name in &table.tentative_columns {
            schema.set(Column::new(name, DataType::Null))?;
        }
        Ok(Self { schema, rows_having: HashMap::new(), left_out, growth, settled_by: None, may_go_on: false, rows: 0 })
    }

    /// The stream's columns, with their places.
    fn written(&self) -> impl Iterator<Item = (usize, &Column)> {
        let is_written =
            |place: &usize| self.left_out == LeftOut::Null || self.rows == 0 || self.rows_having.contains_key(place);
        self.schema.columns().enumerate().filter(move |(place, _)| is_written(place))
    }

    fn has_gaps(&self, place: usize) -> bool {
        self.rows_having.get(&place).is_some_and(|rows| Some(*rows) != self.settled_by)
    }

    fn arrow_schema(&self) -> Result<ArrowSchema> {
        let plain = to_arrow_schema(&Schema::new(self.written().map(|(_, column)| column.clone()))?);
        let mut fields = Vec::new();
        for ((place, _), field) in self.written().zip(plain.fields()) {
            let omitted = if self.has_gaps(place) { Omitted::whole_column() } else { Omitted::default() };
            fields.push(omitted.mark(Field::clone(field)));
        }
        fields.extend(self.masked().map(|_| Omitted::mask()));
        Ok(ArrowSchema::new(fields))
    }

    /// The places of the columns for which a merge is told which rows left them out: all, if any row does or yet may.
    fn masked(&self) -> impl Iterator<Item = usize> {
        let is_uneven = self.may_go_on || self.rows_having.keys().any(|place| self.has_gaps(*place));
        self.written().map(|(place, _)| place).filter(move |_| is_uneven && self.left_out == LeftOut::Kept)
    }

    fn convert(&mut self, runs: Vec<Run>) -> Result<Chunk> {
        let (first_row, count) = (self.rows, runs.iter().map(|run| run.0).sum());
        let mut chunk = Chunk { rows: count, arrays: HashMap::new(), omitted: HashMap::new(), having: HashMap::new() };
        let mut values = BTreeMap::<usize, Vec<Given>>::new();
        for Run(rows, named) in runs {
            let (places, start) = (self.places_of(&named, rows as u64)?, (self.rows - first_row) as usize);
            for (place, (name, cells)) in places.into_iter().zip(named) {
                if self.left_out == LeftOut::Kept {
                    chunk.having.entry(place).or_default().push(start..start + rows);
                }
                let declared = &self.schema.require(&name)?.data_type;
                let is_too_late = self.settled_by.is_some() && *declared == DataType::Null;
                if let Some(array) = (rows == count && !is_too_late).then(|| cells.plain_column(declared)).flatten() {
                    chunk.arrays.insert(place, array);
                    continue;
                }
                let values = values.entry(place).or_insert_with(|| Vec::with_capacity(count));
                values.resize(start, Given::Null);
                let may_meet_sql = self.left_out == LeftOut::Kept && *declared == DataType::Null;
                for (row, given) in (self.rows..).zip(cells.into_values(declared, may_meet_sql)) {
                    let given = given.map_err(|error| about_value(error, &name, row))?;
                    if is_too_late && !given.is_null() {
                        return Err(about_value(too_late(), &name, row));
                    }
                    values.push(given);
                }
            }
            self.rows += rows as u64;
        }
        for (place, mut values) in values {
            let Some(mut column) = self.schema.columns().nth(place).cloned() else { continue };
            if self.settled_by.is_none() && self.growth.may_change(&column.data_type) {
                column.data_type = self.growth.type_for(&column.data_type, &Vec::from_iter(&values));
                self.schema.set(column.clone())?;
            }
            values.resize(count, Given::Null);
            if self.left_out != LeftOut::Null {
                chunk.omitted.entry(place).or_default().note(&values, &column.data_type);
            }
            chunk.arrays.insert(place, column_from_given(&column.name, values, &column.data_type, first_row)?);
        }
        Ok(chunk)
    }

    /// Those of the columns that a run of so many rows has.
    fn places_of(&mut self, named: &[(String, Cells)], rows: u64) -> Result<Vec<usize>> {
        let (mut places, mut distinct) = (Vec::new(), BTreeSet::new());
        for (name, _) in named {
            let place = self.place_of(name).map_err(|error| about_value(error, name, self.rows))?;
            if !distinct.insert(place) {
                let twice = Error::invalid("the row has it twice, since case is ignored");
                return Err(about_value(twice, name, self.rows));
            }
            places.push(place);
        }
        match (self.left_out, self.settled_by) {
            (LeftOut::Null, _) => {}
            (_, None) => places.iter().for_each(|place| *self.rows_having.entry(*place).or_default() += rows),
            (_, Some(_)) => self.require_settled_columns(&distinct)?,
        }
        Ok(places)
    }

    fn place_of(&mut self, name: &str) -> Result<usize> {
        match self.schema.position(name) {
            Some(place) => Ok(place),
            None if self.settled_by.is_some() => Err(too_late()),
            None => self.schema.set(Column::new(name, DataType::Null)).map(|_| self.schema.columns().len() - 1),
        }
    }

    /// By now the edit has been told which columns its rows have, and which they may leave out.
    fn require_settled_columns(&self, places: &BTreeSet<usize>) -> Result<()> {
        for (place, column) in self.schema.columns().enumerate() {
            let how_many = match (self.rows_having.contains_key(&place), places.contains(&place)) {
                (true, false) if !self.has_gaps(place) && self.left_out != LeftOut::Kept => {
                    "it is left out, though all"
                }
                (false, true) => "it is given, though none",
                _ => continue,
            };
            let message =
                format!("{how_many} of the stream's first rows had it; give it in every row, as null if that is meant");
            return Err(about_value(Error::invalid(message), &column.name, self.rows));
        }
        Ok(())
    }

    /// Gives each open column the type that its values in all these chunks call for.
    fn settle_types(&mut self, sample: &mut [Chunk]) -> Result<()> {
        for (place, column) in self.schema.clone().columns().enumerate() {
            if column.data_type.contains(&|part| *part == DataType::Null) {
                self.schema.set(Column::new(&column.name, settled_type(column, place, sample)?))?;
            }
        }
        self.settled_by = Some(self.rows);
        Ok(())
    }

    fn batch(&self, chunk: &Chunk) -> Result<RecordBatch> {
        let (mut fields, mut arrays) = (Vec::new(), Vec::new());
        for (place, column) in self.written() {
            let (array, omitted) = (chunk.array(place), chunk.omitted.get(&place).cloned().unwrap_or_default());
            fields.push(omitted.mark(Field::new(&column.name, array.data_type().clone(), true)));
            arrays.push(array);
        }
        for place in self.masked() {
            let mut is_left_out = vec![true; chunk.rows];
            chunk.having.get(&place).into_iter().flatten().for_each(|rows| is_left_out[rows.clone()].fill(false));
            fields.push(Omitted::mask());
            arrays.push(Arc::new(BooleanArray::from(is_left_out)));
        }
        RecordBatch::try_new(ArrowSchema::new(fields).into(), arrays)
            .map_err(|_| Error::invalid("the data has no columns"))
    }
}

impl Chunk {
    fn array(&self, place: usize) -> ArrayRef {
        self.arrays.get(&place).cloned().unwrap_or_else(|| Arc::new(NullArray::new(self.rows)))
    }
}

/// Where the chunks disagree, as whole numbers and fractions do, the column is made again from all its values.
fn settled_type(column: &Column, place: usize, sample: &mut [Chunk]) -> Result<DataType> {
    let mut agreed = Some(column.data_type.clone());
    for array in sample.iter().filter_map(|chunk| chunk.arrays.get(&place)) {
        let seen = type_of(&column.name, array)?;
        agreed = agreed.and_then(|so_far| so_far.unify(&seen));
    }
    if let Some(agreed) = agreed {
        return Ok(agreed);
    }
    let mut values = Vec::new();
    for array in sample.iter().map(|chunk| chunk.array(place)) {
        for row in 0..array.len() {
            values.push(Given::from_arrow(&array, row)?);
        }
    }
    let (whole, mut start) = (column_from_given(&column.name, values, &column.data_type, 0)?, 0);
    for chunk in sample {
        chunk.arrays.insert(place, whole.slice(start, chunk.rows));
        start += chunk.rows;
    }
    type_of(&column.name, &whole)
}

fn type_of(name: &str, array: &ArrayRef) -> Result<DataType> {
    let schema = from_arrow_schema(&ArrowSchema::new(vec![Field::new(name, array.data_type().clone(), true)]))?;
    Ok(schema.require(name)?.data_type.clone())
}

fn about_value(error: Error, column: &str, row: u64) -> Error {
    about_column(column)(error.about(format!("row {row}")).with("row", row))
}

fn too_late() -> Error {
    Error::invalid(format!(
        "the table has no type for it, and the stream's first {SAMPLED_ROWS} rows gave it none; declare it in the schema"
    ))
}
