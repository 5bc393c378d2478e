//! JSON Lines. The rows take the way of JavaScript's objects, since Arrow's reader would cut `1.5` to fit an integer.

use std::collections::BTreeSet;

use indicatif::ProgressBar;
use txnstore::interchange::cells::Run;
use txnstore::interchange::json;
use txnstore::interchange::rows::{self, LeftOut, RowOptions};
use txnstore::operations::TableInfo;
use txnstore::{Column, DataType, Error, Given, Growth, Result, Schema, about_column, from_arrow_schema};

use super::chunks::{Chunk, Chunks};
use super::json_values;
use super::lines::{among, at_line};
use super::notation::Notation;
use super::options::Options;
use super::source::{Pass, Source};
use super::workers;

pub struct Objects {
    pub runs: Vec<Run>,
    pub lines: Vec<u64>,
    /// The keys that they have, in lower case.
    keys: BTreeSet<String>,
}

pub fn objects(
    source: &Source,
    options: &Options,
    types: &Schema,
) -> Result<impl Iterator<Item = Result<Objects>> + use<>> {
    let (types, notation) = (types.clone(), options.notation.clone());
    let chunks = Chunks::new(source.read(Pass::Last)?, options.encoding, options.skip, None);
    workers::in_order(chunks, move |chunk| parse(&chunk, &types, &notation))
}

fn parse(chunk: &Chunk, types: &Schema, notation: &Notation) -> Result<Objects> {
    let (mut rows, mut lines, mut keys) = (Vec::new(), Vec::new(), BTreeSet::new());
    // Most rows have the keys of the one before, which then need no looking up.
    let mut known: Vec<(String, &DataType)> = Vec::new();
    for (line, text) in chunk.lines().filter(|(_, text)| !text.trim_ascii().is_empty()) {
        let mut fields = object(text).map_err(|error| at_line(error, line))?;
        for (place, (name, value)) in fields.iter_mut().enumerate() {
            if known.get(place).is_none_or(|(last, _)| last != name) {
                known.truncate(place);
                known.push((name.clone(), types.column(name).map_or(&DataType::Null, |column| &column.data_type)));
                keys.insert(name.to_lowercase());
            }
            let settled = json_values::settle(value, known[place].1, notation);
            settled.map_err(|error| at_line(about_column(name)(error), line))?;
        }
        rows.push(Given::Record(fields));
        lines.push(line);
    }
    Ok(Objects { runs: json::rows_of(Given::List(rows))?, lines, keys })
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

/// Reads all of a file, and adds the `types` and the `keys` that its values call for. Gives how many rows it has.
pub fn look_through(
    source: &Source,
    options: &Options,
    declared: &TableInfo,
    growth: Growth,
    types: &mut Schema,
    keys: &mut BTreeSet<String>,
    bar: &ProgressBar,
) -> Result<u64> {
    let (table, notation) = (declared.clone(), options.notation.clone());
    let look = move |chunk: Chunk| Ok((Types::of(&chunk, &table, growth, &notation)?, chunk));
    let mut rows = 0;
    for looked in workers::in_order(Chunks::new(source.read(Pass::Early)?, options.encoding, options.skip, None), look)?
    {
        let (mut found, chunk) = looked?;
        let mut agrees = true;
        for column in found.schema.columns() {
            let known = types.column(&column.name).unwrap_or(column);
            types.set(Column::new(&known.name, joined(&known.data_type, &column.data_type, &mut agrees)))?;
        }
        if !agrees {
            // This names the line, unless the values fit the earlier types after all.
            let mut so_far = declared.clone();
            so_far.schema = types.clone();
            *types = Types::of(&chunk, &so_far, growth, &options.notation)?.schema;
        }
        keys.append(&mut found.keys);
        bar.inc(found.rows);
        rows += found.rows;
    }
    Ok(rows)
}

/// What one chunk calls for.
struct Types {
    schema: Schema,
    keys: BTreeSet<String>,
    rows: u64,
}

impl Types {
    fn of(chunk: &Chunk, table: &TableInfo, growth: Growth, notation: &Notation) -> Result<Self> {
        let Objects { runs, lines, keys } = parse(chunk, &table.schema, notation)?;
        let options = RowOptions { is_stream: false, left_out: LeftOut::Null, growth };
        let (schema, _) = rows::read(std::iter::once(Ok(runs)), options, table).map_err(among(&lines))?;
        Ok(Self { schema: from_arrow_schema(&schema)?, keys, rows: lines.len() as u64 })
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
