//! From figures to the values of aggregates, in the store or, for the files that must be read, in its caller.

use indexmap::IndexMap;

use super::{DataFile, Expression, FileListing, Function};
use crate::error::{Error, ErrorKind, Result, quoted};
use crate::extensible::results;
use crate::location::join;
use crate::partitions::shown;
use crate::values::{ColumnFigures, DataType, Figures, Value};

results!(
    /// Some aggregates, and how far the statistics go towards them.
    pub struct AggregatePlan {
        pub expressions: Vec<Expression>,
        /// The figures of the rows whose statistics answer every expression.
        pub known: Figures,
        /// The files with the rest of the rows, if there are any.
        pub short: Option<FileListing>,
    }
);

/// The value of one aggregate.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Answer {
    /// `None` where SQL gives NULL.
    pub value: Option<Value>,
    /// The column's type; `int64` for a count.
    pub data_type: DataType,
}

impl Expression {
    pub(crate) fn over(&self, figures: &Figures) -> Option<Option<Value>> {
        self.evaluate(figures.row_count, &self.column.as_ref().map(|name| figures.column(name)).unwrap_or_default())
    }

    pub(crate) fn needs(&self) -> String {
        self.column
            .as_deref()
            .map_or("row count".to_owned(), |name| format!("exact figure for column {}", quoted(name)))
    }

    /// Only the files' own records tell whether unmeasured bounds can be believed.
    pub(crate) fn is_answered_by_fold(&self, fold: &Figures, keys: &[String]) -> bool {
        let bounded = self.column.as_ref().filter(|_| matches!(self.function, Function::Min | Function::Max));
        let is_in_doubt = bounded.is_some_and(|name| !keys.contains(name) && fold.column(name).has_unmeasured_bounds());
        !is_in_doubt && self.over(fold).is_some()
    }

    /// Whether a file's own figures answer this for its rows.
    #[doc(hidden)]
    pub fn is_answered_by(&self, file: &DataFile) -> bool {
        let figures: std::borrow::Cow<'_, ColumnFigures> =
            self.column.as_ref().map(|name| file.column(name)).unwrap_or_default();
        self.evaluate(file.row_count, &figures).is_some()
    }
}

impl AggregatePlan {
    /// The answers by expression, or the refusal that names the first thing missing.
    #[doc(hidden)]
    pub fn answers(&self) -> Result<IndexMap<String, Answer>> {
        let mut figures = std::borrow::Cow::Borrowed(&self.known);
        for (listing, directory) in
            self.short.iter().flat_map(|listing| listing.directories.iter().map(move |directory| (listing, directory)))
        {
            for file in &directory.files {
                if let Some(expression) = self.expressions.iter().find(|expression| !expression.is_answered_by(file)) {
                    let (table, path) = (&listing.table.name, join(&directory.path, &file.name));
                    // Bounds that are too long to store are just as unknown after an analysis.
                    let longest = expression.column.as_ref().and_then(|name| file.column(name).max_length);
                    let analyze = if longest.is_some() { "" } else { "run analyze, or " };
                    let why = format!("the file {path} has no {}; {analyze}use fallback=\"scan\"", expression.needs());
                    return Err(stats_unavailable(expression, table, &directory.partition, &why));
                }
                figures.to_mut().add_file(file);
            }
        }
        let answer = |expression: &Expression| {
            let too_large = || {
                Error::new(
                    ErrorKind::StatsUnavailable,
                    format!("{} is too large to be counted", quoted(&expression.text)),
                )
            };
            let value = expression.over(&figures).ok_or_else(too_large)?;
            // From a server, a sum of integers beyond 64 bits arrives as a decimal.
            let value = value.map(|value| match value {
                Value::Decimal(_) => value.coerce_sum(&expression.data_type).unwrap_or(value),
                other => other,
            });
            Ok((expression.text.clone(), Answer { value, data_type: expression.data_type.clone() }))
        };
        self.expressions.iter().map(answer).collect()
    }
}

pub(crate) fn stats_unavailable(expression: &Expression, table: &str, partition: &str, why: &str) -> Error {
    let message = format!("{} cannot be answered from the statistics of {table}: {why}", quoted(&expression.text));
    let error =
        Error::new(ErrorKind::StatsUnavailable, message).with("table", table).with("partition", shown(partition));
    error.with("column", &expression.column).with("expression", &expression.text)
}
