//! How an update or a merge makes each column of a row that it writes.

use std::collections::BTreeMap;

use arrow_array::ArrayRef;
use txnstore_core::operations::TableInfo;
use txnstore_core::{Column, DataType, Error, Result, Schema, quoted};

use crate::columns::about_column;
use crate::columns::build::exact_column;
use crate::columns::check::admit;
use crate::columns::misfit::Misfit;
use crate::columns::types::{from_type, to_type};
use crate::expression::rows::Rows;
use crate::expression::{Expr, Place};
use crate::filter::Wanted;
use crate::read::batches::batch_of;
use crate::sql::{Binder, Syntax, as_written, field_place, parse, with_field};
use crate::write::Sender;
use crate::write::fit::Fit;

/// What the constants of the rows that are made at once may take.
const CONSTANT_BYTES_AT_ONCE: usize = 16 << 20;

/// SQL for some columns, by their names. `argument` is what errors call them all.
pub(super) fn parse_all(argument: &str, texts: &BTreeMap<String, String>) -> Result<Vec<(String, Syntax)>> {
    texts
        .iter()
        .map(|(name, text)| Ok((name.clone(), parse(&format!("{argument}: {}", quoted(name)), text)?)))
        .collect()
}

/// A new value for a column, or for a field in it.
pub(super) struct Assignment {
    /// As the table spells it.
    pub column: String,
    /// The places of the fields that lead there.
    path: Vec<usize>,
    /// The type there. `null` if it has none yet.
    to: DataType,
    value: Expr,
    /// None if it is sure to fit.
    place: Option<Place>,
}

impl Assignment {
    /// `a.b` is a field, unless a column has that name.
    fn target(name: &str, schema: &Schema, table: &TableInfo) -> Result<Self> {
        let mut names = name.split('.');
        let outer = names.next().and_then(|first| schema.column(first)).filter(|_| schema.column(name).is_none());
        let column = outer.map_or_else(|| schema.require(name), Ok)?;
        let is_open = table.tentative_columns.contains(&column.name)
            && outer.is_none()
            && table.schema.column(name) == Some(column);
        let (mut path, mut to) = (Vec::new(), if is_open { &DataType::Null } else { &column.data_type });
        for name in names.filter(|_| outer.is_some()) {
            let (place, field) = field_place(to, name).map_err(about_column(&column.name))?;
            path.push(place);
            to = &field.data_type;
        }
        Ok(Self { column: column.name.clone(), path, to: to.clone(), value: Expr::null(DataType::Null), place: None })
    }

    /// It is cast as a value in a row is.
    pub fn of_value(name: &str, value: &Wanted, table: &TableInfo) -> Result<Self> {
        let target = Self::target(name, &table.schema, table)?;
        let fitted = || {
            let mut given = value.one(&target.to)?;
            value.as_in_row(&mut given, &target.to)?;
            let value = exact_column(vec![as_written(given, &target.to)], &target.to).map_err(Misfit::without_row)?;
            let is_as_declared = *value.data_type() == to_type(&target.to);
            let data_type = if is_as_declared { target.to.clone() } else { from_type(value.data_type(), 0)? };
            Ok(Expr::constant(admit(&value, &data_type).map_err(Misfit::without_row)?, data_type))
        };
        Ok(Self { value: fitted().map_err(about_column(name))?, ..target })
    }

    /// `schema` is the table's, with any columns that the edit adds.
    pub fn of_sql(
        name: &str,
        syntax: &Syntax,
        binder: &mut Binder<'_>,
        schema: &Schema,
        table: &TableInfo,
    ) -> Result<Self> {
        let target = Self::target(name, schema, table)?;
        let value = binder.value_to_store(syntax, &target.to).map_err(|error| error.with("column", &target.column))?;
        let assignment = Self { value, place: Some(syntax.place.clone()), ..target };
        if assignment.value.is_constant() && !assignment.is_open() {
            assignment.values(&Rows::all(&[], 1), &assignment.to)?;
        }
        Ok(assignment)
    }

    pub fn of_column(column: &Column, value: Expr) -> Self {
        Self { column: column.name.clone(), path: Vec::new(), to: column.data_type.clone(), value, place: None }
    }

    fn is_open(&self) -> bool {
        self.path.is_empty() && self.to.contains(&|part| *part == DataType::Null)
    }

    /// The column as it asks the table to have it.
    pub fn declared(&self, schema: &Schema) -> Result<Column> {
        // Few engines can read a wider one.
        const USUAL_DIGITS: u8 = 38;
        Ok(match self.value.data_type.clone() {
            _ if !self.is_open() => schema.require(&self.column)?.clone(),
            DataType::Decimal { scale: scale @ ..=USUAL_DIGITS, .. } if self.place.is_some() => {
                Column::new(&self.column, DataType::Decimal { precision: USUAL_DIGITS, scale })
            }
            own => Column::new(&self.column, own),
        })
    }

    /// `column` is the type that the table will have for the whole column.
    fn values(&self, rows: &Rows<'_>, column: &DataType) -> Result<ArrayRef> {
        let (values, to) = (self.value.values(rows)?, if self.path.is_empty() { column } else { &self.to });
        match &self.place {
            None => crate::columns::cast::exact(&values, to)
                .map_err(|misfit| about_column(&self.column)(misfit.without_row())),
            Some(place) => admit(&values, to).map_err(|misfit| {
                let advice = if to.is_float() || to.has_exact_sum() { "; round it, or cast it" } else { "" };
                place.error(format!("{}{advice}", misfit.without_row().message())).with("column", &self.column)
            }),
        }
    }
}

/// For each of the table's columns, its value and then those of any fields.
pub(super) struct NewRow(Vec<Vec<Assignment>>);

impl NewRow {
    /// `otherwise` gives the value of a column that has no assignment of its own.
    pub fn new(fit: &Fit, assignments: Vec<Assignment>, mut otherwise: impl FnMut(&Column) -> Expr) -> Result<Self> {
        let mut columns = Vec::from_iter(fit.schema.columns().map(|_| Vec::<Assignment>::new()));
        for assignment in assignments {
            let own = &mut columns[fit.schema.position(&assignment.column).unwrap_or_default()];
            if own
                .iter()
                .any(|other| other.path.starts_with(&assignment.path) || assignment.path.starts_with(&other.path))
            {
                return Err(about_column(&assignment.column)(Error::invalid("it is set twice")));
            }
            own.push(assignment);
        }
        for (column, own) in fit.schema.columns().zip(&mut columns) {
            if own.first().is_none_or(|first| !first.path.is_empty()) {
                own.insert(0, Assignment::of_column(column, otherwise(column)));
            }
        }
        Ok(Self(columns))
    }

    /// Sends a row for each of the `count` rows of `inputs`, which are the binder's.
    pub fn make(&self, fit: &Fit, inputs: &[ArrayRef], count: usize, send: Sender<'_>) -> Result<()> {
        let constant_bytes: usize = self.0.iter().flatten().map(|assignment| assignment.value.constant_bytes()).sum();
        let at_once = (CONSTANT_BYTES_AT_ONCE / constant_bytes.max(1)).max(1);
        for start in (0..count).step_by(at_once) {
            let count = at_once.min(count - start);
            let inputs = Vec::from_iter(inputs.iter().map(|input| input.slice(start, count)));
            let (rows, mut columns) = (Rows::all(&inputs, count), Vec::new());
            for (Column { data_type, .. }, own) in fit.schema.columns().zip(&self.0) {
                let set = |whole: ArrayRef, field: &Assignment| {
                    with_field(&whole, &field.path, field.values(&rows, data_type)?)
                };
                columns.push(own[1..].iter().try_fold(own[0].values(&rows, data_type)?, set)?);
            }
            send(batch_of(fit.arrow.clone(), columns, count)?)?;
        }
        Ok(())
    }
}
