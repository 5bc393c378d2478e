//! CSV files: choosing the types that a table does not give, and reading their rows.

use std::cell::RefCell;
use std::collections::HashMap;
use std::sync::Arc;

use indicatif::ProgressBar;
use txnstore::arrow_array::types::{Int16Type, Int32Type};
use txnstore::arrow_array::{Array, ArrayRef, Int64Array};
use txnstore::arrow_schema::DataType as Arrow;
use txnstore::{Column, DataType, Error, Result, Schema, quoted, to_arrow_schema};

use super::chunks::{Chunk, Chunks};
use super::columns::Cells;
use super::grid::Grid;
use super::header::Header;
use super::lines::at_line;
use super::notation::Notation;
use super::options::Options;
use super::source::{Pass, Source};
use super::spool::{Kept, Piece, Spool};
use super::survey::Survey;
use super::workers;

pub type Pieces<'a> = Box<dyn Iterator<Item = Result<Piece>> + 'a>;

pub struct CsvFile {
    header: Arc<Header>,
    /// Its first chunks, as a look through it has parsed them, with the types that each got.
    kept: Vec<(Kept, Arc<[Arrow]>)>,
    /// How many chunks and rows that look has found.
    chunks: Option<usize>,
    pub rows: Option<u64>,
}

/// What is found about the columns of all the files, by their names in lower case.
#[derive(Default)]
pub struct Findings(HashMap<String, Finding>);

#[derive(Clone, Default)]
struct Finding {
    survey: Survey,
    /// The first value that does not fit a column which may be widened.
    misfit: Option<Error>,
    has_bare_value: bool,
}

impl CsvFile {
    pub fn new(header: Header) -> Self {
        Self { header: Arc::new(header), kept: Vec::new(), chunks: None, rows: None }
    }

    pub fn names(&self) -> &[String] {
        &self.header.names
    }

    /// A column that has no type yet is `null`.
    pub fn columns(&self, types: &Schema) -> Vec<Column> {
        let type_of = |name| types.column(name).map_or(DataType::Null, |column| column.data_type.clone());
        self.names().iter().map(|name| Column::new(name, type_of(name))).collect()
    }

    fn chunks(&self, source: &Source, options: &Options, pass: Pass) -> Result<Chunks> {
        Ok(Chunks::new(source.read(pass)?, options.encoding, self.header.lines, Some(self.header.dialect)))
    }

    /// Reads all of it, to learn what its open columns hold, and with `widen` which others it outgrows.
    pub fn look_through(
        &mut self,
        source: &Source,
        options: &Options,
        columns: Vec<Column>,
        widen: bool,
        spool: &mut Spool,
        bar: &ProgressBar,
    ) -> Result<Findings> {
        let (header, notation) = (self.header.clone(), options.notation.clone());
        let mut findings = vec![Finding::default(); columns.len()];
        let look = move |chunk| look_at(&chunk, &header, &notation, &columns, widen);
        let (mut chunks, mut rows) = (0, 0);
        for looked in workers::in_order(self.chunks(source, options, Pass::Early)?, look)? {
            let (found, piece) = looked?;
            findings.iter_mut().zip(found).for_each(|(finding, later)| finding.add(later, source));
            bar.inc(piece.lines.len() as u64);
            rows += piece.lines.len() as u64;
            let types = Arc::from_iter(piece.columns.iter().map(|column| column.data_type().clone()));
            let types = self.kept.last().map(|(_, last)| last.clone()).filter(|last| *last == types).unwrap_or(types);
            if self.kept.len() == chunks {
                self.kept.extend(spool.keep(piece).map(|kept| (kept, types)));
            }
            chunks += 1;
        }
        (self.chunks, self.rows) = (Some(chunks), Some(rows));
        self.require_header(&findings, &options.notation)?;
        Ok(Findings(self.names().iter().map(|name| name.to_lowercase()).zip(findings).collect()))
    }

    /// A file with no header would lose its first row to the names of the columns.
    fn require_header(&self, findings: &[Finding], notation: &Notation) -> Result<()> {
        let likeness = |((found, name), is_quoted): ((&Finding, &String), &bool)| {
            match found.survey.is_like_its_values(name, notation)? {
                // Quotes mark a name, as `scan` writes it, unless the values have them too.
                true if *is_quoted && !found.survey.has_values() => None,
                is_like => Some(is_like && !(*is_quoted && found.has_bare_value)),
            }
        };
        let columns = findings.iter().zip(self.names()).zip(&self.header.are_quoted);
        let likeness = Vec::from_iter(columns.filter_map(likeness));
        match self.header.line_in_doubt {
            Some(line) if !likeness.is_empty() && !likeness.contains(&false) => {
                let message =
                    "it looks like values; give --header if it is the header, or --names A,B,... if there is none";
                Err(at_line(Error::invalid(message), line))
            }
            _ => Ok(()),
        }
    }

    /// Its rows, in these types or in ones that the exact cast takes to them.
    pub fn pieces<'a>(
        &'a self,
        source: &Source,
        options: &Options,
        types: &Schema,
        spool: &'a RefCell<Spool>,
    ) -> Result<Pieces<'a>> {
        let columns = self.columns(types);
        let wanted = to_arrow_schema(&Schema::new(columns.clone())?);
        let serves = |(_, own): &&(Kept, Arc<[Arrow]>)| {
            own.iter().zip(wanted.fields()).all(|(own, wanted)| can_stand_for(own, wanted.data_type()))
        };
        let reused = self.kept.iter().take_while(serves).count();
        let kept = self.kept[..reused].iter().map(|(kept, _)| spool.borrow_mut().read(*kept));
        if self.chunks == Some(reused) {
            return Ok(Box::new(kept));
        }
        let (header, notation) = (self.header.clone(), options.notation.clone());
        let parse = move |chunk: Chunk| {
            let grid = Grid::parse(&chunk, &header)?;
            let read = |(place, column)| Cells { grid: &grid, place, notation: &notation }.read(column);
            let columns = columns.iter().enumerate().map(read).collect::<Result<_>>()?;
            Ok(Piece { columns, lines: grid.lines })
        };
        // The same bytes are always cut into the same chunks.
        let rest = self.chunks(source, options, Pass::Last)?.enumerate();
        let rest = rest.filter(move |(number, chunk)| *number >= reused || chunk.is_err()).map(|(_, chunk)| chunk);
        Ok(Box::new(kept.chain(workers::in_order(rest, parse)?)))
    }
}

/// Whether a chunk that was read as one type has the values that it would have as the other.
fn can_stand_for(own: &Arrow, wanted: &Arrow) -> bool {
    own == wanted
        || matches!(
            (own, wanted),
            (Arrow::Null, _) | (Arrow::Int16 | Arrow::Int32 | Arrow::Int64, Arrow::Int64 | Arrow::Float64)
        )
}

/// Most integers are small, and so take a fraction of the room in the spool.
fn narrowed(integers: Int64Array) -> ArrayRef {
    let bits = integers.values().iter().fold(0, |bits, integer| bits | integer.unsigned_abs());
    match bits {
        ..0x8000 => Arc::new(integers.unary::<_, Int16Type>(|integer| integer as i16)),
        0x8000..0x8000_0000 => Arc::new(integers.unary::<_, Int32Type>(|integer| integer as i32)),
        _ => Arc::new(integers),
    }
}

/// Parses a chunk in the types that it alone calls for.
fn look_at(
    chunk: &Chunk,
    header: &Header,
    notation: &Notation,
    columns: &[Column],
    widen: bool,
) -> Result<(Vec<Finding>, Piece)> {
    let grid = Grid::parse(chunk, header)?;
    let (mut findings, mut arrays) = (Vec::new(), Vec::<ArrayRef>::new());
    for (place, column) in columns.iter().enumerate() {
        let cells = Cells { grid: &grid, place, notation };
        let read_as = |data_type| cells.read(&Column::new(&column.name, data_type));
        let has_bare_value = cells.iter().any(|cell| !cell.is_quoted && notation.word(cell).is_some());
        let mut finding = Finding { has_bare_value, ..Finding::default() };
        if column.data_type == DataType::Null {
            let integers;
            (finding.survey, integers) = Survey::of(cells, &column.name);
            arrays.push(match integers {
                Some(integers) => narrowed(integers),
                // As integers, these would not serve a column that turns out to be of floats.
                None if finding.survey.has_negative_zero => read_as(DataType::String)?,
                // A doubt here may be settled by text further down.
                None => read_as(finding.survey.data_type().unwrap_or(DataType::String))?,
            });
        } else if widen && !column.data_type.is_nested() {
            finding.survey = Survey::of(cells, &column.name).0;
            let array = cells.read(column).inspect_err(|misfit| finding.misfit = Some(misfit.clone()));
            let array = array.ok().filter(|_| !finding.survey.has_negative_zero);
            arrays.push(array.map_or_else(|| read_as(DataType::String), Ok)?);
        } else {
            arrays.push(cells.read(column)?);
        }
        findings.push(finding);
    }
    Ok((findings, Piece { columns: arrays, lines: grid.lines }))
}

impl Finding {
    fn add(&mut self, mut later: Self, source: &Source) {
        later.survey.doubt = later.survey.doubt.map(|doubt| source.blame(doubt));
        self.survey.add(later.survey);
        self.has_bare_value |= later.has_bare_value;
        self.misfit = self.misfit.take().or(later.misfit.map(|misfit| source.blame(misfit)));
    }

    /// The type to read it as. If that is wider than the table's, the write decides how far to widen the column.
    fn data_type(&self, known: &DataType) -> Result<DataType> {
        let Some(misfit) = &self.misfit else {
            return if *known == DataType::Null { self.survey.data_type() } else { Ok(known.clone()) };
        };
        let own = match known {
            DataType::Decimal { .. } => self.survey.decimal_type(),
            _ => self.survey.data_type().ok().filter(|own| *own != DataType::String),
        };
        own.ok_or_else(|| misfit.clone())
    }
}

impl Findings {
    /// Adds those of a later file.
    pub fn add(&mut self, later: Self, source: &Source) {
        for (name, finding) in later.0 {
            self.0.entry(name).or_default().add(finding, source);
        }
    }

    /// What is found about a column of numbers, which is then not settled here.
    pub fn take_numbers(&mut self, name: &str) -> Option<Survey> {
        let name = name.to_lowercase();
        self.0.get(&name).filter(|finding| finding.survey.is_of_numbers())?;
        self.0.remove(&name).map(|finding| finding.survey)
    }

    /// Gives these columns their types.
    pub fn settle(&mut self, columns: Vec<Column>, types: &mut Schema) -> Result<()> {
        for column in columns {
            if let Some(finding) = self.0.remove(&column.name.to_lowercase()) {
                types.set(Column::new(&column.name, finding.data_type(&column.data_type)?))?;
                if let Some(surprise) = finding.survey.surprise().filter(|_| column.data_type == DataType::Null) {
                    tracing::warn!("the column {} {surprise}", quoted(&column.name));
                }
            }
        }
        Ok(())
    }
}
