//! JSON Lines. The rows take the way of JavaScript's objects, since Arrow's reader would cut `1.5` to fit an integer.

use std::collections::BTreeSet;

use indicatif::ProgressBar;
use txnstore::interchange::cells::Run;
use txnstore::interchange::json;
use txnstore::interchange::rows::{self, LeftOut, RowOptions};
use txnstore::operations::TableInfo;
use txnstore::{
    Column, DataType, Error, Given, Growth, Result, Schema, Value, WriteOptions, about_column, from_arrow_schema,
    quoted,
};

use super::chunks::{Chunk, Chunks};
use super::json_shapes::{Fields, with_its_line};
use super::json_values;
use super::lines::{among, at_line};
use super::options::Options;
use super::source::{Pass, Source};
use super::workers;
use crate::command::print;

pub struct Objects {
    pub runs: Vec<Run>,
    pub lines: Vec<u64>,
}

/// The number of a line, and the keys and values on it.
type Line = (u64, Vec<(String, Given)>);

pub fn objects(
    source: &Source,
    options: &Options,
    types: &Schema,
) -> Result<impl Iterator<Item = Result<Objects>> + use<>> {
    let (chunks, types, options) = (chunks(source, options, Pass::Last)?, types.clone(), options.clone());
    workers::in_order(chunks, move |chunk| settle(parse(&chunk)?, &types, &options))
}

fn chunks(source: &Source, options: &Options, pass: Pass) -> Result<Chunks> {
    Ok(Chunks::new(source.read(pass)?, options.encoding, options.skip, None))
}

fn parse(chunk: &Chunk) -> Result<Vec<Line>> {
    let lines = chunk.lines().filter(|(_, text)| !text.trim_ascii().is_empty());
    lines.map(|(line, text)| Ok((line, object(text).map_err(|error| at_line(error, line))?))).collect()
}

/// Gives the values their meaning in these types.
fn settle(parsed: Vec<Line>, types: &Schema, options: &Options) -> Result<Objects> {
    let (mut rows, mut lines) = (Vec::new(), Vec::new());
    // Most rows have the keys of the one before, which then need no looking up.
    let mut known: Vec<(String, &DataType, bool)> = Vec::new();
    for (line, mut fields) in parsed {
        for (place, (name, value)) in fields.iter_mut().enumerate() {
            if known.get(place).is_none_or(|(last, ..)| last != name) {
                known.truncate(place);
                known.push((name.clone(), type_in(types, name), options.reads_as_json(name)));
            }
            let (_, data_type, is_verbatim) = known[place];
            if is_verbatim && *value != Given::Null {
                let mut text = String::new();
                print::write_json(&mut text, value, &DataType::Null);
                *value = Given::Loose(Value::String(text));
            }
            let settled = json_values::settle(value, data_type, &options.notation);
            settled.map_err(|error| at_line(about_column(name)(error), line))?;
        }
        rows.push(Given::Record(fields));
        lines.push(line);
    }
    Ok(Objects { runs: json::rows_of(Given::List(rows))?, lines })
}

fn type_in<'a>(types: &'a Schema, name: &str) -> &'a DataType {
    types.column(name).map_or(&DataType::Null, |column| &column.data_type)
}

fn object(line: &str) -> Result<Vec<(String, Given)>> {
    let advice = match line.trim_ascii() {
        list if list.starts_with('[') => "; `jq -c '.[]'` makes that of a list",
        "{" => "; `jq -c` makes that of indented JSON",
        _ => "",
    };
    match json::parse(line.trim_ascii_end()) {
        Ok(Given::Record(fields)) => Ok(fields),
        Err(error) if advice.is_empty() => Err(Error::invalid(error.message().replace("line 1 column", "character"))),
        _ => Err(Error::invalid(format!("each line must be one JSON object{advice}"))),
    }
}

/// Fails unless each line has the `expected` keys, which the first line of all gives.
pub fn require_same_keys(source: &Source, options: &Options, expected: &mut Option<BTreeSet<String>>) -> Result<()> {
    for parsed in workers::in_order(chunks(source, options, Pass::Early)?, |chunk| parse(&chunk))? {
        for (line, fields) in parsed? {
            let keys = BTreeSet::from_iter(fields.iter().map(|(name, _)| name.to_lowercase()));
            if let Some(key) = expected.get_or_insert_with(|| keys.clone()).symmetric_difference(&keys).next() {
                let how = if keys.contains(key) { "has" } else { "lacks" };
                let advice = "every line needs the same keys, with null where NULL is meant";
                let message = format!("unlike the lines before, it {how} the key {}; {advice}", quoted(key));
                return Err(at_line(Error::invalid(message), line));
            }
        }
    }
    Ok(())
}

/// Reads all of a file. It widens the `types` as its values call for, and adds to the `shapes` of their open parts,
/// which are by the names of the columns in lower case. Gives how many rows it has.
pub fn look_through(
    source: &Source,
    options: &Options,
    declared: &TableInfo,
    write: WriteOptions,
    types: &mut Schema,
    shapes: &mut Fields,
    bar: &ProgressBar,
) -> Result<u64> {
    let (table, own_options) = (declared.clone(), options.clone());
    let look = move |chunk: Chunk| Ok((Types::of(&chunk, &table, write, &own_options)?, chunk));
    let mut rows = 0;
    for looked in workers::in_order(chunks(source, options, Pass::Early)?, look)? {
        let (found, chunk) = looked?;
        let mut agrees = true;
        for column in found.schema.columns() {
            let known = types.column(&column.name).unwrap_or(column);
            types.set(Column::new(&known.name, joined(&known.data_type, &column.data_type, &mut agrees)))?;
        }
        if !agrees {
            // This names the line, unless the values fit the earlier types after all.
            let mut so_far = declared.clone();
            so_far.schema = types.clone();
            *types = Types::of(&chunk, &so_far, write, options)?.schema;
        }
        let about = |name: &str, error: Error| about_column(types.column(name).map_or(name, |own| &own.name))(error);
        shapes.add(found.shapes, &about).map_err(with_its_line)?;
        bar.inc(found.rows);
        rows += found.rows;
    }
    Ok(rows)
}

/// Gives the open parts of these types what their shapes call for.
pub fn fill(types: &mut Schema, shapes: &Fields, adds_fields: bool) -> Result<()> {
    for (name, shape) in shapes.iter() {
        let Column { name, data_type, .. } = types.require(name)?.clone();
        let filled = shape.fill(&data_type, adds_fields).map_err(about_column(&name))?;
        types.set(Column::new(name, filled))?;
    }
    Ok(())
}

/// What one chunk calls for.
struct Types {
    /// With the new columns too. The parts that the shapes are for stay open.
    schema: Schema,
    shapes: Fields,
    rows: u64,
}

impl Types {
    fn of(chunk: &Chunk, table: &TableInfo, write: WriteOptions, options: &Options) -> Result<Self> {
        let (parsed, mut schema, mut shapes) = (parse(chunk)?, table.schema.clone(), Fields::default());
        // Each key, in lower case too, and its type.
        let mut known: Vec<(&str, String, &DataType)> = Vec::new();
        for (line, fields) in &parsed {
            for (place, (name, value)) in fields.iter().enumerate() {
                if known.get(place).is_none_or(|(last, ..)| last != name) {
                    known.truncate(place);
                    known.push((name, name.to_lowercase(), type_in(&table.schema, name)));
                    if schema.column(name).is_none() {
                        schema.set(Column::new(name, DataType::Null)).map_err(|error| at_line(error, *line))?;
                    }
                }
                let (_, key, declared) = &known[place];
                let noted = shapes.entry(key).and_then(|shape| shape.note(value, declared, &options.notation, *line));
                noted.map_err(|error| at_line(about_column(name)(error), *line))?;
            }
        }

        // The library reads the rows, to refuse those that do not fit, and to widen.
        let mut filled = table.clone();
        filled.schema = schema.clone();
        fill(&mut filled.schema, &shapes, write.add_columns)?;
        let Objects { runs, lines } = settle(parsed, &filled.schema, options)?;
        let growth = Growth::asked(|option| {
            (option == "add_columns" && write.add_columns) || (option == "widen" && write.widen)
        });
        let reading = RowOptions { is_stream: false, left_out: LeftOut::Null, growth };
        let (read, _) = rows::read(std::iter::once(Ok(runs)), reading, &filled).map_err(among(&lines))?;
        for column in from_arrow_schema(&read)?.columns() {
            schema.set(Column::new(&column.name, widened(type_in(&schema, &column.name), &column.data_type)))?;
        }
        Ok(Self { schema, shapes, rows: lines.len() as u64 })
    }
}

/// The type that was `read`, without the parts that shapes decide.
fn widened(declared: &DataType, read: &DataType) -> DataType {
    match declared {
        DataType::Null => DataType::Null,
        DataType::List(_) | DataType::FixedSizeList(..) | DataType::Struct(_) => {
            let mut whole = declared.clone();
            for (name, part) in read.parts() {
                whole.part_mut(name).into_iter().for_each(|place| *place = widened(place, part));
            }
            whole
        }
        _ => read.clone(),
    }
}

/// A type for the values of both. In a part that has none, it is the earlier type.
fn joined(earlier: &DataType, later: &DataType, agrees: &mut bool) -> DataType {
    use DataType::{Decimal, Float64, Int64, List, Null, Struct, UInt64};
    match (earlier, later) {
        _ if earlier == later => earlier.clone(),
        (Null, known) | (known, Null) => known.clone(),
        (Int64, wider @ (Float64 | Decimal { .. })) | (wider @ (Float64 | Decimal { .. }), Int64) => wider.clone(),
        (Int64, UInt64) | (UInt64, Int64) => Decimal { precision: 38, scale: 0 },
        (List(earlier), List(later)) => List(joined(earlier, later, agrees).into()),
        (Struct(earlier), Struct(later)) => {
            let mut fields = earlier.clone();
            for field in later {
                match fields.iter_mut().find(|known| known.name == field.name) {
                    Some(known) => known.data_type = joined(&known.data_type, &field.data_type, agrees),
                    None => fields.push(field.clone()),
                }
            }
            Struct(fields)
        }
        _ => {
            *agrees = false;
            earlier.clone()
        }
    }
}
