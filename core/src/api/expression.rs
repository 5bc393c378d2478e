//! The aggregates that statistics can answer.

use crate::error::{Error, ErrorKind, Result, quoted};
use crate::extensible::{results, words};
use crate::values::{Column, ColumnFigures, DataType, Schema, Value};

words!(
    pub enum Function {
        #[default]
        Count,
        Min,
        Max,
        Sum,
    }
);

results!(
    /// An aggregate, checked against a table.
    pub struct Expression {
        /// As the caller wrote it.
        pub text: String,
        pub function: Function,
        /// As the table spells it; none for `count(*)`.
        pub column: Option<String>,
        /// The column's type; `int64` for a count.
        pub data_type: DataType,
    }
);

impl Expression {
    pub(crate) fn parse(text: String) -> Result<Self> {
        let Some((function, column)) = split(&text) else {
            let message = format!(
                "{} is not an aggregate: use count(*), count(c), min(c), max(c) or sum(c), with \" around an unusual name",
                quoted(&text)
            );
            return Err(Error::invalid(message).with("expression", &text));
        };
        Ok(Self { text, function, column, data_type: DataType::Int64 })
    }

    pub(crate) fn resolve(&mut self, schema: &Schema) -> Result<()> {
        let Some(given) = &self.column else { return Ok(()) };
        let about = |error: Error| error.about(quoted(&self.text)).with("expression", &self.text);
        let Column { name, data_type } = schema.require(given).map_err(about)?;
        let refusal = match self.function {
            Function::Count => None,
            Function::Min | Function::Max => {
                data_type.is_nested().then_some((ErrorKind::StatsUnavailable, "has no bounds in statistics"))
            }
            Function::Sum if data_type.has_exact_sum() || *data_type == DataType::Null => None,
            Function::Sum if data_type.is_float() => {
                Some((ErrorKind::StatsUnavailable, "has no one exact sum; add it up in a query engine"))
            }
            Function::Sum => Some((ErrorKind::InvalidArgument, "cannot be summed")),
        };
        if let Some((kind, why)) = refusal {
            return Err(about(
                Error::new(kind, format!("column {} is of type {data_type}, which {why}", quoted(name)))
                    .with("column", name),
            ));
        }
        self.data_type = if self.function == Function::Count { DataType::Int64 } else { data_type.clone() };
        self.column = Some(name.clone());
        Ok(())
    }

    /// The exact value over `rows` rows, which may be NULL, if their column's figures prove it.
    pub(crate) fn evaluate(&self, rows: Option<u64>, figures: &ColumnFigures) -> Option<Option<Value>> {
        let count = |count: u64| Some(Value::Integer(count.into()));
        match self.function {
            Function::Count if self.column.is_none() || rows == Some(0) => rows.map(count),
            Function::Count => rows?.checked_sub(figures.null_count?).map(count),
            _ if figures.is_all_null(rows) => Some(None),
            Function::Min => figures.min.clone().filter(|_| figures.bounds_exact).map(Some),
            Function::Max => figures.max.clone().filter(|_| figures.bounds_exact).map(Some),
            Function::Sum => figures.sum.clone().map(Some),
        }
    }
}

fn split(text: &str) -> Option<(Function, Option<String>)> {
    let (function, argument) = text.trim().strip_suffix(')')?.split_once('(')?;
    let functions =
        [("count", Function::Count), ("min", Function::Min), ("max", Function::Max), ("sum", Function::Sum)];
    let (_, function) = functions.into_iter().find(|(name, _)| function.trim().eq_ignore_ascii_case(name))?;
    let column = match argument.trim() {
        "*" => return (function == Function::Count).then_some((function, None)),
        argument => match argument.strip_prefix('"') {
            Some(quoted) => Column::split_quoted(quoted).filter(|(_, rest)| rest.is_empty())?.0,
            None if argument.is_empty() || argument.contains(['"', '(', ')']) => return None,
            None => argument.to_owned(),
        },
    };
    Some((function, Some(column)))
}
